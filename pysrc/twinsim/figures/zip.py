"""The zip plot of Morris, White and Crowther (2019): intervals ranked by how far they miss."""

import numpy as np
import pandas as pd
import plotnine as p9

from twinsim.figures import origins
from twinsim.figures import sketch as s
from twinsim.figures.style import PALETTE
from twinsim.figures.view import View, spread
from twinsim.figures.words import counted
from twinsim.measures.origins import OWN_COVERED
from twinsim.measures.scoring import interval

_COVERING = 200  # intervals drawn in a panel
_MISSING = 10_000  # as many replicates as are kept by default
_MOST_VECTORS = 20_000  # more lines than this go into a PDF as a picture
_COVERS, _MISSES = "covers the truth", "misses it"
_COLOURS = {_COVERS: PALETTE[5], _MISSES: PALETTE[1]}


def draw(view: View) -> s.Figure:
    rows = view.of("coverage").dropna(subset="value")
    sketch = s.Sketch(view)
    rows = _with_intervals(sketch, rows)
    if rows.empty:
        raise s.UnsuitedError("no method gives an interval for a known truth")
    rows = sketch.first(sketch.first(rows, "target", 1), "variant", 6)
    target = rows["target"].iloc[0]
    off = (rows["value"] - (1 - view.about.alpha)).abs()
    kept = sketch.replicates(rows, 4, worst=rows["scenario"].iloc[off.argmax()])
    kept = kept[["scenario", "variant"]].join(_intervals(view, kept)).dropna(subset="covers")
    if kept.empty or kept[["low", "high"]].dropna().empty:
        raise s.UnsuitedError("no intervals were kept")
    lines = pd.concat(_ranked(panel) for _, panel in kept.groupby(["scenario", "variant"]))
    # A confidence set with no bounds, such as an empty one, keeps its rank but cannot be drawn.
    if unbounded := len(kept) - len(kept.dropna()):
        sketch.omitted.append(f"{counted(unbounded, 'confidence set')} without bounds")
    drawn = int((lines["outcome"] == _MISSES).sum())
    lines = lines.dropna(subset=["low", "high"]).reset_index(drop=True)

    # A few huge or endless intervals would hide the rest, so they run off the panel.
    ends = lines[["low", "high"]].abs().where(lambda end: end < s.HUGE).max(axis=1)
    usual = ends.groupby([lines["scenario"], lines["variant"]]).transform("median")
    for_misses = 20 if lines["scenario"].nunique() == 1 else 6  # times a usual interval's reach
    room = usual * np.where(lines["outcome"] == _MISSES, for_misses, 4)
    reach = ends.clip(upper=room).groupby(lines["scenario"]).transform("max").fillna(1)
    cut = bool(((lines["low"] < -reach) | (lines["high"] > reach)).any())
    # An interval wholly past the edge would shrink to nothing there, so an arrowhead stands for it.
    side = (lines["low"] > 0.97 * reach).astype(int) - (lines["high"] < -0.97 * reach)
    scenario_names = view.describe(separator="\n")
    lines = lines.assign(
        side=side,
        nearest=[f"  {end:.3g}  " for end in lines["low"].where(side > 0, lines["high"])],
        low=lines["low"].clip(-reach, reach),
        high=lines["high"].clip(-reach, reach),
        column=s.ordered([sketch.text(scenario_names[i], 20) for i in lines["scenario"]]),
        row=sketch.method_panels(lines, 18),
    )

    level = 100 * (1 - view.about.alpha)
    plot = p9.ggplot(lines, p9.aes(x="low", xend="high", y="rank", yend="rank", color="outcome"))
    plot += p9.geom_segment(p9.aes(size="width", **s.AT_ONCE), raster=len(lines) > _MOST_VECTORS)
    plot += p9.scale_size_identity()
    for direction, shape, end in ((1, ">", "high"), (-1, "<", "low")):
        far = lines[lines["side"] == direction]
        plot += p9.geom_point(p9.aes(x=end), far, shape=shape, size=2, show_legend=False)
        alone = far[~far.duplicated(["scenario", "variant"], keep=False)]
        words = {"ha": "right" if direction > 0 else "left", "size": 7, "show_legend": False}
        plot += p9.geom_text(p9.aes(x=end, label="nearest"), alone, **words)
    # A miss can also be too short to see.
    dots = lines[(lines["outcome"] == _MISSES) & (lines["high"] - lines["low"] < reach / 50)]
    plot += p9.geom_point(data=dots, size=0.4, show_legend=False)
    plot += p9.geom_vline(xintercept=0, color="black", size=0.3)
    plot += p9.geom_hline(yintercept=level, color="black", size=0.4, linetype="dashed")
    if lines["scenario"].nunique() > 1:
        down = lines["row"].nunique()
        plot += p9.facet_grid("row", "column", scales="free_x")
    else:
        down = -(-lines["row"].nunique() // 3)
        plot += p9.facet_wrap("row", nrow=down)
    plot += p9.scale_color_manual(_COLOURS, limits=list(_COLOURS), name="Interval")
    plot += p9.guides(color=p9.guide_legend(override_aes={"size": 2}))
    plot += p9.scale_x_continuous(labels=s.numbers, breaks=s.few_breaks)
    plot += p9.expand_limits(y=[0, 100])
    plot += p9.labs(x="Interval − truth", y="Centile of distance from the truth")
    plot += sketch.theme(height=max(3.8, 1.3 + 1.5 * down) + s.extra_height(lines["column"]))
    misses = int((kept["covers"] == 0).sum())
    caption = (
        f"Zip plot of the intervals{f' for {view.names([target])}' if target else ''} from "
        f"{s.of_methods(view, lines)}, ranked by their distance from the truth relative to their "
        f"width. At nominal coverage the colour changes at the dashed line, {level:g}%. Of the "
        f"kept replicates, a panel shows up to {_COVERING} intervals that cover, and "
    )
    caption += "every miss." if drawn == misses else f"{_MISSING:,} misses, with the farthest."
    caption += " The widest are cut at the edge." * cut
    if side.any():
        caption += " Arrowheads stand for misses at or beyond the edge; a number is how far."
    if len(stating := rows.loc[rows["note"].str.contains(OWN_COVERED), "variant"].unique()):
        caption += f" For {view.names(stating)}, the colour is the method's own `covered`."
    return sketch.figure(plot, caption + origins.explanation(view, rows))


def _with_intervals(sketch: s.Sketch, rows: pd.DataFrame) -> pd.DataFrame:
    """Leave out the methods that state `covered` and give no bounds, which have nothing to draw."""
    has_width = rows["variant"].isin(sketch.view.of("width")["variant"])
    lacking = rows["note"].str.contains(OWN_COVERED) & ~has_width
    if lacking.any():
        names = sketch.view.names(rows.loc[lacking, "variant"].unique())
        sketch.omitted.append(f"{names}, with `covered` but no bounds")
    return rows[~lacking]


def _intervals(view: View, kept: pd.DataFrame) -> pd.DataFrame:
    """Return each replicate's interval minus the truth, and whether the summary has it cover."""
    columns = kept.reindex(columns=["estimate", "se", "df", "lower", "upper", "truth", "covered"])
    columns = columns.astype(float)
    is_stated = origins.replicates_with(view, kept, "coverage", OWN_COVERED)
    stated = columns.pop("covered")
    columns["se"] = columns["se"].mask(is_stated)  # so that no Wald interval is made for these
    bounds = interval(
        {str(name): column.to_numpy() for name, column in columns.items()}, view.about.alpha
    )
    assert bounds
    low, high = (bound - columns["truth"] for bound in bounds)
    by_bounds = ((low <= 0) & (high >= 0)).astype(float).where(low.notna() & high.notna())
    return pd.DataFrame({"low": low, "high": high, "covers": stated.where(is_stated, by_bounds)})


def _ranked(panel: pd.DataFrame) -> pd.DataFrame:
    low, high = panel["low"], panel["high"]
    misses = panel["covers"] == 0
    distance = ((low + high) / (high - low)).abs()
    one_sided = np.maximum(low, -high)  # orders the intervals that have an infinite end
    order = np.lexsort((one_sided, distance.fillna(0), misses))
    ranked = panel.iloc[order].assign(
        rank=100 * (np.arange(len(panel)) + 0.5) / len(panel),
        outcome=np.where(misses.iloc[order], _MISSES, _COVERS),
        # A rare miss must not be a hairline.
        width=np.where(misses.iloc[order] & (misses.sum() <= 10), 0.9, 0.35),
    )
    covering = int((~misses).sum())
    farthest = np.argsort(one_sided.to_numpy()[order])[len(panel) - min(misses.sum(), 20) :]
    chosen = [*spread(range(covering), _COVERING), *spread(range(covering, len(panel)), _MISSING)]
    return ranked.iloc[np.union1d(chosen, farthest).astype(int)]
