"""Checking that a study's top level comes out the same each time that it is loaded.

Each worker loads the study for itself. If a global differed between them, as a clock's time would,
the results would depend on which worker computed them.
"""

import linecache
import os
import re
from collections.abc import Callable
from typing import Any

from twinsim.cache.program import plain
from twinsim.engine.design import Design
from twinsim.engine.functions.batch import same
from twinsim.engine.scenario import Scenario
from twinsim.errors import InputError
from twinsim.processes.pool import Pool
from twinsim.spacing import spread


def check_loads_agree(
    design: Design, labels: set[str], task: Callable[..., Any], pool: Pool[Any]
) -> None:
    """Refuse a study whose globals differ between two loads, if the methods' results do too."""
    ours = _hashes_of_globals(design)
    theirs = pool.do(task(_hashes_of_globals))
    unequal = [name for name in ours if ours[name] != theirs.get(name)]
    if not unequal:
        return
    first = pool.do(task(_first_results, labels))
    pool.close()  # The next job goes to a new worker, which loads the study again.
    second = pool.do(task(_first_results, labels))
    if not same(first, second):
        name = plain(unequal[0])
        where = _where_assigned(name, design.watch.sources())
        raise InputError(
            f"`{name}` comes out otherwise each time that the study `{design.name}` is loaded"
            f"{where}, and so do the results. Give it a fixed seed, "
            "or compute it in `setup`."
        )


def _hashes_of_globals(design: Design) -> dict[str, str]:
    hashes: dict[str, str] = {}
    for language in {function.language for function in design.functions}:
        hashes.update(design.dependencies.program(language).values)
    return dict(sorted(hashes.items()))


def _first_results(design: Design, labels: set[str]) -> list[Any]:
    results = []
    for point in spread(design.config.scenarios, 2):
        by_method = Scenario(design, point, tuple(labels)).run(0, 4)
        results += [outputs.standard_columns() for outputs in by_method.values()]
    return results


def _where_assigned(name: str, paths: list[str]) -> str:
    """Return words that end a sentence with the line that gives a global its value."""
    assignment = re.compile(rf"[^#=]*\b{re.escape(name)}\b[^#=]*(=|<-)")
    for path in paths:
        if path.lower().endswith((".py", ".r")):
            for number, line in enumerate(linecache.getlines(path), 1):
                if assignment.match(line):
                    return f", at {os.path.basename(path)}, line {number}"
    return ""
