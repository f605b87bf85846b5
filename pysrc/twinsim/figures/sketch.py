"""What the standard figures share: choosing what fits, saying what did not, and colours."""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9
from matplotlib.ticker import MaxNLocator

from twinsim.figures.style import PALETTE
from twinsim.figures.view import View, spread
from twinsim.figures.words import code, counted, listed, title

Z = 1.96
GREY = "#555555"
# In a mapping with no lines to keep apart: plotnine draws group by group, at a cost for each.
AT_ONCE: dict[str, Any] = {"group": 0}
_COLOURS = PALETTE[:7]  # the eighth, yellow, is too faint for a line
_SHAPES = "o^sDvP"
MAX_VARIANTS = 2 * len(_COLOURS)  # each colour serves a solid and a dashed line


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
        if infinite := int(np.isinf(rows["value"]).sum()):
            self.omitted.append(counted(infinite, "infinite value"))
        rows = rows[np.isfinite(rows["value"])]
        if rows.empty:
            raise UnsuitedError("no measure has a value")
        margin = Z * rows["mcse"].where(np.isfinite(rows["mcse"]))
        low, high = rows["value"] - margin, rows["value"] + margin
        share = rows["measure"].isin(["coverage", "rejection"])
        return rows.assign(
            low=low.mask(share, low.clip(lower=0)), high=high.mask(share, high.clip(upper=1))
        )

    def first(self, rows: pd.DataFrame, column: str, limit: int) -> pd.DataFrame:
        """The rows of the first `limit` methods or targets."""
        present = set(rows[column].unique())
        order = self.view.variants if column == "variant" else self.view.targets
        names = [name for name in order if name in present]
        if dropped := names[limit:]:
            noun = "method" if column == "variant" else "target"
            many = f"{len(dropped)} of {counted(len(names), noun)}"
            self.omitted.append(listed(map(code, dropped)) if len(dropped) <= 3 else many)
        return rows[rows[column].isin(names[:limit])]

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

    def by_variant(self, plot: Any) -> list[Any]:
        """Scales under which a method looks the same in every figure."""
        present = set(plot.data["variant"])
        names = [name for name in self.view.variants if name in present]
        everyone = self.view.variants if len(self.view.variants) <= MAX_VARIANTS else names
        looks = {name: everyone.index(name) for name in names}
        longest = max(len(line) for name in names for line in wrapped(name, 36).splitlines() or " ")
        columns = min(len(names), max(1, 72 // (longest + 7)))
        common: dict[str, Any] = {
            "name": "Method",
            "limits": names,
            "labels": [wrapped(name, 36) for name in names],
        }
        colours = {name: _COLOURS[i % len(_COLOURS)] for name, i in looks.items()}
        lines = {name: "solid" if i < len(_COLOURS) else "dashed" for name, i in looks.items()}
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

    def figure(self, plot: p9.ggplot, caption: str) -> Figure:
        left_out = f" Left out: {'; '.join(self.omitted)}." if self.omitted else ""
        return Figure(plot, caption + left_out)


def ordered(values: Any, order: Iterable[str] | None = None) -> pd.Categorical:
    """Categories in the given order, or that of appearance: plotnine would sort text."""
    present = dict.fromkeys(pd.unique(np.asarray(values, dtype=object)))
    names = present if order is None else [name for name in dict.fromkeys(order) if name in present]
    return pd.Categorical(values, list(names))


def wrapped(text: str, width: int) -> str:
    """Wrapped and never cut, so that different labels stay different."""
    lines = []
    for line in text.splitlines():
        # Break between settings such as "n = 5" before breaking inside one.
        parts = [
            part.replace(" ", "\0") if len(part) < width else part for part in line.split(", ")
        ]
        lines.append(textwrap.fill(", ".join(parts), width, break_on_hyphens=False))
    return "\n".join(lines).replace("\0", " ")


def measure_panels(rows: pd.DataFrame, measures: Sequence[str]) -> pd.Categorical:
    """A panel's name for each row: its measure, over its target if there are several."""
    targets = rows["target"].unique()
    names = {
        (measure, target): wrapped(
            f"{title(measure)}\n{target}" if len(targets) > 1 else title(measure), 18
        )
        for measure in measures
        for target in targets
    }
    pairs = zip(rows["measure"], rows["target"], strict=True)
    return ordered([names[pair] for pair in pairs], names.values())


def named(rows: pd.DataFrame, measures: Sequence[str]) -> str:
    """The measures in a figure, and its target if it has one, as the start of a caption."""
    present = set(rows["measure"])
    words = [
        code(name) if title(name) == name else title(name) for name in measures if name in present
    ]
    words[1:] = [word[0].lower() + word[1:] if word[1].islower() else word for word in words[1:]]
    targets = rows["target"].unique()
    return listed(words) + (f" for {code(targets[0])}" if len(targets) == 1 and targets[0] else "")


def no_error_note(rows: pd.DataFrame) -> str:
    missing = int(rows["low"].isna().sum())
    return f" No standard error exists for {counted(missing, 'value')}." if missing else ""


def numbers(breaks: Sequence[Any]) -> list[str]:
    """Axis labels, free of rounding noise."""
    scale = max((abs(value) for value in breaks), default=0)
    clean = [0.0 if abs(value) < 1e-14 * scale else value for value in breaks]
    return [f"{value:.12g}" if abs(value) < 1e6 else f"{value:.8g}" for value in clean]


def few_breaks(limits: tuple[float, float]) -> list[float]:
    """For narrow panels: two to four breaks, clear of the edges and so of the next panel's."""
    room = 0.04 * (limits[1] - limits[0])
    low, high = limits[0] + room, limits[1] - room
    breaks = np.asarray(MaxNLocator(3, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high))
    return list(breaks[(breaks >= low) & (breaks <= high)])


def needs_log(view: View, values: pd.Series) -> bool:
    """Whether the leading measure spans so much that a linear scale would hide most of it."""
    return bool(0 < 100 * values.min() < values.max()) and "rejection" not in view.lead


def height_of_legend(rows: pd.DataFrame) -> float:
    names = rows["variant"].unique()
    return 0.3 + 0.2 * (sum(len(name) + 7 for name in names) // 70)
