"""What the standard figures share: choosing what fits, saying what did not, and colours."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9
from matplotlib.ticker import MaxNLocator

from twinsim.config import label_math
from twinsim.figures import origins
from twinsim.figures.size import is_liberal
from twinsim.figures.style import DASHES, PALETTE, theme
from twinsim.figures.view import View, spread
from twinsim.figures.words import MEASURES, counted, listed
from twinsim.figures.wrapping import wrapped

Z = 1.96
HUGE = 1e100  # a diverged fit can give more, and choosing axis breaks then overflows
GREY = "#555555"
# For a layer with no lines to keep apart: plotnine draws group by group, at a cost for each.
# A layer that may have no rows must take this itself, and not in its mapping.
AT_ONCE: dict[str, Any] = {"group": 0}
_COLOURS = PALETTE[:7]  # the eighth, yellow, is too faint for a line
_SHAPES = "o^sDvP"
MAX_VARIANTS = 2 * len(_COLOURS)  # each colour serves twice, with another line and shape
_LEGEND_WIDTH = 28  # characters in a line of a method's name
_SHARES = ("coverage", "bias_eliminated_coverage", "rejection", "undefined")
_NEVER_NEGATIVE = ("mse", "rmse", "variance", "empirical_se", "model_se", "width")


class UnsuitedError(Exception):
    """The study lacks what a figure needs; the message says what."""


@dataclass
class Figure:
    plot: p9.ggplot
    caption: str  # Markdown


class Sketch:
    """A figure in the making, which keeps note of all that it leaves out."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.omitted: list[str] = []

    def values(self, measures: Sequence[str], rows: pd.DataFrame | None = None) -> pd.DataFrame:
        """Summary rows that can be drawn, with the ends of their 95% intervals."""
        rows = self.view.rows if rows is None else rows
        rows = rows[rows["measure"].isin(measures)]
        rows = self.drawable(rows, "value")
        if rows.empty:
            raise UnsuitedError("no measure has a value")
        margin = Z * rows["mcse"].where(rows["mcse"] < HUGE)
        rows = rows.assign(share=_is_share(rows))
        positive = rows["measure"].map(self.view.base).isin(_NEVER_NEGATIVE) & (rows["value"] >= 0)
        rows = rows.assign(
            floor=np.where(rows["share"] | positive, 0, -np.inf),
            ceiling=np.where(rows["share"], 1, np.inf),
        )
        return with_interval(rows, margin)

    def text(self, words: str, width: int = 1000) -> str:
        """Any name as a figure can print it, in lines of about `width` characters."""
        lines = wrapped(words, width)
        if not self.view.labels.has_formulas:
            return lines
        return label_math.converted(
            lines, lambda text: text.replace("$", r"\$"), label_math.mathtext
        )

    def theme(self, width: float = 7, height: float = 4.2) -> p9.theme:
        return theme(width, height, math=self.view.labels.has_formulas)

    def drawable(self, rows: pd.DataFrame, column: str) -> pd.DataFrame:
        if huge := int((rows[column].abs() >= HUGE).sum()):
            self.omitted.append(counted(huge, "infinite or vast value"))
        return rows[rows[column].abs() < HUGE]

    def first(self, rows: pd.DataFrame, column: str, limit: int) -> pd.DataFrame:
        """The rows of the first `limit` methods or targets."""
        firsts = rows.drop_duplicates(column)
        # Every method gets a place before any gets one for a second tuning value.
        turn = firsts.groupby("method").cumcount() * (column == "variant")
        names = list(firsts[column].iloc[np.argsort(turn.to_numpy(), kind="stable")])
        if dropped := names[limit:]:
            noun = "method" if column == "variant" else "target"
            many = f"{len(dropped)} of {counted(len(names), noun)}"
            self.omitted.append(self.view.names(dropped) if len(dropped) <= 3 else many)
        return rows[rows[column].isin(names[:limit])]

    def columns(self, factors: Iterable[str]) -> str:
        """Grid columns, for a caption."""
        return listed(self.view.labels.said(self.view.labels(name)) for name in factors)

    def some(self, items: Iterable[Any], limit: int, noun: str = "scenarios") -> list[Any]:
        """At most `limit` of the items, evenly spaced."""
        items = list(items)
        kept = spread(items, limit)
        if len(kept) < len(items):
            self.omitted.append(
                f"all but {len(kept):,} of the {len(items):,} {noun}, evenly spaced"
            )
        return kept

    def some_scenarios(self, rows: pd.DataFrame, limit: int) -> list[int]:
        return self.some(np.unique(rows["scenario"]), limit)

    def replicates(self, rows: pd.DataFrame, limit: int, worst: int | None = None) -> pd.DataFrame:
        """The kept replicates behind the rows, in `limit` scenarios, `worst` among them."""
        scenarios = self.some_scenarios(rows, limit)
        if worst is not None and worst not in scenarios:
            scenarios[np.abs(np.subtract(scenarios, worst)).argmin()] = worst
            self.omitted[-1] += " except that the worst is shown"
        kept = self.view.replicates(scenarios)
        if self.view.about.complete_only:
            self.omitted.append("replicates on which any method gave no value, as in the tables")
        return kept[kept["variant"].isin(rows["variant"]) & kept["target"].isin(rows["target"])]

    def method_panels(self, rows: pd.DataFrame, width: int) -> pd.Categorical:
        """A panel's name for each row: its method."""
        names = {name: self.text(name, width) for name in self.view.variants}
        return ordered(rows["variant"].map(names), names.values())

    def in_panels(
        self, rows: pd.DataFrame, names: pd.Series, limit: int, noun: str, width: int
    ) -> pd.DataFrame:
        """The rows of at most `limit` of the names, each with its name as `panel`."""
        kept = {name: self.text(name, width) for name in self.some(names.unique(), limit, noun)}
        rows = rows.assign(panel=names.map(kept)).dropna(subset="panel")
        return rows.assign(panel=ordered(rows["panel"]))

    def by_variant(self, plot: Any) -> list[Any]:
        """Scales under which a method looks the same in every figure."""
        names = self.view.variants_in(plot.data)
        everyone = self.view.variants if len(self.view.variants) <= MAX_VARIANTS else names
        looks = {name: everyone.index(name) for name in names}
        columns = _legend_columns(names)
        common: dict[str, Any] = {
            "name": "Method",
            "limits": names,
            "labels": [self.text(name, _LEGEND_WIDTH) for name in names],
        }
        colours = {name: _COLOURS[i % len(_COLOURS)] for name, i in looks.items()}
        lines = {name: DASHES[i % len(DASHES)] for name, i in looks.items()}
        shapes = {name: _SHAPES[i % len(_SHAPES)] for name, i in looks.items()}
        used = {"color", *(name for layer in plot.layers for name in layer.geom.mapping)}
        mapped = [name for name in ("color", "linetype", "shape") if name in used]
        return [
            p9.scale_color_manual(colours, **common),
            p9.scale_fill_manual(colours, guide=None, **common),
            p9.scale_linetype_manual(lines, **common),
            p9.scale_shape_manual(shapes, **common),
            p9.guides(**{name: p9.guide_legend(ncol=columns) for name in mapped}),
        ]

    def look(self, rows: pd.DataFrame, height: float, width: float = 7) -> p9.theme:
        """The theme of a figure with a legend of methods, whose keys are long enough for dashes."""
        return self.theme(width, height + height_of_legend(rows)) + p9.theme(legend_key_width=24)

    def figure(self, plot: p9.ggplot, caption: str) -> Figure:
        """Finish the caption: whose tests and intervals are drawn, and what is left out."""
        if isinstance(plot.data, pd.DataFrame) and {"note", "variant"} <= set(plot.data):
            caption += origins.explanation(self.view, plot.data)
        left_out = f" Left out: {'; '.join(self.omitted)}." if self.omitted else ""
        return Figure(plot, caption + left_out)


