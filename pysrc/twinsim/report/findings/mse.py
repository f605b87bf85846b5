"""Mean squared error: which method has the least, and each method against the reference."""

import pandas as pd

from twinsim.figures.rows import looked_up
from twinsim.figures.view import View
from twinsim.figures.words import abridged, listed
from twinsim.report.findings import contest, ranges, ranking
from twinsim.report.findings.finding import Finding, bulleted, for_all_targets
from twinsim.report.findings.places import at_scenario, by_state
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

    intros = iter([intro])  # Only the first finding has it.

    def find(view: View, for_target: str, own: pd.DataFrame) -> list[Finding]:
        heading = title + for_target
        outcomes = ranking.outcomes_in(own)
        if not outcomes:  # There is no second method to compare with.
            return ranges.of_each_method(view, own.dropna(subset="value"), heading)
        brief = ranking.brief(view, outcomes, "lowest", own["scenario"])
        bullets = ranking.sentences(view, outcomes, own, "lowest")
        return bulleted(heading, bullets, next(intros, ""), f"**{heading}:** {brief}", measure)

    to_quote = rows.assign(
        value=looked_up(rows, view.rows_of(measure), "value"),
        mcse=looked_up(rows, view.rows_of(measure), "mcse"),
    )
    to_quote = contest.with_outcomes(view, to_quote, rows, contest.count_pairs(rows))
    return for_all_targets(view, to_quote, find)


def split(view: View) -> list[Finding]:
    """Say how much of a vector's MSE is squared bias."""
    if not (view.parts_of_error and view.shows(*_MEASURES, *view.parts_of_error)):
        return []
    rows = view.rows_of("squared_bias")
    variance = looked_up(rows, view.rows_of("variance"), "value")
    rows = rows.assign(share=(rows["value"] / (rows["value"] + variance)).clip(lower=0))
    intro = "The rest of the MSE is variance. These shares are estimates, and are not tested."

    def find(view: View, for_target: str, rows: pd.DataFrame) -> list[Finding]:
        heading = f"Squared bias as a share of the MSE{for_target}"
        bullets, clauses = [], []
        for variant, own in rows.groupby("variant", sort=False):
            who = view.labels.markdown(variant)
            ends = own.loc[[own["share"].idxmin(), own["share"].idxmax()]]
            low, high = (f"{share:.0%}" for share in ends["share"])
            first, last = (at_scenario(view, scenario) for scenario in ends["scenario"])
            span = low if low == high else f"from {low}{first} to {high}{last}"
            bullets.append(f"{who}: {span}.")
            clauses.append(f"{low if low == high else f'{low} to {high}'} for {who}")
        brief = f"**{heading}:** {'; '.join(abridged(clauses, 4))}."
        return bulleted(heading, bullets, intro, brief, "squared_bias", is_discovery=False)

    return for_all_targets(view, rows.dropna(subset="share"), find)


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
    comparisons = contest.count_pairs(rows)
    intros = iter([intro])  # Only the first finding has it.

    def find(view: View, for_target: str, rows: pd.DataFrame) -> list[Finding]:
        states = _states(rows, comparisons)
        bullets = [
            f"{view.labels.markdown(variant)} is {listed(by_state(view, own, states))}."
            for variant, own in rows.groupby("variant", sort=False)
        ]
        return bulleted(heading + for_target, bullets, next(intros, ""), measure="mse")

    return for_all_targets(view, others, find)


def _measure_to_quote(view: View) -> str:
    """Return the form of the MSE that the main table has, which may be a root or rescaled."""
    measure = next((name for name in view.main_measures if view.base(name) in ("mse", "rmse")), "")
    # A negative factor would turn the ranking round.
    if not measure or (view.rows_of(measure)["value"] < 0).any():
        return "mse"
    return measure


def _with_differences(view: View) -> pd.DataFrame:
    return contest.with_differences(view, "mse", "mse_difference")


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
