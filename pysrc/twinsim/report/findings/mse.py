"""Mean squared error: which method has the least, and each method against the reference."""

import pandas as pd

from twinsim.figures.rows import looked_up
from twinsim.figures.view import View
from twinsim.figures.words import abridged, listed
from twinsim.report.findings import contest, ranges, ranking
from twinsim.report.findings.finding import Finding, bulleted, by_target
from twinsim.report.findings.places import by_state
from twinsim.results.significance import ROUNDING, side_of_zero

_MEASURES = ("mse", "rmse", "mse_difference")


def lowest(view: View) -> list[Finding]:
    """Rank the methods by MSE, in a finding for each target."""
    if not view.shows(*_MEASURES):
        return []
    rows = _with_differences(view)
    intro = ""
    if ignored := abridged([view.markdown_title(name) for name in view.own_measures], 4):
        intro = f"This ranks by error alone, without regard to {listed(ignored)}."
    measure = _measure_to_quote(view)
    title = view.markdown_title(measure, first=True)
    if measure == "mse" and measure not in view.about.labels:
        title = "Mean squared error"

    findings: list[Finding] = []
    for for_target, own in by_target(view, rows):
        heading = title + for_target
        outcomes = contest.outcomes(view, own, contest.count_pairs(rows))
        to_quote = own.assign(
            value=looked_up(own, view.rows_of(measure), "value"),
            mcse=looked_up(own, view.rows_of(measure), "mcse"),
        )
        if not outcomes:  # There is no second method to compare with.
            findings += ranges.of_each_method(view, to_quote.dropna(subset="value"), heading)
            continue
        brief = ranking.brief(view, outcomes, "lowest", own["scenario"].nunique())
        findings += bulleted(
            heading,
            ranking.sentences(view, outcomes, to_quote, "lowest"),
            intro="" if findings else intro,
            brief=f"**{heading}:** {brief}",
            measure=measure,
        )
    return findings


def against_reference(view: View) -> list[Finding]:
    """Say where each method's MSE is lower or higher than the reference's."""
    if not view.shows(*_MEASURES):
        return []
    rows = _with_differences(view)
    if rows["variant"].nunique() < 3 and (rows["usable"] == rows["reps"]).all():
        return []  # `lowest` has said it all.
    references = list(rows.loc[rows["is_reference"], "variant"].unique())
    references = references or [view.labels(view.about.reference)]
    reference = " or ".join(map(view.labels.markdown, references))
    heading = f"{view.markdown_title('mse', first=True)} against {reference}"
    intro = "Differences are paired, on the replicates where both methods gave a value."
    others = rows[rows["paired"].notna() & ~rows["is_reference"]]
    # The comparisons are counted as in `lowest`, so that the two findings cannot disagree.
    states = _states(others, contest.count_pairs(rows))

    findings: list[Finding] = []
    for for_target, of_target in by_target(view, others):
        bullets = [
            f"{view.labels.markdown(variant)} is {listed(by_state(view, own, states))}."
            for variant, own in of_target.groupby("variant", sort=False)
        ]
        findings += bulleted(
            heading + for_target, bullets, "" if findings else intro, measure="mse"
        )
    return findings


def _measure_to_quote(view: View) -> str:
    """Return the form of the MSE that the main table has, which may be a root or rescaled."""
    measure = next((name for name in view.main_measures if view.base(name) in ("mse", "rmse")), "")
    # A negative factor would turn the ranking round.
    if not measure or (view.rows_of(measure)["value"] < 0).any():
        return "mse"
    return measure


def _with_differences(view: View) -> pd.DataFrame:
    """Return the rows of `mse`, with each method's paired difference from the reference."""
    rows = view.rows_of("mse")
    differences = view.rows_of("mse_difference")
    contests = [rows["scenario"], rows["target"]]
    # Of a tuned method's variants, the reference is the only one with no difference.
    has_difference = looked_up(rows, differences, "reps").notna()
    is_reference = (rows["method"] == view.about.reference) & ~has_difference
    is_reference &= is_reference.groupby(contests).transform("sum") == 1
    # If either method's squared error has no finite variance, their difference has none.
    has_no_error = rows["mcse"].isna()
    has_no_error |= (has_no_error & is_reference).groupby(contests).transform("any")
    return rows.assign(
        is_reference=is_reference,
        paired=looked_up(rows, differences, "value").mask(is_reference, 0),
        paired_mcse=looked_up(rows, differences, "mcse").mask(is_reference, 0).mask(has_no_error),
    )


def _states(rows: pd.DataFrame, comparisons: int) -> dict[str, pd.Series]:
    """Return which rows are in each relation to the reference, by the words for it."""
    differences = rows.assign(value=rows["paired"], mcse=rows["paired_mcse"])
    size = rows["value"].abs()
    side = side_of_zero(differences, size, comparisons)
    is_tied = differences[["value", "mcse"]].abs().max(axis=1) <= ROUNDING * size
    return {
        "lower": side < 0,
        "higher": side > 0,
        "the same": is_tied & (side == 0),
        "within Monte Carlo error": ~is_tied & (side == 0),
        "undecided (no standard error)": side.isna(),
    }
