"""Which method is best in each scenario, or why none can be named, in words."""

from collections import Counter
from collections.abc import Iterable

import pandas as pd

from twinsim.figures.view import View
from twinsim.report.findings.contest import Outcome
from twinsim.report.findings.prose import share, where
from twinsim.report.numbers import with_error

_CLOSE_GROUPS = 5  # more sets of near-equal leaders than this are told as one
_NAMED = 3  # outcomes in a brief, and leaders in each of them
_UNDECIDED = {
    "best": "other methods lead",
    "close": "several lead together",
    "same": "several lead together",
    "no error": "a standard error is missing",
    "alone": "fewer than two methods can be ranked",
}


def brief(
    view: View, found: dict[Outcome, list[int]], superlative: str, total: int, alone: str = ""
) -> str:
    """The same outcomes in one sentence; `total` counts the scenarios that could be ranked.

    `alone` says why some of them have no contest.
    """
    counts = Counter[tuple[str, tuple[str, ...]]]()
    for outcome, scenarios in found.items():
        counts[outcome.kind, outcome.leaders] += len(scenarios)
    counts["alone", ()] += total - counts.total()
    named, rest = list[tuple[str, int]](), Counter[str]()
    for (kind, leaders), count in sorted(counts.items(), key=lambda e: (e[0][0] != "best", -e[1])):
        verb = {
            "best": f"is {superlative}",
            "same": f"tie for {superlative}",
            "close": "lead together",
        }.get(kind)
        if verb and len(named) < _NAMED and len(leaders) <= _NAMED:
            named.append((f"{view.names(leaders)} {verb}", count))
        elif count:
            rest[alone if alone and kind == "alone" else _UNDECIDED[kind]] += count
    clauses = [
        words + (f" in {count:,}" if i else share(view, count, total))
        for i, (words, count) in enumerate([*named, *rest.most_common()])
    ]
    return "; ".join(clauses) + "." + _unranked(view, found)


def _unranked(view: View, outcomes: Iterable[Outcome]) -> str:
    """A table may show a lower value for a method that a sentence passes over, so say why."""
    out = dict.fromkeys(name for each in outcomes for name in each.lost_more)
    return f" Unranked in places, for lost replicates: {view.names(out)}." if out else ""


def sentences(
    view: View, found: dict[Outcome, list[int]], shown: pd.DataFrame, superlative: str
) -> list[str]:
    """A sentence for each outcome, winners first. `shown` has the values to quote, in all the
    scenarios that could be ranked."""
    among = shown["scenario"]
    bullets, rest = [], []
    close = [outcome for outcome in found if outcome.kind == "close"]
    if len(close) > _CLOSE_GROUPS:
        scenarios = [scenario for outcome in close for scenario in found[outcome]]
        place = where(view, scenarios, among)
        rest = [f"The leading methods are too close to separate{place}."]
        if always := [n for n in close[0].leaders if all(n in each.leaders for each in close)]:
            rest[0] += f" They always include {view.names(always)}."
        rest[0] += _unranked(view, close)
        found = {outcome: each for outcome, each in found.items() if outcome.kind != "close"}
    for outcome in sorted(found, key=lambda each: (each.kind != "best", -len(found[each]))):
        who = view.names(outcome.leaders) if outcome.leaders else ""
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
            text += f"{link} {view.names(outcome.lost_more)}{which} lost more replicates"
        elif outcome.kind == "best":
            text += _example(view, shown, outcome.leaders[0], found[outcome])
        bullets.append(f"{text}.")
    return bullets + rest


def _example(view: View, shown: pd.DataFrame, winner: str, scenarios: list[int]) -> str:
    """The winner against the runner-up in the middle scenario: the largest lead would flatter."""
    scenario = scenarios[len(scenarios) // 2]
    rows = shown[shown["scenario"] == scenario].set_index("variant").dropna(subset="value")
    if winner not in rows.index or len(rows) < 2:
        return ""
    own = rows.loc[winner]
    second = (rows["value"].drop(winner) - own["value"]).abs().idxmin()
    other = rows.loc[second]
    start = ":" if len(scenarios) == 1 else f". For example,{where(view, [scenario], scenarios)}:"
    return (
        f"{start} {with_error(own['value'], own['mcse'])} against "
        f"{with_error(other['value'], other['mcse'])} for {view.names([second])}"
    )
