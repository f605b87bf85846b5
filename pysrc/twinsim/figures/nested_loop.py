"""The nested-loop plot of Rücker and Schwarzer (2014): every scenario along one axis."""

import numpy as np
import pandas as pd
import plotnine as p9

from twinsim.figures import captions
from twinsim.figures.builder import CaptionedPlot, FigureBuilder, UnsuitedError
from twinsim.figures.intervals import needs_log
from twinsim.figures.layers import GREY, line_widths
from twinsim.figures.layout import ordered, tick_labels, x_scale, y_scale
from twinsim.figures.legend import method_scales
from twinsim.figures.view import View
from twinsim.spacing import spread

_MOST_SCENARIOS = 600  # Beyond this, a step is thinner than its line.


def draw(view: View) -> CaptionedPlot:
    """Draw the leading measure as steps, over a staircase for each grid column that varies."""
    builder = FigureBuilder(view)
    measure = view.leading_measure
    rows = builder.leading_over_two_factors()
    rows = builder.first_variants(rows)
    view = builder.view
    is_log = needs_log(view, rows)
    rows = rows.assign(y=np.log10(rows["value"]) if is_log else rows["value"])
    loops = _loops(builder, rows)
    rows = _as_lines(view, rows, loops)

    nominal = view.nominal(measure)
    low = np.nanmin([rows["y"].min(), nominal])
    high = np.nanmax([rows["y"].max(), nominal])
    span = high - low or abs(high) or 1.0
    stairs, texts = _staircases(builder, loops, top=low - 0.05 * span, height=0.15 * span)
    tick_heights, tick_values = _ticks(low, high, is_log)
    is_above_stairs = tick_heights >= low - 0.04 * span

    plot = p9.ggplot(_as_steps(rows), p9.aes("x", "y"))
    if np.isfinite(nominal):
        plot += p9.geom_hline(yintercept=nominal, color=GREY, linetype="dotted")
    plot += p9.geom_path(p9.aes(color="variant", linetype="variant", group="piece", size="width"))
    plot += p9.scale_size_identity()
    plot += p9.geom_path(p9.aes(group="loop"), _as_steps(stairs), color=GREY, size=0.35)
    plot += p9.geom_text(p9.aes(label="name"), texts, ha="left", va="bottom", size=8, color=GREY)
    plot += y_scale(
        breaks=list(tick_heights[is_above_stairs]),
        labels=tick_labels(list(tick_values[is_above_stairs])),
    )
    plot += x_scale(breaks=[], expand=(0.01, 0))
    plot += p9.labs(x="Scenario", y=builder.text(view.title(measure), 50))
    plot += method_scales(view, plot)
    plot += builder.theme_for_lines(rows, 3.2 + 0.42 * len(view.grid.factors))
    scale = ", on a log scale" if is_log else ""
    return builder.finish(
        plot,
        f"{captions.measures(view, rows, [measure])} of {captions.methods(view, rows)} in "
        f"{len(loops):,} {view.unit}s, as a nested-loop plot{scale}. "
        "The grey steps give each scenario's grid values, from the first listed at the bottom to "
        f"the last at the top.{captions.liberal_tests(view, rows)}",
    )


def _loops(builder: FigureBuilder, rows: pd.DataFrame) -> pd.DataFrame:
    """Return the ranks of the grid values, with the scenarios in the order of plotting.

    The index is the scenario's number, and the first column is the outermost loop.
    """
    view = builder.view

    def mean_step(name: str) -> float:
        means = rows["y"].groupby(view.grid.ranks(name)[rows["scenario"]]).mean()
        return np.ptp(means) / len(means)

    # With the factor whose steps matter most outermost, the lines are at their smoothest.
    names = sorted(view.grid.factors, key=mean_step, reverse=True)
    names.sort(key=lambda name: name == view.about.x)  # The config's `x` goes innermost.
    all_loops = view.grid.rank_table(names).loc[np.unique(rows["scenario"])]
    loops = _thinned(all_loops)
    if loops.empty:
        raise UnsuitedError("the scenarios do not form a grid")
    if dropped := len(all_loops) - len(loops):
        builder.omitted.append(f"{dropped:,} scenarios, by thinning the grid values")
    return loops.sort_values(names)


def _thinned(all_loops: pd.DataFrame) -> pd.DataFrame:
    """Drop whole levels until the scenarios fit. Every k-th scenario would break the pattern."""
    loops = all_loops
    counts = all_loops.nunique()
    while len(loops) > _MOST_SCENARIOS:
        counts[counts.idxmax()] = int(0.9 * counts.max())
        levels = {name: spread(np.unique(all_loops[name]), counts[name]) for name in all_loops}
        loops = all_loops[all_loops.isin(levels).all(axis=1)]
    return loops


def _as_lines(view: View, rows: pd.DataFrame, loops: pd.DataFrame) -> pd.DataFrame:
    """Return the rows in the order of drawing, with `x`, and their line's `width` and `piece`."""
    rows = rows[rows["scenario"].isin(loops.index)]
    rows = rows.assign(x=loops.index.get_indexer(rows["scenario"]))
    rows = rows.iloc[np.lexsort((rows["x"], ordered(rows["variant"], view.variants).codes))]
    # A method's line stops at the scenarios that it is not run in.
    starts_piece = (rows["x"].diff() != 1) | (rows["variant"] != rows["variant"].shift())
    return rows.assign(
        width=line_widths(view, rows, "y", [], usual=0.55), piece=starts_piece.cumsum()
    )


def _ticks(low: float, high: float, is_log: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the heights and the values of plotnine's own ticks between two heights."""
    scale: p9.scale_y_continuous
    if is_log:
        scale = p9.scale_y_log10(limits=(10**low, 10**high))
    else:
        scale = p9.scale_y_continuous(limits=(low, high))
    heights = np.array(scale.get_breaks())
    return heights, scale.inverse(heights)


def _staircases(
    builder: FigureBuilder, loops: pd.DataFrame, top: float, height: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a staircase and a line of text for each loop, stacked downward from `top`."""
    stairs, texts = [], []
    for i, name in enumerate(loops.columns):
        ranks, steps = np.unique(loops[name], return_inverse=True)
        bottom = top - (i + 1) * height
        y = bottom + 0.45 * height * steps / max(1, len(ranks) - 1)
        stairs.append(pd.DataFrame({"x": range(len(y)), "y": y, "loop": i}))
        text = builder.text(_levels_in_words(builder.view, name, ranks))
        texts.append({"x": 0, "y": bottom + 0.5 * height, "name": text})
    return pd.concat(stairs, ignore_index=True), pd.DataFrame(texts)


def _levels_in_words(view: View, name: str, ranks: np.ndarray) -> str:
    """Return text such as "n: 5, 10, 20", with only the ends of a long list."""
    levels = view.grid.levels(name)
    values = [view.labels.value(levels[rank]) for rank in ranks]
    if len(", ".join(values)) > 70 and len(values) > 3:
        values = [*values[:2], "…", f"{values[-1]} ({len(values)} values)"]
    return f"{view.labels(name)}: {', '.join(values)}"


def _as_steps(rows: pd.DataFrame) -> pd.DataFrame:
    """Return each row twice, at the left and the right end of its scenario."""
    twice = rows.iloc[np.repeat(np.arange(len(rows)), 2)].reset_index(drop=True)
    return twice.assign(x=twice["x"] + np.tile([0, 1], len(rows)))
