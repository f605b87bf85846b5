"""What a finding is, and the phrases that findings share. All text is Markdown."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from twinsim.figures.unfolding import unfolded
from twinsim.figures.view import View
from twinsim.figures.words import USUAL_MEASURES
from twinsim.measures import RATES_BY_NULL
from twinsim.report.findings.places import at_scenario
from twinsim.report.numbers import percent, with_error

_MOST_BULLETS = 8
_MOST_TARGETS = 4


class Finding(NamedTuple):
    text: str  # It is empty if the finding only sums up others, in its brief.
    brief: str = ""  # one sentence, for the top of the page
    measure: str = ""
    is_discovery: bool = True  # It is not if it only describes, or has found nothing.


# It takes a view, words to end a heading such as " for `slope`", and the rows that they stand for.
Finder = Callable[[View, str, pd.DataFrame], list[Finding]]


def bulleted(
    heading: str,
    bullets: list[str],
    intro: str = "",
    brief: str = "",
    measure: str = "",
    is_discovery: bool = True,
) -> list[Finding]:
    """Return a list of one finding, or of none if there are no bullets."""
    if not bullets:
        return []
    if len(bullets) > _MOST_BULLETS + 1:
        rest = len(bullets) - _MOST_BULLETS
        bullets = [*bullets[:_MOST_BULLETS], f"The tables show {rest:,} more."]
    start = f"**{heading}.** {intro}".strip()
    if len(bullets) == 1:
        text = f"{start} {bullets[0]}"
    else:
        text = "\n".join([start, "", *(f"- {bullet}" for bullet in bullets)])
    return [Finding(text, brief, measure, is_discovery)]


def for_all_targets(view: View, rows: pd.DataFrame, find: Finder) -> list[Finding]:
    """Return what `find` says of the rows' targets.

    A few targets get a text each, and share one brief, so that the first screen speaks of them
    all. Many targets share their text too. Where they share, `find` gets a view in which the
    target is a grid column. Results that belong to no target are always told apart.
    """
    unnamed, rows = rows[rows["target"] == ""], rows[rows["target"] != ""]
    findings = find(view, "", unnamed) if len(unnamed) else []
    targets = list(rows["target"].unique())
    if len(targets) > _MOST_TARGETS:
        return findings + _pooled(view, f" over {len(targets):,} targets", rows, find)
    for target in targets:
        found = find(view, f" for {view.labels.unmarked(target)}", rows[rows["target"] == target])
        findings += [each._replace(brief="") for each in found] if len(targets) > 1 else found
    if len(targets) > 1:
        pooled = _pooled(view, f" for {view.target_list(targets)}", rows, find)
        findings += [each._replace(text="") for each in pooled if each.brief]
    return findings


def _pooled(view: View, for_targets: str, rows: pd.DataFrame, find: Finder) -> list[Finding]:
    by_case, rows = unfolded(view, rows, ["target"])
    return find(by_case, for_targets, rows)


def quoted(row: pd.Series) -> str:
    """Return a row's value with its error, such as "0.93 (0.01)"."""
    return with_error(row["value"], row["mcse"])


def quoted_with_place(view: View, row: pd.Series) -> str:
    """Return text such as "0.93 (0.01) at n = 5"."""
    return quoted(row) + at_scenario(view, row["scenario"])


def missing_outputs(view: View, rows: pd.DataFrame) -> str:
    """Return a warning if a measure leaves out results that lack an output, and else ""."""
    # What `complete_only` left out lacks nothing, and has a finding of its own.
    available = np.minimum(rows["defined"], rows["reps"] - rows["left_out"])
    shares = rows.assign(available=available, lacking=1 - rows["usable"] / available)
    affected = shares[shares["lacking"] > 0]
    if affected.empty:
        return ""
    worst = affected.loc[affected["lacking"].idxmax()]
    amount = f"{int(worst['available'] - worst['usable']):,} of {int(worst['available']):,}"
    if len(affected) > 1:
        amount = f"up to {amount}"
    lack = "that lack this number"
    if worst["measure"] in RATES_BY_NULL:
        lack = "that have no such component, or lack a test"
    elif worst["measure"] in USUAL_MEASURES:
        lack = "with a missing se, interval, p value or truth"
    return (
        f"This leaves out results of {view.name_list(affected['variant'].unique())} {lack}: "
        f"{amount} ({percent(worst['lacking'])})"
        f"{at_scenario(view, worst['scenario'])}. The rest need not be typical."
    )
