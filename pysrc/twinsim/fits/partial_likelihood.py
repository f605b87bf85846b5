"""Maximizing Cox's partial likelihood, with the steps and stopping rule of R's `coxph`."""

from typing import NamedTuple

import numpy as np

from twinsim.fits.algebra import EPSILON, diagonal, generalized_inverse, inner, log_sums
from twinsim.fits.iteration import picked, put
from twinsim.fits.risk_sets import RiskSets

_PIVOT_TOLERANCE = EPSILON**0.75


class Sample(NamedTuple):
    """The data of some replicates, in the order of their risk sets."""

    x: np.ndarray
    censored: np.ndarray
    weights: np.ndarray | None
    offset: np.ndarray | None
    events: np.ndarray  # the status times the weight
    roots: np.ndarray | None  # the square roots of that, averaged over tied events
    observed: np.ndarray  # the sums of x over the events

    @classmethod
    def of(
        cls,
        sets: RiskSets,
        x: np.ndarray,
        status: np.ndarray,
        weights: np.ndarray | None,
        offset: np.ndarray | None,
    ) -> "Sample":
        events = status if weights is None else status * weights
        roots = None if weights is None else np.sqrt(sets.mean_over_ties(events[:, None])[:, 0])
        return cls(x, 1 - status, weights, offset, events, roots, np.vecdot(x, events[:, None]))


class Point(NamedTuple):
    """The partial likelihood and its derivatives at the coefficients `beta`."""

    beta: np.ndarray
    loglik: np.ndarray
    score: np.ndarray
    information: np.ndarray
    variance: np.ndarray


def _risks(sample: Sample, sets: RiskSets, beta: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the linear predictor, the risks, and their sums over risk sets, without and with x.

    The first row of the risks is each observation's own, and the others are that times x.
    """
    count, p, n = sample.x.shape
    eta = np.vecmat(beta, sample.x)
    if sample.offset is not None:
        eta += sample.offset
    risks = np.empty((count, p + 1, n))
    np.exp(eta, out=risks[:, 0])
    if sample.weights is not None:
        risks[:, 0] *= sample.weights
    np.multiply(sample.x, risks[:, :1], out=risks[:, 1:])
    totals = sets.totals(risks)
    # The totals of the censored are not used, but must not be 0 where a risk has underflowed.
    return eta, risks, totals[:, 0] + sample.censored, totals[:, 1:]


def evaluate(sample: Sample, sets: RiskSets, beta: np.ndarray) -> Point:
    """Compute the partial likelihood at `beta`. Arrays are changed in place, to spare copies."""
    eta, risks, at_risk, means = _risks(sample, sets, beta)
    roots = sample.events if sample.roots is None else sample.roots
    steps = roots / at_risk  # Without weights, these are the steps of the baseline hazard.
    loglik = np.vecdot(sample.events, eta)
    means *= steps[:, None]  # Each event's mean of x, times the root of its weight.
    if sample.weights is None:
        loglik += log_sums(steps + sample.censored)
    else:
        loglik -= np.vecdot(roots * roots, np.log(at_risk))
        steps *= roots
    score = sample.observed - np.vecdot(means, roots[:, None])
    risks[:, 1:] *= sets.exposures(steps[:, None])
    squares = inner(risks[:, 1:], sample.x)
    information = squares - inner(means, means)
    # Where no risk set has two values of x, rounding must not leave any information.
    is_rounding = diagonal(abs(information)) <= 8 * EPSILON * diagonal(squares)
    information[is_rounding.all(axis=1)] = 0
    variance = generalized_inverse(information, _PIVOT_TOLERANCE)
    return Point(beta, loglik, score, information, variance)


def score_residuals(sample: Sample, sets: RiskSets, beta: np.ndarray) -> np.ndarray:
    """Return each observation's weighted part in the score."""
    _, risks, at_risk, sums = _risks(sample, sets, beta)
    means = sums / at_risk[:, None]
    steps = sets.mean_over_ties(sample.events[:, None]) / at_risk[:, None]
    expected = risks[:, 1:] * sets.exposures(steps) - risks[:, :1] * sets.exposures(steps * means)
    return sample.events[:, None] * (sample.x - sets.mean_over_ties(means)) - expected


def expected_events(sample: Sample, sets: RiskSets, beta: np.ndarray) -> np.ndarray:
    """Return each observation's cumulative hazard at the end of its time."""
    eta, _, at_risk, _ = _risks(sample, sets, beta)
    steps = sets.mean_over_ties(sample.events[:, None]) / at_risk[:, None]
    return np.exp(eta) * sets.exposures(steps)[:, 0]


def maximize(
    sample: Sample, sets: RiskSets, best: Point, eps: float, iter_max: int
) -> tuple[Point, np.ndarray]:
    """Take Newton's steps from `best`. After k bad steps in a row, the next is 1/(k + 1) as long.

    Return the last point, and each replicate's iterations: over `iter_max` if it did not converge.
    """
    count, result = len(best.beta), Point._make(map(np.empty_like, best))
    live = np.arange(count)  # the replicates that have not converged yet
    iterations, setbacks = np.full(count, iter_max + 1), np.zeros(count)
    trial = best.beta + np.matvec(best.variance, best.score)
    for iteration in range(1, iter_max + 1):
        point = evaluate(sample, sets, trial)
        finite = np.isfinite(point.loglik + point.score.sum(axis=1) + point.information.sum((1, 2)))
        converged = finite & (abs(1 - best.loglik / point.loglik) <= eps)
        if ended := np.count_nonzero(converged):
            put(result, live[converged], picked(point, converged))
            iterations[live[converged]] = iteration
            if ended == len(live):
                return result, iterations
        worse = ~finite | (point.loglik < best.loglik)
        setbacks = np.where(worse, setbacks + 1, 0)
        following = trial + np.matvec(point.variance, point.score)
        if np.count_nonzero(worse):
            k = setbacks[worse, None]
            following[worse] = (trial[worse] + k * best.beta[worse]) / (k + 1)
            put(point, worse, picked(best, worse))
        best, trial = point, following
        if ended:
            going = ~converged
            sample, sets, best = picked(sample, going), sets.among(going), picked(best, going)
            live, trial, setbacks = live[going], trial[going], setbacks[going]
    put(result, live, best)
    if iter_max > 1:
        # When it runs out of iterations, R inverts only the diagonal of the information.
        entries = diagonal(best.information)
        inverted = np.where(entries > 0, 1 / entries, entries)
        result.variance[live] = inverted[:, None] * np.eye(entries.shape[1])
    return result, iterations
