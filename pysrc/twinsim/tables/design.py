"""A table whose rows are scenarios."""

import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from twinsim.errors import InputError
from twinsim.tables.read import read_table
from twinsim.tables.table import Table, spells_number

_WORDS = {"true": True, "false": False, "inf": math.inf, "+inf": math.inf, "-inf": -math.inf}
_ROW_NAMES = r"|Unnamed: 0|\.\.\.1"  # as R, pandas and readr head them
_MISSING = r"|NA|(?i:nan|n/a)|\.|#[A-Z/0]+[!?]?"
_NEAR_NUMBER = r"(?!\d+$)[\W\d]*\d[\W\d]*|.* \d*[.,]\d+|\d*[.,]\d+ .*"  # (0.5), 5- or about 0.5
_NOT_PLAIN = r"[-+]?[\d.,]+ ?(%|/ ?[\d.,]+)"


def read_design(path: Path) -> list[dict[str, Any]]:
    table = read_table(path)
    names = table.data.column_names
    for at, name in enumerate(names[1:], 1):
        if not name and any(str(cell or "").strip() for cell in table.data[at].to_pylist()):
            raise InputError(f"{table.name}: column {at + 1} has values, but no heading. Name it.")
    columns = {name: _column(table, name) for name in names if not re.fullmatch(_ROW_NAMES, name)}
    if not columns or any(map(spells_number, columns)) or not len(table.data):
        raise InputError(f"{table.name} needs a row of headings, and then a row per scenario.")
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _column(table: Table, name: str) -> list[Any]:
    """Each cell has its own type, as in the config: `10`, `Inf` and `all` may share a column."""
    codes, values = table.labels(table.find(name))
    cells = [values[code] for code in codes]

    def refuse(pattern: str, problem: str) -> None:
        found = [re.fullmatch(pattern, "" if cell is None else str(cell)) for cell in cells]
        table.refuse(name, np.array(found, bool), problem)

    refuse(_MISSING, "but every scenario needs a value. Write one, or a word such as none")
    refuse(_NOT_PLAIN, "which would be text. Write the number out, as 0.25")
    if set(cells) == {"T", "F"}:
        return [cell == "T" for cell in cells]
    spelt = [cell if isinstance(cell, str) and spells_number(cell) else None for cell in cells]
    if any(spelt):
        words = ["" if text else str(cell) for cell, text in zip(cells, spelt, strict=True)]
        slips = np.array([re.fullmatch(_NEAR_NUMBER, word) for word in words], bool)
        table.refuse(name, slips, "among numbers. Write it as a plain number")
    # The rest of the table stays, since it tells what a comma means.
    at = table.data.column_names.index(name)
    alone = table.data.set_column(at, name, pa.array(spelt, pa.string()))
    codes, numbers = replace(table, data=alone, value_labels=lambda _: None).labels(
        name, as_numbers=True, versions=False
    )
    return [
        numbers[code] if text else _WORDS.get(str(cell).lower(), cell)
        for cell, text, code in zip(cells, spelt, codes, strict=True)
    ]
