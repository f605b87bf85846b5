"""Faults that would spoil a long run, found in a few replicates before it starts."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from twinsim.config import Point, matches
from twinsim.engine.batch import Batch, Problems, Stacked
from twinsim.engine.design import Design, Variant
from twinsim.engine.functions import CRASH, Function
from twinsim.engine.outputs import Outputs
from twinsim.engine.python import Vectorized
from twinsim.engine.scenario import Drawn, Scenario
from twinsim.engine.streams import loop_blocks
from twinsim.errors import CodeError, InputError

_TRIES = 256  # replicates in which a method may fail before it counts as always failing
_CRASH_WEIGHT = 32  # starting R again is slow, so crashes get fewer tries
_QUICK = 5  # seconds
_SCENARIOS = 4
_SCENARIOS_IF_FAILING = 50


def spread(points: Sequence[Any], count: int) -> list[Any]:
    """The first, the last and some between."""
    picks = np.linspace(0, len(points) - 1, min(count, len(points))).round().astype(int)
    return [points[i] for i in picks]


def pilot(design: Design) -> None:
    scenarios: dict[str, Scenario] = {}

    def scenario(point: Point) -> Scenario:
        return scenarios.setdefault(repr(point), Scenario(design, point))

    _check_data(scenario(design.config.scenarios[0]))
    for variant in design.variants:
        points = [p for p in design.config.scenarios if matches(p, variant.only)]
        tried = [scenario(point) for point in spread(points, _SCENARIOS)]
        if failure := _always_fails(variant, tried, _TRIES):
            # It may yet work elsewhere in the grid.
            others = [scenario(point) for point in spread(points, _SCENARIOS_IF_FAILING)]
            if len(others) == len(tried) or _always_fails(variant, others, 32 * len(others)):
                raise CodeError(failure)
        if variant.function.vectorized:
            for each in tried:
                _check_replicates_apart(each, variant)


def is_quick(design: Design) -> bool:
    """Whether the whole run will take a few seconds at most, by the pace of some replicates."""
    points = design.config.scenarios
    allowed = _QUICK / (len(points) * design.reps)  # seconds per replicate
    if allowed < 1e-6:
        return False
    for point in spread(points, 3):
        scenario = Scenario(design, point)
        # The first calls also import and compile. Each step is taken only if the last was short.
        for start, stop, limit in [(0, 1, 0.5), (1, 8, 0.02), (256, 512, 0.002 + 256 * allowed)]:
            began = time.perf_counter()
            scenario.run(start, stop)
            if time.perf_counter() - began > limit:
                return False
    return True


def _first(scenario: Scenario, start: int, stop: int) -> Drawn:
    """The data of some replicates of one block, from a fresh call."""
    draw = scenario.design.roles.get("draw")
    whole = (
        scenario.blocks_of(draw).around(start) if draw and draw.vectorized else range(start, stop)
    )
    return scenario.draw(whole).cut(range(start, stop))


def _numbers(value: Any) -> np.ndarray:
    """All the numbers in data or outputs, in one vector."""
    if isinstance(value, dict) or hasattr(value, "columns"):
        value = [value[key] for key in value]
    if isinstance(value, list | tuple):
        return np.concatenate([np.zeros(0), *map(_numbers, value)])
    array = np.asarray(value)
    return array.astype(float).ravel() if array.dtype.kind in "biuf" else np.zeros(0)


def _same(first: Any, second: Any, tolerance: float = 1e-7) -> bool:
    a, b = _numbers(first), _numbers(second)
    scale = np.abs(a[np.isfinite(a)]).max(initial=0)
    return a.shape == b.shape and np.allclose(a, b, tolerance, tolerance * scale, equal_nan=True)


def _not_repeatable(function: Function) -> InputError:
    return InputError(
        f"{function.place} gives different results from the same seed, so its replicates could be "
        "neither rebuilt nor trusted to be independent. Take every random number from the `rng` "
        "argument (in R, from R's generator), and keep no state between calls."
    )


def _check_data(scenario: Scenario) -> None:
    roles = scenario.design.roles
    if "setup" in roles and not _same(
        scenario.values, Scenario(replace(scenario.design, memos={}), scenario.point).values
    ):
        raise _not_repeatable(roles["setup"])
    if not (draw := roles.get("draw")):
        return

    def drawn(seed: int, count: int = 3) -> Batch:
        return draw.draw(scenario.values, [(count, scenario.stream("pilot").seed(seed))])[0]

    first = drawn(0).items()
    if not _same(first, drawn(0).items()):
        raise _not_repeatable(draw)
    if _numbers(first).size and draw.sets_seed() and _same(first, drawn(1).items(), 0):
        raise InputError(
            f"{draw.place} gives the same data whatever the seed. Do not set a seed or make a "
            "generator in it: twinsim seeds each replicate."
        )
    if draw.vectorized and scenario.largest >= 32:
        blocks = [drawn(seed, 17) for seed in range(24)]
        if all(isinstance(block, Stacked) for block in blocks):
            for parts in zip(*(b.arrays() for b in blocks if isinstance(b, Stacked)), strict=True):
                if parts[0].dtype.kind in "biuf" and len({part.shape for part in parts}) == 1:
                    _check_independent(draw, np.array(parts, float).reshape(24, 17, -1))


def _check_independent(function: Function, values: np.ndarray) -> None:
    """`values` is blocks by replicates by values. Chance passes neither limit once in 10^12."""
    if values.size == 0 or not np.isfinite(values).all():
        return
    for feature in (values[..., 0], values[..., -1], values.mean(axis=2)):
        above = feature > np.median(feature)
        if not 0.25 < above.mean() < 0.75 or np.ptp(feature) < 1e-9 * np.abs(values).max():
            continue
        serial = np.corrcoef(above[:, 1:].ravel(), above[:, :-1].ravel())[0, 1]
        between = feature.mean(axis=1).var() * feature.shape[1] / feature.var()
        if abs(serial) * np.sqrt(above[:, 1:].size) > 8 or between < 1e-6:
            raise _mixes(function, "its replicates are not independent of each other")


def _mixes(function: Function, evidence: str) -> InputError:
    return InputError(
        f"{function.place} mixes replicates: {evidence}. In a vectorized function the first axis "
        "is the replicate, so work along axis=1, and draw for each of the `reps` replicates."
    )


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
                if comparable and not _same(_results(outputs), _results(again)):
                    raise _not_repeatable(function)
                return ""
            culprit = scenario.design.roles["draw"] if drawn.traceback else function
            why = (
                why
                or f"In {scenario}, {culprit.place} failed:\n{drawn.traceback or calls.traceback}"
            )
            messages = outputs.problems.failed.values()
            failures += sum(_CRASH_WEIGHT if CRASH in message else 1 for message in messages)
        if failures >= tries:
            break
    return f"{why}\n`{variant.label}` failed in every replicate tried, so the run stops."


def _results(outputs: Outputs) -> dict[str, Any]:
    """Without the method's own numbers, which may be timings."""
    keys = ("estimate", "se", "lower", "upper", "p_value")
    return {t: [c[key] for key in keys if key in c] for t, c in outputs.targets.items()}


