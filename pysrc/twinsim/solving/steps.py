"""Where a curve may cross its goal, if it may rise in steps of any width.

With whole clusters, power is flat between one cluster and the next. A smooth line then crosses the
goal up to half a step from the true place, and steps of several standard errors cannot be told from
none. So no curve is taken to be smooth. Each place is weighed as the crossing under many shapes:

- a cubic trend;
- stairs along that trend, of each of a range of widths, with a rise at that place;
- evaluations that scatter about the trend as far as such stairs would, but in no pattern.

A shape counts by its marginal likelihood. Stairs that the evaluations rule out therefore cost
nothing, stairs that they show decide the answer, and the rest widen the interval.

Places and heights are scaled so that the trend rises by about 1 over a distance of 1.
"""

import math
from typing import Literal, NamedTuple

import numpy as np

Shape = Literal["smooth", "stairs", "scatter"]

# The prior precisions of the trend's coefficients. Its height is free, and its slope all but so.
_PRECISIONS = np.array([0, 10.0**-2, 1.0**-2, 1.5**-2])
# The widths of step that are tried.
_WIDEST = 4.0
_MOST_WIDTHS = 30
_RATIO = 1.4  # of each width to the one before
# A width stands for all those near it, so the place of any further rise is uncertain by these.
_STRETCHES = _RATIO ** np.array([-0.4, 0, 0.4])
# The smooth trend has a prior weight of 1, and so have stairs of each width.
_PRIOR_IF_SAID_SMOOTH = 0.001  # of those stairs; the evaluations can still prove the user wrong
_PRIOR_OF_SCATTER = 0.3  # times that of stairs
_RULED_OUT = 0.002  # the smooth trend's weight, below which the curve is said to have another shape
_LEAST_VARIANCE = 1e-11  # keeps the equations solvable for a measure with no noise
_erfc = np.vectorize(math.erfc, otypes=[float])


class Evaluations(NamedTuple):
    """A rising curve at the values tried."""

    places: np.ndarray
    heights: np.ndarray  # above the goal
    variances: np.ndarray


class Located(NamedTuple):
    """A crossing, with its 95% posterior interval."""

    lower: float
    at: float
    upper: float
    shape: Shape


class Trend(NamedTuple):
    """Cubics fitted to the evaluations, one for each index of any leading axes."""

    coefficients: np.ndarray
    covariance: np.ndarray
    log_likelihood: np.ndarray

    @staticmethod
    def of(seen: Evaluations) -> "Trend":
        """Fit by Bayesian linear regression. The likelihood is the marginal one."""
        variances = np.maximum(seen.variances, _LEAST_VARIANCE)
        powers = _powers(seen.places)
        weighted = (powers / variances[..., None]).swapaxes(-1, -2)
        information = weighted @ powers + np.diag(_PRECISIONS)
        coefficients = np.linalg.solve(information, weighted @ seen.heights[:, None])
        residuals = (powers @ coefficients)[..., 0] - seen.heights
        deviance = np.sum(residuals**2 / variances + np.log(variances), axis=-1)
        deviance += coefficients[..., 0] ** 2 @ _PRECISIONS + np.linalg.slogdet(information)[1]
        return Trend(coefficients[..., 0], np.linalg.inv(information), -deviance / 2)

    @property
    def slope(self) -> float:
        """Return the slope of a single trend at the place 0. It is never quite 0."""
        return float(self.coefficients[1]) or 1e-100

    @property
    def root(self) -> float:
        """Return where a single trend's tangent at 0 meets the goal."""
        return float(-self.coefficients[0] / self.slope)

    @property
    def root_error(self) -> float:
        return math.sqrt(abs(self.covariance[0, 0])) / abs(self.slope)

    def standard_heights(self, places: np.ndarray) -> np.ndarray:
        """Return how many standard errors the trend is above the goal at each place."""
        powers = _powers(places)
        variances = (powers[..., None, :] @ self.covariance @ powers[..., None])[..., 0, 0]
        heights = np.sum(powers * self.coefficients, axis=-1)
        return np.asarray(heights / np.sqrt(np.maximum(variances, 1e-3 * _LEAST_VARIANCE)))


