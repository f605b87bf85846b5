"""twinsim's own rows and Arrow tables as data frames."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from twinsim.names import printable
from twinsim.results.replicates import column_type
from twinsim.results.schema import COUNTS, FLOATS, About

_NUMBERS = FLOATS | COUNTS
_TEXT = ["language", "method", "target", "status", "message"]


def from_rows(table: str, about: About, rows: Sequence[Mapping[Any, Any]]) -> pd.DataFrame:
    columns = {name: [row.get(name) for row in rows] for name in about.columns(table)}
    if not rows:
        return pd.DataFrame({n: pd.Series(dtype=float if n in _NUMBERS else str) for n in columns})
    for name in {*about.grid, *about.tuning} & set(columns):
        if column_type([value for value in columns[name] if value is not None]) is str:
            columns[name] = [None if value is None else str(value) for value in columns[name]]
    for name in {"message", "note", "measure", "target"} & set(columns):
        columns[name] = [text and printable(text) for text in columns[name]]
    return pd.DataFrame(columns)


def from_batches(batches: Iterable[pa.RecordBatch]) -> pd.DataFrame:
    return pa.Table.from_batches(batches).to_pandas()


def from_parquet(path: Path) -> pd.DataFrame:
    return pq.read_table(path, read_dictionary=_TEXT).to_pandas()
