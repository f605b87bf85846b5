"""Size and power. A test that rejects a true null too often gets no credit for its power."""

import numpy as np
import pandas as pd

from twinsim.figures import origins
from twinsim.figures.size import LIBERAL, judged
from twinsim.figures.view import View
from twinsim.figures.words import escaped
from twinsim.report.findings import calibration, contest, prose, ranking


def size_and_power(view: View) -> list[prose.Finding]:
    if not (view.has_tests and view.shows("rejection")):
        return []
    rows = judged(view)
    found = []
    for words, own in prose.by_target(view, rows):
        if own["null"].any():
            found += _size(view, own[own["null"]], words)
            found += _power(view, own[~own["null"]], words, contest.pairs(rows))
            continue
        intro = (
            "No scenario is known to be the null, so size cannot be told from power, and the "
            "tests are not ranked. Name it with `null_when` or `null_value` in the config. "
        )
        heading = view.said("rejection", first=True, qualified=False) + words
        found += prose.ranges(view, own, heading, intro + prose.incomplete(view, own))
    return found


def _size(view: View, rows: pd.DataFrame, words: str) -> list[prose.Finding]:
    alpha = view.about.alpha
    heading = f"Size at level {alpha:g}, taking {escaped(view.null)} as the null{words}"
    heading += origins.qualifier(view, rows)
    verbs = ("is conservative", "rejects too often")
    return calibration.departures(
        view, heading, rows.assign(target=""), alpha, verbs, f"Size{words}"
    )


def _power(view: View, rows: pd.DataFrame, words: str, comparisons: int) -> list[prose.Finding]:
    alpha, heading = view.about.alpha, f"Power{words}"
    liberal = rows.loc[rows["liberal"], "variant"].unique()
    if rows["variant"].nunique() < 2:
        warning = "The test rejects a true null too often, which inflates its power. " * len(
            liberal
        )
        return prose.ranges(view, rows, heading, warning + prose.incomplete(view, rows))
    ranked = rows[rows["holds"]]
    outcomes = contest.outcomes(view, ranked.assign(value=-ranked["value"]), comparisons)
    shown = rows.assign(value=rows["value"].where(rows["holds"]))
    bullets = ranking.sentences(view, outcomes, shown, "most powerful")
    scenarios = np.unique(rows["scenario"])
    compared = [each for group in outcomes.values() for each in group]
    bullets += [
        f"Only {view.names([name])} is seen to hold its size"
        f"{prose.where(view, each['scenario'], scenarios)}. Its power is "
        f"{prose.extent(view, each)}."
        for name, each in ranked[~ranked["scenario"].isin(compared)].groupby("variant", sort=False)
    ]
    if len(unsound := np.setdiff1d(scenarios, ranked["scenario"])):
        bullets.append(f"No test is seen to hold its size{prose.where(view, unsound, scenarios)}.")
    intro = (
        "A test is ranked only where, at the same other grid values, its size is neither clearly "
        f"above {alpha:g} nor estimated above {LIBERAL * alpha:g}."
    )
    if not rows["holds"].all():
        left_out = view.names(rows.loc[~rows["holds"], "variant"].unique())
        intro += f" That leaves out {left_out} in places."
    start = f"**{heading}{origins.qualifier(view, rows)}**, among tests that hold their size:"
    lost = any(outcome.kind == "alone" for outcome in outcomes)
    alone = "" if lost else "no two tests hold their size"
    brief = f"{start} {ranking.brief(view, outcomes, 'highest', len(scenarios), alone)}"
    if not outcomes and len(ranked):
        brief = f"{start} {prose.span(view, ranked)}."
    heading += origins.qualifier(view, rows)
    intro += f" {prose.incomplete(view, rows)}"
    return prose.finding(heading, bullets, intro, brief, "rejection")
