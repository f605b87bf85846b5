"""R's results against Python's, each from its own random numbers."""

import numpy as np
import plotnine as p9

from twinsim.figures import sketch as s
from twinsim.figures.view import View

_POINTS = 1000  # in a panel


def draw(view: View) -> s.Figure:
    sketch = s.Sketch(view)
    measures = view.headline
    key = ["scenario", "variant", "target", "measure"]
    rows = s.logged(view, sketch.values(measures, view.both))
    python = rows.loc[rows["language"] == "python", [*key, "value", "mcse"]]
    rows = rows[rows["language"] == "r"].merge(python, on=key, suffixes=("", "_python"))
    if rows.empty:
        raise s.UnsuitedError("no method ran in both Python and R")
    rows["margin"] = s.Z * np.hypot(rows["mcse"], rows["mcse_python"]).where(lambda x: x < s.HUGE)
    rows = sketch.first(rows, "variant", s.MAX_VARIANTS)
    each = rows.groupby(["measure", "scenario"]).size().max()
    rows = rows[rows["scenario"].isin(sketch.some_scenarios(rows, _POINTS // each))]
    rows = s.with_interval(rows, rows["margin"])
    rows = rows.assign(panel=s.measure_panels(sketch, rows.assign(target=""), measures))

    plot = p9.ggplot(rows, p9.aes("value_python", "value", color="variant", **s.AT_ONCE))
    # Both axes of a panel get the same range, so the line of equality is its diagonal.
    ends = rows.melt("panel", ["value", "value_python", "low", "high"], value_name="end").dropna()
    ends = ends.groupby("panel", observed=True)["end"].quantile(np.array([0, 1])).reset_index()
    plot += p9.geom_blank(p9.aes("end", "end"), ends, inherit_aes=False)
    plot += p9.geom_abline(intercept=0, slope=1, color=s.GREY, size=0.4)
    known = rows[np.isfinite(rows["margin"])]
    few = rows.groupby("measure").size().max() <= 60
    bar, alpha = p9.aes(xend="value_python", y="low", yend="high"), 1 if few else 0.3
    plot += p9.geom_segment(bar, known, size=0.4, alpha=alpha, show_legend=False, **s.AT_ONCE)
    # Open marks, so that methods with the same results all show.
    plot += p9.geom_point(
        p9.aes(shape="variant"), fill="none", size=2.2 if few else 1.4, stroke=0.5
    )
    panels = rows["panel"].nunique()
    across, down = s.arranged(panels)
    plot += p9.facet_wrap("panel", ncol=across, scales="free")
    plot += p9.scale_x_continuous(labels=s.numbers, breaks=s.few_breaks)
    plot += p9.scale_y_continuous(labels=s.numbers, breaks=s.few_breaks)
    plot += [*sketch.by_variant(plot), p9.labs(x="Python", y="R")]
    height = 0.5 + down * min(3.4, 6.4 / across) + s.height_of_legend(rows)
    plot += sketch.theme(height=height) + p9.theme(aspect_ratio=1 if panels == 1 else None)
    point = "one method in one scenario" + ", for one target" * (len(view.targets) > 1)
    return sketch.figure(
        plot,
        f"{s.named(view, rows, measures)} in R against Python, each on its own random numbers, "
        f"for {s.of_methods(view, rows)}; a point is {point}. Bars are 95% "
        "Monte Carlo intervals of the difference, so about 1 in 20 misses the line of equality "
        "by chance."
        f"{s.no_error_note(rows)}",
    )
