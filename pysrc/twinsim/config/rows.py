"""A design that is given row by row."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, WithJsonSchema

from twinsim.config.grid import Point, Value, as_values, identity


def _checked(rows: Any) -> Any:
    if not isinstance(rows, list) or not all(isinstance(row, Mapping) for row in rows):
        raise ValueError("must be a CSV file, or a list of rows such as [{n: 10, p: 0.5}]")
    names, seen = list(dict.fromkeys(name for row in rows for name in row)), dict[str, int]()
    if rows and not names:
        raise ValueError("has no columns. Give each row its values, as in [{n: 10, p: 0.5}]")
    # A data frame has NaN where no value applies.
    rows = [{name: None if value != value else value for name, value in r.items()} for r in rows]
    for number, row in enumerate(rows, 1):
        for name in names:
            if name not in row or not isinstance(row[name], Value):
                raise ValueError(
                    f"has no number or text for `{name}` in row {number}. Give it one, or null if "
                    "none applies"
                )
        if (first := seen.setdefault(identity(row), number)) != number:
            raise ValueError(f"has the same scenario in rows {first} and {number}. Remove one")
    columns_of(rows)
    return [{name: row[name] for name in names} for row in rows]


def columns_of(rows: list[Point]) -> dict[str, list[Value]]:
    """Each column's values, which must pass the checks that a grid's do."""
    columns = {}
    for name in rows[0] if rows else ():
        distinct = {identity({name: row[name]}): row[name] for row in rows}
        given = [value for value in distinct.values() if value is not None]
        try:
            columns[name] = as_values(given)
        except ValueError as error:
            raise ValueError(f"in its column `{name}` {error}") from None
        if len(given) < len(distinct):
            columns[name].append(None)
    return columns


Rows = Annotated[
    list[Point],
    BeforeValidator(_checked),
    WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "object"}}]}),
]
