"""The tables of the cross-check and of the methods' messages."""

import numpy as np
import pandas as pd

from twinsim.figures.view import View, spread
from twinsim.report import agreement, verdicts
from twinsim.report.messages import messages as said
from twinsim.report.messages import shortened
from twinsim.report.numbers import plain
from twinsim.report.tables import Cell, Column, Table, factor_columns

_EXTENT = (Column("Compared", "number"), Column("Largest relative difference", "number"))


def _relevant(view: View) -> pd.DataFrame:
    """A study in one language is not told, method by method, that it lacks the other."""
    rows = view.results.crosscheck
    return rows[rows["check"] == "theory"] if verdicts.only_language(view.results) else rows


def checks(view: View) -> Table:
    """The cross-check by check and subject, over all scenarios."""
    columns = [Column("Check"), Column("Subject"), Column("Verdict", "verdict")]
    groups = _relevant(view).groupby(["check", "subject"], sort=False, observed=True)
    rows = []
    for (check, subject), group in sorted(groups, key=lambda g: [*verdicts.CHECKS].index(g[0][0])):
        standing = verdicts.Standing.of(group["verdict"])
        # Between independent runs the difference is Monte Carlo noise, and says nothing.
        gap = group["max_rel_diff"].astype(float).max() if check == "same_draws" else np.nan
        compared = int(group["compared"].sum())
        names = [verdicts.CHECKS[check], verdicts.shown(view.about, view.labels, subject)]
        numbers = [f"{compared:,}" * bool(compared), plain(gap, 2)]
        rows.append([*names, standing.word, *numbers, _remarks(view, group)])
    return _of_text([*columns, *_EXTENT, Column("Why", "text")], rows)


def _remarks(view: View, rows: pd.DataFrame) -> str:
    """Where and why the comparisons of one subject did not pass."""
    parts = []
    for verdict in ("differs", "inconclusive", verdicts.NOT_CHECKED):
        if len(own := rows[rows["verdict"] == verdict]):
            why = "" if verdict == "differs" else agreement.reason(view, own["note"])
            where = agreement.place(view, own)
            start = f"{verdict.capitalize()}{where}" if where or len(own) < len(rows) else ""
            if text := f"{start} ({why})" if start and why else start or why:
                parts.append(f"{text}.")
    if parts and (passed := int(rows["verdict"].isin(verdicts.PASSES).sum())):
        parts.append(f"{passed:,} of {len(rows):,} comparisons passed.")
    return " ".join(parts)


def evidence(view: View, limit: int) -> Table:
    """The cross-check row by row, the most alarming first."""
    rows = _relevant(view)
    alarm = pd.Index(verdicts.VERDICTS).get_indexer(rows["verdict"])
    passes = rows["verdict"].isin(verdicts.PASSES).to_numpy()
    trouble = np.flatnonzero(~passes)[np.argsort(alarm[~passes], kind="stable")]
    places = [*trouble, *spread(np.flatnonzero(passes), limit - len(trouble))][:limit]
    grid = [name for name in view.factors if name in rows]
    columns = [Column("Verdict", "verdict"), Column("Check"), Column("Subject")]
    columns += [*factor_columns(view, grid), *_EXTENT]
    lines = [
        [
            row["verdict"],
            verdicts.CHECKS[row["check"]],
            verdicts.shown(view.about, view.labels, row["subject"]),
            *(view.labels.value(row[name]) for name in grid),
            "" if pd.isna(row["compared"]) else f"{int(row['compared']):,}",
            "" if pd.isna(row["max_rel_diff"]) else plain(row["max_rel_diff"], 2),
            shortened(row["note"]),
        ]
        for row in rows.iloc[places].to_dict("records")
    ]
    omitted = f"Only {limit:,} of the {len(rows):,} rows are here; crosscheck.csv has them all."
    return _of_text([*columns, Column("Note", "text")], lines, omitted * (len(rows) > limit))


def messages(view: View, limit: int) -> Table:
    """What the methods said when they failed, warned or gave no result."""
    rows = said(view.results, view.labels)
    # Each kind gets its turn, so that many distinct failures cannot crowd out the warnings.
    turns = pd.Series([row["kind"] for row in rows]).to_frame("kind").groupby("kind").cumcount()
    shown = np.sort(turns.to_numpy().argsort(kind="stable")[:limit])
    columns = [Column("Kind"), Column("Method"), Column("Language"), Column("Count", "number")]
    columns += [Column("Message", "text"), Column("First case", "code")]
    lines = [
        [
            *(row[name] for name in ("kind", "method", "language")),
            f"{row['count']:,}",
            shortened(row["message"]),
            row["replay"] or row["scenario"],
        ]
        for row in (rows[i] for i in shown)
    ]
    omitted = f"Only {limit:,} of {len(rows):,} distinct messages are here."
    return _of_text(columns, lines, omitted * (len(rows) > limit))


def _of_text(columns: list[Column], lines: list[list[str]], omitted: str = "") -> Table:
    """Without the columns that are blank throughout."""
    used = [i for i in range(len(columns)) if any(line[i] for line in lines)]
    rows = [[Cell(line[i]) for i in used] for line in lines]
    return Table([columns[i] for i in used], rows, omitted=omitted)
