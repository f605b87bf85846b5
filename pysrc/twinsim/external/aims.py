"""The options `nominal` and `better` of `summarize`, which name columns of the user's numbers."""

import math
from collections.abc import Mapping
from typing import Any

from twinsim.errors import InputError
from twinsim.measures import MEASURES, OUTPUTS, SCORES
from twinsim.names import REPLICATE_COLUMNS

_TAKEN = {*MEASURES, *OUTPUTS, *SCORES, *REPLICATE_COLUMNS}


class Aims:
    """What some columns should be: near a `nominal` value, or the higher or lower the `better`."""

    def __init__(self, nominal: Mapping[str, Any] | None, better: Mapping[str, str] | None) -> None:
        for option, given in (("nominal", nominal), ("better", better)):
            if not isinstance(given, Mapping | None):
                raise InputError(f"`{option}` is {given!r}, but it must be a dict, by column.")
        self.nominal = {name: _finite(name, value) for name, value in (nominal or {}).items()}
        self.better = dict(better or {})
        self.columns = list(self.nominal | self.better)
        for name, way in self.better.items():
            if way not in ("higher", "lower"):
                raise InputError(f"`better` has {way!r} for `{name}`. Write higher or lower.")
        if taken := _TAKEN.intersection(self.columns):
            raise InputError(
                f"`nominal` and `better` name columns of your own numbers, but twinsim has its "
                f"own use for the name `{min(taken)}`. Rename the column."
            )


def _finite(name: str, value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"`nominal` has {value!r} for `{name}`, but it must be a finite number.")
    return number
