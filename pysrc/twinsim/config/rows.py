"""Scenarios that are given row by row."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, WithJsonSchema

from twinsim.config.grid import Point, Value, as_values, identity, is_nan


def _checked(given: Any) -> Any:
    """Return the rows with their columns in one order, or raise a ValueError."""
    if not isinstance(given, list) or not all(isinstance(row, Mapping) for row in given):
        raise ValueError("must be a CSV file, or a list of rows such as [{n: 10, p: 0.5}]")
    names = list(dict.fromkeys(name for row in given for name in row))
    if given and not names:
        raise ValueError("has no columns. Give each row its values, as in [{n: 10, p: 0.5}]")
    rows = []
    number_of: dict[str, int] = {}
    for number, given_row in enumerate(given, 1):
        row = _complete_row(given_row, names, number)
        first = number_of.setdefault(identity(row), number)
        if first != number:
            raise ValueError(f"has the same scenario in rows {first} and {number}. Remove one")
        rows.append(row)
    columns_of(rows)  # It checks each column's values.
    return rows


def _complete_row(given: Mapping[str, Any], names: list[str], number: int) -> Point:
    row = {}
    for name in names:
        if name not in given or not isinstance(given[name], Value):
            raise ValueError(
                f"has no number or text for `{name}` in row {number}. Give it one, or null if "
                "none applies"
            )
        # A data frame has NaN where no value applies.
        row[name] = None if is_nan(given[name]) else given[name]
    return row


def columns_of(rows: list[Point]) -> dict[str, list[Value]]:
    """Return each column's distinct values, which must pass the checks that a grid's do."""
    columns = {}
    for name in rows[0] if rows else ():
        distinct = {identity({name: row[name]}): row[name] for row in rows}
        present = [value for value in distinct.values() if value is not None]
        try:
            columns[name] = as_values(present)
        except ValueError as error:
            raise ValueError(f"in its column `{name}` {error}") from None
        if None in distinct.values():
            columns[name].append(None)
    return columns


Rows = Annotated[
    list[Point],
    BeforeValidator(_checked),
    WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "object"}}]}),
]
