"""Hypothesis strategies for arguments like the given ones.

Like means: of the same type, with the same signs, whole if the given are whole, and between 0 and
1 if they are. Arguments of one length keep one length. Generated numbers are exact in binary, so
that a tie or a constant is one in both languages, whatever the order of their sums.
"""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from hypothesis import strategies as st

from twinsim.ports.arguments.data import is_pandas
from twinsim.ports.explore.kinds import columns_of, is_data, is_measured, kinds_in, with_columns

_MOST_CELLS = 300  # of one set of rows
_PLACES = list(range(64))
_SCALES = [  # factors and offsets
    *((1e3, 0), (1, 1e9), (2.0**-10, 0), (1e6, 0), (2.0**-40, 0)),
    *((1, 1e6), (1e12, 0), (2.0**100, 0), (2.0**-100, 0)),
]
_COUNT_NAMES = ("n", "N", "len", "length", "size", "nobs")

Draw = Callable[[st.SearchStrategy[Any]], Any]


@dataclass(frozen=True)
class Variation:
    """What is done to some of the columns of one input."""

    kinds: tuple[str, ...]
    scale: tuple[float, float] = (1, 0)


class ColumnMaker:
    """Makes columns like a given one from places in a pool of values, the plainest first."""

    def __init__(self, given: Any, thresholds: list[float], distinct: bool) -> None:
        self._given, self._measured = given, is_measured(given)
        self._distinct = distinct and self._measured
        present = [item for item in given.tolist() if item is not None and item == item]
        self._pool: list[Any] = list(dict.fromkeys(present)) or [1.0]
        if self._measured:
            self._pool = _pool(np.array(present, float), thresholds, distinct)
        self._is_share = self._measured and min(present) >= 0 and max(present) <= 1
        self._sums_to_one = self._is_share and math.isclose(sum(present), 1)

    def make(self, places: list[int], variation: Variation, length: int) -> Any:
        """If `length` is more than there are places, the given values make up the rest."""
        items = [self._pool[at] for at in self._in_pool(places)]
        items += self._given.tolist()[len(items) : length]
        if "ties" in variation.kinds:
            items[: len(places)] = [items[at % min(3, len(items) // 2 or 1)] for at in places]
        if "constant" in variation.kinds:
            items = items[:1] * len(items)
        kind = self._given.dtype.kind
        if "missing" in variation.kinds and kind not in "biu":
            for row in [row for row, at in enumerate(places) if at % 5 == 4] or [len(items) - 1]:
                items[row] = None
        if is_pandas(self._given, "Categorical"):
            return type(self._given)(items, dtype=self._given.dtype)
        if kind != "f":
            return np.array(items, object if None in items else self._given.dtype)
        values, (factor, offset) = np.array(items, float), variation.scale
        if self._measured and (not self._is_share or factor < 1):
            values = values * factor + offset
        return values / (np.nansum(values) or 1) if self._sums_to_one else values

    def _in_pool(self, places: list[int]) -> list[int]:
        size, chosen = len(self._pool), list[int]()
        for at in places:
            at %= size
            while self._distinct and at in chosen and len(chosen) < size:
                at = (at + 1) % size
            chosen.append(at)
        return chosen


def _pool(given: np.ndarray, thresholds: list[float], distinct: bool) -> list[float]:
    given = given[np.isfinite(given)] if np.isfinite(given).any() else np.ones(1)
    is_whole, top = not (given % 1).any(), float(abs(given).max())
    if given.min() >= 0 and top <= 1:
        top = 1 - 1 / 64
    top = max(top, 48) if distinct and is_whole else top
    step = max(2.0 ** math.floor(math.log2(top / 24)), 1 if is_whole else 0)
    sizes = np.union1d(np.arange(0, top + step / 2, step), [] if top < 3 else [1, 2, 3])
    sizes = np.union1d(sizes, [] if is_whole or top < 3 else [0.5, 1.5, 2.5])
    values = np.union1d(sizes, -sizes) if given.min() < 0 else sizes
    values = values[(values != 0) | (given.min() <= 0)] + 0.0
    values = values[(values <= 0) | (given.max() > 0)]
    plainest = sorted(values.tolist(), key=lambda x: (x.as_integer_ratio()[1], abs(x), -x))
    if len(plainest) > 52:
        places = np.linspace(12, len(plainest) - 1, 40, dtype=int)
        plainest = plainest[:12] + [plainest[at] for at in places]
    low, high = min(plainest), max(plainest)
    near = [x for x in thresholds if low <= x <= high and not (is_whole and x % 1)]
    return list(dict.fromkeys([*plainest[:4], *near[:4], *plainest[4:], *given[:8].tolist()]))


def _scalar(value: Any, wide: bool) -> list[Any]:
    """The given value first. `wide` is for a function of single numbers alone."""
    if isinstance(value, bool):
        return [value, not value]
    if isinstance(value, int):
        near = [1, 2, 3, 4, 5, value - 1, value + 1, 2 * value, *([0, -1] if value <= 0 else [])]
        return [value, *sorted({x for x in near if x > 0 or value <= 0}, key=abs)]
    if not math.isfinite(value):
        return [value]
    near = [value / 2, value * 2]
    if 0 < value < 1:
        edges = [0.5, 0.25, 0.75, 2.0**-10, 1 - 2.0**-10] * wide
        return [value, *(x for x in near if (x < 0.5) == (value < 0.5) and x < 1), *edges]
    return [value, *near, *(math.copysign(x, value) for x in [1, 0.5, 2.5, 10, 40] * wide)]


class Inputs:
    """Arguments like `given`.

    Those in `varied` change, but not into the kinds `without`, and those in `same_length` keep
    their length.
    """

    def __init__(
        self,
        given: Mapping[str, Any],
        varied: list[str],
        without: Collection[str],
        same_length: Collection[str] = (),
    ) -> None:
        self._given, self._varied, self._without = given, varied, without
        data = [name for name in varied if is_data(given[name])]
        self._scalars = {
            name: _scalar(given[name], not data) for name in varied if name not in data
        }
        self._symmetric = [name for name in data if _is_symmetric(given[name])]
        thresholds = [float(x) for x in given.values() if type(x) in (int, float)]
        self._groups: dict[int, dict[str, list[ColumnMaker]]] = {}
        for name in (name for name in data if name not in self._symmetric):
            columns = [
                ColumnMaker(x, thresholds, "ties" in without) for x in columns_of(given[name])
            ]
            self._groups.setdefault(len(given[name]), {})[name] = columns
        # A length stays if it is also that of an argument that stays, or a matrix's width.
        arrays = {name: x for name, x in given.items() if is_data(x)}
        self._pinned = {
            x.shape[1] for x in arrays.values() if isinstance(x, np.ndarray) and x.ndim == 2
        }
        self._pinned |= {len(x) for name, x in arrays.items() if name not in varied}
        self._pinned |= {len(x) for name, x in arrays.items() if name in same_length}

    def strategy(self) -> st.SearchStrategy[dict[str, Any]]:
        return st.composite(lambda draw: self._draw(draw))().filter(self._is_allowed)

    def _is_allowed(self, args: Mapping[str, Any]) -> bool:
        return kinds_in(args, self._given, self._varied).isdisjoint(self._without)

    def _draw(self, draw: Draw) -> dict[str, Any]:
        args = dict(self._given)
        kinds = [x for x in ("ties", "missing", "constant", "scales") if x not in self._without]
        kinds = [x for x in kinds if x != "constant" or "ties" not in self._without]
        choices: list[tuple[str, ...]] = [(), ()]  # Plain inputs are twice as likely.
        choices += [(kind,) for kind in kinds]
        if {"ties", "missing"} <= set(kinds):
            choices.append(("ties", "missing"))
        variations = [Variation(choice) for choice in choices]
        variation = draw(st.sampled_from(variations))
        scale = draw(st.sampled_from(_SCALES))
        variation = Variation((), scale) if "scales" in variation.kinds else variation
        for length, group in self._groups.items():
            args |= self._rows(draw, length, group, variation)
        for name in self._symmetric:
            args[name] = _symmetric_like(draw, self._given[name]) * variation.scale[0]
        for name, numbers in self._scalars.items():
            args[name] = self._number(draw, name, numbers, variation, args)
        return args

    def _rows(
        self, draw: Draw, length: int, group: Mapping[str, list[ColumnMaker]], variation: Variation
    ) -> dict[str, Any]:
        width = sum(map(len, group.values()))
        most = max(_MOST_CELLS // width, 2)
        row = st.tuples(*[st.sampled_from(_PLACES)] * width)
        if stays := "lengths" in self._without or length in self._pinned:
            least = longest = min(length, most)
        else:
            usual = [1, 1, 2, 2, 3, 4, length] * 10
            lengths = sorted(min(x, most) for x in (*usual, *range(1, 41)))
            least = draw(st.sampled_from([x for x in lengths if x > ("single" in self._without)]))
            longest = max(least, min(2 * least - 1, most))
        rows = draw(st.lists(row, min_size=least, max_size=longest))
        places = iter(zip(*rows, strict=True))
        made, several = {}, len(self._groups) + width > 2
        for name, columns in group.items():
            parts = []
            for column in columns:
                spared = several and draw(st.sampled_from([False, False, True]))
                own = Variation(()) if spared else variation
                parts.append(column.make(list(next(places)), own, length if stays else 0))
            made[name] = with_columns(self._given[name], parts)
        return made

    def _number(
        self,
        draw: Draw,
        name: str,
        choices: list[Any],
        variation: Variation,
        args: Mapping[str, Any],
    ) -> Any:
        given = self._given[name]
        if name in _COUNT_NAMES and given in self._groups:
            return len(args[next(iter(self._groups[given]))])
        if self._groups:
            return draw(st.sampled_from([given] * len(choices) + choices))
        if type(given) is int:
            choices = [x for x in choices if x == given or not self._ruled_out(x)]
        value, factor = draw(st.sampled_from(choices)), variation.scale[0]
        scales = type(given) is float and (factor < 1 or not 0 < given < 1)
        return value * factor if scales and draw(st.booleans()) else value

    def _ruled_out(self, count: int) -> bool:
        """With no data, a whole number is most likely the length of some."""
        kinds = {"lengths", "odd" if count % 2 else "even", *(["single"] * (count == 1))}
        return not kinds.isdisjoint(self._without)


def _is_symmetric(value: Any) -> bool:
    is_matrix = isinstance(value, np.ndarray) and value.ndim == 2 and value.dtype == float
    return is_matrix and len(value) > 1 and np.array_equal(value, value.T)


def _symmetric_like(draw: Draw, given: np.ndarray) -> np.ndarray:
    """A covariance, a correlation or a matrix of distances, as the given one seems to be."""
    size = len(given)
    if size > 12:
        return given
    entries = st.lists(st.sampled_from([0, 1, -1, 2, 3]), min_size=size**2, max_size=size**2)
    points = np.reshape(draw(entries), (size, size)).astype(float)
    if not given.diagonal().any():
        return abs(points[:, None] - points).sum(axis=-1)
    cov = points @ points.T + np.eye(size)
    cov = abs(cov) + np.diag(abs(cov).sum(axis=1)) if given.min() >= 0 else cov
    is_correlation = (given.diagonal() == 1).all()
    return cov / np.sqrt(np.outer(cov.diagonal(), cov.diagonal())) if is_correlation else cov
