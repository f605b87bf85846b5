"""The one accumulator: count, means, co-moments and range of per-replicate features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Moments:
    """The moments of some features over a set of replicates. `+` joins two such sets.

    The features are some columns, and then the squared deviations of the first `squares` of them.
    For the columns x and y with one square, they are x, y and (x - mean of x)².

    So the mean of a square is a variance, and its co-moments are third and fourth central moments.
    Unlike sums of raw powers, these lose no digits at a large mean.

    Attributes:
        n: The number of replicates.
        mean: The mean of each feature.
        comoment: For each two features, the sum of the products of their deviations.
        low: The smallest value of each column.
        high: The largest value of each column.
    """

    n: int
    mean: np.ndarray
    comoment: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @property
    def squares(self) -> int:
        return len(self.mean) - len(self.low)

    @staticmethod
    def of(columns: Sequence[np.ndarray], squares: int = 0) -> "Moments":
        """Return the moments of the replicates in which no column is NaN."""
        n = len(columns[0])
        features = len(columns) + squares
        if n == 0:
            no_range = np.zeros(len(columns))
            return Moments(
                0, np.zeros(features), np.zeros((features, features)), no_range, no_range
            )
        low = np.array([column.min() for column in columns])
        if np.isnan(low).any():
            is_complete = ~np.any([np.isnan(column) for column in columns], axis=0)
            return Moments.of([column[is_complete] for column in columns], squares)
        high = np.array([column.max() for column in columns])

        mean = np.empty(features)
        deviations = np.empty((features, n))
        for i, column in enumerate(columns):
            # A constant is its own mean, whatever summing it rounds to.
            mean[i] = low[i] if low[i] == high[i] else column.sum() / n
            np.subtract(column, mean[i], out=deviations[i])
        for i in range(len(columns), features):
            square = np.square(deviations[i - len(columns)], out=deviations[i])
            mean[i] = square.sum() / n
            square -= mean[i]

        comoment = np.empty((features, features))
        for i in range(features):
            for j in range(i + 1):
                # This avoids BLAS, whose last bits depend on its number of threads.
                comoment[i, j] = comoment[j, i] = np.einsum("i,i", deviations[i], deviations[j])
        return Moments(n, mean, comoment, low, high)

    def __add__(self, other: "Moments") -> "Moments":
        """Join two sets of replicates by Chan's pairwise update."""
        if not (self.n and other.n):
            return self if self.n else other
        n = self.n + other.n
        joint_mean = self.mean + (other.mean - self.mean) * (other.n / n)
        mean, comoment = self._squared_about(joint_mean)
        other_mean, other_comoment = other._squared_about(joint_mean)
        gap = other_mean - mean
        return Moments(
            n,
            mean + gap * (other.n / n),
            comoment + other_comoment + gap[:, None] * gap * (self.n * other.n / n),
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
        )

    def _squared_about(self, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the means and co-moments that result if the squares are taken about `centre`.

        A deviation d from the mean is d + shift from the centre, and its square is then
        d² + 2 shift d + shift².
        """
        if not self.squares:
            return self.mean, self.comoment
        mean, comoment = self.mean.copy(), self.comoment.copy()
        for column in range(self.squares):
            square = len(self.low) + column
            shift = mean[column] - centre[column]
            mean[square] += shift * shift
            comoment[square] += 2 * shift * comoment[column]
            comoment[:, square] += 2 * shift * comoment[:, column]
        return mean, comoment

    def largest_deviation(self, feature: int) -> float:
        """Return how far from its mean a feature has been, at most."""
        column = feature % len(self.low)
        largest = max(self.high[column] - self.mean[column], self.mean[column] - self.low[column])
        if column == feature:
            return float(largest)
        # Near-constant squares, as of a coin at one half, still have the scale of their mean.
        return float(max(largest * largest - self.mean[feature], self.mean[feature]))
