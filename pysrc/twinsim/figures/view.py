"""A study's results with scenarios numbered and methods named, for figures and the report.

Grid and tuning columns can have any name, so they are kept apart from the columns used here.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from twinsim.figures.labels import Labels
from twinsim.figures.words import (
    LANGUAGES,
    MEASURES,
    TITLES,
    code,
    escaped,
    few,
    label,
    listed,
    lowered,
)
from twinsim.measures import LEFT_OUT, OUTPUTS
from twinsim.measures.origins import NO_P_VALUE, WALD_TEST
from twinsim.results.complete import complete_rows
from twinsim.results.schema import Results

_MOST_IN_HEADLINE = 6
_AIM_AT_ZERO = ("bias", "relative_bias", "median_bias", "model_se_error")


class View:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.about = results.about
        self.labels = Labels(self.about.labels)
        summary = results.summary
        keys = pd.Index(_per_group(summary, self.about.grid, _key))
        first = ~keys.duplicated()
        #: Grid values; the index is the scenario's number.
        self.scenarios = summary.loc[first, self.about.grid].reset_index(drop=True)
        # Parquet holds a column of mixed types, such as [0.5, auto], as text.
        mixed = [name for name in self.about.grid if self.scenarios[name].dtype == object]
        stored = _per_group(self.scenarios.astype(dict.fromkeys(mixed, str)), self.about.grid, _key)
        self._numbers = {key: i for each in (stored, keys[first]) for i, key in enumerate(each)}
        #: The summary, with `scenario` and `variant` in place of grid and tuning columns.
        #: Variants and targets are under their labels.
        self.both = self._numbered(summary)
        self.both["defined"] = self.both["reps"] - self.both["undefined"] - self.both["failed"]
        # A measure rests on fewer replicates where some results lack an output that it needs.
        fewer = _count_in(self.both["note"], r"from ([\d,]+) of [\d,]+ defined")
        self.both["usable"] = fewer.fillna(self.both["defined"]).astype(int)
        self.both["left_out"] = _count_in(self.both["note"], rf"{LEFT_OUT} ([\d,]+) of").fillna(0)
        self.variants: list[str] = list(self.both["variant"].unique())
        self._in_python = set(self.both.loc[self.both["language"] == "python", "variant"])
        #: Each method once: from Python where it ran there, as that is the longer run.
        self.rows = self._in_one_language(self.both)
        self.targets: list[str] = list(self.rows["target"].unique())
        #: The grid columns that take more than one value.
        self.factors = [name for name in self.about.grid if len(self.levels(name)) > 1]

    def _scenario_numbers(self, frame: pd.DataFrame) -> np.ndarray:
        numbers = _per_group(frame, self.about.grid, lambda row: self._numbers.get(_key(row), -1))
        return numbers.astype(int)

    def _numbered(self, frame: pd.DataFrame) -> pd.DataFrame:
        tuning = [name for name in self.about.tuning if name in frame]
        # A table made elsewhere may use `language` for something else, which must be kept apart.
        foreign = ["language"] * bool(set(frame["language"].unique()) - {"", *LANGUAGES})
        variants = _per_group(
            frame,
            ["method", *tuning, *foreign],
            lambda row: self.labels.variant(str(row.pop("method")), row),
        )
        rest = frame.drop(columns=[*self.about.grid, *tuning]).reset_index(drop=True)
        text = [name for name in ("language", "method", "target", "measure") if name in rest]
        rest = rest.astype(dict.fromkeys(text, str))
        if self.about.labels:
            rest["target"] = rest["target"].map(self.labels)
        return rest.assign(scenario=self._scenario_numbers(frame), variant=variants)

    def _in_one_language(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame[(frame["language"] == "python") | ~frame["variant"].isin(self._in_python)]

    @cached_property
    def _scenario_of_replicate(self) -> np.ndarray:
        return self._scenario_numbers(self.results.replicates)

    def replicates(self, scenarios: Sequence[int]) -> pd.DataFrame:
        """The kept replicates of a few scenarios that the measures use, each method once."""
        wanted = np.isin(self._scenario_of_replicate, scenarios)
        kept = self._in_one_language(self._numbered(self.results.replicates[wanted]))
        # In the file, an output gives way to a grid column of its name, such as `df`.
        taken = {*self.about.grid, *self.about.tuning} & set(OUTPUTS)
        kept = kept.rename(columns={f"{name}_output": name for name in taken})
        used = kept["status"] == "ok"
        return kept[used & complete_rows(kept) if self.about.complete_only else used]

    @cached_property
    def solutions(self) -> pd.DataFrame:
        """The rows of `solved`, with `setting` and `variant` for its grid and tuning columns."""
        solved, name = self.results.solved, self.about.solve["name"]
        rows = self._numbered(solved.assign(**{name: 0}, language="")).drop(columns="scenario")
        return rows.assign(setting=_per_group(solved, self.others(name), self.labels.settings))

    def levels(self, name: str) -> list[Any]:
        """A grid column's values: numbers in rising order, others in the config's."""
        return self._factorized[name][1]

    def ranks(self, name: str) -> np.ndarray:
        """For each scenario, the place of its value among `levels`."""
        return self._factorized[name][0]

    def is_numeric(self, name: str) -> bool:
        return self._factorized[name][2]

    @cached_property
    def _factorized(self) -> dict[str, tuple[np.ndarray, list[Any], bool]]:
        found = {}
        for name in self.about.grid:
            column = self.scenarios[name]
            numeric = column.dtype.kind in "iuf" and bool(np.isfinite(column).all())
            ranks, levels = pd.factorize(column, sort=numeric, use_na_sentinel=False)
            found[name] = ranks, levels.tolist(), numeric
        return found

    def describe(self, names: Sequence[str] | None = None, separator: str = ", ") -> pd.Series:
        """For each scenario, its values of the grid columns `names`; by default, of all factors."""
        columns = list(self.factors if names is None else names)
        settings = partial(self.labels.settings, separator=separator)
        return pd.Series(_per_group(self.scenarios, columns, settings))

    def others(self, factor: str) -> list[str]:
        return [name for name in self.factors if name != factor]

    @cached_property
    def axis(self) -> str:
        """The factor to plot along: by default the one with most values, numbers before text."""
        if self.about.x in self.factors:
            return self.about.x
        return max(self.factors, key=lambda name: len(self.levels(name)) + self.is_numeric(name))

    @cached_property
    def measures(self) -> list[str]:
        """Those with a value somewhere."""
        return list(self.rows.loc[np.isfinite(self.rows["value"]), "measure"].unique())

    @cached_property
    def own_measures(self) -> list[str]:
        """The means of numbers that the methods chose to return, such as a cost."""
        others = {*MEASURES, *self.about.derived, *self.about.further}
        return [name for name in self.measures if name not in others]

    @cached_property
    def headline(self) -> list[str]:
        """The few measures that sum the study up. A rescaled one stands in for its base."""
        if chosen := [name for name in dict.fromkeys(self.about.show) if name in self.measures]:
            return chosen
        wanted = ["bias", "mse"] if "mse" in self.measures else ["mean", "empirical_se"]
        wanted += ["coverage"] if "mse" in self.measures else ["coverage", "width"]
        wanted += ["rejection"] * self.has_tests + self.own_measures[:2]
        wanted = [] if self.about.simdesign else [name for name in wanted if name in self.measures]
        further = [name for name in self.about.further if name in self.measures]
        wanted += further[: max(_MOST_IN_HEADLINE - len(wanted), 2)]
        return [self.rescaled(name) for name in wanted]

    @cached_property
    def lead(self) -> list[str]:
        """The one measure for a figure or table with room for only one; empty if there is none."""
        best = self.about.show or [self.rescaled("mse"), self.rescaled("rejection")]
        return ([name for name in best if name in self.headline] or self.headline)[:1]

    @cached_property
    def has_tests(self) -> bool:
        """Whether a method tests or the config asks for tests; any interval yields a rate."""
        if self.about.simdesign:
            return False
        declared = bool(self.about.null_when) or self.about.null_value is not None
        declared |= "rejection" in map(self.base, self.about.show)
        return not self._from_intervals.all() or (declared and not self._from_intervals.empty)

    @cached_property
    def _from_intervals(self) -> pd.Series:
        return self.of("rejection")["note"].str.contains(NO_P_VALUE)

    @cached_property
    def tested_value(self) -> str:
        """The value that tests from an interval or `se` test, or "" if there are none."""
        return label(self.about.null_value or 0) * bool(self._from_intervals.any())

    @property
    def null(self) -> str:
        """Where the null holds, such as "shift = 0"."""
        rules = [
            ", ".join(
                f"{self.labels(name)} = {listed(map(self.labels.value, values), 'or')}"
                for name, values in rule.items()
            )
            for rule in self.about.null_when
        ]
        by_estimand = f"estimand = {label(self.about.null_value or 0)}"
        return "; ".join(rule or "every scenario" for rule in rules) or by_estimand

    @property
    def study_title(self) -> str:
        """A study with no title of its own, such as one in R alone, can get one as a label."""
        name = self.about.name
        return self.labels(name) if self.about.title in ("", name) else self.about.title

    def title(self, measure: str, qualified: bool = True) -> str:
        """A measure's name as a heading. If `qualified`, it names any test that twinsim made."""
        title = TITLES.get(measure, measure)
        if qualified and measure == "rejection" and self.tested_value:
            title += f" ({self._test_made})"
        return self.labels(measure, title)

    @cached_property
    def _test_made(self) -> str:
        """The test that twinsim made for the methods that gave none, for a title."""
        is_wald = self.of("rejection")["note"].str.contains(WALD_TEST)
        if not is_wald.any():
            return f"test of {self.tested_value}"
        return f"{'Wald' if is_wald.all() else 'some by Wald'} test of {self.tested_value}"

    def said(self, measure: str, first: bool = False, qualified: bool = True) -> str:
        """A measure's name in Markdown, for the middle of a sentence unless it comes `first`."""
        if measure in self.about.labels:
            return escaped(self.title(measure))
        if measure not in TITLES:
            return code(measure)
        title = self.title(measure, qualified)
        return title if first else lowered(title)

    def names(self, shown: Iterable[str], limit: int = 4) -> str:
        """Methods, targets or columns under their shown names, as a list in Markdown."""
        return listed(few([self.labels.said(name) for name in shown], limit))

    def variants_in(self, rows: pd.DataFrame) -> list[str]:
        """In the study's order."""
        present = set(rows["variant"].unique())
        return [name for name in self.variants if name in present]

    def base(self, measure: str) -> str:
        """The measure that a derived one rescales, or else itself."""
        return self.about.derived.get(measure, measure)

    def shows(self, *measures: str) -> bool:
        """Whether findings may speak of any of these: of all, unless the config chooses."""
        shown = {*self.about.show, *map(self.base, self.about.show)}
        return not self.about.simdesign and (not shown or not shown.isdisjoint(measures))

    def rescaled(self, base: str) -> str:
        derived = (name for name, of in self.about.derived.items() if of == base)
        return next((name for name in derived if name in self.measures), base)

    def nominal(self, measure: str) -> float:
        """The value that a sound method aims at, or NaN."""
        if self.about.simdesign:
            return np.nan
        if self.base(measure) in _AIM_AT_ZERO:
            return 0.0
        alpha = self.about.alpha
        rates = {"coverage": 1 - alpha, "bias_eliminated_coverage": 1 - alpha, "rejection": alpha}
        return rates.get(measure, np.nan)

    def of(self, *measures: str) -> pd.DataFrame:
        return self.rows[self.rows["measure"].isin(measures)]


