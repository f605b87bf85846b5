"""The main measures against one grid column, with Monte Carlo intervals.

Each row of data gets a `row` of panels, which is its measure, a `panel` in that row, and an `x`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9

from twinsim.config import label_math
from twinsim.figures import captions
from twinsim.figures.builder import CaptionedPlot, FigureBuilder, UnsuitedError
from twinsim.figures.intervals import HUGE, with_logs
from twinsim.figures.layers import GREY, error_bars, line_widths, points
from twinsim.figures.layout import arranged, extra_height, ordered, side_by_side, tick_labels
from twinsim.figures.legend import method_scales
from twinsim.figures.view import View
from twinsim.spacing import spread

_MOST_PANELS_DOWN = 6
_MOST_PANELS_ACROSS = 4
_MOST_BARS = 8  # With more values along the axis, a band is clearer than points and bars.
_MOST_CROSSES = 15  # on a band
_CHARACTERS_ACROSS = 80  # of axis labels that fit side by side
_LINE = ["row", "panel", "variant"]  # These columns tell one line from another.


def draw(view: View) -> CaptionedPlot:
    """Draw each main measure against the grid's axis, in panels by the other factors."""
    if not view.grid.factors:
        raise UnsuitedError("the study has one scenario")
    builder = FigureBuilder(view)
    rows = builder.first_variants(builder.values(view.main_measures))
    rows = _in_panels(builder, with_logs(view, rows))
    is_one_row = rows["row"].nunique() == 1
    rows, x_scale = _along_axis(builder, rows)
    nominal = rows[["row", "measure"]].drop_duplicates()
    nominal = nominal.assign(at=nominal["measure"].map(view.nominal)).dropna()
    exact = rows[rows["exact"].abs() < HUGE]

    plot = p9.ggplot(rows, p9.aes("x", "value", color="variant"))
    plot += p9.geom_hline(p9.aes(yintercept="at"), nominal, color=GREY, linetype="dotted")
    marked = rows
    if _is_banded(view):
        plot += _bands(view, rows)
        marked = _staggered(view, rows)
        exact = exact[exact["x"].isin(spread(np.unique(exact["x"]), _MOST_CROSSES))]
    else:
        if view.grid.is_numeric(view.grid.axis):
            plot += p9.geom_line(p9.aes(linetype="variant"), rows[_is_on_a_line(rows)], size=0.5)
        plot += error_bars(rows)
    plot += points(view, marked, size=1.6)
    plot += p9.geom_point(p9.aes(y="exact"), exact, shape="x", color="black", stroke=0.4)
    plot += [x_scale, p9.scale_y_continuous(labels=tick_labels), *method_scales(view, plot)]
    plot += p9.labs(
        x=builder.text(view.labels(view.grid.axis), 70),
        y=rows["row"].iloc[0].replace("\n", " ") if is_one_row else "",
    )
    plot += _facets_and_theme(builder, rows, is_one_row, x_scale)

    caption = _caption(view, rows)
    if len(exact):
        caption += " Crosses are exact values."
    if len(nominal):
        caption += " Dotted lines are nominal values."
    caption += captions.open_marks(view, marked) + captions.missing_errors(rows)
    return builder.finish(plot, caption)


def _is_banded(view: View) -> bool:
    grid = view.grid
    return grid.is_numeric(grid.axis) and len(grid.levels(grid.axis)) > _MOST_BARS


def _in_panels(builder: FigureBuilder, rows: pd.DataFrame) -> pd.DataFrame:
    """Give each measure a `row`, and each setting of the other factors a `panel`.

    Targets go across if there is room, and else down.
    """
    view = builder.view
    others = view.grid.factors_besides(view.grid.axis)
    settings = view.grid.describe(others, "\n")
    if 1 < len(view.targets) <= _MOST_PANELS_ACROSS // settings.nunique():
        row_names = builder.measure_panels(rows)
        panel_names = (rows["scenario"].map(settings) + "\n" + rows["target"]).str.strip()
    else:
        rows = builder.first_targets(rows, max(1, _MOST_PANELS_DOWN // len(view.main_measures)))
        row_names = builder.measure_panels(rows, by_target=True)
        panel_names = rows["scenario"].map(settings)
    limit = _MOST_PANELS_ACROSS
    if len(row_names.categories) == 1:
        limit *= 3  # The panels of a single measure can wrap into three rows.
    plural = f"settings of {captions.columns(view, others or view.grid.factors)}"
    return builder.in_panels(rows.assign(row=row_names), panel_names, limit, plural, width=20)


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
    scale = p9.scale_x_log10 if is_log else p9.scale_x_continuous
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
    return [
        p9.scale_size_identity(),
        p9.geom_ribbon(band, pieces, alpha=0.2, color="none", show_legend=False),
        p9.geom_line(p9.aes(linetype="variant", size="width", group="order"), rows[is_on_a_line]),
        error_bars(rows[~is_on_a_line]),
    ]


def _facets_and_theme(
    builder: FigureBuilder, rows: pd.DataFrame, is_one_row: bool, x_scale: Any
) -> list[Any]:
    """Return the facets, and a theme that is tall enough for them and for the labels of `x`."""
    view = builder.view
    panels = rows["panel"].nunique()
    headings_height = extra_height(rows["panel"])
    if is_one_row:
        across, down = arranged(panels, 3 if panels < 10 else 4)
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


def _caption(view: View, rows: pd.DataFrame) -> str:
    axis = view.grid.axis
    text = (
        f"{captions.measures(view, rows, view.main_measures)} of {captions.methods(view, rows)}, "
        f"against {captions.columns(view, [axis])}"
    )
    if others := view.grid.factors_besides(axis):
        text += f", in panels by {captions.columns(view, others)}"
    intervals = "Bands" if _is_banded(view) else "Bars"
    return f"{text}. {intervals} are 95% Monte Carlo intervals, each on its own."
