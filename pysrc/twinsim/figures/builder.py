"""Choosing what fits into a standard figure, and saying in its caption what did not."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9

from twinsim.figures import origins
from twinsim.figures.balance import balanced
from twinsim.figures.intervals import HUGE, with_intervals
from twinsim.figures.layout import ordered
from twinsim.figures.legend import MOST_VARIANTS, legend_height
from twinsim.figures.style import theme
from twinsim.figures.unfolding import unfolded
from twinsim.figures.view import MANY_TARGETS, View
from twinsim.figures.words import counted, listed
from twinsim.figures.wrapping import printed
from twinsim.measures import NULL_HOLDS
from twinsim.spacing import spread


class UnsuitedError(Exception):
    """The study lacks what a figure needs. The message says what."""


@dataclass
class CaptionedPlot:
    plot: Any  # a plotnine plot, or several composed with | or /
    caption: str  # Markdown


class FigureBuilder:
    """Picks the rows for one figure, and keeps a list of all that it leaves out.

    Attributes:
        view: What describes the rows. `unfold` replaces it.
        omitted: Phrases in Markdown, which `finish` puts into the caption after "Left out:".
    """

    def __init__(self, view: View) -> None:
        self.view = view
        self.omitted: list[str] = []

    # Choosing rows

    def values(self, measures: Sequence[str], rows: pd.DataFrame | None = None) -> pd.DataFrame:
        """Return the summary's rows of these measures that can be drawn, with their intervals.

        They also get the columns `liberal` and `breaks_limit`, and an empty `part`.
        """
        rows = self.view.rows if rows is None else rows
        rows = self.drawable(rows[rows["measure"].isin(measures)], "value")
        if rows.empty:
            raise UnsuitedError("no measure has a value")
        return with_intervals(self.view, rows).assign(
            liberal=self.view.is_liberal(rows), breaks_limit=self.view.breaks_a_limit(rows), part=""
        )

    def unfold(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Make grid columns of the target and the tuning values that `x` or `facet` names.

        The grid then has only the scenarios of these rows.
        """
        view = self.view
        names = [
            name for name in (view.x, *view.about.facet) if name and name not in view.about.grid
        ]
        self.view, rows = unfolded(view, rows, names)
        return rows

    def leading_over_two_factors(self) -> pd.DataFrame:
        """Return the leading measure for one target, unfolded, if two grid columns then vary."""
        rows = self.values([self.view.leading_measure])
        if "target" not in (self.view.x, *self.view.about.facet):
            rows = self.some_targets(rows, 1)
        rows = self.unfold(rows)
        if len(self.view.grid.factors) < 2:
            raise UnsuitedError("fewer than two grid columns vary")
        return rows

    def with_size_apart(self, rows: pd.DataFrame) -> pd.DataFrame:
        """If the rejection rates are of both kinds, give each the `part` "Size" or "Power"."""
        is_rate = rows["measure"] == "rejection"
        is_size = is_rate & rows["note"].str.contains(NULL_HOLDS)
        if is_size.sum() in (0, is_rate.sum()):
            return rows
        return rows.assign(part=np.select([is_size, is_rate], ["Size", "Power"], ""))

    def drawable(self, rows: pd.DataFrame, column: str) -> pd.DataFrame:
        """Return the rows in which `column` is neither missing nor too large for an axis."""
        if huge := int((rows[column].abs() >= HUGE).sum()):
            self.omitted.append(counted(huge, "infinite or vast value"))
        return rows[rows[column].abs() < HUGE]

    def first_variants(self, rows: pd.DataFrame, limit: int = MOST_VARIANTS) -> pd.DataFrame:
        """Return the rows of at most `limit` variants."""
        variants = rows.drop_duplicates("variant")
        # Every method gets a place before any gets one for a second tuning value.
        turn = variants.groupby("method").cumcount().to_numpy()
        names = list(variants["variant"].iloc[np.argsort(turn, kind="stable")])
        return rows[rows["variant"].isin(self._first(names, limit, "method"))]

    def some_targets(self, rows: pd.DataFrame, limit: int) -> pd.DataFrame:
        """Return the rows of at most `limit` targets: the first, or of many, evenly spaced ones."""
        names = list(rows["target"].unique())
        if len(names) >= MANY_TARGETS and limit > 1:
            return rows[rows["target"].isin(self.evenly_spaced(names, limit, "targets"))]
        return rows[rows["target"].isin(self._first(names, limit, "target"))]

    def _first(self, names: list[str], limit: int, noun: str) -> list[str]:
        dropped = names[limit:]
        if len(dropped) > 3:
            self.omitted.append(f"{len(dropped)} of {counted(len(names), noun)}")
        elif dropped:
            self.omitted.append(listed(map(self.view.labels.unmarked, dropped)))
        return names[:limit]

    def evenly_spaced(self, items: Iterable[Any], limit: int, plural: str) -> list[Any]:
        """Return at most `limit` of the items. `plural` says what they are, for the caption."""
        items = list(items)
        kept = spread(items, limit)
        if len(kept) < len(items):
            self.omitted.append(
                f"all but {len(kept):,} of the {len(items):,} {plural}, evenly spaced"
            )
        return kept

    def balanced(
        self, ranks: pd.DataFrame, limit: int, plural: str, worst: int | None = None
    ) -> list[int]:
        """Return the index of at most `limit` rows of a `rank_table`, with `worst` among them."""
        ranks = ranks.loc[:, ranks.nunique() > 1]
        if len(ranks) <= limit or len(ranks.columns) < 2:
            kept = self.evenly_spaced(ranks.index, limit, plural)
            if worst is not None and worst not in kept:
                kept[np.abs(np.subtract(kept, worst)).argmin()] = worst
                self.omitted[-1] += " except that the worst is shown"
            return kept
        kept = balanced(ranks, limit, worst)
        with_worst = "" if worst is None else ", with the worst among them"
        self.omitted.append(
            f"all but {len(kept):,} of the {len(ranks):,} {plural}, a set that is balanced over "
            f"their values{with_worst}"
        )
        return kept

    def some_scenarios(self, rows: pd.DataFrame, limit: int) -> pd.DataFrame:
        """Return the rows of a balanced set of at most `limit` scenarios."""
        return rows[rows["scenario"].isin(self._scenarios(rows, limit))]

    def _scenarios(self, rows: pd.DataFrame, limit: int, worst: int | None = None) -> list[int]:
        grid = self.view.grid
        ranks = grid.rank_table(grid.factors).reindex(np.unique(rows["scenario"]))
        return self.balanced(ranks, limit, "scenarios", worst)

    def replicates(self, rows: pd.DataFrame, limit: int, worst: int | None = None) -> pd.DataFrame:
        """Return the kept replicates behind the rows, in `limit` scenarios, `worst` among them."""
        scenarios = self._scenarios(rows, limit, worst)
        kept = self.view.replicates(scenarios)
        if self.view.about.complete_only:
            self.omitted.append("replicates on which any method gave no value, as in the tables")
        return kept[kept["variant"].isin(rows["variant"]) & kept["target"].isin(rows["target"])]

    # Naming panels

    def text(self, words: str, width: int = 1000) -> str:
        """Return any name as the figure can print it, in lines of about `width` characters."""
        return printed(words, width, self.view.labels.has_formulas)

    def method_panels(self, rows: pd.DataFrame, width: int) -> pd.Categorical:
        """Return each row's variant, as the heading of a panel."""
        headings = {name: self.text(name, width) for name in self.view.variants}
        return ordered(rows["variant"].map(headings), headings.values())

    def measure_panels(
        self, rows: pd.DataFrame, by_target: bool = False, width: int = 18
    ) -> pd.Categorical:
        """Return each row's main measure, and if `by_target` its target, as a panel's heading."""
        logged = set(rows.loc[rows["log"], "measure"]) if "log" in rows else set()
        targets = rows["target"].unique()
        headings = {}
        for measure, part in product(self.view.main_measures, ("", "Size", "Power")):
            title = self.view.with_test_named(part) if part else self.view.title(measure)
            if measure in logged:
                title = f"log₁₀({title})" if " " in title else f"log₁₀ {title}"
            for target in targets:
                heading = f"{title}\n{target}" if by_target and len(targets) > 1 else title
                headings[measure, part, target] = heading
        keys = list(zip(rows["measure"], rows["part"], rows["target"], strict=True))
        used = set(keys)
        headings = {key: self.text(text, width) for key, text in headings.items() if key in used}
        return ordered([headings[key] for key in keys], headings.values())

    # Finishing

    def theme(self, height: float, width: float = 7) -> p9.theme:
        """Return the standard theme, with formulas if any label has one."""
        return theme(width, height, math=self.view.labels.has_formulas)

    def theme_for_lines(self, rows: pd.DataFrame, height: float) -> p9.theme:
        """Return the theme with room for a legend of methods, whose keys can show dashes."""
        return self.theme(height + legend_height(rows)) + p9.theme(legend_key_width=24)

    def finish(self, plot: p9.ggplot, caption: str) -> CaptionedPlot:
        """Add to the caption whose tests and intervals are drawn, and what is left out."""
        if isinstance(plot.data, pd.DataFrame) and {"note", "variant"} <= set(plot.data):
            caption += origins.explanation(self.view, plot.data)
        if self.omitted:
            caption += f" Left out: {'; '.join(self.omitted)}."
        return CaptionedPlot(plot, caption)
