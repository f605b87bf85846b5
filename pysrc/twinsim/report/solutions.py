"""What `solve` has found, as a finding, a table and closing lines."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from twinsim.figures import origins
from twinsim.figures.labels import Labels
from twinsim.figures.view import View
from twinsim.figures.words import abridged, counted, escaped, spelled
from twinsim.measures.origins import made_by_twinsim
from twinsim.report import differing
from twinsim.report.findings.finding import Finding, bulleted
from twinsim.report.footnotes import lettered
from twinsim.report.numbers import plain, rounded
from twinsim.report.text_table import NO_VALUE, Cell, Column, TextTable, factor_columns
from twinsim.results.schema import Results

_MOST_IN_BRIEF = 4
_MOST_IN_TERMINAL = 12


def findings(view: View) -> list[Finding]:
    """Return one finding on all the searches, or none for a study without `solve`."""
    solve = view.about.solve
    if not solve:
        return []
    rows = view.solutions.to_dict("records")
    unknown = view.labels.unmarked(view.labels(solve["name"]))
    measure = view.markdown_title(solve["measure"], qualified=False)
    heading = f"{unknown} at which {measure} reaches {plain(solve['goal'])}"
    bullets = [
        f"{_search(row, view.labels.markdown, escaped)}: {escaped(_outcome(row, view.labels))}."
        for row in rows
    ]
    intro = "Each interval is on its own, with no allowance for the others."
    if step := solve.get("step"):
        intro += f" Each solution is the first multiple of {spelled(step)} past the crossing."
    elif solve["whole"]:
        intro += " Solutions are interpolated between whole values: round a sample size up."
    brief = f"**{heading}{origins.qualifier(view, view.solutions)}:** {_in_brief(view, rows)}."
    return bulleted(heading, bullets, intro, brief, solve["measure"])


def table(view: View) -> TextTable:
    """Return a row for each search. The table is empty for a study without `solve`."""
    if not view.about.solve:
        return TextTable([], [])
    unknown, solved = view.about.solve["name"], view.results.solved
    factors = view.grid.factors_besides(unknown)
    has_targets = solved["target"].any()
    columns = [*factor_columns(view, factors), Column("Method")]
    if has_targets:
        columns.append(Column("Target"))
    headings = (view.labels(unknown), "Lower 95%", "Upper 95%", "Replicates")
    columns += [Column(heading, "number") for heading in headings]

    marks, notes = lettered(view, list(filter(None, solved["note"].unique())))
    lines = []
    for row, variant in zip(solved.to_dict("records"), view.solutions["variant"], strict=True):
        keys = [Cell(view.labels.value(row[name])) for name in factors]
        keys.append(differing.method_cell(view, variant))
        if has_targets:
            keys.append(Cell(view.labels(row["target"])))
        solution, lower, upper = _digits(row)
        marked = Cell(solution or NO_VALUE, mark=marks.get(row["note"], ""))
        lines.append([*keys, marked, Cell(lower), Cell(upper), Cell(f"{row['reps']:,}")])
    return TextTable(columns, lines, differing.footnote(view, view.solutions["variant"]) | notes)


def terminal_lines(results: Results, labels: Labels) -> list[str]:
    """Return the goal, and a line for each of the first searches."""
    solve = results.about.solve
    if not solve:
        return []
    rows = View(results).solutions.to_dict("records")
    lines = [f"solved for {labels(solve['measure'])} = {spelled(solve['goal'])}:"]
    for row in rows[:_MOST_IN_TERMINAL]:
        outcome = _outcome(row, labels)
        if not math.isnan(row["solution"]):
            outcome = f"{labels(solve['name'])} = {outcome}"
        lines.append(f"  {_search(row, str, str)}: {outcome}".replace("−", "-"))
    if len(rows) > _MOST_IN_TERMINAL:
        lines.append(f"  and {len(rows) - _MOST_IN_TERMINAL:,} more, in solved.csv")
    return lines


class _Digits(NamedTuple):
    solution: str = ""
    lower: str = ""
    upper: str = ""


def _digits(row: Any) -> _Digits:
    """Return a solution and its limits, with a digit more than their distance supports."""
    solution = row["solution"]
    if math.isnan(solution):
        return _Digits()
    distances = [abs(row[end] - solution) for end in ("lower", "upper")]
    distances = [distance for distance in distances if not math.isnan(distance)]
    error = max(max(distances) / 4, 1e-5 * abs(solution)) if distances else math.nan
    return _Digits(*(rounded(row[name], error)[0] or "?" for name in _Digits._fields))


def _search(row: Any, as_name: Callable[[str], str], as_text: Callable[[str], str]) -> str:
    """Return text such as "welch for slope at sd = 2". The functions format its parts."""
    text = as_name(row["variant"])
    if row["target"]:
        text += f" for {as_name(row['target'])}"
    if row["setting"]:
        text += f" at {as_text(row['setting'])}"
    return text


def _outcome(row: Any, labels: Labels) -> str:
    """Return a search's solution with its interval, and its note. It has at least one of them."""
    solution, lower, upper = _digits(row)
    found = f"{solution} (95% interval {lower} to {upper})" if solution else ""
    return "; ".join(filter(None, [found, labels.note(row["note"])]))


def _in_brief(view: View, rows: list[Any]) -> str:
    solved = []
    for row in rows:
        solution, lower, upper = _digits(row)
        if solution:
            # The heading has said whose test or interval it is.
            caveat = ", see its note" if row["note"] != made_by_twinsim(row["note"]) else ""
            search = _search(row, view.labels.markdown, escaped)
            solved.append(f"{solution} (95%: {lower} to {upper}{caveat}) for {search}")
    clauses = abridged(solved, _MOST_IN_BRIEF)
    if unsolved := len(rows) - len(solved):
        clauses = [*clauses, f"no solution in {unsolved:,} of {counted(len(rows), 'case')}"]
    return "; ".join(clauses)
