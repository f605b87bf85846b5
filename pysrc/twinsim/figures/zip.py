"""The zip plot of Morris, White and Crowther (2019): intervals ranked by how far they miss."""

import numpy as np
import pandas as pd
import plotnine as p9

from twinsim.figures import sketch as s
from twinsim.figures.style import PALETTE, theme
from twinsim.figures.view import View
from twinsim.figures.words import code
from twinsim.measures.tallies import OUTPUTS, interval

_INTERVALS = 200  # drawn in a panel
_COLOURS = {"covers the truth": PALETTE[5], "misses it": PALETTE[1]}


def draw(view: View) -> s.Figure:
    rows = view.of("coverage").dropna(subset="value")
    if rows.empty:
        raise s.UnsuitedError("no method gives an interval for a known truth")
    sketch = s.Sketch(view)
    rows = sketch.first(sketch.first(rows, "target", 1), "variant", 6)
    target = rows["target"].iloc[0]
    kept = view.replicates(sketch.some_scenarios(rows, 4))
    kept = kept[kept["variant"].isin(rows["variant"]) & (kept["target"] == target)]
    kept = kept[["scenario", "variant"]].join(_intervals(kept, view.about.alpha)).dropna()
    if kept.empty:
        raise s.UnsuitedError("no intervals were kept")
    lines = pd.concat(_ranked(panel) for _, panel in kept.groupby(["scenario", "variant"]))

    # A few huge or endless intervals would hide the rest, so they run off the panel.
    ends = lines[["low", "high"]].abs().where(lambda end: end < s.HUGE).max(axis=1)
    usual = ends.groupby([lines["scenario"], lines["variant"]]).transform("median")
    reach = ends.clip(upper=4 * usual).groupby(lines["scenario"]).transform("max").fillna(1)
    cut = bool(((lines["low"] < -reach) | (lines["high"] > reach)).any())
    scenario_names = view.describe(separator="\n")
    lines = lines.assign(
        low=lines["low"].clip(-reach, reach),
        high=lines["high"].clip(-reach, reach),
        column=s.ordered([s.wrapped(scenario_names[i], 20) for i in lines["scenario"]]),
        row=s.ordered(
            [s.wrapped(name, 18) for name in lines["variant"]],
            [s.wrapped(name, 18) for name in view.variants],
        ),
    )

    level = 100 * (1 - view.about.alpha)
    plot = p9.ggplot(lines, p9.aes(x="low", xend="high", y="rank", yend="rank", color="outcome"))
    plot += p9.geom_segment(size=0.35)
    plot += p9.geom_vline(xintercept=0, color="black", size=0.3)
    plot += p9.geom_hline(yintercept=level, color="black", size=0.4, linetype="dashed")
    if lines["scenario"].nunique() > 1:
        down = lines["row"].nunique()
        plot += p9.facet_grid("row", "column", scales="free_x")
    else:
        down = -(-lines["row"].nunique() // 3)
        plot += p9.facet_wrap("row", nrow=down)
    plot += p9.scale_color_manual(_COLOURS, limits=list(_COLOURS), name="Interval")
    plot += p9.guides(color=p9.guide_legend(override_aes={"size": 2}))
    plot += p9.scale_x_continuous(labels=s.numbers, breaks=s.few_breaks)
    plot += p9.labs(x="Interval − truth", y="Centile of distance from the truth")
    plot += theme(height=max(3.8, 1.3 + 1.5 * down))
    return sketch.figure(
        plot,
        f"Intervals{f' for {code(target)}' if target else ''}, ranked by their distance from the "
        f"truth relative to their width. At nominal coverage the colour changes at the dashed "
        f"line, {level:g}%. A panel shows up to {_INTERVALS} intervals, at evenly spaced ranks "
        f"among the kept replicates.{' The widest are cut at the edge.' if cut else ''}",
    )


def _intervals(kept: pd.DataFrame, alpha: float) -> pd.DataFrame:
    """Each replicate's interval minus the truth."""
    columns = {name: kept[name].to_numpy(float) for name in OUTPUTS if name in kept}
    low, high = interval(columns, alpha) or (np.nan, np.nan)
    truth = kept["truth"].astype(float)
    return pd.DataFrame({"low": low - truth, "high": high - truth})


def _ranked(panel: pd.DataFrame) -> pd.DataFrame:
    low, high = panel["low"], panel["high"]
    misses = (low > 0) | (high < 0)
    distance = ((low + high) / (high - low)).abs()
    one_sided = np.maximum(low, -high)  # orders the intervals that have an infinite end
    order = np.lexsort((one_sided, distance.fillna(0), misses))
    count = min(len(panel), _INTERVALS)
    centiles = (np.arange(count) + 0.5) / count
    chosen = order[(centiles * len(panel)).astype(int)]
    covers, fails = _COLOURS
    outcome = np.where(misses.iloc[chosen], fails, covers)
    return panel.iloc[chosen].assign(rank=100 * centiles, outcome=outcome)
