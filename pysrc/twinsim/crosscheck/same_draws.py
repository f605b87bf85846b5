"""Each method in both languages on the same data or, if it draws for itself, the same draws."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from twinsim.compare.verdict import Finding, Verdict
from twinsim.config import Point, identity
from twinsim.crosscheck.causes import tested_cause
from twinsim.crosscheck.drawing import compare_drawing
from twinsim.crosscheck.memory import Errand, Memory
from twinsim.crosscheck.rounding import NOISE, compare_outputs, near_zero, noise, nudged
from twinsim.crosscheck.rows import BUDGET, by_name, row, share_of
from twinsim.crosscheck.true_values import true_values
from twinsim.engine import Finished, Outputs, Scenario, Variant, join, spread
from twinsim.measures import SCORES
from twinsim.processes.pulse import TIMED_OUT
from twinsim.results.summary import Row, replay_of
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
    """None if R's twin draws, and so cannot be expected to agree."""
    scenario = Scenario.latest(twins.design("python"), point)
    [variant] = [variant for variant in scenario.variants if variant.label == label]
    count = min(len(stored.span), 32 * scenario.largest)  # fewer, where the data are huge
    drew, scales = False, [1.0]
    # Of a vector, only the scores are stored.
    is_whole = not any(columns.keys() & set(SCORES) for columns in stored.targets.values())

    def run(nudge: bool) -> dict[str, Outputs]:
        nonlocal drew
        in_python, in_r = [], []
        for batch in scenario.batches.covering(0, count):
            drawn = scenario.data_for(range(batch.start, min(batch.stop, count)))
            if nudge and drawn.batch:
                drawn, scale = nudged(drawn)
                scales.append(scale)
            theirs, calls = scenario.apply(twins.twin_of(variant), drawn)
            drew |= calls.drew
            in_r.append(theirs)
            if nudge:
                in_python.append(scenario.apply(variant, drawn)[0])
            elif not is_whole:
                in_python.append(scenario.outputs(variant, drawn))
        both = {"python": join(in_python or [stored.cut(0, count)]), "r": join(in_r)}
        return {language: replace(each, targets=each.possible()) for language, each in both.items()}

    plain = run(nudge=False)
    found = _compare(twins, scenario, variant, plain)
    if found["verdict"] == "differs" and not drew:
        # Before accusing a method, see how far the data's last bits move its outputs.
        moved = run(nudge=True)
        found = _compare(twins, scenario, variant, plain, moved, max(scales))

        def agrees() -> bool:
            # A scenario of its own, so that nothing of a mended call is remembered.
            own = Scenario(scenario.design, point, (label,))
            spans = (range(x.start, min(x.stop, count)) for x in own.batches.covering(0, count))
            again = join([own.apply(variant, own.data_for(span))[0] for span in spans])
            both = plain | {"python": replace(again, targets=again.possible())}
            return (
                _compare(twins, scenario, variant, both, moved, max(scales))["verdict"] == "matches"
            )

        if found["verdict"] == "differs":
            shown, _, command = found["note"].rpartition(" Reproduce with:")
            found["note"] = (
                f"{shown}{tested_cause(variant.function, agrees)} Reproduce with:{command}"
            )
    return found if not drew or found["verdict"] == "matches" else None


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
    ours, theirs = by_name(python.without("truth")), by_name(r.without("truth"))
    tolerance = twins.options(variant.method).tolerance
    compared, largest, faults, excused, zeros, small = 0, math.nan, [], [], {}, {}
    # Which calls pass the time limit says nothing of what they compute.
    failures = [*python.problems.failed.items(), *r.problems.failed.items()]
    in_time = ~np.isin(r.span, [replicate for replicate, why in failures if TIMED_OUT in why])
    for name, column in (ours | theirs).items():
        blank = np.full(column.shape, np.nan)
        a, b = ours.get(name, blank), theirs.get(name, blank)
        a, b = (np.where(in_time, values.T, np.nan).T for values in (a, b))
        comparison = compare_outputs(a, b, tolerance)
        if comparison.unequal and moved:
            (gap_a, zero_a), (gap_b, zero_b) = (
                noise(values, by_name(moved[language]).get(name, blank), scale)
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
        small[name] = comparison.excused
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
    verdict: Verdict
    if faults:
        command = replay_of(scenario, variant, faults[0][0])
        others = f" {len(faults) - 1} more outputs differ." if len(faults) > 1 else ""
        verdict, note = "differs", f"{faults[0][1]}{others} Reproduce with: {command}"
    elif compared:
        verdict, note = "matches", f"Same data, {len(r.span):,} replicates, within {tolerance:g}."
        if excused:
            note += f" Larger gaps in {', '.join(excused)} are rounding noise: a change in the "
            note += "last bits of the data moves the values as much."
        note += near_zero(small)
    else:
        verdict, note = "inconclusive", "Neither language gave a value."
    finding = Finding(verdict, "same_draws", note, compared, largest)
    return row(scenario.point, variant.label, finding) | {NOISE: zeros}
