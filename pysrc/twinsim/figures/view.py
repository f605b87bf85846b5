"""A study's results with scenarios numbered and methods named, for figures and the report.

Grid and tuning columns can have any name, so the rows here do not hold them. They have `scenario`,
which is a number in the `Grid`, and `variant`, which is a method at its tuning values, such as
"trimmed (trim = 0.1)". Variants and targets are under their labels.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from twinsim.figures.grid import Grid
from twinsim.figures.labels import Labels
from twinsim.figures.rows import is_among, map_distinct
from twinsim.figures.words import (
    LANGUAGES,
    TITLES,
    USUAL_MEASURES,
    abridged,
    code,
    escaped,
    listed,
    lowered,
    spelled,
)
from twinsim.measures import LEFT_OUT, OUTPUTS
from twinsim.measures.origins import NO_P_VALUE, WALD_TEST
from twinsim.results.complete import complete_rows
from twinsim.results.schema import Results
from twinsim.results.size import judged_by_size

_MOST_MAIN_MEASURES = 6  # Two measures with bootstrap errors are added even past this.
_AIM_AT_ZERO = ("bias", "relative_bias", "median_bias", "model_se_error")


class View:
    """One study's results, as they are shown.

    Attributes:
        all_rows: The summary in both languages, with three more counts of replicates. `defined`
            gave a result, `usable` went into the value, and `left_out` fell to `complete_only`.
        rows: The same with each variant once: from Python if it ran there, as that run is longer.
        variants: Their names, in the study's order.
        targets: Their names, which is [""] for a study with one unnamed target.
    """

    def __init__(self, results: Results) -> None:
        self.results = results
        self.about = results.about
        self.labels = Labels(self.about.labels)
        self.grid = Grid(results.summary, self.about, self.labels)
        self.all_rows = _with_counts(self._numbered(results.summary))
        self.variants: list[str] = list(self.all_rows["variant"].unique())
        self._in_python = set(self.all_rows.loc[self.all_rows["language"] == "python", "variant"])
        self.rows = self._in_one_language(self.all_rows)
        self.targets: list[str] = list(self.rows["target"].unique())

    # Rows

    def rows_of(self, *measures: str) -> pd.DataFrame:
        return self.rows[self.rows["measure"].isin(measures)]

    def variants_in(self, rows: pd.DataFrame) -> list[str]:
        """Return the variants that the rows hold, in the study's order."""
        present = set(rows["variant"].unique())
        return [name for name in self.variants if name in present]

    def replicates(self, scenarios: Sequence[int]) -> pd.DataFrame:
        """Return those kept replicates of a few scenarios that went into the values of `rows`."""
        is_wanted = np.isin(self._scenario_of_each_replicate, scenarios)
        kept = self._in_one_language(self._numbered(self.results.replicates[is_wanted]))
        # In the file, an output gives way to a grid column of its name, such as `df`.
        displaced = {*self.about.grid, *self.about.tuning} & set(OUTPUTS)
        kept = kept.rename(columns={f"{name}_output": name for name in displaced})
        is_used = kept["status"] == "ok"
        if self.about.complete_only:
            is_used &= complete_rows(kept)
        return kept[is_used]

    @cached_property
    def solutions(self) -> pd.DataFrame:
        """The rows of `solved`, with `setting` and `variant` for its grid and tuning columns."""
        solved = self.results.solved
        unknown = self.about.solve["name"]
        # The table lacks two columns that `_numbered` needs.
        rows = self._numbered(solved.assign(**{unknown: 0}, language="")).drop(columns="scenario")
        settings = map_distinct(solved, self.grid.factors_besides(unknown), self.labels.settings)
        return rows.assign(setting=settings)

    @cached_property
    def _scenario_of_each_replicate(self) -> np.ndarray:
        return self.grid.numbers(self.results.replicates)

    def _numbered(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return a table with `scenario` and `variant` in place of its grid and tuning columns."""
        tuning = [name for name in self.about.tuning if name in frame]
        naming = ["method", *tuning]
        # A table made elsewhere may use `language` for something else, which must be kept apart.
        if set(frame["language"].unique()) - {"", *LANGUAGES}:
            naming.append("language")

        def variant(row: dict[str, Any]) -> str:
            method = str(row.pop("method"))
            return self.labels.variant(method, row)

        variants = map_distinct(frame, naming, variant)
        rows = frame.drop(columns=[*self.about.grid, *tuning]).reset_index(drop=True)
        text = [name for name in ("language", "method", "target", "measure") if name in rows]
        rows = rows.astype(dict.fromkeys(text, str))
        if self.about.labels:
            rows["target"] = rows["target"].map(self.labels)
        return rows.assign(scenario=self.grid.numbers(frame), variant=variants)

    def _in_one_language(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame[(frame["language"] == "python") | ~frame["variant"].isin(self._in_python)]

    # Measures

    @cached_property
    def measures(self) -> list[str]:
        """The measures that have a value somewhere."""
        return list(self.rows.loc[np.isfinite(self.rows["value"]), "measure"].unique())

    @cached_property
    def own_measures(self) -> list[str]:
        """The means of numbers that the methods chose to return, such as a cost."""
        others = {*USUAL_MEASURES, *self.about.derived, *self.about.further}
        return [name for name in self.measures if name not in others]

    @cached_property
    def main_measures(self) -> list[str]:
        """The few measures that sum the study up: those in `show`, or else a choice of our own."""
        if chosen := self._with_a_value(dict.fromkeys(self.about.show)):
            return chosen
        chosen = self._with_a_value(self._main_by_default())
        room = max(_MOST_MAIN_MEASURES - len(chosen), 2)
        chosen += self._with_a_value(self.about.further)[:room]
        return [self.rescaled(name) for name in chosen]

    @cached_property
    def leading_measure(self) -> str:
        """The measure for a figure or table with room for only one, or "" if there is none."""
        preferred = self.about.show or [self.rescaled("mse"), self.rescaled("rejection")]
        candidates = [*preferred, *self.main_measures]
        return next((name for name in candidates if name in self.main_measures), "")

    def base(self, measure: str) -> str:
        """Return the measure that a derived one rescales, or else the measure itself."""
        return self.about.derived.get(measure, measure)

    def rescaled(self, measure: str) -> str:
        """Return the first derived measure that rescales this one, or else the measure itself."""
        for derived, base in self.about.derived.items():
            if base == measure and derived in self.measures:
                return derived
        return measure

    def shows(self, *measures: str) -> bool:
        """Return whether findings may speak of any of these. Without `show`, they may of all."""
        if self.about.simdesign:
            return False
        shown = {*self.about.show, *map(self.base, self.about.show)}
        return not shown or not shown.isdisjoint(measures)

    def nominal(self, measure: str) -> float:
        """Return the value that a sound method aims at, or NaN."""
        if self.about.simdesign:
            return np.nan
        if self.base(measure) in _AIM_AT_ZERO:
            return 0.0
        alpha = self.about.alpha
        rates = {"coverage": 1 - alpha, "bias_eliminated_coverage": 1 - alpha, "rejection": alpha}
        return rates.get(measure, np.nan)

    def _with_a_value(self, measures: Iterable[str]) -> list[str]:
        return [name for name in measures if name in self.measures]

    def _main_by_default(self) -> list[str]:
        if self.about.simdesign:
            return []
        if "mse" in self.measures:
            measures = ["bias", "mse", "coverage"]
        else:
            measures = ["mean", "empirical_se", "coverage", "width"]
        if self.has_tests:
            measures.append("rejection")
        return measures + self.own_measures[:2]

    # Tests

    @cached_property
    def has_tests(self) -> bool:
        """Whether a method tests, or the config asks for tests.

        That there is a rejection rate does not tell, since every interval yields one.
        """
        if self.about.simdesign or self._is_test_by_twinsim.empty:
            return False
        names_a_null = bool(self.about.null_when) or self.about.null_value is not None
        shows_rejection = "rejection" in map(self.base, self.about.show)
        return names_a_null or shows_rejection or not self._is_test_by_twinsim.all()

    @cached_property
    def null_value(self) -> str:
        """The value of the estimand under the null, as text."""
        return spelled(self.about.null_value or 0)

    @cached_property
    def tested_value(self) -> str:
        """The `null_value` if twinsim made any test from an interval or `se`, and else ""."""
        return self.null_value if self._is_test_by_twinsim.any() else ""

    @cached_property
    def judged_tests(self) -> pd.DataFrame:
        """The rejection rates, with the columns of `judged_by_size`."""
        factors = self.grid.rank_table(self.grid.factors)
        return judged_by_size(self.rows_of("rejection"), factors, self.about)

    def is_liberal(self, rows: pd.DataFrame) -> np.ndarray:
        """Return which of these rows are a size that is too high, or a power bought with one."""
        is_rate = (rows["measure"] == "rejection").to_numpy()
        if not is_rate.any():
            return is_rate
        return is_rate & is_among(rows, self.judged_tests[self.judged_tests["liberal"]])

    @cached_property
    def _is_test_by_twinsim(self) -> pd.Series:
        return self.rows_of("rejection")["note"].str.contains(NO_P_VALUE)

    # Names

    @property
    def study_title(self) -> str:
        """The study's title. One without, such as one in R alone, can get it as a label."""
        name = self.about.name
        return self.labels(name) if self.about.title in ("", name) else self.about.title

    @property
    def null_in_words(self) -> str:
        """Where the null holds, such as "shift = 0"."""
        rules = [
            self.labels.choices(rule, "or") or "every scenario" for rule in self.about.null_when
        ]
        return "; ".join(rules) or f"estimand = {self.null_value}"

    def title(self, measure: str, qualified: bool = True) -> str:
        """Return a measure's name as a heading. If `qualified`, it names any test of twinsim's."""
        title = TITLES.get(measure, measure)
        if qualified and measure == "rejection" and self.tested_value:
            title += f" ({self._name_of_twinsims_test})"
        return self.labels(measure, title)

    def markdown_title(self, measure: str, first: bool = False, qualified: bool = True) -> str:
        """Return a measure's name in Markdown, for mid-sentence unless it comes `first`."""
        if measure in self.about.labels:
            return escaped(self.title(measure))
        if measure not in TITLES:
            return code(measure)
        title = self.title(measure, qualified)
        return title if first else lowered(title)

    def name_list(self, shown: Iterable[str]) -> str:
        """Return the shown names of methods or targets in Markdown, such as "`a`, `b` and `c`"."""
        return listed(abridged([self.labels.markdown(name) for name in shown], 4))

    @cached_property
    def _name_of_twinsims_test(self) -> str:
        is_wald = self.rows_of("rejection")["note"].str.contains(WALD_TEST)
        if not is_wald.any():
            return f"test of {self.tested_value}"
        kind = "Wald" if is_wald.all() else "some by Wald"
        return f"{kind} test of {self.tested_value}"


def _with_counts(rows: pd.DataFrame) -> pd.DataFrame:
    defined = rows["reps"] - rows["undefined"] - rows["failed"]
    # A measure rests on fewer replicates where some results lack an output that it needs.
    fewer = _count_in(rows["note"], r"from ([\d,]+) of [\d,]+ defined")
    left_out = _count_in(rows["note"], rf"{LEFT_OUT} ([\d,]+) of")
    return rows.assign(
        defined=defined, usable=fewer.fillna(defined).astype(int), left_out=left_out.fillna(0)
    )


def _count_in(notes: pd.Series, pattern: str) -> pd.Series:
    """Return the count that the pattern's group finds in each note, or NaN."""
    positions, distinct = pd.factorize(notes)
    counts = pd.Series(distinct, dtype=str).str.extract(pattern)[0].str.replace(",", "")
    return counts.astype(float).iloc[positions].set_axis(notes.index)
