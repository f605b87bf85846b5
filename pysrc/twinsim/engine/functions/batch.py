"""The data of several replicates, in the form that each kind of function takes."""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, repeat
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from twinsim.errors import InputError
from twinsim.global_generators import NUMPYS_GLOBAL

CONSTANTS = {float, int, bool, str, type(None), np.float64, np.int64, np.bool_}


@dataclass
class Problems:
    """By replicate, the text of its exception, its first warning and its first message from R."""

    failed: dict[int, str] = field(default_factory=dict)
    warned: dict[int, str] = field(default_factory=dict)
    message: dict[int, str] = field(default_factory=dict)

    def renumbered(self, numbers: Sequence[int] | np.ndarray, prefix: str = "") -> "Problems":
        """Return a copy in which replicate i is called `numbers[i]`, and each text has a prefix."""
        kinds = []
        for texts in vars(self).values():
            kinds.append({int(numbers[i]): prefix + text for i, text in texts.items()})
        return Problems(*kinds)

    def within(self, start: int, stop: int) -> "Problems":
        """Return the problems of the replicates from `start` up to `stop`."""
        kinds = []
        for texts in vars(self).values():
            kinds.append({i: text for i, text in texts.items() if start <= i < stop})
        return Problems(*kinds)

    def count(self) -> int:
        return len(self.failed) + len(self.warned) + len(self.message)

    def update(self, other: "Problems") -> None:
        for kind, texts in vars(self).items():
            texts.update(vars(other)[kind])


class Group(NamedTuple):
    """Replicates whose columns have the same shapes, as arrays with a row for each."""

    positions: np.ndarray  # in their batch
    columns: dict[str, np.ndarray]


class NotColumnsError(Exception):
    """Some data are not named columns of numbers, text or factors. The message says how."""


class Batch:
    """Some replicates' data. Each request gets a copy, so no method changes what the next sees."""

    def __len__(self) -> int:
        raise NotImplementedError

    def items(self) -> list[Any]:
        """Return one object per replicate."""
        raise NotImplementedError

    def stacked(self) -> Any:
        """Return arrays whose first axis is the replicate."""
        return _stack(self.items())

    def groups(self, names: Sequence[str] | None) -> list[Group]:
        """Return those of these columns that the data have, or all. They must not be changed."""
        raise NotColumnsError("the data have no columns")

    def take(self, positions: slice | np.ndarray) -> "Batch":
        return _Taken(self, np.arange(len(self))[positions])

    def bytes_each(self) -> int:
        return _size(self.items()) // len(self)


class _Taken(Batch):
    """Some replicates of a batch whose data are fetched only on need."""

    def __init__(self, whole: Batch, positions: np.ndarray) -> None:
        self._whole, self._positions = whole, positions

    def __len__(self) -> int:
        return len(self._positions)

    def items(self) -> list[Any]:
        return self._listed.items()

    @cached_property
    def _listed(self) -> Batch:
        return Listed(self._whole.items()).take(self._positions)

    def stacked(self) -> Any:
        with suppress(InputError):  # It may be only the other replicates that differ in shape.
            return _map(lambda array: array[self._positions], self._whole.stacked())
        return self._listed.stacked()

    def groups(self, names: Sequence[str] | None) -> list[Group]:
        taken = []
        for positions, columns in self._whole.groups(names):
            own = np.flatnonzero(np.isin(self._positions, positions))
            rows = np.searchsorted(positions, self._positions[own])
            if len(own):
                taken.append(Group(own, {name: each[rows] for name, each in columns.items()}))
        return taken


