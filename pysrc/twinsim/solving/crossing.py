"""Where a curve crosses its goal, with a confidence interval.

All evaluations enter one regression, on the scales of `twinsim.solving.scales`. No curve is trusted
to be straight there. The line may bend, and an evaluation may stray from it by the cube of its
distance from the crossing. So near evaluations decide the answer, and far ones steady the slope.
`twinsim.solving.steps` then weighs each place as the crossing.
"""

import math
from typing import NamedTuple

import numpy as np

from twinsim.config.solving import Solve
from twinsim.solving.curve import Curve
from twinsim.solving.scales import Axis, ScaledCurve
from twinsim.solving.steps import Evaluations, Shape, Trend, locate

Z_95 = 1.959964
# Evaluations this many standard errors from the goal bracket the crossing: the first for a guess,
# and the second for an interval.
LIKELY_BOUND = 3
_SURE_BOUND = 3.5
_ITERATIONS = 6
_STEEP_ENOUGH = 2.5  # standard errors of the slope
# Values this many of `solve.unit` apart have another between them that could be tried.
_UNITS_WITH_GAP = 1.5


class Crossing(NamedTuple):
    """Where a curve crosses. Its places are on the `axis`, and may lie beyond the values tried.

    Attributes:
        axis: The scale of x that the curve was fitted on.
        at: The best estimate.
        lower: The lower limit of its 95% interval.
        upper: The upper limit.
        shift_of_one: How far the error of one replicate would move it.
        error: The standard error that it would have if the curve were known to be smooth.
        steepness: The trend's slope, in its standard errors.
        has_bound: Whether some evaluation is clearly short of the goal, or clearly past it.
        shape: The shape that fits the evaluations.
        tooth_size: How far saw teeth move it, in units of `error`.
    """

    axis: Axis
    at: float
    lower: float
    upper: float
    shift_of_one: float
    error: float
    steepness: float
    has_bound: bool
    shape: Shape
    tooth_size: float = 0.0

    @property
    def is_sloped(self) -> bool:
        """Tell whether the slope is known well enough to steer by."""
        return self.steepness > _STEEP_ENOUGH


class _LocalFit(NamedTuple):
    """A trend about the crossing, with places measured from `centre` in units of `width`."""

    evaluations: Evaluations
    trend: Trend
    centre: float
    width: float
    root: float  # where the trend meets the goal, on the axis
    slope: float  # of the heights against the axis, as if the curve rose
    variance_of_one: float  # of one replicate's height, near the crossing

    def to_place(self, local: float) -> float:
        return self.centre + self.width * local


def find_crossing(curve: Curve, solve: Solve, extra_variance: np.ndarray | float = 0) -> Crossing:
    """Return where a curve of at least two evaluations crosses the goal.

    `extra_variance` is each evaluation's variance beyond that of its replicates.
    """
    scaled = ScaledCurve(curve, solve.goal, is_power=solve.measure == "rejection")
    axis = scaled.axis
    fit = _fit_about_crossing(curve, scaled, solve.goal, extra_variance)

    # Steps as narrow as the distance between the values that can be tried are no steps.
    one_step_on = axis.to_place(axis.to_value(fit.root) + _UNITS_WITH_GAP * solve.unit)
    narrowest = float(abs(one_step_on - fit.root) / fit.width)
    ends, is_bounded = _possible_range(curve, solve.goal, axis)
    first, last = (ends - fit.centre) / fit.width
    located = locate(fit.evaluations, (first, last), narrowest, solve.smooth)
    found = Crossing(
        axis,
        at=fit.to_place(located.at),
        lower=fit.to_place(located.lower),
        upper=fit.to_place(located.upper),
        shift_of_one=math.sqrt(fit.variance_of_one) / abs(fit.slope),
        error=fit.width * fit.trend.root_error,
        steepness=fit.trend.slope / math.sqrt(abs(fit.trend.covariance[1, 1])),
        has_bound=any(is_bounded),
        shape="stairs" if all(is_bounded) and _leaps(curve, solve) else located.shape,
    )
    if found.shape == "stairs":
        found = _widened_to_evaluations(found, curve, solve.goal)
    return _opened_where_unseen(found, curve, solve.goal, ends)


