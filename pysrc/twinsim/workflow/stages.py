"""The stages that compute. Each takes an open study, and what earlier stages have returned."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from twinsim.engine import Finished, Shard
from twinsim.results.collecting import Summarized, collect
from twinsim.results.pilot import run_pilot
from twinsim.results.rows import Row
from twinsim.results.schema import Results
from twinsim.solving.rounds import Solved, Solver, check_is_used
from twinsim.study.unused import unused_names
from twinsim.study.validation import validate
from twinsim.workflow.opened import OpenStudy

if TYPE_CHECKING:
    import pandas as pd

Scenarios = Callable[[], Iterable[list[Finished]]]  # yields each scenario's results, by language


@dataclass
class Routines:
    checks: list[Row]
    table: "pd.DataFrame"


@dataclass
class Checked:
    rows: list[Row]


def check(study: OpenStudy) -> None:
    """Raise one clear error if a function asks for something that nothing supplies."""
    validate(study.twins)
    check_is_used(study.twins)


def is_first_language(study: OpenStudy, language: str) -> bool:
    """Return whether this language's run leads. A study of routines alone has no run at all."""
    return language in study.twins.languages[:1]


def fits_left_to_r(study: OpenStudy) -> Iterator[str]:
    """Yield a line for each method whose `fit` does not get the speed of `twinsim.fits`."""
    for name, reason in study.twins.refused_fits.items():
        yield f"{study.source.name}: `{name}` runs in R, at R's speed, since {reason}."


def forecast(study: OpenStudy, language: str, shards: int) -> Iterator[str]:
    """Yield the lines that say what `simulate` would compute, and why."""
    if language not in study.twins.languages:
        return
    if is_first_language(study, language):
        yield from (f"twinsim: warning: {remark}" for remark in unused_names(study.twins))
        yield from fits_left_to_r(study)
    if not study.config.solve:
        yield from study.run(language).forecast(shards)
    elif is_first_language(study, language):
        yield from Solver(study.twins, study.pool).forecast()
    else:
        yield f"{study.run(language).name}: computes what it lacks of the values that are tried."


def simulate(study: OpenStudy, language: str, shard: Shard, quiet: bool = False) -> Solved:
    """Compute what the store lacks. With `solve`, the first language searches for both."""
    if study.config.solve and is_first_language(study, language):
        study.solved = Solver(study.twins, study.pool, quiet).solve(shard)
        return study.solved
    if language in study.twins.languages:
        pilot = partial(run_pilot, study.twins, study.pool, language)
        study.run(language).simulate(shard, quiet, pilot=pilot)
    return Solved([])


def summarize(study: OpenStudy, scenarios: Scenarios, is_stored: bool = True) -> Summarized:
    return collect(study.twins, scenarios(), study.solved.rows, is_stored)


def run_routines(study: OpenStudy) -> Routines:
    from twinsim.crosscheck.routines import check_routines, routine_frame

    code = study.twins.code
    return Routines(check_routines(code), routine_frame(code))


def crosscheck(
    study: OpenStudy, scenarios: Scenarios, summarized: Summarized, routines: Routines | None
) -> Checked:
    from twinsim import crosscheck as checks

    rows = checks.crosscheck(study.twins, study.pool, scenarios, summarized.summary)
    return Checked((routines.checks if routines else []) + rows)


def as_results(
    summarized: Summarized,
    replicates: Callable[[], "pd.DataFrame"],
    routines: Callable[[], Routines | None],
    checked: Callable[[], Checked],
) -> Results:
    """Gather the stages' values as `Results`, which calls each function only on need."""

    def table(name: str) -> "pd.DataFrame":
        from twinsim.results.frames import from_rows

        if name == "replicates":
            return replicates()
        if name == "routines":
            found = routines()
            return found.table if found else from_rows(name, summarized.about, [])
        rows = checked().rows if name == "crosscheck" else getattr(summarized, name)
        return from_rows(name, summarized.about, rows)

    return Results(summarized.about, table)
