"""The nested-loop plot of Rücker and Schwarzer (2014): every scenario along one axis."""

import numpy as np
import pandas as pd
import plotnine as p9

from twinsim.figures import sketch as s
from twinsim.figures.overlap import line_widths
from twinsim.figures.view import View, spread

_SCENARIOS = 600  # beyond this a step is thinner than its line


def draw(view: View) -> s.Figure:
    if len(view.factors) < 2:
        raise s.UnsuitedError("fewer than two grid columns vary")
    sketch = s.Sketch(view)
    rows = sketch.first(sketch.values(view.lead), "target", 1)
    rows = sketch.first(rows, "variant", s.MAX_VARIANTS)
    log = s.needs_log(view, rows)
    rows = rows.assign(y=np.log10(rows["value"]) if log else rows["value"])
    loops = _loops(sketch, rows)
    rows = rows[rows["scenario"].isin(loops.index)]
    rows = rows.assign(x=loops.index.get_indexer(rows["scenario"]))
    rows = rows.iloc[np.lexsort((rows["x"], s.ordered(rows["variant"], view.variants).codes))]
    rows["width"] = line_widths(view, rows, "y", [], 0.55)
    # A method's line stops at the scenarios that it is not run in.
    rows["piece"] = (
        (rows["x"].diff() != 1) | (rows["variant"] != rows["variant"].shift())
    ).cumsum()

    nominal = view.nominal(view.lead[0])
    low, high = np.nanmin([rows["y"].min(), nominal]), np.nanmax([rows["y"].max(), nominal])
    span = high - low or abs(high) or 1.0
    steps, names = _legend(sketch, loops, low - 0.05 * span, 0.15 * span)
    at, ticks = _ticks(low, high, log)
    shown = at >= low - 0.04 * span

    plot = p9.ggplot(_as_steps(rows), p9.aes("x", "y"))
    if np.isfinite(nominal):
        plot += p9.geom_hline(yintercept=nominal, color=s.GREY, linetype="dotted")
    plot += p9.geom_path(p9.aes(color="variant", linetype="variant", group="piece", size="width"))
    plot += p9.scale_size_identity()
    plot += p9.geom_path(p9.aes(group="loop"), _as_steps(steps), color=s.GREY, size=0.35)
    plot += p9.geom_text(p9.aes(label="name"), names, ha="left", va="bottom", size=8, color=s.GREY)
    plot += p9.scale_y_continuous(breaks=list(at[shown]), labels=s.numbers(list(ticks[shown])))
    plot += p9.scale_x_continuous(breaks=[], expand=(0.01, 0))
    plot += p9.labs(x="Scenario", y=sketch.text(view.title(view.lead[0]), 50))
    plot += [*sketch.by_variant(plot), sketch.look(rows, 3.2 + 0.42 * len(view.factors))]
    return sketch.figure(
        plot,
        f"{s.named(view, rows, view.lead)} of {s.of_methods(view, rows)} in {len(loops):,} "
        "scenarios, as a nested-loop plot"
        f"{', on a log scale' if log else ''}. The grey steps give each scenario's grid values, "
        "from the first listed at the bottom to the last at the top." + s.liberal_note(view, rows),
    )


def _ticks(low: float, high: float, log: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the heights and the values of plotnine's own ticks between two heights."""
    limits = (10**low, 10**high) if log else (low, high)
    scale = (p9.scale_y_log10 if log else p9.scale_y_continuous)(limits=limits)
    heights = np.array(scale.get_breaks())
    return heights, scale.inverse(heights)


def _loops(sketch: s.Sketch, rows: pd.DataFrame) -> pd.DataFrame:
    """The ranks of the scenarios' grid values, in order of plotting."""
    view, scenarios = sketch.view, np.unique(rows["scenario"])

    def jumpiness(name: str) -> float:
        means = rows["y"].groupby(view.ranks(name)[rows["scenario"]]).mean()
        return np.ptp(means) / len(means)

    # With the factor whose steps matter most outermost, the lines are at their smoothest.
    names = sorted(view.factors, key=jumpiness, reverse=True)
    names.sort(key=lambda name: name == view.about.x)
    loops = pd.DataFrame({name: view.ranks(name) for name in names}).loc[scenarios]
    # Thinning whole levels keeps the pattern of the loops, which every k-th scenario would not.
    whole, counts = loops, loops.nunique()
    while len(loops) > _SCENARIOS:
        counts[counts.idxmax()] = int(0.9 * counts.max())
        kept = {name: spread(np.unique(whole[name]), counts[name]) for name in names}
        loops = whole[whole.isin(kept).all(axis=1)]
    if loops.empty:
        raise s.UnsuitedError("the scenarios do not form a grid")
    if len(loops) < len(scenarios):
        sketch.omitted.append(
            f"{len(scenarios) - len(loops):,} scenarios, by thinning the grid values"
        )
    return loops.sort_values(names)


def _legend(
    sketch: s.Sketch, loops: pd.DataFrame, top: float, height: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Under the results, a staircase and a line of text for each grid column."""
    view, steps, names = sketch.view, [], []
    for i, name in enumerate(loops):
        ranks, codes = np.unique(loops[name], return_inverse=True)
        base = top - (i + 1) * height
        y = base + 0.45 * height * codes / max(1, len(ranks) - 1)
        steps.append(pd.DataFrame({"x": range(len(y)), "y": y, "loop": i}))
        levels = view.levels(name)
        values = [view.labels.value(levels[rank]) for rank in ranks]
        if len(", ".join(values)) > 70 and len(values) > 3:
            values = [*values[:2], "…", f"{values[-1]} ({len(values)} values)"]
        text = sketch.text(f"{view.labels(name)}: {', '.join(values)}")
        names.append({"x": 0, "y": base + 0.5 * height, "name": text})
    return pd.concat(steps, ignore_index=True), pd.DataFrame(names)


def _as_steps(rows: pd.DataFrame) -> pd.DataFrame:
    """Each row twice, at the left and right ends of its scenario."""
    twice = rows.iloc[np.repeat(np.arange(len(rows)), 2)].reset_index(drop=True)
    return twice.assign(x=twice["x"] + np.tile([0, 1], len(rows)))
