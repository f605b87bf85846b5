"""The curve that a search has followed, with its goal and its solution."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9

from twinsim.figures import captions
from twinsim.figures.builder import CaptionedPlot, FigureBuilder, UnsuitedError
from twinsim.figures.layers import GREY, ONE_GROUP, error_bars
from twinsim.figures.layout import arranged, ordered, tick_labels, x_scale_of, y_scale
from twinsim.figures.legend import method_scales
from twinsim.figures.view import View
from twinsim.figures.words import counted, spelled
from twinsim.solving.curve import Curve
from twinsim.solving.smoothing import smooth_line

_MOST_PANELS = 12
_WIDEST_LINEAR_RATIO = 10  # A range whose ends differ by a larger factor gets a log axis.
_SEARCH = ["setting", "variant", "target"]  # These columns tell one search from another.


def draw(view: View) -> CaptionedPlot:
    """Draw the measure against the column that was solved for, in a panel for each setting."""
    solve = view.about.solve
    builder = FigureBuilder(view)
    rows = _values_tried(builder)
    searches = view.solutions.merge(rows[[*_SEARCH, "panel"]].drop_duplicates())
    # An interval with no known end runs to the edge of the values tried.
    solved = searches.dropna(subset="solution")
    solved = solved.fillna({"lower": rows["x"].min(), "upper": rows["x"].max()})

    plot = p9.ggplot(rows, p9.aes("x", "value", color="variant"))
    plot += p9.geom_hline(yintercept=solve["goal"], color=GREY, linetype="dashed", size=0.4)
    plot += error_bars(rows, alpha=0.25)
    plot += p9.geom_point(
        p9.aes(shape="variant", fill="variant", **ONE_GROUP), rows, size=1, alpha=0.6
    )
    if trends := list(_trends(rows, solve["goal"])):
        plot += p9.geom_line(p9.aes(linetype="variant"), pd.concat(trends), size=0.6)
    plot += _solution_marks(solved, solve["goal"])

    panels = rows["panel"].nunique()
    across, down = arranged(panels)
    is_wide = 0 < _WIDEST_LINEAR_RATIO * rows["x"].min() < rows["x"].max()
    plot += p9.facet_wrap("panel", ncol=across) if panels > 1 else p9.facet_null()
    plot += [x_scale_of(is_wide)(labels=tick_labels), y_scale(labels=tick_labels)]
    plot += p9.labs(
        x=builder.text(view.labels(solve["name"]), 70),
        y=builder.text(view.title(solve["measure"]), 40),
    )
    plot += method_scales(view, plot)
    plot += builder.theme_for_lines(rows, max(3.4, 1.9 * down + 0.7))
    return builder.finish(plot, _caption(view, rows, len(solved), len(searches) - len(solved)))


def _values_tried(builder: FigureBuilder) -> pd.DataFrame:
    """Return the rows of the searches that fit, with the value tried as `x`, and a `panel`."""
    view = builder.view
    unknown, measure = view.about.solve["name"], view.about.solve["measure"]
    rows = builder.values([measure])
    rows = rows.assign(
        x=rows["scenario"].map(view.grid.scenarios[unknown]),
        setting=rows["scenario"].map(view.grid.describe(view.grid.factors_besides(unknown))),
    )
    rows = rows.merge(view.solutions[_SEARCH])
    if rows.empty:
        raise UnsuitedError(f"no method gave `{measure}`")
    rows = builder.some_targets(builder.first_variants(rows), _MOST_PANELS)
    ranks = view.grid.rank_table(view.grid.factors_besides(unknown))
    first_of_each = rows.drop_duplicates("setting")
    ranks = ranks.reindex(first_of_each["scenario"]).reset_index(drop=True)
    chosen = builder.balanced(ranks, _MOST_PANELS // rows["target"].nunique(), "settings")
    rows = rows[rows["setting"].isin(first_of_each["setting"].iloc[chosen])]
    names = rows["setting"]
    if rows["target"].nunique() > 1:
        names = names + "\n" + rows["target"]
    headings = {name: builder.text(name.strip(), 26) for name in names.unique()}
    return rows.assign(panel=ordered(names.map(headings)))


def _trends(rows: pd.DataFrame, goal: float) -> Iterator[pd.DataFrame]:
    """Yield the points of a smooth curve for each search that tried at least two values."""
    with_error = rows.dropna(subset="low").sort_values("x")
    for (panel, variant), tried in with_error.groupby(["panel", "variant"], observed=True):
        if len(tried) > 1:
            curve = Curve(*tried[["x", "value", "mcse", "usable"]].to_numpy(float).T)
            x, y = smooth_line(curve, goal)
            panels = pd.Categorical([panel] * len(x), dtype=rows["panel"].dtype)
            yield pd.DataFrame({"x": x, "value": y, "variant": variant, "panel": panels})


def _solution_marks(solved: pd.DataFrame, goal: float) -> list[Any]:
    solved = solved.assign(x=solved["solution"], value=goal)
    band = p9.aes(xmin="lower", xmax="upper", fill="variant")
    standalone: dict[str, Any] = {"show_legend": False, "inherit_aes": False}
    return [
        p9.geom_rect(band, solved, ymin=-np.inf, ymax=np.inf, alpha=0.2, **standalone),
        p9.geom_vline(p9.aes(xintercept="x", color="variant"), solved, size=0.3, **standalone),
        p9.geom_point(data=solved, fill="white", size=3, stroke=0.8, show_legend=False),
    ]


def _caption(view: View, rows: pd.DataFrame, solved: int, unsolved: int) -> str:
    solve = view.about.solve
    caption = (
        f"{captions.measures(view, rows, [solve['measure']])} of {captions.methods(view, rows)}, "
        f"against {captions.columns(view, [solve['name']])}. Points are the values tried, with 95% "
        "Monte Carlo intervals, and curves their trend. The dashed line is the goal of "
        f"{spelled(solve['goal'])}."
    )
    if solved:
        caption += " Open circles are solutions, and bands their 95% intervals."
    if unsolved:
        caption += f" No solution was found for {counted(unsolved, 'curve')}."
    return caption
