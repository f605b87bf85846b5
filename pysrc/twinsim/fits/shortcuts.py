"""Three shortcuts that lean on how NumPy or pandas work inside.

Each saves over a tenth of some fit's time. If one stops working, only that time is lost.
"""

from typing import Any

import numpy as np


def use_small_buffer() -> None:
    """Stop NumPy from copying short rows into a buffer before it broadcasts.

    Call this only within `np.errstate`, which puts the old size back.
    """
    np.setbufsize(256)


def stored_column(data: Any, name: str) -> Any:
    """Return `data[name]`, but as a bare array where pandas would first have to make a Series."""
    if hasattr(type(data), "_get_column_array"):
        position = data.columns.get_loc(name)
        if type(position) is int:
            return data._get_column_array(position)
    return data[name]


def running_sums(values: np.ndarray, backwards: bool = False) -> np.ndarray:
    """Compute `cumsum` along the last axis, in little more than half its time.

    Each addition of `cumsum` waits for the one before. Taken as complex numbers, the values at even
    and at odd places are summed side by side. A running sum is one of those plus its neighbour.
    """
    n = values.shape[-1]
    if n % 2:
        padded = np.concatenate([values, np.zeros((*values.shape[:-1], 1))], axis=-1)
        return running_sums(padded, backwards)[..., :n]
    direction = slice(None, None, -1 if backwards else 1)
    halves, result = np.empty(values.shape), np.empty(values.shape)
    np.cumsum(
        values.view(complex)[..., direction], axis=-1, out=halves.view(complex)[..., direction]
    )
    in_line = halves.ravel()[direction]
    np.add(in_line[1:], in_line[:-1], out=result.ravel()[direction][1:])
    # The first sum of each row has no neighbour, and was just given the end of another row.
    first = -1 if backwards else 0
    result[..., first] = halves[..., first]
    return result
