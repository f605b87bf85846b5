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
    estimate: float
    successes: int
    failures: int

    @property
    def cost(self) -> int:
        """The number of draws that were read."""
        return self.successes + self.failures


def fixed_n(source: Source, n: int) -> Stopped:
    """Read `n` draws. Unbiased."""
    S, F = _read_until(source, draws=whole("n", n, 1))
    return Stopped(S / (S + F), S, F)


def geometric_unbiased(source: Source) -> Stopped:
    """Stop at the first success. The only unbiased estimate then is the first draw."""
    S, F = _read_until(source, successes=1)
    return Stopped(float(F == 0), S, F)


def geometric_naive(source: Source) -> Stopped:
    """Stop at the first success, and take the share of successes. Biased upward."""
    S, F = _read_until(source, successes=1)
    return Stopped(1 / (F + 1), S, F)


def negative_binomial(source: Source, r: int) -> Stopped:
    """Stop at `r` successes. Unbiased with the least variance, but of unbounded cost."""
    S, F = _read_until(source, successes=whole("r", r, 2))
    return Stopped((S - 1) / (S + F - 1), S, F)


def capped(source: Source, r: int, m: int) -> Stopped:
    """Stop at `r` successes or `m` failures. Unbiased, in at most r + m - 1 draws."""
    r, m = whole("r", r, 2), whole("m", m, 2)
    S, F = _read_until(source, successes=r, failures=m)
    return Stopped(min(r - 1, S) / (S + F - 1), S, F)


def _read_until(
    source: Source, successes: float = inf, failures: float = inf, draws: float = inf
) -> tuple[int, int]:
    """Count successes and failures up to the draw that reaches one of the limits."""
    if callable(source):
        source = map(call, repeat(source))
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