class Listed(Batch):
    """Data that were drawn one replicate at a time."""

    def __init__(self, items: list[Any]) -> None:
        self._items = items
        self._columns: dict[str, list[Any]] = {}  # as far as they have been asked for

    def __len__(self) -> int:
        return len(self._items)

    def items(self) -> list[Any]:
        return list(map(private_copy, self._items))

    def stacked(self) -> Any:
        return _map(private_copy, self._stacked)

    @cached_property
    def _stacked(self) -> Any:
        return _stack(self._items)

    def groups(self, names: Sequence[str] | None) -> list[Group]:
        if not all(map(_is_keyed, self._items)):
            raise NotColumnsError("the data are no data frame, and no dict of columns")
        columns = {name: self._column(name) for name in _among(self._items[0], names)}
        shapes = zip(*(map(_shape_of, each) for each in columns.values()), strict=True)
        by_shape = defaultdict(list)
        for position, shape in enumerate(shapes):
            by_shape[shape].append(position)
        return [
            Group(np.array(own), {name: _stack([c[i] for i in own]) for name, c in columns.items()})
            for own in by_shape.values() or [list(range(len(self)))]
        ]

    def _column(self, name: str) -> list[Any]:
        if name not in self._columns:
            try:
                self._columns[name] = [_bare(item[name]) for item in self._items]
            except KeyError:
                raise NotColumnsError(f"only some replicates have `{name}`") from None
        return self._columns[name]

    def take(self, positions: slice | np.ndarray) -> Batch:
        if isinstance(positions, slice):
            return Listed(self._items[positions])
        return Listed([self._items[i] for i in positions])


class Stacked(Batch):
    """Data that a vectorized function drew."""

    def __init__(self, data: Any, count: int) -> None:
        self.data = _map(np.asanyarray, data)
        self.count = count

    def __len__(self) -> int:
        return self.count

    def items(self) -> list[Any]:
        return list(_split(self.data))

    def stacked(self) -> Any:
        return _map(lambda array: array.copy("K"), self.data)

    def groups(self, names: Sequence[str] | None) -> list[Group]:
        if not isinstance(self.data, dict):
            raise NotColumnsError("the data are no dict of columns")
        columns = {name: self.data[name] for name in _among(self.data, names)}
        return [Group(np.arange(self.count), columns)]

    def take(self, positions: slice | np.ndarray) -> Batch:
        count = len(np.arange(self.count)[positions])
        return Stacked(_map(lambda array: array[positions], self.data), count)

    def arrays(self) -> list[np.ndarray]:
        found: list[np.ndarray] = []
        _map(found.append, self.data)
        return found

    def bytes_each(self) -> int:
        return _size(self.data) // self.count


def private_copy(value: Any) -> Any:
    """Return a copy that shares nothing that can change. The common kinds skip `deepcopy`."""
    kind = type(value)
    if kind is np.ndarray and (not value.dtype.hasobject or type(next(value.flat, 0)) is str):
        return value.copy("K")
    if kind is dict:
        return {k: v if type(v) in CONSTANTS else private_copy(v) for k, v in value.items()}
    if kind in CONSTANTS:
        return value
    # A frozen distribution among the data must go on drawing from the global generator.
    return copy.deepcopy(value, {id(NUMPYS_GLOBAL): NUMPYS_GLOBAL})


def numbers(value: Any, depth: int = 6) -> np.ndarray:
    """Return all the numbers in data or outputs, in one vector."""
    if isinstance(value, np.ndarray | np.generic | float | int) or hasattr(value, "to_numpy"):
        array = np.asarray(value)
        if array.dtype.kind in "biuf":
            return array.astype(float).ravel()
    if isinstance(value, dict) or (_is_keyed(value) and hasattr(value, "to_numpy")):
        value = [value[key] for key in _keys(value)]
    elif hasattr(value, "__dict__") and not isinstance(value, ModuleType | type):
        value = [part for name, part in vars(value).items() if not name.startswith("_")]
    parts = value if isinstance(value, list | tuple) and depth else ()
    return np.concatenate([np.zeros(0), *(numbers(part, depth - 1) for part in parts)])


def same(first: Any, second: Any, tolerance: float = 1e-7) -> bool:
    """Tell whether a function has repeated itself, up to the rounding of parallel arithmetic."""
    a, b = numbers(first), numbers(second)
    if a.shape != b.shape:
        return False
    if (a == b).all():
        return True
    scale = np.abs(a[np.isfinite(a)]).max(initial=0)
    return np.allclose(a, b, tolerance, tolerance * scale, equal_nan=True)


def is_masked(value: Any) -> bool:
    """Tell a masked array by an attribute, since `np.ma` is slow to import."""
    return hasattr(value, "recordmask")


