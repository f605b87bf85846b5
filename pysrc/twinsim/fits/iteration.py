"""What iterative fits share: their limits, and letting each replicate leave when it is done."""

from numbers import Real
from typing import Any

import numpy as np

from twinsim.fits.problems import FitRefusal


def check_tolerance(name: str, value: Any) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < np.inf:
        raise FitRefusal(f"`{name}` must be a number above 0, not {value!r}.")


def check_step_limit(name: str, value: Any) -> None:
    if not isinstance(value, Real) or not 1 <= float(value) < np.inf:
        raise FitRefusal(f"`{name}` must be a number of 1 or more, not {value!r}.")


def picked(arrays: Any, picks: np.ndarray) -> Any:
    """Return a named tuple of arrays for some of its replicates."""
    return arrays._make(None if array is None else array[picks] for array in arrays)


def put(whole: Any, picks: np.ndarray, some: Any) -> None:
    """Write some replicates into a named tuple of arrays. This is the reverse of `picked`."""
    for target, array in zip(whole, some, strict=True):
        target[picks] = array
