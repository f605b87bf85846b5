"""The files beside a study's tables that let `twinsim.load` open its folder alone."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from twinsim.files import sha256, write_text
from twinsim.results.encoding import as_json
from twinsim.results.schema import About

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 2  # of everything in results/
STUDY = "study.json"
CHECKED = "checked.json"
REPLICATES = "replicates/replicates.parquet"

Rows = Sequence[Mapping[Any, Any]]


def save_study(
    path: Path, about: About, summary: Rows, scenarios: Rows, tables: list[Path]
) -> None:
    """Describe the `tables` that have just been written."""
    rows = [*scenarios, *summary]
    # A param, which may be a large matrix, is written once and not for every scenario.
    shared = {name: scenarios[0].get(name) for name in about.values if _is_shared(name, scenarios)}
    fields = {
        "format": FORMAT,
        "about": asdict(about),
        "levels": {name: _distinct_values(name, rows) for name in (*about.grid, *about.tuning)},
        "tables": {table.name: sha256(table) for table in tables if table.suffix == ".csv"},
        "shared": shared,
        "scenarios": [_without(shared, row) for row in scenarios],
    }
    write_text(path, as_json(fields))


def _distinct_values(name: str, rows: Rows) -> list[Any]:
    """Return a column's values. They are told apart by `repr`, since 1 equals 1.0 and True."""
    values = (row.get(name) for row in rows)
    return list({repr(value): value for value in values if value is not None}.values())


def _is_shared(name: str, scenarios: Rows) -> bool:
    return len({as_json({name: row.get(name)}) for row in scenarios}) == 1


def _without(shared: Mapping[str, Any], row: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in row.items() if name not in shared}


def save_checked(path: Path, crosscheck: Path, routines: "pd.DataFrame | None") -> None:
    """Tie the verdicts to the results that they judge, since a later run may stop before them."""
    hashes = {file.name: sha256(file) for file in (path.with_name(STUDY), crosscheck)}
    columns = {}
    if routines is not None:
        columns = {str(name): column.to_numpy() for name, column in routines.items()}
    write_text(path, as_json({"tables": hashes, "routines": columns}))
