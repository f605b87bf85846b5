"""Discrete draws by inversion through a table, for about 16 random bits each.

A draw is the quantile of a uniform number. Its first 16 bits settle the value, unless the
distribution function has a step inside that cell; then 53 more bits do. So nothing is rounded to
the table: each probability is right to the precision of a double, in the tails too.
"""

import math
from functools import lru_cache

import numpy as np

_CELLS = 1 << 16
MOST_VALUES = 4000  # with more, too many cells hold a step for the table to pay


class LookupTable:
    """The law with these weights on first, first + 1, ..."""

    def __init__(self, weights: np.ndarray, first: int = 0) -> None:
        # Each tail is summed from its own end, so that rounding does not build up in it.
        shares = weights / weights.sum()
        below, above = np.cumsum(shares), np.append(np.cumsum(shares[:0:-1])[::-1], 0)
        self.steps = np.maximum.accumulate(np.where(below < 0.5, below, 1 - above)) * _CELLS
        self.first = first
        dtype = np.uint8 if len(weights) < 255 else np.uint16
        self.unsettled = dtype(np.iinfo(dtype).max)
        cells_each = np.diff(np.ceil(self.steps).astype(np.intp), prepend=0)
        self.cells = np.repeat(np.arange(len(weights), dtype=dtype), cells_each)
        self.cells[self.steps[self.steps % 1 > 0].astype(np.intp)] = self.unsettled

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        cell = rng.bit_generator.random_raw(-(-count // 4)).view(np.uint16)[:count]
        found = self.cells.take(cell, mode="wrap")
        again = (found == self.unsettled).nonzero()[0]
        if len(again):
            start = cell[again].astype(float)
            # The sum can round up to the next cell, which for the last one is past the table.
            uniform = np.minimum(start + rng.random(len(again)), np.nextafter(start + 1, 0))
            found[again] = self.steps.searchsorted(uniform, side="right")
        values = found.astype(np.int64)
        return np.add(values, self.first, values) if self.first else values


def _window(mean: float, variance: float, top: float) -> np.ndarray | None:
    """Values outside which a sum of independent counts has under 1e-21 (Bernstein's bound)."""
    reach = 10 * math.sqrt(variance) + 35
    if 2 * reach > MOST_VALUES or mean > 2**52:
        return None
    return np.arange(max(int(mean - reach), 0), min(int(mean + reach), top) + 1, dtype=float)


def _from_ratios(values: np.ndarray, ratios: np.ndarray) -> LookupTable:
    """From P(k) / P(k - 1), multiplying outward from the mode so that nothing overflows."""
    rising = ratios >= 1
    below, above = np.cumprod(1 / ratios[rising][::-1])[::-1], np.cumprod(ratios[~rising])
    return LookupTable(np.concatenate([below, [1.0], above]), int(values[0]))


@lru_cache(maxsize=64)
def poisson_table(mean: float) -> LookupTable | None:
    values = _window(mean, mean, math.inf) if 0 < mean < math.inf else None
    return None if values is None else _from_ratios(values, mean / values[1:])


@lru_cache(maxsize=64)
def binomial_table(n: int, p: float) -> LookupTable | None:
    values = _window(n * p, n * p * (1 - p), n) if 0 < n < 2**52 and 0 < p < 1 else None
    if values is None:
        return None
    return _from_ratios(values, (n - values[:-1]) / values[1:] * (p / (1 - p)))
