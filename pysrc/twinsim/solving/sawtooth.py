"""The saw teeth in the power or coverage of a method for counts.

Such a curve jumps whenever a likely outcome crosses the critical value. The jumps are too small to
be told from Monte Carlo error between evaluations, and yet they move the crossing. Within one
evaluation, though, they are plain to see, as steps in the distribution of the test statistic.

So the replicates are counted a second time, with a critical value that is blurred over one step.
That share follows the curve's smooth trend. An evaluation's tooth is its height above that trend:
the plain share less the blurred one. The two differ only in the replicates near the critical value,
so a tooth is known far more precisely than either share.
"""

from typing import NamedTuple

import numpy as np

from twinsim.measures import Columns, interval
from twinsim.solving.curve import normal_cdf, normal_quantile

FEWEST_FOR_TOOTH = 100  # replicates
_MOST_REPLICATES = 1024  # The store has that many, whatever `keep` says.
# The blur is at least this many standard deviations of the statistic, and this share of its steps.
_BLUR_IN_SD = 0.15
_BLUR_IN_STEPS = 0.55
_NORMAL_IQR = 1.35  # in standard deviations
# Teeth are measured with the critical value moved by each of these, in widths of the blur.
_SHIFTS = np.linspace(-2, 2, 17)
# A table of the integral of a Gaussian kernel of order four, which leaves a smooth distribution as
# it is.
_KERNEL_X = np.linspace(-6, 6, 601)
_KERNEL_Y = normal_cdf(_KERNEL_X) + _KERNEL_X * np.exp(-(_KERNEL_X**2) / 2) / np.sqrt(8 * np.pi)
_DECISION_BEHIND = {"rejection": "reject", "coverage": "covered"}


class Tooth(NamedTuple):
    """What one evaluation shows of saw teeth. The defaults mean that it shows nothing.

    Attributes:
        height: How far the measure is above its trend.
        variance: The Monte Carlo variance of that height.
        mean_square: The mean square of the teeth hereabouts. It is unbiased, so may be negative.
        reps: The replicates that it was measured on.
    """

    height: float = 0.0
    variance: float = 1.0
    mean_square: float = 0.0
    reps: int = 0


def tooth_of(measure: str, columns: Columns, alpha: float, null: float) -> Tooth:
    """Measure a tooth, if the measure counts the replicates in which a statistic passes a limit."""
    columns = {
        key: column[:_MOST_REPLICATES] if column.ndim else column for key, column in columns.items()
    }
    margins = _margins(measure, columns, alpha, null)
    margins = margins[~np.isnan(margins)]
    finite = np.sort(margins[np.isfinite(margins)])
    # A continuous statistic has no teeth, and blurring would bias one that piles up at its
    # critical value, as that of a sequential test does.
    if len(finite) < FEWEST_FOR_TOOTH or _is_continuous(finite):
        return Tooth()
    blur = _blur_width(finite)
    if np.isinf(blur):
        return Tooth()
    inside = _SHIFTS[:, None] - margins / blur  # by shift and replicate
    plain_less_blurred = (inside >= 0) - np.interp(inside, _KERNEL_X, _KERNEL_Y)
    heights = plain_less_blurred.mean(axis=1)
    variances = plain_less_blurred.var(axis=1, ddof=1) / len(margins) + 1e-12
    unshifted = len(_SHIFTS) // 2
    return Tooth(
        height=float(heights[unshifted]),
        variance=float(variances[unshifted]),
        mean_square=float(np.mean(heights**2 - variances)),
        reps=len(margins),
    )


def _blur_width(ordered: np.ndarray) -> float:
    """Return a width that spans one step of the statistic, or infinity if that is a constant."""
    middle_half = ordered[len(ordered) // 4 : -len(ordered) // 4]
    if iqr := np.ptp(middle_half):
        return max(_BLUR_IN_SD * iqr / _NORMAL_IQR, _BLUR_IN_STEPS * np.diff(middle_half).max())
    # Most replicates have one outcome, so the nearest other is a step away.
    others = ordered[ordered != middle_half[0]]
    return _BLUR_IN_STEPS * abs(others - middle_half[0]).min(initial=np.inf)


def _is_continuous(values: np.ndarray) -> bool:
    return len(np.unique(values)) >= 0.99 * len(values)


def _margins(measure: str, columns: Columns, alpha: float, null: float) -> np.ndarray:
    """Return a statistic for each replicate that is above 0 unless the measure's event happened.

    The result is empty if the outputs show no such statistic.
    """
    none = np.empty(0)
    if measure not in _DECISION_BEHIND or _DECISION_BEHIND[measure] in columns:
        return none
    if measure == "rejection" and "p_value" in columns:
        p = columns["p_value"][~np.isnan(columns["p_value"])]
        if _is_continuous(p):  # This spares the quantiles, which are slow.
            return none
        return normal_quantile(np.clip(p, 1e-300, 1) / 2) - normal_quantile(alpha / 2)
    tested = null if measure == "rejection" else columns.get("truth")
    if tested is None or not (bounds := interval(columns, alpha)):
        return none
    lower, upper = bounds
    depth_inside = np.minimum(tested - lower, upper - tested)
    if measure == "coverage":
        return -depth_inside
    return np.where(depth_inside == 0, 1e-100, depth_inside)  # A bound itself is not rejected.
