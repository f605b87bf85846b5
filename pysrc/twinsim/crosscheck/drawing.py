"""A method that draws for itself, compared by recording R's draws and replaying them in Python."""

from dataclasses import replace
from typing import Any, cast

from numpy.random import Generator

from twinsim.compare.verdict import Finding
from twinsim.config import identity
from twinsim.crosscheck.routines import seed_for
from twinsim.crosscheck.rows import row
from twinsim.engine import Scenario, Variant
from twinsim.engine.functions import Batch, Function, PythonFunction, Values
from twinsim.errors import CodeError
from twinsim.results.messages import replay_of
from twinsim.results.rows import Row
from twinsim.study.binding import Twins
from twinsim.study.r_functions import RFunction

_TRIES = 256


def _first_sound(scenario: Scenario, variant: Variant) -> int:
    for block in scenario.blocks.covering(0, min(scenario.design.reps, _TRIES)):
        outputs = scenario.run(block.start, block.stop)[variant.label]
        for replicate in block:
            if replicate not in outputs.problems.failed and any(
                not outputs.undefined(target)[replicate - block.start] for target in outputs.targets
            ):
                return replicate
    return 0


def _data(scenario: Scenario, replicate: int) -> Batch | None:
    start = scenario.batches.around(replicate).start
    return scenario.data_for(range(start, replicate + 1)).cut(range(replicate, replicate + 1)).batch


def arguments_in_r(twin: Function, values: Values, batch: Batch | None) -> dict[str, Any]:
    """Return what an R function gets for the one replicate in `batch`, as it does in a run."""
    arguments = twin.select(values)
    if batch and twin.asks_for("data"):
        arguments["data"] = cast(RFunction, twin).script.shapes.of_one(batch.items()[0], values)
    return arguments


def compare_drawing(twins: Twins, scenario: Scenario, alpha: float) -> Row:
    """On the data of the scenario's first replicate in which the method gives a result."""
    from twinsim.ports.checker import run_check  # Only a study that needs it waits for this.
    from twinsim.ports.request import Request

    [variant], code = scenario.variants, twins.code
    function, twin = cast(PythonFunction, variant.function), twins.twin_of(variant).function
    values = scenario.values | variant.tuning
    replicate = _first_sound(scenario, variant)
    batch = _data(scenario, replicate)

    def port(rng: Generator, **_: Any) -> Any:
        return function.on_generator(values, rng, batch)

    request = Request(
        str(twins.config.r),
        port,
        twin.name,
        arguments_in_r(twin, values, batch),
        seed=seed_for(code, identity(scenario.point), variant.label),
        tolerance=twins.options(variant.method).tolerance,
        alpha=alpha,
    )
    try:
        with code.watch.over():
            found = run_check(request, code.session)
    except CodeError as error:  # in a study, a failure is data and stops nothing
        note = f"It could not be compared, since a call failed: {str(error).splitlines()[-1]}"
        return row(scenario.point, variant.label, Finding("inconclusive", "same_draws", note))
    note = found.note
    if found.verdict == "differs":
        note += f" Reproduce with: {replay_of(scenario, variant, replicate)}"
    return row(scenario.point, variant.label, replace(found, check="same_draws", note=note))
