"""A user's table from a data frame, or from a file of any kind that twinsim reads.

Each reader but that of text is imported when it is needed, since its library is slow to load.
"""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa

from twinsim.errors import InputError
from twinsim.tables.read_text import read_text
from twinsim.tables.table import InputTable

WORKBOOKS = (".xlsx", ".xlsm")
_WORKSPACES = (".rda", ".rdata")


def read_table(
    source: Any, wanted: Sequence[str] = (), sheet: str | None = None, object: str | None = None
) -> InputTable:
    """Read a path or a data frame.

    The `wanted` columns help to find the header, and the `sheet` or `object` if none is named.
    """
    path = Path(source).expanduser() if isinstance(source, str | PathLike) else None
    name = str(path or "The data frame")
    suffix = (path.suffix or path.name).lower() if path else ""  # R's own is just `.RData`.
    for key, part, kinds in (("sheet", sheet, WORKBOOKS), ("object", object, _WORKSPACES)):
        if part is not None and suffix not in kinds:
            raise InputError(f"{name} has no {key}s, as {kinds[0]} files do. Leave out `{key}`.")
    if path is None:
        from twinsim.tables.read_frame import to_arrow

        return InputTable(name, to_arrow(source, name))
    try:
        return _read_file(path, suffix, wanted, sheet, object)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}.") from None


def _read_file(
    path: Path, suffix: str, wanted: Sequence[str], sheet: str | None, object: str | None
) -> InputTable:
    if suffix in (".rds", *_WORKSPACES):
        from twinsim.tables.read_r import read_saved

        return read_saved(path, suffix in _WORKSPACES, wanted, object)
    name, content = str(path), path.read_bytes()
    if content.startswith(b"PAR1"):
        from pyarrow.parquet import ParquetFile

        return InputTable(name, ParquetFile(pa.BufferReader(content)).read())
    if suffix in WORKBOOKS:
        from twinsim.tables.read_excel import read_excel

        return read_excel(content, name, wanted, sheet)
    if suffix == ".dta":
        from twinsim.tables.read_stata import read_stata

        return read_stata(content, name)
    if suffix == ".gz":
        content = pa.input_stream(pa.BufferReader(content), compression="gzip").read()
    return read_text(content, name, wanted)
