"""Simulated measures against their exact values."""

import math
from functools import partial
from itertools import groupby
from statistics import NormalDist
from typing import Any, NamedTuple

from twinsim.compare.equality import FLOOR, TOLERANCE, without_offset
from twinsim.compare.verdict import FEWEST, Finding, Verdict
from twinsim.crosscheck.longer import longer_runs
from twinsim.crosscheck.memory import Errand, Memory
from twinsim.crosscheck.rows import of_target, point_of, row
from twinsim.measures import LEFT_OUT, MEASURES, Measure
from twinsim.measures.origins import made_by_twinsim
from twinsim.results.messages import replay_command
from twinsim.results.rows import (
    INFINITE_VARIANCE,
    IS_EXACT_GIVEN,
    LABEL,
    MEASURED,
    RECORD,
    TRUTH_SIZE,
    Row,
)
from twinsim.study.binding import Twins
from twinsim.study.measures import further_measures

_STRONG_SKEW = 0.25  # the share of a measure's Monte Carlo variance that one replicate may have
_HEAVY_TAIL = 20  # enough for the squares of a t with 2.5 degrees of freedom
_LAST_BITS = 1e-14


class Test(NamedTuple):
    verdict: Verdict
    note: str
    z: float = 0.0
    detectable: float = 0.0


def theory(twins: Twins, memory: Memory, summary: list[Row], alpha: float) -> list[Row]:
    """A row per scenario, method and language, over the measures that `exact` gives."""
    tested = [each for each in summary if each[IS_EXACT_GIVEN]]
    level = alpha / max(len(tested), 1)
    grid, rows = list(twins.config.columns), []
    faulty = set[str]()  # once a longer run has confirmed a method's fault, it needs no more
    for _, each in groupby(tested, lambda r: (r["language"], r[LABEL], [r[g] for g in grid])):
        group = list(each)
        tests = [_test(measure, measure[MEASURED], level) for measure in group]
        if group[0][LABEL] not in faulty:
            tests = _confirmed(twins, memory, group, tests, level)
        rows.append(_verdict(twins, group, tests))
        if rows[-1]["verdict"] == "differs":
            faulty.add(group[0][LABEL])
    known = {each["method"] for each in tested}
    unchecked = Finding("not checked", "theory", "no exact value is given")
    return rows + [row({}, name, unchecked) for name in twins.method_names if name not in known]


def _confirmed(
    twins: Twins, memory: Memory, rows: list[Row], tests: list[Test], level: float
) -> list[Test]:
    """Withdraw each `differs` that more replicates do not bear out.

    No sample shows that it has missed a rare, extreme value: one in 1,000 is absent from 37% of
    runs of 1,000. Only running on tells that from a fault. A proportion's test needs no such help.
    """
    accused = {i for i, test in enumerate(tests) if test.verdict == "differs"}
    if not accused or any(rows[i][MEASURED].proportion for i in accused):
        return tests
    name = "longer", *(repr(rows[0][key]) for key in ("language", LABEL, *twins.config.columns))
    key = rows[0][RECORD], [(each[MEASURED], each["exact"]) for each in rows], level
    task = partial(_with_longer_run, rows, tests, accused, level)
    return memory.outcomes([Errand(name, key, task)])[name]


def _with_longer_run(
    rows: list[Row], tests: list[Test], accused: set[int], level: float, twins: Twins
) -> list[Test]:
    first, tests = rows[0], list(tests)
    in_r = twins.in_python(first["method"]) or not twins.code.python_methods
    design = twins.design(first["language"] if in_r else "python")
    point = point_of(first, twins)
    usual = all(rows[i]["measure"] in MEASURES for i in accused)
    further = [] if usual else further_measures(twins)
    for found in longer_runs(design, point, first[LABEL], first["reps"], further):
        for i in sorted(accused):
            measure = found.get(rows[i]["target"], {}).get(rows[i]["measure"])
            if measure and _test(rows[i], measure, level).verdict != "differs":
                note = (
                    f"it {tests[i].note}; a run of {measure.n:,} replicates does not bear that "
                    "out, as happens with rare, extreme values. Raise `reps`"
                )
                tests[i] = Test("inconclusive", note)
                accused.remove(i)
        if not accused:
            break
    return tests


