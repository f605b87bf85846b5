"""Measures against one grid column, with Monte Carlo error bands."""

from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9

from twinsim.config.label_math import length
from twinsim.figures import sketch as s
from twinsim.figures.overlap import line_widths
from twinsim.figures.view import View, spread

_ROWS, _COLUMNS = 6, 4  # of panels


def draw(view: View) -> s.Figure:
    if not view.factors:
        raise s.UnsuitedError("the study has one scenario")
    sketch = s.Sketch(view)
    rows = sketch.first(sketch.values(view.headline), "variant", s.MAX_VARIANTS)
    rows = _in_panels(sketch, s.logged(view, rows))
    one_row = rows["row"].nunique() == 1
    rows, x_scale = _along_axis(sketch, rows)
    banded = _is_banded(view)

    plot = p9.ggplot(rows, p9.aes("x", "value", color="variant"))
    nominal = rows[["row", "measure"]].drop_duplicates()
    nominal = nominal.assign(at=nominal["measure"].map(view.nominal)).dropna()
    plot += p9.geom_hline(p9.aes(yintercept="at"), nominal, color=s.GREY, linetype="dotted")
    if not banded and view.is_numeric(view.axis):
        plot += p9.geom_line(p9.aes(linetype="variant"), _joined(rows)[0], size=0.5)
    plot += _bands(view, rows) if banded else _bars(rows)
    points, liberal = s.points(view, _staggered(view, rows) if banded else rows, 1.6)
    plot += points
    exact = rows[rows["exact"].abs() < s.HUGE]
    marks = exact[exact["x"].isin(spread(np.unique(exact["x"]), 15))] if banded else exact
    plot += p9.geom_point(p9.aes(y="exact"), marks, shape="x", color="black", stroke=0.4)

    columns = rows["panel"].nunique()
    if one_row:
        across, down = s.arranged(columns, 3 if columns < 10 else 4)
        facets: Any = p9.facet_wrap("panel", ncol=across) if columns > 1 else p9.facet_null()
    else:
        across, down = columns, rows["row"].nunique()
        facets = p9.facet_grid("row", "panel" if columns > 1 else None, scales="free_y")
    plot += [facets, x_scale, p9.scale_y_continuous(labels=s.numbers), *sketch.by_variant(plot)]
    plot += p9.labs(
        x=sketch.text(view.labels(view.axis), 70),
        y=rows["row"].iloc[0].replace("\n", " ") if one_row else "",
    )
    longest = max(length(view.labels.value(level)) for level in view.levels(view.axis))
    slanted = not view.is_numeric(view.axis) and (longest + 2) * len(x_scale.breaks) * across > 80
    strips = s.extra_height(rows["panel"]) * (down if one_row else 1)
    plot += sketch.look(
        rows, max(3.2, 1.6 * down + 0.7) + strips + 0.05 * min(longest, 24) * slanted
    )
    if slanted:
        plot += p9.theme(axis_text_x=p9.element_text(rotation=45, ha="right"))

    caption = f"{s.named(view, rows, view.headline)} of {s.of_methods(view, rows)}, "
    caption += f"against {sketch.columns([view.axis])}"
    others = view.others(view.axis)
    caption += f", in panels by {sketch.columns(others)}. " if others else ". "
    caption += f"{'Bands' if banded else 'Bars'} are 95% Monte Carlo intervals, each on its own."
    caption += " Crosses are exact values." if len(exact) else ""
    caption += " Dotted lines are nominal values." if len(nominal) else ""
    return sketch.figure(plot, caption + liberal + s.no_error_note(rows))


def _is_banded(view: View) -> bool:
    """With few values along the axis, points and bars are clearer than a band."""
    return view.is_numeric(view.axis) and len(view.levels(view.axis)) > 8


