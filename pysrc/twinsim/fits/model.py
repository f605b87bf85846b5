"""What all models share: their results for each part of a block, and what follows from those."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from twinsim.fits.families import Family, Link, choose
from twinsim.fits.frame import Frame, Part
from twinsim.fits.observations import Observations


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

    @property
    def effective_coefficients(self) -> np.ndarray:
        """The coefficients, with 0 for those that are aliased."""
        return np.where(self.aliased, 0, self.coefficients)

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

    # The types that `predict` and `residuals` take. The first of the latter is R's default.
    prediction_types: ClassVar[tuple[str, ...]] = ("link", "response")
    residual_types: ClassVar[tuple[str, ...]] = ("response", "working", "pearson", "deviance")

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

    def contrast(self, weights: dict[str, float], t_test: bool) -> list[np.ndarray]:
        """Return a contrast's estimate and standard error, and for a t test its `df`."""
        results = np.full((3 if t_test else 2, self.frame.shape[0]), np.nan)
        for rows, names, found in self.parts:
            if weights.keys() <= set(names):
                own = np.array([weights.get(name, 0.0) for name in names])
                variance = np.vecdot(np.matvec(found.vcov, own), own)
                values = [np.vecdot(found.coefficients, own), np.sqrt(variance)]
                if t_test:
                    values.append(found.degrees_of_freedom(own)[:, 0])
                results[:, rows] = np.where(found.aliased[:, own != 0].any(axis=1), np.nan, values)
        results[:, self.frame.problems.failed] = np.nan
        return list(results)

    def distribution(self) -> tuple[Family, Link]:
        return choose("gaussian", None)

    def rank(self) -> np.ndarray:
        return self.gathered(lambda part: (~part.found.aliased).sum(axis=1))

    def parameters(self) -> np.ndarray:
        """Count the parameters as R's `logLik` does, with the dispersion if that is estimated."""
        return self.rank() + self.distribution()[0].dispersed

    def loglik(self) -> np.ndarray:
        return self.statistic("loglik")

    def null_deviance(self) -> np.ndarray:
        raise AttributeError("null_deviance")

    def predictor(self, observations: Observations) -> np.ndarray:
        """Return the offset plus the part of the coefficients."""
        estimates = np.full((self.frame.shape[0], len(self.places)), np.nan)
        for rows, names, found in self.parts:
            estimates[rows[:, None], self.places_of(names)] = found.effective_coefficients
        fixed = observations.combination(
            self.frame.formula, lambda name, rows: estimates[rows, self.places[name], None]
        )
        return fixed + observations.offset()

    def predict(self, observations: Observations, kind: str, **options: Any) -> np.ndarray:
        eta = self.predictor(observations, **options)
        values = eta if kind == "link" else self.distribution()[1].inverse(eta)[0]
        return np.where(observations.problems.failed[:, None], np.nan, values)

    def fitted(self) -> np.ndarray:
        return self.predict(Observations(self.frame), "response")

    def residuals(self, kind: str) -> np.ndarray:
        (family, link), columns = self.distribution(), self.frame.columns
        mu, slope = link.inverse(self.predict(Observations(self.frame), "link"))
        y, prior = columns["y"].values, columns["weights"].values if "weights" in columns else 1
        match kind:
            case "working":
                return (y - mu) / slope
            case "pearson":
                return (y - mu) * np.sqrt(prior / family.variance(mu))
            case "deviance":
                return np.copysign(np.sqrt(np.maximum(prior * family.deviance(y, mu), 0)), y - mu)
        return y - mu
