"""When a difference counts as more than Monte Carlo error, in findings, tables and figures.

The rows given here are those of a summary, with the further column `usable`: the number of
replicates that the value rests on.
"""

import numpy as np
import pandas as pd
from scipy.special import bdtr, bdtrc, betainc, stdtrit

# The chance of any false claim about one measure of a study, shared out by Bonferroni's rule.
# A report has several measures and studies, so the usual 5% would leave many with a false claim.
LEVEL = 0.01
ROUNDING = 1e-10  # A smaller relative difference counts as none.
_MOST_TRIALS = 1e12  # An error of 0 would imply infinitely many.
_SKEWNESS = 4  # This much is allowed for. A squared normal error has a skewness of 2.8.


def tail_probability(comparisons: int) -> float:
    """Return the chance of error that each tail of each of so many comparisons may have."""
    return LEVEL / 2 / max(comparisons, 1)


def critical_value(comparisons: int, replicates: np.ndarray | pd.Series) -> np.ndarray:
    """Return how many standard errors a difference must exceed, for each count of replicates."""
    all_degrees = np.maximum(np.asarray(replicates) - 1.0, 1)
    # Quantiles are slow, and most rows have the same count.
    degrees, positions = np.unique(all_degrees, return_inverse=True)
    t = stdtrit(degrees, 1 - tail_probability(comparisons))
    # Far in the tail, the t statistic of skewed values is not t. This is the first term of its
    # Cornish-Fisher expansion; without it, short runs of exponential estimates are called biased.
    for_skewness = _SKEWNESS * (2 * t**2 + 1) / (6 * np.sqrt(degrees + 1))
    return (t + for_skewness)[positions]


def side_of_zero(rows: pd.DataFrame, scale: pd.Series | float, comparisons: int = 0) -> pd.Series:
    """Return 1 where a value is clearly above zero, -1 where clearly below, and else 0.

    The result is NaN where there is no standard error. `scale` is the size of the numbers whose
    rounding could have caused the value. By default, each row counts as one comparison.
    """
    critical = critical_value(comparisons or len(rows), rows["usable"])
    margin = critical * rows["mcse"] + ROUNDING * scale
    is_clear = rows["value"].abs() > margin
    return (np.sign(rows["value"]) * is_clear).where(np.isfinite(margin + rows["value"]))


def side_of_rate(rows: pd.DataFrame, nominal: float) -> pd.Series:
    """Return 1 where a proportion is clearly above `nominal`, -1 where clearly below, and else 0.

    This uses the exact binomial test. The result is NaN where there is no standard error.
    """
    rate = rows["value"].to_numpy()
    trials = rows["usable"].to_numpy(np.int64)
    events = np.nan_to_num(rate * trials).round()
    tail = tail_probability(len(rows))
    is_above = bdtrc(events - 1, trials, nominal) < tail
    is_below = bdtr(events, trials, nominal) < tail
    side = pd.Series(is_above.astype(float) - is_below, rows.index)
    return side.where(np.isfinite(rows["mcse"] + rate))


def side_of_nominal(rows: pd.DataFrame, nominal: float) -> pd.Series:
    """Return 1 where a measure of any kind is clearly above `nominal`, -1 where below, and else 0.

    The result is NaN where there is no standard error.
    """
    value = rows["value"]
    side = side_of_zero(rows.assign(value=value - nominal), scale=abs(nominal))
    if not 0 < nominal < 1:
        return side
    # A mean of shares, such as a false discovery rate, has too small an error when it comes out too
    # near 0 or 1. So it must also pass the binomial test, on as many trials as its error implies.
    trials = np.fmax(implied_trials(rows), rows["usable"]).clip(upper=_MOST_TRIALS)
    events = value * trials
    at_least = betainc(events, trials - events + 1, nominal)
    at_most = betainc(trials - events, events + 1, 1 - nominal)
    is_unclear = at_least.where(value > nominal, at_most) >= tail_probability(len(rows))
    side = side.mask(is_unclear & side.notna(), 0)
    return side.mask(
        is_mean_of_0_and_1(rows), side_of_rate(rows.assign(value=value.clip(0, 1)), nominal)
    )


def implied_trials(rows: pd.DataFrame) -> pd.Series:
    """Return the number of trials with which a proportion would have each row's error."""
    return rows["value"] * (1 - rows["value"]) / rows["mcse"] ** 2


def is_mean_of_0_and_1(rows: pd.DataFrame) -> pd.Series:
    """Find the values that are 0 or 1, or whose error shows them to be means of 0s and 1s."""
    # Such a mean implies as many trials as there are replicates, or one less.
    has_that_error = (implied_trials(rows) - rows["usable"]).abs() < 1.001
    return rows["value"].isin((0, 1)) | (rows["value"].between(0, 1) & has_that_error)
