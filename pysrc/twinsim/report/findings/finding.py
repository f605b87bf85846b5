"""What a finding is, and the phrases that findings share. All text is Markdown."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from twinsim.figures.view import View
from twinsim.figures.words import counted
from twinsim.report.findings.places import at_scenario
from twinsim.report.numbers import percent, with_error

_MOST_BULLETS = 8
_MOST_TARGETS = 4


class Finding(NamedTuple):
    text: str
    brief: str = ""  # one sentence, for the top of the page
    measure: str = ""
    is_discovery: bool = True  # It is not if it only describes, or has found nothing.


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


def by_target(view: View, rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield words to end a heading, such as " for `slope`", and the rows, for the first targets."""
    targets = rows["target"].unique()
    not_shown = len(targets) - _MOST_TARGETS
    for number, target in enumerate(targets[:_MOST_TARGETS], 1):
        for_target = f" for {view.labels.markdown(target)}" if target else ""
        if number == _MOST_TARGETS and not_shown:
            for_target += f" (the tables have {counted(not_shown, 'more target')})"
        yield for_target, rows[rows["target"] == target]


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
    return (
        f"This leaves out results of {view.name_list(affected['variant'].unique())} with a missing "
        f"se, interval, p value or truth: {amount} ({percent(worst['lacking'])})"
        f"{at_scenario(view, worst['scenario'])}. The rest need not be typical."
    )
