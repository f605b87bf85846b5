"""CSV that keeps every digit, and that a spreadsheet cannot mistake for formulas."""

import csv
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, TextIO

from twinsim.names import printable

# Text that looks guarded gets a guard too, so that taking one off always gives the text back.
_FORMULA = re.compile(r"'*[-=+@\t\r]")


def write_csv(file: TextIO, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """Write a header and the rows. Missing keys, None and NaN are empty cells."""
    # The writer quotes a carriage return in a cell only if its own lines end with one. So they do,
    # and each line loses it on its way to the file.
    lines = SimpleNamespace(write=lambda line: file.write(f"{line[:-2]}\n"))
    writer = csv.writer(lines, lineterminator="\r\n")
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return "" if math.isnan(value) else float(value)
    if isinstance(value, str):
        guard = "'" if _FORMULA.match(value) else ""
        return guard + printable(value)
    return value


def unguarded(cell: str) -> str:
    """Return the text of a cell as it was before writing."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
