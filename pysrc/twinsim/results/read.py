"""Reading back the CSV files that twinsim wrote, with the types that their rows had."""

import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from twinsim.errors import InputError
from twinsim.names import printable
from twinsim.results.schema import COUNTS, FLOATS
from twinsim.results.write import unguarded

HOW_TO_REPAIR = "Restore the file, or run the study again"
_CARRIAGE_RETURN = "\ufdd0"  # It stands in for one. Unicode keeps it for a program's own use.

Cells = dict[str, list[str]]  # by column
# The values of each grid and tuning column, which tell the text "1.10" from the number 1.1.
Levels = dict[str, list[Any]]


def read_cells(path: Path, content: bytes) -> Cells:
    """Return each column as text, without the guard against formulas."""
    # Format 1 left a lone carriage return unquoted, and the parser would end a row there.
    content = re.sub(rb"\r(?!\n)", _CARRIAGE_RETURN.encode(), content)
    # A row must fit in a block, and a message can be of any length.
    reading = pyarrow.csv.ReadOptions(block_size=min(len(content) + 1, 2**30))
    parsing = pyarrow.csv.ParseOptions(newlines_in_values=True)
    try:
        names = pyarrow.csv.open_csv(pa.BufferReader(content), reading, parsing).schema.names
        as_text = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
        table = pyarrow.csv.read_csv(pa.BufferReader(content), reading, parsing, as_text)
    except pa.ArrowException as error:
        raise InputError(f"{path} is damaged: {error!s:.200}. {HOW_TO_REPAIR}.") from None
    return {_text(name): list(map(_text, cells)) for name, cells in table.to_pydict().items()}


def _text(cell: str) -> str:
    return unguarded(cell.replace(_CARRIAGE_RETURN, "\r"))


def read_rows(
    path: Path, content: bytes, columns: Sequence[str], levels: Levels
) -> list[dict[str, Any]]:
    """Return the rows of a file with these `columns`. `path` serves only for messages."""
    cells = read_cells(path, content)
    values = []
    for name in columns:
        if name not in cells:
            raise InputError(f"{path} has no column `{name}`. {HOW_TO_REPAIR}.")
        values.append(_parse_column(path, name, cells[name], _parser(name, levels)))
    return [dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True)]


def _parse_column(
    path: Path, name: str, texts: list[str], parse: Callable[[str], Any]
) -> list[Any]:
    values = {}
    for text in dict.fromkeys(texts):
        try:
            values[text] = parse(text)
        except (KeyError, ValueError):
            row = texts.index(text) + 2  # as a spreadsheet counts, with the header as row 1
            raise InputError(
                f"{path}, row {row}: `{name}` is {text!r:.60}, which twinsim did not write. "
                f"{HOW_TO_REPAIR}."
            ) from None
    return [values[text] for text in texts]


def _parser(name: str, levels: Levels) -> Callable[[str], Any]:
    if name in levels:
        written = {printable(str(value)): value for value in levels[name]}
        # Format 1 did not guard text that starts with a guard, so that comes back without one.
        in_format_1 = {unguarded(text): value for text, value in written.items()}
        values = {"": None} | in_format_1 | written
        return lambda text: values[text]
    if name in FLOATS:
        return lambda text: number(text) if text else math.nan
    if name in COUNTS:
        return lambda text: number(text) if text else None
    return str


def number(text: str) -> int | float:
    """Parse a number with the type that it had. A float is never written as digits alone."""
    return int(text) if text.removeprefix("-").isdigit() else float(text)
