"""Turning a draw from one law into the draw at the same quantile of another.

The port then sees the law that it asked for, and yet its draws stay close to R's. So paired tests
can tell 30 degrees of freedom from 29, which tests on separate draws cannot.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.random import default_rng  # NumPy's own, which has a stand-in during a port's call

from twinsim.ports.samplers import IN_SCIPY

MAPPABLE = frozenset({*IN_SCIPY, "index"})


class QuantileMap:
    """For one family. It gives NaN where it cannot do the job, and Python then draws afresh."""

    def __init__(self, family: str, weights: Mapping[float, np.ndarray], seed: Any) -> None:
        self._family, self._weights = family, weights
        self._rng = default_rng(seed)

    def __call__(
        self, values: np.ndarray, have: Sequence[np.ndarray], want: Sequence[np.ndarray]
    ) -> np.ndarray:
        other = ~np.isclose(have, want, rtol=1e-9, atol=0).all(axis=0)
        if not other.any():
            return values
        move = self._indices if self._family == "index" else self._by_scipy
        moved = values.copy()
        with np.errstate(all="ignore"):
            moved[other] = move(values[other], *([x[other] for x in side] for side in (have, want)))
        return np.where(np.isfinite(moved), moved, np.nan)

    def _by_scipy(self, values: np.ndarray, have: list[Any], want: list[Any]) -> np.ndarray:
        from scipy import stats

        (name, *theirs), (_, *ours) = (IN_SCIPY[self._family](*shapes) for shapes in (have, want))
        law = getattr(stats, name)
        level = law.cdf(values, *theirs)
        if isinstance(law, stats.rv_discrete):  # A count stands for a whole range of quantiles.
            level -= self._rng.random(values.size) * law.pmf(values, *theirs)
        return np.where((level > 0) & (level < 1), law.ppf(level, *ours), np.nan)

    def _indices(self, values: np.ndarray, have: list[Any], want: list[Any]) -> np.ndarray:
        """A negative mark stands for that many equal weights."""
        places, levels = values + self._rng.random(values.size), np.full(values.size, np.nan)
        for mark in np.unique(have[1]).tolist():
            if ends := self._ends(mark):
                levels[have[1] == mark] = np.interp(places[have[1] == mark], *ends)
        moved = np.full(values.size, np.nan)
        for mark in np.unique(want[1]).tolist():
            if ends := self._ends(mark):
                moved[want[1] == mark] = np.interp(levels[want[1] == mark], *ends[::-1])
        return np.minimum(np.floor(moved), want[0] - 1)

    def _ends(self, mark: float) -> tuple[Any, Any] | None:
        """Places among the items, and the total weight below each."""
        if mark < 0:
            return [0, -mark], [0, 1]
        if (weights := self._weights.get(mark)) is None:
            return None
        return np.arange(weights.size + 1), np.append(0, np.cumsum(weights) / weights.sum())
