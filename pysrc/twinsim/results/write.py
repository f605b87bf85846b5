"""CSV that keeps every digit, and that a spreadsheet cannot mistake for formulas."""

import csv
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TextIO

from twinsim.names import printable


def write_csv(file: TextIO, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """Missing keys, None and NaN are empty cells."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return "" if math.isnan(value) else float(value)
    if isinstance(value, str):
        return "'" * value.startswith(("=", "+", "-", "@", "\t", "\r")) + printable(value)
    return value
