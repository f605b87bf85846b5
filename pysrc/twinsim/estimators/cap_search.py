"""The cheapest caps that hold the capped estimator's error down over a range of p."""

import math
from bisect import bisect_left
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from twinsim.errors import InputError
from twinsim.estimators.stopping_exact import capped_cost, capped_exact
from twinsim.estimators.validation import between

MAX_SEARCHED = 2**17


class Caps(NamedTuple):
    """The caps on successes and on failures of `capped`, and what they achieve."""

    r: int
    m: int
    rmse: float  # the largest over the range of p; a share of p if `relative`
    cost: float  # the largest expected number of draws over the range of p


def cheapest_caps(
    rmse: float, p_low: float = 0.0, p_high: float = 1.0, *, relative: bool = False
) -> Caps:
    """Find the cheapest caps of `capped` that hold its error down over a range of p.

    Args:
        rmse: The largest root mean squared error that is allowed.
        p_low: The lower end of the range.
        p_high: Its upper end.
        relative: Whether the error at p may be `rmse` times p. Then `p_low` must be above 0.

    Returns:
        The caps `r` and `m` whose largest expected number of draws is least, with that `cost` and
        their largest `rmse`.

    Examples:
        >>> from twinsim import estimators as est
        >>> caps = est.cheapest_caps(0.05, p_low=0.01, p_high=0.1)
        >>> caps.r, caps.m, caps.rmse <= 0.05
        (9, 33, True)
    """
    rmse = between("rmse", rmse, 0, math.inf, ends=False)
    p_low = between("p_low", p_low, 0, 1)
    p_high = between("p_high", p_high, p_low, 1)
    if relative and p_low == 0:
        raise InputError("No caps hold a relative error down to p = 0. Give a `p_low` above 0.")

    def error_at(p: float, r: int, m: int) -> float:
        return math.sqrt(capped_exact(p, r, m).variance) / (p if relative else 1)

    @cache
    def cost(r: int, m: int) -> float:
        return _largest(lambda p: capped_cost(p, r, m), p_low, p_high)[0]

    def holds(r: int, m: int) -> bool:
        # The value that was added last is likeliest to fail.
        return all(error_at(p, r, m) <= rmse for p in reversed(watched))

    # Hold the error at a few values of p, and add the worst one until no other is too large.
    watched = [p_low, p_high, (p_low + p_high) / 2]
    while True:
        r, m = _cheapest(holds, cost)
        error, p = _largest(partial(error_at, r=r, m=m), p_low, p_high)
        if error <= rmse:
            return Caps(r, m, error, cost(r, m))
        watched.append(p)


def _cheapest(
    holds: Callable[[int, int], bool], cost: Callable[[int, int], float]
) -> tuple[int, int]:
    """Find the caps (r, m) of least cost that hold the error.

    Branch and bound works, because raising a cap lowers the error and raises the cost.
    """
    top = 2
    while not holds(top, top):
        top *= 2
        if top > MAX_SEARCHED:
            raise InputError(
                f"This error needs caps above {MAX_SEARCHED:,}, which is the limit of the "
                "search. Allow a larger error, or narrow the range of p."
            )
    # A cap far beyond the other no longer binds, so looking further changes nothing.
    top = 4 * top + 64

    def least_m(r: int, low: int, high: int) -> int:
        """Find by bisection the least m from `low` that holds, or else return `high`."""
        return bisect_left(range(high), True, lo=low, key=lambda m: holds(r, m))

    least_r = bisect_left(range(top), True, lo=2, key=lambda r: holds(r, top))
    best = (least_r, least_m(least_r, 2, top))
    # Each span leaves open the values of r in (r_low, r_high], whose least m is in the bounds.
    spans = [(least_r, top, 2, best[1])]
    while spans:
        r_low, r_high, m_low, m_high = spans.pop(0)
        if r_low == r_high or m_low == m_high or cost(r_low + 1, m_low) >= cost(*best):
            continue
        r = (r_low + r_high + 1) // 2
        m = least_m(r, m_low, m_high)
        best = min(best, (r, m), key=lambda caps: (cost(*caps), sum(caps)))
        spans += [(r_low, r - 1, m, m_high), (r, r_high, m_low, m)]
    return best


def _largest(function: Callable[[float], float], low: float, high: float) -> tuple[float, float]:
    """Return the maximum of a function with a few broad peaks, and where it is."""
    from scipy.optimize import minimize_scalar

    grid = np.unique(np.linspace(low, high, 13)).tolist()
    found = [(function(p), p) for p in grid]
    for i in range(len(grid)):
        left, right = max(i - 1, 0), min(i + 1, len(grid) - 1)
        if found[i][0] >= max(found[left][0], found[right][0]):
            peak = minimize_scalar(
                lambda p: -function(p),
                bounds=(grid[left], grid[right]),
                options={"xatol": 1e-7 * (high - low)},
            )
            found.append((-float(peak.fun), float(peak.x)))
    return max(found)
