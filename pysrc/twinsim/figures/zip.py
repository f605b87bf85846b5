"""The zip plot of Morris, White and Crowther (2019): intervals ranked by how far they miss.

An interval is a line from `low` to `high`, from which the truth has been subtracted.
"""

import math
from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9

from twinsim.figures import captions, origins
from twinsim.figures.builder import CaptionedPlot, FigureBuilder, UnsuitedError
from twinsim.figures.intervals import HUGE
from twinsim.figures.layers import ONE_GROUP
from twinsim.figures.layout import extra_height, few_breaks, ordered, tick_labels, x_scale, y_scale
from twinsim.figures.rows import variants_with_note
from twinsim.figures.style import PALETTE
from twinsim.figures.view import MANY_TARGETS, View
from twinsim.figures.words import counted
from twinsim.measures.origins import OWN_COVERED
from twinsim.measures.scoring import interval
from twinsim.spacing import spread

_MOST_SCENARIOS = 4
_MOST_VARIANTS = 6
_MOST_COVERING = 200  # intervals in a panel
_MOST_MISSES = 10_000  # in a panel, which is as many replicates as are kept by default
_FARTHEST_MISSES = 20  # These are drawn even if others are not.
_MOST_VECTORS = 20_000  # More lines than this go into a PDF as a picture.
_COVERS, _MISSES = "covers the truth", "misses it"
_COLOURS = {_COVERS: PALETTE[5], _MISSES: PALETTE[1]}
_PANEL = ["scenario", "variant"]


def draw(view: View) -> CaptionedPlot:
    """Draw the kept intervals of one target, in a panel for each scenario and method."""
    builder = FigureBuilder(view)
    rows = _coverages(builder)
    kept = _kept_intervals(builder, rows)
    lines = pd.concat(_ranked(panel) for _, panel in kept.groupby(_PANEL))
    has_every_miss = (lines["outcome"] == _MISSES).sum() == (kept["covers"] == 0).sum()
    # A confidence set with no bounds, such as an empty one, keeps its rank but cannot be drawn.
    if unbounded := len(kept) - len(kept.dropna()):
        builder.omitted.append(f"{counted(unbounded, 'confidence set')} without bounds")
    lines = _cut_at_the_edge(lines.dropna(subset=["low", "high"]).reset_index(drop=True))
    scenario_names = view.grid.describe(separator="\n")
    lines = lines.assign(
        column=ordered([builder.text(scenario_names[i], 20) for i in lines["scenario"]]),
        row=builder.method_panels(lines, 18),
    )

    plot = p9.ggplot(lines, p9.aes(x="low", xend="high", y="rank", yend="rank", color="outcome"))
    plot += p9.geom_segment(p9.aes(size="width", **ONE_GROUP), raster=len(lines) > _MOST_VECTORS)
    plot += p9.scale_size_identity()
    plot += _marks_for_unseen_misses(lines)
    plot += p9.geom_vline(xintercept=0, color="black", size=0.3)
    plot += p9.geom_hline(yintercept=_level(view), color="black", size=0.4, linetype="dashed")
    if lines["scenario"].nunique() > 1:
        down = lines["row"].nunique()
        plot += p9.facet_grid("row", "column", scales="free_x")
    else:
        down = math.ceil(lines["row"].nunique() / 3)
        plot += p9.facet_wrap("row", nrow=down)
    plot += p9.scale_color_manual(_COLOURS, limits=list(_COLOURS), name="Interval")
    plot += p9.guides(color=p9.guide_legend(override_aes={"size": 2}))
    plot += x_scale(labels=tick_labels, breaks=few_breaks)
    plot += y_scale(limits=(0, 100))
    plot += p9.labs(x="Interval − truth", y="Centile of distance from the truth")
    plot += builder.theme(max(3.8, 1.3 + 1.5 * down) + extra_height(lines["column"]))
    return builder.finish(plot, _caption(view, rows, lines, has_every_miss))


