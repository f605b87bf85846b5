"""What a reader must weigh beside the rankings: lost replicates, messages and weak errors."""

import pandas as pd

from twinsim.figures.rows import KEY
from twinsim.figures.view import View
from twinsim.figures.words import counted, escaped, shortened
from twinsim.notes import ONE_DOMINATES
from twinsim.report.findings.finding import Finding, bulleted
from twinsim.report.findings.places import at_scenario, where
from twinsim.report.messages import Message, distinct_messages
from twinsim.report.numbers import percent

NOT_REDRAWN = (
    "A failed replicate is counted and not redrawn. This differs from SimDesign, which draws new "
    "data until it has the full number."
)
_HEADINGS_OF_MESSAGES = {
    "failed": "Why replicates failed",
    "missing": "Missing outputs",
    "warned": "Warnings",
    "message": "Messages",
}


def lost_replicates(view: View) -> list[Finding]:
    """Say which methods failed or gave no result, where, and how often."""
    bullets = []
    for (variant, target), rows in _shares_lost(view).groupby(["variant", "target"], sort=False):
        losing = rows[rows["lost"] > 0]
        if losing.empty:
            continue
        worst = losing.loc[losing["lost"].idxmax()]
        count = int(worst["reps"] - worst["defined"])
        amount = f"{count:,} of {int(worst['reps']):,} ({percent(worst['lost'])})"
        if len(losing) > 1:
            amount = f"at worst {amount}{at_scenario(view, worst['scenario'])}"
        who = view.labels.markdown(variant)
        for_target = f" for {view.labels.unmarked(target)}" if target else ""
        place = where(view, losing["scenario"], rows["scenario"])
        bullets.append(f"{who} loses replicates{for_target}{place}: {amount}.")
    intro = "Measures describe only the replicates that gave a result, which need not be typical."
    if view.about.simdesign:
        intro += f" {NOT_REDRAWN}"
    return bulleted("Failed and undefined replicates", bullets, intro)


def _shares_lost(view: View) -> pd.DataFrame:
    """Return a row for each scenario, variant and target, with the share of replicates `lost`."""
    rows = view.rows.drop_duplicates(KEY)
    rows = rows.assign(lost=1 - rows["defined"] / rows["reps"])
    # A method that loses as many replicates for every target needs only one sentence.
    is_same_here = rows.groupby(["scenario", "variant"])["lost"].transform("nunique") == 1
    is_same_everywhere = is_same_here.groupby(rows["variant"]).transform("all")
    return rows.assign(target=rows["target"].mask(is_same_everywhere, "")).drop_duplicates(KEY)


def left_out(view: View) -> list[Finding]:
    """Say how many replicates `complete_only` left out."""
    bullets = []
    for target, rows in view.rows.groupby("target", sort=False):
        for_target = f" for {view.labels.unmarked(target)}" if target else ""
        by_scenario = rows.groupby("scenario")[["left_out", "reps"]].max().astype(int)
        total = by_scenario.sum()
        if not total["left_out"]:
            continue
        text = f"{total['left_out']:,} of {total['reps']:,} replicates are left out{for_target}"
        if len(by_scenario) > 1:
            shares = by_scenario["left_out"] / by_scenario["reps"]
            text += f"; the most is {percent(shares.max())}{at_scenario(view, shares.idxmax())}"
        bullets.append(f"{text}.")
    intro = "With `complete_only`, measures use the replicates where every method gave a value."
    return bulleted("Incomplete replicates", bullets, intro)


def messages(view: View) -> list[Finding]:
    """Quote what the methods said, in a finding for each kind, with the commonest first."""

    def bullet(message: Message) -> str:
        who = view.labels.markdown(message.method) + (" in R" if message.language == "R" else "")
        return f"{who}, {counted(message.count, 'time')}: {escaped(shortened(message.text))}"

    said = distinct_messages(view.results, view.labels)
    findings = []
    for kind, heading in _HEADINGS_OF_MESSAGES.items():
        findings += bulleted(heading, [bullet(each) for each in said if each.kind == kind])
    return findings


def weak_errors(view: View) -> list[Finding]:
    """Point out the main values whose standard error is missing or itself unsure."""
    rows = view.rows_of(*view.main_measures).dropna(subset="value")
    without_error = rows[rows["mcse"].isna()]
    dominated = rows[rows["note"].str.contains(ONE_DOMINATES)]

    def which(weak: pd.DataFrame) -> str:
        who = view.name_list(weak["variant"].unique())
        place = where(view, weak["scenario"], rows["scenario"])
        return f"{counted(len(weak), 'value')} of {who}{place}"

    bullets = []
    if len(without_error):
        bullets.append(f"No standard error exists for {which(without_error)}.")
    if len(dominated):
        bullets.append(
            f"One replicate dominates, so the error is itself unsure, in {which(dominated)}."
        )
    return bulleted("Values to read with care", bullets)
