"""Size and power. A test that rejects a true null too often gets no credit for its power.

The rows here are those of `View.judged_tests`.
"""

import numpy as np
import pandas as pd

from twinsim.figures import origins
from twinsim.figures.view import View
from twinsim.figures.words import escaped
from twinsim.report.findings import contest, ranges, ranking
from twinsim.report.findings.calibration import Aim, departures
from twinsim.report.findings.finding import Finding, bulleted, for_all_targets, missing_outputs
from twinsim.report.findings.places import where
from twinsim.results.size import BRADLEY_LIMIT


def size_and_power(view: View) -> list[Finding]:
    """Test each size against alpha, and rank by power the tests that hold their size."""
    if not (view.has_tests and view.shows("rejection")):
        return []
    rows = view.judged_tests
    has_null = rows["null"].groupby(rows["target"]).transform("any")
    powers = rows[has_null & ~rows["null"]]
    sound = powers[powers["holds"]]
    # In a contest, the lower value wins.
    entrants = sound.assign(value=-sound["value"])
    powers = contest.with_outcomes(view, powers, entrants, contest.count_pairs(rows))
    return [
        *_size(view, rows[rows["null"]]),
        *for_all_targets(view, powers, _power),
        *_without_a_null(view, rows[~has_null]),
    ]


def _without_a_null(view: View, rows: pd.DataFrame) -> list[Finding]:
    heading = view.markdown_title("rejection", first=True, qualified=False)
    intro = (
        "No scenario is known to be the null, so size cannot be told from power, and the "
        "tests are not ranked. Name it with `null_when` or `null_value` in the config. "
    )
    return ranges.of_all_targets(view, rows, heading, intro)


def _size(view: View, rows: pd.DataFrame) -> list[Finding]:
    aim = Aim(view.about.alpha, "is conservative", "rejects too often", is_rate=True)
    heading = f"Size at level {aim.nominal:g}, taking {escaped(view.null_in_words)} as the null"
    return departures(view, heading, rows, aim, "Size")


def _power(view: View, for_target: str, rows: pd.DataFrame) -> list[Finding]:
    heading = f"Power{for_target}"
    if rows["variant"].nunique() < 2:
        intro = missing_outputs(view, rows)
        if rows["liberal"].any():
            intro = f"The test rejects a true null too often, which inflates its power. {intro}"
        return ranges.of_each_method(view, rows, heading, intro)

    heading += origins.qualifier(view, rows)
    outcomes = ranking.outcomes_in(rows)
    to_quote = rows.assign(value=rows["value"].where(rows["holds"]))
    bullets = ranking.sentences(view, outcomes, to_quote, "most powerful")
    bullets += _where_there_is_no_contest(view, rows, outcomes)
    brief = f"**{heading}**, among tests that hold their size: {_brief(view, rows, outcomes)}"
    return bulleted(heading, bullets, _rule_of_ranking(view, rows), brief, "rejection")


def _where_there_is_no_contest(
    view: View, rows: pd.DataFrame, outcomes: ranking.Outcomes
) -> list[str]:
    """Return sentences on the scenarios in which only one test holds its size, or none does."""
    scenarios = np.unique(rows["scenario"])
    sound = rows[rows["holds"]]
    contested = [scenario for group in outcomes.values() for scenario in group]
    unrivalled = sound[~sound["scenario"].isin(contested)]
    sentences = [
        f"Only {view.labels.markdown(variant)} is seen to hold its size"
        f"{where(view, own['scenario'], scenarios)}. Its power is "
        f"{ranges.over_scenarios(view, own)}."
        for variant, own in unrivalled.groupby("variant", sort=False)
    ]
    with_none = np.setdiff1d(scenarios, sound["scenario"])
    if len(with_none):
        sentences.append(f"No test is seen to hold its size{where(view, with_none, scenarios)}.")
    return sentences


def _rule_of_ranking(view: View, rows: pd.DataFrame) -> str:
    alpha = view.about.alpha
    text = (
        "A test is ranked only where, at the same other grid values, its size is neither clearly "
        f"above {alpha:g} nor estimated above {BRADLEY_LIMIT * alpha:g}."
    )
    if unsound := list(rows.loc[~rows["holds"], "variant"].unique()):
        text += f" That leaves out {view.name_list(unsound)} in places."
    return f"{text} {missing_outputs(view, rows)}"


def _brief(view: View, rows: pd.DataFrame, outcomes: ranking.Outcomes) -> str:
    if not outcomes and rows["holds"].any():
        return f"{ranges.over_methods(view, rows[rows['holds']])}."
    # Lost replicates can leave a test alone too, and size is then not the only reason.
    has_lost_rivals = any(outcome.kind == "alone" for outcome in outcomes)
    why_alone = "" if has_lost_rivals else "no two tests hold their size"
    return ranking.brief(view, outcomes, "highest", rows["scenario"], why_alone)
