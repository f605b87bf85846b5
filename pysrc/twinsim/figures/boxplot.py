"""Box plots of the replicates, with the mean marked, since most measures are about means."""

from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9

from twinsim.figures import captions
from twinsim.figures.builder import CaptionedPlot, FigureBuilder, UnsuitedError
from twinsim.figures.intervals import HUGE
from twinsim.figures.layers import GREY, ONE_GROUP
from twinsim.figures.layout import arranged, extra_height, few_breaks, tick_labels, x_scale, y_scale
from twinsim.figures.legend import method_scales
from twinsim.figures.view import View
from twinsim.figures.words import counted
from twinsim.spacing import spread

_MOST_OUTLIERS = 30  # for each box
_MOST_SCENARIOS = {1: 9, 2: 4, 3: 3}  # by the number of targets
_MANY_VARIANTS = 8  # From so many on, panels are tall and there are half as many.
_ERROR = "Estimate − truth"


def draw(view: View) -> CaptionedPlot:
    """Draw a box for each method, in a panel for each scenario and target."""
    builder = FigureBuilder(view)
    own = view.leading_measure if _leads_with_own_number(view) else ""
    rows = view.rows_of(own) if own else view.rows
    rows = builder.some_targets(builder.first_variants(rows), max(_MOST_SCENARIOS))
    targets = rows["target"].unique()
    scenarios = _MOST_SCENARIOS[len(targets)]
    if rows["variant"].nunique() >= _MANY_VARIANTS:
        scenarios //= 2
    kept = builder.replicates(rows, scenarios)
    quantity, values = (view.title(own), view.own_number(kept, own)) if own else _quantity(kept)
    kept = builder.drawable(kept[["scenario", "target", "variant"]].assign(x=values), "x")
    if kept.empty:
        raise UnsuitedError("no values were kept")
    present = set(kept["target"].unique())
    if absent := [name for name in targets if name not in present]:
        builder.omitted.append(f"{view.target_list(absent)}, with no such values")
    variants = view.variants_in(kept)
    boxes, outliers = _boxes_and_outliers(builder, kept, variants)

    plot = p9.ggplot(boxes, p9.aes(color="variant", **ONE_GROUP))
    if quantity == _ERROR or own in view.nominals:
        plot += p9.geom_vline(xintercept=view.nominals.get(own, 0), color=GREY, linetype="dotted")
    plot += _layers(outliers)
    panels = boxes["panel"].nunique()
    across, down = arranged(panels, 2 if len(targets) == 2 else 3)
    if panels > 1:
        plot += p9.facet_wrap("panel", ncol=across, scales="free_x")
    plot += method_scales(view, plot)
    plot += x_scale(labels=tick_labels, breaks=few_breaks)
    plot += y_scale(
        breaks=[-i for i in range(len(variants))],
        labels=[builder.text(name, 32) for name in variants],
    )
    plot += p9.labs(x=builder.text(quantity, 70), y="")
    panel_height = 0.7 + extra_height(boxes["panel"]) + 0.26 * len(variants)
    plot += builder.theme(0.6 + down * panel_height)
    plot += p9.theme(legend_position="none", panel_grid_major_y=p9.element_blank())
    subject = f"each replicate's {view.markdown_title(own)}" if own else f"the {quantity.lower()}"
    return builder.finish(plot, _caption(view, subject, boxes))


def _leads_with_own_number(view: View) -> bool:
    measure = view.leading_measure
    is_named = measure in view.about.nominal or measure in view.about.better
    return is_named and measure in view.own_measures


def _quantity(kept: pd.DataFrame) -> tuple[str, pd.Series]:
    """Return the name and the values of the most telling number that the replicates hold."""
    outputs = kept.reindex(columns=["estimate", "truth", "squared_error", "p_value"]).astype(float)
    choices = {
        _ERROR: outputs["estimate"] - outputs["truth"],
        "Squared error": outputs["squared_error"],
        "Estimate": outputs["estimate"],
        "p-value": outputs["p_value"],
    }
    for name, values in choices.items():
        if (values.abs() < HUGE).any():
            return name, values
    raise UnsuitedError("no estimates or p-values were kept")


