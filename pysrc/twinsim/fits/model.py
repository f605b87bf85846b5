"""What all models share: their results for each part of a block, and gathering those."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from twinsim.fits.frame import Frame, Part


class Estimates(NamedTuple):
    """What a model finds for the replicates of one part."""

    coefficients: np.ndarray
    vcov: np.ndarray
    aliased: np.ndarray
    statistics: dict[str, Any]
    # For Satterthwaite's method: the slopes of `vcov` along uncorrelated combinations of the
    # variance parameters, each scaled to a variance of 2.
    vcov_slopes: np.ndarray | None = None
    random: Any = None  # what a mixed model finds for each of its random terms

    def degrees_of_freedom(self, contrast: np.ndarray | None = None) -> np.ndarray:
        """Return those of each coefficient's t test, or a column with those of a contrast's."""
        df = self.statistics["df_residual"][:, None]
        if self.vcov_slopes is None:
            return df
        weights = np.eye(self.vcov.shape[1]) if contrast is None else contrast[None]
        variances = np.vecdot(weights @ self.vcov, weights)
        relative = np.vecdot(weights @ self.vcov_slopes, weights) / variances[:, None]
        return 1 / (1 / df + np.vecdot(relative.mT, relative.mT))


class Fitted(NamedTuple):
    """One part: its replicates' places in the block, its coefficients' names, and its results."""

    rows: np.ndarray
    names: list[str]
    found: Estimates


@dataclass
class Model:
    """A kind of model on one block's data. Once it is fitted, it has `parts` and `places`."""

    frame: Frame
    parts: list[Fitted] = field(init=False)
    places: dict[str, int] = field(init=False)  # of the coefficients of the whole block

    def fit(self, part: Part) -> Estimates:
        raise NotImplementedError

    def fit_parts(self) -> Iterator[Fitted]:
        for part in self.frame.parts():
            yield Fitted(part.problems.rows, part.names, self.fit(part))

    def for_user(self, values: np.ndarray) -> Any:
        """Drop the replicates' axis if the data were one data set."""
        return values[0] if self.frame.single else values

    def gathered(self, of: Callable[[Fitted], Any]) -> np.ndarray:
        """Put together a number for each replicate, with NaN for those that failed."""
        values = np.full(self.frame.shape[0], np.nan)
        for part in self.parts:
            values[part.rows] = of(part)
        values[self.frame.problems.failed] = np.nan
        return values

    def statistic(self, name: str) -> np.ndarray:
        return self.gathered(lambda part: part.found.statistics.get(name, np.nan))

    def places_of(self, names: list[str]) -> np.ndarray:
        return np.array([self.places[name] for name in names], int)

    def by_coefficient(self, of: Callable[[Estimates], np.ndarray]) -> np.ndarray:
        """Put together a number for each replicate and coefficient, with NaN where it has none."""
        values = np.full((self.frame.shape[0], len(self.places)), np.nan)
        for rows, names, found in self.parts:
            values[rows[:, None], self.places_of(names)] = np.where(
                found.aliased, np.nan, of(found)
            )
        values[self.frame.problems.failed] = np.nan
        return values

    def vcov(self) -> np.ndarray:
        p = len(self.places)
        vcov = np.full((self.frame.shape[0], p, p), np.nan)
        for rows, names, found in self.parts:
            places, either = (
                self.places_of(names),
                found.aliased[:, :, None] | found.aliased[:, None],
            )
            vcov[rows[:, None, None], places[:, None], places] = np.where(
                either, np.nan, found.vcov
            )
        vcov[self.frame.problems.failed] = np.nan
        return vcov

    def random_effects(self, what: str) -> dict[str, dict[Any, Any]]:
        """Return the `sd` or the `cor` of a mixed model."""
        raise AttributeError(what)
