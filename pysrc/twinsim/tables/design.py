"""A table whose rows are scenarios.

Each cell has its own type, as in the config: `10`, `Inf` and `all` may share a column.
"""

import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from twinsim.errors import InputError
from twinsim.tables.cells import spells_number
from twinsim.tables.read import WORKBOOKS, read_table
from twinsim.tables.spelling import fold
from twinsim.tables.table import InputTable

_WORDS = {"true": True, "false": False, "inf": math.inf, "+inf": math.inf, "-inf": -math.inf}
_ROW_NAMES = r"|Unnamed: 0|\.\.\.1"  # as R, pandas and readr head them
_NOT_APPLICABLE = r"NA|<NA>|(?i:n/a)"
_NO_VALUE = r"|(?i:nan)|\.|#[A-Z/0]+[!?]?"  # The last are a spreadsheet's errors.
_NEAR_NUMBER = r"(?!\d+$)[\W\d]*\d[\W\d]*|.* \d*[.,]\d+|\d*[.,]\d+ .*"  # (0.5), 5- or about 0.5
_PERCENT_OR_FRACTION = r"[-+]?[\d.,]+ ?(%|/ ?[\d.,]+)"


def read_design(path: Path) -> list[dict[str, Any]]:
    """Return a dict for each scenario. A value that does not apply, written NA, is None."""
    table = read_table(path)
    names = table.data.column_names
    for position, name in enumerate(names[1:], 1):
        if not name and any(str(cell or "").strip() for cell in table.data[position].to_pylist()):
            raise InputError(
                f"{table.name}: column {position + 1} has values, but no heading. Name it."
            )
    # A cell of a text file or a sheet may be empty by oversight. Other formats store an NA as such.
    stores_na = not table.separator and path.suffix.lower() not in WORKBOOKS
    names = [name for name in names if not re.fullmatch(_ROW_NAMES, name)]
    columns = {name: _column(table, table.find(name), stores_na) for name in names}
    if not columns or any(map(spells_number, columns)) or not len(table.data):
        raise InputError(f"{table.name} needs a row of headings, and then a row per scenario.")
    _refuse_further_headings(table, columns)
    _refuse_total(table, columns)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _column(table: InputTable, name: str, stores_na: bool) -> list[Any]:
    cells = table.labels(name).by_row()
    if stores_na:
        cells = ["NA" if cell is None else cell for cell in cells]
    texts = ["" if cell is None else str(cell) for cell in cells]
    problem = "but every scenario needs a value. Write one, or NA if none applies"
    table.refuse(name, _matching(texts, _NO_VALUE), problem)
    problem = "which would be text. Write the number out, as 0.25"
    table.refuse(name, _matching(texts, _PERCENT_OR_FRACTION), problem)
    applies = ~_matching(texts, _NOT_APPLICABLE)
    if {text for text, used in zip(texts, applies, strict=True) if used} == {"T", "F"}:
        return [{"T": True, "F": False}.get(text) for text in texts]

    numbers = _spelt_numbers(table, name, cells)
    if numbers:
        is_word = np.array([row not in numbers for row in range(len(cells))])
        slips = is_word & _matching(texts, _NEAR_NUMBER)
        table.refuse(name, slips, "among numbers. Write it as a plain number")
    values = [
        numbers.get(row, _WORDS.get(texts[row].lower(), cell)) for row, cell in enumerate(cells)
    ]
    _refuse_versions(table, name, values, texts)
    return [value if used else None for value, used in zip(values, applies, strict=True)]


def _matching(texts: list[str], pattern: str) -> np.ndarray:
    return np.array([re.fullmatch(pattern, text) is not None for text in texts], bool)


def _spelt_numbers(table: InputTable, name: str, cells: list[Any]) -> dict[int, Any]:
    """Read those cells that are text which spells a number, and return them by their row."""
    spelt = [cell if isinstance(cell, str) and spells_number(cell) else None for cell in cells]
    # The rest of the table stays, since it tells what a comma means.
    position = table.data.column_names.index(name)
    data = table.data.set_column(position, name, pa.array(spelt, pa.string()))
    without_words = replace(table, data=data, value_labels=lambda _: None)
    numbers = without_words.numeric_labels(name, keep_versions=False).by_row()
    return {row: number for row, number in enumerate(numbers) if number is not None}


def _refuse_versions(table: InputTable, name: str, values: list[Any], texts: list[str]) -> None:
    """Stop where 1.1 and 1.10 share a column: they may be one number, or two versions."""
    first_spelling: dict[float, str] = {}
    for row, (value, text) in enumerate(zip(values, texts, strict=True)):
        if isinstance(value, float) and re.fullmatch(r"\d+\.\d+", text):
            earlier = first_spelling.setdefault(value, text)
            if earlier != text:
                problem = (
                    f"the same number as {earlier!r} above. If one value is meant, write both "
                    f"alike; if two, make them text, as v{earlier} and v{text}"
                )
                table.refuse(name, np.arange(len(values)) == row, problem)


def _refuse_further_headings(table: InputTable, columns: dict[str, list[Any]]) -> None:
    """Stop at a row that repeats the headings, or a first row of units or descriptions.

    The first row is such a one if it has the only word of each column of numbers.
    """
    problem = (
        "so the row looks like a second header. Remove it, or move it down if it is a scenario"
    )
    numeric = {
        name: values
        for name, values in columns.items()
        if len(values) > 1 and _are_numbers(values[1:])
    }
    if len(numeric) > 1 and all(isinstance(values[0], str) for values in numeric.values()):
        table.refuse(next(iter(numeric)), np.array([True]), problem)
    is_heading = [
        [fold(str(value)) == fold(name) for value in values] for name, values in columns.items()
    ]
    table.refuse(
        next(iter(columns)), np.all(is_heading, axis=0), "as in the header. Remove the row"
    )


def _refuse_total(table: InputTable, columns: dict[str, list[Any]]) -> None:
    """Stop at a last row that has a word, and in each column of numbers the sum of the others.

    Designs are round numbers, so this needs three rows above it, and two such columns.
    """
    count = len(table.data)
    numeric = [values for values in columns.values() if _are_numbers(values[:-1])]
    labelled = [name for name, values in columns.items() if isinstance(values[-1], str)]
    sums = [
        math.isclose(values[-1], sum(values[:-1])) for values in numeric if _are_numbers(values)
    ]
    if count > 3 and len(numeric) > 1 and labelled and sums and all(sums):
        problem = "in a row of totals. Remove it, or move it up if it is a scenario"
        table.refuse(labelled[0], np.arange(count) == count - 1, problem)


def _are_numbers(values: list[Any]) -> bool:
    return all(type(value) in (int, float) for value in values)
