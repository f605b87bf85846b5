"""Where a share crosses its goal, given the tooth that each evaluation shows.

The trend is fitted to the shares without their teeth, and each tooth is then put back. The interval
spans all values at which the trend and the tooth together may be at the goal. Between two whole
values the curve is taken to be straight.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from twinsim.config.solving import Solve
from twinsim.solving.crossing import Z_95, Crossing, find_crossing
from twinsim.solving.curve import Curve
from twinsim.solving.sawtooth import Tooth

_MOST_WHOLE_VALUES = 500
_GRID_POINTS = 2001


class _Teeth(NamedTuple):
    """The best estimate of each evaluation's tooth, given how large teeth are on this curve."""

    heights: np.ndarray
    variances: np.ndarray
    mean_square: float  # This is also the variance of a tooth that was not measured.


def crossing_with_teeth(curve: Curve, teeth: Mapping[float, Tooth], solve: Solve) -> Crossing:
    """Return where a curve crosses the goal, allowing for saw teeth if it has any."""
    measured = np.array([teeth.get(x, Tooth()) for x in curve.x.tolist()])
    heights, variances, mean_squares, reps = measured.T
    if not (curve.is_share and 0 < solve.goal < 1 and reps.any()):
        return find_crossing(curve, solve)
    # Only a count moves the outcomes past the critical value. An effect changes their chances.
    if mean_squares.any() and not solve.is_whole:
        return find_crossing(curve, solve)

    mean_square = max(float(np.average(mean_squares, weights=reps**2)), 0)
    # This part of a measured height is taken for a tooth. With the teeth's mean square, an interval
    # would be too short where the crossing is at a tip, whose square is three times that. With
    # three times, it would be too long elsewhere.
    real_part = 2 * mean_square / (2 * mean_square + variances)
    estimated = _Teeth(real_part * heights, real_part * variances, mean_square)
    # The rest is luck in the replicates that were measured, and the share is better without it.
    luck = (1 - real_part) * heights * np.minimum(reps / curve.n, 1)
    smooth = curve.lowered(estimated.heights + luck)
    trend = find_crossing(smooth, solve, estimated.variances)
    if trend.shape == "stairs":  # All values on a step share a tooth, which is part of its height.
        return find_crossing(curve, solve)
    if not (mean_square and trend.is_sloped):
        return trend
    return _with_teeth_put_back(trend, smooth, estimated, solve)


def _with_teeth_put_back(trend: Crossing, smooth: Curve, teeth: _Teeth, solve: Solve) -> Crossing:
    """Look along a fine grid about the trend's crossing for where the toothed curve crosses."""
    # How far along the axis the trend runs for a rise of 1 in the share.
    run = smooth.direction * trend.shift_of_one / math.sqrt(solve.goal * (1 - solve.goal))
    usual_shift = math.sqrt(teeth.mean_square) * abs(run)
    margin = 4 * usual_shift
    low, high = trend.axis.to_value(np.array([trend.lower - margin, trend.upper + margin]))
    first, last = np.clip([solve.below(low), solve.above(high)], smooth.x[0], smooth.x[-1])
    if first >= last:
        return trend

    x = np.linspace(first, last, _GRID_POINTS)
    places = trend.axis.to_place(x)
    past, uncertainty = _distance_past_goal(x, trend, smooth, teeth, solve, run)
    crossings = np.flatnonzero((past[:-1] < 0) & (past[1:] >= 0))
    if not len(crossings):
        return trend
    # Of several, take the one with as much of the curve past the goal before it as is short after.
    chosen = crossings[np.argmin(abs(crossings - np.count_nonzero(past < 0)))]
    across = slice(chosen, chosen + 2)

    # The interval's limits are just outside the points that may be on the other side of the goal.
    first_reaching = np.flatnonzero(past >= -uncertainty)[0]
    last_short = np.flatnonzero(past <= uncertainty)[-1]
    return trend._replace(
        at=float(np.interp(0, past[across], places[across])),
        lower=float(places[first_reaching - 1]) if first_reaching else places[0] - margin,
        upper=float(places[last_short + 1]) if last_short + 1 < len(x) else places[-1] + margin,
        tooth_size=usual_shift / trend.error,
    )


def _distance_past_goal(
    x: np.ndarray, trend: Crossing, smooth: Curve, teeth: _Teeth, solve: Solve, run: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return how far the toothed curve is past the goal at each x, and the 95% margin of that.

    Both are distances along the axis, as `run` converts shares to them.
    """
    goal = solve.goal
    is_near = (x[0] <= smooth.x) & (smooth.x <= x[-1])
    possible = solve.unit * (np.linspace(x[0], x[-1], _MOST_WHOLE_VALUES) / solve.unit).round()
    whole = np.union1d(possible, smooth.x[is_near])

    def at_whole_values(of_evaluations: np.ndarray, if_untried: float) -> np.ndarray:
        filled = np.full(len(whole), float(if_untried))
        filled[np.searchsorted(whole, smooth.x[is_near])] = of_evaluations[is_near]
        return filled

    # With very many replicates, an evaluation's own share says more than the trend does.
    own_weight = teeth.variances / (teeth.variances + goal * (1 - goal) / smooth.n)
    trend_weight = np.interp(x, whole, at_whole_values(1 - own_weight, 1))
    heights = at_whole_values(teeth.heights + own_weight * (smooth.y - goal), 0)
    from_crossing = trend.axis.to_place(x) - trend.at
    past = trend_weight * from_crossing + run * np.interp(x, whole, heights)

    # Between two whole values, the tooth is a weighted mean of theirs.
    variances = at_whole_values(teeth.variances * (1 - own_weight), teeth.mean_square)
    left = np.minimum(np.searchsorted(whole, x, "right"), len(whole) - 1) - 1
    fraction = (x - whole[left]) / np.diff(whole)[left]
    variance = (1 - fraction) ** 2 * variances[left] + fraction**2 * variances[left + 1]
    tooth_margin = Z_95 * abs(run) * np.sqrt(variance)

    # Outside its own interval, the trend is less sure by the doubt about its slope.
    half_width = np.where(past < 0, trend.at - trend.lower, trend.upper - trend.at)
    outside = np.maximum(from_crossing**2 - half_width**2, 0)
    squared_trend_margin = half_width**2 + (Z_95 / trend.steepness) ** 2 * outside
    return past, np.sqrt(trend_weight**2 * squared_trend_margin + tooth_margin**2)
