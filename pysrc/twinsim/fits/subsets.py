"""Taking replicates out of an iteration as they finish, and putting their results together."""

from typing import Any

import numpy as np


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
