"""Mean squared error: which method has the least, and each method against the reference."""

import pandas as pd

from twinsim.figures.evidence import ROUNDING, aligned, side_of_zero
from twinsim.figures.view import View
from twinsim.figures.words import few, listed
from twinsim.report.findings import contest, prose, ranking

_OF_ERROR = ("mse", "rmse", "mse_difference")


def lowest(view: View) -> list[prose.Finding]:
    if not view.shows(*_OF_ERROR):
        return []
    rows = _paired(view)
    intro = ""
    if own_numbers := few([view.said(name) for name in view.own_measures], 4):
        intro = f"This ranks by error alone, without regard to {listed(own_numbers)}."
    # The numbers quoted are those of the main table, which may be rescaled.
    quoted = next((name for name in view.headline if view.base(name) in ("mse", "rmse")), "mse")
    quoted = "mse" if (view.of(quoted)["value"] < 0).any() else quoted
    title = view.said(quoted, first=True)
    if quoted == "mse" and quoted not in view.about.labels:
        title = "Mean squared error"
    found: list[prose.Finding] = []
    for words, own in prose.by_target(view, rows):
        outcomes = contest.outcomes(view, own, contest.pairs(rows))
        shown = own.assign(**{n: aligned(own, view.of(quoted), n) for n in ("value", "mcse")})
        bullets = ranking.sentences(view, outcomes, shown, "lowest")
        if not bullets:  # there is no second method to compare with
            found += prose.ranges(view, shown.dropna(subset="value"), title + words)
            continue
        brief = ranking.brief(view, outcomes, "lowest", own["scenario"].nunique())
        brief = f"**{title}{words}:** {brief}"
        found += prose.finding(title + words, bullets, "" if found else intro, brief, quoted)
    return found


def against_reference(view: View) -> list[prose.Finding]:
    if not view.shows(*_OF_ERROR):
        return []
    rows = _paired(view)
    comparisons = contest.pairs(rows)  # as in `lowest`, so that the two cannot disagree
    if rows["variant"].nunique() < 3 and (rows["usable"] == rows["reps"]).all():
        return []  # `lowest` has said it all
    reference = " or ".join(
        map(view.labels.said, rows.loc[rows["is_reference"], "variant"].unique())
    )
    reference = reference or view.labels.said(view.labels(view.about.reference))
    rows = rows[rows["paired"].notna() & ~rows["is_reference"]]
    differences = rows.assign(value=rows["paired"], mcse=rows["paired_mcse"])
    side = side_of_zero(differences, rows["value"].abs(), comparisons)
    tied = differences[["value", "mcse"]].abs().max(axis=1) <= ROUNDING * rows["value"].abs()
    states = {
        "lower": side < 0,
        "higher": side > 0,
        "the same": tied & (side == 0),
        "within Monte Carlo error": ~tied & (side == 0),
        "undecided (no standard error)": side.isna(),
    }
    intro = "Differences are paired, on the replicates where both methods gave a value."
    found: list[prose.Finding] = []
    for words, own in prose.by_target(view, rows):
        bullets = [
            f"{view.labels.said(name)} is {listed(prose.by_state(view, each, states))}."
            for name, each in own.groupby("variant", sort=False)
        ]
        heading = f"{view.said('mse', first=True)} against {reference}{words}"
        found += prose.finding(heading, bullets, "" if found else intro, measure="mse")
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
