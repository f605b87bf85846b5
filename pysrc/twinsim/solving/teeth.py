"""The saw teeth in the power or coverage of a method for counts.

Such a curve jumps whenever a likely outcome crosses the critical value. The jumps are too small to
be told from Monte Carlo error between evaluations, and yet they move the crossing. Within one
evaluation, though, they are plain to see, as steps in the distribution of the test statistic.

So the replicates are counted a second time, with a critical value that is blurred over one step.
That share has no teeth, and the tooth is what the plain share has beyond it. The two differ only in
the replicates near the critical value, so a tooth is known far more precisely than either share.
"""

from typing import NamedTuple

import numpy as np

from twinsim.measures import Columns
from twinsim.measures.scoring import interval
from twinsim.solving.curve import normal_cdf, normal_quantile

FEWEST, _MOST = 100, 1024  # replicates; the store has that many whatever `keep` says
_LEAST_BLUR = 0.15  # standard deviations of the statistic
_PLACES = np.linspace(-2, 2, 17)  # about the critical value, in widths of the blur
# The integral of a Gaussian kernel of order four, which leaves a smooth distribution as it is.
_AT = np.linspace(-6, 6, 601)
_BLURRED = normal_cdf(_AT) + _AT * np.exp(-(_AT**2) / 2) / np.sqrt(8 * np.pi)


class Tooth(NamedTuple):
    """What one evaluation shows."""

    height: float = 0.0  # of the measure above its trend
    noise: float = 1.0  # the height's Monte Carlo variance
    usual: float = 0.0  # the mean square of teeth hereabouts; unbiased, and so at times negative
    reps: int = 0


def tooth_of(measure: str, columns: Columns, alpha: float, null: float) -> Tooth:
    """Nothing, unless the measure counts the replicates in which a statistic passes a limit."""
    columns = {key: c[:_MOST] if c.ndim else c for key, c in columns.items()}
    margins = _margins(measure, columns, alpha, null)
    margins = margins[~np.isnan(margins)]
    finite, reps = np.sort(margins[np.isfinite(margins)]), len(margins)
    # A continuous statistic has no teeth, and blurring would bias one that piles up at its
    # critical value, as that of a sequential test does.
    if len(finite) < FEWEST or _is_continuous(finite):
        return Tooth()
    middle = finite[len(finite) // 4 : -len(finite) // 4]
    blur = max(_LEAST_BLUR * np.ptp(middle) / 1.35, 0.55 * np.diff(middle).max())
    if not blur:  # Most replicates have one outcome, so the nearest other is a step away.
        blur = 0.55 * abs(finite - middle[0])[finite != middle[0]].min(initial=np.inf)
    if np.isinf(blur):
        return Tooth()
    within = _PLACES[:, None] - margins / blur
    beyond = (within >= 0) - np.interp(within, _AT, _BLURRED)
    heights, noises = beyond.mean(axis=1), beyond.var(axis=1, ddof=1) / reps + 1e-12
    usual, centre = np.mean(heights**2 - noises), len(heights) // 2
    return Tooth(float(heights[centre]), float(noises[centre]), float(usual), reps)


def _is_continuous(values: np.ndarray) -> bool:
    return len(np.unique(values)) >= 0.99 * len(values)


def _margins(measure: str, columns: Columns, alpha: float, null: float) -> np.ndarray:
    """For each replicate, a number that is above 0 unless the event happened."""
    if {"rejection": "reject", "coverage": "covered"}.get(measure) in columns:
        return np.empty(0)
    if measure == "rejection" and "p_value" in columns:
        p = columns["p_value"][~np.isnan(columns["p_value"])]
        if _is_continuous(p):  # This spares the quantiles, which are slow.
            return np.empty(0)
        return normal_quantile(np.clip(p, 1e-300, 1) / 2) - normal_quantile(alpha / 2)
    value = {"rejection": null, "coverage": columns.get("truth")}.get(measure)
    if value is None or not (bounds := interval(columns, alpha)):
        return np.empty(0)
    inside = np.minimum(value - bounds[0], bounds[1] - value)
    return -inside if measure == "coverage" else np.where(inside == 0, 1e-100, inside)
