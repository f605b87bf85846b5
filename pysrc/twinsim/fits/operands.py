"""What the functions of a formula take and give: columns, matrices, and constants."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from twinsim.fits.columns import Column, Variable, logical
from twinsim.fits.problems import FitRefusal, Problems


class Matrix(NamedTuple):
    """One variable with several numeric columns, which R numbers from 1."""

    columns: Variable


# Computes a function of new values, with the knots or the scaling that it took from the old ones.
Transform = Callable[[np.ndarray, Problems], Matrix | Column]


class Learned(NamedTuple):
    """A value, and how to compute it for new data if that is not by the expression itself."""

    value: Any
    transform: Transform | None


def matrix(columns: Iterable[np.ndarray]) -> Matrix | Column:
    """Join the columns. R does not number a lone one."""
    found = list(map(Column, columns))
    return Matrix(found) if len(found) > 1 else found[0]


def column(value: Any) -> Column:
    """Turn a constant into a column that serves every replicate and observation."""
    if isinstance(value, Column):
        return value
    if isinstance(value, str):
        return Column(np.zeros((1, 1)), "text", (value,))
    if isinstance(value, Matrix | list):
        raise FitRefusal("A formula cannot compute with the result of poly(), ns(), bs() or c().")
    values = np.full((1, 1), value, float)
    if isinstance(value, bool):
        return logical(values)
    return Column(values, integer=isinstance(value, int))


def as_variable(value: Any) -> Variable:
    return value.columns if isinstance(value, Matrix) else [column(value)]


def numbers(value: Any) -> np.ndarray:
    return column(value).numbers("What a formula computes with")


def is_integer(value: Any) -> bool:
    """Tell whether R would compute with this as with integers, as it does with logicals."""
    given = column(value)
    return given.integer or given.kind == "logical"


def is_missing(constant: Any) -> bool:
    return isinstance(constant, float) and np.isnan(constant)


def constants(values: Any) -> list[Any]:
    values = values if isinstance(values, list) else [values]
    if not all(isinstance(value, str | int | float) for value in values):
        raise FitRefusal('A formula needs constants here, such as 2, 1:3 or c("a", "b").')
    return values


def rising_numbers(values: Any, what: str) -> np.ndarray:
    """Return constants such as knots as one sorted row. `what` starts the message."""
    given = constants(values)
    if any(isinstance(value, str) or is_missing(value) for value in given):
        raise FitRefusal(f"{what} must be numbers.")
    return np.sort(np.array([given], float))


def whole_number(value: Any, what: str, least: float = -np.inf) -> int:
    if not isinstance(value, int | float) or value % 1 != 0 or value < least:
        limit = f" of {least} or more" if least > -np.inf else ""
        raise FitRefusal(f"{what} must be a whole number{limit}.")
    return int(value)


def flag(value: Any, what: str) -> bool:
    if not isinstance(value, bool):
        raise FitRefusal(f"{what} must be TRUE or FALSE.")
    return value


def extremes(values: np.ndarray) -> np.ndarray:
    """Return each replicate's least and greatest value, apart from those that are missing."""
    ends = [end.reduce(values, axis=1, initial=np.nan) for end in (np.fmin, np.fmax)]
    return np.stack(ends, axis=1)
