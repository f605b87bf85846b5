"""Newton's method for the parameters of a mixed model, with each replicate on its own path.

The factor L may be any matrix, so there is no constraint: a variance of 0 or a correlation of 1 is
an ordinary minimum. Each step is taken along the current singular vectors of L. A fixed triangular
L would have false minima and long curved valleys where its first variance is near 0.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from twinsim.fits.iteration import picked, put
from twinsim.fits.mixed.layout import Layout

_MOST_STEPS = 150
_LONGEST_STEP = 0.7  # along an eigenvector, in the units of the directions
_LARGEST_POSITION = 1e7  # Beyond this, a variance is on its way to infinity.
# A gain is twice the fall in the criterion that a step promises. Its root is about the distance
# that is left, in standard errors.
_NO_GAIN = 1e-16
_ROUNDING = 1e-9  # A gain or a rise of the criterion below this may be noise.
_GOOD_ENOUGH = 1e-5  # for a search that rounding stops


class Point(NamedTuple):
    """The criterion at a position, and its derivatives along some directions from there."""

    position: np.ndarray  # It starts with the flattened factor.
    directions: np.ndarray
    value: np.ndarray
    gradient: np.ndarray
    hessian: np.ndarray

    @property
    def is_finite(self) -> np.ndarray:
        return np.isfinite(self.value + self.gradient.sum(axis=1) + self.hessian.sum(axis=(1, 2)))

    def curvatures(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the Hessian's rising eigenvalues and its eigenvectors, or zeros if it has NaN."""
        return np.linalg.eigh(np.where(self.is_finite[:, None, None], self.hessian, 0))


Evaluate = Callable[[Any, np.ndarray], Point]  # of a named tuple of data, and positions


def factor_at(layout: Layout, position: np.ndarray) -> np.ndarray:
    return position[:, : layout.width**2].reshape(-1, layout.width, layout.width).copy()


def factor_directions(layout: Layout, factor: np.ndarray) -> np.ndarray:
    """Return a change of the factor for each variance and covariance.

    A step of 1 is about as large as the factor itself along that singular vector, or else as what
    a level's data can just tell from 0.
    """
    directions = np.zeros((len(factor), layout.parameters, layout.width, layout.width))
    parameter = 0
    for names, effects, _ in layout.terms:
        own = factor[:, effects, effects]
        if len(names) == 1:
            left, right = np.sqrt(1 + own * own), np.ones(own.shape)
        else:
            left, values, right = np.linalg.svd(own)
            left *= np.sqrt(1 + values * values)[:, None]
        for i in range(len(names)):
            for j in range(i + 1):
                directions[:, parameter, effects, effects] = left[:, :, i, None] * right[:, None, j]
                parameter += 1
    return directions


def minimize(
    evaluate: Evaluate, data: Any, start: np.ndarray, flat: float
) -> tuple[Point, np.ndarray]:
    """Return where each replicate ends, and whether it converged.

    A curvature within `flat` of 0 is taken as none.
    """
    best, count = evaluate(data, start), len(start)
    result, converged = Point._make(map(np.empty_like, best)), np.zeros(count, bool)
    live = np.arange(count)  # the replicates that are still searching
    share, last_gain = np.ones(count), np.full(count, np.inf)  # `share` of the step is taken.
    for remaining in reversed(range(_MOST_STEPS)):
        step, gain, is_convex = _step(best, flat)
        has_stalled = (gain < _ROUNDING) & (gain > last_gain / 2)
        has_arrived = is_convex & ((gain < _NO_GAIN) | has_stalled)
        has_escaped = abs(best.position).max(axis=1) > _LARGEST_POSITION
        is_lost = has_escaped | ~best.is_finite
        done = has_arrived | is_lost | (share < 1e-5) | (not remaining)
        if done.any():
            put(result, live[done], picked(best, done))
            converged[live[done]] = (is_convex & (gain < _GOOD_ENOUGH) & ~is_lost)[done]
            if done.all():
                break
            data, best = picked(data, ~done), picked(best, ~done)
            live, share, step, gain = (each[~done] for each in (live, share, step, gain))
        trial = evaluate(data, best.position + np.vecmat(step * share[:, None], best.directions))
        worse = ~(trial.is_finite & (trial.value <= best.value + _ROUNDING))
        if worse.any():
            put(trial, worse, picked(best, worse))
        best, share, last_gain = trial, np.where(worse, share / 3, 1), gain
    return result, converged


def _step(point: Point, flat: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a step downhill, its gain, and whether no direction curves downwards."""
    curvatures, vectors = point.curvatures()
    slopes = np.vecmat(point.gradient, vectors)
    lengths = abs(slopes) / np.maximum(abs(curvatures), flat)
    # A variance of 0 has no slope even where it is a maximum, so it is left by a push.
    lengths = np.where(curvatures < -0.01, np.maximum(lengths, _LONGEST_STEP / 3), lengths)
    lengths = np.minimum(lengths, _LONGEST_STEP)
    step = np.matvec(vectors, -np.copysign(lengths, slopes))
    return step, np.vecdot(lengths, abs(slopes)), curvatures[:, 0] > -flat
