"""twinsim's own rows and Arrow tables as data frames."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from twinsim.names import printable
from twinsim.results.replicates import column_type
from twinsim.results.schema import NUMBERS, About

# In the replicates, these columns repeat a few texts, and so become categories.
_REPEATED_TEXT = ["language", "method", "target", "status", "message"]
# These hold text from the user's code, which may not be valid Unicode.
_USERS_TEXT = {"message", "note", "measure", "target"}


def from_rows(table: str, about: About, rows: Sequence[Mapping[Any, Any]]) -> pd.DataFrame:
    """Make the data frame of one of a study's tables, such as "summary"."""
    names = about.columns(table)
    if not rows:
        return pd.DataFrame(
            {name: pd.Series(dtype=float if name in NUMBERS else str) for name in names}
        )
    columns = {}
    for name in names:
        values = [row.get(name) for row in rows]
        is_label = name in about.grid or name in about.tuning
        if is_label and column_type(values) is str:
            values = [None if value is None else str(value) for value in values]
        if name in _USERS_TEXT:
            values = [text and printable(text) for text in values]
        columns[name] = values
    return pd.DataFrame(columns)


def from_batches(batches: Iterable[pa.RecordBatch]) -> pd.DataFrame:
    return pa.Table.from_batches(batches).to_pandas()


def from_parquet(path: Path) -> pd.DataFrame:
    return pq.read_table(path, read_dictionary=_REPEATED_TEXT).to_pandas()
