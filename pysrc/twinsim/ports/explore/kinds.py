"""The kinds of input that `--explore` makes, and the columns of data in a routine's arguments."""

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


def is_measured(column: Any) -> bool:
    """Whether it holds measurements, as opposed to labels, codes or zeros and ones."""
    if not isinstance(column, np.ndarray) or column.dtype.kind not in "iuf":
        return False
    return bool(set(column[column == column].tolist()) - {0, 1})


def kinds_in(args: Mapping[str, Any], given: Mapping[str, Any], names: Iterable[str]) -> set[str]:
    """Which kinds of input the arguments `names` are, apart from their scale."""
    return {
        kind for name in names if is_data(given[name]) for kind in _kinds(args[name], given[name])
    }


def _kinds(value: Any, given: Any) -> Iterator[str]:
    if len(value) != len(given):
        yield from ("lengths", "odd" if len(value) % 2 else "even")
        if len(value) == 1:
            yield "single"
    for column, before in zip(columns_of(value), columns_of(given), strict=True):
        present = [item for item in column.tolist() if item is not None and item == item]
        distinct = len(set(present))
        if len(present) < len(column):
            yield "missing"
        if distinct == 1 and len(present) > 1:
            yield "constant"
        if distinct < len(present) and is_measured(before):
            yield "ties"


def size_of(args: Mapping[str, Any]) -> tuple[int, float]:
    """For putting the smallest input first."""
    cells = sum(value.size for value in args.values() if is_data(value))
    return cells, sum(abs(x) for x in args.values() if isinstance(x, int | float))
