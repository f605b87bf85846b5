"""Measures made of medians, which a few wild estimates do not move."""

from statistics import NormalDist

import numpy as np

from twinsim.measures.bootstrap import bootstrapped, resamples
from twinsim.measures.measure import Measure
from twinsim.measures.scoring import Columns, interval

ROBUST = ("median_bias", "median_absolute_error", "robust_sd", "median_width")


@np.errstate(all="ignore")
def robust(name: str, columns: Columns, alpha: float, rng: np.random.Generator) -> Measure | None:
    """Return one of `ROBUST` with its bootstrap error, or None if the outputs do not allow it."""
    values = _values(name, columns, alpha)
    if values is None or np.isnan(values).all():
        return None
    values = values[~np.isnan(values)]
    statistic = _robust_sd if name == "robust_sd" else _median
    resampled = np.concatenate([statistic(values[rows]) for rows in resamples(len(values), rng)])
    return bootstrapped(float(statistic(values)), resampled, len(values))


def _values(name: str, columns: Columns, alpha: float) -> np.ndarray | None:
    """Return the number of each replicate that the measure summarizes."""
    if name == "median_width":
        bounds = interval(columns, alpha)
        return bounds[1] - bounds[0] if bounds else None
    estimate, truth = columns.get("estimate"), columns.get("truth")
    if estimate is None:
        return None
    if name == "robust_sd":  # As for `variance`, a truth that varies is no fault of the method.
        return estimate - truth if truth is not None and truth.ndim else estimate
    if truth is None:
        return None
    return estimate - truth if name == "median_bias" else np.abs(estimate - truth)


def _median(values: np.ndarray) -> np.ndarray:
    """Return the median along the last axis. Sorting is several times faster than np.median."""
    ordered = np.sort(values)
    n = values.shape[-1]
    return np.asarray(ordered[..., (n - 1) // 2] / 2 + ordered[..., n // 2] / 2)


def _robust_sd(values: np.ndarray) -> np.ndarray:
    """Return the median absolute deviation, scaled to equal the SD of normal values."""
    deviations = np.abs(values - _median(values)[..., None])
    return _median(deviations) / NormalDist().inv_cdf(0.75)
