"""A method that draws for itself, compared by recording R's draws and replaying them in Python."""

from typing import Any

from numpy.random import Generator

from twinsim import watch
from twinsim.checks import ports
from twinsim.checks.study.routines import seed_for
from twinsim.checks.study.rows import row
from twinsim.config import identity
from twinsim.engine.design import Variant
from twinsim.engine.scenario import Scenario
from twinsim.errors import CodeError
from twinsim.results.summary import Row, replay_command
from twinsim.study.binding import Twins


def compare_drawing(twins: Twins, scenario: Scenario, variant: Variant, alpha: float) -> Row:
    """On the data of the scenario's first replicate, if there are any."""
    function, twin = twins.python_methods[variant.method], twins.twin_of(variant).function
    values = scenario.values | variant.tuning
    batch = scenario.data_for(range(1)).batch

    def port(rng: Generator, **_: Any) -> Any:
        return function.on_generator(values, rng, batch)

    arguments = twin.select(values | ({"data": batch.items()[0]} if batch else {}))
    try:
        with watch.watching():
            found = ports.check(
                str(twins.config.r),
                port,
                twin.name,
                arguments,
                seed=seed_for(twins, identity(scenario.point), variant.label),
                tolerance=twins.options(variant.method).tolerance,
                alpha=alpha,
                session=twins.session,
            )
    except CodeError as error:  # in a study, a failure is data and stops nothing
        note = f"It could not be compared, since a call failed: {str(error).splitlines()[-1]}"
        return row(scenario.point, "same_draws", variant.label, "inconclusive", note=note)
    note = found.note
    if found.verdict == "differs":
        at = scenario.point | variant.tuning
        note += f" Reproduce with: {replay_command(twins.source.name, at, variant.method, 0)}"
    return row(
        scenario.point,
        "same_draws",
        variant.label,
        found.verdict,
        found.compared,
        found.max_rel_diff,
        note,
    )
