"""twinsim's own rows and Arrow tables as data frames."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from twinsim.results import About

_TEXT = ["language", "method", "target", "status", "message"]


def from_rows(table: str, about: About, rows: Sequence[Mapping[Any, Any]]) -> pd.DataFrame:
    return pd.DataFrame({name: [row.get(name) for row in rows] for name in about.columns(table)})


def from_batches(batches: Iterable[pa.RecordBatch]) -> pd.DataFrame:
    return pa.Table.from_batches(batches).to_pandas()


def from_parquet(path: Path) -> pd.DataFrame:
    return pq.read_table(path, read_dictionary=_TEXT).to_pandas()
