r"""The main tables as LaTeX, to be read into a paper with \input."""

import re
from typing import Any

from twinsim.figures.view import View
from twinsim.report import crosscheck_tables, fitting, solutions, tables
from twinsim.report.latex_text import number, text
from twinsim.report.text_table import Cell, Column, TextTable

_MOST_CELLS = 30_000
_MOST_COMPARED = 8  # methods, each in a column
_FOR_FORMULAS = "% Formulas may need \\usepackage{amsmath,amssymb}\n"
# These mark the gaps in a frame. `latex_text` lets no such character through from a user's text.
_REMARK, _ROWS, _NOTES = "\1", "\2", "\3"
_SUBJECTS = {
    "solved": "values at which the goal is reached",
    "performance": "performance",
    "measures": "every measure",
    "crosscheck": "agreement of Python, R and theory",
    "evidence": "the evidence of the cross-check",
    "messages": "failures, warnings and messages",
}


def files(view: View) -> dict[str, str]:
    """Return the text of each file in a study's folder `tables`, by its name without .tex."""
    chosen = {}
    if view.leading_measure:
        chosen["performance"] = tables.performance(view, _MOST_CELLS)
        if 2 <= len(view.variants) <= _MOST_COMPARED:
            chosen["comparison"] = tables.comparison(view, _MOST_CELLS)
    if view.about.solve:
        chosen["solved"] = solutions.table(view)
    checks = crosscheck_tables.by_subject(view)
    if checks.rows:
        chosen["crosscheck"] = checks
    return {name: file(view, name, table) for name, table in chosen.items()}


def file(view: View, name: str, table: TextTable) -> str:
    """Return one table of a study. One that is too wide comes in parts that repeat its keys."""
    whole = pieces(view, name, table)
    frame = "short" if sum(whole["heights"]) <= fitting.LINES_ON_A_PAGE else "long"
    texts = [whole["preamble"]]
    for part in whole["parts"]:
        rows, notes = "".join(part["rows"]), "".join(part["notes"].values())
        texts.append(part[frame].replace(_REMARK, "").replace(_NOTES, notes).replace(_ROWS, rows))
    return "".join(texts)


def pieces(view: View, name: str, table: TextTable) -> dict[str, Any]:
    """Return a table's LaTeX in pieces, from which the page can put any of its rows together.

    Each of the "parts" has the text of its "rows", the "marks" that each row uses, and the "notes"
    by mark. They go into the gaps of its frame, which is "short" for a float or else "long".
    """
    caption = _caption(view, name, table)
    label = f"tab:{re.sub(r'[^A-Za-z0-9]+', '-', view.about.name)}-{name}"
    table = fitting.with_line_breaks(table)
    narrow_tables = fitting.parts(table)
    count = len(narrow_tables)
    parts = []
    for i, part in enumerate(narrow_tables, 1):
        words = text(caption if count == 1 else f"{caption} Part {i} of {count}.")
        part_label = label if i == 1 else f"{label}-{i}"
        parts.append(_part(part, rf"\caption{{{words}{_REMARK}}}\label{{{part_label}}}"))
    return {
        "preamble": _FOR_FORMULAS if view.labels.has_formulas else "",
        "heights": fitting.heights(table),
        "linesOnAPage": fitting.LINES_ON_A_PAGE,
        "parts": parts,
    }


def _part(table: TextTable, caption: str) -> dict[str, Any]:
    return {
        "short": "\n".join([*_float(table, caption), ""]),
        "long": "\n".join([*_long_table(table, caption), ""]),
        "rows": _body(table),
        "marks": [
            [mark for cell in row if cell.mark for mark in cell.mark.split(",")]
            for row in table.rows
        ],
        "notes": {
            mark: f" {_superscript(mark)}{text(note)}." for mark, note in table.notes.items()
        },
    }


def _caption(view: View, name: str, table: TextTable) -> str:
    if name == "comparison":
        subject = f"{view.title(view.leading_measure)} by method"
    else:
        subject = _SUBJECTS[name]
    caption = f"{view.study_title}: {subject}."
    if any(_has_errors(table)):
        caption += " Monte Carlo standard errors are in parentheses."
    return f"{caption} {table.omitted}"


def _float(table: TextTable, caption: str) -> list[str]:
    """Return the lines of a table on one page, which shrinks if it is wider than the text."""
    return [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table}[htbp]",
        r"\centering\small",
        caption + r"\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{_column_spec(table)}}}",
        *_head(table),
        _ROWS + r"\bottomrule",
        r"\end{tabular}}",
        *_footnotes(table),
        r"\end{table}",
    ]


def _long_table(table: TextTable, caption: str) -> list[str]:
    """Return the lines of a table that runs over several pages, and repeats its head on each."""
    head = _head(table)
    return [
        r"% Needs \usepackage{booktabs,longtable}",
        rf"\begingroup{fitting.type_size(table)}\setlength{{\tabcolsep}}{{4pt}}",
        rf"\begin{{longtable}}{{{_column_spec(table)}}}",
        caption + r" \\",
        *head,
        r"\endfirsthead",
        *head,
        r"\endhead",
        r"\bottomrule",
        r"\endfoot",
        _ROWS + r"\end{longtable}",
        *_footnotes(table),
        r"\endgroup",
    ]


def _has_errors(table: TextTable) -> list[bool]:
    """Return which columns have errors. Each becomes two, so that values and errors line up."""
    return [any(row[i].error for row in table.rows) for i in range(len(table.columns))]


def _alignment(column: Column) -> str:
    return "r" if column.kind == "number" else "l"


def _column_spec(table: TextTable) -> str:
    return "".join(
        r"r@{\,}l" if has_errors else _alignment(column)
        for column, has_errors in zip(table.columns, _has_errors(table), strict=True)
    )


def _head(table: TextTable) -> list[str]:
    headings = []
    for column, has_errors in zip(table.columns, _has_errors(table), strict=True):
        if has_errors:
            headings.append(rf"\multicolumn{{2}}{{c}}{{{_stacked(column.name, 'c', 'b')}}}")
        else:
            headings.append(_stacked(column.name, _alignment(column), "b"))
    return [r"\toprule", " & ".join(headings) + r" \\", r"\midrule"]


def _body(table: TextTable) -> list[str]:
    has_errors = _has_errors(table)
    return [
        " & ".join(map(_cell, row, table.columns, has_errors)) + " \\\\\n" for row in table.rows
    ]


def _cell(cell: Cell, column: Column, has_errors: bool) -> str:
    mark = _superscript(cell.mark) if cell.mark else ""
    if column.kind != "number":
        return _stacked(cell.text, "l", "t") + mark
    error = f"({number(cell.error)})" if cell.error else ""
    separator = " & " if has_errors else ""
    return number(cell.text) + separator + error + mark


def _footnotes(table: TextTable) -> list[str]:
    if not table.notes:
        return []
    return [rf"\par\smallskip\noindent{{\footnotesize{_NOTES}\par}}"]


def _superscript(mark: str) -> str:
    return rf"\textsuperscript{{{text(mark)}}}"


def _stacked(words: str, alignment: str, anchor: str) -> str:
    """Return lines of text as one cell, level with its row at the top ("t") or the bottom ("b")."""
    if "\n" not in words:
        return text(words)
    lines = r" \\ ".join(map(text, words.split("\n")))
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{alignment}@{{}}}}{lines}\end{{tabular}}"
