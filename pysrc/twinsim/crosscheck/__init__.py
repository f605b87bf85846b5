"""The three checks of a study: same draws, independent runs and theory."""

from collections.abc import Callable, Iterable, Iterator

from twinsim.compare.verdict import Finding
from twinsim.crosscheck.independent import Independent
from twinsim.crosscheck.memory import Memory
from twinsim.crosscheck.rows import BUDGET, row
from twinsim.crosscheck.same_draws import same_draws
from twinsim.crosscheck.theory import theory
from twinsim.engine import Finished
from twinsim.processes.pool import Pool
from twinsim.results.rows import Row
from twinsim.study.binding import Twins


def crosscheck(
    twins: Twins,
    pool: Pool[Twins],
    scenarios: Callable[[], Iterable[list[Finished]]],
    summary: list[Row],
) -> list[Row]:
    """Every row but those of routines. `scenarios` gives each one's results in each language."""
    memory = Memory(pool, twins.source.store)
    paired = [name for name in twins.method_names if not _why_unpaired(twins, name)]
    rows = list(_unpaired(twins))
    rows += (same := same_draws(twins, memory, scenarios() if paired else [], paired))
    if paired:
        independent = Independent(twins, paired, same)
        for python, r in scenarios():
            independent.add(python, r)
        rows += independent.rows(BUDGET.independent)
    rows += theory(twins, memory, summary, BUDGET.theory)
    memory.prune()
    return rows


def _why_unpaired(twins: Twins, method: str) -> str:
    if not twins.in_python(method):
        return "it exists only in R"
    return twins.options(method).unchecked if twins.in_r(method) else "it exists only in Python"


def _unpaired(twins: Twins) -> Iterator[Row]:
    for method in twins.method_names:
        if reason := _why_unpaired(twins, method):
            for check in ("same_draws", "independent"):
                yield row({}, method, Finding("not checked", check, reason))
