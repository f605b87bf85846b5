"""Columns of data like a given one.

Like means: of the same type, with the same signs, whole if the given are whole, and between 0 and
1 if they are. Generated numbers are exact in binary, so that a tie or a constant is one in both
languages, whatever the order of their sums.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from twinsim.ports.arguments.data import is_pandas
from twinsim.ports.explore.kinds import finite_in, is_measured, is_share

SCALES = (  # factors and offsets
    *((1e3, 0), (1, 1e9), (2.0**-10, 0), (1e6, 0), (2.0**-40, 0)),
    *((1, 1e6), (1e12, 0), (2.0**100, 0), (2.0**-100, 0)),
)


def _regular(length: int) -> np.ndarray:
    """Return nearly the normal quantiles, which look more normal than a sample ever does."""
    places = (np.arange(length) + 0.5) / length
    return places**0.14 - (1 - places) ** 0.14


# Code often branches on a statistic, so samples must differ in shape to reach all its branches.
_SHAPES: tuple[Callable[[Generator, int], np.ndarray], ...] = (
    lambda rng, n: rng.random(n),
    lambda rng, n: rng.normal(size=n),
    lambda rng, n: rng.normal(size=n),
    lambda rng, n: rng.exponential(size=n),
    lambda rng, n: -rng.exponential(size=n),
    lambda rng, n: rng.lognormal(0, 2, n),
    lambda rng, n: rng.standard_t(2, n),
    lambda rng, n: rng.normal(size=n) + 8 * rng.integers(2, size=n),
    lambda rng, n: rng.permutation(_regular(n)) + rng.normal(0, 0.03, n),
)


@dataclass(frozen=True)
class Style:
    """How the columns of one input are made."""

    kinds: tuple[str, ...] = ()  # among "ties", "missing" and "constant"
    is_plain: bool = False  # They are made of a few round numbers.
    is_first: bool = False  # They are the very plainest, in order: 1, 2, 3 and so on.
    scale: tuple[float, float] = (1, 0)


class ColumnMaker:
    """`thresholds` are values worth hitting. With `distinct`, there are no ties by chance."""

    def __init__(self, given: Any, thresholds: list[float], distinct: bool) -> None:
        self._given, self._is_measured = given, is_measured(given)
        present = [item for item in given.tolist() if item is not None and item == item]
        self._pool: list[Any] = list(dict.fromkeys(present)) or [1.0]
        self._is_share = self._sums_to_one = self._is_sorted = False
        if self._is_measured:
            self._numbers = finite_in(given) if finite_in(given).size else np.ones(1)
            self._is_distinct = distinct or len(self._pool) == len(present)
            self._pool = _round_numbers(self._numbers, thresholds, distinct)
            self._is_share = is_share(self._numbers)
            self._sums_to_one = self._is_share and math.isclose(sum(present), 1)
            self._is_sorted = len(present) > 1 and present == sorted(present)

    def make(self, rng: Generator, length: int, style: Style) -> Any:
        items = self._items(rng, length, style)
        if self._is_sorted and rng.random() < 0.5:  # R may insist on it, as for breaks.
            items.sort()
        if "ties" in style.kinds and length:
            distinct = rng.integers(1, max(length // 2, 1) + 1) + (length > 2)
            items = [items[at] for at in rng.permutation(length) % distinct]
        if "constant" in style.kinds:
            items = items[:1] * length
        if "missing" in style.kinds and length and self._given.dtype.kind not in "biu":
            for row in np.flatnonzero(rng.random(length) < 0.2).tolist() or [length - 1]:
                items[row] = None
        return self._in_given_type(items, style)

    def _items(self, rng: Generator, length: int, style: Style) -> list[Any]:
        if self._is_measured and not style.is_plain:
            return self._sample(rng, length).tolist()
        places = np.arange(length)
        if not style.is_first:
            # Each label comes up if there is room, and round numbers repeat only once they must.
            few = min(len(self._pool), max(2 * length, 12))
            places = np.resize(rng.permutation(few), length)
            if not self._is_measured:
                places[few:] = rng.integers(few, size=max(length - few, 0))
            rng.shuffle(places)
        return [self._pool[at % len(self._pool)] for at in places]

    def _sample(self, rng: Generator, length: int) -> np.ndarray:
        """Return a sample of some shape, on a grid within the given range or out to zero."""
        low, high = float(self._numbers.min()), float(self._numbers.max())
        is_whole = not (self._numbers % 1).any()
        if low == high or rng.random() < 0.5:
            top = 1 if self._is_share else max(-low, high) * rng.choice([1, 2])
            low, high = (-top if low < 0 else 0), (top if high > 0 else 0)
        step = 1 if is_whole else 2.0 ** math.floor(math.log2((high - low) / (256 * length + 256)))
        first, last = math.ceil(low / step), math.floor(high / step)
        first += first == 0 and self._numbers.min() > 0
        last -= last * step in ((0, 1) if self._is_share else (0,))
        shape = _SHAPES[rng.integers(len(_SHAPES))](rng, length + 2)
        shape = ((shape - shape.min()) / np.ptp(shape))[:length]
        if is_whole and not self._is_distinct:
            return first + np.round(shape * (last - first))
        # Each value is raised by its rank, so no two are equal.
        room = max(last - first - length, 2 * length)
        first = min(first, last - room - length) if last < 0 else first
        return (first + np.round(shape * room) + shape.argsort().argsort()) * step

    def _in_given_type(self, items: list[Any], style: Style) -> Any:
        if is_pandas(self._given, "Categorical"):
            return type(self._given)(items, dtype=self._given.dtype)
        if self._given.dtype.kind != "f":
            return np.array(items, object if None in items else self._given.dtype)
        values, (factor, offset) = np.array(items, float), style.scale
        if len(values) > 1 and len(np.unique(finite_in(values))) == 1:
            # The variance of six times 4.1 is 0 in R, and 1e-30 in NumPy. Neither is wrong.
            fractions, exponents = np.frexp(values)
            rounded = np.ldexp(np.trunc(fractions * 2**12) / 2**12, exponents)
            values = np.where(values % 1 == 0, values, rounded)
        if self._is_measured and (not self._is_share or factor < 1):
            values = values * factor + offset
        return values / (np.nansum(values) or 1) if self._sums_to_one else values


def _round_numbers(given: np.ndarray, thresholds: list[float], distinct: bool) -> list[float]:
    """Return a few dozen numbers like the given ones, the plainest first."""
    is_whole, top = not (given % 1).any(), float(abs(given).max()) or 1.0
    if is_share(given):
        top = 1 - 1 / 64
    top = max(top, 48) if distinct and is_whole else top
    step = max(2.0 ** math.floor(math.log2(top / 24)), 1 if is_whole else 0)
    sizes = np.union1d(np.arange(0, top + step / 2, step), [] if top < 3 else [1, 2, 3])
    sizes = np.union1d(sizes, [] if is_whole or top < 3 else [0.5, 1.5, 2.5])
    values = np.union1d(sizes, -sizes) if given.min() < 0 else sizes
    values = values[(values != 0) | (given.min() <= 0 <= given.max())] + 0.0
    values = values[(values <= 0) | (given.max() > 0)]
    plainest = sorted(values.tolist(), key=lambda x: (x.as_integer_ratio()[1], abs(x), -x))
    if len(plainest) > 52:
        places = np.linspace(12, len(plainest) - 1, 40, dtype=int)
        plainest = plainest[:12] + [plainest[at] for at in places]
    low, high = min(plainest), max(plainest)
    near = [x for x in thresholds if low <= x <= high and not (is_whole and x % 1)]
    return list(dict.fromkeys([*plainest[:4], *near[:4], *plainest[4:], *given[:8].tolist()]))


def is_symmetric(value: Any) -> bool:
    is_matrix = isinstance(value, np.ndarray) and value.ndim == 2 and value.dtype == float
    return is_matrix and len(value) > 1 and np.array_equal(value, value.T)


def symmetric_like(rng: Generator, given: np.ndarray) -> np.ndarray:
    """Return a covariance, a correlation or a matrix of distances, as the given one seems to be."""
    size = len(given)
    if size > 12:
        return given
    points = rng.integers(-1, 4, (size, size)).astype(float)
    if not given.diagonal().any():
        return abs(points[:, None] - points).sum(axis=-1)
    cov = points @ points.T + np.eye(size)
    cov = abs(cov) + np.diag(abs(cov).sum(axis=1)) if given.min() >= 0 else cov
    is_correlation = (given.diagonal() == 1).all()
    return cov / np.sqrt(np.outer(cov.diagonal(), cov.diagonal())) if is_correlation else cov
