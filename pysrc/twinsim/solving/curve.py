"""A measure at the values tried, and what can be said of its shape without a model."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import NormalDist

import numpy as np

from twinsim.measures import Measure

# Standard errors that make a difference certain. A search compares many pairs, many times.
CLEAR = 4.0
_NORMAL = NormalDist()
normal_cdf = np.vectorize(_NORMAL.cdf, otypes=[float])
normal_quantile = np.vectorize(_NORMAL.inv_cdf, otypes=[float])


@dataclass(frozen=True)
class Curve:
    x: np.ndarray  # rising
    y: np.ndarray
    mcse: np.ndarray
    n: np.ndarray

    @staticmethod
    def of(measures: Mapping[float, Measure]) -> "Curve":
        """Of the evaluations that have both a value and an error."""
        rows = [(x, m.value, m.mcse, m.n) for x, m in sorted(measures.items())]
        usable = [row for row in rows if all(map(math.isfinite, row)) and row[3]]
        return Curve(*np.array(usable, float).reshape(-1, 4).T)

    def within(self, low: float, high: float) -> "Curve":
        inside = (low <= self.x) & (self.x <= high)
        return Curve(self.x[inside], self.y[inside], self.mcse[inside], self.n[inside])

    def lowered(self, by: np.ndarray) -> "Curve":
        """Of shares. One that would reach 0 or 1, or is there, stays as it is."""
        moves = (np.minimum(self.y, self.y - by) > 0) & (np.maximum(self.y, self.y - by) < 1)
        y = np.where(moves, self.y - by, self.y)
        return Curve(self.x, y, np.where(moves, np.sqrt(y * (1 - y) / self.n), self.mcse), self.n)

    @cached_property
    def is_share(self) -> bool:
        """Whether the errors are those of a mean of 0s and 1s, whatever the measure's name."""
        variance = self.y * (1 - self.y)
        binomial = abs(self.mcse**2 * self.n - variance) <= 1.001 * self.mcse**2
        return bool(np.all(np.where(variance == 0, self.mcse > 0, binomial & (variance > 0))))

    @cached_property
    def errors(self) -> np.ndarray:
        """Standard errors that a lucky run of a few replicates has not made too small."""
        if self.is_share:
            share = (self.y * self.n + 2) / (self.n + 4)
            return np.sqrt(share * (1 - share) / self.n)
        # Few replicates often miss a long tail, which their neighbours have seen.
        spread = np.pad(self.mcse * np.sqrt(self.n), 1, "edge")
        spread = np.maximum(spread[1:-1], np.minimum(spread[:-2], spread[2:]))
        rounding = 1e-12 * (abs(self.y).max() or 1)
        return np.maximum(spread / np.sqrt(self.n) * (1 + 8 / self.n), rounding)

    def monotone(self, direction: int) -> np.ndarray:
        """The closest values that only rise (1) or only fall (-1), by pooling neighbours."""
        pools: list[tuple[float, float, int]] = []
        for value, weight in zip(direction * self.y, self.errors**-2, strict=True):
            size = 1
            while pools and pools[-1][0] >= value:
                other, its_weight, its_size = pools.pop()
                value += (other - value) * its_weight / (weight + its_weight)
                weight, size = weight + its_weight, size + its_size
            pools.append((value, weight, size))
        return direction * np.repeat([pool[0] for pool in pools], [pool[2] for pool in pools])

    @cached_property
    def direction(self) -> int:
        return min((1, -1), key=lambda d: np.sum(((self.y - self.monotone(d)) / self.errors) ** 2))

    @cached_property
    def _rises(self) -> np.ndarray:
        """In standard errors, from each evaluation (row) to each later one (column)."""
        return np.triu((self.y - self.y[:, None]) / np.hypot(self.errors, self.errors[:, None]))

    @property
    def turns(self) -> bool:
        """Whether it clearly rises somewhere, and clearly falls somewhere."""
        return bool(self._rises.max() > CLEAR and self._rises.min() < -CLEAR)

    def stretches(self) -> list[tuple[float, float]]:
        """The ranges between its clear peaks and troughs."""
        cuts, direction = [0], 0
        for at in range(1, len(self.x)):
            rises = self._rises[cuts[-1] : at, at]
            if not direction:
                direction = int(rises.max() > CLEAR) or -int(rises.min() < -CLEAR)
            elif (direction * rises).min() < -CLEAR:
                cuts.append(cuts[-1] + int(np.argmax(direction * self.y[cuts[-1] : at])))
                direction = -direction
        return list(pairwise(self.x[[*cuts, -1]].tolist()))

    def gaps(self, goal: float) -> np.ndarray:
        """How far each evaluation is above the goal, in standard errors."""
        if self.is_share and 0 < goal < 1:
            # The signed root of the deviance, which is close to normal even for rare events.
            y = np.clip(self.y, 1e-12, 1 - 1e-12)
            deviance = y * np.log(y / goal) + (1 - y) * np.log((1 - y) / (1 - goal))
            return np.sign(y - goal) * np.sqrt(2 * self.n * abs(deviance))
        return (self.y - goal) / self.errors

    def bracket(self, goal: float, clear: float) -> tuple[float, float]:
        """Return the last value clearly short of the goal, and the first clearly past it.

        If the curve crosses several times, the two enclose every crossing. Where there is no such
        value, the first or last one tried stands in.
        """
        gaps = self.direction * self.gaps(goal)
        short, past = self.x[gaps < -clear], self.x[gaps > clear]
        low = short[short < past.min(initial=np.inf)].max(initial=self.x[0])
        high = past[past > short.max(initial=-np.inf)].min(initial=self.x[-1])
        return float(low), float(high)
