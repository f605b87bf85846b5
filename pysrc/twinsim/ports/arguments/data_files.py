"""The data frame that `NAME=@FILE` stands for."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from twinsim.tables import cells
from twinsim.tables.read import read_table
from twinsim.tables.table import InputTable

_LOGICALS = dict.fromkeys(("TRUE", "True", "true"), True)
_LOGICALS |= dict.fromkeys(("FALSE", "False", "false"), False)
_MISSING_AMONG_TEXT = (None, "NA", "NaN", "nan", "N/A", "#N/A")


def read_frame(file: str) -> pd.DataFrame:
    """Read a table, with the types that `read.csv` and `pd.read_csv` would agree on.

    As there, a single cell that is no number, such as `3+`, makes its whole column text.
    """
    table = read_table(file)
    names = [table.find(name) for name in table.data.column_names if name]
    numbers = table.numbers([name for name in names if _holds_numbers(table, name)])
    columns = {
        name: _whole_if_all_are(numbers[name]) if name in numbers else _labels(table, name)
        for name in names
    }
    return pd.DataFrame(columns, _row_names(table))


def _holds_numbers(table: InputTable, name: str) -> bool:
    column = table.data[name]
    if cells.is_text(column):
        text = cells.tidied(column)
        return bool((cells.matching(text, cells.ANY_NUMBER) == cells.present(text)).all())
    kinds = (pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal, pa.types.is_null)
    return any(is_kind(column.type) for is_kind in kinds)


def _whole_if_all_are(values: np.ndarray) -> np.ndarray:
    is_whole = (abs(values) < 2**31).all() and not (values % 1).any()
    return values.astype(int) if is_whole else np.array(values)


def _labels(table: InputTable, name: str) -> Any:
    """Read a column that is not numbers: as a factor, as logicals, or as text."""
    labels = table.labels(name)
    values = [None if value in _MISSING_AMONG_TEXT else value for value in labels.by_row()]
    if pa.types.is_dictionary(table.data[name].type):
        return pd.Categorical(values, [level for level in labels.values if level is not None])
    texts = [None if value is None else str(value) for value in values]
    if all(text is None or text in _LOGICALS for text in texts):
        return [_LOGICALS.get(text or "") for text in texts]
    return texts


def _row_names(table: InputTable) -> list[Any] | None:
    """Return the column with no heading, unless it only numbers the rows or is empty."""
    if "" not in table.data.column_names:
        return None
    names = table.labels(table.find("")).by_row()
    has_words = any(isinstance(name, str) and not name.isdigit() for name in names)
    return names if has_words else None