def _verdict(twins: Twins, measures: list[Row], results: list[Test]) -> Row:
    first = measures[0]
    point = point_of(first, twins)
    names = (of_target(m["measure"], m["target"]) for m in measures)
    tests = list(zip(names, results, strict=True))
    gaps = [abs(m["value"] / m["exact"] - 1) for m in measures if m["exact"]]
    by_verdict: dict[Any, list[tuple[str, Test]]] = {
        verdict: [(name, test) for name, test in tests if test.verdict == verdict]
        for verdict in ("differs", "inconclusive", "consistent")
    }
    # What could not be tested is not hidden behind what could.
    verdict, found = next((verdict, found) for verdict, found in by_verdict.items() if found)
    if verdict == "differs":
        found.sort(key=lambda each: -each[1].z)
        tuning = {name: first[name] for name in twins.config.tuning if name in first}
        run = "r" if first["language"] == "r" and twins.in_python(first["method"]) else ""
        command = replay_command(twins.source.name, point | tuning, first["method"], 0, run)
        note = " ".join(f"{name} {test.note}." for name, test in found) + f" See: {command}"
    else:
        note = "".join(f"{name}: {test.note}. " for name, test in by_verdict["inconclusive"])
        if passed := by_verdict["consistent"]:
            sizes = ", ".join(f"{test.detectable:.2g} in {name}" for name, test in passed)
            note += f"No difference found; would have found {sizes}."
    subject = f"{first[LABEL]} ({first['language']})"
    largest = max(filter(math.isfinite, gaps), default=math.nan)
    compared = max(m[MEASURED].n for m in measures)
    return row(point, subject, Finding(verdict, "theory", note.strip(), compared, largest))


def _test(each: Row, measure: Measure, level: float) -> Test:
    exact, critical = each["exact"], -NormalDist().inv_cdf(level / 2)
    if measure.note == INFINITE_VARIANCE or math.isinf(exact):
        return Test("inconclusive", "its variance is infinite, so no test is valid")
    if LEFT_OUT in measure.note:
        return Test("inconclusive", f"{LEFT_OUT} replicates, and theory is about them all")
    if measure.n < FEWEST:
        return Test("inconclusive", f"only {measure.n} replicates gave a value")
    digits = 6 if f"{measure.value:.5g}" != f"{exact:.5g}" else 15
    shown = f"is {measure.value:.{digits}g} (SE {measure.mcse:.2g})"
    if whose := made_by_twinsim(measure.note):
        shown += f" ({whose})"
    shown += f", but theory gives {exact:.{digits}g}"
    if math.isnan(measure.mcse):
        return Test("inconclusive", measure.note)
    gap = abs(measure.value - exact)
    # Values that vary are held to their own spread, so that a large offset excuses nothing.
    reach = measure.step * measure.n
    allowed = TOLERANCE * float(without_offset(abs(exact), reach))
    within_rounding = gap <= max(allowed, FLOOR * measure.mcse)
    if exact == 0 and not measure.proportion:
        # Zero gives no scale. A bias is rounded as the truth is, and all else as numbers near 1.
        scale = each[TRUTH_SIZE] if each["measure"] == "bias" else 0
        within_rounding |= gap <= _LAST_BITS * scale if scale else gap + reach <= 10 * _LAST_BITS
    # Where nothing varied, an event too rare to have been seen is taken to be of the same scale.
    step = measure.step or max(1, abs(exact), abs(measure.value)) / measure.n
    # Bernstein's correction: a gap that a few more extreme replicates would close is no evidence.
    # The more one replicate dominates, the further the unseen ones may lie beyond it.
    dominance = min(measure.step / measure.mcse, 1) ** 2 if measure.mcse else 0
    slack = (2 / 3 + _HEAVY_TAIL * dominance) * step
    z = 0.0 if within_rounding else gap / math.sqrt(measure.mcse**2 + gap * slack)
    half = critical**2 * slack / 2
    detectable = half + math.hypot(half, critical * measure.mcse)
    if measure.proportion:
        differs = not within_rounding and _binomial_p(measure, exact) < level
    else:
        differs = z > critical
    if differs:
        return Test("differs", shown, z)
    if not measure.proportion and not within_rounding:
        if not measure.step:
            return Test("inconclusive", f"it never varied, and {shown}")
        if dominance > _STRONG_SKEW and measure.n >= 100:
            return Test("inconclusive", "too skewed for this many replicates")
    return Test("consistent", "", z, detectable)


def _binomial_p(measure: Measure, exact: float) -> float:
    """The exact two-sided p value."""
    from scipy.special import bdtr, bdtrc

    if not 0 <= exact <= 1:
        return 0.0
    events = round(measure.value * measure.n)
    below = bdtr(events, measure.n, exact)
    return 2 * min(below, bdtrc(events - 1, measure.n, exact) if events else 1.0)
