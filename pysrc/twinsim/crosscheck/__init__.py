"""The three checks of a study.

- `same_draws` gives each method the same data in both languages, and compares the outputs.
- `independent` compares the two languages' runs, each on its own random numbers.
- `theory` compares the measures with their exact values.

`twinsim.compare` says what counts as equal, as rounding noise and as a difference between two
samples, for these checks and for those of ports alike.
"""

from collections.abc import Callable, Iterable, Iterator

from twinsim.compare.verdict import Finding
from twinsim.crosscheck.budget import BUDGET
from twinsim.crosscheck.caching import TaskCache
from twinsim.crosscheck.independent import IndependentRuns
from twinsim.crosscheck.rows import row
from twinsim.crosscheck.same_draws import same_draws
from twinsim.crosscheck.theory import theory
from twinsim.engine import Finished
from twinsim.notes import ONLY_IN
from twinsim.processes.pool import Pool
from twinsim.results.rows import Row
from twinsim.study.binding import Twins

_ONE_DRAW = "R has no run of its own, since one `draw` serves both. To get one, set `r_reps`"


def crosscheck(
    twins: Twins,
    pool: Pool[Twins],
    scenarios: Callable[[], Iterable[list[Finished]]],
    summary: list[Row],
) -> list[Row]:
    """Return every row but those of routines.

    Each call of `scenarios` goes through the scenarios anew, with their results in each language.
    """
    cache = TaskCache(pool, twins.source.store)
    paired = [name for name in twins.method_names if not _why_unpaired(twins, name)]
    same_draws_rows = same_draws(twins, cache, scenarios() if paired else [], paired)
    rows = [*_unpaired(twins), *same_draws_rows]
    if twins.checks_only_fits:
        rows += [row({}, name, Finding("not checked", "independent", _ONE_DRAW)) for name in paired]
    elif paired:
        independent = IndependentRuns(twins, paired, same_draws_rows)
        for python, r in scenarios():
            independent.add(python, r)
        rows += independent.rows(BUDGET.independent)
    rows += theory(twins, cache, summary, BUDGET.theory)
    cache.prune()
    return rows


def _why_unpaired(twins: Twins, method: str) -> str:
    """Return why a method is not compared between the languages, or "" if it is."""
    if method in twins.refused_fits:
        return f"{ONLY_IN} R, since {twins.refused_fits[method]}"
    if not twins.in_python(method):
        return f"{ONLY_IN} R"
    if not twins.in_r(method):
        return f"{ONLY_IN} Python"
    return twins.options(method).unchecked


def _unpaired(twins: Twins) -> Iterator[Row]:
    for method in twins.method_names:
        if reason := _why_unpaired(twins, method):
            for check in ("same_draws", "independent"):
                yield row({}, method, Finding("not checked", check, reason))
