"""The data of several replicates, in the form that each kind of function takes."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from twinsim.errors import InputError


@dataclass
class Problems:
    """Messages of exceptions and of warnings, by replicate."""

    failed: dict[int, str] = field(default_factory=dict)
    warned: dict[int, str] = field(default_factory=dict)

    def renumbered(self, numbers: Sequence[int] | np.ndarray, prefix: str = "") -> "Problems":
        return Problems(
            {int(numbers[i]): prefix + message for i, message in self.failed.items()},
            {int(numbers[i]): prefix + message for i, message in self.warned.items()},
        )

    def within(self, start: int, stop: int) -> "Problems":
        return Problems(
            {i: message for i, message in self.failed.items() if start <= i < stop},
            {i: message for i, message in self.warned.items() if start <= i < stop},
        )

    def update(self, other: "Problems") -> None:
        self.failed.update(other.failed)
        self.warned.update(other.warned)


class Batch:
    """Every request gets a private copy, so no method can change what the next one sees."""

    def __len__(self) -> int:
        raise NotImplementedError

    def items(self) -> list[Any]:
        """One object per replicate."""
        raise NotImplementedError

    def stacked(self) -> Any:
        """Arrays whose first axis is the replicate."""
        return _stack(self.items())

    def take(self, positions: slice | np.ndarray) -> "Batch":
        return Listed(self.items()).take(positions)

    def bytes_each(self) -> int:
        return _size(self.items()) // len(self)


class Listed(Batch):
    def __init__(self, items: list[Any]) -> None:
        self._items = items

    def __len__(self) -> int:
        return len(self._items)

    def items(self) -> list[Any]:
        if set(map(type, self._items)) == {np.ndarray}:
            return list(map(np.ndarray.copy, self._items))
        return list(map(private, self._items))

    def take(self, positions: slice | np.ndarray) -> Batch:
        if isinstance(positions, slice):
            return Listed(self._items[positions])
        return Listed([self._items[i] for i in positions])


class Stacked(Batch):
    def __init__(self, data: Any, count: int) -> None:
        self.data, self.count = _map(np.asarray, data), count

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


def private(value: Any) -> Any:
    """A copy that shares nothing that can change."""
    if isinstance(value, np.ndarray):
        return value.copy()
    if type(value) is dict:
        return {key: private(part) for key, part in value.items()}
    if isinstance(value, float | int | str | np.generic):
        return value
    return copy.deepcopy(value)


def overlap(first: Any, second: Any) -> bool:
    """Whether changing the one could change the other."""
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return first.flags.writeable and np.may_share_memory(first, second)
    if first is second:
        return not isinstance(first, float | int | str | np.generic | None)
    if isinstance(first, dict) and isinstance(second, dict):
        return any(map(overlap, first.values(), second.values()))
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        return any(map(overlap, first, second))
    return False


def _is_keyed(data: Any) -> bool:
    return isinstance(data, dict) or hasattr(data, "columns")


def _map(change: Callable[[Any], Any], data: Any) -> Any:
    if _is_keyed(data):
        return {key: _map(change, data[key]) for key in data}
    if isinstance(data, tuple):
        return tuple(_map(change, part) for part in data)
    return change(data)


def _split(data: Any) -> Iterator[Any]:
    if isinstance(data, dict):
        return (dict(zip(data, row, strict=True)) for row in _split(tuple(data.values())))
    if isinstance(data, tuple):
        return zip(*map(_split, data), strict=True)
    return iter(data.copy("C"))


def _stack(items: list[Any]) -> Any:
    first = items[0]
    if _is_keyed(first):
        return {key: _stack([item[key] for item in items]) for key in first}
    if isinstance(first, tuple):
        return tuple(_stack(list(parts)) for parts in zip(*items, strict=True))
    try:
        return np.array(items)
    except ValueError:
        raise InputError(
            "The data differ in shape between replicates, so a vectorized method cannot take "
            "them. Remove `vectorized=True` from the methods."
        ) from None


def _size(data: Any) -> int:
    """Eight bytes a value, whatever its type, so that blocks are the same on every platform."""
    if _is_keyed(data):
        return sum(_size(data[key]) for key in data)
    if isinstance(data, list | tuple):
        return sum(map(_size, data))
    return 8 * int(getattr(data, "size", 1))
