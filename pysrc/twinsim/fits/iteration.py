"""What iterative fits share: their limits, and letting each replicate leave when it is done."""

from numbers import Real
from typing import Any

import numpy as np

from twinsim.errors import InputError


def check_control(tolerance: tuple[str, Any], steps: tuple[str, Any]) -> None:
    """Each is an argument's name and its value."""
    for (name, value), least, words in ((tolerance, 1e-300, "above 0"), (steps, 1, "of 1 or more")):
        if not isinstance(value, Real) or not least <= float(value) < np.inf:
            raise InputError(f"`{name}` must be a number {words}, not {value!r}.")


def picked(arrays: Any, picks: np.ndarray) -> Any:
    """A named tuple of arrays, for some of its replicates."""
    return arrays._make(None if array is None else array[picks] for array in arrays)


def gathered(finished: list[tuple[np.ndarray, Any]], count: int) -> Any:
    """One named tuple of arrays for all replicates, from those for some of them."""
    first = finished[0][1]
    whole = first._make(np.empty((count, *array.shape[1:]), array.dtype) for array in first)
    for rows, arrays in finished:
        for target, array in zip(whole, arrays, strict=True):
            target[rows] = array
    return whole
