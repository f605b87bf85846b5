"""The one accumulator: count, means, co-moments and range of per-replicate features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Moments:
    """Features are some columns, then the squared deviations of the first `squares` of them.

    Deviations are from the column's own mean, so the mean of a square is a variance and its
    co-moments are third and fourth central moments, with no loss of digits at a large mean.
    """

    n: int
    mean: np.ndarray
    comoment: np.ndarray  # sums of products of deviations
    low: np.ndarray  # of the columns alone
    high: np.ndarray

    @property
    def squares(self) -> int:
        return len(self.mean) - len(self.low)

    @staticmethod
    def of(columns: Sequence[np.ndarray], squares: int = 0) -> "Moments":
        """The moments of the replicates in which no column is NaN."""
        width, n = len(columns), len(columns[0])
        size = width + squares
        if n == 0:
            ends = np.zeros(width)
            return Moments(0, np.zeros(size), np.zeros((size, size)), ends, ends)
        low = np.array([column.min() for column in columns])
        if np.isnan(low).any():
            whole = ~np.any([np.isnan(column) for column in columns], axis=0)
            return Moments.of([column[whole] for column in columns], squares)
        high = np.array([column.max() for column in columns])
        mean, deviations = np.empty(size), np.empty((size, n))
        for i in range(size):
            feature = columns[i] if i < width else np.square(deviations[i - width], deviations[i])
            # A constant is its own mean, whatever summing it rounds to.
            mean[i] = low[i] if i < width and low[i] == high[i] else feature.sum() / n
            np.subtract(feature, mean[i], deviations[i])
        comoment = np.empty((size, size))
        for i in range(size):
            for j in range(i + 1):
                # Not BLAS, whose last bits depend on its number of threads.
                comoment[i, j] = comoment[j, i] = np.einsum("i,i", deviations[i], deviations[j])
        return Moments(n, mean, comoment, low, high)

    def __add__(self, other: "Moments") -> "Moments":
        """Chan's pairwise update."""
        if not (self.n and other.n):
            return self if self.n else other
        n = self.n + other.n
        centre = self.mean + (other.mean - self.mean) * (other.n / n)
        mean, comoment = self._squared_about(centre)
        other_mean, other_comoment = other._squared_about(centre)
        gap = other_mean - mean
        return Moments(
            n,
            mean + gap * (other.n / n),
            comoment + other_comoment + gap[:, None] * gap * (self.n * other.n / n),
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
        )

    def _squared_about(self, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Means and co-moments with the squares taken about `centre`: (d+h)² = d² + 2hd + h²."""
        if not self.squares:
            return self.mean, self.comoment
        mean, comoment = self.mean.copy(), self.comoment.copy()
        for i in range(self.squares):
            shift, square = mean[i] - centre[i], len(self.low) + i
            mean[square] += shift * shift
            comoment[square] += 2 * shift * comoment[i]
            comoment[:, square] += 2 * shift * comoment[:, i]
        return mean, comoment

    def reach(self, feature: int) -> float:
        """How far from its mean a feature has been, at most."""
        column = feature % len(self.low)
        far = max(self.high[column] - self.mean[column], self.mean[column] - self.low[column])
        if column == feature:
            return float(far)
        # Near-constant squares, as of a coin at one half, still have the scale of their mean.
        return float(max(far * far - self.mean[feature], self.mean[feature]))
