"""A scenario's run made longer, to look for a rare replicate that would explain a gap."""

import time
from collections.abc import Iterator

from twinsim.config import Point
from twinsim.engine import Design, Scenario, Totals, measures_of, total_up
from twinsim.errors import CodeError
from twinsim.measures import Measure

_TIMES = 64  # the replicates of the run itself, if a function takes one at a time
_MOST = 1 << 21
_SECONDS = 60


def longer_runs(
    design: Design, point: Point, label: str, reps: int
) -> Iterator[dict[str, dict[str, Measure]]]:
    """A method's measures by target, each time that its replicates have doubled."""
    scenario = Scenario(design, point, (label, design.reference))
    values = scenario.values | next(v.tuning for v in scenario.variants if v.label == label)
    most = min(_TIMES * reps, _MOST) if scenario.has_loop else _MOST
    totals, deadline = Totals(), time.monotonic() + _SECONDS
    for block in scenario.blocks.covering(0, most if 2 * reps <= most else 0):
        if time.monotonic() > deadline:
            return
        try:
            totals += total_up(scenario.design, scenario.run(block.start, block.stop))
        except CodeError:  # in a replicate that the study never asked for
            return
        if totals.reps >= min(2 * reps, most):
            reps = totals.reps
            targets = totals.methods[label].tallies
            yield {t: measures_of(design, values, totals, label, t) for t in targets}