def _in_panels(sketch: s.Sketch, rows: pd.DataFrame) -> pd.DataFrame:
    """A `row` for each measure, with a `panel` for each setting of the other factors.

    Targets go across if there is room, and else down.
    """
    view = sketch.view
    others = view.others(view.axis)
    settings = view.describe(others, "\n")
    if 1 < len(view.targets) <= _COLUMNS // settings.nunique():
        row = s.measure_panels(sketch, rows.assign(target=""), view.headline)
        column = (rows["scenario"].map(settings) + "\n" + rows["target"]).str.strip()
    else:
        rows = sketch.first(rows, "target", max(1, _ROWS // len(view.headline)))
        row, column = s.measure_panels(sketch, rows, view.headline), rows["scenario"].map(settings)
    limit = _COLUMNS * (3 if len(row.categories) == 1 else 1)
    noun = f"settings of {sketch.columns(others or view.factors)}"
    return sketch.in_panels(rows.assign(row=row), column, limit, noun, 20)


def _along_axis(sketch: s.Sketch, rows: pd.DataFrame) -> tuple[pd.DataFrame, Any]:
    """Give each row its `x`; where bars would hide each other, methods stand side by side."""
    view = sketch.view
    numeric = view.is_numeric(view.axis)
    levels = view.levels(view.axis)
    rank = view.ranks(view.axis)[rows["scenario"]]
    most = 500 if numeric else max(4, 36 // rows["panel"].nunique())
    kept = sketch.some(np.unique(rank), most, f"values of {sketch.columns([view.axis])}")
    rows, rank = rows[np.isin(rank, kept)], rank[np.isin(rank, kept)]

    at = np.array([levels[i] for i in kept] if numeric else range(len(kept)), dtype=float)
    # Values such as 10, 100, 1000 are more evenly spaced on a log axis.
    log = (
        len(at) > 2
        and at[0] > 0
        and np.diff(np.log(at)).max() / np.log(at[-1] / at[0])
        < (0.75 * np.diff(at).max() / np.ptp(at))
    )
    scale = p9.scale_x_log10 if log else p9.scale_x_continuous
    x = at[np.searchsorted(kept, rank)]
    if _is_banded(view):
        return rows.assign(x=x), scale(labels=s.numbers)

    placed = np.log(at) if log else at
    room = 0.5
    if numeric and len(at) > 1:
        room = min(0.4 * np.diff(placed).min(), 0.06 * np.ptp(placed))
    variants = s.ordered(rows["variant"], view.variants)
    shift = room * ((variants.codes + 0.5) / len(variants.categories) - 0.5)
    ticks = _apart(placed, 0.05 * rows["panel"].nunique() ** 0.8) if numeric else range(len(at))
    return rows.assign(x=x * np.exp(shift) if log else x + shift), scale(
        breaks=[at[i] for i in ticks],
        labels=[sketch.text(view.labels.value(levels[kept[i]]), 24) for i in ticks],
        expand=(0.08, 0),
    )


def _apart(places: np.ndarray, share: float) -> list[int]:
    """Which places can be labelled, if labels need this share of the axis between them."""
    kept = [0]
    for i in range(1, len(places)):
        if places[i] - places[kept[-1]] >= share * np.ptp(places):
            kept.append(i)
    return kept


def _staggered(view: View, rows: pd.DataFrame) -> pd.DataFrame:
    """A few points of each line to mark, at other places for each method."""
    variants = s.ordered(rows["variant"], view.variants)
    places, count = pd.factorize(rows["x"], sort=True)[0], len(variants.categories)
    period = max(count, (places.max() + 1) // 5)
    marked = places % period == variants.codes.astype(int) * period // count
    return rows[marked | ~rows.duplicated(["row", "panel", "variant"], keep=False)]


def _bands(view: View, rows: pd.DataFrame) -> list[Any]:
    # A band is broken where there is no standard error, not drawn across the gap.
    rows = rows.sort_values(["row", "panel", "variant", "x"])
    line = [rows["row"], rows["panel"], rows["variant"]]
    gaps = rows["low"].isna().groupby(line, observed=True).cumsum()
    known = rows.assign(piece=rows["variant"] + gaps.map(" {}".format)).dropna(subset="low")
    band = p9.aes(ymin="low", ymax="high", fill="variant", group="piece")
    order = s.ordered(rows["variant"], view.variants).codes
    widths = line_widths(view, rows, "value", ["row", "panel"], 0.6)
    lines, alone = _joined(rows.assign(order=order, width=widths))
    return [
        p9.scale_size_identity(),
        p9.geom_ribbon(band, known, alpha=0.2, color="none", show_legend=False),
        p9.geom_line(p9.aes(linetype="variant", size="width", group="order"), lines),
        _bars(alone),
    ]


def _bars(rows: pd.DataFrame) -> p9.geom_linerange:
    bar = p9.aes(ymin="low", ymax="high")
    return p9.geom_linerange(bar, rows.dropna(subset="low"), show_legend=False, **s.AT_ONCE)


def _joined(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows that a line can join, and those that are alone in their panel."""
    several = rows.duplicated(["row", "panel", "variant"], keep=False)
    return rows[several], rows[~several]
