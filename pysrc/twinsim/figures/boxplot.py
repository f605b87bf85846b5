"""Box plots of the replicates, with the mean marked: most measures are about means."""

import numpy as np
import pandas as pd
import plotnine as p9

from twinsim.figures import sketch as s
from twinsim.figures.view import View, spread
from twinsim.figures.words import counted

_OUTLIERS = 30  # drawn for each box


def draw(view: View) -> s.Figure:
    sketch = s.Sketch(view)
    rows = sketch.first(sketch.first(view.rows, "variant", s.MAX_VARIANTS), "target", 3)
    variants, targets = rows["variant"].unique(), rows["target"].unique()
    kept = sketch.replicates(rows, {1: 9, 2: 4, 3: 3}[len(targets)] // (1 + len(variants) // 8))
    what, values = _quantity(kept)
    kept = sketch.drawable(kept[["scenario", "target", "variant"]].assign(x=values), "x")
    if absent := [name for name in targets if name not in set(kept["target"].unique())]:
        sketch.omitted.append(f"{view.names(absent)}, with no such values")
    names = view.variants_in(kept)
    boxes, outliers = _boxes(sketch, kept, names)

    at = {"y": "y", "yend": "y"}
    plot = p9.ggplot(boxes, p9.aes(color="variant", **s.AT_ONCE))
    if what == "Estimate − truth":
        plot += p9.geom_vline(xintercept=0, color=s.GREY, linetype="dotted")
    plot += p9.geom_segment(p9.aes(x="least", xend="q1", **at))
    plot += p9.geom_segment(p9.aes(x="q3", xend="most", **at))
    box = p9.aes(xmin="q1", xmax="q3", ymin="y - 0.3", ymax="y + 0.3", fill="variant")
    plot += p9.geom_rect(box, alpha=0.25)
    plot += p9.geom_segment(p9.aes(x="median", xend="median", y="y - 0.3", yend="y + 0.3"), size=1)
    plot += p9.geom_point(p9.aes("x", "y"), outliers, size=1.1, stroke=0, alpha=0.6, **s.AT_ONCE)
    mean = {"shape": "D", "color": "black", "fill": "white", "size": 1.6, "na_rm": True}
    plot += p9.geom_point(p9.aes("mean", "y"), **mean)

    panels = boxes["panel"].nunique()
    across, down = s.arranged(panels, 2 if len(targets) == 2 else 3)
    if panels > 1:
        plot += p9.facet_wrap("panel", ncol=across, scales="free_x")
    plot += sketch.by_variant(plot)
    plot += p9.scale_x_continuous(labels=s.numbers, breaks=s.few_breaks)
    labels = [sketch.text(name, 32) for name in names]
    plot += p9.scale_y_continuous(breaks=[-i for i in range(len(names))], labels=labels)
    strip = s.extra_height(boxes["panel"])
    plot += p9.labs(x=what, y="")
    plot += sketch.theme(height=0.6 + down * (0.7 + strip + 0.26 * len(names)))
    plot += p9.theme(legend_position="none", panel_grid_major_y=p9.element_blank())
    low, high = boxes["count"].min(), boxes["count"].max()
    count = counted(high, "replicate") if low == high else f"{low:,} to {high:,} replicates"
    return sketch.figure(
        plot,
        f"Box plots of the {what.lower()} for {s.of_methods(view, boxes)}, over {count} a box. "
        "Boxes span the quartiles, whiskers reach up to 1.5 times "
        f"as far again, and diamonds are means. At most {_OUTLIERS} outliers are drawn for a box.",
    )


def _quantity(kept: pd.DataFrame) -> tuple[str, pd.Series]:
    """The most telling number that the replicates hold."""
    columns = kept.reindex(columns=["estimate", "truth", "squared_error", "p_value"]).astype(float)
    choices = {
        "Estimate − truth": columns["estimate"] - columns["truth"],
        "Squared error": columns["squared_error"],
        "Estimate": columns["estimate"],
        "p-value": columns["p_value"],
    }
    for name, values in choices.items():
        if (values.abs() < s.HUGE).any():
            return name, values
    raise s.UnsuitedError("no estimates or p-values were kept")


def _boxes(
    sketch: s.Sketch, kept: pd.DataFrame, names: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Box statistics and outliers: plotnine would take minutes over the replicates themselves."""
    scenario_names = sketch.view.describe()
    several = kept["target"].nunique() > 1
    boxes, outliers, far, far_means = [], [], 0, 0
    for (scenario, target), panel in kept.groupby(["scenario", "target"], sort=False):
        heading = "\n".join(filter(None, [scenario_names[scenario], target if several else ""]))
        values = {name: np.sort(x) for name, x in panel.groupby("variant")["x"]}
        stats = {name: _statistics(x) for name, x in values.items()}
        # One wild replicate would flatten every box, so the axis stops short of it.
        least = min(box["least"] for box in stats.values())
        most = max(box["most"] for box in stats.values())
        room = 0.5 * (most - least) or np.inf
        for name, box in stats.items():
            key = {"panel": sketch.text(heading, 22), "variant": name, "y": -names.index(name)}
            x = values[name]
            beyond = x[(x < box["least"]) | (x > box["most"])]
            near = beyond[(beyond >= least - room) & (beyond <= most + room)]
            far += len(beyond) - len(near)
            if not least - room <= box["mean"] <= most + room:
                box["mean"] = np.nan
                far_means += 1
            boxes.append(key | box)
            outliers += [key | {"x": value} for value in spread(near, _OUTLIERS)]
    if far:
        means = f" and {counted(far_means, 'mean')}" if far_means else ""
        sketch.omitted.append(f"{counted(far, 'outlier')}{means} far beyond the whiskers")
    frames = pd.DataFrame(boxes), pd.DataFrame(outliers, columns=["panel", "variant", "y", "x"])
    order = frames[0]["panel"].unique()
    for frame in frames:
        frame["panel"] = pd.Categorical(frame["panel"], order)
    return frames


def _statistics(x: np.ndarray) -> dict[str, float]:
    q1, median, q3 = np.quantile(x, [0.25, 0.5, 0.75])
    inside = x[(x >= q1 - 1.5 * (q3 - q1)) & (x <= q3 + 1.5 * (q3 - q1))]
    ends = {"least": min(inside[0], q1), "most": max(inside[-1], q3)}
    return {"q1": q1, "median": median, "q3": q3, "mean": x.mean(), "count": len(x), **ends}
