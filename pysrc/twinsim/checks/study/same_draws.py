"""Each method in both languages on the same data or, if it draws for itself, the same draws."""

import math
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from twinsim.checks.compare import compare
from twinsim.checks.study.drawing import compare_drawing
from twinsim.checks.study.rows import of_target, row
from twinsim.config import Point
from twinsim.engine.design import Variant
from twinsim.engine.outputs import Outputs, Piece, join
from twinsim.engine.pilot import spread
from twinsim.engine.scenario import Scenario
from twinsim.processes.pool import forked_map
from twinsim.results.summary import Row, given_exact, replay_command
from twinsim.study.binding import Twins

_REPLICATES = 25_000  # in a study, as far as each scenario then gets from 128 to 1,000
_DRAWING_SCENARIOS = 3  # recording and replaying is slow, and the other checks cover the rest
_EXACT_SCENARIOS = 20
_WORTH_MORE_CORES = 1.5  # seconds spent on one


def same_draws(twins: Twins, methods: list[str], alpha: float, cores: int) -> list[Row]:
    design, points = twins.design("python"), twins.config.scenarios
    rows, drawing = [], dict[str, list[tuple[Scenario, Variant]]]()
    for point, found in zip(points, _each_scenario(twins, methods, cores), strict=True):
        for variant in design.variants_in(point):
            if variant.label in found:
                rows.append(found[variant.label])
            elif variant.method in methods:
                drawing.setdefault(variant.label, []).append((Scenario(design, point), variant))
    picked = [case for cases in drawing.values() for case in spread(cases, _DRAWING_SCENARIOS)]
    for scenario, variant in picked:
        rows.append(compare_drawing(twins, scenario, variant, alpha / len(picked)))
    return rows + list(_formulas(twins))


def _each_scenario(twins: Twins, methods: list[str], cores: int) -> list[dict[str, Row]]:
    points, found = twins.config.scenarios, list[dict[str, Row]]()
    deadline = time.monotonic() + (_WORTH_MORE_CORES if cores > 1 else math.inf)
    while len(found) < len(points) and time.monotonic() < deadline:
        found.append(_on_same_data(twins, points[len(found)], methods))
    rest = points[len(found) :]

    def share(first: int) -> list[dict[str, Row]]:
        with Twins(twins.source) as own:  # with an R of its own
            return [_on_same_data(own, point, methods) for point in rest[first::cores]]

    shares = forked_map(share, range(min(cores, len(rest))), cores)
    return found + [shares[i % cores][i // cores] for i in range(len(rest))]


def _on_same_data(twins: Twins, point: Point, methods: list[str]) -> dict[str, Row]:
    """Rows for the methods that do not draw."""
    config, scenario = twins.config, Scenario(twins.design("python"), point)
    count = max(min(_REPLICATES // len(config.scenarios), config.r_reps), 128)
    count = min(count, 1000, config.reps, 32 * scenario.largest)  # fewer, where the data are huge
    variants = [
        variant
        for variant in scenario.variants
        if variant.method in methods and not variant.function.asks_for("rng")
    ]
    pieces: dict[str, list[Piece]] = {variant.label: [] for variant in variants}
    drew = set()
    for block in scenario.spans.covering(0, count) if variants else ():
        drawn = scenario.data_for(range(block.start, min(block.stop, count)))
        for variant in variants:
            in_r, calls = scenario.apply(twins.twin_of(variant), drawn)
            both = {"python": scenario.outputs(variant, drawn), "r": in_r}
            pieces[variant.label].append(Piece(drawn.span, both))
            if calls.drew:
                drew.add(variant.label)
    rows = {}
    for variant in variants:
        both = join(pieces[variant.label]).methods
        found = _compare(twins, scenario, variant, both["python"], both["r"])
        if variant.label not in drew or found["verdict"] == "matches":
            rows[variant.label] = found
    return rows


def _flat(outputs: Outputs) -> dict[str, np.ndarray]:
    return {
        of_target(key, target): column
        for target, columns in outputs.targets.items()
        for key, column in columns.items()
        if key != "truth"
    }


def _compare(
    twins: Twins, scenario: Scenario, variant: Variant, python: Outputs, r: Outputs
) -> Row:
    ours, theirs = _flat(python), _flat(r)
    tolerance = twins.options(variant.method).tolerance
    compared, largest, faults = 0, math.nan, []
    for name, column in (ours | theirs).items():
        blank = np.full(column.shape, np.nan)
        a, b = ours.get(name, blank), theirs.get(name, blank)
        comparison = compare(a, b, tolerance)
        compared += int(np.count_nonzero((a == a) | (b == b)))
        largest = float(np.fmax(largest, comparison.max_rel_diff))
        if comparison.first:
            replicate, *component = comparison.first
            where = f"replicate {replicate}" + "".join(f", component {i}" for i in component)
            text = f"{name}: {comparison.describe(where)}"
            if name not in ours or name not in theirs:
                text = f"Only {'Python' if name in ours else 'R'} gives {name}."
            for language, side in (("Python", python), ("R", r)):
                if failure := side.problems.failed.get(replicate):
                    text += f" {language} failed there: {failure}"
            faults.append((replicate, text))
    if faults:
        at = scenario.point | variant.tuning
        command = replay_command(twins.source.name, at, variant.method, faults[0][0])
        others = f" {len(faults) - 1} more outputs differ." if len(faults) > 1 else ""
        verdict, note = "differs", f"{faults[0][1]}{others} Reproduce with: {command}"
    elif compared:
        verdict, note = "matches", f"Same data, {len(r.span):,} replicates, within {tolerance:g}."
    else:
        verdict, note = "inconclusive", "Neither language gave a value."
    return row(scenario.point, "same_draws", variant.label, verdict, compared, largest, note)


def _formulas(twins: Twins) -> Iterator[Row]:
    """Where both files define `truth` or `exact`, the runs use Python's; R's must agree."""
    design = twins.design("python")
    for role in ("truth", "exact"):
        ours, theirs = twins.python_roles.get(role), twins.in_r(role)
        if not (ours and theirs) or ours.asks_for("data") or theirs.asks_for("data"):
            continue
        points = twins.config.scenarios
        compared, largest, note = 0, math.nan, ""
        for point in points if role == "truth" else spread(points, _EXACT_SCENARIOS):
            scenario = Scenario(design, point)
            for name, a, b in _values(scenario, role, ours, theirs):
                if np.shape(a) != np.shape(b):
                    note = note or f"In {scenario}, {name} is {a} in Python and {b} in R."
                    continue
                comparison = compare(np.ravel(a), np.ravel(b), 1e-9 if role == "truth" else 1e-6)
                compared += comparison.compared
                largest = float(np.fmax(largest, comparison.max_rel_diff))
                if comparison.unequal:
                    note = note or f"In {scenario}, {name}: {comparison.describe()}"
        verdict = "differs" if note else "matches" if compared else "inconclusive"
        yield row({}, "same_draws", role, verdict, compared, largest, note)


def _values(scenario: Scenario, role: str, *functions: Any) -> Iterator[tuple[str, Any, Any]]:
    if role == "truth":
        a, b = (scenario.truths_by(function) for function in functions)
        yield from ((of_target(role, t), a.get(t, np.nan), b.get(t, np.nan)) for t in a | b)
        return
    for variant in scenario.variants:
        for target in scenario.truths or [""]:
            x, y = (given_exact(scenario, function, variant, target) for function in functions)
            for name in x:
                if name in y and name != "infinite_variance":
                    yield f"{of_target(name, target)} for {variant.label}", x[name], y[name]
