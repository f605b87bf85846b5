"""Python's values against R's, a panel per output."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import plotnine as p9

from twinsim.compare.equality import unequal_pairs
from twinsim.figures import style
from twinsim.ports.result import PortCheck

_MOST_QUANTILES = 200


def plot_data(result: PortCheck, tolerance: float) -> pd.DataFrame:
    """Return pairs of values if both sides had the same draws, and otherwise of quantiles."""
    tables = []
    for name, (python, r) in result.values.items():
        if result.check == "same_draws" and python.shape == r.shape:
            kind = np.where(unequal_pairs(python, r, tolerance), "unequal", "equal")
        else:
            python, r = _matching_quantiles(python[np.isfinite(python)], r[np.isfinite(r)])
            if not python.size:
                continue
            kind = np.full(python.size, "quantile")
        tables.append(
            pd.DataFrame({"output": name or "result", "python": python, "r": r, "kind": kind})
        )
    table = pd.concat(tables) if tables else pd.DataFrame(columns=["output", "python", "r", "kind"])
    table["output"] = pd.Categorical(table["output"], table["output"].unique())
    return table.sort_values("kind", kind="stable")  # The unequal are drawn last.


def _matching_quantiles(python: np.ndarray, r: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count = min(python.size, r.size, _MOST_QUANTILES)
    if not count:
        return np.empty(0), np.empty(0)
    levels = (np.arange(count) + 0.5) / count
    return np.quantile(python, levels, method="nearest"), np.quantile(r, levels, method="nearest")


def save_plot(result: PortCheck, path: Path) -> None:
    table = plot_data(result, result.tolerance)
    shown = table[np.isfinite(table[["python", "r"]].astype(float)).all(axis=1)]
    shown = shown.assign(output=shown["output"].cat.remove_unused_categories())
    title = f"{result.function}: {result.verdict}"
    if shown.empty:
        plot = p9.ggplot() + p9.labs(title=f"{title}; no pair of numbers to draw") + style.theme()
        return style.save(plot, path)
    panels = shown["output"].nunique()
    columns = 2 if panels == 4 else min(panels, 3)
    # The same range on both axes makes agreement the diagonal.
    mirrored = shown.assign(python=shown["r"], r=shown["python"])
    colours = {"equal": style.PALETTE[0], "quantile": style.PALETTE[0], "unequal": style.PALETTE[1]}
    left_out = len(table) - len(shown)
    plot = (
        p9.ggplot(shown, p9.aes("r", "python"))
        + p9.geom_blank(data=mirrored)
        + p9.geom_abline(color="#999999")
        + p9.geom_point(p9.aes(color="kind", shape="kind"), size=1.3, alpha=0.7)
        + p9.scale_color_manual(colours, name=" ")
        + p9.scale_shape_manual({"equal": "o", "quantile": "o", "unequal": "x"}, name=" ")
        + p9.facet_wrap("output", ncol=columns, scales="free")
        + p9.labs(x="R", y="Python", title=title)
        + p9.labs(caption=f"Pairs left out, with a missing value: {left_out}" if left_out else "")
        + style.theme(1.6 + 2.8 * columns, 1.7 + 2.7 * math.ceil(panels / columns))
    )
    return style.save(plot, path)
