"""Which method is best in each scenario, or why none can be named."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from twinsim.figures.view import View
from twinsim.report.findings.evidence import ROUNDING, critical
from twinsim.report.findings.prose import names, where
from twinsim.report.numbers import with_error

# Methods that lose different replicates are judged on different data sets.
UNEQUAL_LOSS = 0.01
_CLOSE_GROUPS = 3  # more sets of near-equal leaders than this are told as one


class Outcome(NamedTuple):
    kind: str  # "best", "same", "close", "no error" or "alone"
    leaders: tuple[str, ...]  # the best method, and those that it does not clearly beat
    lost_more: tuple[str, ...]  # left out of the ranking


def outcomes(rows: pd.DataFrame, comparisons: int) -> dict[Outcome, list[int]]:
    """The scenarios with each outcome; a lower `value` is better.

    The rows are of one measure and target. `paired` and `paired_mcse`, where not NaN, are the
    difference from the reference method and its error: both 0 for the reference itself.
    """
    if rows.empty:
        return {}
    variants = rows["variant"].unique()
    rows = rows.assign(lost=1 - rows["usable"] / rows["reps"], run=1.0)
    columns = ["value", "mcse", "paired", "paired_mcse", "lost", "usable", "run"]
    wide = rows.reindex(columns=["scenario", "variant", *columns])
    wide = wide.pivot(index="scenario", columns="variant")
    wide = wide[wide["run"].count(axis=1) > 1]
    if wide.empty:
        return {}
    value, mcse, paired, paired_mcse, lost, usable, run = (
        wide[name][variants].to_numpy(float) for name in columns
    )
    lost_more = lost > np.nanmin(lost, axis=1, keepdims=True) + UNEQUAL_LOSS
    lost_more |= (run == 1) & np.isnan(value)
    ranked = (run == 1) & ~lost_more
    best = np.where(ranked, np.nan_to_num(value), np.inf).argmin(axis=1)

    def of_best(table: np.ndarray) -> np.ndarray:
        return table[np.arange(len(table)), best][:, None]

    # Whatever their correlation, the error of a difference is at most the sum of the two errors.
    # Differences from the reference give a second such bound, which is exact for the reference.
    with np.errstate(invalid="ignore"):
        gap, error = value - of_best(value), mcse + of_best(mcse)
        paired_error = paired_mcse + of_best(paired_mcse)
        is_reference = (paired == 0) & (paired_mcse == 0)
        complete = np.nansum(lost, axis=1, keepdims=True) == 0
        better = (paired_error < error) & (complete | is_reference | of_best(is_reference))
        gap = np.where(better, paired - of_best(paired), gap)
        noise = ROUNDING * np.abs(of_best(value))
        same = (np.abs(gap) <= noise) & (np.abs(mcse - of_best(mcse)) <= noise)
        error = np.where(better, paired_error, error)
        z = critical(comparisons, np.nan_to_num(np.fmin(usable, of_best(usable))).ravel())
        leaders = ranked & ~(gap > z.reshape(gap.shape) * error + noise)

    kinds = np.select(
        [
            ranked.sum(axis=1) < 2,
            leaders.sum(axis=1) == 1,
            (same | ~leaders).all(axis=1),
            (leaders & ~np.isfinite(error)).any(axis=1),
        ],
        ["alone", "best", "same", "no error"],
        "close",
    )
    found = defaultdict(list)
    for scenario, kind, lead, out in zip(wide.index, kinds, leaders, lost_more, strict=True):
        found[Outcome(str(kind), tuple(variants[lead]), tuple(variants[out]))].append(scenario)
    return found


def pairs(rows: pd.DataFrame) -> int:
    """How many comparisons of two methods the rows allow: the best is chosen after looking."""
    methods = rows.groupby(["scenario", "target"]).size()
    return int((methods * (methods - 1) // 2).sum())


def sentences(
    view: View, found: dict[Outcome, list[int]], shown: pd.DataFrame, superlative: str
) -> list[str]:
    """A sentence for each outcome, winners first. `shown` has the values to quote."""
    among = [scenario for scenarios in found.values() for scenario in scenarios]
    bullets, rest = [], []
    close = [outcome for outcome in found if outcome.kind == "close"]
    if len(close) > _CLOSE_GROUPS:
        scenarios = [scenario for outcome in close for scenario in found[outcome]]
        place = where(view, scenarios, among)
        rest = [f"The leading methods are too close to separate{place}."]
        if always := [n for n in close[0].leaders if all(n in each.leaders for each in close)]:
            rest[0] += f" They always include {names(always)}."
        found = {outcome: each for outcome, each in found.items() if outcome.kind != "close"}
    for outcome in sorted(found, key=lambda each: (each.kind != "best", -len(found[each]))):
        who = names(outcome.leaders) if outcome.leaders else ""
        place = where(view, found[outcome], among)
        text = {
            "best": f"{who} is {superlative}{place}",
            "same": f"{who} tie for {superlative}{place}",
            "close": f"{who} lead{place}, too close to separate at this precision",
            "no error": f"A missing standard error leaves {who} unranked{place}",
            "alone": f"No method is ranked{place}",
        }[outcome.kind]
        if outcome.lost_more:
            link = ":" if outcome.kind == "alone" else ". This leaves out"
            which = "" if outcome.kind == "alone" else ", which"
            text += f"{link} {names(outcome.lost_more)}{which} lost more replicates"
        elif outcome.kind == "best":
            text += _example(view, shown, outcome.leaders[0], found[outcome])
        bullets.append(f"{text}.")
    return bullets + rest


def _example(view: View, shown: pd.DataFrame, winner: str, scenarios: list[int]) -> str:
    """The winner against the runner-up in the middle scenario: the largest lead would flatter."""
    scenario = scenarios[len(scenarios) // 2]
    rows = shown[shown["scenario"] == scenario].set_index("variant")
    own = rows.loc[winner]
    second = (rows["value"].drop(winner) - own["value"]).abs().idxmin()
    other = rows.loc[second]
    start = ":" if len(scenarios) == 1 else f". For example,{where(view, [scenario], scenarios)}:"
    return (
        f"{start} {with_error(own['value'], own['mcse'])} against "
        f"{with_error(other['value'], other['mcse'])} for {names([second])}"
    )
