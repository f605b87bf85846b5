"""Smaller and plainer forms of an input, to try in turn once it has failed."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from twinsim.ports.explore.inputs import Inputs
from twinsim.ports.explore.kinds import (
    columns_of,
    is_data,
    is_measured,
    rows_of,
    size_of,
    with_columns,
)

_MOST_ROWS_ONE_BY_ONE = 12


def smaller(args: Mapping[str, Any], inputs: Inputs) -> Iterator[dict[str, Any]]:
    """Yield inputs that are one step smaller, the largest steps first."""
    given, size = inputs.given, size_of(args)
    for name in (name for name in args if name not in given):
        yield {key: value for key, value in args.items() if key != name}
    for names in inputs.resizable:
        for length in dict.fromkeys(len(args[name]) for name in names):
            as_long = [name for name in names if len(args[name]) == length]
            for rows in _fewer_rows(length):
                yield {**args, **{name: rows_of(args[name], rows) for name in as_long}}
    for name in (name for name in args if name in inputs.varied):
        for value in _plainer(args[name], given.get(name)):
            if size_of(changed := {**args, name: value}) < size:
                yield changed


def _fewer_rows(length: int) -> Iterator[np.ndarray]:
    """Yield the rows to keep: first a half, then ever more."""
    rows, cut = np.arange(length), length // 2
    while cut:
        yield rows[:-cut]
        yield rows[cut:]
        cut //= 2
    for row in range(1, length - 1) if length <= _MOST_ROWS_ONE_BY_ONE else ():
        yield np.delete(rows, row)


def _plainer(value: Any, given: Any) -> Iterator[Any]:
    if type(value) is int:
        yield from (x for x in (1, 2, 3, value // 2, value - 1) if 0 < x < value)
    elif isinstance(value, float) and isinstance(given, float):
        yield given
    elif is_data(value):
        for change in (_ranks, np.round):
            columns = [change(x) if is_measured(x) else x for x in columns_of(value)]
            yield with_columns(value, columns)


def _ranks(column: np.ndarray) -> np.ndarray:
    """Return 1, 2, 3 and so on in place of the values, with their order and their ties."""
    ranks = np.unique(column, return_inverse=True)[1] + 1
    return np.where(np.isfinite(column), ranks, column).astype(column.dtype)
