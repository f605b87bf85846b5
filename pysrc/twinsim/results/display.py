"""A study's results at a glance, in a notebook or at a prompt."""

import math
from html import escape
from typing import TYPE_CHECKING

import pandas as pd

from twinsim.measures.origins import WALD_TEST
from twinsim.results.bounds import without_note_on_warned

if TYPE_CHECKING:
    from twinsim.results.schema import Results

_USUAL = ("bias", "empirical_se", "rmse", "coverage", "width", "rejection")
_SOLVED = "From .solved: the {name} at which {measure} is {goal:g}, with its 95% interval."
_MOST_ROWS, _MOST_MEASURES = 30, 8


def as_text(results: "Results") -> str:
    table, notes = _glance(results)
    shown = [table.to_string(index=False)] if len(table) else []
    return "\n".join([_title(results), _size(results), *shown, *notes])


def as_html(results: "Results") -> str:
    table, notes = _glance(results)
    shown = table.to_html(index=False, border=0, escape=True) if len(table) else ""
    below = "<br>".join(map(escape, notes))
    heading = f"<p><b>{escape(_title(results))}</b><br>{escape(_size(results))}</p>"
    shown = f'<div style="white-space: nowrap; overflow-x: auto">{shown}</div>'
    return f"<div>{heading}{shown}<p><small>{below}</small></p></div>"


def _title(results: "Results") -> str:
    return results.about.title or results.about.name


def _size(results: "Results") -> str:
    summary, grid = results.summary, results.about.grid
    if summary.empty:
        return "No method was simulated."
    scenarios = len(summary[grid].drop_duplicates()) if grid else 1
    methods, reps = summary["method"].nunique(), summary["reps"]
    counts = " to ".join(dict.fromkeys(f"{int(count):,}" for count in (reps.min(), reps.max())))
    return (
        f"{scenarios:,} scenario{'s' * (scenarios > 1)}, {methods} method{'s' * (methods > 1)}, "
        f"{counts} replicates."
    )


def _glance(results: "Results") -> tuple[pd.DataFrame, list[str]]:
    """It uses only the summary, since asking for the cross-check could start a long computation."""
    about, summary = results.about, results.summary
    tables = [name for name in dir(type(results)) if not name.startswith("_")]
    notes = [f"Tables: {', '.join(f'.{name}' for name in tables)}."]
    if summary.empty:
        return pd.DataFrame(), notes
    if about.solve:
        more = _first_rows(len(results.solved))
        return _solutions(results), [" ".join([_SOLVED.format(**about.solve), *more]), *notes]
    present = list(summary["measure"].unique())
    measures = [name for name in about.show or _USUAL if name in present] or present
    measures = measures[:_MOST_MEASURES]
    varying = [name for name in ("target", "language") if summary[name].nunique() > 1]
    keys = [*about.grid, *varying, "method", *about.tuning]
    losses = [name for name in ("failed", "undefined") if summary[name].any()]
    summary = summary.assign(note=summary["note"].map(without_note_on_warned))
    groups = summary.groupby(keys, sort=False, dropna=False).ngroup()
    lines: dict[int, dict[str, str]] = {}
    first = groups < _MOST_ROWS
    for group, row in zip(groups[first], summary[first].to_dict("records"), strict=True):
        line = lines.setdefault(group, {name: _label(row[name]) for name in (*keys, *losses)})
        if row["measure"] in measures:
            line[row["measure"]] = _with_error(row["value"], row["mcse"]) + "*" * bool(row["note"])
    table = pd.DataFrame(lines.values(), columns=[*dict.fromkeys([*keys, *measures, *losses])])
    starred = summary[first & summary["measure"].isin(measures)]["note"].astype(bool).any()
    said = ["Monte Carlo standard errors are in parentheses."]
    said += ["A value with * has a note in .summary."] * bool(starred)
    said += _wald_tests(summary[first & summary["measure"].isin(measures)])
    said += _first_rows(groups.max() + 1)
    return table.fillna(""), [" ".join(said), *notes]


def _wald_tests(rows: pd.DataFrame) -> list[str]:
    names = rows.loc[rows["note"].str.contains(WALD_TEST), "method"].unique()
    if not len(names):
        return []
    return [f"Rejection is by twinsim's Wald test for {', '.join(map(str, names))}."]


def _solutions(results: "Results") -> pd.DataFrame:
    rows = results.solved.head(_MOST_ROWS)
    found = ["solution", "lower", "upper"]
    table = rows.map(_label)
    table[found] = rows[found].map(lambda value: "" if math.isnan(value) else f"{value:.5g}")
    return table.loc[:, (table != "").any()]


def _first_rows(total: int) -> list[str]:
    return [f"These are the first {_MOST_ROWS} of {total:,} rows."] * bool(total > _MOST_ROWS)


def _label(value: object) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(value).removesuffix(".0")
    return "" if value is None else str(value)


def _with_error(value: float, mcse: float) -> str:
    """To two digits of the error."""
    if not (math.isfinite(value) and math.isfinite(mcse)):
        return "" if math.isnan(value) else f"{value:.3g}"
    if not 1e-6 < mcse < 1e6:
        return f"{value:.6g} ({mcse:.2g})"
    places = max(1 - math.floor(math.log10(mcse)), 0)
    return f"{value:z.{places}f} ({mcse:.{places}f})"
