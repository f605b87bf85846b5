"""A scenario's run made longer, to look for a rare replicate that would explain a gap."""

import time
from collections.abc import Iterator

from twinsim.config import Point
from twinsim.engine import Design, Outputs, Scenario, Totals, join, total_up
from twinsim.errors import CodeError
from twinsim.measures import Measure
from twinsim.results.further import FurtherMeasureSet
from twinsim.results.measuring import ScenarioMeasures
from twinsim.study.measures import FurtherMeasure

# A run goes on until the first of these limits. Two are multiples of its own replicates.
_MOST_REPLICATES = 1 << 21
_MOST_SECONDS = 60
_TIMES_IF_LOOPED = 64  # if a function takes one replicate at a time
_TIMES_IF_BOOTSTRAPPED = 16


def longer_runs(
    design: Design, point: Point, label: str, reps: int, further: list[FurtherMeasure]
) -> Iterator[dict[str, dict[str, Measure]]]:
    """Yield a method's measures by target, each time that its replicates have doubled."""
    scenario = Scenario(design, point, (label, design.reference))
    variant = next(variant for variant in scenario.variants if variant.label == label)
    most = _MOST_REPLICATES
    if scenario.has_loop:
        most = min(most, _TIMES_IF_LOOPED * reps)
    if further:
        most = min(most, _TIMES_IF_BOOTSTRAPPED * reps)
    if 2 * reps > most:
        return

    totals = Totals()
    blocks: dict[str, list[Outputs]] = {}  # by label; only further measures need the replicates
    deadline = time.monotonic() + _MOST_SECONDS
    for block in scenario.blocks.covering(0, most):
        if time.monotonic() > deadline:
            return
        try:
            outputs = scenario.run(block.start, block.stop)
        except CodeError:  # The study never asked for this replicate, so it is no error.
            return
        totals += total_up(design, outputs)
        if further:
            for name in outputs:
                blocks.setdefault(name, []).append(outputs[name])
        if totals.reps >= min(2 * reps, most):
            reps = totals.reps
            kept = {name: join(parts) for name, parts in blocks.items()}
            measures = ScenarioMeasures(scenario, totals, kept, FurtherMeasureSet(further))
            yield {target: measures.of(variant, target) for target in totals.methods[label].tallies}
