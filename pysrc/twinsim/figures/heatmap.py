"""The leading measure over the whole grid, in a panel for each method."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9

from twinsim.figures import captions
from twinsim.figures.builder import CaptionedPlot, FigureBuilder, UnsuitedError
from twinsim.figures.intervals import needs_log
from twinsim.figures.layout import arranged, extra_height, tick_labels, x_scale, y_scale
from twinsim.figures.style import PALETTE
from twinsim.figures.view import View

_MOST_VARIANTS = 9
_MOST_NUMERIC_CELLS = 100  # along an axis
_MOST_VECTORS = 2000  # More cells than this go into a PDF as a picture.
_CHARACTERS_ACROSS = 75  # of axis labels that fit side by side


@dataclass
class _Axis:
    factors: list[str]
    cell_of_scenario: np.ndarray  # -1 for a scenario that is left out
    labels: list[str]  # of the cells
    is_numeric: bool  # If so, it can be read with only some of its cells labelled.

    def ticks(self, most_if_numeric: int) -> dict[str, Any]:
        """Return the arguments of this axis's scale."""
        limit = most_if_numeric if self.is_numeric else len(self.labels)
        cells = list(range(0, len(self.labels), math.ceil(len(self.labels) / limit)))
        return {"breaks": cells, "labels": [self.labels[i] for i in cells], "expand": (0, 0)}


