"""The data of several replicates, in the form that each kind of function takes."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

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

    def take(self, positions: slice | np.ndarray) -> "Batch":
        return Listed(self.items()).take(positions)

    def bytes_each(self) -> int:
        return _size(self.items()) // len(self)


class Listed(Batch):
    """Data that were drawn one replicate at a time."""

    def __init__(self, items: list[Any]) -> None:
        self._items = items

    def __len__(self) -> int:
        return len(self._items)

    def items(self) -> list[Any]:
        return list(map(private_copy, self._items))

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


def _stack(items: list[Any]) -> Any:
    first = items[0]
    if _is_keyed(first):
        return {key: _stack([item[key] for item in items]) for key in _keys(first)}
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
    metadata = {"levels": levels, "ordered": items[0].dtype.ordered}
    return array.astype(np.dtype(array.dtype, metadata=metadata))


def _size(data: Any) -> int:
    """Count eight bytes a value, whatever its type, so that blocks are the same everywhere."""
    if _is_keyed(data):
        return sum(_size(data[key]) for key in _keys(data))
    if isinstance(data, list | tuple):
        return sum(map(_size, data))
    return 8 * int(getattr(data, "size", np.prod(getattr(data, "shape", ()))))
