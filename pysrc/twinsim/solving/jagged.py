"""Where a share crosses its goal, given the tooth that each evaluation shows.

The trend is fitted to the shares without their teeth, and each tooth is then put back. The interval
spans all values at which the trend and the tooth together may be at the goal. Between two whole
values the curve is taken to be straight.
"""

import math
from collections.abc import Mapping

import numpy as np

from twinsim.config.solving import Solve
from twinsim.solving.crossing import Crossing, Z, find_crossing
from twinsim.solving.curve import Curve
from twinsim.solving.teeth import Tooth

_MOST_VALUES, _PLACES = 500, 2001


def jagged_crossing(curve: Curve, teeth: Mapping[float, Tooth], solve: Solve) -> Crossing:
    """Only a count moves the outcomes past the critical value. An effect changes their chances."""
    height, noise, usual, reps = np.array([teeth.get(x, Tooth()) for x in curve.x.tolist()]).T
    if not (curve.is_share and 0 < solve.goal < 1 and reps.any()) or (
        usual.any() and not solve.is_whole
    ):
        return find_crossing(curve, solve)
    variance = max(float(np.average(usual, weights=reps**2)), 0)
    # The part of a measured height that is taken for a tooth. With the teeth's mean square, an
    # interval would be too short where the crossing is at a tip, whose square is three times that.
    # With three times, it would be too long elsewhere.
    real = 2 * variance / (2 * variance + noise)
    # The rest is luck in the replicates that were measured, and the share is better without it.
    luck = (1 - real) * height * np.minimum(reps / curve.n, 1)
    smooth = curve.lowered(real * height + luck)
    found = find_crossing(smooth, solve, real * noise)
    if found.shape == "stairs":  # All values on a step share a tooth, which is part of its height.
        return find_crossing(curve, solve)
    if not (variance and found.is_sloped):
        return found
    return _with_teeth(found, smooth, solve, real * height, real * noise, variance)


def _with_teeth(
    trend: Crossing,
    smooth: Curve,
    solve: Solve,
    heights: np.ndarray,
    doubts: np.ndarray,
    variance: float,
) -> Crossing:
    """`doubts` are the variances of the `heights`, and `variance` that of a tooth not measured."""
    goal, unit = solve.goal, solve.unit
    one = goal * (1 - goal)
    run = smooth.direction * trend.noise / math.sqrt(one)  # along the axis, for a rise of 1
    reach = 4 * math.sqrt(variance) * abs(run)
    ends = trend.axis.back(np.array([trend.lower - reach, trend.upper + reach]))
    first, last = np.clip([solve.below(ends[0]), solve.above(ends[1])], smooth.x[0], smooth.x[-1])
    if first >= last:
        return trend
    tried = (first <= smooth.x) & (smooth.x <= last)
    possible = unit * (np.linspace(first, last, _MOST_VALUES) / unit).round()
    whole = np.union1d(possible, smooth.x[tried])

    def at_whole(values: np.ndarray, elsewhere: float) -> np.ndarray:
        filled = np.full(len(whole), float(elsewhere))
        filled[np.searchsorted(whole, smooth.x[tried])] = values[tried]
        return filled

    # With very many replicates, an evaluation's own share says more than the trend does.
    own = doubts / (doubts + one / smooth.n)
    x = np.linspace(first, last, _PLACES)
    t = trend.axis.to(x)
    trusted = np.interp(x, whole, at_whole(1 - own, 1))
    past = trusted * (t - trend.at)
    past += run * np.interp(x, whole, at_whole(heights + own * (smooth.y - goal), 0))
    left = np.minimum(np.searchsorted(whole, x, "right"), len(whole) - 1) - 1
    step, doubt = (x - whole[left]) / np.diff(whole)[left], at_whole(doubts * (1 - own), variance)
    slack = Z * abs(run) * np.sqrt((1 - step) ** 2 * doubt[left] + step**2 * doubt[left + 1])
    # Outside its own interval, the trend is less sure by the doubt about its slope.
    half = np.where(past < 0, trend.at - trend.lower, trend.upper - trend.at)
    unsure = half**2 + (Z / trend.steepness) ** 2 * np.maximum((t - trend.at) ** 2 - half**2, 0)
    allowed = np.sqrt(trusted**2 * unsure + slack**2)
    may_reach, may_fall_short = past >= -allowed, past <= allowed
    crossings = np.flatnonzero((past[:-1] < 0) & (past[1:] >= 0))
    if not len(crossings):
        return trend
    # Of several, the one with as much of the curve past the goal before it as is short after it.
    at = crossings[np.argmin(abs(crossings - np.count_nonzero(past < 0)))]
    return trend._replace(
        at=float(np.interp(0, past[at : at + 2], t[at : at + 2])),
        lower=t[0] - reach if may_reach[0] else float(t[np.argmax(may_reach) - 1]),
        upper=t[-1] + reach if may_fall_short[-1] else float(t[-np.argmax(may_fall_short[::-1])]),
        teeth=math.sqrt(variance) * abs(run) / trend.error,
    )
