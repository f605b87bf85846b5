"""Saying which method is best in each scenario, or why none can be named.

A `superlative` is the word for the best, such as "lowest".
"""

from collections import Counter
from collections.abc import Iterable

import pandas as pd

from twinsim.figures.view import View
from twinsim.report.findings.contest import Outcome
from twinsim.report.findings.finding import quoted
from twinsim.report.findings.places import at_scenario, in_how_many, where, which
from twinsim.report.numbers import with_error

Outcomes = dict[Outcome, list[int]]  # the scenarios with each outcome

_MOST_CLOSE_GROUPS = 5  # More sets of near-equal leaders than this are told as one.
_LONGEST_PLACE = 45  # characters, in a brief
_MOST_NAMED = 3  # outcomes in a brief, and leaders in each of them
# What a brief says of the outcomes whose leaders it does not name.
_WITHOUT_NAMES = {
    "best": "other methods lead",
    "close": "several lead together",
    "same": "several lead together",
    "no error": "a standard error is missing",
    "alone": "fewer than two methods can be ranked",
}


def outcomes_in(rows: pd.DataFrame) -> Outcomes:
    """Return the scenarios with each outcome, from rows that `contest.with_outcomes` has seen."""
    contested = rows.dropna(subset="outcome").drop_duplicates("scenario").sort_values("scenario")
    outcomes: Outcomes = {}
    for scenario, outcome in zip(contested["scenario"], contested["outcome"], strict=True):
        outcomes.setdefault(outcome, []).append(scenario)
    return outcomes


def is_named(outcome: Outcome | None) -> bool:
    """Return whether an outcome has so few leaders that a brief may name them."""
    return outcome is not None and len(outcome.leaders) <= _MOST_NAMED


def sentences(
    view: View, outcomes: Outcomes, to_quote: pd.DataFrame, superlative: str
) -> list[str]:
    """Return a sentence for each outcome, with winners first and then the commonest.

    `to_quote` has the values for examples, in all the scenarios that could be ranked.
    """
    close = {outcome: each for outcome, each in outcomes.items() if outcome.kind == "close"}
    told_as_one = close if len(close) > _MOST_CLOSE_GROUPS else {}
    told_singly = [outcome for outcome in outcomes if outcome not in told_as_one]
    told_singly.sort(key=lambda outcome: (outcome.kind != "best", -len(outcomes[outcome])))
    texts = [
        _sentence(view, outcome, outcomes[outcome], to_quote, superlative)
        for outcome in told_singly
    ]
    if told_as_one:
        texts.append(_too_close(view, told_as_one, to_quote["scenario"]))
    return texts


def brief(
    view: View, outcomes: Outcomes, superlative: str, among: pd.Series, why_alone: str = ""
) -> str:
    """Return the same outcomes in one sentence.

    `among` has the scenarios that could be ranked. `why_alone` says why some have no contest.
    """
    total = among.nunique()
    counts: Counter[tuple[str, tuple[str, ...]]] = Counter()
    places: dict[tuple[str, tuple[str, ...]], list[int]] = {}
    for outcome, scenarios in outcomes.items():
        counts[outcome.kind, outcome.leaders] += len(scenarios)
        places.setdefault((outcome.kind, outcome.leaders), []).extend(scenarios)
    counts["alone", ()] += total - counts.total()
    winners_first = sorted(counts, key=lambda key: (key[0] != "best", -counts[key]))

    verbs = {
        "best": f"is {superlative}",
        "same": f"tie for {superlative}",
        "close": "lead together",
    }
    without_names = _WITHOUT_NAMES | ({"alone": why_alone} if why_alone else {})
    named: list[tuple[str, int, str]] = []
    rest: Counter[str] = Counter()
    for kind, leaders in winners_first:
        count = counts[kind, leaders]
        if kind in verbs and len(named) < _MOST_NAMED and len(leaders) <= _MOST_NAMED:
            place = which(view, places[kind, leaders], among, _LONGEST_PLACE)
            named.append((f"{view.name_list(leaders)} {verbs[kind]}", count, place))
        elif count:
            rest[without_names[kind]] += count

    told = [*named, *((words, count, "") for words, count in rest.most_common())]
    clauses = [
        words + (f" in {count:,}" if turn else in_how_many(view, count, total)) + place
        for turn, (words, count, place) in enumerate(told)
    ]
    return f"{'; '.join(clauses)}.{_unranked(view, outcomes)}"


def _sentence(
    view: View, outcome: Outcome, scenarios: list[int], to_quote: pd.DataFrame, superlative: str
) -> str:
    place = where(view, scenarios, to_quote["scenario"])
    lost_more = view.name_list(outcome.lost_more) if outcome.lost_more else ""
    if outcome.kind == "alone":
        why = f": {lost_more} lost more replicates" if lost_more else ""
        return f"No method is ranked{place}{why}."
    who = view.name_list(outcome.leaders)
    text = {
        "best": f"{who} is {superlative}{place}",
        "same": f"{who} tie for {superlative}{place}",
        "close": f"{who} lead{place}, too close to separate at this precision",
        "no error": f"A missing standard error leaves {who} unranked{place}",
    }[outcome.kind]
    if lost_more:
        text += f". This leaves out {lost_more}, which lost more replicates"
    elif outcome.kind == "best":
        text += _example(view, to_quote, outcome.leaders[0], scenarios)
    return f"{text}."


def _too_close(view: View, close: Outcomes, among: pd.Series) -> str:
    scenarios = [scenario for group in close.values() for scenario in group]
    text = f"The leading methods are too close to separate{where(view, scenarios, among)}."
    first, *others = close
    if always := [name for name in first.leaders if all(name in each.leaders for each in others)]:
        text += f" They always include {view.name_list(always)}."
    return text + _unranked(view, close)


def _unranked(view: View, outcomes: Iterable[Outcome]) -> str:
    """Name the methods that were passed over, for which a table may show a better value."""
    names = dict.fromkeys(name for outcome in outcomes for name in outcome.lost_more)
    return f" Unranked in places, for lost replicates: {view.name_list(names)}." if names else ""


def _example(view: View, to_quote: pd.DataFrame, winner: str, scenarios: list[int]) -> str:
    """Quote the winner and the runner-up in the middle scenario. The largest lead would flatter."""
    scenario = scenarios[len(scenarios) // 2]
    rows = to_quote[to_quote["scenario"] == scenario].set_index("variant").dropna(subset="value")
    if winner not in rows.index or len(rows) < 2:
        return ""
    runner_up = (rows["value"].drop(winner) - rows.loc[winner, "value"]).abs().idxmin()
    start = ":" if len(scenarios) == 1 else f". For example,{at_scenario(view, scenario)}:"
    return (
        f"{start} {quoted(rows.loc[winner])} against {quoted(rows.loc[runner_up])} "
        f"for {view.labels.markdown(runner_up)}{_paired_gap(rows.loc[[winner, runner_up]])}"
    )


def _paired_gap(pair: pd.DataFrame) -> str:
    """Quote the paired difference of two methods, if the rows have it and one is the reference."""
    if "gap" not in pair or pair["is_reference"].sum() != 1:
        return ""
    other = pair[~pair["is_reference"]].iloc[0]
    if pd.isna(other["gap"]):
        return ""
    return f", a paired difference of {with_error(abs(other['gap']), other['gap_mcse'])}"
