"""Each method in both languages on the same data or, if it draws for itself, the same draws."""

import math
from collections.abc import Iterable, Iterator
from functools import partial

from twinsim.config import Point, identity
from twinsim.crosscheck.drawing import compare_drawing
from twinsim.crosscheck.memory import Errand, Memory
from twinsim.crosscheck.rows import BUDGET, share_of
from twinsim.crosscheck.same_data import SameData
from twinsim.crosscheck.true_values import true_values
from twinsim.engine import Finished, Outputs, Scenario, Variant
from twinsim.results.rows import Row
from twinsim.spacing import spread
from twinsim.study.binding import Twins

# Replicates of each scenario, by how many scenarios there are at most.
_REPLICATES = {25: 1000, 50: 500, 100: 250, math.inf: 128}
_DRAWING_SCENARIOS = 3  # recording and replaying is slow, and the other checks cover the rest


def same_draws(
    twins: Twins, memory: Memory, scenarios: Iterable[list[Finished]], methods: list[str]
) -> list[Row]:
    config, cases = twins.config, list[tuple[Point, Variant, object]]()
    count = next(count for most, count in _REPLICATES.items() if len(config.scenarios) <= most)
    count = min(count, max(config.r_reps, 128), config.reps)

    def on_same_data() -> Iterator[Errand]:
        for python, r in scenarios:
            point = python.scenario.point
            for variant in (v for v in python.scenario.variants if v.method in methods):
                label, tolerance = variant.label, twins.options(variant.method).tolerance
                cases.append((point, variant, key := (python.ids[label], r.ids[label], tolerance)))
                if not variant.function.asks_for("rng"):
                    task = partial(_on_same_data, point, label, python.first[label].cut(0, count))
                    yield Errand(("data", identity(point), label), (key, count), task)

    found = memory.outcomes(on_same_data())
    rows, drawing = [], dict[str, list[tuple[Point, object]]]()
    for point, variant, key in cases:
        if known := found.get(("data", identity(point), variant.label)):
            rows.append(known)
        else:
            drawing.setdefault(variant.label, []).append((point, key))
    picked = [
        (k, p, key) for k, own in drawing.items() for p, key in spread(own, _DRAWING_SCENARIOS)
    ]
    alpha = share_of(BUDGET.methods, len(picked))
    comparisons = [
        Errand(("draws", identity(p), label), (key, alpha), partial(_on_rs_draws, p, label, alpha))
        for label, p, key in picked
    ]
    found = memory.outcomes(comparisons)
    return rows + [found[each.name] for each in comparisons] + list(true_values(twins))


def _on_rs_draws(point: Point, label: str, alpha: float, twins: Twins) -> Row:
    return compare_drawing(twins, Scenario(twins.design("python"), point, (label,)), alpha)


def _on_same_data(point: Point, label: str, stored: Outputs, twins: Twins) -> Row | None:
    return SameData(twins, point, label, stored).row()
