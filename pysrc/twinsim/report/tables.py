"""The report's tables of measures. Each takes about the most `cells` that it may have."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from twinsim.figures.view import View
from twinsim.figures.words import LANGUAGES, USUAL_MEASURES, lowered
from twinsim.report import differing, footnotes
from twinsim.report.calls import PROBLEM_COUNTS
from twinsim.report.numbers import beside, rounded
from twinsim.report.text_table import NO_VALUE, Cell, Column, TextTable, factor_columns
from twinsim.results.bounds import lower_bounds
from twinsim.spacing import spread

_HEADINGS = {
    "target": "Target",
    "variant": "Method",
    "language": "Language",
    "reps": "Replicates",
    "failed": "Failed",
    "undefined": "Undefined",
    "warned": "Warned",
}


def performance(view: View, cells: int, exact: bool = False) -> TextTable:
    """Return the main measures, each method in one language, and if `exact`, any exact values."""
    measures = list(dict.fromkeys(view.main_measures))
    if "undefined" not in measures and (view.rows_of("undefined")["value"] > 0).any():
        measures.append("undefined")
    rows = view.rows_of(*measures)
    layout = _Layout([*_target(view), "variant"], "measure", _present(measures, rows["measure"]))
    if exact:
        layout.exact = _present(measures, rows.loc[rows["exact"].notna(), "measure"])
    return _pivoted(view, rows, layout, cells)


def comparison(view: View, cells: int) -> TextTable:
    """Return the leading measure, with a column for each method."""
    rows = view.rows_of(view.leading_measure)
    return _pivoted(view, rows, _Layout(_target(view), "variant", view.variants_in(rows)), cells)


def everything(view: View, cells: int) -> TextTable:
    """Return every measure in both languages, with the counts of replicates."""
    rows = view.all_rows
    keys = [*_target(view), "variant"]
    if rows["language"].nunique() > 1:
        keys.append("language")
    counts = ["reps", *(name for name in PROBLEM_COUNTS if rows[name].any())]
    layout = _Layout(keys, "measure", list(rows["measure"].unique()), counts=counts)
    return _pivoted(view, rows, layout, cells)


@dataclass
class _Layout:
    """The columns that follow those of the grid, from left to right."""

    keys: list[str]  # of "target", "variant" and "language", those that name a row
    across: str  # "measure" or "variant"
    values: list[str]  # the measures or variants that get a column
    exact: Sequence[str] = ()  # the measures that get another for their exact values
    counts: Sequence[str] = ()  # of replicates


def _target(view: View) -> list[str]:
    return ["target"] if len(view.targets) > 1 else []


def _present(names: list[str], column: pd.Series) -> list[str]:
    present = set(column.unique())
    return [name for name in names if name in present]


def _pivoted(view: View, rows: pd.DataFrame, layout: _Layout, cells: int) -> TextTable:
    """Return the summary's rows as a table, of evenly spaced scenarios if it is too large."""
    columns = _columns(view, layout)
    size = len(columns) * len(rows[["scenario", *layout.keys]].drop_duplicates())
    omitted = ""
    if size > cells:
        scenarios = np.unique(rows["scenario"])
        kept = spread(scenarios, len(scenarios) * cells // size)
        rows = rows[rows["scenario"].isin(kept)]
        omitted = (
            f"Only {len(kept):,} of the {len(scenarios):,} scenarios are here, evenly spaced; "
            "summary.csv has them all."
        )
    marks, notes = footnotes.of_measures(view, rows)
    notes = differing.footnote(view, rows["variant"].unique()) | notes
    if layout.across == "variant":  # No cell names the method, so each of its values is marked.
        differs = rows["variant"].map(view.labels.differs).astype(bool)
        marks = marks.mask(differs, (f"{differing.MARK}," + marks).str.rstrip(","))
    lines = _lines(view, _in_order(view, rows.assign(mark=marks)), layout)
    return TextTable(columns, lines, notes, omitted)


def _columns(view: View, layout: _Layout) -> list[Column]:
    columns = factor_columns(view, view.grid.factors)
    columns += [Column(_HEADINGS[key]) for key in layout.keys]
    if layout.across == "measure":
        columns += [Column(view.title(name), "number", alias=name) for name in layout.values]
    else:
        columns += [Column(name, "number") for name in layout.values]
    for name in layout.exact:
        title = view.title(name)
        if name in USUAL_MEASURES and name not in view.about.labels:
            title = lowered(title)
        columns.append(Column(f"Exact {title}", "number"))
    return columns + [Column(_HEADINGS[name], "number") for name in layout.counts]


def _lines(view: View, rows: pd.DataFrame, layout: _Layout) -> list[list[Cell]]:
    """Return the table's rows. Each of the summary's fills a cell, and there may be 80,000."""
    grid_cells = [
        [Cell(view.labels.value(value)) for value in view.grid.scenarios[name].tolist()]
        for name in view.grid.factors
    ]
    blanks = [Cell()] * (len(layout.values) + len(layout.exact))

    def new_line(row: Any) -> list[Cell]:
        line = [column[row.scenario] for column in grid_cells]
        line += [_key_cell(view, row, key) for key in layout.keys]
        return line + blanks + [_count(row, name) for name in layout.counts]

    first_value = len(grid_cells) + len(layout.keys)
    first_exact = first_value + len(layout.values)
    value_column = {name: i for i, name in enumerate(layout.values, first_value)}
    exact_column = {name: i for i, name in enumerate(layout.exact, first_exact)}
    needed = ["scenario", *layout.keys, layout.across, *layout.counts]
    needed += ["value", "mcse", "exact", "mark", "note"]
    lines: dict[tuple, list[Cell]] = {}
    for row in rows[needed].astype(object).itertuples(index=False):
        line_key = row[: 1 + len(layout.keys)]
        if line_key not in lines:
            lines[line_key] = new_line(row)
        line, name = lines[line_key], getattr(row, layout.across)
        text, error = rounded(row.value, row.mcse)
        line[value_column[name]] = Cell(text or NO_VALUE, error, row.mark)
        if name in exact_column:
            line[exact_column[name]] = Cell(beside(row.exact, row.mcse))
    return list(lines.values())


def _key_cell(view: View, row: Any, key: str) -> Cell:
    if key == "variant":
        return differing.method_cell(view, row.variant)
    return Cell(LANGUAGES[row.language] if key == "language" else row.target)


def _count(row: Any, name: str) -> Cell:
    count = f"{int(getattr(row, name)):,}"
    return Cell(f"≥ {count}" if name in lower_bounds([row.note]) else count)


def _in_order(view: View, rows: pd.DataFrame) -> pd.DataFrame:
    """Sort by scenario, target, method and language, so that what is compared is adjacent."""
    targets = pd.Index(view.all_rows["target"].unique()).get_indexer(rows["target"])
    variants = pd.Index(view.variants).get_indexer(rows["variant"])
    return rows.iloc[np.lexsort((rows["language"] == "r", variants, targets, rows["scenario"]))]
