"""Where a curve crosses its goal, with a confidence interval.

All evaluations enter one regression, on scales that make the usual curves nearly straight: the
probit of a power is linear in the root of n, and the log of a width in the log of n. No curve is
trusted to be straight, though. The line may bend, and an evaluation may stray from it by the cube
of its distance from the crossing. So near evaluations decide the answer, far ones steady the
slope, and the doubt about the shape is part of the interval.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from twinsim.solving.curve import Curve, normal_cdf, normal_quantile

Z = 1.959964
# Standard deviations of the square's and the cube's coefficient, and of the straying, on axes
# along which the curve rises by 1 over a distance of 1.
_BENDS, _STRAY = np.array([1.0, 1.5]), 1.0
_MISFIT = 2.6  # the normal deviate of a misfit that chance gives 1 run in 200
_STEPS = 8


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
    """Places are on the `axis`. An interval without an end has an infinite one."""

    axis: Axis
    at: float
    lower: float
    upper: float
    noise: float  # how far the error of one replicate would move it
    centre: float  # of the evaluations, by their weight in the fit
    worth: float  # the replicates at the crossing that would be as good as all evaluations
    width: float  # the distance within which the curve may change its shape
    steepness: float  # the slope, in its standard errors
    is_jagged: bool  # whether the curve's scatter about the line has much widened the interval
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


def find_crossing(
    curve: Curve, goal: float, is_power: bool, further: np.ndarray | float = 0
) -> Crossing:
    """It may lie beyond the values tried. The curve needs two evaluations.

    `further` is each evaluation's variance beyond that of its replicates.
    """
    scale = _Scale(curve, goal, is_power)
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
    scatter = 0.0

    for step in range(_STEPS):
        height, width = _extent(span, np.ptp(t), abs(slope), rises, abs(t[[0, -1]] - at))
        s = (t - at) / width
        gaps, variances = scale.linearized(fitted, weights)
        doubts = variances + further / scale.slope_at_goal**2 + (_STRAY * height * s**3) ** 2
        if step == _STEPS - 2:
            scatter = _scatter(s, gaps / height, doubts / height**2) * height**2
        weights = 1 / (doubts + scatter)
        line, covariance = _regress(s, gaps / height, weights * height**2)
        fitted = height * np.polyval(line[::-1], s)
        slope = line[1] * height / width or 1e-100
        centred, at = at, float(np.clip(at - line[0] * height / slope, low, high))

    covariance[0, 0] += scatter / height**2
    lower, upper = _fieller(line, covariance)
    one = float(np.average(variances * curve.n, weights=weights))
    return Crossing(
        scale.axis,
        at=centred - line[0] * height / slope,
        lower=centred + width * lower,
        upper=centred + width * upper,
        noise=math.sqrt(one) / abs(slope),
        centre=float(np.average(t, weights=weights)),
        worth=one * float(weights.sum()),
        width=width,
        steepness=direction * line[1] / math.sqrt(covariance[1, 1]),
        is_jagged=scatter / height**2 > covariance[0, 0] / 4,
    )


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


def _regress(s: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients of a cubic in s, and their covariance."""
    roots = np.sqrt(weights)
    priors = np.hstack([np.zeros((2, 2)), np.diag(1 / _BENDS)])
    rows = np.vstack([np.vander(s, 4, increasing=True) * roots[:, None], priors])
    # Weights can differ by twenty orders of magnitude, which the normal equations would square.
    inverse = np.linalg.pinv(rows, rcond=0)
    return inverse[:, : len(s)] @ (y * roots), inverse @ inverse.T


def _scatter(s: np.ndarray, y: np.ndarray, variances: np.ndarray) -> float:
    """The further variance that the evaluations show about the line."""

    def misfit(further: float) -> float:
        line = _regress(s, y, 1 / (variances + further))[0]
        squares = (y - np.polyval(line[::-1], s)) ** 2 / (variances + further)
        return float(squares.sum() + np.sum((line[2:] / _BENDS) ** 2))

    df = max(len(s) - 2, 1)
    # Wilson and Hilferty's quantile of chi-squared, which spares importing SciPy.
    if misfit(0) <= df * (1 - 2 / (9 * df) + _MISFIT * math.sqrt(2 / (9 * df))) ** 3:
        return 0.0
    further = float(variances.min()) / 4
    while misfit(further) > df:
        further *= 1.3
    return further


def _fieller(line: np.ndarray, covariance: np.ndarray) -> tuple[float, float]:
    """The places at which the line is within Z standard errors of zero."""
    (c, b), (_, a) = (np.outer(line, line) - Z**2 * covariance)[:2, :2]
    if a <= 0:
        return -math.inf, math.inf
    half = math.sqrt(max(b * b - a * c, 0))
    return float((-b - half) / a), float((-b + half) / a)
