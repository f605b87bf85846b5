"""How far the numbers in a result move between calls on nearly the same inputs."""

from collections.abc import Sequence

import numpy as np

from twinsim.compare.equality import SMALLEST, TOLERANCE, allowed_gaps
from twinsim.ports.values.trees import Tree, leaves, with_values


def movement_among(results: Sequence[Tree]) -> Tree | None:
    """The range of each number among results of one shape; None if all are steady."""
    arrays = [[leaf.values for leaf in leaves(result)] for result in results]
    if len(results) < 2 or len({len(each) for each in arrays}) > 1:
        return None
    ranges = [_range(each) for each in zip(*arrays, strict=True)]
    return with_values(results[0], iter(ranges)) if any(x.any() for x in ranges) else None


def is_settled(results: Sequence[Tree]) -> bool:
    """Whether two results suffice: they are steady, and nothing in them is small."""
    if len(results) != 2 or movement_among(results):
        return False
    numbers = (leaf.values for x in results for leaf in leaves(x) if leaf.values.dtype == float)
    return not any((abs(values) < 1e-9).any() for values in numbers)


def _range(arrays: Sequence[np.ndarray]) -> np.ndarray:
    if len({x.shape for x in arrays}) > 1 or any(x.dtype != float for x in arrays):
        return np.zeros(arrays[0].shape)
    with np.errstate(invalid="ignore"):
        width = np.ptp(arrays, axis=0)
        # A value that moves by far less than the tolerance allows is steady.
        steady = SMALLEST * allowed_gaps(arrays[0], TOLERANCE)
        return np.where(width > steady, width, 0)
