"""The leading measure over the whole grid, a panel for each method."""

from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9

from twinsim.figures import sketch as s
from twinsim.figures.style import theme
from twinsim.figures.view import View, spread
from twinsim.figures.words import code, label, title


def draw(view: View) -> s.Figure:
    if len(view.factors) < 2:
        raise s.UnsuitedError("fewer than two grid columns vary")
    sketch = s.Sketch(view)
    rows = sketch.first(sketch.first(sketch.values(view.lead), "target", 1), "variant", 9)
    panels = rows["variant"].nunique()
    across = 2 if panels == 4 else min(panels, 3)
    down = -(-panels // across)

    others = [name for name in view.factors if name != view.axis]
    order = np.lexsort([view.ranks(name) for name in reversed(others)])
    one = len(others) == 1
    settings = view.scenarios[others[0]].map(label) if one else view.describe(others)
    continuous = one and view.is_numeric(others[0])
    room = 54 // down  # labelled rows in a panel
    y_names = sketch.some(
        settings.iloc[order].unique(),
        100 if continuous else room,
        f"settings of {', '.join(map(code, others))}",
    )
    x_names = sketch.some(
        map(label, view.levels(view.axis)),
        100 if view.is_numeric(view.axis) else 30 // across,
        f"values of {code(view.axis)}",
    )
    x = pd.Index(x_names).get_indexer(view.scenarios[view.axis].map(label))
    y = pd.Index(y_names).get_indexer(settings)
    rows = rows.assign(x=x[rows["scenario"]], y=y[rows["scenario"]]).query("x >= 0 and y >= 0")
    if rows.empty:
        raise s.UnsuitedError("the scenarios do not form a grid")
    rows["panel"] = s.ordered(
        [s.wrapped(name, 60 // across) for name in rows["variant"]],
        [s.wrapped(name, 60 // across) for name in view.variants],
    )

    values = rows["value"]
    log = values.min() > 0 and values.max() > 100 * values.min() and "rejection" not in view.lead
    plot = p9.ggplot(rows, p9.aes("x", "y", fill="value"))
    plot += p9.geom_tile(width=1, height=1, raster=len(rows) > 2000)
    plot += p9.facet_wrap("panel", ncol=across)
    plot += p9.scale_fill_cmap("viridis", trans="log10" if log else "identity", labels=s.numbers)
    x_ticks = 12 // across + 1 if view.is_numeric(view.axis) else len(x_names)
    plot += p9.scale_x_continuous(**_ticks(x_names, x_ticks))
    plot += p9.scale_y_continuous(**_ticks(y_names, 10 if continuous else room))
    plot += p9.labs(x=view.axis, y=others[0] if one else "", fill=title(view.lead[0]))
    tall = min(2.6, 0.3 * len(y_names)) if continuous else 0.17 * len(y_names)
    width = 6 + 0.04 * min(100, max(25, *map(len, y_names)))
    plot += theme(width, max(2.8, 0.9 + down * (0.4 + max(tall, 0.8))))
    plot += p9.theme(legend_position="right", panel_grid_major=p9.element_blank())
    if not view.is_numeric(view.axis):
        plot += p9.theme(axis_text_x=p9.element_text(rotation=40, ha="right"))
    largest = rows["mcse"].max()
    caption = f"{s.named(rows, view.lead)} over the grid{', on a log scale' if log else ''}."
    caption += f" Monte Carlo standard errors are at most {largest:.2g}." if largest > 0 else ""
    caption += " White cells have no value." * (len(rows) < panels * len(x_names) * len(y_names))
    return sketch.figure(plot, caption + s.no_error_note(rows))


def _ticks(names: list[str], limit: int) -> dict[str, Any]:
    places = spread(range(len(names)), limit)
    return {"breaks": places, "labels": [names[i] for i in places], "expand": (0, 0)}
