"""Running a study from a script or a notebook, without Snakemake."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from twinsim.config import from_values
from twinsim.engine.store import MemoryStore
from twinsim.errors import InputError
from twinsim.processes import all_cores
from twinsim.results.schema import Results
from twinsim.simulation import Simulation
from twinsim.study.binding import Source, Twins
from twinsim.study.definition import Study

if TYPE_CHECKING:
    import pandas as pd


def run(
    study: Study | str | Path,
    grid: Mapping[str, Any] | None = None,
    reps: int = 1000,
    *,
    name: str | None = None,
    seed: int = 1,
    cores: int | None = None,
    r_python: str | None = None,
    **config: Any,
) -> Results:
    """Run a study and return its tables as data frames: `.summary`, `.replicates` and so on.

    `study` is a `Study`, or the path of a Python or R file. Further keywords are the keys of a
    study in the config, such as `r="study.R"` or `params={...}`. With the same `name` (by default
    the file's) and `seed`, the numbers are those of the workflow. Nothing is written to disk.
    """
    if isinstance(study, Study):
        name = name or "study"
    elif isinstance(study, str | Path) and Path(study).suffix.lower() in (".py", ".r"):
        config["r" if Path(study).suffix.lower() == ".r" else "python"] = study
        name = name or Path(study).stem
    else:
        raise InputError(f"`study` must be a Study or a .py or .R file, not {study!r}.")
    given = study if isinstance(study, Study) else None
    settings = from_values(
        {"seed": seed, "r_python": r_python}, name, config | {"grid": grid, "reps": reps}
    )
    source = Source(name, settings.seed, settings.studies[name], settings.r_python, given)
    with Twins(source) as twins:
        twins.check()
        simulation = Simulation(twins, lambda *_: MemoryStore(), cores or all_cores())
        done = simulation.summarize()
        about = simulation.about(done)

    @cache
    def table(which: str) -> "pd.DataFrame":
        from twinsim.checks.study import Budget, crosscheck
        from twinsim.checks.study.routines import check_routines, routine_frame
        from twinsim.results.frames import from_batches, from_rows

        with twins:
            if which == "replicates":
                return from_batches(
                    simulation.replicate_table(done.outputs).batches(simulation.kept_blocks())
                )
            if which == "routines":
                return routine_frame(twins)
            if which == "crosscheck":
                budget = Budget.of(1e-3)
                rows = crosscheck(simulation, done.summary, budget) + check_routines(
                    twins, budget.routines
                )
            else:
                rows = getattr(done, which)
        return from_rows(which, about, rows)

    return Results(about, table)
