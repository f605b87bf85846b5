"""Each method in both languages on the same data or, if it draws for itself, the same draws."""

import math
import time

import numpy as np

from twinsim.checks.study.drawing import compare_drawing
from twinsim.checks.study.formulas import formulas
from twinsim.checks.study.rounding import NOISE, compare_outputs, noise, nudged
from twinsim.checks.study.rows import of_target, row
from twinsim.config import Point
from twinsim.engine.design import Variant
from twinsim.engine.outputs import Outputs, Piece, join
from twinsim.engine.pilot import spread
from twinsim.engine.scenario import Scenario
from twinsim.processes.pool import forked_map
from twinsim.results.summary import Row, replay_command
from twinsim.study.binding import Twins

_REPLICATES = 25_000  # in a study, as far as each scenario then gets from 128 to 1,000
_DRAWING_SCENARIOS = 3  # recording and replaying is slow, and the other checks cover the rest
_WORTH_MORE_CORES = 1.5  # seconds spent on one


def same_draws(twins: Twins, methods: list[str], alpha: float, cores: int) -> list[Row]:
    if not methods:
        return list(formulas(twins))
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
    return rows + list(formulas(twins))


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
    drew, scales = set[str](), [1.0]

    def run(variants: list[Variant], nudge: bool) -> dict[str, dict[str, Outputs]]:
        pieces: dict[str, list[Piece]] = {variant.label: [] for variant in variants}
        for block in scenario.spans.covering(0, count) if variants else ():
            drawn = scenario.data_for(range(block.start, min(block.stop, count)))
            if nudge and drawn.batch:
                drawn, scale = nudged(drawn)
                scales.append(scale)
            for variant in variants:
                in_r, calls = scenario.apply(twins.twin_of(variant), drawn)
                ours = (
                    scenario.apply(variant, drawn)[0] if nudge else scenario.outputs(variant, drawn)
                )
                pieces[variant.label].append(Piece(drawn.span, {"python": ours, "r": in_r}))
                if calls.drew:
                    drew.add(variant.label)
        return {label: join(each).methods for label, each in pieces.items()}

    plain = run(variants, nudge=False)
    rows = {v.label: _compare(twins, scenario, v, plain[v.label]) for v in variants}
    # Before accusing a method, see how far the data's last bits move its outputs.
    accused = [v for v in variants if rows[v.label]["verdict"] == "differs" and v.label not in drew]
    moved = run(accused, nudge=True)
    for v in accused:
        rows[v.label] = _compare(twins, scenario, v, plain[v.label], moved[v.label], max(scales))
    return {k: found for k, found in rows.items() if k not in drew or found["verdict"] == "matches"}


def _flat(outputs: Outputs) -> dict[str, np.ndarray]:
    return {
        of_target(key, target): column
        for target, columns in outputs.targets.items()
        for key, column in columns.items()
        if key != "truth"
    }


def _compare(
    twins: Twins,
    scenario: Scenario,
    variant: Variant,
    both: dict[str, Outputs],
    moved: dict[str, Outputs] | None = None,
    scale: float = 1,
) -> Row:
    """`moved` has each language's outputs on nudged data, whose largest number is `scale`."""
    python, r = both["python"], both["r"]
    ours, theirs = _flat(python), _flat(r)
    tolerance = twins.options(variant.method).tolerance
    compared, largest, faults, excused, zeros = 0, math.nan, [], [], {}
    for name, column in (ours | theirs).items():
        blank = np.full(column.shape, np.nan)
        a, b = ours.get(name, blank), theirs.get(name, blank)
        comparison = compare_outputs(a, b, tolerance)
        if comparison.unequal and moved:
            (gap_a, zero_a), (gap_b, zero_b) = (
                noise(values, _flat(moved[language]).get(name, blank), scale)
                for language, values in (("python", a), ("r", b))
            )
            gap, is_zero = np.maximum(gap_a, gap_b), zero_a | zero_b
            if name.startswith("p_value"):  # a tail probability counts, however small it is
                gap, is_zero = np.where(is_zero, 0, gap), np.False_
            with np.errstate(invalid="ignore"):
                comparison = compare_outputs(np.where(abs(a - b) <= gap, b, a), b, tolerance)
            excused += [name] * (not comparison.unequal)
            if is_zero.all() and not comparison.unequal:
                zeros[name] = float(gap.max())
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
        if excused:
            note += f" Larger gaps in {', '.join(excused)} are rounding noise: a change in the "
            note += "last bits of the data moves the values as much."
    else:
        verdict, note = "inconclusive", "Neither language gave a value."
    found = row(scenario.point, "same_draws", variant.label, verdict, compared, largest, note)
    return found | {NOISE: zeros}
