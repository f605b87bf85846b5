"""Faults that would spoil a long run, found in a few replicates before it starts."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from twinsim.config import Point, matches
from twinsim.engine.design import Design, Variant
from twinsim.engine.drawn import Drawn
from twinsim.engine.functions.batch import same
from twinsim.engine.functions.seeding import not_repeatable
from twinsim.engine.mixing import check_draws_apart, check_replicates_apart
from twinsim.engine.outputs import Outputs, join
from twinsim.engine.random.streams import loop_blocks
from twinsim.engine.scenario import Scenario
from twinsim.errors import CodeError
from twinsim.processes.monitor import never_returned
from twinsim.spacing import spread

_TRIES = 256  # replicates in which a method may fail before it counts as always failing
_CRASH_WEIGHT = 32  # starting a process again is slow, so crashes get fewer tries
_SCENARIOS = 4
_SCENARIOS_IF_FAILING = 50
SPARE_TIME = 0.1  # seconds that a trial may spend on further scenarios while nothing is amiss


def representative(points: Sequence[Point]) -> list[Point]:
    """Pick up to 50 scenarios: the first, the last, and more until each value has occurred."""
    picked: list[Point] = []
    seen: set[tuple[str, str]] = set()
    for point in (*spread(points, 2), *spread(points, _SCENARIOS_IF_FAILING), *points):
        values = {(name, repr(value)) for name, value in point.items()}
        if not picked or not values <= seen:
            picked.append(point)
            seen |= values
        if len(picked) == _SCENARIOS_IF_FAILING:
            break
    return picked


def trial(design: Design, labels: set[str]) -> None:
    """Try the data and these methods in a few scenarios, and raise an error for any fault."""
    scenarios: dict[str, Scenario] = {}
    began = time.monotonic()

    def scenario(point: Point) -> Scenario:
        return scenarios.setdefault(repr(point), Scenario(design, point, tuple(labels)))

    _check_data(scenario(design.config.scenarios[0]))
    for variant in (variant for variant in design.variants if variant.label in labels):
        points = [p for p in design.config.scenarios if matches(p, variant.only)]
        tried = [scenario(point) for point in spread(points, _SCENARIOS)]
        if failure := _always_fails(variant, tried, _TRIES):
            # It may yet work elsewhere in the grid.
            others = [scenario(point) for point in spread(points, _SCENARIOS_IF_FAILING)]
            if len(others) == len(tried) or _always_fails(variant, others, 32 * len(others)):
                raise CodeError(failure)
        if variant.function.vectorized:
            for each in tried:
                check_replicates_apart(each, variant, _first(each, 0, min(each.largest, 16)))
    _try_further_scenarios(design, labels, scenarios, began)


def _try_further_scenarios(
    design: Design, labels: set[str], tried: dict[str, Scenario], began: float
) -> None:
    """Look for what would stop the run only when a later scenario's turn comes.

    That is a `setup` or `truth` that fails, or a vectorized function's result of the wrong shape.
    """
    deadline = time.monotonic() + SPARE_TIME
    is_quick = time.monotonic() < began + SPARE_TIME
    for point in representative(design.config.scenarios):
        if time.monotonic() > deadline:
            break
        own = [variant for variant in design.variants_in(point) if variant.label in labels]
        vectorized = tuple(variant.label for variant in own if variant.function.vectorized)
        scenario = tried.get(repr(point)) or Scenario(design, point, vectorized)
        if own:
            scenario.truths  # noqa: B018
        if vectorized and is_quick and repr(point) not in tried:
            first_outputs(scenario, range(3))


def first_outputs(scenario: Scenario, span: range) -> dict[str, Outputs]:
    """Run each method on a few replicates. A vectorized one gets these, and not its whole block.

    The span starts at 0 or at a power of two, where a looped function's block does.
    """
    config = scenario.design.config
    steps = []
    for batch in scenario.batches.covering(span.start, span.stop):
        drawn = _first(scenario, max(batch.start, span.start), min(batch.stop, span.stop))
        steps.append({v.label: scenario.apply(v, drawn)[0] for v in scenario.variants})
    return {
        label: join([each[label].reduced(config, kept=True, whole_block=False) for each in steps])
        for label in steps[0]
    }


def _first(scenario: Scenario, start: int, stop: int) -> Drawn:
    """Draw the data of some replicates of one block afresh."""
    draw = scenario.design.roles.get("draw")
    span = range(start, stop)
    whole = scenario.blocks_of(draw).around(start) if draw and draw.vectorized else span
    return scenario.draw(whole).cut(span)


def _check_data(scenario: Scenario) -> None:
    """Refuse a `setup` that is not repeatable, and a vectorized `draw` that mixes replicates."""
    roles = scenario.design.roles
    setup, draw = roles.get("setup"), roles.get("draw")
    given = scenario.design.given_in(scenario.point)

    def set_up() -> Any:
        return setup and scenario.call_once("setup", given, setup)

    made = [value for name, value in scenario.values.items() if name not in given]
    if setup and not same(made, set_up()):
        raise not_repeatable(setup, setup.culprit(set_up, {}))
    if draw and draw.vectorized and scenario.largest >= 32:
        _first(scenario, 0, 1)  # A fixed seed is the likelier cause, and this names it.
        check_draws_apart(draw, [scenario.trial_data(trial, 17)[0] for trial in range(24)])


def _always_fails(variant: Variant, scenarios: list[Scenario], tries: int) -> str:
    """Say why a method fails in every replicate tried, or return "" at its first success."""
    failures = 0
    first_failure = ""
    cuts = [loop_blocks(each.largest).covering(0, each.design.reps) for each in scenarios]
    for blocks in zip(*cuts, strict=False):
        for scenario, block in zip(scenarios, blocks, strict=True):
            drawn = _first(scenario, block.start, block.stop)
            outputs, calls = scenario.apply(variant, drawn)
            if len(outputs.problems.failed) < len(block):
                _check_repeatable(scenario, variant, drawn, outputs)
                return ""
            culprit = scenario.design.roles["draw"] if drawn.traceback else variant.function
            traceback = drawn.traceback or calls.traceback
            first_failure = first_failure or f"In {scenario}, {culprit.place} failed:\n{traceback}"
            for message in outputs.problems.failed.values():
                failures += _CRASH_WEIGHT if never_returned(message) else 1
        if failures >= tries:
            break
    verdict = f"`{variant.label}` failed in every replicate tried, so the run stops."
    return f"{first_failure}\n{verdict}{variant.function.advice}"


def _check_repeatable(scenario: Scenario, variant: Variant, drawn: Drawn, first: Outputs) -> None:
    call = partial(scenario.apply, variant, drawn)
    again, _ = call()
    # A replicate near the time limit may pass it only once, which says nothing about seeds.
    is_comparable = again.problems.failed.keys() == first.problems.failed.keys()
    if is_comparable and not same(first.standard_columns(), again.standard_columns()):
        raise not_repeatable(variant.function, variant.function.culprit(call, scenario.values))
