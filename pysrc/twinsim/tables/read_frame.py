"""A data frame, or anything that holds named columns, as an Arrow table."""

from typing import Any

import pandas as pd
import pyarrow as pa

from twinsim.errors import InputError


def to_arrow(frame: Any, name: str) -> pa.Table:
    """Convert a frame of pandas, polars or Arrow, a dict of columns, or a matrix with names."""
    if isinstance(frame, dict) or getattr(frame, "names", None):
        try:
            frame = pd.DataFrame(frame, columns=getattr(frame, "names", None))
        except ValueError as error:
            raise InputError(f"{name} does not hold columns of one length: {error}.") from None
    if not isinstance(frame, pd.DataFrame):
        if hasattr(frame, "__arrow_c_stream__") and hasattr(frame, "columns"):
            return pa.table(frame)
        raise InputError(f"{name} must be a data frame, but it is a {type(frame).__name__}.")
    columns = [(str(heading), column) for heading, column in frame.items()]
    columns = [*_index_columns(frame), *columns]
    arrays = [_to_array(column) for _, column in columns]
    return pa.table(arrays, names=[heading for heading, _ in columns])


def _index_columns(frame: pd.DataFrame) -> list[tuple[str, pd.Index]]:
    """Return the named levels of the index, or else its row names, if these are not numbers."""
    index = frame.index
    if index.names == [None] and pd.api.types.is_string_dtype(index.dtype):
        return [("", index)]
    return [
        (str(level), index.get_level_values(level))
        for level in index.names
        if level and level not in frame.columns
    ]


def _to_array(column: pd.Series | pd.Index) -> pa.Array:
    try:
        return pa.array(column)
    except (pa.ArrowException, OverflowError):  # It holds objects of several types.
        return pa.array(column.astype("string"))