def locate(
    seen: Evaluations, ends: tuple[float, float], narrowest: float, is_said_smooth: bool
) -> Located:
    """Return where, between the `ends`, the curve crosses. No step is narrower than `narrowest`."""
    trend = Trend.of(seen)
    edges = _cell_edges(seen.places, ends, trend.root, trend.root_error)
    candidates = (edges[1:] + edges[:-1]) / 2
    # Steps of under two standard errors are as good as smooth.
    least = min(max(narrowest, 2 * trend.root_error), _WIDEST)
    count = min(1 + math.ceil(math.log(_WIDEST / least, _RATIO)), _MOST_WIDTHS)
    widths = np.geomspace(least, _WIDEST, count)[:, None]

    log_densities = _log_densities(seen, candidates, widths, is_said_smooth)
    highest = max(each.max() for each in log_densities.values())
    masses = {
        shape: np.exp(each - highest).sum(axis=0) * np.diff(edges)
        for shape, each in log_densities.items()
    }
    cumulative = np.append(0, np.cumsum(np.sum(list(masses.values()), axis=0)))
    lower, median, upper = np.interp([0.025, 0.5, 0.975], cumulative / cumulative[-1], edges)
    if masses["smooth"].sum() >= _RULED_OUT * cumulative[-1]:
        return Located(lower, trend.root if lower < trend.root < upper else median, upper, "smooth")
    return Located(lower, median, upper, max(masses, key=lambda shape: masses[shape].sum()))


def _log_densities(
    seen: Evaluations, candidates: np.ndarray, widths: np.ndarray, is_said_smooth: bool
) -> dict[Shape, np.ndarray]:
    """Return the posterior of each shape, by width and candidate, up to a common constant."""
    prior = _PRIOR_IF_SAID_SMOOTH if is_said_smooth else 1
    smooth = _log_density(seen, candidates, widths[:1] / 100)  # Such steps are as good as none.
    stairs = _log_density(_on_stairs(seen, candidates, widths), candidates, widths)
    # Stairs stray from their trend uniformly, within half a width.
    scattered = seen._replace(variances=seen.variances + widths[..., None] ** 2 / 12)
    scatter = _log_density(scattered, candidates, widths)
    return {
        "smooth": smooth,
        "stairs": stairs + math.log(prior),
        "scatter": scatter + math.log(prior * _PRIOR_OF_SCATTER),
    }


def _cell_edges(
    places: np.ndarray, ends: tuple[float, float], guess: float, error: float
) -> np.ndarray:
    """Divide the range into cells: two between any evaluations, and small ones about `guess`."""
    halves = (places[1:] + places[:-1]) / 2
    near = guess + error * np.linspace(-7, 7, 15)
    edges = np.concatenate([places, halves, near, np.linspace(*ends, 13)])
    return np.unique(edges.clip(*ends))


def _on_stairs(seen: Evaluations, rises: np.ndarray, widths: np.ndarray) -> Evaluations:
    """Move each evaluation to the middle of its step, where stairs have the height of their trend.

    The result has axes for the width, the place of a rise, and the evaluation.
    """
    widths, rises = widths[..., None], rises[:, None]
    steps = (seen.places - rises) / widths
    stretches = _STRETCHES[:, None, None, None]
    middles = (np.floor(steps * stretches) + 0.5) / stretches
    # The two steps beside the rise are where they are, whatever the exact width.
    is_beside = abs(steps) * _STRETCHES.max() < 1
    middle = np.where(is_beside, np.floor(steps) + 0.5, middles.mean(axis=0))
    variance = np.where(is_beside, 0, middles.var(axis=0))
    variances = seen.variances + widths**2 * variance
    return Evaluations(rises + widths * middle, seen.heights, variances)


def _log_density(seen: Evaluations, candidates: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Return, by width and candidate, the weight of a trend that crosses within half a width."""
    trend = Trend.of(seen)
    before = trend.standard_heights(candidates - widths / 2)
    after = trend.standard_heights(candidates + widths / 2)
    # The chance of being below the goal before, and above it after. The sign picks the tail of
    # the normal distribution in which the difference keeps its digits.
    sign = np.where(before > 0, 1, -1)
    chance = sign * (_erfc(sign * before / math.sqrt(2)) - _erfc(sign * after / math.sqrt(2))) / 2
    return np.asarray(trend.log_likelihood + np.log(np.maximum(chance, 1e-300) / widths))


def _powers(places: np.ndarray) -> np.ndarray:
    squares = places * places
    return np.stack([np.ones_like(places), places, squares, squares * places], axis=-1)
