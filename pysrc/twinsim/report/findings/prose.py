"""Findings in words: where in the grid something holds, and lists of bounded length."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from twinsim.figures import origins
from twinsim.figures.view import View
from twinsim.figures.words import counted, escaped, label, listed
from twinsim.report.numbers import percent, with_error

_BULLETS = 8
_TARGETS = 4
_LONGEST_REGION = 150  # characters; a longer description is no help


class Finding(NamedTuple):
    """Both parts are Markdown."""

    text: str
    brief: str = ""  # one sentence, for the top of the page
    measure: str = ""
    notable: bool = True  # not if it only describes, or has found nothing


def finding(
    heading: str, bullets: list[str], intro: str = "", brief: str = "", measure: str = ""
) -> list[Finding]:
    """One finding, or none if there is nothing to say."""
    if not bullets:
        return []
    start = f"**{heading}.** {intro}".strip()
    if len(bullets) > _BULLETS + 1:
        bullets = [*bullets[:_BULLETS], f"The tables show {len(bullets) - _BULLETS:,} more."]
    lines = [start, "", *(f"- {bullet}" for bullet in bullets)]
    text = f"{start} {bullets[0]}" if len(bullets) == 1 else "\n".join(lines)
    return [Finding(text, brief, measure)]


def share(view: View, some: int, total: int) -> str:
    """Such as " in 3 of 12 scenarios"."""
    if len(view.scenarios) == 1:
        return ""
    if some < total:
        return f" in {some:,} of {total:,} scenarios"
    whole = {1: "its one scenario", 2: "both scenarios"}
    return f" in {whole.get(total, f'all {total:,} scenarios')}"


def ranges(view: View, rows: pd.DataFrame, heading: str, intro: str = "") -> list[Finding]:
    """Each method's least and greatest value of one measure, with no test."""
    if rows.empty:
        return []
    bullets = [
        f"{view.labels.said(name)}: {extent(view, each)}."
        for name, each in rows.groupby("variant", sort=False)
    ]
    brief = f"**{heading}{origins.qualifier(view, rows)}:** {span(view, rows)}."
    intro = (intro.strip() + origins.explanation(view, rows)).strip()
    [found] = finding(heading, bullets, intro, brief, rows["measure"].iloc[0])
    return [found._replace(notable=False)]


def span(view: View, rows: pd.DataFrame) -> str:
    """Such as "from 0.10 (0.01) for `a` to 0.92 (0.01) for `b`"."""
    if len(view.variants) == 1:
        return extent(view, rows)
    if rows["variant"].nunique() == 1:
        return f"{extent(view, rows)}, for {view.names(rows['variant'].unique())}"
    low, high = (rows.loc[i] for i in (rows["value"].idxmin(), rows["value"].idxmax()))
    if low["value"] == high["value"]:
        return f"{extent(view, rows)}, for every method"
    least, most = (with_error(row["value"], row["mcse"]) for row in (low, high))
    # To name the methods of two different scenarios would read as a comparison of them.
    if rows["scenario"].nunique() > 1:
        return f"from {least} to {most} over all methods and scenarios"
    first, last = (view.names([row["variant"]]) for row in (low, high))
    return f"from {least} for {first} to {most} for {last}"