def _level(view: View) -> float:
    """Return the nominal coverage, in percent."""
    return 100 * (1 - view.about.alpha)


def _coverages(builder: FigureBuilder) -> pd.DataFrame:
    """Return the summary's rows of coverage, for the target and the methods that are drawn."""
    view = builder.view
    rows = view.rows_of("coverage").dropna(subset="value")
    # A method that states `covered` and gives no bounds has nothing to draw.
    has_width = rows["variant"].isin(view.rows_of("width")["variant"])
    lacks_bounds = rows["note"].str.contains(OWN_COVERED) & ~has_width
    if lacks_bounds.any():
        names = view.name_list(rows.loc[lacks_bounds, "variant"].unique())
        builder.omitted.append(f"{names}, with `covered` but no bounds")
    rows = rows[~lacks_bounds]
    if rows.empty:
        raise UnsuitedError("no method gives an interval for a known truth")
    if rows["target"].nunique() >= MANY_TARGETS:
        departure = (rows["value"] - view.nominal("coverage")).abs()
        builder.omitted.append("all targets but the one with the worst coverage")
        rows = rows[rows["target"] == rows.loc[departure.idxmax(), "target"]]
    return builder.first_variants(builder.some_targets(rows, 1), _MOST_VARIANTS)


def _kept_intervals(builder: FigureBuilder, coverages: pd.DataFrame) -> pd.DataFrame:
    """Return the intervals of a few scenarios, among them that with the worst coverage."""
    view = builder.view
    departure = (coverages["value"] - (1 - view.about.alpha)).abs()
    worst = coverages["scenario"].iloc[departure.argmax()]
    kept = builder.replicates(coverages, _MOST_SCENARIOS, worst)
    kept = kept[_PANEL].join(_intervals(view, kept)).dropna(subset="covers")
    if kept[["low", "high"]].dropna().empty:
        raise UnsuitedError("no intervals were kept")
    return kept


def _intervals(view: View, kept: pd.DataFrame) -> pd.DataFrame:
    """Return each replicate's interval minus the truth, and whether the summary has it cover."""
    outputs = kept.reindex(columns=["estimate", "se", "df", "lower", "upper", "truth", "covered"])
    outputs = outputs.astype(float)
    is_stated = origins.replicates_with(view, kept, "coverage", OWN_COVERED)
    stated = outputs.pop("covered")
    outputs["se"] = outputs["se"].mask(is_stated)  # No Wald interval must be made for these.
    arrays = {str(name): column.to_numpy() for name, column in outputs.items()}
    bounds = interval(arrays, view.about.alpha)
    assert bounds
    low, high = (bound - outputs["truth"] for bound in bounds)
    by_bounds = ((low <= 0) & (high >= 0)).astype(float).where(low.notna() & high.notna())
    return pd.DataFrame({"low": low, "high": high, "covers": stated.where(is_stated, by_bounds)})


def _ranked(panel: pd.DataFrame) -> pd.DataFrame:
    """Return the intervals to draw in a panel, with their `rank`, `outcome` and line `width`."""
    low, high = panel["low"], panel["high"]
    is_miss = panel["covers"] == 0
    misses = int(is_miss.sum())
    covering = len(panel) - misses
    relative_distance = ((low + high) / (high - low)).abs()
    gap = np.maximum(low, -high)  # This orders the intervals that have an infinite end.
    order = np.lexsort((gap, relative_distance.fillna(0), is_miss))
    miss_width = 0.9 if misses <= 10 else 0.35  # A rare miss must not be a hairline.
    ranked = panel.iloc[order].assign(
        rank=100 * (np.arange(len(panel)) + 0.5) / len(panel),
        outcome=np.where(is_miss.iloc[order], _MISSES, _COVERS),
        width=np.where(is_miss.iloc[order], miss_width, 0.35),
    )
    by_gap = np.argsort(gap.to_numpy()[order])
    farthest = by_gap[len(panel) - min(misses, _FARTHEST_MISSES) :]
    evenly_spaced = [
        *spread(range(covering), _MOST_COVERING),
        *spread(range(covering, len(panel)), _MOST_MISSES),
    ]
    return ranked.iloc[np.union1d(evenly_spaced, farthest).astype(int)]


