"""Reading back the CSV files that twinsim wrote, with the types that their rows had."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from twinsim.errors import InputError
from twinsim.names import printable
from twinsim.results.schema import COUNTS, FLOATS
from twinsim.results.write import unguarded

MEND = "Restore the file, or run the study again"
_RETURN = "\ufdd0"  # Unicode keeps this for a program's own use.


def read_cells(path: Path, content: bytes) -> dict[str, list[str]]:
    """Each column as text, without the guard against formulas."""
    # Format 1 left a lone carriage return unquoted, and the parser would end a row there.
    content = re.sub(rb"\r(?!\n)", _RETURN.encode(), content)
    # A row must fit in a block, and a message can be of any length.
    reading = pyarrow.csv.ReadOptions(block_size=min(len(content) + 1, 2**30))
    parsing = pyarrow.csv.ParseOptions(newlines_in_values=True)
    try:
        names = pyarrow.csv.open_csv(pa.BufferReader(content), reading, parsing).schema.names
        as_text = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
        table = pyarrow.csv.read_csv(pa.BufferReader(content), reading, parsing, as_text)
    except pa.ArrowException as error:
        raise InputError(f"{path} is damaged: {error!s:.200}. {MEND}.") from None
    return {_text(name): [*map(_text, cells)] for name, cells in table.to_pydict().items()}


def _text(cell: str) -> str:
    return unguarded(cell.replace(_RETURN, "\r"))


def read_rows(
    path: Path, content: bytes, columns: Sequence[str], levels: Mapping[str, Sequence[Any]]
) -> list[dict[str, Any]]:
    """`levels` has the values of each grid and tuning column, which tell "1.10" from 1.1."""
    cells, found = read_cells(path, content), {}
    for name in columns:
        if name not in cells:
            raise InputError(f"{path} has no column `{name}`. {MEND}.")
        parse, values = _parser(name, levels), {}
        for text in dict.fromkeys(cells[name]):
            try:
                values[text] = parse(text)
            except (KeyError, ValueError):
                raise InputError(
                    f"{path}, row {cells[name].index(text) + 2}: `{name}` is {text!r:.60}, which "
                    f"twinsim did not write. {MEND}."
                ) from None
        found[name] = [values[text] for text in cells[name]]
    return [dict(zip(found, row, strict=True)) for row in zip(*found.values(), strict=True)]


def _parser(name: str, levels: Mapping[str, Sequence[Any]]) -> Callable[[str], Any]:
    if name in levels:
        spelt = {printable(str(value)): value for value in levels[name]}
        # Format 1 did not guard text that starts with a guard, so that comes back without one.
        bare = {unguarded(text): value for text, value in spelt.items()}
        return ({"": None} | bare | spelt).__getitem__
    if name in FLOATS | COUNTS:
        return lambda text: number(text) if text else math.nan if name in FLOATS else None
    return str


def number(text: str) -> int | float:
    """A float is never written as digits alone."""
    return int(text) if text.removeprefix("-").isdigit() else float(text)
