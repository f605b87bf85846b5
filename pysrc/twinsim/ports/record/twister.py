"""Draws held as places in R's stream of uniforms, which keeps a recording small.

A draw takes 8 bytes that no compression shrinks. But R's default generator is the Mersenne Twister,
and a uniform, normal or exponential draw follows from the place in its stream at which the draw
starts. Places rise by a few at a time, so they compress to almost nothing. A draw is held that way
only if it is found at some place; any other is held as it is.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

_WITHIN = 1e-13  # Standardizing a draw has already cost it some digits.
# Sums of log(2)^k / k!, for the exponential method of Ahrens and Dieter.
_SUMS = np.cumsum([math.log(2) ** k / math.factorial(k) for k in range(1, 17)])
SPARE = _SUMS.size + 1  # uniforms that one draw may take


# R fills the state from the congruential generator x -> 69069 x + 1, of which it skips 51 steps.
# These give any step at once, since unsigned integers wrap around as that generator does.
_FACTORS = np.cumprod(np.full(675, 69069, np.uint32), dtype=np.uint32)
_OFFSETS = np.cumsum(np.append(np.uint32(1), _FACTORS[:-1]), dtype=np.uint32)
_BITS: Any = np.random.MT19937(0)


def uniforms(seeds: Sequence[int], each: int) -> np.ndarray:
    """The first uniforms after `set.seed` of each seed, end to end."""
    parts = []
    for seed in seeds:
        words = _FACTORS * np.uint32(seed) + _OFFSETS
        state = {"key": words[51:].tolist(), "pos": 624}
        _BITS.state = {"bit_generator": "MT19937", "state": state}
        parts.append(np.maximum(_BITS.random_raw(each), 0.5) * 2.0**-32)
    return np.concatenate([*parts, np.full(SPARE, 0.5)])


def _normal(stream: np.ndarray, at: np.ndarray) -> np.ndarray:
    from scipy.special import ndtri

    return ndtri((np.floor(2**27 * stream[at]) + stream[at + 1]) / 2**27)


def _exponential(stream: np.ndarray, at: np.ndarray) -> np.ndarray:
    mantissa, exponent = np.frexp(stream[at])
    rest = 2 * mantissa - 1
    further, least = np.searchsorted(_SUMS, rest), stream[at + 1]
    for step in range(1, int(further.max(initial=0)) + 1):
        least = np.where(step <= further, np.minimum(least, stream[at + 1 + step]), least)
    return -exponent * _SUMS[0] + np.where(further, least * _SUMS[0], rest)


_AT_PLACES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "runif": lambda stream, at: stream[at],
    "rnorm": _normal,
    "rlnorm": _normal,
    "rexp": _exponential,
}
FROM_STREAM = frozenset(_AT_PLACES)


def as_steps(sampler: str, values: np.ndarray, stream: np.ndarray) -> list[np.ndarray]:
    """Which draws were found, the steps between their places, and the draws that were not."""
    possible = _AT_PLACES[sampler](stream, np.arange(stream.size - SPARE))
    order = np.argsort(possible, kind="stable")
    places = order.take(np.searchsorted(possible[order], values - _WITHIN), mode="clip")
    found = abs(possible[places] - values) <= _WITHIN
    return [found, np.diff(places[found], prepend=0), values[~found]]


def from_steps(sampler: str, parts: Sequence[np.ndarray], stream: np.ndarray) -> np.ndarray:
    found, steps, others = parts
    values = np.empty(found.size)
    values[found], values[~found] = _AT_PLACES[sampler](stream, np.cumsum(steps)), others
    return values
