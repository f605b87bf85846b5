"""When a difference counts as more than Monte Carlo error."""

import numpy as np
import pandas as pd
from scipy.special import bdtr, bdtrc, stdtrit

# The chance of any false claim about one measure of a study, shared out by Bonferroni's rule.
# A report has several measures and studies, so the usual 5% would leave many with a false claim.
LEVEL = 0.01
_SKEWNESS = 4  # allowed for; that of a squared normal error is 2.8
ROUNDING = 1e-10  # relative; a smaller difference is none


def critical(comparisons: int, replicates: np.ndarray | pd.Series) -> np.ndarray:
    """How many standard errors a difference must exceed, among so many comparisons."""
    degrees, where = np.unique(np.maximum(np.asarray(replicates) - 1.0, 1), return_inverse=True)
    t = stdtrit(degrees, 1 - LEVEL / 2 / max(comparisons, 1))
    # Far in the tail, the t statistic of skewed values is not t. This is the first term of its
    # Cornish-Fisher expansion; without it, short runs of exponential estimates are called biased.
    return (t + _SKEWNESS * (2 * t**2 + 1) / (6 * np.sqrt(degrees + 1)))[where]


def side_of_zero(rows: pd.DataFrame, scale: pd.Series | float, comparisons: int = 0) -> pd.Series:
    """1 or -1 where a value is clearly above or below zero, 0 where not, NaN with no error."""
    margin = critical(comparisons or len(rows), rows["usable"]) * rows["mcse"] + ROUNDING * scale
    clear = rows["value"].abs() > margin
    return (np.sign(rows["value"]) * clear).where(np.isfinite(margin + rows["value"]))


def side_of_rate(rows: pd.DataFrame, nominal: float) -> pd.Series:
    """The same for a proportion against its nominal value, by the exact binomial test."""
    rate, n = rows["value"].to_numpy(), rows["usable"].to_numpy(np.int64)
    events = np.nan_to_num(rate * n).round()
    level = LEVEL / 2 / max(len(rows), 1)
    above, below = bdtrc(events - 1, n, nominal) < level, bdtr(events, n, nominal) < level
    return pd.Series(above * 1.0 - below, rows.index).where(np.isfinite(rows["mcse"] + rate))


def aligned(rows: pd.DataFrame, others: pd.DataFrame, column: str) -> pd.Series:
    """For each row, `column` in the row of `others` for the same scenario, method and target."""
    key = ["scenario", "variant", "target"]
    return rows[key].merge(others[[*key, column]], "left", on=key)[column].set_axis(rows.index)
