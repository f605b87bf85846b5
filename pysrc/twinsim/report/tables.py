"""The report's tables as rows of text, which the page and LaTeX each set in their own way."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from twinsim.figures.size import is_liberal
from twinsim.figures.view import View, spread
from twinsim.figures.words import LANGUAGES, MEASURES, lowered
from twinsim.measures.origins import NO_P_VALUE, made_by_twinsim
from twinsim.report import verdicts
from twinsim.report.messages import alike, merged
from twinsim.report.numbers import beside, rounded
from twinsim.results.bounds import lower_bounds, without_note_on_warned

_NOTES = 12  # footnotes under a table; further notes share the last
_ALIKE = 3  # footnotes that may differ only in their numbers
LIBERAL_MARK = "†"
_LIBERAL = (
    "this test rejects a true null too often at these settings, so its power is not comparable"
)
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
    alias: str = ""  # its name in the config, which a search also takes


class Cell(NamedTuple):
    text: str = ""
    error: str = ""
    mark: str = ""  # of its footnotes, with commas between


@dataclass
class Table:
    columns: list[Column]
    rows: list[list[Cell]]
    notes: dict[str, str] = field(default_factory=dict)  # by mark
    omitted: str = ""  # a sentence, if rows were left out


def factor_columns(view: View, names: Sequence[str]) -> list[Column]:
    return [Column(view.labels(name), alias=name) for name in names]


def performance(view: View, cells: int, exact: bool = False) -> Table:
    """The headline measures, each method in one language; with `exact`, then any exact values."""
    measures = view.headline + ["undefined"] * bool((view.of("undefined")["value"] > 0).any())
    measures = list(dict.fromkeys(measures))
    return _measures(view, view.of(*measures), "measure", measures, cells, exact=exact)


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
    exact: bool = False,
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
    columns = factor_columns(view, view.factors) + [Column(_HEADINGS[key]) for key in keys]
    with_exact = set(rows.loc[rows["exact"].notna(), across]) if exact else set()
    place = {name: len(columns) + i for i, name in enumerate(order)}
    if across == "measure":
        columns += [Column(view.title(name), "number", name) for name in order]
    else:
        columns += [Column(name, "number") for name in order]
    place_of_exact = {}
    for name in filter(with_exact.__contains__, order):
        is_ours = name in MEASURES and name not in view.about.labels
        place_of_exact[name], title = len(columns), view.title(name)
        columns.append(Column(f"Exact {lowered(title) if is_ours else title}", "number"))
    blanks = [Cell()] * (len(columns) - len(view.factors) - len(keys))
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
    marks, table.notes = _footnotes(view, rows)
    rows = rows.assign(mark=marks)

    grid = [
        [Cell(view.labels.value(value)) for value in view.scenarios[name].tolist()]
        for name in view.factors
    ]
    lines: dict[tuple, list[Cell]] = {}
    needed = dict.fromkeys(["scenario", *keys, across, "value", "mcse", "exact", "mark", *counts])
    needed["note"] = None
    for row in _in_order(view, rows)[list(needed)].astype(object).itertuples(index=False):
        names = [getattr(row, key) for key in keys]
        if (line := lines.get((row.scenario, *names))) is None:
            line = lines[row.scenario, *names] = [
                *(values[row.scenario] for values in grid),
                *(
                    Cell(LANGUAGES[n] if k == "language" else n)
                    for k, n in zip(keys, names, strict=True)
                ),
                *blanks,
                *(_count(row, name) for name in counts),
            ]
        text, error = rounded(row.value, row.mcse)
        name = getattr(row, across)
        line[place[name]] = Cell(text or "–", error, row.mark)
        if name in with_exact:
            line[place_of_exact[name]] = Cell(beside(row.exact, row.mcse))
    table.rows = list(lines.values())
    return table


def _count(row: Any, name: str) -> Cell:
    return Cell("≥ " * (name in lower_bounds([row.note])) + f"{int(getattr(row, name)):,}")


def _footnotes(view: View, rows: pd.DataFrame) -> tuple[pd.Series, dict[str, str]]:
    """Each row's marks, and the note of each mark."""
    tests = {made_by_twinsim(note) for note in view.of("rejection")["note"].unique()}
    if len(tests) == 1 and "rejection" not in view.about.labels:  # the measure's title says it
        short = rows["note"].str.replace(f"{NO_P_VALUE}[^;]*(; )?", "", regex=True)
        is_titled = rows["measure"] == "rejection"
        rows = rows.assign(note=rows["note"].mask(is_titled, short.str.removesuffix("; ")))
    rows = rows.assign(note=_grouped(rows["note"].map(without_note_on_warned)))
    notes = list(rows.loc[rows["note"] != "", "note"].unique())
    # Reasons for a missing error come first: a reader cannot do without them.
    essential = set(rows.loc[rows["mcse"].isna(), "note"])
    notes.sort(key=lambda note: note not in essential)
    letters, texts = lettered(view, notes)
    marks = rows["note"].map(letters | {"": ""}).astype(str)
    if (liberal := is_liberal(view, rows)).any():
        marks = marks.mask(liberal, (LIBERAL_MARK + "," + marks).str.rstrip(","))
        texts = {LIBERAL_MARK: _LIBERAL} | texts
    return marks, texts


def _grouped(notes: pd.Series) -> pd.Series:
    """Many notes that differ only in their numbers become one, with the range of each number."""
    # The comma of 1,000 would make it two numbers.
    plain = {note: re.sub(r"(?<=\d),(?=\d{3})", "", note) for note in notes.unique()}
    as_one: dict[str, str] = {}
    for group in alike(plain.values()):
        if len(group) > _ALIKE:
            as_one |= dict.fromkeys(group, merged(group))
    return notes.map({note: as_one.get(text, note) for note, text in plain.items()})


def lettered(view: View, notes: list[str]) -> tuple[dict[str, str], dict[str, str]]:
    """The letter of each note, and the text of each letter. A digit could be read as a power."""
    letters = {note: chr(ord("a") + min(i, _NOTES)) for i, note in enumerate(notes)}
    texts = {letters[note]: view.labels.note(note) for note in notes[:_NOTES]}
    if len(notes) > _NOTES:
        texts[letters[notes[-1]]] = "see the note in the study's CSV file"
    return letters, texts


def _in_order(view: View, rows: pd.DataFrame) -> pd.DataFrame:
    """By scenario, target and method, so that what is compared is adjacent."""
    targets = pd.Index(view.both["target"].unique()).get_indexer(rows["target"])
    variants = pd.Index(view.variants).get_indexer(rows["variant"])
    return rows.iloc[np.lexsort((rows["language"] == "r", variants, targets, rows["scenario"]))]
