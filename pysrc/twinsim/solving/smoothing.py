"""A smooth line through a search's evaluations, for figures. No solution rests on it."""

import numpy as np

from twinsim.solving.curve import Curve
from twinsim.solving.scales import ScaledCurve

_ITERATIONS = 3


def smooth_line(curve: Curve, goal: float, count: int = 100) -> tuple[np.ndarray, np.ndarray]:
    """Return x and y at `count` points. The line is monotone unless the curve clearly turns.

    It is a weighted least-squares fit of the heights at those points, with a penalty on bending.
    """
    scaled = ScaledCurve(curve, goal, is_power=False)
    knots = np.linspace(scaled.places[0], scaled.places[-1], count)
    rise = np.ptp(scaled.heights) or 1.0
    interpolation = np.array([np.interp(scaled.places, knots, unit) for unit in np.eye(count)]).T
    penalty = np.diff(np.eye(count), 2, axis=0) * count**1.5 / (2 * rise)
    fitted = scaled.heights - scaled.goal
    for _ in range(_ITERATIONS):
        gaps, variances = scaled.linearized(fitted, curve.n)
        root_weights = (variances + (1e-4 * rise) ** 2) ** -0.5
        design = np.vstack([interpolation * root_weights[:, None], penalty])
        response = np.pad(gaps * root_weights, (0, len(penalty)))
        line = np.linalg.lstsq(design, response)[0]
        fitted = interpolation @ line
    if not curve.turns:
        line = curve.direction * np.sort(curve.direction * line)
    return scaled.axis.to_value(knots), scaled.to_measure(line + scaled.goal)
