"""The report's tables as rows of text, which the page and LaTeX each set in their own way."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from twinsim.figures.view import View, spread
from twinsim.figures.words import LANGUAGES, label
from twinsim.report import verdicts
from twinsim.report.numbers import beside, plain, rounded
from twinsim.results.schema import Results

_NOTES = 12  # footnotes under a table; further notes share the last
_MESSAGE = 600  # characters kept at each end of a long one
_HEADINGS = {
    "target": "Target",
    "variant": "Method",
    "language": "Language",
    "reps": "Replicates",
    "failed": "Failed",
    "undefined": "Undefined",
    "warned": "Warned",
}


class Column(NamedTuple):
    name: str
    # A key can be filtered by; a verdict is a key shown as a badge.
    kind: Literal["key", "verdict", "number", "text", "code"] = "key"


class Cell(NamedTuple):
    text: str = ""
    error: str = ""
    exact: str = ""
    mark: str = ""  # of a footnote


@dataclass
class Table:
    columns: list[Column]
    rows: list[list[Cell]]
    notes: dict[str, str] = field(default_factory=dict)  # by mark
    omitted: str = ""  # a sentence, if rows were left out


def performance(view: View, cells: int) -> Table:
    """The headline measures, each method in one language."""
    measures = view.headline + ["undefined"] * bool((view.of("undefined")["value"] > 0).any())
    return _measures(view, view.of(*measures), "measure", measures, cells)


def comparison(view: View, cells: int) -> Table:
    """The leading measure, with a column for each method."""
    return _measures(view, view.of(*view.lead), "variant", view.variants, cells)


def everything(view: View, cells: int) -> Table:
    """Every measure in both languages, with the counts of replicates."""
    measures = list(view.both["measure"].unique())
    counts = ["reps", *(kind for kind in verdicts.KINDS if view.both[kind].any())]
    return _measures(view, view.both, "measure", measures, cells, counts)


def _measures(
    view: View,
    rows: pd.DataFrame,
    across: str,
    order: list[str],
    cells: int,
    counts: Sequence[str] = (),
) -> Table:
    """Summary rows with the values of `across` as columns, in at most about `cells` cells."""
    present = set(rows[across].unique())
    order = [name for name in order if name in present]
    shown = {
        "target": len(view.targets) > 1,
        "variant": across != "variant",
        "language": bool(counts) and rows["language"].nunique() > 1,
    }
    keys = [key for key in shown if shown[key]]
    columns = [Column(name) for name in [*view.factors, *(_HEADINGS[key] for key in keys)]]
    columns += [
        Column(view.title(name) if across == "measure" else name, "number") for name in order
    ]
    columns += [Column(_HEADINGS[name], "number") for name in counts]

    table = Table(columns, [])
    scenarios = np.unique(rows["scenario"])
    size = len(columns) * len(rows[["scenario", *keys]].drop_duplicates())
    if size > cells:
        kept = spread(scenarios, len(scenarios) * cells // size)
        rows = rows[rows["scenario"].isin(kept)]
        table.omitted = (
            f"Only {len(kept):,} of the {len(scenarios):,} scenarios are here, evenly spaced; "
            "summary.csv has them all."
        )
    notes = list(rows.loc[rows["note"] != "", "note"].unique())
    # Reasons for a missing error come first: a reader cannot do without them.
    essential = set(rows.loc[rows["mcse"].isna(), "note"])
    notes.sort(key=lambda note: note not in essential)
    marks = {note: chr(ord("a") + min(i, _NOTES)) for i, note in enumerate(notes)}
    table.notes = {marks[note]: note for note in notes[:_NOTES]}
    if len(notes) > _NOTES:
        table.notes[marks[notes[-1]]] = "see the note in summary.csv"

    grid = [[Cell(label(v)) for v in view.scenarios[name].tolist()] for name in view.factors]
    place = {name: len(grid) + len(keys) + i for i, name in enumerate(order)}
    lines: dict[tuple, list[Cell]] = {}
    for row in _in_order(view, rows).itertuples(index=False):
        names = [getattr(row, key) for key in keys]
        if (line := lines.get((row.scenario, *names))) is None:
            line = lines[row.scenario, *names] = [
                *(values[row.scenario] for values in grid),
                *(
                    Cell(LANGUAGES[n] if k == "language" else n)
                    for k, n in zip(keys, names, strict=True)
                ),
                *[Cell()] * len(order),
                *(Cell(f"{int(getattr(row, name)):,}") for name in counts),
            ]
        text, error = rounded(row.value, row.mcse)
        exact = "" if counts else beside(row.exact, row.mcse)
        line[place[getattr(row, across)]] = Cell(text or "–", error, exact, marks.get(row.note, ""))
    table.rows = list(lines.values())
    return table


def _in_order(view: View, rows: pd.DataFrame) -> pd.DataFrame:
    """By scenario, target and method, so that what is compared is adjacent."""
    targets = pd.Index(view.both["target"].unique()).get_indexer(rows["target"])
    variants = pd.Index(view.variants).get_indexer(rows["variant"])
    return rows.iloc[np.lexsort((rows["language"] == "r", variants, targets, rows["scenario"]))]


def checks(results: Results) -> Table:
    """The cross-check by check and subject, over all scenarios."""
    columns = [Column("Check"), Column("Subject"), Column("Verdict", "verdict")]
    columns += [Column("Compared", "number"), Column("Largest relative difference", "number")]
    groups = results.crosscheck.groupby(["check", "subject"], sort=False, observed=True)
    rows = []
    for (check, subject), group in sorted(groups, key=lambda g: [*verdicts.CHECKS].index(g[0][0])):
        standing = verdicts.Standing.of(group["verdict"])
        # Between independent runs the difference is Monte Carlo noise, and says nothing.
        gap = group["max_rel_diff"].astype(float).max() if check == "same_draws" else np.nan
        compared = int(group["compared"].sum())
        texts = [verdicts.CHECKS[check], subject, standing.verdict, f"{compared:,}", plain(gap, 2)]
        rows.append([*texts, standing.detail])
    if any(row[-1] for row in rows):
        return _of_text([*columns, Column("By scenario", "text")], rows)
    return _of_text(columns, [row[:-1] for row in rows])


def evidence(view: View, limit: int) -> Table:
    """The cross-check row by row, the most alarming first."""
    rows = view.results.crosscheck
    alarm = pd.Index(verdicts.VERDICTS).get_indexer(rows["verdict"])
    passes = alarm >= verdicts.VERDICTS.index("consistent")
    places = np.argsort(np.where(passes, len(verdicts.VERDICTS), alarm), kind="stable")
    others = min(int((~passes).sum()), limit)
    if len(rows) > limit:
        places = np.append(places[:others], spread(places[(~passes).sum() :], limit - others))[
            :limit
        ]
    grid = [name for name in view.factors if name in rows]
    columns = [Column("Verdict", "verdict"), Column("Check"), Column("Subject"), *map(Column, grid)]
    columns += [Column("Compared", "number"), Column("Largest relative difference", "number")]
    lines = [
        [
            row["verdict"],
            verdicts.CHECKS[row["check"]],
            row["subject"],
            *(label(row[name]) for name in grid),
            "" if pd.isna(row["compared"]) else f"{int(row['compared']):,}",
            "" if pd.isna(row["max_rel_diff"]) else plain(row["max_rel_diff"], 2),
            shortened(row["note"]),
        ]
        for row in rows.iloc[places.astype(int)].to_dict("records")
    ]
    omitted = f"Only {limit:,} of the {len(rows):,} rows are here; crosscheck.csv has them all."
    return _of_text([*columns, Column("Note", "text")], lines, omitted * (len(rows) > limit))


def messages(results: Results, limit: int) -> Table:
    """What the methods said when they failed, warned or gave no result."""
    rows = verdicts.messages(results)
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


def shortened(text: str) -> str:
    """Without its middle if it is very long; the end may be a command to copy."""
    return text if len(text) <= 2 * _MESSAGE else f"{text[:_MESSAGE]} … {text[-_MESSAGE:]}"


def _of_text(columns: list[Column], lines: list[list[str]], omitted: str = "") -> Table:
    return Table(columns, [[Cell(text) for text in line] for line in lines], omitted=omitted)
