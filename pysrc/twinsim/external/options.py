"""The options of `summarize`, checked before any table is read."""

from numbers import Real
from typing import Any

import numpy as np

from twinsim.errors import InputError

SHARED = ("truth", "df")  # These may be numbers, and one serves all the estimates.
# The first of these that is given names the methods, and decides which rows have a result.
LEADING = ("estimate", "reject", "covered", "p_value", "lower")


def listed(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if np.iterable(given) and not isinstance(given, str) else [given]


def output_sets(outputs: dict[str, list[Any]]) -> dict[str, dict[str, Any]]:
    """The columns that go together, under the name of their method."""
    lead = next((key for key in LEADING if key in outputs), None)
    if lead is None:
        raise InputError(
            "Name the column of estimates with `estimate`, of p values with `p_value`, or of "
            "decisions with `reject`."
        )
    names = list(map(str, outputs[lead]))
    if len(set(names)) < len(names):
        raise InputError(f"`{lead}` names a column twice: {', '.join(names)}. Keep one.")
    for key, values in outputs.items():
        if len(values) != len(names) and (key not in SHARED or len(values) > 1):
            raise InputError(
                f"`{key.replace('truth', 'true')}` has {', '.join(map(str, values))}, but `{lead}` "
                f"has {', '.join(names)}. Give one for each, in the same order."
            )
    if lead != "estimate" and len(names) == 1:
        names = ["method"]
    return {
        name: {key: values[at % len(values)] for key, values in outputs.items()}
        for at, name in enumerate(names)
    }


def check_options(
    outputs: dict[str, Any], compared: bool, reference: Any, alpha: float, null_value: Any
) -> None:
    needs = (("lower", "upper"), ("upper", "lower"), ("df", "se"), ("se", "estimate"))
    for key, other in needs:
        if key in outputs and other not in outputs:
            raise InputError(f"`{key}` needs `{other}` too.")
    if reference is not None and not compared:
        raise InputError("`reference` needs `method`, the column that names the methods.")
    if not 0 < alpha < 1:
        raise InputError(f"`alpha` is {alpha}, but it must lie between 0 and 1, as 0.05 does.")
    if null_value is None:
        return
    if not isinstance(null_value, Real) or not np.isfinite(float(null_value)):
        raise InputError(f"`null_value` is {null_value!r}, but it must be a finite number.")
    if not outputs.keys() & {"se", "lower", "p_value", "reject"}:
        raise InputError(
            "`null_value` needs a test: give `se`, `lower` and `upper`, `p_value` or `reject`."
        )


def as_number(value: Any) -> float | None:
    try:
        number = float(value)
    except (ValueError, TypeError):
        return None
    return None if np.isnan(number) else number
