"""The three checks of a study: same draws, independent runs and theory."""

from collections.abc import Iterator

from twinsim.checks.study.independent import Independent
from twinsim.checks.study.rows import NOT_CHECKED, Budget, row
from twinsim.checks.study.same_draws import same_draws
from twinsim.checks.study.theory import theory
from twinsim.results.summary import Row
from twinsim.simulation import Simulation

__all__ = ["Budget", "crosscheck"]


def crosscheck(
    simulation: Simulation, summary: list[Row], budget: Budget, cores: int = 1
) -> list[Row]:
    """Every row of the cross-check but those of routines."""
    twins = simulation.twins
    paired = [name for name in twins.method_names if not _why_unpaired(simulation, name)]
    rows = list(_unpaired(simulation))
    rows += (same := same_draws(twins, paired, budget.methods, cores))
    if paired:
        independent = Independent(twins, paired, same)
        for python, r in simulation.scenarios():
            independent.add(python, r)
        rows += independent.rows(budget.independent)
    return rows + theory(twins, summary, budget.theory)


def _why_unpaired(simulation: Simulation, method: str) -> str:
    twins = simulation.twins
    if method not in twins.python_methods:
        return "it exists only in R"
    return twins.options(method).unchecked if twins.in_r(method) else "it exists only in Python"


def _unpaired(simulation: Simulation) -> Iterator[Row]:
    for method in simulation.twins.method_names:
        if reason := _why_unpaired(simulation, method):
            for check in ("same_draws", "independent"):
                yield row({}, check, method, NOT_CHECKED, note=reason)
