"""A table whose rows are scenarios."""

from pathlib import Path
from typing import Any

from twinsim.errors import InputError
from twinsim.tables.read import read_table

_BOOLEANS = {"true": True, "false": False}


def read_design(path: Path) -> list[dict[str, Any]]:
    """A column with no heading holds row names, as R and pandas write them, and is left out."""
    table, columns = read_table(path), {}
    for name in filter(None, table.data.column_names):
        codes, values = table.labels(table.find(name), as_numbers=True)
        table.refuse(name, codes == values.index(None), "but every scenario needs a value")
        if {str(value).lower() for value in values if value is not None} <= _BOOLEANS.keys():
            values = [_BOOLEANS.get(str(value).lower()) for value in values]
        columns[name] = [values[code] for code in codes]
    if not columns:
        raise InputError(f"{path} has no column with a heading.")
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
