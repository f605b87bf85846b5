"""Each measure as a stem from its nominal value, with its Monte Carlo interval."""

import numpy as np
import plotnine as p9

from twinsim.figures import sketch as s
from twinsim.figures.view import View

_STEMS = 48  # in a panel
_MEASURES = 5


def draw(view: View) -> s.Figure:
    sketch = s.Sketch(view)
    measures = view.headline[:_MEASURES]
    sketch.omitted += map(view.said, view.headline[_MEASURES:])
    rows = sketch.first(sketch.values(measures), "variant", s.MAX_VARIANTS)
    variants = rows["variant"].nunique()
    rows = sketch.first(rows, "target", min(6, _STEMS // variants))
    targets = rows["target"].nunique()
    scenarios = sketch.some_scenarios(rows, min(12, _STEMS // variants // targets))
    rows = rows[rows["scenario"].isin(scenarios)].sort_values("scenario", kind="stable")

    parts = [view.describe().loc[rows["scenario"]], *([rows["target"]] if targets > 1 else [])]
    groups = s.ordered([": ".join(filter(None, names)) for names in zip(*parts, strict=True)])
    methods = s.ordered(rows["variant"], view.variants)
    is_grouped = len(groups.categories) > 1
    y, names = -methods.codes.astype(float), methods.categories
    if is_grouped:
        y, names = -groups.codes - 0.8 * ((methods.codes + 0.5) / variants - 0.5), groups.categories
    rows = rows.assign(
        y=y,
        panel=s.measure_panels(sketch, rows.assign(target=""), measures),
        base=rows["measure"].map(view.nominal).fillna(0),
    )
    labels = [sketch.text(name, 30) for name in names]

    plot = p9.ggplot(rows, p9.aes("value", "y", color="variant", **s.AT_ONCE))
    bases = rows[["panel", "base"]].drop_duplicates()
    plot += p9.geom_vline(p9.aes(xintercept="base"), bases, color=s.GREY, linetype="dotted")
    if is_grouped:
        plot += p9.geom_hline(yintercept=0.5 - np.arange(1, len(names)), color="#DDDDDD", size=0.3)
    plot += p9.geom_segment(p9.aes(xend="base", yend="y"), size=0.4, show_legend=False)
    interval, known = p9.aes(x="low", xend="high", yend="y"), rows.dropna(subset="low")
    plot += p9.geom_segment(interval, known, size=2.6, alpha=0.35, show_legend=False, **s.AT_ONCE)
    points, liberal = s.points(view, rows, 1.5)
    plot += points
    plot += p9.facet_wrap("panel", nrow=1, scales="free_x")
    plot += p9.scale_x_continuous(labels=s.numbers, breaks=s.few_breaks, expand=(0.1, 0))
    plot += p9.scale_y_continuous(
        breaks=[-i for i in range(len(names))],
        labels=labels,
        limits=(0.5 - len(names), 0.5),
        expand=(0, 0),
    )
    plot += [*sketch.by_variant(plot), p9.labs(x="", y="")]
    each = max(0.27 + s.extra_height(labels), 0.13 * variants + 0.08 if is_grouped else 0)
    plot += sketch.theme(height=1 + each * len(names) + s.height_of_legend(rows))
    plot += p9.theme(panel_grid_major_y=p9.element_blank())
    if rows["panel"].nunique() > 3:
        plot += p9.theme(axis_text_x=p9.element_text(size=7), strip_text=p9.element_text(size=7.5))
    if not is_grouped:
        plot += p9.theme(legend_position="none")
    return sketch.figure(
        plot,
        f"{s.named(view, rows, measures)} of {s.of_methods(view, rows)}. Stems start at the "
        "nominal value, or else at zero; shaded bars are 95% Monte Carlo intervals, each on its "
        f"own.{liberal}{s.no_error_note(rows)}",
    )
