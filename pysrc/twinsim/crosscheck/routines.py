"""Whole routines of one name in both files: compared like any port, and run for figures."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, wraps
from typing import TYPE_CHECKING, Any

from numpy.random import Generator

from twinsim.config import Routine, describe
from twinsim.crosscheck.rows import BUDGET, row, share_of
from twinsim.engine.functions import BlockGenerator, Stream, from_python
from twinsim.files import digest
from twinsim.results.rows import Row
from twinsim.study.code import Code

if TYPE_CHECKING:
    import pandas as pd

_TIME_LIMIT = 600  # seconds for one of the many calls of a check


def seed_for(code: Code, *purpose: Any) -> int:
    return Stream(code.source.seed, code.source.name, *purpose).seed(0).integer()


def check_routines(code: Code) -> list[Row]:
    routines = code.source.config.routines
    alpha = share_of(BUDGET.routines, len(routines))
    return [_remembered(code, routine, partial(_check, alpha=alpha), alpha) for routine in routines]


def routine_frame(code: Code) -> "pd.DataFrame":
    import pandas as pd

    tables = [_remembered(code, each, _table, "table") for each in code.source.config.routines]
    return pd.concat(tables, ignore_index=True)


def _remembered(code: Code, routine: Routine, work: Callable[..., Any], kind: Any) -> Any:
    source, dependencies = code.source, code.dependencies
    in_python, in_r = from_python(code.port(routine.function)), code.in_r(routine.function)
    assert in_r
    hashes = [
        dependencies.program(function.language).hashes(dependencies.names_of(function))
        for function in (in_python, in_r)
    ]

    def compute() -> tuple[Any, bool]:
        with dependencies.running(in_python), dependencies.running(in_r):
            return work(code, routine), True

    files = list(map(source.shown, source.config.files))  # as a note's command names them
    name, key = digest(routine.function, routine.args, kind), (hashes, routine, source.seed, files)
    return source.store.remembered(f"routines/{name}", key, code.watch, compute)


def _subject(routine: Routine) -> str:
    brief = {k: "…" if isinstance(v, list | dict) else v for k, v in routine.args.items()}
    return f"{routine.function}({describe(brief)})"


def _check(code: Code, routine: Routine, alpha: float) -> Row:
    from twinsim.ports.checker import run_check  # Only a study that needs it waits for this.
    from twinsim.ports.request import Request

    source, config = code.source, code.source.config
    request = Request(
        str(config.r),
        code.port(routine.function),
        routine.function,
        routine.args | routine.check_args,
        seed=seed_for(code, "check", _subject(routine)),
        tolerance=routine.tolerance,
        alpha=alpha,
        time_limit=_TIME_LIMIT,
        shown_as=(source.shown(config.r), source.shown(config.python)),
    )
    found = run_check(request, code.session)
    if found.verdict == "differs":
        found = replace(found, note=f"{found.note} Reproduce with: {found.command}")
    return row({}, _subject(routine), found)


def _table(code: Code, routine: Routine) -> "pd.DataFrame":
    from twinsim.ports.table import routine_table

    port, seed = code.port(routine.function), seed_for(code, "run", _subject(routine))

    @wraps(port)
    def quick(**arguments: Any) -> Any:
        """The port, drawing from the generator that vectorized functions get."""
        if type(rng := arguments.get("rng")) is Generator:
            arguments["rng"] = BlockGenerator(rng.bit_generator)
        return port(**arguments)

    # A routine that needs smaller arguments for its check is too large to record.
    r_file, paired = str(code.source.config.r), not routine.check_args
    function = port if paired else quick
    return routine_table(
        code.session, r_file, function, routine.function, routine.args, seed, paired
    )