def ordered(values: Any, order: Iterable[str] | None = None) -> pd.Categorical:
    """Categories in the given order, or that of appearance: plotnine would sort text."""
    present = dict.fromkeys(pd.unique(np.asarray(values, dtype=object)))
    names = present if order is None else [name for name in dict.fromkeys(order) if name in present]
    return pd.Categorical(values, list(names))


def arranged(panels: int, most: int = 3) -> tuple[int, int]:
    """How many panels go across, and how many down. Four make a square."""
    across = 2 if panels == 4 else min(panels, most)
    return across, math.ceil(panels / across)


def with_interval(rows: pd.DataFrame, margin: pd.Series) -> pd.DataFrame:
    """With `low` and `high`, which stay within what the measure can be."""
    return rows.assign(
        low=np.maximum(rows["value"] - margin, rows["floor"]),
        high=np.minimum(rows["value"] + margin, rows["ceiling"]),
    )


def _is_share(rows: pd.DataFrame) -> pd.Series:
    """The known proportions, and any measure whose errors show it to be a mean of 0s and 1s."""
    value, count = rows["value"], rows["usable"]
    variance = value * (1 - value)
    implied = variance / rows["mcse"] ** 2
    binomial = (variance == 0) | ((variance > 0) & ((implied - count).abs() < 1.001))
    is_own = ~rows["measure"].isin(MEASURES)
    return rows["measure"].isin(_SHARES) | (binomial & is_own).groupby(rows["measure"]).transform(
        "all"
    )


