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
from twinsim.measures import (
    LEFT_OUT,
    MIXES_NULLS,
    OUTPUTS,
    OVER_COMPONENTS,
    PAIRED_WITH,
    RATES_BY_NULL,
)
from twinsim.measures.origins import NO_P_VALUE, WALD_TEST
from twinsim.names import difference_name
from twinsim.results.complete import complete_rows
from twinsim.results.schema import Results
from twinsim.results.significance import side_of_nominal
from twinsim.results.size import judged_by_size

_MOST_MAIN_MEASURES = 6  # Two measures with bootstrap errors are added even past this.
MANY_TARGETS = 7  # So many are taken for the points of a curve, or the parts of a vector.
_MOST_NAMES = 4  # in a list
_AIM_AT_ZERO = ("bias", "relative_bias", "median_bias", "model_se_error")


class View:
    """One study's results, as they are shown.

    Attributes:
        all_rows: The summary in both languages, with three more counts of replicates. `defined`
            gave a result, `usable` went into the value, and `left_out` fell to `complete_only`.
        rows: The same with each variant once: from Python if it ran there, as that run is longer.
        variants: Their names, in the study's order.
        targets: Their names, which is [""] for a study with one unnamed target.
        tuning_of: Each variant's method, and its tuning values. One that it lacks is null.
        unit: What the `grid` numbers. It is "scenario", unless `unfolding` has made this view.
        target_column: The grid column that `unfolding` has made of the targets, or "".
    """

    def __init__(self, results: Results) -> None:
        self.results = results
        self.about = results.about
        self.labels = Labels(self.about.labels)
        self.grid = Grid(results.summary, self.about, self.labels)
        self.unit = "scenario"
        self.target_column = ""
        self.tuning_of: dict[str, tuple[str, dict[str, Any]]] = {}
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

    def own_number(self, kept: pd.DataFrame, name: str) -> pd.Series:
        """Return a number of the methods' own from some `replicates`, with NaN if it is absent."""
        is_displaced = name in self.about.grid or name in self.about.tuning
        column = f"{name}_output" if is_displaced else name
        return kept.reindex(columns=[column])[column].astype(float)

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
            name = self.labels.variant(method, row)
            self.tuning_of.setdefault(name, (method, row))
            return name

        variants = map_distinct(frame, naming, variant)
        rows = frame.drop(columns=[*self.about.grid, *tuning]).reset_index(drop=True)
        text = [name for name in ("language", "method", "target", "measure") if name in rows]
        rows = rows.astype(dict.fromkeys(text, str))
        if self.about.labels:
            rows["target"] = rows["target"].map(self.labels)
        return rows.assign(scenario=self.grid.numbers(frame), variant=variants)

    def _in_one_language(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame[(frame["language"] == "python") | ~frame["variant"].isin(self._in_python)]

    @cached_property
    def x(self) -> str | None:
        """The config's `x`, or else "target" if the targets outnumber every column's values."""
        if self.about.x or "target" in self.about.facet:
            return self.about.x
        most_values = max((len(self.grid.levels(name)) for name in self.grid.factors), default=0)
        is_curve = len(self.targets) >= MANY_TARGETS and len(self.targets) > most_values
        return "target" if is_curve else None

    # Measures

    @cached_property
    def measures(self) -> list[str]:
        """The measures that have a value somewhere."""
        return list(self.rows.loc[np.isfinite(self.rows["value"]), "measure"].unique())

    @cached_property
    def own_measures(self) -> list[str]:
        """The means of numbers that the methods chose to return, such as a cost."""
        others = {*USUAL_MEASURES, *self.about.derived, *self.about.further}
        others |= {*self.differences.values(), *self.parts_of_error}
        return [name for name in self.measures if name not in others]

    @cached_property
    def differences(self) -> dict[str, str]:
        """For the measures under `better` that have one, the name of their paired difference."""
        names = {name: difference_name(name) for name in self.about.better}
        return {base: name for base, name in names.items() if self._has_note(name, PAIRED_WITH)}

    @cached_property
    def parts_of_error(self) -> list[str]:
        """The measures into which a vector's MSE is split, if it is."""
        is_split = self._has_note("squared_bias", OVER_COMPONENTS)
        return ["squared_bias", "variance"] if is_split else []

    @cached_property
    def main_measures(self) -> list[str]:
        """The few measures that sum the study up: those in `show`, or else a choice of our own."""
        if chosen := self._with_a_value(self._with_rates_by_null(self.about.show)):
            return chosen
        chosen = self._with_a_value(self._with_rates_by_null(self._main_by_default()))
        room = max(_MOST_MAIN_MEASURES - len(chosen), 2)
        known = {*chosen, *self.differences.values()}
        further = self._with_a_value(name for name in self.about.further if name not in known)
        chosen += further[:room]
        rescaled = (name if name in self._named else self.rescaled(name) for name in chosen)
        return list(dict.fromkeys(rescaled))

    @cached_property
    def leading_measure(self) -> str:
        """The measure for a figure or table with room for only one, or "" if there is none."""
        usual = [self.rescaled("mse"), self.rescaled("rejection"), *self._named]
        candidates = [*([] if self.about.show else usual), *self.main_measures]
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
        if measure in self.nominals:
            return self.nominals[measure]
        if measure in self.differences.values():
            return 0.0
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
            return self._named
        if "mse" in self.measures:
            curve = ["mean"] if self.x == "target" else []
            measures = [*curve, "bias", *self.parts_of_error, "mse", "coverage"]
        else:
            measures = ["mean", "empirical_se", "coverage", "width"]
        if self.has_tests:
            measures.append("rejection")
        return measures + (self._named or self.own_measures[:2])

    def _with_rates_by_null(self, measures: Iterable[str]) -> list[str]:
        """Put two rates in the place of a rejection rate that mixes true and false nulls."""
        expanded = []
        for name in measures:
            is_mixed = name == "rejection" and self._mixes_nulls
            if not is_mixed or len(self.judged_tests):  # Other targets may be single numbers.
                expanded.append(name)
            if is_mixed:
                expanded += RATES_BY_NULL
        return list(dict.fromkeys(expanded))

    def _has_note(self, measure: str, phrase: str) -> bool:
        return bool(self.rows_of(measure)["note"].str.contains(phrase, regex=False).any())

    # What the config's `nominal` and `better` ask

    @cached_property
    def nominals(self) -> dict[str, float]:
        """The config's `nominal`. A vector's true nulls should be rejected at the rate `alpha`."""
        implied = {"rejection_of_nulls": self.about.alpha} if self._judges_rates_by_null else {}
        return implied | self.about.nominal

    @cached_property
    def directions(self) -> dict[str, str]:
        """The config's `better`, and the like for a vector's tests."""
        implied = dict(zip(RATES_BY_NULL, ("lower", "higher"), strict=True))
        return (implied if self._judges_rates_by_null else {}) | self.about.better

    @cached_property
    def limits(self) -> list[str]:
        """The measures with both a nominal value and a direction, for which that is a limit."""
        return [name for name in self.nominals if name in self.directions]

    @cached_property
    def against_nominal(self) -> pd.DataFrame:
        """The values of the `nominals`, with `side`: 1 if clearly above, -1 if clearly below."""
        rows = self.rows_of(*self.nominals).dropna(subset="value").assign(side=np.nan)
        for measure, own in rows.groupby("measure"):
            rows.loc[own.index, "side"] = side_of_nominal(own, self.nominals[str(measure)])
        return rows

    def breaks_a_limit(self, rows: pd.DataFrame) -> np.ndarray:
        """Mark the values that clearly break a limit, and the ranked values of their methods."""
        breaks = np.zeros(len(rows), bool)
        ranked = self.directions.keys() - set(self.limits)
        for limit in self.limits:
            tested = self.against_nominal[self.against_nominal["measure"] == limit]
            broken = tested[tested["side"] == -self.better_side(limit)]
            # A number that belongs to no target speaks for all the method's targets.
            is_broken = is_among(rows, broken) | is_among(rows.assign(target=""), broken)
            breaks |= is_broken & rows["measure"].isin([limit, *ranked]).to_numpy()
        return breaks

    def better_side(self, measure: str) -> int:
        """Return 1 if higher values of a measure are better, -1 if lower ones are, and else 0."""
        return {"higher": 1, "lower": -1}.get(self.directions.get(measure, ""), 0)

    @property
    def _named(self) -> list[str]:
        return list(dict.fromkeys([*self.about.nominal, *self.about.better]))

    # Tests

    @cached_property
    def has_tests(self) -> bool:
        """Whether a method tests, or the config asks for tests.

        That there is a rejection rate does not tell, since every interval yields one.
        """
        if self.about.simdesign or self._is_test_by_twinsim.empty:
            return False
        names_a_null = bool(self.about.null_when) or self.about.null_value is not None
        shown = set(map(self.base, self.about.show))
        shows_rejection = not shown.isdisjoint(["rejection", *RATES_BY_NULL])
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
        """The rejection rates that are a size or a power, with the columns of `judged_by_size`."""
        rates = self.rows_of("rejection")
        if self._mixes_nulls:
            rates = rates[~rates["target"].isin(self.rows_of(*RATES_BY_NULL)["target"])]
        factors = self.grid.rank_table(self.grid.factors)
        return judged_by_size(rates, factors, self.about)

    def is_liberal(self, rows: pd.DataFrame) -> np.ndarray:
        """Return which of these rows are a size that is too high, or a power bought with one."""
        is_rate = (rows["measure"] == "rejection").to_numpy()
        if not is_rate.any():
            return is_rate
        return is_rate & is_among(rows, self.judged_tests[self.judged_tests["liberal"]])

    @cached_property
    def _mixes_nulls(self) -> bool:
        return self._has_note("rejection", MIXES_NULLS)

    @property
    def _judges_rates_by_null(self) -> bool:
        return self._mixes_nulls and self.has_tests and self.shows("rejection", *RATES_BY_NULL)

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
        if qualified and measure in ("rejection", *RATES_BY_NULL):
            title = self.with_test_named(title)
        for base, difference in self.differences.items():
            if measure == difference:
                title = f"{self.title(base)} difference"
        return self.labels(measure, title)

    def with_test_named(self, title: str) -> str:
        """Return the title of a rejection rate, followed by the name of any test of twinsim's."""
        return f"{title} ({self._name_of_twinsims_test})" if self.tested_value else title

    def markdown_title(self, measure: str, first: bool = False, qualified: bool = True) -> str:
        """Return a measure's name in Markdown, for mid-sentence unless it comes `first`."""
        if measure in self.about.labels:
            return escaped(self.title(measure))
        for base, difference in self.differences.items():
            if measure == difference:
                return f"{self.markdown_title(base, first, qualified)} difference"
        if measure not in TITLES:
            return code(measure)
        title = self.title(measure, qualified)
        return title if first else lowered(title)

    def name_list(self, shown: Iterable[str]) -> str:
        """Return the shown names of methods in Markdown, such as "`a`, `b` and `c`"."""
        by_method: dict[str, list[str]] = {}
        for name in shown:
            method = self.tuning_of[name][0] if name in self.tuning_of else name
            by_method.setdefault(method, []).append(name)
        if sum(map(len, by_method.values())) > _MOST_NAMES:
            by_method = {method: self._as_one(names) for method, names in by_method.items()}
        names = [name for names in by_method.values() for name in names]
        return listed(abridged(list(map(self.labels.markdown, names)), _MOST_NAMES))

    def target_list(self, shown: Iterable[str]) -> str:
        """Return the shown names of targets in Markdown."""
        return listed(abridged(list(map(self.labels.unmarked, shown)), _MOST_NAMES))

    def _as_one(self, variants: list[str]) -> list[str]:
        """Name a method's variants as "ridge (k = 1, 2 and 4)", if only one value varies."""
        if len(variants) < 3 or not all(name in self.tuning_of for name in variants):
            return variants
        method, first = self.tuning_of[variants[0]]
        values = {
            key: [self.labels.value(self.tuning_of[name][1][key]) for name in variants]
            for key in first
        }
        varying = [key for key in first if len(set(values[key])) > 1]
        if len(varying) != 1:
            return variants
        all_values = listed(abridged(values[varying[0]], 2 * _MOST_NAMES))
        return [self.labels.variant(method, first | {varying[0]: all_values})]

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