def with_each_array(change: Callable[..., Any], data: Any, other: Any) -> Any:
    """Change each array of some data, given the one at the same place in other data, or None."""
    if _is_keyed(data):
        keys = list(_keys(other)) if _is_keyed(other) else []
        pairs = {key: (data[key], other[key] if key in keys else None) for key in _keys(data)}
        return {key: with_each_array(change, *pair) for key, pair in pairs.items()}
    if isinstance(data, tuple):
        others = other if isinstance(other, tuple) else ()
        pairs_in_turn = zip(data, chain(others, repeat(None)), strict=False)
        return tuple(with_each_array(change, *pair) for pair in pairs_in_turn)
    return change(data, other)


def _is_keyed(data: Any) -> bool:
    return isinstance(data, dict) or hasattr(data, "columns")


def _keys(data: Any) -> Any:
    """Iterating over a frame gives its names in pandas, but its columns in polars."""
    return data if isinstance(data, dict) else data.columns


def _map(change: Callable[[Any], Any], data: Any) -> Any:
    """Change each array of some data, and keep the dicts and tuples around them."""
    if _is_keyed(data):
        return {key: _map(change, data[key]) for key in _keys(data)}
    if isinstance(data, tuple):
        return tuple(_map(change, part) for part in data)
    return change(data)


def _split(data: Any) -> Iterator[Any]:
    """Yield each replicate of stacked data."""
    if isinstance(data, dict):
        return (dict(zip(data, row, strict=True)) for row in _split(tuple(data.values())))
    if isinstance(data, tuple):
        return zip(*map(_split, data), strict=True)
    return iter(data.copy("C"))


def _among(data: Any, names: Sequence[str] | None) -> list[str]:
    return [key for key in _keys(data) if names is None or key in names]


def _bare(column: Any) -> Any:
    """Return the values of a pandas column, which NumPy reads many times faster than the column."""
    return column.values if hasattr(column, "iloc") and column.ndim == 1 else column


def _shape_of(column: Any) -> tuple[Any, ...]:
    """Return what must be the same in columns that are to be stacked without any change."""
    dtype: Any = getattr(column, "dtype", None)
    if hasattr(dtype, "categories"):
        return len(column), *dtype.categories, dtype.ordered
    return np.shape(column), getattr(dtype, "kind", None)


def _stack(items: list[Any]) -> Any:
    first = items[0]
    if _is_keyed(first):
        return {key: _stack([_bare(item[key]) for item in items]) for key in _keys(first)}
    if isinstance(first, tuple):
        return tuple(_stack(list(parts)) for parts in zip(*items, strict=True))
    try:
        masked = any(is_masked(item) for item in items)
        return np.ma.stack(items) if masked else _with_levels(np.array(items), items)
    except ValueError:
        raise InputError(
            "The data differ in shape between replicates, so a vectorized method cannot take "
            "them. Remove `vectorized=True` from the methods."
        ) from None


def _with_levels(array: np.ndarray, items: list[Any]) -> np.ndarray:
    """A factor's levels go into the dtype's metadata, where `twinsim.fits` looks for them."""
    dtype = getattr(items[0], "dtype", None)
    if not hasattr(dtype, "categories"):
        return array
    orders = {tuple(item.dtype.categories) for item in items}
    levels = orders.pop() if len(orders) == 1 else tuple(sorted(set().union(*orders)))
    return as_factor(array, levels, items[0].dtype.ordered)


def as_factor(array: np.ndarray, levels: Sequence[Any], ordered: bool) -> np.ndarray:
    metadata = {"levels": tuple(levels), "ordered": ordered}
    return array.astype(np.dtype(array.dtype, metadata=metadata))


def tiled(column: Any, count: int) -> np.ndarray:
    """Return one replicate's column as that of `count` replicates."""
    return _stack([_bare(column)]).repeat(count, axis=0)


def _size(data: Any) -> int:
    """Count eight bytes a value, whatever its type, so that blocks are the same everywhere."""
    if _is_keyed(data):
        return sum(_size(data[key]) for key in _keys(data))
    if isinstance(data, list | tuple):
        return sum(map(_size, data))
    return 8 * int(getattr(data, "size", np.prod(getattr(data, "shape", ()))))
