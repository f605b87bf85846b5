"""Each main measure as a stem from its nominal value, with its Monte Carlo interval."""

from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9

from twinsim.figures import captions
from twinsim.figures.builder import CaptionedPlot, FigureBuilder
from twinsim.figures.layers import GREY, ONE_GROUP, points
from twinsim.figures.layout import (
    extra_height,
    few_breaks,
    ordered,
    side_by_side,
    tick_labels,
    x_scale,
    y_scale,
)
from twinsim.figures.legend import legend_height, method_scales
from twinsim.figures.view import View

_MOST_STEMS = 48  # in a panel
_MOST_MEASURES = 5
_MOST_TARGETS = 6
_MOST_SCENARIOS = 12
_CHARACTERS_ACROSS = 72  # of the headings that fit side by side


def draw(view: View) -> CaptionedPlot:
    """Draw a panel for each measure, in which the stems are grouped by scenario and target."""
    builder = FigureBuilder(view)
    builder.omitted += map(view.markdown_title, view.main_measures[_MOST_MEASURES:])
    rows = builder.values(view.main_measures[:_MOST_MEASURES])
    return of_rows(builder, builder.with_size_apart(rows))


def of_rows(builder: FigureBuilder, rows: pd.DataFrame, remark: str = "") -> CaptionedPlot:
    """Draw some rows of the main measures. `remark` is a sentence for the caption."""
    view = builder.view
    rows = _rows_that_fit(builder, rows)
    groups = _groups(view, rows)
    variants = ordered(rows["variant"], view.variants)
    # With a single group, the axis names the methods and there is no legend.
    is_grouped = len(groups.categories) > 1
    if is_grouped:
        y, names = -groups.codes - 0.8 * side_by_side(variants), groups.categories
    else:
        y, names = -variants.codes.astype(float), variants.categories
    # A stem from zero would squeeze a measure such as the AUC, whose differences are small.
    base = rows["measure"].map(view.nominal)
    base = base.mask(base.isna() & ~rows["measure"].isin(view.about.better), 0)
    panels = len(rows[["measure", "part"]].drop_duplicates())
    headings = builder.measure_panels(rows, width=min(18, _CHARACTERS_ACROSS // panels))
    rows = rows.assign(y=y, panel=headings, base=base)
    labels = [builder.text(name, 30) for name in names]

    plot = p9.ggplot(rows, p9.aes("value", "y", color="variant", **ONE_GROUP))
    bases = rows[["panel", "base"]].drop_duplicates().dropna()
    plot += p9.geom_vline(p9.aes(xintercept="base"), bases, color=GREY, linetype="dotted")
    if is_grouped:
        plot += p9.geom_hline(yintercept=0.5 - np.arange(1, len(names)), color="#DDDDDD", size=0.3)
    plot += _stems(rows)
    plot += p9.facet_wrap("panel", nrow=1, scales="free_x")
    plot += x_scale(labels=tick_labels, breaks=few_breaks, expand=(0.1, 0))
    plot += y_scale(
        breaks=[-i for i in range(len(names))],
        labels=labels,
        limits=(0.5 - len(names), 0.5),
        expand=(0, 0),
    )
    plot += method_scales(view, plot)
    plot += p9.labs(x="", y="")
    plot += _theme(builder, rows, labels, is_grouped)
    return builder.finish(
        plot,
        f"{captions.measures(view, rows, view.main_measures)} of {captions.methods(view, rows)}. "
        "Any stems start at the nominal value, or else at zero; shaded bars are 95% Monte Carlo "
        "intervals, each on its own."
        f"{remark}{captions.open_marks(view, rows)}{captions.missing_errors(rows)}",
    )


def _rows_that_fit(builder: FigureBuilder, rows: pd.DataFrame) -> pd.DataFrame:
    """Share out a panel's stems: first among methods, then targets, then scenarios."""
    rows = builder.first_variants(rows)
    room = _MOST_STEMS // rows["variant"].nunique()
    rows = builder.some_targets(rows, min(_MOST_TARGETS, room))
    room //= rows["target"].nunique()
    rows = builder.some_scenarios(rows, min(_MOST_SCENARIOS, room))
    return rows.sort_values("scenario", kind="stable")


def _groups(view: View, rows: pd.DataFrame) -> pd.Categorical:
    """Return the name of each row's group: its scenario, and its target if there are several."""
    names = list(view.grid.describe().loc[rows["scenario"]])
    if rows["target"].nunique() > 1:
        names = [": ".join(filter(None, pair)) for pair in zip(names, rows["target"], strict=True)]
    return ordered(names)


def _stems(rows: pd.DataFrame) -> list[Any]:
    stems = p9.geom_segment(
        p9.aes(xend="base", yend="y"),
        rows.dropna(subset="base"),
        size=0.4,
        show_legend=False,
        **ONE_GROUP,
    )
    intervals = p9.geom_segment(
        p9.aes(x="low", xend="high", yend="y"),
        rows.dropna(subset="low"),
        size=2.6,
        alpha=0.35,
        show_legend=False,
        **ONE_GROUP,
    )
    return [stems, intervals, *points(rows, size=1.5)]


def _theme(
    builder: FigureBuilder, rows: pd.DataFrame, labels: list[str], is_grouped: bool
) -> p9.theme:
    height_per_label = 0.27 + extra_height(labels)
    if is_grouped:
        height_per_label = max(height_per_label, 0.13 * rows["variant"].nunique() + 0.08)
    theme = builder.theme(1 + height_per_label * len(labels) + legend_height(rows))
    theme += p9.theme(panel_grid_major_y=p9.element_blank())
    if rows["panel"].nunique() > 3:
        theme += p9.theme(axis_text_x=p9.element_text(size=7), strip_text=p9.element_text(size=7.5))
    if not is_grouped:
        theme += p9.theme(legend_position="none")
    return theme
