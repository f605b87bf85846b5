"""The difference in a measure between two methods that ran on the same replicates.

What the data do to both methods cancels, so its error is often far below that of either value.
"""

import math

import numpy as np

from twinsim.measures.bootstrap import bootstrapped
from twinsim.measures.from_moments import MEASURES, mean_of
from twinsim.measures.measure import PAIRED_WITH, Measure, noted, noted_if_fewer
from twinsim.measures.scoring import RATES_BY_NULL, Columns, interval


def replicate_values(measure: str, columns: Columns, alpha: float) -> np.ndarray | None:
    """Return the number of each replicate that a measure is the mean of, if there is one."""
    if measure == "mean":
        return columns.get("estimate")
    if measure == "width" and (bounds := interval(columns, alpha)):
        return bounds[1] - bounds[0]
    is_stored = measure not in MEASURES or measure in RATES_BY_NULL
    return columns.get(measure) if is_stored else None


@np.errstate(all="ignore")
def difference_of_means(own: np.ndarray, theirs: np.ndarray, results: int, name: str) -> Measure:
    """Return the mean of `own` less `theirs`, which are the values of the method `name`.

    It uses the replicates that both have. A note says if those are fewer than `results`.
    """
    return noted_if_fewer(_named(mean_of(own - theirs), name), results)


def difference_of_resampled(own: Measure, theirs: Measure, name: str) -> Measure:
    """Return the difference of two measures that were bootstrapped on the same resamples."""
    value = own.value - theirs.value
    if own.resampled is None or theirs.resampled is None:
        return _named(Measure(value, math.nan, own.n, note="one of the two has no error"), name)
    return _named(bootstrapped(value, own.resampled - theirs.resampled, own.n), name)


def _named(difference: Measure, reference: str) -> Measure:
    return noted(difference, f"{PAIRED_WITH} `{reference}`")
