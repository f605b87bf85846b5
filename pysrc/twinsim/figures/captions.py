"""Parts of the standard figures' captions, in Markdown. A whole sentence starts with a space."""

from collections.abc import Iterable, Sequence

import pandas as pd

from twinsim.figures.view import View
from twinsim.figures.words import counted, listed


def measures(view: View, rows: pd.DataFrame, order: Sequence[str]) -> str:
    """Return the start of a caption: the measures in the rows, and their target if it is one."""
    present = set(rows["measure"])
    names = [name for name in order if name in present]
    titles = [view.markdown_title(name, first=i == 0) for i, name in enumerate(names)]
    if len(names) == 1 and rows["part"].nunique() == 1 and rows["part"].iloc[0]:
        titles = [view.with_test_named(rows["part"].iloc[0])]
    text = listed(titles)
    targets = rows["target"].unique()
    if len(targets) == 1 and targets[0]:
        text += f" for {view.labels.unmarked(targets[0])}"
    return text


def methods(view: View, rows: pd.DataFrame) -> str:
    """Return the names of the methods in the rows, or their number if they are many."""
    names = view.variants_in(rows)
    return view.name_list(names) if len(names) <= 4 else f"{len(names)} methods"


def columns(view: View, names: Iterable[str]) -> str:
    """Return a list of grid columns, under their labels."""
    return listed(view.labels.unmarked(view.labels(name)) for name in names)


def open_marks(view: View, rows: pd.DataFrame) -> str:
    """Return sentences on the marks that `layers.points` leaves open, if there are any."""
    text = ""
    if rows["liberal"].any():
        text += (
            " Open marks are tests that reject a true null too often at those settings, "
            "so that their power is not comparable."
        )
    if rows["breaks_limit"].any():
        text += f" Open marks are methods that clearly break {limits(view)} there."
    return text


def liberal_tests(view: View, rows: pd.DataFrame) -> str:
    """Name the methods that would get open marks, for a figure that has no marks."""
    text = ""
    if names := view.variants_in(rows[rows["liberal"]]):
        who = listed(map(view.labels.markdown, names))
        text += f" In places, the power of {who} comes of rejecting a true null too often."
    if names := view.variants_in(rows[rows["breaks_limit"]]):
        verb = "breaks" if len(names) == 1 else "break"
        text += f" In places, {view.name_list(names)} clearly {verb} {limits(view)}."
    return text


def limits(view: View) -> str:
    """Return words such as "the limit of 0.05 on `fdr`"."""
    each = (f"{view.nominal(name):g} on {view.markdown_title(name)}" for name in view.limits)
    return f"the limit of {listed(each, 'or')}"


def missing_errors(rows: pd.DataFrame) -> str:
    """Return a sentence on the values that have no interval, if there are any."""
    missing = int(rows["low"].isna().sum())
    return f" No standard error exists for {counted(missing, 'value')}." if missing else ""
