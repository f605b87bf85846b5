"""The leading measure over the whole grid, a panel for each method."""

import math
from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9

from twinsim.figures import sketch as s
from twinsim.figures.view import View, spread

_CHARACTERS = 75  # of axis labels that fit side by side across the figure


def draw(view: View) -> s.Figure:
    if len(view.factors) < 2:
        raise s.UnsuitedError("fewer than two grid columns vary")
    sketch = s.Sketch(view)
    rows = sketch.first(sketch.first(sketch.values(view.lead), "target", 1), "variant", 9)
    panels = rows["variant"].nunique()
    # With three factors or more, each axis takes several, so that large grids fit.
    sides: tuple[list[str], list[str]] = ([], [])
    for name in sorted(view.factors, key=lambda name: (name != view.axis, -len(view.levels(name)))):
        min(sides, key=lambda side: math.prod(len(view.levels(n)) for n in side)).append(name)
    crowded = len(view.scenarios[sides[0]].drop_duplicates()) > 14 and not _is_scale(view, sides[0])
    across, down = s.arranged(panels, 2 if crowded else 3)
    x, x_names = _side(sketch, sides[0], 54 // across)
    y, y_names = _side(sketch, sides[1], min(30, 75 // down))
    rows = rows.assign(x=x[rows["scenario"]], y=y[rows["scenario"]]).query("x >= 0 and y >= 0")
    if rows.empty:
        raise s.UnsuitedError("the scenarios do not form a grid")
    rows["panel"] = sketch.method_panels(rows, 60 // across)

    log = s.needs_log(view, rows)
    plot = p9.ggplot(rows, p9.aes("x", "y", fill="value"))
    plot += p9.geom_tile(width=1, height=1, raster=len(rows) > 2000)
    plot += p9.facet_wrap("panel", ncol=across)
    plot += p9.scale_fill_cmap("viridis", trans="log10" if log else "identity", labels=s.numbers)
    x_scale, y_scale = (_is_scale(view, side) for side in sides)
    plot += p9.scale_x_continuous(**_ticks(x_names, 12 // across + 1 if x_scale else len(x_names)))
    plot += p9.scale_y_continuous(**_ticks(y_names, 10 if y_scale else len(y_names)))
    x_title, y_title = (sketch.text(", ".join(map(view.labels, side)), 60) for side in sides)
    plot += p9.labs(x=x_title, y=y_title, fill=sketch.text(view.title(view.lead[0]), 16))
    tall = min(2.4, 0.3 * len(y_names)) if y_scale else 0.13 * len(y_names)
    longest = max(map(len, x_names))
    upright = x_scale or (longest + 2) * len(x_names) * across <= _CHARACTERS
    under = 0 if upright else 0.06 * longest
    width = 6.5 + 2 * crowded + 0.05 * max(10, *map(len, y_names))
    strip = 0.4 + s.extra_height(rows["panel"])
    plot += sketch.theme(width, max(2.8, 0.8 + under + down * (strip + max(tall, 1))))
    plot += p9.theme(
        legend_position="right",
        legend_box_spacing=0.03,
        panel_grid_major=p9.element_blank(),
        panel_spacing_x=0.025,
    )
    if not x_scale:
        plot += p9.theme(axis_text_x=p9.element_text(rotation=0 if upright else 90, size=7.5))
    if not y_scale:
        plot += p9.theme(axis_text_y=p9.element_text(size=7.5))
    largest = rows["mcse"].max()
    caption = f"{s.named(view, rows, view.lead)} over {sketch.columns([*sides[0], *sides[1]])}, "
    caption += f"as a heat map for {s.of_methods(view, rows)}{', on a log scale' * log}."
    caption += f" Monte Carlo standard errors are at most {largest:.2g}." if largest > 0 else ""
    caption += " White cells have no value." * (len(rows) < panels * len(x_names) * len(y_names))
    return sketch.figure(plot, caption + s.liberal_note(view, rows) + s.no_error_note(rows))


def _is_scale(view: View, factors: list[str]) -> bool:
    """Whether an axis can be read with only some of its cells labelled."""
    return len(factors) == 1 and view.is_numeric(factors[0])


def _side(sketch: s.Sketch, factors: list[str], room: int) -> tuple[np.ndarray, list[str]]:
    """Each scenario's place along an axis (-1 if left out), and the names of the places."""
    view = sketch.view
    values = zip(*(view.scenarios[name].tolist() for name in factors), strict=True)
    texts = pd.Series([", ".join(map(view.labels.value, each)) for each in values])
    order = np.lexsort([view.ranks(name) for name in reversed(factors)])
    limit = 100 if _is_scale(view, factors) else room
    names = sketch.some(texts[order].unique(), limit, f"values of {sketch.columns(factors)}")
    return pd.Index(names).get_indexer(texts), [sketch.text(name, 50) for name in names]


def _ticks(names: list[str], limit: int) -> dict[str, Any]:
    places = spread(range(len(names)), limit)
    return {"breaks": places, "labels": [names[i] for i in places], "expand": (0, 0)}
