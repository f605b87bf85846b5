"""Simulated measures against their exact values."""

import math
from itertools import groupby
from statistics import NormalDist
from typing import NamedTuple

from twinsim.checks.compare import FLOOR, TOLERANCE
from twinsim.checks.study.rows import NOT_CHECKED, of_target, row
from twinsim.checks.verdict import FEWEST
from twinsim.measures import Measure
from twinsim.results.summary import ESTIMATE, GIVEN, INFINITE_VARIANCE, LABEL, Row, replay_command
from twinsim.study.binding import Twins

_STRONG_SKEW = 0.25  # the share of a measure's Monte Carlo variance that one replicate may have
_HEAVY_TAIL = 20  # enough for the squares of a t with 2.5 degrees of freedom


class Test(NamedTuple):
    verdict: str
    note: str
    z: float = 0.0
    detectable: float = 0.0


def theory(twins: Twins, summary: list[Row], alpha: float) -> list[Row]:
    """A row per scenario, method and language, over the measures that `exact` gives."""
    tested = [each for each in summary if each[GIVEN]]
    level = alpha / max(len(tested), 1)
    grid, rows = list(twins.config.grid), []
    for _, group in groupby(tested, lambda r: (r["language"], r[LABEL], [r[g] for g in grid])):
        rows.append(_verdict(twins, list(group), level))
    known = {each["method"] for each in tested}
    for method in twins.method_names:
        if method not in known:
            rows.append(row({}, "theory", method, NOT_CHECKED, note="no exact value is given"))
    return rows


def _verdict(twins: Twins, measures: list[Row], level: float) -> Row:
    first = measures[0]
    point = {name: first[name] for name in twins.config.grid}
    tests = [(of_target(m["measure"], m["target"]), _test(m, level)) for m in measures]
    gaps = [abs(m["value"] / m["exact"] - 1) for m in measures if m["exact"]]
    by_verdict = {
        verdict: [(name, test) for name, test in tests if test.verdict == verdict]
        for verdict in ("differs", "inconclusive", "consistent")
    }
    # What could not be tested is not hidden behind what could.
    verdict, found = next((verdict, found) for verdict, found in by_verdict.items() if found)
    if verdict == "differs":
        found.sort(key=lambda each: -each[1].z)
        tuning = {name: first[name] for name in twins.config.tuning if name in first}
        run = "r" if first["language"] == "r" and first["method"] in twins.python_methods else ""
        command = replay_command(twins.source.name, point | tuning, first["method"], 0, run)
        note = " ".join(f"{name} {test.note}." for name, test in found) + f" See: {command}"
    else:
        note = "".join(f"{name}: {test.note}. " for name, test in by_verdict["inconclusive"])
        if passed := by_verdict["consistent"]:
            sizes = ", ".join(f"{test.detectable:.2g} in {name}" for name, test in passed)
            note += f"No difference found; would have found {sizes}."
    subject = f"{first[LABEL]} ({first['language']})"
    largest = max(filter(math.isfinite, gaps), default=math.nan)
    compared = max(m[ESTIMATE].n for m in measures)
    return row(point, "theory", subject, verdict, compared, largest, note.strip())


def _test(each: Row, level: float) -> Test:
    measure: Measure = each[ESTIMATE]
    exact, critical = each["exact"], -NormalDist().inv_cdf(level / 2)
    if measure.note == INFINITE_VARIANCE or math.isinf(exact):
        return Test("inconclusive", "its variance is infinite, so no test is valid")
    if measure.n < FEWEST:
        return Test("inconclusive", f"only {measure.n} replicates gave a value")
    shown = f"is {measure.value:.6g} ± {measure.mcse:.2g}, but theory gives {exact:.6g}"
    if math.isnan(measure.mcse):
        return Test("inconclusive", measure.note)
    gap = abs(measure.value - exact)
    within_rounding = gap <= TOLERANCE * abs(exact) or gap <= FLOOR * measure.mcse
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
