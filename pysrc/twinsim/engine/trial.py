"""Faults that would spoil a long run, found in a few replicates before it starts."""

import linecache
import os
import re
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from twinsim.cache.program import plain
from twinsim.config import Point, matches
from twinsim.engine.design import Design, Variant
from twinsim.engine.functions.batch import same
from twinsim.engine.functions.seeding import not_repeatable
from twinsim.engine.mixing import check_draws_apart, check_replicates_apart
from twinsim.engine.outputs import Outputs, join
from twinsim.engine.random.streams import loop_blocks
from twinsim.engine.scenario import Drawn, Scenario
from twinsim.errors import CodeError, InputError
from twinsim.processes.monitor import never_returned
from twinsim.processes.pool import Pool
from twinsim.spacing import spread

_TRIES = 256  # replicates in which a method may fail before it counts as always failing
_CRASH_WEIGHT = 32  # starting a process again is slow, so crashes get fewer tries
_SCENARIOS = 4
_SCENARIOS_IF_FAILING = 50
SPARE_TIME = 0.1  # seconds that a trial may spend on further scenarios while nothing is amiss


def representative(points: Sequence[Point]) -> list[Point]:
    """Pick up to 50 scenarios: the first, the last, and more until each value has occurred."""
    picked, seen = list[Point](), set[tuple[str, str]]()
    for point in (*spread(points, 2), *spread(points, _SCENARIOS_IF_FAILING), *points):
        values = {(name, repr(value)) for name, value in point.items()}
        if not picked or not values <= seen:
            picked.append(point)
            seen |= values
        if len(picked) == _SCENARIOS_IF_FAILING:
            break
    return picked


def trial(design: Design, labels: set[str]) -> None:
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
    config, steps = scenario.design.config, []
    for batch in scenario.batches.covering(span.start, span.stop):
        drawn = _first(scenario, max(batch.start, span.start), min(batch.stop, span.stop))
        steps.append({v.label: scenario.apply(v, drawn)[0] for v in scenario.variants})
    return {
        label: join([each[label].reduced(config, False, False) for each in steps])
        for label in steps[0]
    }


def _first(scenario: Scenario, start: int, stop: int) -> Drawn:
    """The data of some replicates of one block, from a fresh call."""
    draw = scenario.design.roles.get("draw")
    span = range(start, stop)
    whole = scenario.blocks_of(draw).around(start) if draw and draw.vectorized else span
    return scenario.draw(whole).cut(span)


def _check_data(scenario: Scenario) -> None:
    design = scenario.design
    setup, draw = map(design.roles.get, ("setup", "draw"))

    def set_up() -> Any:
        return setup and scenario.call_once("setup", design.params | scenario.point, setup)

    made = [v for k, v in scenario.values.items() if k not in design.params | scenario.point]
    if setup and not same(made, set_up()):
        raise not_repeatable(setup, setup.culprit(set_up, {}))
    if draw and draw.vectorized and scenario.largest >= 32:
        _first(scenario, 0, 1)  # A fixed seed is the likelier cause, and this names it.
        check_draws_apart(draw, [scenario.trial_data(trial, 17)[0] for trial in range(24)])


def _always_fails(variant: Variant, scenarios: list[Scenario], tries: int) -> str:
    """Why, if every replicate tried fails. One that does not must be repeatable."""
    function, failures, why = variant.function, 0, ""
    cuts = [loop_blocks(s.largest).covering(0, s.design.reps) for s in scenarios]
    for blocks in zip(*cuts, strict=False):
        for scenario, block in zip(scenarios, blocks, strict=True):
            drawn = _first(scenario, block.start, block.stop)
            outputs, calls = scenario.apply(variant, drawn)
            if len(outputs.problems.failed) < len(block):
                again = scenario.apply(variant, drawn)[0]
                comparable = again.problems.failed.keys() == outputs.problems.failed.keys()
                if comparable and not same(_results(outputs), _results(again)):
                    call = partial(scenario.apply, variant, drawn)
                    raise not_repeatable(function, function.culprit(call, scenario.values))
                return ""
            culprit = scenario.design.roles["draw"] if drawn.traceback else function
            traceback = drawn.traceback or calls.traceback
            why = why or f"In {scenario}, {culprit.place} failed:\n{traceback}"
            messages = outputs.problems.failed.values()
            failures += sum(_CRASH_WEIGHT if never_returned(message) else 1 for message in messages)
        if failures >= tries:
            break
    verdict = f"`{variant.label}` failed in every replicate tried, so the run stops."
    return f"{why}\n{verdict}{function.advice}"


def _results(outputs: Outputs) -> dict[str, Any]:
    """Without the method's own numbers, which may be timings."""
    keys = ("estimate", "se", "lower", "upper", "p_value", "reject", "covered")
    return {t: [c[key] for key in keys if key in c] for t, c in outputs.targets.items()}


def check_loads_agree(
    design: Design, labels: set[str], task: Callable[..., Any], pool: Pool[Any]
) -> None:
    """Each worker loads the study for itself, so its top level must come out the same each time."""
    ours, theirs = _top_level(design), pool.do(task(_top_level))
    if not (unequal := [name for name in ours if ours[name] != theirs.get(name)]):
        return
    first = pool.do(task(_first_results, labels))
    pool.close()
    if not same(first, pool.do(task(_first_results, labels))):
        name = plain(unequal[0])
        where = _where_assigned(name, design.watch.sources())
        raise InputError(
            f"`{name}` comes out otherwise each time that the study `{design.name}` is loaded"
            f"{where}, and so do the results. Give it a fixed seed, "
            "or compute it in `setup`."
        )


def _top_level(design: Design) -> dict[str, str]:
    functions = [*design.roles.values(), *(variant.function for variant in design.variants)]
    programs = map(design.dependencies.program, {function.language for function in functions})
    return dict(sorted(value for program in programs for value in program.values.items()))


def _where_assigned(name: str, paths: list[str]) -> str:
    """Return words that end a sentence with the line that gives a global its value."""
    for path in (path for path in paths if path.lower().endswith((".py", ".r"))):
        for number, line in enumerate(linecache.getlines(path), 1):
            if re.match(rf"[^#=]*\b{re.escape(name)}\b[^#=]*(=|<-)", line):
                return f", at {os.path.basename(path)}, line {number}"
    return ""


def _first_results(design: Design, labels: set[str]) -> list[Any]:
    scenarios = (Scenario(design, p, tuple(labels)) for p in spread(design.config.scenarios, 2))
    return [[*map(_results, scenario.run(0, 4).values())] for scenario in scenarios]
