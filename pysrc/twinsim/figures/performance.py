"""The main measures against one grid column, with Monte Carlo intervals.

Each row of data gets a `row` of panels, which is its measure, a `panel` in that row, and an `x`.
The column may also be a tuning value or the target, which `unfolding` makes part of the grid.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9

from twinsim.config import label_math
from twinsim.figures import captions
from twinsim.figures.builder import CaptionedPlot, FigureBuilder, UnsuitedError
from twinsim.figures.intervals import HUGE, with_logs
from twinsim.figures.layers import GREY, ONE_GROUP, error_bars, line_widths, points
from twinsim.figures.layout import (
    extra_height,
    ordered,
    side_by_side,
    tick_labels,
    x_scale_of,
    y_scale,
)
from twinsim.figures.legend import method_scales
from twinsim.figures.panels import in_panels, wrapped_across
from twinsim.figures.rows import looked_up
from twinsim.figures.view import View
from twinsim.spacing import spread

_MOST_BARS = 8  # With more values along the axis, a band is clearer than points and bars.
_MOST_CROSSES = 15  # on a band
_CHARACTERS_ACROSS = 80  # of axis labels that fit side by side
_LINE = ["row", "panel", "variant"]  # These columns tell one line from another.


def draw(view: View) -> CaptionedPlot:
    """Draw each main measure against the grid's axis, in panels by the other factors."""
    builder = FigureBuilder(view)
    rows = builder.values(view.main_measures)
    if view.x == "target":
        bias = looked_up(rows, view.rows_of("bias"), "value")
        rows = rows.assign(truth=(rows["value"] - bias).where(rows["measure"] == "mean"))
    rows = builder.unfold(rows)
    if not builder.view.grid.factors:
        raise UnsuitedError("the study has one scenario")
    return of_rows(builder, _with_size_apart(builder, rows))


def of_rows(builder: FigureBuilder, rows: pd.DataFrame, remark: str = "") -> CaptionedPlot:
    """Draw some rows of the main measures. `remark` is a sentence for the caption."""
    view = builder.view
    rows, factors = in_panels(builder, with_logs(view, builder.first_variants(rows)))
    rows, x_scale = _along_axis(builder, rows.sort_values("scenario", kind="stable"))
    nominal = rows.loc[rows["part"] != "Power", ["row", "measure"]].drop_duplicates()
    nominal = nominal.assign(at=nominal["measure"].map(view.nominal)).dropna()
    truth = _true_curve(rows)
    # A value that is the same all along the axis is one result, and so gets one mark.
    is_numeric = view.grid.is_numeric(view.grid.axis)
    is_echo = rows["is_repeated"] & rows.duplicated(_LINE) & is_numeric
    exact = rows[(rows["exact"].abs() < HUGE) & ~is_echo]

    plot = p9.ggplot(rows, p9.aes("x", "value", color="variant"))
    if len(nominal):
        plot += p9.geom_hline(p9.aes(yintercept="at"), nominal, color=GREY, linetype="dotted")
    if len(truth):
        geom = p9.geom_line if is_numeric else partial(p9.geom_point, shape="_")
        plot += geom(p9.aes("at", "truth"), truth, inherit_aes=False, size=1 if is_numeric else 9)
    marked = rows[~is_echo]
    if _is_banded(view):
        plot += _bands(view, rows)
        marked = _staggered(view, marked)
        exact = exact[exact["x"].isin(spread(np.unique(exact["x"]), _MOST_CROSSES))]
    else:
        if is_numeric:
            plot += p9.geom_line(p9.aes(linetype="variant"), rows[_is_on_a_line(rows)], size=0.5)
        plot += error_bars(marked)
    plot += points(marked, size=1.6)
    if len(exact):
        plot += p9.geom_point(
            p9.aes(y="exact"), exact, shape="x", color="black", stroke=0.4, **ONE_GROUP
        )
    plot += [x_scale, y_scale(labels=tick_labels), *method_scales(view, plot)]
    is_one_row = rows["row"].nunique() == 1
    plot += p9.labs(
        x=builder.text(view.labels(view.grid.axis), 70),
        y=rows["row"].iloc[0].replace("\n", " ") if is_one_row else "",
    )
    plot += _facets_and_theme(builder, rows, factors, x_scale)

    caption = _caption(view, rows, factors) + remark
    if len(truth):
        caption += " The truth is in black."
    if len(exact):
        caption += " Crosses are exact values."
    if len(nominal):
        caption += " Dotted lines are nominal values."
    caption += captions.open_marks(view, marked) + captions.missing_errors(marked)
    return builder.finish(plot, caption)


