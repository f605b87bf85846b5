"""Fitting a table to a printed page: breaking its text into lines, and its columns into parts.

All widths are in characters.
"""

import re
from collections.abc import Iterable

from twinsim.config import label_math
from twinsim.figures.words import one_line
from twinsim.figures.wrapping import wrapped
from twinsim.report.text_table import Cell, TextTable

LINES_ON_A_PAGE = 36
# This much fits a line of about 15 cm, in each size of type.
_WIDTH_BY_TYPE_SIZE = {r"\small": 92, r"\footnotesize": 100, r"\scriptsize": 112}
_WIDEST_LONG_TABLE = max(_WIDTH_BY_TYPE_SIZE.values())
_WIDEST_FLOAT = 135  # LaTeX then scales it down to the line.
_HEADING_WIDTH = 14  # unless its column is wider
_TEXT_WIDTH = 34
_WIDEST_KEYS = 70  # Keys that are wider together are set in shorter lines.
_COLUMN_GAP = 2


def with_line_breaks(table: TextTable) -> TextTable:
    """Return the table with its text in lines: short ones, if the keys would crowd out numbers."""
    usual = _wrapped_table(table, _HEADING_WIDTH, _TEXT_WIDTH)
    if sum(_widths(usual)[: _key_count(usual)]) <= _WIDEST_KEYS:
        return usual
    return _wrapped_table(table, _HEADING_WIDTH // 2, _TEXT_WIDTH // 2)


def fits_one_page(table: TextTable) -> bool:
    """Return whether the table is short enough to float, counting the lines of wrapped text."""
    return sum(heights(table)) <= LINES_ON_A_PAGE


def heights(table: TextTable) -> list[int]:
    """Return how many lines each row takes."""
    return [1 + max(cell.text.count("\n") for cell in row) for row in table.rows]


def parts(table: TextTable) -> list[TextTable]:
    """Return as many tables as the width needs, each with the keys and its own footnotes."""
    widths = _widths(table)
    room = _WIDEST_FLOAT if fits_one_page(table) else _WIDEST_LONG_TABLE
    keys = list(range(_key_count(table)))
    groups: list[list[int]] = [[]]
    for column in range(len(keys), len(widths)):
        width_with_it = sum(widths[i] for i in [*keys, *groups[-1], column])
        if groups[-1] and width_with_it > room:
            groups.append([])
        groups[-1].append(column)
    return [_with_columns(table, keys + group) for group in groups]


def type_size(table: TextTable) -> str:
    """Return the LaTeX command for the largest type in which the table fits the line."""
    width = sum(_widths(table))
    return next((size for size, room in _WIDTH_BY_TYPE_SIZE.items() if width <= room), r"\tiny")


def _with_columns(table: TextTable, columns: list[int]) -> TextTable:
    rows = [[row[i] for i in columns] for row in table.rows]
    marks = {cell.mark for row in rows for cell in row}
    used = set(",".join(marks).split(","))
    notes = {mark: note for mark, note in table.notes.items() if mark in used}
    return TextTable([table.columns[i] for i in columns], rows, notes)


def _wrapped_table(table: TextTable, heading_width: int, key_width: int) -> TextTable:
    columns, cells_by_column = [], []
    for i, column in enumerate(table.columns):
        cells = table.cells_in(i)
        if column.kind != "number":
            width = key_width if column.kind == "key" else _TEXT_WIDTH
            in_lines = {
                cell: cell._replace(text=_wrapped_text(cell.text, width)) for cell in set(cells)
            }
            cells = [in_lines[cell] for cell in cells]
        heading = _wrapped_text(column.name, max(heading_width, _width(cells)))
        columns.append(column._replace(name=heading))
        cells_by_column.append(cells)
    rows = [list(row) for row in zip(*cells_by_column, strict=True)]
    return TextTable(columns, rows, table.notes)


def _wrapped_text(text: str, width: int) -> str:
    """Return lines of about `width`. A word is broken only at an underscore, or if it is vast."""
    pieces = re.findall(r"[^\s_]+_?", label_math.MARKED.sub("", text))
    longest_piece = max(map(len, pieces), default=0)
    return wrapped(one_line(text), min(max(width, longest_piece), _TEXT_WIDTH))


def _width(cells: Iterable[Cell]) -> int:
    widest = 0
    for cell in set(cells):
        error = f" ({cell.error})" if cell.error else ""
        for line in cell.text.split("\n"):
            widest = max(widest, label_math.length(line + error))
    return widest


def _widths(table: TextTable) -> list[int]:
    return [
        _width([Cell(column.name), *table.cells_in(i)]) + _COLUMN_GAP
        for i, column in enumerate(table.columns)
    ]


def _key_count(table: TextTable) -> int:
    """Return how many of the first columns name a row."""
    for i, column in enumerate(table.columns):
        if column.kind not in ("key", "verdict"):
            return i
    return len(table.columns)
