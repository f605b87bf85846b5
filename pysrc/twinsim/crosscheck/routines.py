"""Whole routines of one name in both files: compared like any port, and run for figures."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, TypeVar

from numpy.random import Generator

from twinsim.config import Routine, describe
from twinsim.crosscheck.budget import BUDGET, share_of
from twinsim.crosscheck.calls import seed_for
from twinsim.crosscheck.rows import row
from twinsim.engine.functions import BlockGenerator, from_python
from twinsim.files import digest
from twinsim.results.rows import Row
from twinsim.study.code import Code

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")
_TIME_LIMIT = 600  # seconds for one of the many calls of a check


def check_routines(code: Code) -> list[Row]:
    """Return a row of the cross-check for each of the config's routines."""
    routines = code.source.config.routines
    alpha = share_of(BUDGET.routines, len(routines))
    check = partial(_check, alpha=alpha)
    return [_cached(check, code, routine, purpose=alpha) for routine in routines]


def routine_frame(code: Code) -> "pd.DataFrame":
    """Run each routine in both languages, and return all their outputs in one table."""
    import pandas as pd

    routines = code.source.config.routines
    tables = [_cached(_run, code, routine, purpose="table") for routine in routines]
    return pd.concat(tables, ignore_index=True)


def _cached(work: Callable[[Code, Routine], T], code: Code, routine: Routine, purpose: Any) -> T:
    """Return the stored result of `work`, unless the routine or its code has changed.

    `purpose` tells apart the results that are stored for one routine.
    """
    source = code.source
    dependencies = code.dependencies
    in_python = from_python(code.port(routine.function))
    in_r = code.in_r(routine.function)
    assert in_r
    hashes = [
        dependencies.program(function.language).hashes(dependencies.names_of(function))
        for function in (in_python, in_r)
    ]
    files = list(map(source.shown, source.config.files))  # A note's command names them.

    def compute() -> tuple[T, bool]:
        with dependencies.running(in_python), dependencies.running(in_r):
            return work(code, routine), True

    name = f"routines/{digest(routine.function, routine.args, purpose)}"
    key = hashes, routine, source.seed, files
    return source.store.remembered(name, key, code.watch, compute)


def _subject(routine: Routine) -> str:
    """Write the call, with "…" for each argument that has several values."""
    arguments = {
        name: "…" if isinstance(value, list | dict) else value
        for name, value in routine.args.items()
    }
    return f"{routine.function}({describe(arguments)})"


def _check(code: Code, routine: Routine, alpha: float) -> Row:
    from twinsim.ports.checker import run_check  # Only a study that needs it waits for this.
    from twinsim.ports.request import Request

    source = code.source
    request = Request(
        str(source.config.r),
        code.port(routine.function),
        routine.function,
        routine.args | routine.check_args,
        seed=seed_for(code, "check", _subject(routine)),
        tolerance=routine.tolerance,
        alpha=alpha,
        time_limit=_TIME_LIMIT,
        shown_as=(source.shown(source.config.r), source.shown(source.config.python)),
    )
    found = run_check(request, code.session, advises=False)
    if found.verdict == "differs":
        found = replace(found, note=f"{found.note} Reproduce with: {found.command}")
    return row({}, _subject(routine), found)


def _run(code: Code, routine: Routine) -> "pd.DataFrame":
    from twinsim.ports.table import routine_table

    port = code.port(routine.function)
    # A routine that needs smaller arguments for its check is too large to record R's draws of.
    on_same_draws = not routine.check_args
    return routine_table(
        code.session,
        str(code.source.config.r),
        port if on_same_draws else _with_block_generator(port),
        routine.function,
        routine.args,
        seed_for(code, "run", _subject(routine)),
        on_same_draws,
    )


def _with_block_generator(port: Callable[..., Any]) -> Callable[..., Any]:
    """Have a port draw from the quicker generator that vectorized functions get."""

    @wraps(port)
    def call(**arguments: Any) -> Any:
        if type(rng := arguments.get("rng")) is Generator:
            arguments["rng"] = BlockGenerator(rng.bit_generator)
        return port(**arguments)

    return call
