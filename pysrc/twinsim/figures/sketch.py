"""What the standard figures share: choosing what fits, saying what did not, and colours."""

import re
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
HUGE = 1e100  # a diverged fit can give more, and choosing axis breaks then overflows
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
        rows = self.drawable(rows, "value")
        if rows.empty:
            raise UnsuitedError("no measure has a value")
        margin = Z * rows["mcse"].where(rows["mcse"] < HUGE)
        low, high = rows["value"] - margin, rows["value"] + margin
        share = rows["measure"].isin(["coverage", "rejection"])
        return rows.assign(
            low=low.mask(share | (rows["measure"] == "mse"), low.clip(lower=0)),
            high=high.mask(share, high.clip(upper=1)),
        )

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
        columns = min(len(names), max(1, 80 // (longest + 6)))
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
        parts = re.split(r"(?<=,) | (?=\()", line)
        parts = [part.replace(" ", "\0") if len(part) <= width else part for part in parts]
        lines.append(textwrap.fill(" ".join(parts), width, break_on_hyphens=False))
    return "\n".join(lines).replace("\0", " ")


def measure_panels(view: View, rows: pd.DataFrame, measures: Sequence[str]) -> pd.Categorical:
    """A panel's name for each row: its measure, over its target if there are several."""
    targets = rows["target"].unique()
    logs = set(rows.loc[rows["log"], "measure"]) if "log" in rows else ()
    names = {
        (measure, target): wrapped(
            "log₁₀ " * (measure in logs) + view.title(measure) + f"\n{target}" * (len(targets) > 1),
            18,
        )
        for measure in measures
        for target in targets
    }
    pairs = zip(rows["measure"], rows["target"], strict=True)
    return ordered([names[pair] for pair in pairs], names.values())


def named(view: View, rows: pd.DataFrame, measures: Sequence[str]) -> str:
    """The measures in a figure, and its target if it has one, as the start of a caption."""
    present = set(rows["measure"])
    words = [
        code(name) if title(name) == name else view.title(name)
        for name in measures
        if name in present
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
    columns = {"value": value, "mcse": mcse, "exact": exact}
    columns |= {"low": value - Z * mcse, "high": value + Z * mcse}
    return rows.assign(
        log=log, **{name: rows[name].mask(log, new) for name, new in columns.items()}
    )


def height_of_legend(rows: pd.DataFrame) -> float:
    names = rows["variant"].unique()
    return 0.3 + 0.2 * (sum(len(name) + 7 for name in names) // 70)
