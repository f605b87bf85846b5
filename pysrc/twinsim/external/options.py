"""The options of `summarize`, checked before any table is read."""

from numbers import Real
from typing import Any

import numpy as np

from twinsim.errors import InputError
from twinsim.external.aims import Aims

SHARED = ("truth", "df")  # These may be numbers, and one serves all the estimates.
# The first of these that is given names the methods, and decides which rows have a result.
_LEADING = ("estimate", "reject", "covered", "p_value", "lower")
_NEEDS = {"lower": "upper", "upper": "lower", "df": "se", "se": "estimate"}
_TESTS = {"se", "lower", "p_value", "reject"}


class Options:
    """What the user asked for. `outputs` gives the columns of each output, such as `se`.

    Attributes:
        lead: The output that every method has.
        sets: The outputs' columns that go together, under the name of their method. A table with
            several sets has a column for each method.
    """

    def __init__(
        self,
        outputs: dict[str, Any],
        method: Any,
        reference: Any,
        by: Any,
        replicate: str | None,
        alpha: float,
        null_value: float | None,
        aims: Aims,
    ) -> None:
        self.outputs = {key: _listed(value) for key, value in outputs.items() if _listed(value)}
        self.method, self.by = _listed(method), _listed(by)
        self.reference, self.replicate = reference, replicate
        self.alpha, self.null_value = alpha, null_value
        self.aims = aims
        self.outputs |= {name: [name] for name in aims.columns}
        self.lead = self._find_lead()
        self.sets = self._make_sets()
        self._check()

    @property
    def tested_value(self) -> float:
        return self.null_value or 0.0

    def column_names(self) -> list[str]:
        """Return all the columns that are named, which help to find the table in its file."""
        names = [*self.method, *self.by, *_listed(self.replicate)]
        for key, values in self.outputs.items():
            names += [value for value in values if key not in SHARED or as_number(value) is None]
        return list(map(str, names))

    def _find_lead(self) -> str:
        for key in (*_LEADING, *self.aims.columns):
            if key in self.outputs:
                return key
        raise InputError(
            "Name the column of estimates with `estimate`, of p values with `p_value`, or of "
            "decisions with `reject`. Name numbers of your own with `nominal` or `better`."
        )

    def _make_sets(self) -> dict[str, dict[str, Any]]:
        names = list(map(str, self.outputs[self.lead]))
        if len(set(names)) < len(names):
            raise InputError(f"`{self.lead}` names a column twice: {', '.join(names)}. Keep one.")
        if len(names) > 1 and self.aims.columns:
            raise InputError(
                "`nominal` and `better` need a row for each method. Stack the methods' columns, "
                "and name the methods with `method`."
            )
        columns = {}
        for key, values in self.outputs.items():
            columns[key] = values * len(names) if key in SHARED and len(values) == 1 else values
            if len(columns[key]) != len(names):
                option = "true" if key == "truth" else key
                raise InputError(
                    f"`{option}` has {', '.join(map(str, values))}, but `{self.lead}` has "
                    f"{', '.join(names)}. Give one for each, in the same order."
                )
        if self.lead != "estimate" and len(names) == 1:
            names = ["method"]  # A lone column such as `p` does not name a method.
        return {
            name: {key: values[place] for key, values in columns.items()}
            for place, name in enumerate(names)
        }

    def _check(self) -> None:
        for key, other in _NEEDS.items():
            if key in self.outputs and other not in self.outputs:
                raise InputError(f"`{key}` needs `{other}` too.")
        if self.reference is not None and not self.method and len(self.sets) == 1:
            raise InputError("`reference` needs `method`, the column that names the methods.")
        if not 0 < self.alpha < 1:
            raise InputError(
                f"`alpha` is {self.alpha}, but it must lie between 0 and 1, as 0.05 does."
            )
        if self.null_value is None:
            return
        if not isinstance(self.null_value, Real) or not np.isfinite(float(self.null_value)):
            raise InputError(
                f"`null_value` is {self.null_value!r}, but it must be a finite number."
            )
        if not _TESTS.intersection(self.outputs):
            raise InputError(
                "`null_value` needs a test: give `se`, `lower` and `upper`, `p_value` or `reject`."
            )


def as_number(value: Any) -> float | None:
    """Return the number that an option gives, or None if it can only be a column's name."""
    try:
        number = float(value)
    except (ValueError, TypeError):
        return None
    return None if np.isnan(number) else number


def _listed(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if np.iterable(given) and not isinstance(given, str) else [given]
