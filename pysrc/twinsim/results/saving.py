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
STUDY, CHECKED, REPLICATES = "study.json", "checked.json", "replicates/replicates.parquet"

Rows = Sequence[Mapping[Any, Any]]


def save_study(
    path: Path, about: About, summary: Rows, scenarios: Rows, tables: list[Path]
) -> None:
    """Describe the `tables` that have just been written. `levels` give their labels' types."""
    levels = {}
    for name in (*about.grid, *about.tuning):
        values = (row.get(name) for rows in (scenarios, summary) for row in rows)
        levels[name] = list({repr(value): value for value in values if value is not None}.values())
    fields = {"format": FORMAT, "about": asdict(about), "levels": levels}
    hashes = {table.name: sha256(table) for table in tables if table.suffix == ".csv"}
    # A param, which may be a large matrix, is written once and not for every scenario.
    shared = {
        name: scenarios[0].get(name)
        for name in about.values
        if len({as_json({name: row.get(name)}) for row in scenarios}) == 1
    }
    own = [{name: row[name] for name in row if name not in shared} for row in scenarios]
    write_text(path, as_json(fields | {"tables": hashes, "shared": shared, "scenarios": own}))


def save_checked(path: Path, crosscheck: Path, routines: "pd.DataFrame | None") -> None:
    """Tie the verdicts to the results that they judge, since a later run may stop before them."""
    hashes = {file.name: sha256(file) for file in (path.with_name(STUDY), crosscheck)}
    columns = {} if routines is None else {str(k): v.to_numpy() for k, v in routines.items()}
    write_text(path, as_json({"tables": hashes, "routines": columns}))
