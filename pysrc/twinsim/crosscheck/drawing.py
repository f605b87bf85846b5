"""A method that draws for itself, compared by recording R's draws and replaying them in Python."""

from dataclasses import replace
from typing import Any, cast

from numpy.random import Generator

from twinsim.compare.verdict import Finding
from twinsim.config import identity
from twinsim.crosscheck.calls import arguments_in_r, seed_for
from twinsim.crosscheck.rows import row
from twinsim.engine import Scenario, Variant
from twinsim.engine.functions import Batch, PythonFunction
from twinsim.errors import CodeError
from twinsim.results.messages import replay_of
from twinsim.results.rows import Row
from twinsim.study.binding import Twins

_MOST_REPLICATES_TRIED = 256


def compare_drawing(twins: Twins, scenario: Scenario, alpha: float) -> Row:
    """Check a scenario's only method as a port, on the first data for which it gives a result."""
    from twinsim.ports.checker import run_check  # Only a study that needs it waits for this.
    from twinsim.ports.request import Request

    [variant] = scenario.variants
    function = cast(PythonFunction, variant.function)
    twin = twins.twin_of(variant).function
    if _is_fitted(twins, variant):
        note = "Its draws cannot be replayed, since it has `script`, `args`, `by` or `outputs`."
        return row(scenario.point, variant.label, Finding("inconclusive", "same_draws", note))
    values = scenario.values | variant.tuning
    replicate = _first_with_result(scenario, variant)
    batch = _data_of(scenario, replicate)

    def port(rng: Generator, **_: Any) -> Any:
        return function.on_generator(values, rng, batch)

    request = Request(
        str(twins.config.r),
        port,
        twin.name,
        arguments_in_r(twin, values, batch),
        seed=seed_for(twins.code, identity(scenario.point), variant.label),
        tolerance=twins.tolerance(variant.method),
        alpha=alpha,
    )
    try:
        with twins.code.watch.over():
            found = run_check(request, twins.code.session, advises=False)
    except CodeError as error:  # In a study, a failure is data and stops nothing.
        note = f"It could not be compared, since a call failed: {str(error).splitlines()[-1]}"
        return row(scenario.point, variant.label, Finding("inconclusive", "same_draws", note))
    note = found.note
    if found.verdict == "differs":
        note += f" Reproduce with: {replay_of(scenario, variant, replicate)}"
    return row(scenario.point, variant.label, replace(found, check="same_draws", note=note))


def _is_fitted(twins: Twins, variant: Variant) -> bool:
    """Tell whether the config changes how a method is called or read, which a port check cannot."""
    options = twins.options(variant.method)
    asks_for_number = variant.function.asks_for("replicate")
    return bool(
        twins.config.script or options.args or options.by or options.outputs or asks_for_number
    )


def _first_with_result(scenario: Scenario, variant: Variant) -> int:
    """Return the first replicate in which Python's method gives a result, or else 0."""
    for block in scenario.blocks.covering(0, min(scenario.design.reps, _MOST_REPLICATES_TRIED)):
        outputs = scenario.run(block.start, block.stop)[variant.label]
        undefined = [outputs.undefined(target) for target in outputs.targets]
        for position, replicate in enumerate(block):
            is_undefined = all(marks[position] for marks in undefined)
            if not is_undefined and replicate not in outputs.problems.failed:
                return replicate
    return 0


def _data_of(scenario: Scenario, replicate: int) -> Batch | None:
    # A replicate's draws follow on from those before it in its batch.
    start = scenario.batches.around(replicate).start
    drawn = scenario.data_for(range(start, replicate + 1))
    return drawn.cut(range(replicate, replicate + 1)).batch
