"""R's results against Python's, each from its own random numbers."""

import numpy as np
import pandas as pd
import plotnine as p9

from twinsim.figures import captions
from twinsim.figures.builder import CaptionedPlot, FigureBuilder, UnsuitedError
from twinsim.figures.intervals import HUGE, Z, with_logs, with_margin
from twinsim.figures.layers import GREY, ONE_GROUP
from twinsim.figures.layout import arranged, few_breaks, tick_labels, x_scale, y_scale
from twinsim.figures.legend import legend_height, method_scales
from twinsim.figures.rows import KEY
from twinsim.figures.view import View

_MOST_POINTS = 1000  # in a panel
_CROWDED = 60  # A panel with more points gets smaller marks and fainter bars.


def draw(view: View) -> CaptionedPlot:
    """Draw each main measure in R against the same in Python, in a panel of its own."""
    builder = FigureBuilder(view)
    rows = _paired(with_logs(view, builder.values(view.main_measures, view.all_rows)))
    if rows.empty:
        raise UnsuitedError("no method ran in both Python and R")
    rows = builder.first_variants(rows)
    points_per_scenario = rows.groupby(["measure", "scenario"]).size().max()
    rows = builder.some_scenarios(rows, _MOST_POINTS // points_per_scenario)
    rows = rows.assign(panel=builder.measure_panels(rows))
    is_crowded = rows.groupby("measure").size().max() > _CROWDED

    plot = p9.ggplot(rows, p9.aes("value_python", "value", color="variant", **ONE_GROUP))
    # Both axes of a panel get the same range, so that the line of equality is its diagonal.
    plot += p9.geom_blank(p9.aes("end", "end"), _ends_of_panels(rows), inherit_aes=False)
    plot += p9.geom_abline(intercept=0, slope=1, color=GREY, size=0.4)
    plot += p9.geom_segment(
        p9.aes(xend="value_python", y="low", yend="high"),
        rows[np.isfinite(rows["margin"])],
        size=0.4,
        alpha=0.3 if is_crowded else 1,
        show_legend=False,
        **ONE_GROUP,
    )
    # The marks are open, so that methods with the same results all show.
    plot += p9.geom_point(
        p9.aes(shape="variant"), fill="none", size=1.4 if is_crowded else 2.2, stroke=0.5
    )

    panels = rows["panel"].nunique()
    across, down = arranged(panels)
    plot += p9.facet_wrap("panel", ncol=across, scales="free")
    plot += x_scale(labels=tick_labels, breaks=few_breaks)
    plot += y_scale(labels=tick_labels, breaks=few_breaks)
    plot += method_scales(view, plot)
    plot += p9.labs(x="Python", y="R")
    plot += builder.theme(0.5 + down * min(3.4, 6.4 / across) + legend_height(rows))
    plot += p9.theme(aspect_ratio=1 if panels == 1 else None)
    return builder.finish(plot, _caption(view, rows))


def _paired(rows: pd.DataFrame) -> pd.DataFrame:
    """Return R's rows with Python's values, and an interval as wide as that of the difference."""
    key = [*KEY, "measure"]
    in_python = rows.loc[rows["language"] == "python", [*key, "value", "mcse"]]
    rows = rows[rows["language"] == "r"].merge(in_python, on=key, suffixes=("", "_python"))
    error = np.hypot(rows["mcse"], rows["mcse_python"])
    rows["margin"] = Z * error.where(error < HUGE)
    return with_margin(rows, rows["margin"])


def _ends_of_panels(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the least and the greatest number in each panel, as `end`."""
    numbers = rows.melt("panel", ["value", "value_python", "low", "high"], value_name="end")
    by_panel = numbers.dropna().groupby("panel", observed=True)["end"]
    return by_panel.quantile(np.array([0, 1])).reset_index()


def _caption(view: View, rows: pd.DataFrame) -> str:
    point = "one method in one scenario"
    if len(view.targets) > 1:
        point += ", for one target"
    return (
        f"{captions.measures(view, rows, view.main_measures)} in R against Python, each on its own "
        f"random numbers, for {captions.methods(view, rows)}; a point is {point}. Bars are 95% "
        "Monte Carlo intervals of the difference, so about 1 in 20 misses the line of equality "
        f"by chance.{captions.missing_errors(rows)}"
    )
