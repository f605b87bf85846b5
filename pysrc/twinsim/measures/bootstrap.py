"""Monte Carlo errors for measures that have no formula, from resamples of the replicates."""

import math
from collections.abc import Iterator

import numpy as np

from twinsim.measures.formulas import Measure

RESAMPLES = 400  # The error is then itself known to about 1 / sqrt(2 * 400), or 3.5%.
_AT_ONCE = 1 << 16  # numbers, so that a block of resamples stays in the processor's cache
_MOST_LOST = 0.05  # Beyond this share, the resamples that gave a value are not typical.
_EXTREME = 3  # standard deviations: where the most extreme replicate is taken to lie


def resamples(n: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Blocks of resamples, each a row of `n` positions."""
    size = max(_AT_ONCE // n, 1)
    for done in range(0, RESAMPLES, size):
        yield rng.integers(n, size=(min(size, RESAMPLES - done), n))


def bootstrapped(value: float, resampled: np.ndarray, n: int) -> Measure:
    """A value from `n` replicates, with the standard deviation of its resamples as its error."""
    given = resampled[~np.isnan(resampled)]
    lost = len(resampled) - len(given)
    note = f"{lost} of {len(resampled)} bootstrap resamples gave no value" * bool(lost)
    if math.isnan(value):
        return Measure(value, math.nan, n, note="the measure gave no value")
    if n < 2:
        return Measure(value, math.nan, n, note="too few replicates for a standard error")
    if math.isinf(value) or np.isinf(given).any():
        return Measure(value, math.nan, n, note="some values are infinite or too large")
    if lost > _MOST_LOST * len(resampled):
        return Measure(value, math.nan, n, note=note)
    if given.min() == given.max():
        return Measure(value, 0.0, n, note="no variation between bootstrap resamples")
    mcse = float(given.std(ddof=1))
    return Measure(value, mcse, n, _EXTREME * mcse / math.sqrt(n), note)
