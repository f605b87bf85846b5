"""Where a curve crosses its goal, with a confidence interval.

All evaluations enter one regression, on scales that make the usual curves nearly straight: the
probit of a power is linear in the root of n, and the log of a width in the log of n. No curve is
trusted to be straight, though. The line may bend, and an evaluation may stray from it by the cube
of its distance from the crossing. So near evaluations decide the answer, far ones steady the
slope. On those scales, `steps` then weighs each place as the crossing.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from twinsim.config.solving import Solve
from twinsim.solving.curve import Curve, normal_cdf, normal_quantile
from twinsim.solving.steps import Evaluations, Shape, Trend, locate

Z = 1.959964
_ITERATIONS = 6
_HEMMED_IN = 3.5  # standard errors from the goal that rule out a crossing beyond an evaluation


@dataclass(frozen=True)
class Axis:
    """x, or its root, or its log, by `power` 1, 0.5 or 0."""

    power: float

    def to(self, x: np.ndarray | float) -> np.ndarray:
        return np.power(x, self.power) if self.power else np.log(x)

    def back(self, t: np.ndarray | float) -> np.ndarray:
        if self.power == 0.5:
            return np.square(np.maximum(t, 0))
        return np.asarray(t) if self.power else np.exp(np.minimum(t, 700))


class Crossing(NamedTuple):
    """Places are on the `axis`, and may lie beyond the values tried."""

    axis: Axis
    at: float
    lower: float
    upper: float
    noise: float  # how far the error of one replicate would move it
    error: float  # the standard error that it would have if the curve were known to be smooth
    steepness: float  # the slope, in its standard errors
    has_bound: bool  # whether some evaluation is clearly short of the goal, or clearly past it
    shape: Shape
    teeth: float = 0.0  # how far saw teeth move it, in standard errors of the trend's crossing

    @property
    def is_sloped(self) -> bool:
        """Whether the slope is known well enough to steer by."""
        return self.steepness > 2.5


class _Scale:
    """The measure as a probit, as a log, or as it is."""

    def __init__(self, curve: Curve, goal: float, is_power: bool) -> None:
        self.curve = curve
        self.probit = curve.is_share and 0 < goal < 1
        self.log = not self.probit and min(curve.y.min(), curve.x[0], goal) > 0
        root = self.probit and is_power and curve.x[0] >= 0
        self.axis = Axis(0.5 if root else 0 if curve.x[0] > 0 else 1)
        self.goal = float(self.to(np.array(goal)))
        self.slope_at_goal = float(self.back(np.array(self.goal))[1])
        self.seen = self.of_evaluations(curve.y)
        self.errors = curve.errors / self.back(self.seen)[1]
        if self.probit:
            self.errors = np.sqrt(self._variance(self.seen, curve.n) / curve.n)

    def to(self, y: np.ndarray) -> np.ndarray:
        return normal_quantile(y) if self.probit else np.log(y) if self.log else y

    def of_evaluations(self, y: np.ndarray) -> np.ndarray:
        n = self.curve.n
        return self.to((y * n + 0.5) / (n + 1) if self.probit else y)

    def back(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The measure, and its derivative."""
        if self.probit:
            return normal_cdf(z), np.exp(-z * z / 2) / math.sqrt(2 * math.pi)
        return (np.exp(z), np.exp(z)) if self.log else (z, np.ones_like(z))

    def _variance(self, z: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Of one replicate. An evaluation's own would give the lucky ones too much weight."""
        if self.probit:
            share, slope = self.back(z)
            return share * (1 - share) / slope**2
        own = self.curve.n * (self.curve.mcse / self.back(self.seen)[1]) ** 2
        pooled = np.average(own, weights=weights) + (1e-10 * abs(self.seen).max()) ** 2 + 1e-200
        return np.where(own > 4 * pooled, own, pooled)

    def linearized(self, fitted: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each evaluation's distance from the goal and its variance, as in a GLM's scoring step."""
        reach = np.minimum(2 * self.errors, 1)
        z = np.clip(fitted + self.goal, self.seen - reach, self.seen + reach)
        value, slope = self.back(z)
        gaps = z + (self.curve.y - value) / slope - self.goal
        return gaps, self._variance(z, weights) / self.curve.n


def find_crossing(curve: Curve, solve: Solve, further: np.ndarray | float = 0) -> Crossing:
    """Return where a curve of at least two evaluations crosses the goal.

    `further` is each evaluation's variance beyond that of its replicates.
    """
    goal = solve.goal
    scale = _Scale(curve, goal, is_power=solve.measure == "rejection")
    t, direction = scale.axis.to(curve.x), curve.direction
    rising = np.maximum.accumulate(
        direction * (scale.of_evaluations(curve.monotone(direction)) - scale.goal)
    )
    span = max(np.ptp(rising), 1e-9 * abs(scale.seen).max(), 1e-100)
    low, high = scale.axis.to(np.array(curve.bracket(goal, 3)))
    at = float(np.clip(np.interp(0, rising, t), low, high))
    rises = np.maximum([-rising[0], rising[-1]], 0) + scale.errors[[0, -1]] / 2
    slope = np.ptp(np.interp([low, high], t, rising)) / (high - low) if high > low else 0.0
    fitted, weights = direction * rising, curve.n

    for _ in range(_ITERATIONS):
        height, width = _extent(span, np.ptp(t), abs(slope), rises, abs(t[[0, -1]] - at))
        s = (t - at) / width
        gaps, variances = scale.linearized(fitted, weights)
        doubts = variances + further / scale.slope_at_goal**2 + (height * s**3) ** 2
        seen = Evaluations(s, direction * gaps / height, doubts / height**2)
        fit = Trend.of(seen)
        fitted = direction * height * np.polyval(fit.coefficients[::-1], s)
        slope, weights = fit.slope * height / width, 1 / doubts
        centre, at = at, float(np.clip(at + width * fit.root()[0], low, high))

    # Steps as narrow as the distance between the values that can be tried are no steps.
    narrowest = abs(scale.axis.to(scale.axis.back(at) + 1.5 * solve.unit) - at) / width
    ends, is_bounded = _possible_range(curve, goal, scale.axis)
    first, last = (ends - centre) / width
    located = locate(seen, (first, last), float(narrowest), solve.smooth)
    one = float(np.average(variances * curve.n, weights=weights))
    found = Crossing(
        scale.axis,
        at=centre + width * located.at,
        lower=centre + width * located.lower,
        upper=centre + width * located.upper,
        noise=math.sqrt(one) / abs(slope),
        error=width * fit.root()[1],
        steepness=fit.slope / math.sqrt(abs(fit.covariance[1, 1])),
        has_bound=any(is_bounded),
        shape="stairs" if all(is_bounded) and _leaps(curve, solve) else located.shape,
    )
    if found.shape == "stairs":
        found = _widened_to_evaluations(found, curve, goal)
    return _opened_where_unseen(found, curve, goal, ends)


def _leaps(curve: Curve, solve: Solve) -> bool:
    """Whether much of the whole rise is between two neighbours, with values between them untried.

    A steep trend would fit that as well as a step does.
    """
    across = curve.within(*curve.bracket(solve.goal, _HEMMED_IN))
    has_gap = len(across.x) == 2 and np.ptp(across.x) > 1.5 * solve.unit
    return bool(has_gap and np.ptp(across.y) > np.ptp(curve.y) / 4)


def _widened_to_evaluations(found: Crossing, curve: Curve, goal: float) -> Crossing:
    """Move each limit out to an evaluation on its side of the goal, since a gap may hide a step."""
    places, gaps = found.axis.to(curve.x), curve.direction * curve.gaps(goal)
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
    gaps = curve.direction * curve.gaps(goal)
    short, past = _clearest(-gaps, curve.n), _clearest(gaps[::-1], curve.n[::-1])
    return found._replace(
        lower=found.lower if short > Z else min(found.lower, ends[0]),
        at=ends[1] if past < 0 < short else ends[0] if short < 0 < past else found.at,
        upper=found.upper if past > Z else max(found.upper, ends[1]),
    )


def _clearest(gaps: np.ndarray, counts: np.ndarray) -> float:
    """Return the largest gap of the first few evaluations pooled, in standard errors."""
    return float(np.max(np.cumsum(gaps * np.sqrt(counts)) / np.sqrt(np.cumsum(counts))))


def _possible_range(curve: Curve, goal: float, axis: Axis) -> tuple[np.ndarray, list[bool]]:
    """Return the places between which the crossing must lie, and whether each was evaluated.

    Where no evaluation bounds it, the range goes as far again beyond the values tried.
    """
    gaps = curve.direction * curve.gaps(goal)
    is_bounded = np.array([gaps.min() < -_HEMMED_IN, gaps.max() > _HEMMED_IN])
    beyond = np.ptp(axis.to(curve.x)) * np.array([-1, 1])
    ends = axis.to(np.array(curve.bracket(goal, _HEMMED_IN)))
    return np.where(is_bounded, ends, ends + beyond), is_bounded.tolist()


def _extent(
    height: float, width: float, slope: float, rises: np.ndarray, runs: np.ndarray
) -> tuple[float, float]:
    """The rise and the distance within which the curve may change its shape.

    They are less than the whole range's if it is steep at the crossing, and less again if it levels
    off soon after. `rises` and `runs` lead from the crossing to each end.
    """
    for rise, run in zip(rises.tolist(), runs.tolist(), strict=True):
        if 0 < rise < slope * run:
            height = min(height, 2 * rise / (1 - rise / (slope * run)))
    return height, height / max(slope, height / width)


def trend(curve: Curve, goal: float, count: int = 100) -> tuple[np.ndarray, np.ndarray]:
    """A smooth line through all evaluations, which is monotone unless they clearly turn."""
    scale = _Scale(curve, goal, is_power=False)
    t = scale.axis.to(curve.x)
    knots, height = np.linspace(t[0], t[-1], count), np.ptp(scale.seen) or 1.0
    between = np.array([np.interp(t, knots, each) for each in np.eye(count)]).T
    stiffness = np.diff(np.eye(count), 2, axis=0) * count**1.5 / (2 * height)
    fitted = scale.seen - scale.goal
    for _ in range(3):
        gaps, variances = scale.linearized(fitted, curve.n)
        roots = (variances + (1e-4 * height) ** 2) ** -0.5
        rows = np.vstack([between * roots[:, None], stiffness])
        line = np.linalg.lstsq(rows, np.pad(gaps * roots, (0, count - 2)))[0]
        fitted = between @ line
    if not curve.turns:
        line = curve.direction * np.sort(curve.direction * line)
    return scale.axis.back(knots), scale.back(line + scale.goal)[0]
