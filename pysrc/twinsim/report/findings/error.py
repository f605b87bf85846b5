"""Mean squared error: which method has the least, and each method against the reference."""

import numpy as np
import pandas as pd

from twinsim.figures.view import View
from twinsim.figures.words import code, listed
from twinsim.report.findings import prose, ranking
from twinsim.report.findings.evidence import ROUNDING, aligned, side_of_zero


def lowest(view: View) -> list[str]:
    rows = _paired(view)
    intro = ""
    if view.own_measures:
        intro = f"This ranks by error alone, without regard to {prose.names(view.own_measures)}."
    found: list[str] = []
    for words, own in prose.by_target(rows):
        outcomes = ranking.outcomes(own, ranking.pairs(rows))
        bullets = ranking.sentences(view, outcomes, own, "lowest")
        found += prose.finding(f"Mean squared error{words}", bullets, "" if found else intro)
    return found


def against_reference(view: View) -> list[str]:
    rows = _paired(view)
    if rows["variant"].nunique() < 3 and (rows["usable"] == rows["reps"]).all():
        return []  # `lowest` has said it all
    reference = " or ".join(map(code, rows.loc[rows["is_reference"], "variant"].unique()))
    rows = rows[rows["paired"].notna() & ~rows["is_reference"]]
    differences = rows.assign(value=rows["paired"], mcse=rows["paired_mcse"])
    side = side_of_zero(differences, rows["value"].abs())
    tied = differences[["value", "mcse"]].abs().max(axis=1) <= ROUNDING * rows["value"].abs()
    states = {
        "lower": side < 0,
        "higher": side > 0,
        "the same": tied & (side == 0),
        "within Monte Carlo error": ~tied & (side == 0),
        "undecided (no standard error)": side.isna(),
    }
    rows = rows.assign(state=np.select(list(states.values()), list(states), ""))
    intro = "Differences are paired, on the replicates where both methods gave a value."
    found: list[str] = []
    for words, own in prose.by_target(rows):
        bullets = []
        for name, each in own.groupby("variant", sort=False):
            clauses = [
                state + prose.where(view, scenarios, each["scenario"])
                for state in states
                if len(scenarios := each.loc[each["state"] == state, "scenario"])
            ]
            bullets.append(f"{code(name)} is {listed(clauses)}.")
        heading = f"MSE against {reference or code(view.about.reference)}{words}"
        found += prose.finding(heading, bullets, "" if found else intro)
    return found


def _paired(view: View) -> pd.DataFrame:
    """The rows of `mse`, with each method's paired difference from the reference."""
    rows, differences = view.of("mse"), view.of("mse_difference")
    scenario = [rows["scenario"], rows["target"]]
    has_difference = aligned(rows, differences, "reps").notna()
    is_reference = (rows["method"] == view.about.reference) & ~has_difference
    is_reference &= is_reference.groupby(scenario).transform("sum") == 1
    # If either method's squared error has no finite variance, their difference has none.
    no_error = rows["mcse"].isna()
    no_error |= (no_error & is_reference).groupby(scenario).transform("any")
    return rows.assign(
        is_reference=is_reference,
        paired=aligned(rows, differences, "value").mask(is_reference, 0),
        paired_mcse=aligned(rows, differences, "mcse").mask(is_reference, 0).mask(no_error),
    )
