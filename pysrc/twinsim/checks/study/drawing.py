"""A method that draws for itself, compared by recording R's draws and replaying them in Python."""

from dataclasses import replace
from typing import Any

from numpy.random import Generator

from twinsim import watch
from twinsim.checks import ports
from twinsim.checks.study.routines import seed_for
from twinsim.checks.study.rows import row
from twinsim.config import identity
from twinsim.engine.design import Variant
from twinsim.engine.functions.batch import Batch
from twinsim.engine.scenario import Scenario
from twinsim.errors import CodeError
from twinsim.results.summary import Row, replay_command
from twinsim.study.binding import Twins

_TRIES = 256


def _first_sound(scenario: Scenario, variant: Variant) -> int:
    alone = Scenario(replace(scenario.design, variants=[variant]), scenario.point)
    for block in alone.grain.covering(0, min(scenario.design.reps, _TRIES)):
        outputs = alone.run(block.start, block.stop).methods[variant.label]
        for replicate in block:
            if replicate not in outputs.problems.failed and any(
                not outputs.undefined(target)[replicate - block.start] for target in outputs.targets
            ):
                return replicate
    return 0


def _data(scenario: Scenario, replicate: int) -> Batch | None:
    start = scenario.spans.around(replicate).start
    return scenario.data_for(range(start, replicate + 1)).cut(range(replicate, replicate + 1)).batch


def compare_drawing(twins: Twins, scenario: Scenario, variant: Variant, alpha: float) -> Row:
    """On the data of the scenario's first replicate in which the method gives a result."""
    function, twin = twins.python_methods[variant.method], twins.twin_of(variant).function
    values = scenario.values | variant.tuning
    replicate = _first_sound(scenario, variant)
    batch = _data(scenario, replicate)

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
        note += (
            f" Reproduce with: {replay_command(twins.source.name, at, variant.method, replicate)}"
        )
    return row(
        scenario.point,
        "same_draws",
        variant.label,
        found.verdict,
        found.compared,
        found.max_rel_diff,
        note,
    )
