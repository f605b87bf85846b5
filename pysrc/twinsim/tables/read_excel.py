"""A sheet of an Excel workbook, read by openpyxl."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Sequence
from typing import Any, NamedTuple

import openpyxl
import pyarrow as pa
from openpyxl.worksheet.cell_range import CellRange

from twinsim.errors import InputError
from twinsim.tables.header import LINES_BEFORE_HEADER
from twinsim.tables.parts import choose
from twinsim.tables.spelling import count_shared
from twinsim.tables.table import InputTable

Rows = dict[int, list[Any]]  # those that are not blank, by their number in the sheet


class _Uncomputed(NamedTuple):
    """Stands in a cell whose formula no spreadsheet program has computed yet."""

    coordinate: str


def read_excel(content: bytes, name: str, wanted: Sequence[str], sheet: str | None) -> InputTable:
    """Read the `sheet`, or else the visible one that has the `wanted` columns."""
    book = _open(content, name, data_only=True)
    uncomputed = _uncomputed_formulas(content, name, book)
    sheets = {each.title: _rows(each, uncomputed.get(each.title, [])) for each in book.worksheets}
    sheets = {title: rows for title, rows in sheets.items() if len(rows) > 1}
    if sheet is None:
        sheets = {
            title: rows for title, rows in sheets.items() if book[title].sheet_state == "visible"
        }
    if sheet is None and not wanted:  # A sheet of notes is told from a table by having no numbers.
        sheets = {title: rows for title, rows in sheets.items() if _has_numbers(rows)} or sheets
    tops = {title: _find_header(book[title], rows, wanted) for title, rows in sheets.items()}
    headers = {title: _headings(sheets[title][top]) for title, top in tops.items()}
    title = choose(name, "sheet", headers, wanted, sheet)
    body = {number: row for number, row in sheets[title].items() if number > tops[title]}
    return _table(f"{name}, sheet {title}", headers[title], body)


def _table(name: str, headings: list[str], body: Rows) -> InputTable:
    if not body:
        raise InputError(f"{name} has no rows under its header: {', '.join(headings)}.")
    for row in body.values():
        for cell in row:
            if isinstance(cell, _Uncomputed):
                raise InputError(
                    f"{name}: the formula in {cell.coordinate} has no stored value. Open the "
                    "workbook in a spreadsheet program, recalculate it, and save it."
                )
    names, arrays = [], []
    for heading, cells in zip(headings, zip(*body.values(), strict=True), strict=True):
        if heading or any(cell is not None for cell in cells):
            names.append(heading)
            arrays.append(_to_array(cells))
    numbers = list(body)
    return InputTable(
        name,
        pa.table(arrays, names=names),
        place=lambda row: f"row {numbers[row]}",
        empty_rows=numbers[-1] - numbers[0] + 1 - len(numbers),
    )


def _open(content: bytes, name: str, data_only: bool) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # They are about styles and charts.
            return openpyxl.load_workbook(io.BytesIO(content), data_only=data_only)
    except Exception as error:  # On a damaged file, openpyxl lets errors of any kind out.
        raise InputError(
            f"{name} is damaged, has a password, or is not an Excel workbook: {error!s:.200}. "
            "Save it again as .xlsx, or as CSV."
        ) from None


def _uncomputed_formulas(content: bytes, name: str, values: Any) -> dict[str, list[Any]]:
    """Find the cells of each sheet whose formula has no true value in the workbook `values`.

    A program that writes a formula leaves its value to Excel. It stores nothing, or it stores 0
    and asks for everything to be computed when the workbook is opened.
    """
    # A look at the raw XML spares most workbooks a second, slow reading.
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = [archive.read(part) for part in archive.namelist()]
    if not any(re.search(rb"<(\w+:)?f[\s>/]", part) for part in parts):
        return {}
    zeros_stand_in = any(re.search(rb'fullCalcOnLoad="(1|true)"', part) for part in parts)

    def is_uncomputed(sheet: Any, cell: Any) -> bool:
        stored = values[sheet.title].cell(cell.row, cell.column)
        if stored.data_type != "n":  # A result of "" is None too, but has the type of text.
            return False
        return stored.value is None or (zeros_stand_in and stored.value == 0)

    return {
        sheet.title: [
            cell
            for row in sheet.iter_rows()
            for cell in row
            if cell.data_type == "f" and is_uncomputed(sheet, cell)
        ]
        for sheet in _open(content, name, data_only=False).worksheets
    }


def _rows(sheet: Any, uncomputed: list[Any]) -> Rows:
    rows = {number: list(row) for number, row in enumerate(sheet.values, 1)}
    for cell in uncomputed:
        rows[cell.row][cell.column - 1] = _Uncomputed(cell.coordinate)
    # A cell that is merged over several rows holds for each of them.
    for merged in sheet.merged_cells.ranges:
        column = merged.min_col - 1
        for number in range(merged.min_row + 1, merged.max_row + 1):
            rows[number][column] = rows[merged.min_row][column]
    # A table that was made with Excel's "Format as Table" says whether it ends in totals.
    for table in sheet.tables.values():
        area = CellRange(table.ref)
        if table.totalsRowCount and area.max_row in rows:
            rows[area.max_row][area.min_col - 1 : area.max_col] = [None] * area.size["columns"]
    return {number: row for number, row in rows.items() if any(map(_text, row))}


def _has_numbers(rows: Rows) -> bool:
    return any(type(cell) in (int, float) for row in rows.values() for cell in row)


def _find_header(sheet: Any, rows: Rows, wanted: Sequence[str]) -> int:
    """Find the row with most of the wanted names, and then most words, to pass over titles.

    Where headings are merged over several rows, the header is the last of these.
    """

    def rank(number: int) -> tuple[int, int]:
        words = [cell for cell in rows[number] if isinstance(cell, str)]
        return count_shared(wanted, words), len(words)

    best = max(list(rows)[:LINES_BEFORE_HEADER], key=rank)
    ends = [
        merged.max_row
        for merged in sheet.merged_cells.ranges
        if merged.min_row <= best <= merged.max_row and rows[best][merged.min_col - 1] is not None
    ]
    return max(ends, default=best)


def _headings(row: list[Any]) -> list[str]:
    return [_text(cell) or "" for cell in row]


def _to_array(cells: Sequence[Any]) -> pa.Array:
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
