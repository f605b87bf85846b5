"""A study's results at a glance, in a notebook or at a prompt.

This uses only the summary and the solutions, since the cross-check could start a long computation.
"""

import math
from html import escape
from typing import TYPE_CHECKING

import pandas as pd

from twinsim.measures.origins import WALD_TEST
from twinsim.results.bounds import without_note_on_warned

if TYPE_CHECKING:
    from twinsim.results.schema import Results

_USUAL_MEASURES = ("bias", "empirical_se", "rmse", "coverage", "width", "rejection")
_SOLVED = "From .solved: the {name} at which {measure} is {goal:g}, with its 95% interval."
_MOST_ROWS = 30
_MOST_MEASURES = 8


def as_text(results: "Results") -> str:
    table, notes = _overview(results)
    lines = [_title(results), _size(results)]
    if len(table):
        lines.append(table.to_string(index=False))
    return "\n".join(lines + notes)


def as_html(results: "Results") -> str:
    table, notes = _overview(results)
    heading = f"<p><b>{escape(_title(results))}</b><br>{escape(_size(results))}</p>"
    cells = table.to_html(index=False, border=0, escape=True) if len(table) else ""
    body = f'<div style="white-space: nowrap; overflow-x: auto">{cells}</div>'
    footer = "<br>".join(map(escape, notes))
    return f"<div>{heading}{body}<p><small>{footer}</small></p></div>"


def _title(results: "Results") -> str:
    return results.about.title or results.about.name


def _size(results: "Results") -> str:
    summary, grid = results.summary, results.about.grid
    if summary.empty:
        return "No method was simulated."
    scenarios = len(summary[grid].drop_duplicates()) if grid else 1
    methods = summary["method"].nunique()
    fewest, most = int(summary["reps"].min()), int(summary["reps"].max())
    reps = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
    return (
        f"{scenarios:,} {'scenarios' if scenarios > 1 else 'scenario'}, "
        f"{methods} {'methods' if methods > 1 else 'method'}, {reps} replicates."
    )


def _overview(results: "Results") -> tuple[pd.DataFrame, list[str]]:
    """Return a short table of text, and the lines that go below it."""
    names = [f".{name}" for name in dir(type(results)) if not name.startswith("_")]
    list_of_tables = f"Tables: {', '.join(names)}."
    if results.summary.empty:
        return pd.DataFrame(), [list_of_tables]
    table, sentences = _solutions(results) if results.about.solve else _measures(results)
    return table, [" ".join(sentences), list_of_tables]


def _measures(results: "Results") -> tuple[pd.DataFrame, list[str]]:
    """Return a row for each scenario and method, with a column for each main measure."""
    about = results.about
    summary = results.summary.assign(note=results.summary["note"].map(without_note_on_warned))
    measures = _main_measures(results)
    varying = [name for name in ("target", "language") if summary[name].nunique() > 1]
    keys = [*about.grid, *varying, "method", *about.tuning]
    counts = [name for name in ("failed", "undefined") if summary[name].any()]

    line_numbers = summary.groupby(keys, sort=False, dropna=False).ngroup()
    fits = line_numbers < _MOST_ROWS
    lines: dict[int, dict[str, str]] = {}
    for number, row in zip(line_numbers[fits], summary[fits].to_dict("records"), strict=True):
        line = lines.setdefault(number, {name: _label(row[name]) for name in (*keys, *counts)})
        if row["measure"] in measures:
            star = "*" if row["note"] else ""
            line[row["measure"]] = _with_error(row["value"], row["mcse"]) + star
    table = pd.DataFrame(lines.values(), columns=list(dict.fromkeys([*keys, *measures, *counts])))

    sentences = _explanations(summary[fits & summary["measure"].isin(measures)])
    return table.fillna(""), sentences + _note_if_cut(line_numbers.max() + 1)


def _main_measures(results: "Results") -> list[str]:
    present = list(results.summary["measure"].unique())
    about = results.about
    named = about.show or dict.fromkeys([*about.nominal, *about.better, *_USUAL_MEASURES])
    wanted = [name for name in named if name in present]
    return (wanted or present)[:_MOST_MEASURES]


def _explanations(shown: pd.DataFrame) -> list[str]:
    sentences = ["Monte Carlo standard errors are in parentheses."]
    if shown["note"].astype(bool).any():
        sentences.append("A value with * has a note in .summary.")
    methods = shown.loc[shown["note"].str.contains(WALD_TEST), "method"].unique()
    if len(methods):
        sentences.append(f"Rejection is by twinsim's Wald test for {', '.join(map(str, methods))}.")
    return sentences


def _solutions(results: "Results") -> tuple[pd.DataFrame, list[str]]:
    rows = results.solved.head(_MOST_ROWS)
    numbers = ["solution", "lower", "upper"]
    table = rows.map(_label)
    table[numbers] = rows[numbers].map(lambda value: "" if math.isnan(value) else f"{value:.5g}")
    is_used = (table != "").any()
    sentences = [_SOLVED.format(**results.about.solve), *_note_if_cut(len(results.solved))]
    return table.loc[:, is_used], sentences


def _note_if_cut(rows: int) -> list[str]:
    return [f"These are the first {_MOST_ROWS} of {rows:,} rows."] if rows > _MOST_ROWS else []


def _label(value: object) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(value).removesuffix(".0")
    return "" if value is None else str(value)


def _with_error(value: float, mcse: float) -> str:
    """Write a value and its error, both rounded to two digits of the error."""
    if not (math.isfinite(value) and math.isfinite(mcse)):
        return "" if math.isnan(value) else f"{value:.3g}"
    if not 1e-6 < mcse < 1e6:
        return f"{value:.6g} ({mcse:.2g})"
    places = max(1 - math.floor(math.log10(mcse)), 0)
    return f"{value:z.{places}f} ({mcse:.{places}f})"
