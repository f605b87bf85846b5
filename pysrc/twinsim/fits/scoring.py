"""Fisher scoring, with the steps and the stopping rule of R's `glm.fit` for each replicate.

R's answer is not the exact maximum: it stops early, and takes the standard errors from the step
before the last. Only the same path gives the same numbers.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from twinsim.fits.algebra import diagonal, inner, inverse, least_squares
from twinsim.fits.families import Family, Link
from twinsim.fits.iteration import picked, put
from twinsim.fits.problems import Problems

# The normal equations lose as many digits as a variance inflation factor has.
_MOST_INFLATION = 1e3


class Data(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    offset: np.ndarray | None
    trials: np.ndarray | None  # behind each binomial proportion


class Point(NamedTuple):
    """The model at the coefficients `beta`. `slope` is that of the mean `mu` in `eta`."""

    beta: np.ndarray
    eta: np.ndarray
    mu: np.ndarray
    slope: np.ndarray
    deviance: np.ndarray


class Outcome(NamedTuple):
    """Where each replicate stopped."""

    beta: np.ndarray
    unscaled: np.ndarray
    aliased: np.ndarray
    weights: np.ndarray  # the working weights of the last step
    mu: np.ndarray
    slope: np.ndarray
    deviance: np.ndarray
    iter: np.ndarray
    converged: np.ndarray


@dataclass
class Scoring:
    family: Family
    link: Link
    epsilon: float
    maxit: int
    binary: bool  # whether the link gives probabilities, and outcomes are 0 or 1, without weights

    def run(
        self, data: Data, problems: Problems, start: np.ndarray | None, means: Any = None
    ) -> Outcome:
        """Iterate from the coefficients `start`, or else from these means, or else from a guess."""
        count = len(data.x)
        if start is None:
            point = self._guess(data, means)
        else:
            point = self._at(data, np.tile(start, (count, 1)))
        if not self.binary:
            unfit = ~self._valid(point) | ~np.isfinite(point.eta).all(axis=1)
            problems.fail(unfit, "cannot find valid starting values: give `start`")
        live = np.arange(count)  # the replicates that are not done yet
        for iteration in range(1, self.maxit + 1):
            guessed = iteration == 1 and start is None
            beta, unscaled, aliased, weights = self._step(data, point, guessed)
            before, point = point, self._at(data, beta)
            shortened = ~np.isfinite(point.deviance)
            if not self.link.to_probability:  # Only then can a mean leave its range.
                shortened |= ~self._valid(point)
            if np.count_nonzero(shortened):
                if guessed:
                    problems.fail(shortened, "no valid set of coefficients was found: give `start`")
                self._shorten(data, point, before.beta, shortened, problems)
            change = abs(point.deviance - before.deviance) / (0.1 + abs(point.deviance))
            converged = change < self.epsilon
            done = converged | problems.failed[problems.rows]
            if iteration == self.maxit:
                done[:] = True
            if not (ended := np.count_nonzero(done)):
                continue
            problems.warn(done & ~converged, "glm: the algorithm did not converge")
            problems.warn(done & shortened, "glm: the algorithm stopped at a boundary value")
            steps = np.full(len(live), iteration)
            outcome = Outcome(
                point.beta,
                unscaled,
                aliased,
                weights,
                point.mu,
                point.slope,
                point.deviance,
                steps,
                converged,
            )
            if len(live) == count:  # Those that go on will write over their rows.
                result = outcome
            else:
                put(result, live[done], picked(outcome, done))
            if ended == len(live):
                break
            data, point, live = picked(data, ~done), picked(point, ~done), live[~done]
            problems = problems.among(~done)
        return result

    def _guess(self, data: Data, means: np.ndarray | None) -> Point:
        """Start from these means, or else from means close to the data, as R does."""
        count, p, n = data.x.shape
        beta = np.zeros((count, p))
        if self.binary:  # There are then only two means, which spares a pass through the link.
            outcomes, etas = data.y.astype(np.intp), self.link.of_mean(np.array([0.25, 0.75]))
            mus, slopes = self.link.inverse(etas)
            deviance = np.full(count, -2 * n * np.log(0.75))
            return Point(
                beta, etas.take(outcomes), mus.take(outcomes), slopes.take(outcomes), deviance
            )
        mu = self.family.starting_means(data.y, data.trials) if means is None else means
        return self._point(data, beta, self.link.of_mean(mu))

    def _at(self, data: Data, beta: np.ndarray) -> Point:
        eta = np.vecmat(beta, data.x)
        return self._point(data, beta, eta if data.offset is None else eta + data.offset)

    def _point(self, data: Data, beta: np.ndarray, eta: np.ndarray) -> Point:
        mu, slope = self.link.inverse(eta)
        deviance = self.family.total_deviance(data.y, mu, data.weights, self.binary)
        return Point(beta, eta, mu, slope, deviance)

    def _valid(self, point: Point) -> Any:
        """Mark the replicates whose means the family and the link allow."""
        if self.link.to_probability:
            return np.True_
        low, high = self.family.means
        valid = (point.mu.min(axis=1) > low) & (point.mu.max(axis=1) < high)
        return valid & (point.eta.min(axis=1) > 0) if self.link.positive else valid

    def _step(self, data: Data, point: Point, guessed: bool) -> tuple[np.ndarray, ...]:
        """Return the next coefficients, and their unscaled covariance, aliasing and weights.

        The normal equations are quick. A replicate for which they are inexact is solved again.
        """
        ratio = point.slope / self.family.variance(point.mu)
        if data.weights is not None:
            ratio *= data.weights
        weights = ratio * point.slope
        score = ratio * (data.y - point.mu)
        predictor = point.eta if data.offset is None else point.eta - data.offset
        if guessed:  # No coefficients stand behind the first linear predictor.
            score += weights * predictor
        information = inner(data.x * weights[:, None], data.x)
        sizes = np.sqrt(diagonal(information))
        scale = sizes[:, :, None] * sizes[:, None]
        inflation = inverse(information / scale)
        unscaled = inflation / scale
        beta = point.beta + np.matvec(unscaled, np.vecdot(data.x, score[:, None]))
        aliased = np.zeros(beta.shape, bool)
        mild = abs(inflation) < _MOST_INFLATION
        if np.count_nonzero(mild) < mild.size:
            hard = ~mild.all(axis=(1, 2))
            root = np.sqrt(weights[hard])
            working = predictor[hard] + (data.y[hard] - point.mu[hard]) / point.slope[hard]
            tolerance = min(1e-7, self.epsilon / 1000)
            solved = least_squares(data.x[hard] * root[:, None], working * root, tolerance)
            beta[hard], unscaled[hard] = solved.coefficients, solved.unscaled
            aliased[hard] = solved.aliased
        return beta, unscaled, aliased, weights

    def _shorten(
        self, data: Data, point: Point, last: np.ndarray, bad: np.ndarray, problems: Problems
    ) -> None:
        """Halve these steps, in place, until the deviance is finite and then the means valid."""
        bad = bad & ~problems.failed[problems.rows]
        for reason, is_sound in (
            ("the deviance was not finite", lambda: np.isfinite(point.deviance)),
            ("the means were out of bounds", lambda: self._valid(point)),
        ):
            problems.warn(bad & ~is_sound(), f"glm: step size truncated, since {reason}")
            for _ in range(self.maxit):
                if not np.count_nonzero(picks := bad & ~is_sound()):
                    break
                halfway = self._at(picked(data, picks), (point.beta[picks] + last[picks]) / 2)
                put(point, picks, halfway)
            problems.fail(bad & ~is_sound(), f"glm: cannot correct the step size, {reason}")