def spread(items: Sequence[Any] | np.ndarray, limit: int) -> list[Any]:
    """At most `limit` items, evenly spaced from the first to the last."""
    places = np.linspace(0, len(items) - 1, min(max(limit, 1), len(items))).round().astype(int)
    return [items[place] for place in places]


def _count_in(notes: pd.Series, pattern: str) -> pd.Series:
    """The count that each note gives, or NaN."""
    where, texts = pd.factorize(notes)
    counts = pd.Series(texts, dtype=str).str.extract(pattern)[0].str.replace(",", "")
    return counts.astype(float).iloc[where].set_axis(notes.index)


def _key(row: dict[str, Any]) -> str:
    # By label, as one table may hold as 5.0, or as a category, what another holds as 5.
    return "\x1f".join(map(label, row.values()))


def _per_group(
    frame: pd.DataFrame, columns: list[str], function: Callable[[dict[str, Any]], Any]
) -> np.ndarray:
    """`function` of each row's values in `columns`, called once for each distinct row."""
    if not columns:
        return np.full(len(frame), function({}), dtype=object)
    groups = frame.groupby(columns, sort=False, dropna=False, observed=True).ngroup()
    groups = pd.factorize(groups)[0]  # numbered in order of appearance
    first = frame[columns].iloc[np.flatnonzero(~pd.Series(groups).duplicated())]
    return np.array([function(row) for row in first.to_dict("records")], dtype=object)[groups]