def _boxes_and_outliers(
    builder: FigureBuilder, kept: pd.DataFrame, variants: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Compute what is drawn. plotnine would take minutes over the replicates themselves."""
    scenario_names = builder.view.grid.describe()
    has_several_targets = kept["target"].nunique() > 1
    boxes, outliers = [], []
    far_outliers = far_means = 0
    for (scenario, target), panel in kept.groupby(["scenario", "target"], sort=False):
        names = [scenario_names[scenario], target if has_several_targets else ""]
        heading = builder.text("\n".join(filter(None, names)), 22)
        samples = {variant: np.sort(x) for variant, x in panel.groupby("variant")["x"]}
        statistics = {variant: _statistics(x) for variant, x in samples.items()}
        left, right = _visible_range(list(statistics.values()))
        for variant, box in statistics.items():
            place = {"panel": heading, "variant": variant, "y": -variants.index(variant)}
            x = samples[variant]
            beyond = x[(x < box["least"]) | (x > box["most"])]
            visible = beyond[(beyond >= left) & (beyond <= right)]
            far_outliers += len(beyond) - len(visible)
            if not left <= box["mean"] <= right:
                box["mean"] = np.nan
                far_means += 1
            boxes.append(place | box)
            outliers += [place | {"x": value} for value in spread(visible, _MOST_OUTLIERS)]
    if far_outliers:
        means = f" and {counted(far_means, 'mean')}" if far_means else ""
        builder.omitted.append(f"{counted(far_outliers, 'outlier')}{means} far beyond the whiskers")

    box_rows = pd.DataFrame(boxes)
    outlier_rows = pd.DataFrame(outliers, columns=["panel", "variant", "y", "x"])
    in_order = {"panel": pd.CategoricalDtype(box_rows["panel"].unique())}
    return box_rows.astype(in_order), outlier_rows.astype(in_order)


def _statistics(x: np.ndarray) -> dict[str, float]:
    """Return the box of sorted values. `least` and `most` are the ends of Tukey's whiskers."""
    q1, median, q3 = np.quantile(x, [0.25, 0.5, 0.75])
    inside = x[(x >= q1 - 1.5 * (q3 - q1)) & (x <= q3 + 1.5 * (q3 - q1))]
    whiskers = {"least": min(inside[0], q1), "most": max(inside[-1], q3)}
    return {"q1": q1, "median": median, "q3": q3, "mean": x.mean(), "count": len(x), **whiskers}


def _visible_range(boxes: list[dict[str, float]]) -> tuple[float, float]:
    """Return how far a panel's axis may run. One wild replicate would flatten every box."""
    least = min(box["least"] for box in boxes)
    most = max(box["most"] for box in boxes)
    margin = 0.5 * (most - least) or np.inf
    return least - margin, most + margin


def _layers(outliers: pd.DataFrame) -> list[Any]:
    box = p9.aes(xmin="q1", xmax="q3", ymin="y - 0.3", ymax="y + 0.3", fill="variant")
    return [
        p9.geom_segment(p9.aes(x="least", xend="q1", y="y", yend="y")),
        p9.geom_segment(p9.aes(x="q3", xend="most", y="y", yend="y")),
        p9.geom_rect(box, alpha=0.25),
        p9.geom_segment(p9.aes(x="median", xend="median", y="y - 0.3", yend="y + 0.3"), size=1),
        p9.geom_point(p9.aes("x", "y"), outliers, size=1.1, stroke=0, alpha=0.6, **ONE_GROUP),
        p9.geom_point(
            p9.aes("mean", "y"), shape="D", color="black", fill="white", size=1.6, na_rm=True
        ),
    ]


def _caption(view: View, subject: str, boxes: pd.DataFrame) -> str:
    fewest, most = boxes["count"].min(), boxes["count"].max()
    count = counted(most, "replicate") if fewest == most else f"{fewest:,} to {most:,} replicates"
    return (
        f"Box plots of {subject} for {captions.methods(view, boxes)}, over {count} a "
        "box. Boxes span the quartiles, whiskers reach up to 1.5 times as far again, and diamonds "
        f"are means. At most {_MOST_OUTLIERS} outliers are drawn for a box."
    )