def by_target(view: View, rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """The rows of each of the first targets, with words to end a heading."""
    targets = rows["target"].unique()
    for i, target in enumerate(targets[:_TARGETS]):
        words = f" for {view.labels.said(target)}" if target else ""
        if i == _TARGETS - 1 and len(targets) > _TARGETS:
            words += f" (the tables have {counted(len(targets) - _TARGETS, 'more target')})"
        yield words, rows[rows["target"] == target]


def incomplete(view: View, rows: pd.DataFrame) -> str:
    """A warning, if a measure leaves out results that lack an output."""
    # What `complete_only` left out lacks nothing, and has a finding of its own.
    rows = rows.assign(defined=np.minimum(rows["defined"], rows["reps"] - rows["left_out"]))
    rows = rows.assign(share=1 - rows["usable"] / rows["defined"])
    if (short := rows[rows["share"] > 0]).empty:
        return ""
    worst = short.loc[short["share"].idxmax()]
    count = f"{int(worst['defined'] - worst['usable']):,} of {int(worst['defined']):,}"
    return (
        f"This leaves out results of {view.names(short['variant'].unique())} with a missing se, "
        "interval, p value or truth: "
        f"{'up to ' * (len(short) > 1)}{count} ({percent(worst['share'])})"
        f"{where(view, [worst['scenario']], rows['scenario'])}. The rest need not be typical."
    )


def value_at(view: View, row: Any) -> str:
    """Such as "0.93 (0.01) at n = 5"."""
    return with_error(row["value"], row["mcse"]) + where(view, [row["scenario"]], [])


def extent(view: View, rows: pd.DataFrame) -> str:
    """The least and greatest value in the rows."""
    low, high = rows.loc[rows["value"].idxmin()], rows.loc[rows["value"].idxmax()]
    if with_error(low["value"], low["mcse"]) == with_error(high["value"], high["mcse"]):
        return with_error(low["value"], low["mcse"]) + " throughout" * (len(rows) > 1)
    return f"from {value_at(view, low)} to {value_at(view, high)}"


def where(view: View, chosen: Iterable[int], among: Iterable[int]) -> str:
    """Words to end a clause, such as " in 12 of 40 scenarios (n = 5, theta from 1 to 3)"."""
    some, every = np.unique(list(chosen)), np.unique(list(among))
    if len(view.scenarios) == 1:
        return ""
    if len(some) == 1:
        return f" at {escaped(view.describe()[some[0]])}"
    region = _region(view, some, every)
    detail = f" ({escaped(region)})" if 0 < len(region) <= _LONGEST_REGION else ""
    return share(view, len(some), len(every)) + detail


def by_state(view: View, rows: pd.DataFrame, states: Mapping[str, pd.Series]) -> list[str]:
    """For each state that some of the rows are in, its words and where it holds."""
    among = rows["scenario"]
    found = {words: among.loc[holds] for words, holds in states.items()}
    return [words + where(view, some, among) for words, some in found.items() if len(some)]


def _region(view: View, some: np.ndarray, among: np.ndarray) -> str:
    """A description that fits these scenarios and no other; failing that, one that bounds them."""
    ranks = {name: view.ranks(name) for name in view.factors}

    def closure(scenarios: np.ndarray, factors: list[str]) -> np.ndarray:
        inside = np.ones(len(view.scenarios), bool)
        for name in factors:
            inside &= np.isin(ranks[name], ranks[name][scenarios])
        return np.flatnonzero(inside)

    def bounds(scenarios: np.ndarray) -> tuple[str, bool]:
        needed, size = list(view.factors), len(closure(scenarios, view.factors))
        for name in view.factors:
            rest = [other for other in needed if other != name]
            needed = rest if len(closure(scenarios, rest)) == size else needed
        return _block(view, scenarios, needed), size == len(scenarios)

    overall, exact = bounds(some)
    if exact:
        return overall
    for name in sorted(view.factors, key=lambda name: name == view.axis):
        if len(levels := np.unique(ranks[name][some])) <= 4:
            parts = [bounds(some[ranks[name][some] == level]) for level in levels]
            text = "; ".join(words for words, _ in parts)
            if all(exact for _, exact in parts) and len(text) <= _LONGEST_REGION:
                return text
    if len(some) <= 3:
        return "; ".join(view.describe()[some])
    narrows = not np.isin(among, closure(some, view.factors)).all()
    return f"all with {overall}" if narrows else ""


def _block(view: View, scenarios: np.ndarray, factors: list[str]) -> str:
    """The values that the scenarios take, with runs of neighbouring numbers as ranges."""
    clauses = []
    # In a list of several values the axis reads best last: "n = 5, theta = 0.1 or 4 to 10".
    for name in sorted(factors, key=lambda name: len(scenarios) > 1 and name == view.axis):
        levels = view.levels(name)
        ranks = np.unique(view.ranks(name)[scenarios])
        parts = []
        for run in np.split(ranks, np.flatnonzero(np.diff(ranks) > 1) + 1):
            if len(run) > 2 and view.is_numeric(name):
                parts.append(f"{label(levels[run[0]])} to {label(levels[run[-1]])}")
            else:
                parts += [view.labels.value(levels[rank]) for rank in run]
        clauses.append(f"{view.labels(name)} = {listed(parts, 'or')}")
    return ", ".join(clauses)
