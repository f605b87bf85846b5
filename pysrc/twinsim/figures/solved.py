"""The curve that a search has followed, with its goal and its solution."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9

from twinsim.figures import sketch as s
from twinsim.figures.view import View
from twinsim.figures.words import counted, label
from twinsim.solving.curve import Curve
from twinsim.solving.smoothing import smooth_line

_PANELS = 12
_WIDE = 10  # A range whose ends differ by more than this factor gets a log axis.


def draw(view: View) -> s.Figure:
    name, measure, goal = (view.about.solve[key] for key in ("name", "measure", "goal"))
    sketch, solutions = s.Sketch(view), view.solutions
    rows = sketch.values([measure])
    rows = rows.assign(
        x=rows["scenario"].map(view.scenarios[name]),
        setting=rows["scenario"].map(view.describe(view.others(name))),
    ).merge(solutions[["setting", "variant", "target"]])
    if rows.empty:
        raise s.UnsuitedError(f"no method gave `{measure}`")
    rows = sketch.first(rows, "variant", s.MAX_VARIANTS)
    several = rows["target"].nunique() > 1
    names = (rows["setting"] + ("\n" + rows["target"] if several else "")).str.strip()
    rows = sketch.in_panels(rows, names, _PANELS, "panels", 26)
    solutions = solutions.merge(rows[["setting", "variant", "target", "panel"]].drop_duplicates())
    found = solutions.dropna(subset="solution")
    found = found.fillna({"lower": rows["x"].min(), "upper": rows["x"].max()})

    plot = p9.ggplot(rows, p9.aes("x", "value", color="variant"))
    plot += p9.geom_hline(yintercept=goal, color=s.GREY, linetype="dashed", size=0.4)
    bar, known = p9.aes(ymin="low", ymax="high"), rows.dropna(subset="low")
    plot += p9.geom_linerange(bar, known, alpha=0.25, show_legend=False, **s.AT_ONCE)
    plot += p9.geom_point(
        p9.aes(shape="variant", fill="variant", **s.AT_ONCE), rows, size=1, alpha=0.6
    )
    if lines := list(_lines(rows, goal)):
        plot += p9.geom_line(p9.aes(linetype="variant"), pd.concat(lines), size=0.6)
    plot += _marks(found, goal)

    count = rows["panel"].nunique()
    across, down = s.arranged(count)
    is_wide = 0 < _WIDE * rows["x"].min() < rows["x"].max()
    plot += [
        p9.facet_wrap("panel", ncol=across) if count > 1 else p9.facet_null(),
        (p9.scale_x_log10 if is_wide else p9.scale_x_continuous)(labels=s.numbers),
        p9.scale_y_continuous(labels=s.numbers),
        p9.labs(x=sketch.text(view.labels(name), 70), y=sketch.text(view.title(measure), 40)),
        *sketch.by_variant(plot),
        sketch.look(rows, max(3.4, 1.9 * down + 0.7)),
    ]
    caption = (
        f"{s.named(view, rows, [measure])} of {s.of_methods(view, rows)}, against "
        f"{sketch.columns([name])}. Points are the values tried, with 95% Monte Carlo intervals, "
        f"and curves their trend. The dashed line is the goal of {label(goal)}."
    )
    caption += " Open circles are solutions, and bands their 95% intervals." * bool(len(found))
    if unsolved := len(solutions) - len(found):
        caption += f" No solution was found for {counted(unsolved, 'curve')}."
    return sketch.figure(plot, caption)


def _lines(rows: pd.DataFrame, goal: float) -> Iterator[pd.DataFrame]:
    usable = rows.dropna(subset="low").sort_values("x")
    for (panel, variant), own in usable.groupby(["panel", "variant"], observed=True):
        if len(own) > 1:
            x, y = smooth_line(
                Curve(*own[["x", "value", "mcse", "usable"]].to_numpy(float).T), goal
            )
            panels = pd.Categorical([panel] * len(x), dtype=rows["panel"].dtype)
            yield pd.DataFrame({"x": x, "value": y, "variant": variant, "panel": panels})


def _marks(found: pd.DataFrame, goal: float) -> list[Any]:
    found = found.assign(x=found["solution"], value=goal)
    band = p9.aes(xmin="lower", xmax="upper", fill="variant")
    quiet: dict[str, Any] = {"show_legend": False, "inherit_aes": False}
    return [
        p9.geom_rect(band, found, ymin=-np.inf, ymax=np.inf, alpha=0.2, **quiet),
        p9.geom_vline(p9.aes(xintercept="x", color="variant"), found, size=0.3, **quiet),
        p9.geom_point(data=found, fill="white", size=3, stroke=0.8, show_legend=False),
    ]
