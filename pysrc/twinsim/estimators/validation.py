"""Checks of the estimators' arguments, kept apart from the mathematics."""

import math
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twinsim.errors import InputError


def numbers(name: str, values: ArrayLike) -> NDArray[Any]:
    """Return `values` as a numeric array, without a copy or a pass if it already is one."""
    if np.ma.is_masked(values):
        raise InputError(f"`{name}` has masked values. Remove them first.")
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O":
            array = array.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"`{name}` must be an array of numbers, none missing: {error}") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"`{name}` must hold real numbers, not {array.dtype.name}.")
    return array


def sample(name: str, values: ArrayLike) -> NDArray[Any]:
    """Return numbers that have at least one value along the last axis."""
    array = numbers(name, values)
    if array.ndim == 0 or array.shape[-1] == 0:
        raise InputError(f"`{name}` must be a sequence of at least one value.")
    return array


def require(name: str, array: NDArray[Any], valid: Any, rule: str) -> None:
    """Refuse the first element of `array` that is not `valid`, saying where it is."""
    if not np.all(valid):
        index = tuple(np.argwhere(np.logical_not(valid))[0].tolist())
        place = f"{name}[{', '.join(map(str, index))}]" if index else name
        raise InputError(f"`{place}` is {array[index]}, but {rule}.")


def whole(name: str, value: Any, least: int) -> int:
    """Return a whole number of at least `least` as an int."""
    # The exact type is tried first because stopping rules are called once per replicate.
    if type(value) is int and value >= least:
        return value
    if isinstance(value, Real) and float(value).is_integer() and float(value) >= least:
        return int(float(value))
    raise InputError(f"`{name}` must be a whole number of at least {least}, not {value!r}.")


def between(name: str, value: Any, low: float, high: float, *, ends: bool = True) -> float:
    """Return a finite number from `low` to `high`, which may equal them only if `ends`."""
    number = float(value) if isinstance(value, Real) else math.nan
    if math.isfinite(number) and (low <= number <= high if ends else low < number < high):
        return number
    if high == math.inf:
        span = f"of at least {low}" if ends else f"above {low}"
    else:
        span = f"from {low} to {high}" if ends else f"strictly between {low} and {high}"
    raise InputError(f"`{name}` must be a number {span}, not {value!r}.")