def measure_panels(sketch: Sketch, rows: pd.DataFrame, measures: Sequence[str]) -> pd.Categorical:
    """A panel's name for each row: its measure, over its target if there are several."""
    view, targets = sketch.view, rows["target"].unique()
    logs = set(rows.loc[rows["log"], "measure"]) if "log" in rows else ()

    def title(measure: str) -> str:
        name = view.title(measure)
        return name if measure not in logs else f"log₁₀({name})" if " " in name else f"log₁₀ {name}"

    names = {
        (measure, target): sketch.text(title(measure) + f"\n{target}" * (len(targets) > 1), 18)
        for measure in measures
        for target in targets
    }
    pairs = zip(rows["measure"], rows["target"], strict=True)
    return ordered([names[pair] for pair in pairs], names.values())


def named(view: View, rows: pd.DataFrame, measures: Sequence[str]) -> str:
    """The measures in a figure, and its target if it has one, as the start of a caption."""
    present = set(rows["measure"])
    words = [
        view.said(name, first=i == 0)
        for i, name in enumerate(filter(present.__contains__, measures))
    ]
    targets = rows["target"].unique()
    target = f" for {view.labels.said(targets[0])}" if len(targets) == 1 and targets[0] else ""
    return listed(words) + target


def of_methods(view: View, rows: pd.DataFrame) -> str:
    """The methods in a figure, for its caption."""
    names = view.variants_in(rows)
    return view.names(names) if len(names) <= 4 else f"{len(names)} methods"


def points(view: View, rows: pd.DataFrame, size: float) -> tuple[list[Any], str]:
    """The layers that mark each value, and what the caption must say of them."""
    liberal = is_liberal(view, rows)
    layers = [p9.geom_point(p9.aes(shape="variant", fill="variant", **AT_ONCE), rows, size=size)]
    if not liberal.any():
        return layers, ""
    open_marks = p9.geom_point(
        p9.aes(shape="variant"), rows[liberal], fill="white", size=1.3 * size, show_legend=False
    )
    return [*layers, open_marks], (
        " Open marks are tests that reject a true null too often at those settings, "
        "so that their power is not comparable."
    )


def liberal_note(view: View, rows: pd.DataFrame) -> str:
    """For a figure with no marks to leave open."""
    names = rows.loc[is_liberal(view, rows), "variant"].unique()
    if not len(names):
        return ""
    who = listed(map(view.labels.said, names))
    return f" In places, the power of {who} comes of rejecting a true null too often."


def no_error_note(rows: pd.DataFrame) -> str:
    missing = int(rows["low"].isna().sum())
    return f" No standard error exists for {counted(missing, 'value')}." if missing else ""


def numbers(breaks: Sequence[Any]) -> list[str]:
    """Axis labels, free of rounding noise."""
    scale = max((abs(value) for value in breaks), default=0)
    clean = [0.0 if abs(value) < 1e-14 * scale else value for value in breaks]
    return [f"{value:.12g}" if abs(value) < 1e6 else f"{value:.8g}" for value in clean]


def few_breaks(limits: tuple[float, float]) -> list[float]:
    """For narrow panels: a few breaks, clear of the edges and so of the next panel's."""
    room = 0.04 * (limits[1] - limits[0])
    low, high = limits[0] + room, limits[1] - room
    breaks = np.asarray(MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(low, high))
    return list(breaks[(breaks >= low) & (breaks <= high)])


def needs_log(view: View, rows: pd.DataFrame) -> bool:
    """Whether the rows of a measure span so much that a linear scale would hide most of them."""
    aimless = np.isnan(view.nominal(rows["measure"].iloc[0]))
    return bool(aimless and 0 < 100 * rows["value"].min() < rows["value"].max())


def logged(view: View, rows: pd.DataFrame) -> pd.DataFrame:
    """Take logarithms of the measures that need it: panels cannot each have their own scale."""
    wide = [name for name, each in rows.groupby("measure") if needs_log(view, each)]
    log = rows["measure"].isin(wide)
    value = np.log10(rows["value"].where(log))
    mcse = (rows["mcse"] / rows["value"] / np.log(10)).where(rows["low"].notna())
    exact = np.log10(rows["exact"].where(rows["exact"] > 0))
    columns: dict[str, Any] = {"value": value, "mcse": mcse, "exact": exact}
    columns |= {"floor": -np.inf, "ceiling": np.log10(rows["ceiling"])}
    rows = rows.assign(
        log=log, **{name: rows[name].mask(log, new) for name, new in columns.items()}
    )
    return with_interval(rows, Z * rows["mcse"].where(rows["low"].notna()))


def _legend_columns(names: Sequence[str]) -> int:
    longest = min(_LEGEND_WIDTH, max(map(label_math.length, names)))
    return min(len(names), 80 // (longest + 8))


def height_of_legend(rows: pd.DataFrame) -> float:
    names = list(rows["variant"].unique())
    each = 0.2 + extra_height(wrapped(name, _LEGEND_WIDTH) for name in names)
    return 0.1 + each * math.ceil(len(names) / _legend_columns(names))


def extra_height(labels: Iterable[str]) -> float:
    """The inches that the tallest label needs beyond its first line."""
    return 0.15 * max(label.count("\n") for label in set(labels))
