"""Each method in both languages on the same data or, if it draws for itself, the same draws."""

import math
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from twinsim.config import Point, identity
from twinsim.crosscheck.budget import BUDGET, share_of
from twinsim.crosscheck.caching import CachedTask, TaskCache, TaskName
from twinsim.crosscheck.drawing import compare_drawing
from twinsim.crosscheck.same_data import SameData
from twinsim.crosscheck.true_values import true_values
from twinsim.engine import Finished, Outputs, Scenario
from twinsim.results.rows import Row
from twinsim.spacing import spread
from twinsim.study.binding import Twins

_FEWEST_REPLICATES = 128
# The replicates that are compared in each scenario, by how many scenarios there are at most.
_REPLICATES = {25: 1000, 50: 500, 100: 250, math.inf: _FEWEST_REPLICATES}
# A `fit` is no port of the user's, and R is slow at it. So the scenarios share this many.
_FITS = 100
_FEWEST_FITS = 5
_VALUES_OF_A_SEARCH = 10  # about, for each of its two ends
_DRAWING_SCENARIOS = 3  # Recording and replaying is slow, and the other checks cover the rest.


class _Case(NamedTuple):
    """One method in one scenario."""

    point: Point
    label: str
    key: Any  # It changes whenever either language's results or the tolerance do.

    def task_name(self, check: str) -> TaskName:
        return check, identity(self.point), self.label


def same_draws(
    twins: Twins, cache: TaskCache, scenarios: Iterable[list[Finished]], methods: list[str]
) -> list[Row]:
    """Return the rows of the `methods`, and then those of `setup`, `truth` and `exact`."""
    rows, drawing = _compare_on_same_data(twins, cache, scenarios, methods)
    return [*rows, *_compare_on_draws_of_r(cache, drawing), *true_values(twins)]


def _compare_on_same_data(
    twins: Twins, cache: TaskCache, scenarios: Iterable[list[Finished]], methods: list[str]
) -> tuple[list[Row], list[_Case]]:
    """Return the rows, and the cases that have none because a twin draws random numbers."""
    count = _replicates_to_compare(twins)
    versions_in_r = twins.code.session.versions() if twins.checks_only_fits else None
    cases = []

    def tasks() -> Iterator[CachedTask]:
        for python, *r in scenarios:
            for variant in python.scenario.variants:
                if variant.method not in methods:
                    continue
                label = variant.label
                of_r = r[0].ids[label] if r else versions_in_r
                key = python.ids[label], of_r, twins.tolerance(variant.method)
                case = _Case(python.scenario.point, label, key)
                cases.append(case)
                if not variant.function.asks_for("rng"):
                    stored = python.first[label].cut(0, count)
                    compute = partial(_same_data_in_worker, case, stored)
                    yield CachedTask(case.task_name("data"), (key, count), compute)

    results = cache.results(tasks())
    rows, drawing = [], []
    for case in cases:
        if found := results.get(case.task_name("data")):
            rows.append(found)
        else:
            drawing.append(case)
    return rows, drawing


def _replicates_to_compare(twins: Twins) -> int:
    config = twins.config
    count = next(count for most, count in _REPLICATES.items() if len(config.scenarios) <= most)
    if twins.checks_only_fits:
        scenarios = len(config.scenarios) * (_VALUES_OF_A_SEARCH if config.solve else 1)
        return min(max(_FEWEST_FITS, _FITS // scenarios), config.reps)
    return min(count, max(twins.r_reps, _FEWEST_REPLICATES), config.reps)


def _compare_on_draws_of_r(cache: TaskCache, cases: list[_Case]) -> list[Row]:
    """Return a row for a few scenarios of each method."""
    by_label: dict[str, list[_Case]] = {}
    for case in cases:
        by_label.setdefault(case.label, []).append(case)
    chosen = [case for own in by_label.values() for case in spread(own, _DRAWING_SCENARIOS)]
    alpha = share_of(BUDGET.drawing_methods, len(chosen))
    tasks = []
    for case in chosen:
        compute = partial(_drawing_in_worker, case, alpha)
        tasks.append(CachedTask(case.task_name("draws"), (case.key, alpha), compute))
    results = cache.results(tasks)
    return [results[task.name] for task in tasks]


def _same_data_in_worker(case: _Case, stored: Outputs, twins: Twins) -> Row | None:
    return SameData(twins, case.point, case.label, stored).row()


def _drawing_in_worker(case: _Case, alpha: float, twins: Twins) -> Row:
    scenario = Scenario(twins.design("python"), case.point, (case.label,))
    return compare_drawing(twins, scenario, alpha)
