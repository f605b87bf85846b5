"""A user's table from a data frame, or from a file of any kind that twinsim reads."""

from collections.abc import Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa

from twinsim.errors import CodeError, InputError
from twinsim.tables.parts import choose
from twinsim.tables.read_text import read_delimited
from twinsim.tables.table import Table

_WORKBOOKS = (".xlsx", ".xlsm")
_WORKSPACES = (".rda", ".rdata")


def read_table(
    source: Any, wanted: Sequence[str] = (), sheet: str | None = None, object: str | None = None
) -> Table:
    """`wanted` columns help to find the header, and the `sheet` or `object` if none is named."""
    path = Path(source).expanduser() if isinstance(source, str | PathLike) else None
    name = str(path or "The data frame")
    suffix = (path.suffix or path.name).lower() if path else ""  # R's own is just `.RData`.
    for key, part, kinds in (("sheet", sheet, _WORKBOOKS), ("object", object, _WORKSPACES)):
        if part is not None and suffix not in kinds:
            raise InputError(f"{name} has no {key}s, as {kinds[0]} files do. Leave out `{key}`.")
    if path is None:
        return Table(name, _from_frame(source, name))
    try:
        if suffix in (".rds", *_WORKSPACES):
            return _read_with_r(path, suffix in _WORKSPACES, wanted, object)
        content = path.read_bytes()
        if content.startswith(b"PAR1"):
            from pyarrow.parquet import ParquetFile

            return Table(name, ParquetFile(pa.BufferReader(content)).read())
        if suffix == ".gz":
            content = pa.input_stream(pa.BufferReader(content), compression="gzip").read()
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}.") from None
    if suffix in _WORKBOOKS:
        from twinsim.tables.read_excel import read_excel

        return read_excel(content, name, wanted, sheet)
    if suffix == ".dta":
        from twinsim.tables.read_stata import read_stata, value_labels

        data = _from_frame(read_stata(content, name), name)
        return Table(name, data, value_labels=partial(value_labels, content, name))
    return Table(name, *read_delimited(content, name, wanted))


def _read_with_r(path: Path, several: bool, wanted: Sequence[str], given: str | None) -> Table:
    from twinsim.r.session import RSession

    path.stat()  # a missing file need not wait for R
    name, chosen = str(path), None
    with RSession() as r:
        try:
            if several:
                tables = dict(r.call("saved_tables", path))
                chosen = choose(name, "object", tables, wanted, given)
                name += f", object {chosen}"
            saved = r.call("read_saved_table", path, chosen)
        except CodeError as error:
            own, other = ("save()", "saveRDS()") if several else ("saveRDS()", "save()")
            mend = f"If it is from {other}, name it {'.rds' if several else '.rda'}"
            raise InputError(f"{path} is not a file from {own}. {mend}. R says:\n{error}") from None
    return Table(name, _from_frame(saved["table"], name), unread=dict(saved["unread"]))


def _from_frame(frame: Any, name: str) -> pa.Table:
    import pandas as pd

    if isinstance(frame, dict) or getattr(frame, "names", None):
        try:
            frame = pd.DataFrame(frame, columns=getattr(frame, "names", None))
        except ValueError as error:
            raise InputError(f"{name} does not hold columns of one length: {error}.") from None
    if not isinstance(frame, pd.DataFrame):
        if hasattr(frame, "__arrow_c_stream__") and hasattr(frame, "columns"):
            return pa.table(frame)
        raise InputError(f"{name} must be a data frame, but it is a {type(frame).__name__}.")
    frame = frame.reset_index([n for n in frame.index.names if n and n not in frame.columns])
    arrays = []
    for _, column in frame.items():
        try:
            arrays.append(pa.array(column))
        except (pa.ArrowException, OverflowError):  # objects of several types
            arrays.append(pa.array(column.astype("string")))
    return pa.table(arrays, names=[str(name) for name in frame.columns])
