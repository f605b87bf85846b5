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

_TIMES = 64  # the replicates of the run itself, if a function takes one at a time
_TIMES_IF_BOOTSTRAPPED = 16
_MOST = 1 << 21
_SECONDS = 60


def longer_runs(
    design: Design, point: Point, label: str, reps: int, further: list[FurtherMeasure]
) -> Iterator[dict[str, dict[str, Measure]]]:
    """A method's measures by target, each time that its replicates have doubled."""
    scenario = Scenario(design, point, (label, design.reference))
    variant = next(v for v in scenario.variants if v.label == label)
    most = min(_TIMES * reps, _MOST) if scenario.has_loop else _MOST
    most = min(most, _TIMES_IF_BOOTSTRAPPED * reps) if further else most
    blocks: list[dict[str, Outputs]] = []  # kept only for further measures, which need them all
    totals, deadline = Totals(), time.monotonic() + _SECONDS
    for block in scenario.blocks.covering(0, most if 2 * reps <= most else 0):
        if time.monotonic() > deadline:
            return
        try:
            outputs = scenario.run(block.start, block.stop)
        except CodeError:  # in a replicate that the study never asked for
            return
        totals += total_up(design, outputs)
        blocks += [outputs] if further else []
        if totals.reps >= min(2 * reps, most):
            reps = totals.reps
            kept = {name: join([each[name] for each in blocks]) for name in outputs if further}
            measuring = ScenarioMeasures(scenario, totals, kept, FurtherMeasureSet(further))
            yield {t: measuring.of(variant, t) for t in totals.methods[label].tallies}
