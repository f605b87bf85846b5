"""Saying whose test or interval a claim describes, so that no method is blamed for twinsim's.

Each function takes rows of a `View`, whose notes say where a value came from.
"""

import pandas as pd

from twinsim.figures.rows import is_among, variants_with_note
from twinsim.figures.view import View
from twinsim.measures.origins import (
    INTERVAL_TEST,
    OWN_COVERED,
    OWN_REJECT,
    WALD_INTERVAL,
    WALD_TEST,
)


def qualifier(view: View, rows: pd.DataFrame) -> str:
    """Return Markdown to end a heading, such as " (twinsim's Wald test of 0)", or ""."""
    phrases = {
        WALD_TEST: f"twinsim's Wald test of {view.null_value}",
        INTERVAL_TEST: f"intervals test {view.null_value}",
        WALD_INTERVAL: "twinsim's Wald intervals",
    }
    parts = []
    for origin, phrase in phrases.items():
        if names := variants_with_note(rows, origin):
            is_everyone = len(names) == rows["variant"].nunique()
            parts.append(phrase if is_everyone else f"{phrase} for {view.name_list(names)}")
    return f" ({'; '.join(parts)})" if parts else ""


def explanation(view: View, rows: pd.DataFrame) -> str:
    """Return a Markdown sentence, after a space, on each test or interval that twinsim made."""
    clauses = {
        WALD_TEST: (
            f"the test is twinsim's Wald test of {view.null_value}, from the estimate and `se`, "
            "for want of a `p_value` or `reject`"
        ),
        INTERVAL_TEST: f"the test is whether the interval leaves out {view.null_value}",
        WALD_INTERVAL: (
            "the interval is twinsim's Wald interval, from the estimate and `se`, for want of "
            "bounds or `covered`"
        ),
    }
    return _sentences(view, rows, clauses)


def own_level(view: View, rows: pd.DataFrame) -> str:
    """Return a Markdown sentence, after a space, on the methods whose level `alpha` cannot set."""
    clauses = {
        OWN_REJECT: "this counts the method's own `reject`, which `alpha` does not change",
        OWN_COVERED: "this counts the method's own `covered`, which `alpha` does not change",
    }
    return _sentences(view, rows, clauses)


def replicates_with(view: View, kept: pd.DataFrame, measure: str, origin: str) -> pd.Series:
    """Return which kept replicates belong to a value of `measure` that has this origin.

    The columns cannot tell, since older results may hold a user's own number named `reject`.
    """
    rows = view.rows_of(measure)
    return pd.Series(is_among(kept, rows[rows["note"].str.contains(origin)]), kept.index)


def _sentences(view: View, rows: pd.DataFrame, clause_of_origin: dict[str, str]) -> str:
    text = ""
    for origin, clause in clause_of_origin.items():
        if names := variants_with_note(rows, origin):
            text += f" For {view.name_list(names)}, {clause}."
    return text
