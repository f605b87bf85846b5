"""The James-Stein estimator of the mean of z ~ N(mu, sigma^2 I), and its exact risk."""

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twinsim.errors import InputError
from twinsim.estimators.validation import between, numbers, require, sample

Toward = ArrayLike | Literal["mean"]


def james_stein(
    z: ArrayLike, *, toward: Toward = 0.0, sigma: float = 1.0, positive_part: bool = False
) -> NDArray[np.float64]:
    """Estimate a mean vector from one observation of it, by James and Stein's rule.

    Args:
        z: The observation along the last axis: at least 3 components, or 4 toward the mean.
        toward: A number or vector that was chosen before seeing the data, or "mean" for the grand
            mean, which uses up one dimension.
        sigma: The known standard deviation of each component.
        positive_part: Whether to stop at `toward`, and never shrink past it. That lowers the risk.

    Returns:
        The estimates, in the shape of `z`.

    Examples:
        >>> from twinsim import estimators as est
        >>> est.james_stein([1, 1, 1, 1])
        array([0.5, 0.5, 0.5, 0.5])
    """
    z = sample("z", z)
    sigma = between("sigma", sigma, 0, math.inf, ends=False)
    centre, free = _centre("z", z, toward)
    if free < 3:
        raise InputError(
            f"James-Stein needs at least 3 dimensions, or 4 toward the mean, and `z` has "
            f"{z.shape[-1]} along its last axis. With fewer, nothing improves on `z` itself."
        )
    return centre + shrink(z - centre, by=(free - 2) * sigma**2, positive_part=positive_part)


def shrink(z: ArrayLike, by: float, *, positive_part: bool = False) -> NDArray[np.float64]:
    """Multiply a vector z by 1 - by / |z|^2, in any dimension.

    Args:
        z: The vector, along the last axis.
        by: The strength. James and Stein's is N - 2, in N dimensions of variance 1.
        positive_part: Whether a negative factor is taken as 0.

    Returns:
        The shrunken vectors, in the shape of `z`.

    Examples:
        >>> from twinsim import estimators as est
        >>> est.shrink([3, 4], by=5)
        array([2.4, 3.2])
    """
    z = sample("z", z).astype(float, copy=False)
    require("by", np.asarray(by), np.isfinite(numbers("by", by)), "it must be finite")
    norm2 = _squared_norm("z", z)
    # z = 0 has no direction to move in, and stays where it is.
    factor = 1 - by / np.where(norm2 > 0, norm2, np.inf)
    if positive_part:
        factor = np.maximum(factor, 0)
    return factor[..., None] * z


def james_stein_risk(
    mu: ArrayLike, *, toward: Toward = 0.0, sigma: float = 1.0, positive_part: bool = False
) -> Any:
    """Compute the exact risk of `james_stein`, which is E|estimate - mu|^2.

    The observation itself has the risk N sigma^2, in N dimensions. With two free dimensions nothing
    is shrunk, and with one the risk is infinite.

    Args:
        mu: The true mean, along the last axis.
        toward: A number or vector that was chosen before seeing the data, or "mean" for the grand
            mean, which uses up one dimension.
        sigma: The known standard deviation of each component.
        positive_part: Whether to stop at `toward`, and never shrink past it. That lowers the risk.

    Returns:
        The risk for each mean vector.

    Examples:
        >>> from twinsim import estimators as est
        >>> print(est.james_stein_risk([0] * 10))
        2.0
    """
    mu = sample("mu", mu)
    sigma = between("sigma", sigma, 0, math.inf, ends=False)
    centre, free = _centre("mu", mu, toward)
    distance2 = _squared_norm("mu", (mu - centre) / sigma)
    saving = np.vectorize(_saving, otypes=[float])(free, distance2, positive_part)
    return sigma**2 * (mu.shape[-1] - saving)


def _saving(free: int, distance2: float, positive_part: bool) -> float:
    """Return the fall in risk at sigma = 1: the mean of Stein's unbiased estimate of it.

    With S = |z|^2 and c = free - 2, that estimate is c^2 / S, or 2 free - S where the positive
    part cuts the factor (S < c). S is chi-squared on free + 2K degrees, with K Poisson.
    """
    from scipy.special import chdtr, chdtrc, gammaln, xlogy

    if free < 3:
        return -math.inf if free == 1 else 0.0
    rate = distance2 / 2
    sd = math.sqrt(rate)
    # A wide Poisson law is so smooth that eight terms per sd give its sums to rounding error.
    lowest, step = math.floor(max(rate - 12 * sd, 0)), max(sd // 8, 1)
    k = lowest + np.arange(0, 24 * sd + 40, step)
    log_weight = xlogy(k, rate) - gammaln(k + 1)
    c, df = free - 2, free + 2 * k
    saving = c**2 / (df - 2)
    if positive_part:
        saving = saving * chdtrc(df - 2, c) + 2 * free * chdtr(df, c) - df * chdtr(df + 2, c)
    return float(np.average(saving, weights=np.exp(log_weight - log_weight.max())))


def _centre(name: str, z: NDArray[Any], toward: Toward) -> tuple[NDArray[np.float64], int]:
    """Return the point to shrink toward, and the number of dimensions that it leaves free."""
    require(name, z, np.isfinite(z), "every value must be finite")
    if isinstance(toward, str):
        if toward != "mean":
            raise InputError(f'`toward` must be a number, a vector or "mean", not {toward!r}.')
        return z.mean(axis=-1, keepdims=True, dtype=float), z.shape[-1] - 1
    centre = numbers("toward", toward).astype(float)
    require("toward", centre, np.isfinite(centre), "every value must be finite")
    if centre.shape not in ((), z.shape[-1:], z.shape):
        raise InputError(f"`toward` has shape {centre.shape}, but `{name}` has {z.shape}.")
    return centre, z.shape[-1]


def _squared_norm(name: str, z: NDArray[np.float64]) -> NDArray[np.float64]:
    norm2 = np.einsum("...i,...i->...", z, z)
    # NaN and infinity carry into the norm, so clean data need no pass of their own.
    if not np.isfinite(norm2).all():
        require(name, z, np.isfinite(z), "every value must be finite")
        raise InputError(f"`{name}` is too large to square. Rescale it.")
    return norm2
