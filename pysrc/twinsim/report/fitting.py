"""Fitting a table to a printed page: breaking its text into lines, and its columns into parts."""

import re
from collections.abc import Iterable
from itertools import takewhile

from twinsim.config import label_math
from twinsim.figures.wrapping import wrapped
from twinsim.report.tables import Cell, Table

_FLOAT_ROWS = 36  # a longer table has to break across pages
# The characters that fit a line of about 15 cm, in each size of type.
_SIZES = {r"\small": 92, r"\footnotesize": 100, r"\scriptsize": 112}
_WIDEST = max(_SIZES.values())
_WIDEST_FLOAT = 135  # which is then scaled down to the line
_HEAD = 14  # characters in a line of a heading, unless its column is wider
_PARAGRAPH = 34  # in a line of other text
_WIDEST_KEYS = 70  # wider keys are set in shorter lines


def _folded(words: str, width: int) -> str:
    """In lines of about `width` characters. A word is broken only at an underscore, or if vast."""
    pieces = re.findall(r"[^\s_]+_?", label_math.MARKED.sub("", words))
    return wrapped(" ".join(words.split()), min(max([width, *map(len, pieces)]), _PARAGRAPH))


def _wrap(table: Table, head: int, key: int) -> Table:
    """With headings in lines of `head` characters, keys of `key`, and sentences of _PARAGRAPH."""
    columns, by_column = [], []
    for i, column in enumerate(table.columns):
        cells = [row[i] for row in table.rows]
        if column.kind != "number":
            room = key if column.kind == "key" else _PARAGRAPH
            folded = {cell: Cell(_folded(cell.text, room)) for cell in set(cells)}
            cells = [folded[cell] for cell in cells]
        columns.append(column._replace(name=_folded(column.name, max(head, _width(cells)))))
        by_column.append(cells)
    return Table(columns, list(map(list, zip(*by_column, strict=True))), table.notes)


def _width(cells: Iterable[Cell]) -> int:
    """In characters."""
    lines = (
        line + f" ({c.error})" * bool(c.error) for c in set(cells) for line in c.text.split("\n")
    )
    return max(map(label_math.length, lines), default=0)


def _widths(table: Table) -> list[int]:
    return [
        _width([Cell(column.name), *(row[i] for row in table.rows)]) + 2
        for i, column in enumerate(table.columns)
    ]


def _keys(table: Table) -> list[int]:
    """The first columns, which name a row."""
    kinds = [column.kind for column in table.columns]
    return list(takewhile(lambda i: kinds[i] in ("key", "verdict"), range(len(kinds))))


def fitted(table: Table) -> Table:
    """With its text in lines: short ones, if the keys would leave the numbers no room."""
    usual = _wrap(table, _HEAD, _PARAGRAPH)
    is_crowded = sum(_widths(usual)[: len(_keys(usual))]) > _WIDEST_KEYS
    return _wrap(table, _HEAD // 2, _PARAGRAPH // 2) if is_crowded else usual


def floats(table: Table) -> bool:
    """Whether it fits on one page, counting the lines of wrapped text."""
    return sum(1 + max(cell.text.count("\n") for cell in row) for row in table.rows) <= _FLOAT_ROWS


def parts(table: Table) -> list[Table]:
    """As many as its width needs, each with the keys and its own footnotes."""
    widths, keys = _widths(table), _keys(table)
    groups = [list(keys)]
    room = _WIDEST_FLOAT if floats(table) else _WIDEST
    for i in range(len(keys), len(widths)):
        if len(groups[-1]) > len(keys) and sum(widths[j] for j in [*groups[-1], i]) > room:
            groups.append(list(keys))
        groups[-1].append(i)
    found = []
    for group in groups:
        rows = [[row[i] for i in group] for row in table.rows]
        used = {mark for row in rows for cell in row if cell.mark for mark in cell.mark.split(",")}
        notes = {mark: note for mark, note in table.notes.items() if mark in used}
        found.append(Table([table.columns[i] for i in group], rows, notes))
    return found


def type_size(table: Table) -> str:
    width = sum(_widths(table))
    return next((size for size, room in _SIZES.items() if width <= room), r"\tiny")
