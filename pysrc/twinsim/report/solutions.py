"""What `solve` has found, as a finding, a table and closing lines."""

import math
from collections.abc import Callable
from typing import Any

from twinsim.figures import origins
from twinsim.figures.labels import Labels
from twinsim.figures.view import View
from twinsim.figures.words import counted, escaped, few, label
from twinsim.measures.origins import made_by_twinsim
from twinsim.report.findings.prose import Finding, finding
from twinsim.report.numbers import plain, rounded
from twinsim.report.tables import Cell, Column, Table, factor_columns, lettered
from twinsim.results.schema import Results

_IN_BRIEF, _IN_CLOSING = 4, 12
_HEADINGS = ("Lower 95%", "Upper 95%", "Replicates")


def _numbers(row: Any) -> tuple[str, str, str]:
    """A solution and its limits, with a digit more than their distance supports."""
    if math.isnan(row["solution"]):
        return "", "", ""
    halves = [abs(row[end] - row["solution"]) for end in ("lower", "upper")]
    error = max((half / 4 for half in halves if half == half), default=math.nan)
    solution, lower, upper = (
        rounded(row[key], max(error, 1e-5 * abs(row["solution"])))[0] or "?"
        for key in ("solution", "lower", "upper")
    )
    return solution, lower, upper


def _said(row: Any, labels: Labels) -> str:
    solution, lower, upper = _numbers(row)
    found = solution and f"{solution} (95% interval {lower} to {upper})"
    return "; ".join(filter(None, [found, labels.note(row["note"])]))


def _who(row: Any, as_name: Callable[[str], str], as_text: Callable[[str], str]) -> str:
    who = as_name(row["variant"]) + f" for {as_name(row['target'])}" * bool(row["target"])
    return who + f" at {as_text(row['setting'])}" * bool(row["setting"])


def findings(view: View) -> list[Finding]:
    if not (solve := view.about.solve):
        return []
    name = view.labels.said(view.labels(solve["name"]))
    measure = view.said(solve["measure"], qualified=False)
    heading = f"{name} at which {measure} reaches {plain(solve['goal'])}"
    whose = origins.qualifier(view, view.solutions)
    bullets, briefs = [], []
    for row in view.solutions.to_dict("records"):
        who = _who(row, view.labels.said, escaped)
        bullets.append(f"{who}: {escaped(_said(row, view.labels))}.")
        solution, lower, upper = _numbers(row)
        caveat = ", see its note" * (row["note"] != made_by_twinsim(row["note"]))
        briefs += [f"{solution} (95%: {lower} to {upper}{caveat}) for {who}"] * bool(solution)
    clauses = few(briefs, _IN_BRIEF)
    if unsolved := len(bullets) - len(briefs):
        clauses.append(f"no solution in {unsolved:,} of {counted(len(bullets), 'case')}")
    brief = f"**{heading}{whose}:** {'; '.join(clauses)}."
    intro = "Each interval is on its own, with no allowance for the others."
    if step := solve.get("step"):
        intro += f" Each solution is the first multiple of {label(step)} past the crossing."
    elif solve["whole"]:
        intro += " Solutions are interpolated between whole values: round a sample size up."
    return finding(heading, bullets, intro, brief, solve["measure"])


def table(view: View) -> Table:
    if not view.about.solve:
        return Table([], [])
    name, solved = view.about.solve["name"], view.results.solved
    others = view.others(name)
    targets = ["target"] * bool(solved["target"].any())
    columns = [*factor_columns(view, others), Column("Method"), *[Column("Target")] * len(targets)]
    columns += [Column(each, "number") for each in (view.labels(name), *_HEADINGS)]
    marks, notes = lettered(view, list(filter(None, solved["note"].unique())))
    rows = []
    for row, shown in zip(solved.to_dict("records"), view.solutions["variant"], strict=True):
        keys = [*(view.labels.value(row[key]) for key in others), shown]
        keys += [view.labels(row[key]) for key in targets]
        solution, lower, upper = _numbers(row)
        numbers = [Cell(solution or "–", mark=marks.get(row["note"], "")), Cell(lower), Cell(upper)]
        rows.append([*map(Cell, keys), *numbers, Cell(f"{row['reps']:,}")])
    return Table(columns, rows, notes)


def lines(results: Results, labels: Labels) -> list[str]:
    if not (solve := results.about.solve):
        return []
    rows, found = View(results).solutions.to_dict("records"), []
    for row in rows[:_IN_CLOSING]:
        value = f"{labels(solve['name'])} = " * (not math.isnan(row["solution"]))
        found.append(f"  {_who(row, str, str)}: {value}{_said(row, labels)}")
    more = [f"  and {len(rows) - _IN_CLOSING:,} more, in solved.csv"] * (len(rows) > _IN_CLOSING)
    goal = f"{labels(solve['measure'])} = {label(solve['goal'])}"
    return [f"solved for {goal}:", *(line.replace("−", "-") for line in found), *more]