def _fit_about_crossing(
    curve: Curve, scaled: ScaledCurve, goal: float, extra_variance: np.ndarray | float
) -> _LocalFit:
    """Fit the trend again and again, each time centred on the crossing of the fit before."""
    places = scaled.places
    direction = curve.direction

    # The first guess interpolates a monotone fit, whose heights are turned so that they rise.
    monotone = scaled.heights_of(curve.monotone(direction))
    rising = np.maximum.accumulate(direction * (monotone - scaled.goal))
    low, high = scaled.axis.to_place(np.array(curve.bracket(goal, LIKELY_BOUND)))
    root = float(np.clip(np.interp(0, rising, places), low, high))
    slope = np.ptp(np.interp([low, high], places, rising)) / (high - low) if high > low else 0.0
    fitted = direction * rising
    weights = curve.n

    whole_rise = max(np.ptp(rising), 1e-9 * abs(scaled.heights).max(), 1e-100)
    rises_to_ends = np.maximum([-rising[0], rising[-1]], 0) + scaled.errors[[0, -1]] / 2
    for _ in range(_ITERATIONS):
        centre = root
        runs_to_ends = abs(places[[0, -1]] - centre)
        height, width = _extent(whole_rise, np.ptp(places), abs(slope), rises_to_ends, runs_to_ends)
        distances = (places - centre) / width
        gaps, sampling_variances = scaled.linearized(fitted, weights)
        straying = (height * distances**3) ** 2
        variances = sampling_variances + extra_variance / scaled.slope_at_goal**2 + straying
        evaluations = Evaluations(distances, direction * gaps / height, variances / height**2)
        trend = Trend.of(evaluations)
        fitted = direction * height * np.polyval(trend.coefficients[::-1], distances)
        weights = 1 / variances
        slope = trend.slope * height / width
        root = float(np.clip(centre + width * trend.root, low, high))
    variance_of_one = float(np.average(sampling_variances * curve.n, weights=weights))
    return _LocalFit(evaluations, trend, centre, width, root, slope, variance_of_one)


def _extent(
    height: float, width: float, slope: float, rises: np.ndarray, runs: np.ndarray
) -> tuple[float, float]:
    """Return the rise and the distance within which the curve may change its shape.

    They are less than the whole range's `height` and `width` if it is steep at the crossing, and
    less again if it levels off soon after. `rises` and `runs` lead from the crossing to each end.
    """
    for rise, run in zip(rises.tolist(), runs.tolist(), strict=True):
        if 0 < rise < slope * run:
            height = min(height, 2 * rise / (1 - rise / (slope * run)))
    return height, height / max(slope, height / width)


def _possible_range(curve: Curve, goal: float, axis: Axis) -> tuple[np.ndarray, list[bool]]:
    """Return the places between which the crossing must lie, and whether each was evaluated.

    Where no evaluation bounds it, the range goes as far again beyond the values tried.
    """
    gaps = curve.past(goal)
    is_bounded = np.array([gaps.min() < -_SURE_BOUND, gaps.max() > _SURE_BOUND])
    beyond = np.ptp(axis.to_place(curve.x)) * np.array([-1, 1])
    ends = axis.to_place(np.array(curve.bracket(goal, _SURE_BOUND)))
    return np.where(is_bounded, ends, ends + beyond), is_bounded.tolist()


def _leaps(curve: Curve, solve: Solve) -> bool:
    """Tell whether much of the whole rise is between two neighbours with untried values between.

    A steep trend would fit that as well as a step does.
    """
    across = curve.within(*curve.bracket(solve.goal, _SURE_BOUND))
    has_gap = len(across.x) == 2 and np.ptp(across.x) > _UNITS_WITH_GAP * solve.unit
    return bool(has_gap and np.ptp(across.y) > np.ptp(curve.y) / 4)


def _widened_to_evaluations(found: Crossing, curve: Curve, goal: float) -> Crossing:
    """Move each limit out to an evaluation on its side of the goal, since a gap may hide a step."""
    places = found.axis.to_place(curve.x)
    gaps = curve.past(goal)
    before = places[(places <= found.lower) & (gaps < 0)]
    after = places[(places >= found.upper) & (gaps > 0)]
    return found._replace(
        lower=float(before[-1]) if len(before) else found.lower,
        upper=float(after[0]) if len(after) else found.upper,
    )


def _opened_where_unseen(found: Crossing, curve: Curve, goal: float, ends: np.ndarray) -> Crossing:
    """Move a limit out to its end unless the curve was seen on that side of the goal.

    Every shape rises without end, whereas a real curve may level off just short of the goal.
    """
    gaps = curve.past(goal)
    starts_short = _largest_pooled_gap(-gaps, curve.n)
    ends_past = _largest_pooled_gap(gaps[::-1], curve.n[::-1])
    at = found.at
    if ends_past < 0 < starts_short:  # It is short of the goal all along.
        at = ends[1]
    elif starts_short < 0 < ends_past:
        at = ends[0]
    return found._replace(
        lower=found.lower if starts_short > Z_95 else min(found.lower, ends[0]),
        at=at,
        upper=found.upper if ends_past > Z_95 else max(found.upper, ends[1]),
    )


def _largest_pooled_gap(gaps: np.ndarray, counts: np.ndarray) -> float:
    """Pool the first one, two, three... evaluations, and return the largest gap, in errors."""
    return float(np.max(np.cumsum(gaps * np.sqrt(counts)) / np.sqrt(np.cumsum(counts))))