def _on(
    scenario: Scenario, variant: Variant, drawn: Drawn, picks: list[int], seed: int = 0
) -> Outputs:
    """A vectorized method's outputs for a block made up of the picked replicates."""
    rows, span = np.minimum(picks, len(drawn.numbers) - 1), range(len(picks))
    truths = {target: v[rows] if v.ndim else v for target, v in drawn.truths.items()}
    block = Drawn(span, span, drawn.batch and drawn.batch.take(rows), truths, Problems())
    return scenario.apply(variant, block, [(len(span), scenario.stream("pilot").seed(seed))])[0]


def _tolerance(scenario: Scenario, variant: Variant) -> float:
    """An iterative fit may run until the whole block has converged, and so differ slightly."""
    options = scenario.design.config.methods.get(variant.method)
    return max(options.tolerance if options else 0, 1e-6)


def _check_replicates_apart(scenario: Scenario, variant: Variant) -> None:
    """A replicate's result must not depend on the others in its block, or on their number."""
    function = variant.function
    drawn = _first(scenario, 0, min(scenario.largest, 16))
    if not len(drawn.numbers):
        return
    # Blocks of several sizes, so that the wrong axis cannot pass by having as many values.
    blocks = ([0, 1, 2, 3, 4, 5, 6], [7, 8, 0], [9, 10, 0, 11, 12], [0, 13], [14, 15, 0, 0])
    results = [_on(scenario, variant, drawn, picks) for picks in blocks]
    if not function.asks_for("data"):
        _check_own_draws(scenario, variant, drawn)
        return
    if function.asks_for("rng"):
        _check_with_own_draws(scenario, variant, drawn)
        return
    own = [
        outputs.cut(picks.index(0), picks.index(0) + 1).targets
        for picks, outputs in zip(blocks, results, strict=True)
        if not outputs.problems.failed
    ]
    if not all(_same(own[0], other, _tolerance(scenario, variant)) for other in own):
        raise _mixes(function, f"in {scenario}, one replicate's result changes with the others")


def _check_own_draws(scenario: Scenario, variant: Variant, drawn: Drawn) -> None:
    """A method that draws has no fixed result, so it is judged by the spread of many."""
    blocks = []
    for seed in range(24):
        targets = _on(scenario, variant, drawn, [0] * 17, seed).targets.values()
        if not (estimates := [c["estimate"] for c in targets if "estimate" in c]):
            return
        blocks.append(estimates[0].reshape(17, -1))
    _check_independent(variant.function, np.array(blocks))


def _check_with_own_draws(scenario: Scenario, variant: Variant, drawn: Drawn) -> None:
    """With a fixed seed, the first replicate's result must not follow the other replicates' data.

    Unless those data decide how many random numbers are used: then nothing can be told.
    """
    function, firsts, ends = variant.function, [], set()
    assert isinstance(function, Vectorized)
    for picks in ([0, 1, 2, 3, 4, 5, 6], [0, 7, 8, 9, 10, 11, 12], [0] * 7):
        firsts.append(_on(scenario, variant, drawn, picks).cut(0, 1).targets)
        ends.add(function.last_bits.random_raw())
    if len(ends) == 1 and not all(
        _same(firsts[0], f, _tolerance(scenario, variant)) for f in firsts
    ):
        raise _mixes(function, f"in {scenario}, one replicate's result changes with the others")
