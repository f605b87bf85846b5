"""Marking the methods that failed the cross-check, wherever the report shows their numbers."""

from collections.abc import Iterable

from twinsim.figures.view import View
from twinsim.figures.words import listed
from twinsim.report.text_table import Cell
from twinsim.report.verdicts import function_in

MARK = "‡"
_NOTE = "this method differs in the cross-check, so do not rely on its numbers"


def mark_methods(view: View) -> None:
    """Tell a view which methods differ. If one tuning of a method does, all are in doubt."""
    rows = view.results.crosscheck
    subjects = rows.loc[rows["verdict"] == "differs", "subject"].unique()
    methods = set(view.all_rows["method"].unique())
    view.labels.differing = methods & {function_in(view.about, each) for each in subjects}


def method_cell(view: View, variant: str) -> Cell:
    """Return the cell that names a method in a table."""
    return Cell(variant, mark=MARK if view.labels.differs(variant) else "")


def footnote(view: View, variants: Iterable[str]) -> dict[str, str]:
    """Return the text of the mark, if any of these methods has it."""
    return {MARK: _NOTE} if any(map(view.labels.differs, variants)) else {}


def warning(view: View) -> str:
    """Return a sentence in Markdown on the methods that differ, or "" if none does."""
    methods = [name for name in view.rows["method"].unique() if name in view.labels.differing]
    if not methods:
        return ""
    names = listed(view.labels.markdown(view.labels.variant(name, {})) for name in methods)
    verb, whose = ("differs", "its") if len(methods) == 1 else ("differ", "their")
    return f"{names} {verb} in the cross-check, so do not rely on {whose} numbers."
