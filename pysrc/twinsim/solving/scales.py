"""The scales on which the usual curves are nearly straight.

The probit of a power is linear in the root of n, and the log of a width in the log of n. A value on
the scale of x is called a place, and one on the scale of the measure a height.
"""

import math
from dataclasses import dataclass

import numpy as np

from twinsim.solving.curve import Curve, normal_cdf, normal_quantile

_LARGEST_EXPONENT = 700  # The exponential of much more would overflow.


@dataclass(frozen=True)
class Axis:
    """The scale of x: x itself, its root or its log, by `power` 1, 0.5 or 0."""

    power: float

    def to_place(self, x: np.ndarray | float) -> np.ndarray:
        return np.power(x, self.power) if self.power else np.log(x)

    def to_value(self, place: np.ndarray | float) -> np.ndarray:
        if self.power == 0.5:
            return np.square(np.maximum(place, 0))
        return np.asarray(place) if self.power else np.exp(np.minimum(place, _LARGEST_EXPONENT))


LINEAR, ROOT, LOG = Axis(1), Axis(0.5), Axis(0)


class ScaledCurve:
    """A curve with its measure as a probit, as a log, or as it is, and x on a matching axis.

    Attributes:
        axis: The scale of x.
        places: The evaluations' values on that axis.
        heights: The evaluations on the measure's scale.
        errors: Their standard errors on that scale.
        goal: The goal's height.
        slope_at_goal: How fast the measure changes with its height, at the goal.
    """

    def __init__(self, curve: Curve, goal: float, is_power: bool) -> None:
        self._curve = curve
        self._is_probit = curve.is_share and 0 < goal < 1
        self._is_log = not self._is_probit and min(curve.y.min(), curve.x[0], goal) > 0
        if self._is_probit and is_power and curve.x[0] >= 0:
            self.axis = ROOT
        else:
            self.axis = LOG if curve.x[0] > 0 else LINEAR
        self.places = self.axis.to_place(curve.x)
        self.heights = self.heights_of(curve.y)
        self.goal = float(self._to_height(np.array(goal)))
        self.slope_at_goal = float(self._slope(np.array(self.goal)))
        if self._is_probit:
            self.errors = np.sqrt(self._variance_of_one(self.heights, curve.n) / curve.n)
        else:
            self.errors = curve.errors / self._slope(self.heights)

    def heights_of(self, y: np.ndarray) -> np.ndarray:
        """Return the height of a value for each evaluation. That of a share of 0 or 1 is finite."""
        n = self._curve.n
        return self._to_height((y * n + 0.5) / (n + 1) if self._is_probit else y)

    def _to_height(self, y: np.ndarray) -> np.ndarray:
        if self._is_probit:
            return normal_quantile(y)
        return np.log(y) if self._is_log else y

    def to_measure(self, height: np.ndarray) -> np.ndarray:
        if self._is_probit:
            return normal_cdf(height)
        return np.exp(height) if self._is_log else height

    def _slope(self, height: np.ndarray) -> np.ndarray:
        """Return the derivative of `to_measure`."""
        if self._is_probit:
            return np.exp(-height * height / 2) / math.sqrt(2 * math.pi)
        return np.exp(height) if self._is_log else np.ones_like(height)

    def _variance_of_one(self, heights: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the variance of one replicate at each evaluation, on the scale of heights.

        It is pooled, since an evaluation's own would give the lucky ones too much weight. Only one
        that is far noisier than the rest keeps its own.
        """
        if self._is_probit:
            share = self.to_measure(heights)
            return share * (1 - share) / self._slope(heights) ** 2
        own = self._curve.n * (self._curve.mcse / self._slope(self.heights)) ** 2
        rounding = (1e-10 * abs(self.heights).max()) ** 2
        pooled = np.average(own, weights=weights) + rounding + 1e-200  # It must never be 0.
        return np.where(own > 4 * pooled, own, pooled)

    def linearized(self, fitted: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each evaluation's height above the goal and its variance, as a GLM's step would.

        `fitted` has the heights above the goal in the fit so far. The measure is linearized about
        those, or as near to them as the evaluation allows.
        """
        leeway = np.minimum(2 * self.errors, 1)
        about = np.clip(fitted + self.goal, self.heights - leeway, self.heights + leeway)
        gaps = about + (self._curve.y - self.to_measure(about)) / self._slope(about) - self.goal
        return gaps, self._variance_of_one(about, weights) / self._curve.n
