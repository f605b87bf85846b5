"""The points and lines that several standard figures share."""

from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9

from twinsim.figures.view import View

GREY = "#555555"
# plotnine draws group by group, at a cost for each, so a layer with no lines to keep apart is made
# one group. A layer that may have no rows must take this itself, and not in its mapping.
ONE_GROUP: dict[str, Any] = {"group": 0}
_LINE_WIDTH = 0.006  # as a share of a panel's height


def points(rows: pd.DataFrame, size: float) -> list[Any]:
    """Return the layers that mark each value. Liberal tests and broken limits get open marks."""
    layers = [p9.geom_point(p9.aes(shape="variant", fill="variant", **ONE_GROUP), rows, size=size)]
    liberal = rows[rows["liberal"] | rows["breaks_limit"]]
    if len(liberal):
        layers.append(
            p9.geom_point(
                p9.aes(shape="variant"), liberal, fill="white", size=1.3 * size, show_legend=False
            )
        )
    return layers


def error_bars(rows: pd.DataFrame, **look: Any) -> p9.geom_linerange:
    """Return the layer of upright bars, for the rows that have an interval."""
    ends = p9.aes(ymin="low", ymax="high")
    return p9.geom_linerange(
        ends, rows.dropna(subset="low"), show_legend=False, **look, **ONE_GROUP
    )


def line_widths(
    view: View, rows: pd.DataFrame, y: str, panel_columns: list[str], usual: float
) -> pd.Series:
    """Return a width for each row, so that a line is wider than those that would hide it."""
    panels = [rows]
    if panel_columns:
        panels = [panel for _, panel in rows.groupby(panel_columns, observed=True)]
    hiding = pd.Series(0, rows.index)
    for panel in panels:
        hiding[panel.index] = panel["variant"].map(_lines_on_top(view, panel, y)).astype(int)
    return usual + 0.5 * hiding.clip(upper=4)


def _lines_on_top(view: View, panel: pd.DataFrame, y: str) -> dict[str, int]:
    """Count, for each variant, the later lines that cover over half of its own."""
    table = panel.pivot(index="scenario", columns="variant", values=y)
    names = [name for name in view.variants if name in table]
    heights = table[names].to_numpy(float)
    near = _LINE_WIDTH * (np.nanmax(heights) - np.nanmin(heights))
    counts = {}
    for i, name in enumerate(names):
        is_covered = np.abs(heights[:, i + 1 :] - heights[:, [i]]) <= near
        counts[name] = (is_covered.mean(axis=0) > 0.5).sum()
    return counts
