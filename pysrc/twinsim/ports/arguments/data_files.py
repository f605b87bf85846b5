"""The data frame that `NAME=@FILE` stands for."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from twinsim.tables.read import Table, read_table

_TRUE, _FALSE = ("TRUE", "True", "true"), ("FALSE", "False", "false")
_MISSING = (None, "NA", "NaN", "nan", "N/A", "#N/A")


def read_frame(file: str) -> pd.DataFrame:
    """Columns get the types that `read.csv` and `pd.read_csv` would agree on."""
    table = read_table(file)
    names = [table.find(name) for name in table.data.column_names]
    plain = {name for name in names if name and _are_plain_numbers(table, name)}
    cells = {name: [] if name in plain else _cells(table, name) for name in names}
    # A column with no name holds write.csv's row names, or follows a separator at each line's end.
    labels = cells.pop("", [])
    has_labels = any(isinstance(label, str) and not label.isdigit() for label in labels)
    numeric = [name for name, x in cells.items() if name in plain or _are_numbers(table, name, x)]
    numbers = table.numbers(numeric)
    columns = {
        name: _whole_if_all_are(numbers[name]) if name in numbers else _labels(table, name, column)
        for name, column in cells.items()
    }
    return pd.DataFrame(columns, labels if has_labels else None)


def _cells(table: Table, name: str) -> list[Any]:
    codes, values = table.labels(name)
    return [None if values[code] in _MISSING else values[code] for code in codes]


def _are_plain_numbers(table: Table, name: str) -> bool:
    """Most columns of numbers are told at once, without reading each cell."""
    column = table.data[name]
    kinds = pa.types.is_string, pa.types.is_floating, pa.types.is_integer
    if not any(is_kind(column.type) for is_kind in kinds) or table.value_labels(name):
        return False
    like = pc.match_substring_regex(column.cast(pa.string()), r"^-?\d+(\.\d+)?([eE][-+]?\d+)?$")
    return (pc.sum(like).as_py() or 0) > len(column) / 2


def _are_numbers(table: Table, name: str, cells: list[Any]) -> bool:
    """If most are, then a stray word among them is an error, and does not make them all text."""
    kind = table.data[name].type
    if pa.types.is_dictionary(kind) or pa.types.is_boolean(kind) or pa.types.is_temporal(kind):
        return False
    present = [str(cell) for cell in cells if cell is not None]
    number = re.compile(r"[-+−]?[\d.,'\s]*\d\.?([eE][-+]?\d+)?|-?inf", re.I)
    like = sum(bool(number.fullmatch(text)) for text in present)
    return like > len(present) / 2 or not present


def _whole_if_all_are(values: np.ndarray) -> np.ndarray:
    is_whole = (abs(values) < 2**31).all() and not (values % 1).any()
    return values.astype(int) if is_whole else np.array(values)


def _labels(table: Table, name: str, cells: list[Any]) -> Any:
    if pa.types.is_dictionary(table.data[name].type):
        levels = [level for level in table.labels(name).values if level is not None]
        return pd.Categorical(cells, levels)
    if all(cell is None or str(cell) in _TRUE + _FALSE for cell in cells):
        return [cell if cell is None else str(cell) in _TRUE for cell in cells]
    return [cell if cell is None else str(cell) for cell in cells]
