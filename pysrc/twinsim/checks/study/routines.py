"""Whole routines of one name in both files: compared like any port, and run for figures."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

from numpy.random import Generator

from twinsim import watch
from twinsim.checks import ports
from twinsim.checks.study.rows import row
from twinsim.config import Routine, describe
from twinsim.engine.random.rng import BlockGenerator
from twinsim.engine.random.streams import Stream
from twinsim.results.summary import Row
from twinsim.study.binding import Twins

if TYPE_CHECKING:
    import pandas as pd

_TIME_LIMIT = 600  # seconds for one of the many calls of a check


def seed_for(twins: Twins, *purpose: Any) -> int:
    stream = Stream(twins.source.seed, twins.source.name, *purpose)
    return stream.seed(0).integer()


def _subject(routine: Routine) -> str:
    brief = {k: "…" if isinstance(v, list | dict) else v for k, v in routine.args.items()}
    return f"{routine.function}({describe(brief)})"


def check_routines(twins: Twins, alpha: float) -> list[Row]:
    config, rows = twins.config, []
    for routine in config.routines:
        with watch.watching():
            found = ports.check(
                str(config.r),
                twins.port(routine.function),
                routine.function,
                routine.args | routine.check_args,
                seed=seed_for(twins, "check", _subject(routine)),
                tolerance=routine.tolerance,
                alpha=alpha / len(config.routines),
                time_limit=_TIME_LIMIT,
                session=twins.session,
                shown_as=(twins.source.shown(config.r), twins.source.shown(config.python)),
            )
        note = found.note
        if found.verdict == "differs":
            note += f" Reproduce with: {found.command}"
        rows.append(
            row(
                {},
                found.check,
                _subject(routine),
                found.verdict,
                found.compared,
                found.max_rel_diff,
                note,
            )
        )
    return rows


def _quick(port: Callable[..., Any]) -> Callable[..., Any]:
    """The port, drawing from the generator that vectorized functions get."""

    @wraps(port)
    def quick(**arguments: Any) -> Any:
        if isinstance(rng := arguments.get("rng"), Generator):
            arguments["rng"] = BlockGenerator(rng.bit_generator)
        return port(**arguments)

    return quick


def routine_frame(twins: Twins) -> "pd.DataFrame":
    import pandas as pd

    tables = []
    for routine in twins.config.routines:
        port, seed = _quick(twins.port(routine.function)), seed_for(twins, "run", _subject(routine))
        with watch.watching():
            tables.append(
                ports.routine_table(
                    twins.session, str(twins.config.r), port, routine.function, routine.args, seed
                )
            )
    return (
        pd.concat(tables, ignore_index=True)
        if tables
        else pd.DataFrame(columns=["function", "language"])
    )
