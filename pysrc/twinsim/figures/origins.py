"""Words for whose test or interval a claim describes, so that none is laid at a method's door.

Each function takes rows of `View.rows`, whose notes say where a value came from.
"""

from collections.abc import Iterator

import pandas as pd

from twinsim.figures.view import View
from twinsim.figures.words import label
from twinsim.measures import origins


def qualifier(view: View, rows: pd.DataFrame) -> str:
    """Return Markdown to end a heading, such as " (twinsim's Wald test of 0)", or ""."""
    null = label(view.about.null_value or 0)
    words = {
        origins.WALD_TEST: f"twinsim's Wald test of {null}",
        origins.INTERVAL_TEST: f"intervals test {null}",
        origins.WALD_INTERVAL: "twinsim's Wald intervals",
    }
    parts = []
    for origin, names in _methods_by_origin(rows, list(words)):
        is_everyone = len(names) == rows["variant"].nunique()
        parts.append(words[origin] if is_everyone else f"{words[origin]} for {view.names(names)}")
    return f" ({'; '.join(parts)})" if parts else ""


def explanation(view: View, rows: pd.DataFrame) -> str:
    """Return a Markdown sentence, after a space, on each test or interval that twinsim made."""
    null = label(view.about.null_value or 0)
    sentences = {
        origins.WALD_TEST: (
            f"the test is twinsim's Wald test of {null}, from the estimate and `se`, for want of "
            "a `p_value` or `reject`"
        ),
        origins.INTERVAL_TEST: f"the test is whether the interval leaves out {null}",
        origins.WALD_INTERVAL: (
            "the interval is twinsim's Wald interval, from the estimate and `se`, for want of "
            "bounds or `covered`"
        ),
    }
    return "".join(
        f" For {view.names(names)}, {sentences[origin]}."
        for origin, names in _methods_by_origin(rows, list(sentences))
    )


def own_level(view: View, rows: pd.DataFrame) -> str:
    """Return a Markdown sentence, after a space, on the methods whose level `alpha` cannot set."""
    outputs = {origins.OWN_REJECT: "`reject`", origins.OWN_COVERED: "`covered`"}
    return "".join(
        f" For {view.names(names)}, this counts the method's own {outputs[origin]}, which `alpha` "
        "does not change."
        for origin, names in _methods_by_origin(rows, list(outputs))
    )


def replicates_with(view: View, kept: pd.DataFrame, measure: str, origin: str) -> pd.Series:
    """Return which kept replicates belong to a value of `measure` that has this origin.

    The columns cannot tell, since older results may hold a user's own number named `reject`.
    """
    rows, key = view.of(measure), ["scenario", "variant", "target"]
    chosen = pd.MultiIndex.from_frame(rows.loc[rows["note"].str.contains(origin), key])
    return pd.Series(pd.MultiIndex.from_frame(kept[key]).isin(chosen), kept.index)


def _methods_by_origin(rows: pd.DataFrame, wanted: list[str]) -> Iterator[tuple[str, list[str]]]:
    for origin in wanted:
        if names := list(rows.loc[rows["note"].str.contains(origin), "variant"].unique()):
            yield origin, names