def _with_size_apart(builder: FigureBuilder, rows: pd.DataFrame) -> pd.DataFrame:
    """Keep size off the scale of power, unless a line runs from the one to the other."""
    grid = builder.view.grid
    apart = builder.with_size_apart(rows)
    rates = apart[apart["part"] != ""]
    setting = rates["scenario"].map(grid.describe(grid.factors_besides(grid.axis)))
    if rates.empty or (rates["part"].groupby([setting, rates["target"]]).nunique() > 1).any():
        return rows
    if len(rates) < len(rows):
        return apart
    builder.omitted.append("size, which the figure `size` shows")
    return apart[apart["part"] == "Power"]


def _true_curve(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the `truth` in each panel of the mean, `at` the middle of each group of methods."""
    if "truth" not in rows:
        return rows[:0]
    means = rows[rows["truth"].abs() < HUGE]
    logarithm = np.log10(means["truth"].where(means["truth"] > 0))
    means = means.assign(truth=means["truth"].mask(means["log"], logarithm)).dropna(subset="truth")
    by_point = means.groupby(["row", "panel", "scenario"], observed=True)
    return by_point.agg(at=("x", "mean"), truth=("truth", "median")).reset_index()


def _is_banded(view: View) -> bool:
    grid = view.grid
    return grid.is_numeric(grid.axis) and len(grid.levels(grid.axis)) > _MOST_BARS


def _along_axis(builder: FigureBuilder, rows: pd.DataFrame) -> tuple[pd.DataFrame, Any]:
    """Return the rows with `x`, and its scale. Bars stand side by side, or they would overlap."""
    view = builder.view
    axis = view.grid.axis
    is_numeric = view.grid.is_numeric(axis)
    panels = rows["panel"].nunique()

    ranks = view.grid.ranks(axis)[rows["scenario"]]
    limit = 500 if is_numeric else max(4, 36 // panels)
    plural = f"values of {captions.columns(view, [axis])}"
    kept_ranks = builder.evenly_spaced(np.unique(ranks), limit, plural)
    is_kept = np.isin(ranks, kept_ranks)
    rows = rows[is_kept]
    levels = [view.grid.levels(axis)[rank] for rank in kept_ranks]
    positions = np.array(levels if is_numeric else range(len(levels)), dtype=float)
    x = positions[np.searchsorted(kept_ranks, ranks[is_kept])]

    is_log = _suits_log_axis(positions)
    scale = x_scale_of(is_log)
    if _is_banded(view):
        return rows.assign(x=x), scale(labels=tick_labels)

    on_paper = np.log(positions) if is_log else positions
    room = 0.5  # for the methods at one value
    if is_numeric and len(positions) > 1:
        room = min(0.4 * np.diff(on_paper).min(), 0.06 * np.ptp(on_paper))
    shift = room * side_by_side(ordered(rows["variant"], view.variants))
    ticks = _far_enough_apart(on_paper, 0.05 * panels**0.8) if is_numeric else range(len(levels))
    return rows.assign(x=x * np.exp(shift) if is_log else x + shift), scale(
        breaks=[positions[i] for i in ticks],
        labels=[builder.text(view.labels.value(levels[i]), 24) for i in ticks],
        expand=(0.08, 0),
    )


def _suits_log_axis(values: np.ndarray) -> bool:
    """Return whether rising values, such as 10, 100, 1000, lie more evenly on a log axis."""
    if len(values) <= 2 or values[0] <= 0:
        return False
    widest_gap = np.diff(values).max() / np.ptp(values)
    widest_log_gap = np.diff(np.log(values)).max() / np.log(values[-1] / values[0])
    return bool(widest_log_gap < 0.75 * widest_gap)


def _far_enough_apart(positions: np.ndarray, share: float) -> Sequence[int]:
    """Return which positions get a label, if labels need this share of the axis between them."""
    labelled = [0]
    for i in range(1, len(positions)):
        if positions[i] - positions[labelled[-1]] >= share * np.ptp(positions):
            labelled.append(i)
    return labelled


def _is_on_a_line(rows: pd.DataFrame) -> pd.Series:
    """Return which rows have a neighbour that a line can join them to."""
    return rows.duplicated(_LINE, keep=False)


def _staggered(view: View, rows: pd.DataFrame) -> pd.DataFrame:
    """Return about five points of each line to mark, at other places for each method."""
    variants = ordered(rows["variant"], view.variants)
    count = len(variants.categories)
    steps = pd.factorize(rows["x"], sort=True)[0]
    period = max(count, (steps.max() + 1) // 5)
    phase = variants.codes.astype(int) * period // count
    return rows[(steps % period == phase) | ~_is_on_a_line(rows)]


def _bands(view: View, rows: pd.DataFrame) -> list[Any]:
    """Return the layers of lines in bands. A value with no neighbour gets a bar."""
    rows = rows.sort_values([*_LINE, "x"])
    # A band is broken where there is no standard error, and not drawn across the gap.
    gaps_so_far = rows["low"].isna().groupby([rows[name] for name in _LINE], observed=True).cumsum()
    pieces = rows.assign(piece=rows["variant"] + gaps_so_far.map(" {}".format)).dropna(subset="low")
    band = p9.aes(ymin="low", ymax="high", fill="variant", group="piece")
    rows = rows.assign(
        order=ordered(rows["variant"], view.variants).codes,
        width=line_widths(view, rows, "value", ["row", "panel"], usual=0.6),
    )
    is_on_a_line = _is_on_a_line(rows)
    layers = [
        p9.scale_size_identity(),
        p9.geom_ribbon(band, pieces, alpha=0.2, color="none", show_legend=False),
        p9.geom_line(p9.aes(linetype="variant", size="width", group="order"), rows[is_on_a_line]),
    ]
    return layers if is_on_a_line.all() else [*layers, error_bars(rows[~is_on_a_line])]


def _facets_and_theme(
    builder: FigureBuilder, rows: pd.DataFrame, factors: list[str], x_scale: Any
) -> list[Any]:
    """Return the facets, and a theme that is tall enough for them and for the labels of `x`."""
    view = builder.view
    panels = rows["panel"].nunique()
    headings_height = extra_height(rows["panel"])
    if rows["row"].nunique() == 1:
        across = wrapped_across(builder, rows, factors)
        down = math.ceil(panels / across)
        facets: Any = p9.facet_wrap("panel", ncol=across) if panels > 1 else p9.facet_null()
        headings_height *= down
    else:
        across, down = panels, rows["row"].nunique()
        facets = p9.facet_grid("row", "panel" if panels > 1 else None, scales="free_y")
    height = max(3.2, 1.6 * down + 0.7) + headings_height

    axis = view.grid.axis
    longest = max(label_math.length(view.labels.value(level)) for level in view.grid.levels(axis))
    if view.grid.is_numeric(axis) or (
        (longest + 2) * len(x_scale.breaks) * across <= _CHARACTERS_ACROSS
    ):
        return [facets, builder.theme_for_lines(rows, height)]
    slanted = p9.theme(axis_text_x=p9.element_text(rotation=45, ha="right"))
    return [facets, builder.theme_for_lines(rows, height + 0.05 * min(longest, 24)), slanted]


def _caption(view: View, rows: pd.DataFrame, factors: list[str]) -> str:
    axis = view.grid.axis
    text = (
        f"{captions.measures(view, rows, view.main_measures)} of {captions.methods(view, rows)}, "
        f"against {captions.columns(view, [axis])}"
    )
    if factors:
        text += f", in panels by {captions.columns(view, factors)}"
    intervals = "Bands" if _is_banded(view) else "Bars"
    text += f". {intervals} are 95% Monte Carlo intervals, each on its own."
    if rows["is_repeated"].any():
        text += (
            f" A result that has no {captions.columns(view, [axis])} is repeated along the axis."
        )
    return text
