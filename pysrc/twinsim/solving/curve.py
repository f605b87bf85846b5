"""A measure at the values tried, and what can be said of its shape without a model."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from twinsim.measures import Measure

# Standard errors that make a difference certain. A search compares many pairs, many times.
CLEAR = 4.0
_NORMAL = NormalDist()
normal_cdf = np.vectorize(_NORMAL.cdf, otypes=[float])
normal_quantile = np.vectorize(_NORMAL.inv_cdf, otypes=[float])


class _Pool(NamedTuple):
    """Neighbouring evaluations that a monotone fit gives one value."""

    value: float
    weight: float
    size: int


@dataclass(frozen=True)
class Curve:
    """The measure `y`, with its error and its replicates, at each of the rising values `x`."""

    x: np.ndarray
    y: np.ndarray
    mcse: np.ndarray
    n: np.ndarray

    @staticmethod
    def of(measures: Mapping[float, Measure]) -> "Curve":
        """Return the curve of the evaluations that have both a value and an error."""
        rows = [
            (x, measure.value, measure.mcse, measure.n)
            for x, measure in sorted(measures.items())
            if measure.n and math.isfinite(measure.value) and math.isfinite(measure.mcse)
        ]
        return Curve(*np.array(rows, float).reshape(-1, 4).T)

    def within(self, low: float, high: float) -> "Curve":
        inside = (low <= self.x) & (self.x <= high)
        return Curve(self.x[inside], self.y[inside], self.mcse[inside], self.n[inside])

    def lowered(self, by: np.ndarray) -> "Curve":
        """Lower a curve of shares. A share that would reach 0 or 1, or is there, stays as it is."""
        lower = self.y - by
        moves = (np.minimum(self.y, lower) > 0) & (np.maximum(self.y, lower) < 1)
        y = np.where(moves, lower, self.y)
        mcse = np.where(moves, np.sqrt(y * (1 - y) / self.n), self.mcse)
        return Curve(self.x, y, mcse, self.n)

    @cached_property
    def is_share(self) -> bool:
        """Tell whether the errors are those of a mean of 0s and 1s, whatever the measure's name."""
        variance = self.y * (1 - self.y)
        # The margin is the difference that Bessel's correction makes.
        is_binomial = abs(self.mcse**2 * self.n - variance) <= 1.001 * self.mcse**2
        # A share of 0 or 1 still has an error, whereas a constant has none.
        return bool(np.all(np.where(variance == 0, self.mcse > 0, is_binomial & (variance > 0))))

    @cached_property
    def errors(self) -> np.ndarray:
        """Return standard errors that a lucky run of a few replicates has not made too small."""
        if self.is_share:
            share = (self.y * self.n + 2) / (self.n + 4)  # Agresti and Coull's
            return np.sqrt(share * (1 - share) / self.n)
        # Few replicates often miss a long tail, so each sd is at least its lesser neighbour's.
        padded = np.pad(self.mcse * np.sqrt(self.n), 1, "edge")
        sd = np.maximum(padded[1:-1], np.minimum(padded[:-2], padded[2:]))
        allowance_for_few = 1 + 8 / self.n
        rounding = 1e-12 * (abs(self.y).max() or 1)
        return np.maximum(sd / np.sqrt(self.n) * allowance_for_few, rounding)

    def monotone(self, direction: int) -> np.ndarray:
        """Return the closest values that only rise (1) or only fall (-1).

        This is isotonic regression, by pooling adjacent violators.
        """
        pools: list[_Pool] = []
        for value, weight in zip(direction * self.y, self.errors**-2, strict=True):
            size = 1
            while pools and pools[-1].value >= value:
                before = pools.pop()
                value += (before.value - value) * before.weight / (weight + before.weight)
                weight += before.weight
                size += before.size
            pools.append(_Pool(value, weight, size))
        return direction * np.repeat([pool.value for pool in pools], [pool.size for pool in pools])

    @cached_property
    def direction(self) -> int:
        """Return 1 if a rising curve fits best, and -1 if a falling one does."""

        def misfit(direction: int) -> float:
            return float(np.sum(((self.y - self.monotone(direction)) / self.errors) ** 2))

        return min((1, -1), key=misfit)

    @cached_property
    def _rises(self) -> np.ndarray:
        """Return the rise from each evaluation (row) to each later one, in standard errors."""
        return np.triu((self.y - self.y[:, None]) / np.hypot(self.errors, self.errors[:, None]))

    @property
    def turns(self) -> bool:
        """Tell whether it clearly rises somewhere, and clearly falls somewhere."""
        return bool(self._rises.max() > CLEAR and self._rises.min() < -CLEAR)

    def stretches(self) -> list[tuple[float, float]]:
        """Return the ranges of x between its clear peaks and troughs."""
        cuts = [0]
        direction = 0  # until the curve has clearly moved
        for end in range(1, len(self.x)):
            start = cuts[-1]
            rises = self._rises[start:end, end]
            if direction and (direction * rises).min() < -CLEAR:
                extreme = start + int(np.argmax(direction * self.y[start:end]))
                cuts.append(extreme)
                direction = -direction
            elif not direction and rises.max() > CLEAR:
                direction = 1
            elif not direction and rises.min() < -CLEAR:
                direction = -1
        return list(pairwise(self.x[[*cuts, -1]].tolist()))

    def gaps(self, goal: float) -> np.ndarray:
        """Return how far each evaluation is above the goal, in standard errors."""
        if self.is_share and 0 < goal < 1:
            # The signed root of the deviance is close to normal even for rare events.
            y = np.clip(self.y, 1e-12, 1 - 1e-12)
            deviance = y * np.log(y / goal) + (1 - y) * np.log((1 - y) / (1 - goal))
            return np.sign(y - goal) * np.sqrt(2 * self.n * abs(deviance))
        return (self.y - goal) / self.errors

    def past(self, goal: float) -> np.ndarray:
        """Return the `gaps` with a sign that is positive past the goal, rising or falling."""
        return self.direction * self.gaps(goal)

    def closest_to(self, goal: float) -> int:
        """Return the position of the evaluation that is closest to the goal."""
        return int(np.argmin(abs(self.y - goal)))

    def is_out_of_reach(self, goal: float) -> bool:
        """Tell whether all evaluations are on one side of the goal, and both ends clearly so."""
        gaps = self.gaps(goal)
        return any(side.min() > 0 and side[[0, -1]].min() > CLEAR for side in (gaps, -gaps))

    def bracket(self, goal: float, clear: float) -> tuple[float, float]:
        """Return the last value `clear` errors short of the goal, and the first as far past it.

        If the curve crosses several times, the two enclose every crossing. Where there is no such
        value, the first or last one tried stands in.
        """
        gaps = self.past(goal)
        short = self.x[gaps < -clear]
        past = self.x[gaps > clear]
        low = short[short < past.min(initial=np.inf)].max(initial=self.x[0])
        high = past[past > short.max(initial=-np.inf)].min(initial=self.x[-1])
        return float(low), float(high)
