"""Parts of the standard figures' captions, in Markdown. A whole sentence starts with a space."""

from collections.abc import Iterable, Sequence

import pandas as pd

from twinsim.figures.view import View
from twinsim.figures.words import counted, listed


def measures(view: View, rows: pd.DataFrame, order: Sequence[str]) -> str:
    """Return the start of a caption: the measures in the rows, and their target if it is one."""
    present = set(rows["measure"])
    names = [name for name in order if name in present]
    text = listed(view.markdown_title(name, first=i == 0) for i, name in enumerate(names))
    targets = rows["target"].unique()
    if len(targets) == 1 and targets[0]:
        text += f" for {view.labels.markdown(targets[0])}"
    return text


def methods(view: View, rows: pd.DataFrame) -> str:
    """Return the names of the methods in the rows, or their number if they are many."""
    names = view.variants_in(rows)
    return view.name_list(names) if len(names) <= 4 else f"{len(names)} methods"


def columns(view: View, names: Iterable[str]) -> str:
    """Return a list of grid columns, under their labels."""
    return listed(view.labels.markdown(view.labels(name)) for name in names)


def open_marks(view: View, rows: pd.DataFrame) -> str:
    """Return a sentence on the marks that `layers.points` leaves open, if there are any."""
    if not view.is_liberal(rows).any():
        return ""
    return (
        " Open marks are tests that reject a true null too often at those settings, "
        "so that their power is not comparable."
    )


def liberal_tests(view: View, rows: pd.DataFrame) -> str:
    """Return a sentence that names any liberal tests, for a figure with no marks to leave open."""
    names = rows.loc[view.is_liberal(rows), "variant"].unique()
    if not len(names):
        return ""
    who = listed(map(view.labels.markdown, names))
    return f" In places, the power of {who} comes of rejecting a true null too often."


def missing_errors(rows: pd.DataFrame) -> str:
    """Return a sentence on the values that have no interval, if there are any."""
    missing = int(rows["low"].isna().sum())
    return f" No standard error exists for {counted(missing, 'value')}." if missing else ""
