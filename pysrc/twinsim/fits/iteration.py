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


def put(whole: Any, picks: np.ndarray, some: Any) -> None:
    """The reverse of `picked`: writes some replicates into a named tuple of arrays."""
    for target, array in zip(whole, some, strict=True):
        target[picks] = array
