"""Monte Carlo errors for measures that have no formula, from resamples of the replicates."""

import math
from collections.abc import Iterator

import numpy as np

from twinsim.measures.measure import TOO_FEW_FOR_ERROR, TOO_LARGE, Measure

RESAMPLES = 400  # The error is then itself known to about 1 / sqrt(2 * 400), or 3.5%.
_BLOCK_SIZE = 1 << 16  # A block of this many numbers stays in the processor's cache.
_MOST_LOST = 0.05  # Beyond this share, the resamples that gave a value are not typical.
_EXTREME = 3  # The most extreme replicate is taken to lie this many standard deviations out.


def resamples(n: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Yield the resamples of `n` replicates in blocks. Each resample is a row of `n` positions."""
    rows = max(_BLOCK_SIZE // n, 1)
    for done in range(0, RESAMPLES, rows):
        yield rng.integers(n, size=(min(rows, RESAMPLES - done), n))


def bootstrapped(value: float, resampled: np.ndarray, n: int) -> Measure:
    """Give a value from `n` replicates the standard deviation of its resamples as its error."""
    given = resampled[~np.isnan(resampled)]
    lost = len(resampled) - len(given)
    note = f"{lost} of {len(resampled)} bootstrap resamples gave no value" if lost else ""
    if math.isnan(value):
        return Measure(value, math.nan, n, note="the measure gave no value")
    if n < 2:
        return Measure(value, math.nan, n, note=TOO_FEW_FOR_ERROR)
    if math.isinf(value) or np.isinf(given).any():
        return Measure(value, math.nan, n, note=TOO_LARGE)
    if lost > _MOST_LOST * len(resampled):
        return Measure(value, math.nan, n, note=note)
    if given.min() == given.max():
        note = "no variation between bootstrap resamples"
        return Measure(value, 0.0, n, note=note, resampled=resampled)
    mcse = float(given.std(ddof=1))
    return Measure(
        value, mcse, n, step=_EXTREME * mcse / math.sqrt(n), note=note, resampled=resampled
    )