def _cut_at_the_edge(lines: pd.DataFrame) -> pd.DataFrame:
    """Cut off huge and endless intervals, a few of which would hide the rest.

    The lines get the `edge` of their panel and `is_cut`. `side` is 1 or -1 for one that lies wholly
    at or past the right or left edge, and `nearest` is then the text that says how far.
    """
    sizes = lines[["low", "high"]].abs()
    reach = sizes.where(sizes < HUGE).max(axis=1)
    usual_reach = reach.groupby([lines["scenario"], lines["variant"]]).transform("median")
    # A miss may reach further than an interval that covers, above all in a wide panel.
    times_for_a_miss = 20 if lines["scenario"].nunique() == 1 else 6
    allowed = usual_reach * np.where(lines["outcome"] == _MISSES, times_for_a_miss, 4)
    edge = reach.clip(upper=allowed).groupby(lines["scenario"]).transform("max").fillna(1)
    side = (lines["low"] > 0.97 * edge).astype(int) - (lines["high"] < -0.97 * edge)
    return lines.assign(
        edge=edge,
        is_cut=(lines["low"] < -edge) | (lines["high"] > edge),
        side=side,
        nearest=[f"  {end:.3g}  " for end in lines["low"].where(side > 0, lines["high"])],
        low=lines["low"].clip(-edge, edge),
        high=lines["high"].clip(-edge, edge),
    )


def _marks_for_unseen_misses(lines: pd.DataFrame) -> list[Any]:
    """Return arrowheads for the misses past an edge, and dots for those too short to see."""
    layers: list[Any] = []
    for side, arrowhead, end, align in ((1, ">", "high", "right"), (-1, "<", "low", "left")):
        beyond = lines[lines["side"] == side]
        alone = beyond[~beyond.duplicated(_PANEL, keep=False)]  # Several numbers would overlap.
        layers += [
            p9.geom_point(p9.aes(x=end), beyond, shape=arrowhead, size=2, show_legend=False),
            p9.geom_text(
                p9.aes(x=end, label="nearest"), alone, ha=align, size=7, show_legend=False
            ),
        ]
    is_short = lines["high"] - lines["low"] < lines["edge"] / 50
    short_misses = lines[(lines["outcome"] == _MISSES) & is_short]
    layers.append(p9.geom_point(data=short_misses, size=0.4, show_legend=False))
    return [layer for layer in layers if len(layer.data)]


def _caption(view: View, coverages: pd.DataFrame, lines: pd.DataFrame, has_every_miss: bool) -> str:
    target = coverages["target"].iloc[0]
    for_target = f" for {view.labels.unmarked(target)}" if target else ""
    misses = "every miss" if has_every_miss else f"{_MOST_MISSES:,} misses, with the farthest"
    caption = (
        f"Zip plot of the intervals{for_target} from {captions.methods(view, lines)}, ranked by "
        "their distance from the truth relative to their width. At nominal coverage the colour "
        f"changes at the dashed line, {_level(view):g}%. Of the kept replicates, a panel shows up "
        f"to {_MOST_COVERING} intervals that cover, and {misses}."
    )
    if lines["is_cut"].any():
        caption += " The widest are cut at the edge."
    if lines["side"].any():
        caption += " Arrowheads stand for misses at or beyond the edge; a number is how far."
    if stating := variants_with_note(coverages, OWN_COVERED):
        caption += f" For {view.name_list(stating)}, the colour is the method's own `covered`."
    return caption + origins.explanation(view, coverages)
