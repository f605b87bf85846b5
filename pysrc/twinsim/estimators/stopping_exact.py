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
    p, n = between("p", p, 0, 1), whole("n", n, 1)
    return Exact(0.0, p * (1 - p) / n, float(n))


def geometric_unbiased_exact(p: float) -> Exact:
    p = _above_zero(p)
    return Exact(0.0, p * (1 - p), 1 / p)


def geometric_naive_exact(p: float) -> Exact:
    from scipy.special import spence

    p = _above_zero(p)
    if p == 1:
        return Exact(0.0, 0.0, 1.0)
    odds = p / (1 - p)
    mean = -odds * math.log(p)
    # The second moment sums q^t / t^2, which is the dilogarithm of q: spence(p).
    return Exact(mean - p, odds * float(spence(p)) - mean**2, 1 / p)


def negative_binomial_exact(p: float, r: int) -> Exact:
    """The variance is p^2 (G - 1), where G is the hypergeometric function 2F1(1, 1; r; 1 - p)."""
    p, r = _above_zero(p), whole("r", r, 2)
    q = 1 - p
    if p >= 0.5 or r > 60:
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
    law = capped_law(p, r, m)
    variance = law.probability @ (law.estimate - float(p)) ** 2
    return Exact(0.0, float(variance), capped_cost(float(p), r, m))


def capped_cost(p: float, r: int, m: int) -> float:
    """The expected number of draws, without listing the outcomes."""
    from scipy.special import betainc, betaincc

    at_r = r * betainc(r + 1, m, p) / p if p > 0 else 0
    at_m = m * betaincc(r, m + 1, p) / (1 - p) if p < 1 else 0
    return float(at_r + at_m)


def capped_law(p: float, r: int, m: int) -> Law:
    """The m ways to stop at `r` successes, then the r ways to stop at `m` failures."""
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
    """The law C(cap + k - 1, k) chance^k of k < `limit`, scaled to sum to 1.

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
    """`cumprod`, ended at underflow, where it would stick at a slow subnormal number and not 0."""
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