def draw(view: View) -> CaptionedPlot:
    """Draw a cell for each scenario, coloured by the leading measure."""
    builder = FigureBuilder(view)
    rows = builder.leading_over_two_factors()
    view = builder.view
    rows = builder.first_variants(rows, _MOST_VARIANTS)
    panels = rows["variant"].nunique()

    x_factors, y_factors = _factors_of_axes(view)
    x_cells = len(view.grid.scenarios[x_factors].drop_duplicates())
    is_crowded = x_cells > 14 and not _is_numeric(view, x_factors)
    across, down = arranged(panels, 2 if is_crowded else 3)
    x = _axis(builder, x_factors, most_labels=54 // across)
    y = _axis(builder, y_factors, most_labels=min(30, 75 // down))
    rows = rows.assign(
        x=x.cell_of_scenario[rows["scenario"]], y=y.cell_of_scenario[rows["scenario"]]
    )
    rows = rows[(rows["x"] >= 0) & (rows["y"] >= 0)]
    if rows.empty:
        raise UnsuitedError("the scenarios do not form a grid")
    rows = rows.assign(panel=builder.method_panels(rows, 60 // across))

    is_log = needs_log(view, rows)
    plot = p9.ggplot(rows, p9.aes("x", "y", fill="value"))
    plot += p9.geom_tile(width=1, height=1, raster=len(rows) > _MOST_VECTORS)
    plot += p9.facet_wrap("panel", ncol=across)
    plot += _colours(view, is_log)
    plot += x_scale(**x.ticks(most_if_numeric=12 // across + 1))
    plot += y_scale(**y.ticks(most_if_numeric=10))
    plot += p9.labs(
        x=builder.text(", ".join(map(view.labels, x.factors)), 60),
        y=builder.text(", ".join(map(view.labels, y.factors)), 60),
        fill=builder.text(view.title(view.leading_measure), 16),
    )
    plot += _theme(builder, rows, x, y, (across, down), is_crowded)
    has_gaps = len(rows) < panels * len(x.labels) * len(y.labels)
    return builder.finish(plot, _caption(view, rows, x.factors + y.factors, is_log, has_gaps))


def _colours(view: View, is_log: bool) -> Any:
    """Return the scale of colours. It turns at a nominal value that the config gives."""
    if view.leading_measure not in view.nominals:
        trans = "log10" if is_log else "identity"
        return p9.scale_fill_cmap("viridis", trans=trans, labels=tick_labels)
    return p9.scale_fill_gradient2(
        low=PALETTE[0],
        mid="#E6E6E6",
        high=PALETTE[1],
        midpoint=view.nominal(view.leading_measure),
        labels=tick_labels,
    )


def _factors_of_axes(view: View) -> tuple[list[str], list[str]]:
    """Share the factors between x and y. Each goes to the axis with fewer cells so far."""
    grid = view.grid

    def cells(factors: list[str]) -> int:
        return math.prod(len(grid.levels(name)) for name in factors)

    x_factors: list[str] = [grid.axis]
    y_factors: list[str] = []
    largest_first = sorted(grid.factors_besides(grid.axis), key=lambda name: -cells([name]))
    for name in largest_first:
        shorter = x_factors if cells(x_factors) <= cells(y_factors) else y_factors
        shorter.append(name)
    return x_factors, y_factors


def _is_numeric(view: View, factors: list[str]) -> bool:
    return len(factors) == 1 and view.grid.is_numeric(factors[0])


def _axis(builder: FigureBuilder, factors: list[str], most_labels: int) -> _Axis:
    """Return an axis with a cell for each combination of the factors' values that fits."""
    view = builder.view
    combinations = zip(*(view.grid.scenarios[name].tolist() for name in factors), strict=True)
    texts = pd.Series([", ".join(map(view.labels.value, values)) for values in combinations])
    ranks = view.grid.rank_table(factors).drop_duplicates().sort_values(factors)
    is_numeric = _is_numeric(view, factors)
    limit = _MOST_NUMERIC_CELLS if is_numeric else most_labels
    plural = f"values of {captions.columns(view, factors)}"
    chosen = builder.balanced(ranks.reset_index(drop=True), limit, plural)
    kept = texts[ranks.index[chosen]].unique()
    labels = [builder.text(text, 50) for text in kept]
    return _Axis(factors, pd.Index(kept).get_indexer(texts), labels, is_numeric)


def _theme(
    builder: FigureBuilder,
    rows: pd.DataFrame,
    x: _Axis,
    y: _Axis,
    arrangement: tuple[int, int],
    is_crowded: bool,
) -> p9.theme:
    """Return a theme that is large enough for the labels of the cells."""
    across, down = arrangement
    longest = max(map(len, x.labels))
    is_turned = not x.is_numeric and (longest + 2) * len(x.labels) * across > _CHARACTERS_ACROSS
    x_labels_height = 0.06 * longest if is_turned else 0
    cells_height = min(2.4, 0.3 * len(y.labels)) if y.is_numeric else 0.13 * len(y.labels)
    panel_height = 0.4 + extra_height(rows["panel"]) + max(cells_height, 1)
    height = max(2.8, 0.8 + x_labels_height + down * panel_height)
    width = (8.5 if is_crowded else 6.5) + 0.05 * max(10, *map(len, y.labels))

    theme = builder.theme(height, width) + p9.theme(
        legend_position="right",
        legend_box_spacing=0.03,
        panel_grid_major=p9.element_blank(),
        panel_spacing_x=0.025,
    )
    if not x.is_numeric:
        theme += p9.theme(axis_text_x=p9.element_text(rotation=90 if is_turned else 0, size=7.5))
    if not y.is_numeric:
        theme += p9.theme(axis_text_y=p9.element_text(size=7.5))
    return theme


def _caption(
    view: View, rows: pd.DataFrame, factors: list[str], is_log: bool, has_gaps: bool
) -> str:
    caption = (
        f"{captions.measures(view, rows, [view.leading_measure])} over "
        f"{captions.columns(view, factors)}, as a heat map for {captions.methods(view, rows)}"
        f"{', on a log scale' if is_log else ''}."
    )
    if view.leading_measure in view.nominals:
        caption += f" Grey is the nominal value, {view.nominal(view.leading_measure):g}."
    if (largest_error := rows["mcse"].max()) > 0:
        caption += f" Monte Carlo standard errors are at most {largest_error:.2g}."
    if has_gaps:
        caption += " White cells have no value."
    return caption + captions.liberal_tests(view, rows) + captions.missing_errors(rows)
