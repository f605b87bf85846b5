"""Keeping every method's line in sight where several coincide."""

import numpy as np
import pandas as pd

from twinsim.figures.view import View

_NEAR = 0.006  # of a panel's height: about the width of a line


def line_widths(
    view: View, rows: pd.DataFrame, y: str, panel: list[str], usual: float
) -> pd.Series:
    """Where methods' lines would hide each other, each is wider than those drawn over it."""
    extra = pd.Series(0, rows.index)
    for _, own in rows.groupby(panel, observed=True) if panel else [((), rows)]:
        heights = own.pivot(index="scenario", columns="variant", values=y)
        names = [name for name in view.variants if name in heights]
        values = heights[names].to_numpy(float)
        near = _NEAR * (np.nanmax(values) - np.nanmin(values))
        over = {
            name: ((np.abs(values[:, i + 1 :] - values[:, [i]]) <= near).mean(axis=0) > 0.5).sum()
            for i, name in enumerate(names)
        }
        extra[own.index] = own["variant"].map(over).astype(int)
    return usual + 0.5 * extra.clip(upper=4)
