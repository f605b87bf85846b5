"""Estimators of a Poisson mean theta from n counts, and their exact mean squared errors."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twinsim.estimators.validation import between, numbers, require, sample, whole


def poisson_mle(counts: ArrayLike) -> Any:
    """Estimate a Poisson mean by maximum likelihood, which is the mean of the counts.

    Args:
        counts: Whole numbers of at least 0, with a sample along the last axis.

    Returns:
        An estimate for each sample.

    Examples:
        >>> from twinsim import estimators as est
        >>> est.poisson_mle([[0, 2, 4], [1, 1, 1]])
        array([2., 1.])
    """
    total, n = _total(counts)
    return total / n


def poisson_bayes(counts: ArrayLike, *, shape: float = 1.0, rate: float = 1.0) -> Any:
    """Estimate a Poisson mean by its posterior mean under a gamma prior.

    Args:
        counts: Whole numbers of at least 0, with a sample along the last axis.
        shape: The shape of the gamma prior, which may be 0.
        rate: Its rate, which may be 0. The default prior is the unit exponential.

    Returns:
        For each sample of n counts, (their total + shape) / (n + rate).

    Examples:
        >>> from twinsim import estimators as est
        >>> print(est.poisson_bayes([0, 2, 4]))
        1.75
    """
    shape, rate = _prior(shape, rate)
    total, n = _total(counts)
    return (total + shape) / (n + rate)


def poisson_mle_risk(theta: ArrayLike, n: int) -> Any:
    """Compute the exact mean squared error of `poisson_mle`.

    Args:
        theta: The true mean, or an array of them.
        n: The number of counts in a sample.

    Returns:
        The risk, theta / n, at each `theta`.

    Examples:
        >>> from twinsim import estimators as est
        >>> est.poisson_mle_risk([1, 2], n=4)
        array([0.25, 0.5 ])
    """
    return _means(theta) / whole("n", n, 1)


def poisson_bayes_risk(theta: ArrayLike, n: int, *, shape: float = 1.0, rate: float = 1.0) -> Any:
    """Compute the exact mean squared error of `poisson_bayes`.

    Args:
        theta: The true mean, or an array of them.
        n: The number of counts in a sample.
        shape: The shape of the gamma prior, which may be 0.
        rate: Its rate, which may be 0. The default prior is the unit exponential.

    Returns:
        The risk at each `theta`.

    Examples:
        >>> from twinsim import estimators as est
        >>> est.poisson_bayes_risk([1, 2], n=4)
        array([0.16, 0.36])
    """
    theta, n = _means(theta), whole("n", n, 1)
    shape, rate = _prior(shape, rate)
    return (n * theta + (shape - rate * theta) ** 2) / (n + rate) ** 2


def poisson_bayes_wins(n: int, *, shape: float = 1.0, rate: float = 1.0) -> tuple[float, float]:
    """Find the true means at which `poisson_bayes` has a smaller risk than `poisson_mle`.

    Args:
        n: The number of counts in a sample.
        shape: The shape of the gamma prior, which may be 0.
        rate: Its rate, which may be 0. The default prior is the unit exponential.

    Returns:
        The ends of that open interval, or (0, 0) if there is none.

    Examples:
        >>> from twinsim import estimators as est
        >>> [round(end, 3) for end in est.poisson_bayes_wins(4)]
        [0.25, 4.0]
    """
    n = whole("n", n, 1)
    shape, rate = _prior(shape, rate)
    if rate == 0:
        return 0.0, 0.0
    # With x = rate theta, the risks are equal where (x - shape)^2 = 2 h x.
    h = 1 + rate / (2 * n)
    high = shape + h + math.sqrt(h * (h + 2 * shape))
    return shape**2 / high / rate, high / rate


def _total(counts: ArrayLike) -> tuple[Any, int]:
    """Check the counts, and return each sample's total and the samples' size."""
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
