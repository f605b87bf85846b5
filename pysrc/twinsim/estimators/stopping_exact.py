"""The exact bias, variance and expected cost of each stopping rule."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from twinsim.errors import InputError
from twinsim.estimators.validation import between, whole

MAX_CAP = 10**7
_CHUNK = 2048


class Exact(NamedTuple):
    """The exact error and cost of a stopping rule at one probability."""

    bias: float
    variance: float
    cost: float  # the expected number of draws

    @property
    def mse(self) -> float:
        return self.bias**2 + self.variance


class Law(NamedTuple):
    """One element for each way in which a rule can stop."""

    successes: NDArray[np.int64]
    failures: NDArray[np.int64]
    estimate: NDArray[np.float64]
    probability: NDArray[np.float64]


def fixed_n_exact(p: float, n: int) -> Exact:
    """Compute the exact error and cost of `fixed_n`.

    Args:
        p: The probability of a success.
        n: The number of draws.

    Returns:
        The `bias`, `variance` and `mse`, and the expected number of draws as `cost`.

    Examples:
        >>> from twinsim import estimators as est
        >>> est.fixed_n_exact(0.5, n=4)
        Exact(bias=0.0, variance=0.0625, cost=4.0)
    """
    p, n = between("p", p, 0, 1), whole("n", n, 1)
    return Exact(0.0, p * (1 - p) / n, float(n))


def geometric_unbiased_exact(p: float) -> Exact:
    """Compute the exact error and cost of `geometric_unbiased`.

    Args:
        p: The probability of a success, which must be above 0.

    Returns:
        The `bias`, `variance` and `mse`, and the expected number of draws as `cost`.

    Examples:
        >>> from twinsim import estimators as est
        >>> est.geometric_unbiased_exact(0.25)
        Exact(bias=0.0, variance=0.1875, cost=4.0)
    """
    p = _above_zero(p)
    return Exact(0.0, p * (1 - p), 1 / p)


def geometric_naive_exact(p: float) -> Exact:
    """Compute the exact error and cost of `geometric_naive`.

    Args:
        p: The probability of a success, which must be above 0.

    Returns:
        The `bias`, `variance` and `mse`, and the expected number of draws as `cost`.

    Examples:
        >>> from twinsim import estimators as est
        >>> round(est.geometric_naive_exact(0.5).bias, 4)  # log(2) - 1/2
        0.1931
    """
    from scipy.special import spence

    p = _above_zero(p)
    if p == 1:
        return Exact(0.0, 0.0, 1.0)
    odds = p / (1 - p)
    mean = -odds * math.log(p)
    # The second moment sums q^t / t^2, which is the dilogarithm of q: spence(p).
    return Exact(mean - p, odds * float(spence(p)) - mean**2, 1 / p)


def negative_binomial_exact(p: float, r: int) -> Exact:
    """Compute the exact error and cost of `negative_binomial`.

    The variance is p^2 (G - 1), where G is the hypergeometric function 2F1(1, 1; r; 1 - p).

    Args:
        p: The probability of a success, which must be above 0.
        r: The number of successes to stop at, which is at least 2.

    Returns:
        The `bias`, `variance` and `mse`, and the expected number of draws as `cost`.

    Examples:
        >>> from twinsim import estimators as est
        >>> exact = est.negative_binomial_exact(0.5, r=2)
        >>> round(exact.variance, 4), exact.cost
        (0.0966, 4.0)
    """
    p, r = _above_zero(p), whole("r", r, 2)
    q = 1 - p
    if p >= 0.5 or r > 60:  # Then 60 terms of the series give every digit.
        k = np.arange(1, 61)
        excess = float(np.cumprod(k * q / (r + k - 1)).sum())
    else:
        # Here the series is slow, and the recurrence in r is stable.
        G = -math.log(p) / q
        for j in range(2, r):
            G = j / (j - 1) * (1 - p * G) / q
        excess = G - 1
    return Exact(0.0, p**2 * excess, r / p)


def capped_exact(p: float, r: int, m: int) -> Exact:
    """Compute the exact error and cost of `capped`, for caps up to 10,000,000.

    Args:
        p: The probability of a success.
        r: The number of successes to stop at, which is at least 2.
        m: The number of failures to stop at, which is at least 2.

    Returns:
        The `bias`, `variance` and `mse`, and the expected number of draws as `cost`.

    Examples:
        >>> from twinsim import estimators as est
        >>> exact = est.capped_exact(0.5, r=2, m=2)
        >>> round(exact.variance, 4), round(exact.cost, 4)
        (0.125, 2.5)
    """
    law = capped_law(p, r, m)
    variance = law.probability @ (law.estimate - float(p)) ** 2
    return Exact(0.0, float(variance), capped_cost(float(p), r, m))


def capped_cost(p: float, r: int, m: int) -> float:
    """Compute the expected number of draws of `capped`, without listing the outcomes."""
    from scipy.special import betainc, betaincc

    at_r = r * betainc(r + 1, m, p) / p if p > 0 else 0
    at_m = m * betaincc(r, m + 1, p) / (1 - p) if p < 1 else 0
    return float(at_r + at_m)


def capped_law(p: float, r: int, m: int) -> Law:
    """List each way in which `capped` can stop, for caps up to 10,000,000.

    Args:
        p: The probability of a success.
        r: The number of successes to stop at, which is at least 2.
        m: The number of failures to stop at, which is at least 2.

    Returns:
        Arrays of the `successes`, `failures`, `estimate` and `probability`: first of the m ways to
        stop at `r` successes, then of the r ways to stop at `m` failures.

    Examples:
        >>> from twinsim import estimators as est
        >>> law = est.capped_law(0.5, r=2, m=2)
        >>> law.estimate, law.probability
        (array([1. , 0.5, 0. , 0.5]), array([0.25, 0.25, 0.25, 0.25]))
    """
    from scipy.special import betainc, betaincc

    p, r, m = between("p", p, 0, 1), whole("r", r, 2), whole("m", m, 2)
    if max(r, m) > MAX_CAP:
        raise InputError(f"The law lists r + m outcomes, so each cap is limited to {MAX_CAP:,}.")
    S = np.concatenate([np.full(m, r), np.arange(r)])
    F = np.concatenate([np.arange(m), np.full(r, m)])
    at_r = betainc(r, m, p) * _others_before(r, m, 1 - p)
    at_m = betaincc(r, m, p) * _others_before(m, r, p)
    return Law(S, F, np.minimum(r - 1, S) / (S + F - 1), np.concatenate([at_r, at_m]))


def _others_before(cap: int, limit: int, chance: float) -> NDArray[np.float64]:
    """Return the law C(cap + k - 1, k) chance^k of k < `limit`, scaled to sum to 1.

    Multiplying ratios outward from the mode can neither overflow nor cancel, as factorials and
    their logarithms would.
    """
    k = np.arange(1, limit)
    ratio = chance * (cap + k - 1) / k
    mode = np.count_nonzero(ratio > 1)
    below = _falling_products(1 / ratio[:mode][::-1])[::-1]
    weight = np.concatenate([below, [1.0], _falling_products(ratio[mode:])])
    return weight / weight.sum()


def _falling_products(ratio: NDArray[np.float64]) -> NDArray[np.float64]:
    """Compute `cumprod`, but stop at underflow, since subnormal numbers are slow."""
    products, last = np.zeros(len(ratio)), 1.0
    for start in range(0, len(ratio), _CHUNK):
        chunk = slice(start, start + _CHUNK)
        products[chunk] = last * np.cumprod(ratio[chunk])
        last = products[chunk][-1]
        if last < 1e-300:
            break
    return products


def _above_zero(p: float) -> float:
    if between("p", p, 0, 1) == 0:
        raise InputError("At p = 0 no success ever comes, so this rule never stops. Use `capped`.")
    return float(p)
