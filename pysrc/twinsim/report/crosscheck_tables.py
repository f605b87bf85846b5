"""The two tables of the cross-check: its verdicts in brief, and their evidence row by row."""

import numpy as np
import pandas as pd

from twinsim.figures.view import View
from twinsim.figures.words import shortened
from twinsim.report.agreement import place, reason
from twinsim.report.numbers import plain
from twinsim.report.text_table import Column, TextTable, factor_columns
from twinsim.report.verdicts import (
    CHECKS,
    NOT_CHECKED,
    PASSES,
    VERDICTS,
    VerdictCounts,
    only_language,
    shown_subject,
)
from twinsim.spacing import spread

_NUMBER_COLUMNS = (Column("Compared", "number"), Column("Largest relative difference", "number"))


def by_subject(view: View) -> TextTable:
    """Return a row for each check and subject, over all scenarios."""
    groups = dict(list(_relevant(view).groupby(["check", "subject"], sort=False, observed=True)))
    lines = []
    for check, subject in sorted(groups, key=lambda key: list(CHECKS).index(key[0])):
        rows = groups[check, subject]
        compared = int(rows["compared"].sum())
        # Between independent runs the difference is Monte Carlo noise, and says nothing.
        difference = rows["max_rel_diff"].astype(float).max() if check == "same_draws" else np.nan
        lines.append(
            [
                CHECKS[check],
                shown_subject(view.about, view.labels, subject),
                VerdictCounts.of(rows["verdict"]).badge,
                f"{compared:,}" if compared else "",
                plain(difference, 2),
                _why_not_passed(view, rows),
            ]
        )
    keys = [Column("Check"), Column("Subject"), Column("Verdict", "verdict")]
    return TextTable.from_text([*keys, *_NUMBER_COLUMNS, Column("Why", "text")], lines)


def evidence(view: View, limit: int) -> TextTable:
    """Return at most `limit` comparisons: the most alarming first, then evenly spaced passes."""
    rows = _relevant(view)
    is_pass = rows["verdict"].isin(PASSES).to_numpy()
    calmness = pd.Index(VERDICTS).get_indexer(rows["verdict"])
    not_passed = np.flatnonzero(~is_pass)[np.argsort(calmness[~is_pass], kind="stable")]
    passed = spread(np.flatnonzero(is_pass), limit - len(not_passed))
    factors = [name for name in view.grid.factors if name in rows]
    columns = [
        Column("Verdict", "verdict"),
        Column("Check"),
        Column("Subject"),
        *factor_columns(view, factors),
        *_NUMBER_COLUMNS,
        Column("Note", "text"),
    ]
    lines = [
        [
            row["verdict"],
            CHECKS[row["check"]],
            shown_subject(view.about, view.labels, row["subject"]),
            *(view.labels.value(row[name]) for name in factors),
            "" if pd.isna(row["compared"]) else f"{int(row['compared']):,}",
            "" if pd.isna(row["max_rel_diff"]) else plain(row["max_rel_diff"], 2),
            shortened(row["note"]),
        ]
        for row in rows.iloc[[*not_passed, *passed][:limit]].to_dict("records")
    ]
    omitted = f"Only {limit:,} of the {len(rows):,} rows are here; crosscheck.csv has them all."
    return TextTable.from_text(columns, lines, omitted if len(rows) > limit else "")


def _relevant(view: View) -> pd.DataFrame:
    """Return the comparisons. A study in one language is spared those that need a twin."""
    rows = view.results.crosscheck
    return rows[rows["check"] == "theory"] if only_language(view.results) else rows


def _why_not_passed(view: View, rows: pd.DataFrame) -> str:
    """Say where and why the comparisons of one subject did not pass."""
    sentences = []
    for verdict in ("differs", "inconclusive", NOT_CHECKED):
        with_verdict = rows[rows["verdict"] == verdict]
        if with_verdict.empty:
            continue
        why = "" if verdict == "differs" else reason(view, with_verdict["note"])
        where = place(view, with_verdict)
        if where or len(with_verdict) < len(rows):
            start = f"{verdict.capitalize()}{where}"
            sentences.append(f"{start} ({why})." if why else f"{start}.")
        elif why:  # The badge has said the rest.
            sentences.append(f"{why}.")
    if sentences and (passed := int(rows["verdict"].isin(PASSES).sum())):
        sentences.append(f"{passed:,} of {len(rows):,} comparisons passed.")
    return " ".join(sentences)
