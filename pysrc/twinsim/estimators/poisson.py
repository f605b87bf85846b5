"""Estimators of a Poisson mean theta from n counts, and their exact mean squared errors."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twinsim.estimators.validation import between, numbers, require, sample, whole


def poisson_mle(counts: ArrayLike) -> Any:
    """The mean of the counts along the last axis."""
    T, n = _total(counts)
    return T / n


def poisson_bayes(counts: ArrayLike, *, shape: float = 1.0, rate: float = 1.0) -> Any:
    """The posterior mean under a gamma prior; the default is the unit exponential."""
    shape, rate = _prior(shape, rate)
    T, n = _total(counts)
    return (T + shape) / (n + rate)


def poisson_mle_risk(theta: ArrayLike, n: int) -> Any:
    """The mean squared error of `poisson_mle`."""
    return _means(theta) / whole("n", n, 1)


def poisson_bayes_risk(theta: ArrayLike, n: int, *, shape: float = 1.0, rate: float = 1.0) -> Any:
    """The mean squared error of `poisson_bayes`."""
    theta, n = _means(theta), whole("n", n, 1)
    shape, rate = _prior(shape, rate)
    return (n * theta + (shape - rate * theta) ** 2) / (n + rate) ** 2


def poisson_bayes_wins(n: int, *, shape: float = 1.0, rate: float = 1.0) -> tuple[float, float]:
    """The open interval of theta in which Bayes has the smaller risk; (0, 0) if there is none."""
    n = whole("n", n, 1)
    shape, rate = _prior(shape, rate)
    if rate == 0:
        return 0.0, 0.0
    # With x = rate theta, the risks are equal where (x - shape)^2 = 2 h x.
    h = 1 + rate / (2 * n)
    high = shape + h + math.sqrt(h * (h + 2 * shape))
    return shape**2 / high / rate, high / rate


def _total(counts: ArrayLike) -> tuple[Any, int]:
    counts = sample("counts", counts)
    if counts.dtype.kind == "f":
        is_count = np.isfinite(counts) & (counts >= 0) & (counts == np.floor(counts))
        require("counts", counts, is_count, "a count is a whole number of at least 0")
    elif counts.dtype.kind == "i" and counts.min(initial=0) < 0:
        require("counts", counts, counts >= 0, "a count cannot be negative")
    n = counts.shape[-1]
    if n < 32 and counts.flags.c_contiguous and counts.dtype == np.int64:
        return np.einsum("...i->...", counts), n  # `sum` is slow on many short rows
    return counts.sum(axis=-1, dtype=float if counts.dtype.kind == "f" else None), n


def _means(theta: ArrayLike) -> NDArray[np.float64]:
    theta = numbers("theta", theta).astype(float)
    require("theta", theta, np.isfinite(theta) & (theta >= 0), "a Poisson mean is at least 0")
    return theta


def _prior(shape: float, rate: float) -> tuple[float, float]:
    # Zero is allowed, for improper priors such as Jeffreys' (shape 1/2, rate 0).
    return between("shape", shape, 0, math.inf), between("rate", rate, 0, math.inf)
