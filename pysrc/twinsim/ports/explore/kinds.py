"""The kinds of input that `--explore` makes, and the columns of data in a routine's arguments."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from twinsim.ports.arguments.data import is_pandas

KINDS = {
    "ties": "ties",
    "missing": "missing values",
    "constant": "constants",
    "single": "one element",
    "lengths": "other lengths",
    "odd": "odd lengths",
    "even": "even lengths",
    "scales": "extreme scales",
    "unequal": "unequal lengths",
    "empty": "no elements",
    "bounds": "values out of bounds",
    "options": "options that were not given",
}
# How far each kind is from an ordinary input. Failures are reported in this order.
ODDNESS = {
    "ties": 1,
    "missing": 2,
    "constant": 2,
    "bounds": 2,
    "single": 2,
    "scales": 3,
    "empty": 3,
}


def is_data(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim in (1, 2) and value.size > 0 and value.dtype.kind in "biufUO"
    return is_pandas(value, "DataFrame", "Series", "Categorical") and value.size > 0


def columns_of(value: Any) -> list[Any]:
    """Each as a NumPy vector or a Categorical."""
    if is_pandas(value, "DataFrame"):
        return [column for _, series in value.items() for column in columns_of(series)]
    if is_pandas(value, "Series"):
        if is_pandas(value.array, "Categorical"):
            return [value.array]
        if isinstance(value.dtype, np.dtype) and value.dtype != object:
            return [value.to_numpy()]
        numeric = value.dtype.kind in "iuf"
        return [value.to_numpy(float if numeric else object, na_value=np.nan if numeric else None)]
    return list(value.T) if value.ndim == 2 else [value]


def with_columns(value: Any, columns: list[Any]) -> Any:
    """A value of the same kind as `value`, made of other columns."""
    if is_pandas(value, "DataFrame"):
        return type(value)(dict(zip(value.columns, columns, strict=True)))
    if is_pandas(value, "Series"):
        return type(value)(columns[0], name=value.name)
    return np.column_stack(columns) if value.ndim == 2 else columns[0]


def rows_of(value: Any, rows: np.ndarray) -> Any:
    return with_columns(value, [column[rows] for column in columns_of(value)])


def is_measured(column: Any) -> bool:
    """Whether it holds measurements, as opposed to labels, codes or zeros and ones."""
    if not isinstance(column, np.ndarray) or column.dtype.kind not in "iuf":
        return False
    return bool(set(column[column == column].tolist()) - {0, 1})


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def is_share(numbers: np.ndarray) -> bool:
    """Return whether numbers look like probabilities, as opposed to zeros and ones."""
    return bool(((numbers >= 0) & (numbers <= 1)).all() and (numbers % 1).any())


def finite_in(value: Any) -> np.ndarray:
    numbers = np.ravel(np.asarray(value, float))
    return numbers[np.isfinite(numbers)]


def is_within_bounds(value: Any, given: Any) -> bool:
    """Return whether numbers have the signs of the given ones, and are shares if those are."""
    new, old = finite_in(value), finite_in(given)
    if not (new.size and old.size):
        return True
    if old.min() > 0:
        has_signs = new.min() > 0
    elif old.max() < 0:
        has_signs = new.max() < 0
    else:
        has_signs = old.min() < 0 or new.min() >= 0
    return bool(has_signs and (new.max() <= 1 or not is_share(old)))


def kinds_in(args: Mapping[str, Any], given: Mapping[str, Any], names: Iterable[str]) -> set[str]:
    """Return the kinds of input that `args` are, where `names` differ from the `given` ones."""
    kinds = set[str]()
    data = [name for name, value in given.items() if is_data(value)]
    for name in names:
        if name not in given:
            kinds.add("options")
        elif name in data:
            kinds.update(_kinds_of_data(args[name], given[name]))
        elif is_number(given[name]):
            kinds.update(_kinds_of_numbers(args[name], given[name]))
            # With no data, a whole number is most likely the length of some.
            if not data and type(given[name]) is type(args[name]) is int:
                kinds.update(_kinds_of_length(args[name]) - {"empty"})
    for one, other in itertools.combinations(data, 2):
        if len(given[one]) == len(given[other]) and len(args[one]) != len(args[other]):
            kinds.add("unequal")
    return kinds


def _kinds_of_length(length: int) -> set[str]:
    kinds = {"lengths", "odd" if length % 2 else "even"}
    return kinds | {0: {"empty"}, 1: {"single"}}.get(length, set())


def _kinds_of_numbers(value: Any, given: Any) -> Iterator[str]:
    if not is_within_bounds(value, given):
        yield "bounds"
    new, old = (abs(finite_in(x)).max(initial=0) for x in (value, given))
    if new and old and not 1e-4 < new / old < 1e4:
        yield "scales"


def _kinds_of_data(value: Any, given: Any) -> Iterator[str]:
    if len(value) != len(given):
        yield from _kinds_of_length(len(value))
    for column, before in zip(columns_of(value), columns_of(given), strict=True):
        present = [item for item in column.tolist() if item is not None and item == item]
        distinct = len(set(present))
        if len(present) < len(column):
            yield "missing"
        if distinct == 1 and len(present) > 1:
            yield "constant"
        if is_measured(before):
            yield from _kinds_of_numbers(column, before)
            if distinct < len(present):
                yield "ties"


def oddness(kinds: Iterable[str]) -> int:
    """Return how far an input of these kinds is from an ordinary one, which gets 0."""
    return max((ODDNESS.get(kind, 0) for kind in kinds), default=0)


def cells_in(args: Mapping[str, Any]) -> int:
    return sum(value.size for value in args.values() if is_data(value))


def size_of(args: Mapping[str, Any]) -> tuple[int, int, float]:
    """Return a key that puts the smallest and plainest input first."""
    columns = [x for value in args.values() if is_data(value) for x in columns_of(value)]
    numbers = [*filter(is_measured, columns), *filter(is_number, args.values())]
    values = np.concatenate([[], *map(finite_in, numbers)])
    # A fraction is less plain than any small whole number.
    return cells_in(args), len(args), float(np.sum(abs(values) + 100 * (values % 1 != 0)))
