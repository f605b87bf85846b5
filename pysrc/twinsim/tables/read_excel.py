"""A sheet of an Excel workbook, read by openpyxl."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Sequence
from typing import Any

import openpyxl
import pyarrow as pa

from twinsim.errors import InputError
from twinsim.tables.parts import choose
from twinsim.tables.read_text import LINES_BEFORE_HEADER, fold
from twinsim.tables.table import Table

Rows = dict[int, list[Any]]  # those that are not blank, by their number in the sheet


def read_excel(content: bytes, name: str, wanted: Sequence[str], sheet: str | None) -> Table:
    book = _open(content, name, data_only=True)
    sheets = {each.title: rows for each in book.worksheets if len(rows := _rows(each)) > 1}
    if sheet is None:
        sheets = {k: rows for k, rows in sheets.items() if book[k].sheet_state == "visible"}
    if not wanted and sheet is None:  # A sheet of notes is told from a design by having no numbers.
        sheets = {k: rows for k, rows in sheets.items() if _has_numbers(rows)} or sheets
    tops = {title: _find_header(rows, wanted) for title, rows in sheets.items()}
    headers = {title: [_text(c) or "" for c in sheets[title][top]] for title, top in tops.items()}
    title = choose(name, "sheet", headers, wanted, sheet)
    rows = {number: row for number, row in sheets[title].items() if number > tops[title]}
    shown = f"{name}, sheet {title}"
    if not rows:
        raise InputError(f"{shown} has no rows under its header: {', '.join(headers[title])}.")
    columns = {
        at: cells
        for at, cells in enumerate(zip(*rows.values(), strict=True))
        if headers[title][at] or any(cell is not None for cell in cells)
    }
    if any(None in cells for cells in columns.values()) and _has_formulas(content):
        _refuse_uncomputed(_open(content, name, data_only=False)[title], book[title], shown)
    data = pa.table([*map(_column, columns.values())], names=[headers[title][at] for at in columns])
    return Table(shown, data, lambda row: f"row {list(rows)[row]}")


def _open(content: bytes, name: str, data_only: bool) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # They are about styles and charts.
            return openpyxl.load_workbook(io.BytesIO(content), data_only=data_only)
    except Exception as error:  # On a damaged file, openpyxl lets errors of any kind out.
        raise InputError(
            f"{name} is damaged, has a password, or is not an Excel workbook: {error!s:.200}. "
            "Save it again as .xlsx, or as CSV."
        ) from None


def _rows(sheet: Any) -> Rows:
    rows = {number: list(row) for number, row in enumerate(sheet.values, 1)}
    # A cell that is merged over several rows holds for each of them.
    for merged in sheet.merged_cells.ranges:
        for number in range(merged.min_row, merged.max_row + 1):
            rows[number][merged.min_col - 1] = rows[merged.min_row][merged.min_col - 1]
    return {number: row for number, row in rows.items() if any(map(_text, row))}


def _has_numbers(rows: Rows) -> bool:
    return any(type(cell) in (int, float) for row in rows.values() for cell in row)


def _find_header(rows: Rows, wanted: Sequence[str]) -> int:
    """The row with most of the wanted names, and then most words, so titles are passed over."""

    def rank(number: int) -> tuple[int, int]:
        words = [fold(cell) for cell in rows[number] if isinstance(cell, str)]
        return len({*map(fold, wanted)} & {*words}), len(words)

    return max(list(rows)[:LINES_BEFORE_HEADER], key=rank)


def _has_formulas(content: bytes) -> bool:
    """A look at the raw XML, which spares most workbooks a second, slow reading."""
    with zipfile.ZipFile(io.BytesIO(content)) as parts:
        return any(re.search(rb"<(\w+:)?f[\s>/]", parts.read(name)) for name in parts.namelist())


def _refuse_uncomputed(formulas: Any, values: Any, name: str) -> None:
    """A program that writes a formula leaves its value to Excel, and it would count as missing."""
    for cell in (cell for row in formulas.iter_rows() for cell in row if cell.data_type == "f"):
        stored = values.cell(cell.row, cell.column)
        if stored.value is None and stored.data_type == "n":  # A result of "" has another type.
            raise InputError(
                f"{name}: the formula in {cell.coordinate} has no stored "
                "value. Open the workbook in a spreadsheet program, and save it."
            )


def _column(cells: Sequence[Any]) -> pa.Array:
    kinds = {type(cell) for cell in cells if cell is not None}
    if kinds == {bool}:
        return pa.array(cells)
    if kinds <= {int, float}:  # Excel holds every number as a double.
        return pa.array([None if cell is None else float(cell) for cell in cells], pa.float64())
    return pa.array(map(_text, cells), pa.string())


def _text(cell: Any) -> str | None:
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return None if cell is None else str(cell).strip()
