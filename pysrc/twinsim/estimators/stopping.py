"""Estimators of a Bernoulli probability that read draws lazily, and never one too many.

A source is a function that returns one draw per call, or an iterable of draws. A draw is 0 or 1.
"""

from collections.abc import Callable, Iterable
from itertools import repeat
from math import inf
from operator import call
from typing import Any, NamedTuple

import numpy as np

from twinsim.errors import InputError
from twinsim.estimators.validation import whole

Source = Callable[[], Any] | Iterable[Any]


class Stopped(NamedTuple):
    """An estimate, and the draws that a rule had read when it stopped."""

    estimate: float
    successes: int
    failures: int

    @property
    def cost(self) -> int:
        """The number of draws that were read."""
        return self.successes + self.failures


def fixed_n(source: Source, n: int) -> Stopped:
    """Estimate a probability from `n` draws, without bias.

    Args:
        source: A function that returns one draw per call, or an iterable of draws.
        n: The number of draws.

    Returns:
        The `estimate`, which is the share of successes, with the `successes`, `failures` and
        `cost`.

    Examples:
        >>> from twinsim import estimators as est
        >>> est.fixed_n([0, 0, 1, 0, 1, 1], n=4)
        Stopped(estimate=0.25, successes=1, failures=3)
    """
    S, F = _read_until(source, draws=whole("n", n, 1))
    return Stopped(S / (S + F), S, F)


def geometric_unbiased(source: Source) -> Stopped:
    """Stop at the first success, and give the only estimate that is then unbiased.

    Args:
        source: A function that returns one draw per call, or an iterable of draws.

    Returns:
        The `estimate`, which is the first draw, with the `successes`, `failures` and `cost`.

    Examples:
        >>> from twinsim import estimators as est
        >>> est.geometric_unbiased([0, 0, 1, 0, 1, 1])
        Stopped(estimate=0.0, successes=1, failures=2)
    """
    S, F = _read_until(source, successes=1)
    return Stopped(float(F == 0), S, F)


def geometric_naive(source: Source) -> Stopped:
    """Stop at the first success, and take the share of successes, which is biased upward.

    Args:
        source: A function that returns one draw per call, or an iterable of draws.

    Returns:
        The `estimate`, which is 1 over the number of draws, with the `successes`, `failures` and
        `cost`.

    Examples:
        >>> from twinsim import estimators as est
        >>> est.geometric_naive([0, 0, 0, 1, 1])
        Stopped(estimate=0.25, successes=1, failures=3)
    """
    S, F = _read_until(source, successes=1)
    return Stopped(1 / (F + 1), S, F)


def negative_binomial(source: Source, r: int) -> Stopped:
    """Stop at `r` successes. This is unbiased with the least variance, but has no cap on cost.

    Args:
        source: A function that returns one draw per call, or an iterable of draws.
        r: The number of successes to stop at, which is at least 2.

    Returns:
        The `estimate`, which is the share of successes before the last draw, with the `successes`,
        `failures` and `cost`.

    Examples:
        >>> from twinsim import estimators as est
        >>> est.negative_binomial([0, 0, 1, 0, 1, 1], r=2)
        Stopped(estimate=0.25, successes=2, failures=3)
    """
    S, F = _read_until(source, successes=whole("r", r, 2))
    return Stopped((S - 1) / (S + F - 1), S, F)


def capped(source: Source, r: int, m: int) -> Stopped:
    """Stop at `r` successes or `m` failures. This is unbiased, in at most r + m - 1 draws.

    Args:
        source: A function that returns one draw per call, or an iterable of draws.
        r: The number of successes to stop at, which is at least 2.
        m: The number of failures to stop at, which is at least 2.

    Returns:
        The `estimate`, which is the share of successes before the last draw, with the `successes`,
        `failures` and `cost`.

    Examples:
        >>> from twinsim import estimators as est
        >>> est.capped([0, 0, 1, 0, 1, 1], r=2, m=3)
        Stopped(estimate=0.3333333333333333, successes=1, failures=3)
    """
    r, m = whole("r", r, 2), whole("m", m, 2)
    S, F = _read_until(source, successes=r, failures=m)
    return Stopped(min(r - 1, S) / (S + F - 1), S, F)


def _read_until(
    source: Source, successes: float = inf, failures: float = inf, draws: float = inf
) -> tuple[int, int]:
    """Count successes and failures up to the draw that reaches one of the limits."""
    if callable(source):
        source = map(call, repeat(source))  # an endless stream of its results
    elif not hasattr(source, "__iter__"):
        raise InputError(f"`source` must be a function or an iterable of draws, not {source!r}.")
    S = F = 0
    for draw in source:
        if type(draw) is not bool:
            draw = _binary(draw, S + F + 1)
        if draw:
            S += 1
        else:
            F += 1
        if successes == S or failures == F or draws == S + F:
            return S, F
    raise InputError(
        f"The source ended after {S + F} draws ({S} successes, {F} failures), before the rule "
        "could stop. An estimate from these would be biased: supply more draws."
    )


def _binary(draw: Any, number: int) -> bool:
    if isinstance(draw, int | float | np.number | np.bool_) and draw in (0, 1):
        return bool(draw)
    raise InputError(f"Draw {number} is {draw!r}, but a draw must be 0, 1, False or True.")
