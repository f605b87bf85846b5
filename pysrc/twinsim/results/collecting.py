"""A study's tables, collected from its finished scenarios."""

import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from twinsim.config import StudyConfig
from twinsim.config.labels import check_against_results
from twinsim.config.split import likely_split
from twinsim.engine import FAILED_SOMEWHERE, SOMEWHERE, WHOLE_BLOCK, Finished, Scenario
from twinsim.errors import CodeError, InputError, TwinsimError
from twinsim.files import read_code
from twinsim.measures import LONGEST_KEPT_VECTOR, MIXES_NULLS, RATES_BY_NULL, Columns, join_notes
from twinsim.results.bounds import LOWER_BOUND
from twinsim.results.further import FurtherMeasureSet, Use
from twinsim.results.measure_names import check_has_targets, check_measure_names
from twinsim.results.ordering import in_returned_order
from twinsim.results.rows import LABEL, Row
from twinsim.results.schema import About, from_config
from twinsim.results.shares import with_unseen_values
from twinsim.results.simdesign import SimDesignSummary, reference_among
from twinsim.results.summary import ScenarioSummary
from twinsim.study.binding import Twins
from twinsim.study.measures import further_measures
from twinsim.study.simdesign import ANALYSE, Captured

if TYPE_CHECKING:
    from twinsim.results.replicates import Block, ReplicateTable

# What the summary says of its counts, if a message of the method has one of these marks.
_NOTES_ON_COUNTS = {
    FAILED_SOMEWHERE: LOWER_BOUND["failed"],
    WHOLE_BLOCK: "`failed` includes whole blocks",
    SOMEWHERE: LOWER_BOUND["warned"],
}
_LARGEST_KEPT_VALUE = 1000  # elements of a param or setup value in the table of scenarios


@dataclass
class Summarized:
    """The rows of a study's tables, but for the replicates and the cross-check."""

    about: About
    summary: list[Row] = field(default_factory=list)
    messages: list[Row] = field(default_factory=list)
    scenarios: list[Row] = field(default_factory=list)
    solved: list[Row] = field(default_factory=list)
    outputs: dict[str, None] = field(default_factory=dict)  # the keys of kept replicates, in order


def collect(
    twins: Twins, scenarios: Iterable[list[Finished]], solved: list[Row], is_stored: bool = True
) -> Summarized:
    """Make the tables, from each scenario's results in each language.

    A mistake that only the finished run shows must not lose the replicates. So it is an error if
    they are stored, and otherwise a warning, with a gap in the summary.
    """
    collector = _Collector(twins, solved)
    for languages in scenarios:
        collector.add_scenario(languages)
    tables = collector.finish()
    if collector.errors:
        _raise_or_warn(collector.errors, is_stored)
    return tables


class _Collector:
    """Gathers the rows, and sets aside the errors in the user's measures, `exact` and config."""

    def __init__(self, twins: Twins, solved: list[Row]) -> None:
        self.errors: list[TwinsimError] = []
        self._twins = twins
        self._tables = Summarized(_about(twins), solved=solved)
        self._failures: dict[Use, TwinsimError] = {}
        self._further = FurtherMeasureSet(further_measures(twins), self._failures)
        self._exact_names: set[str] = set()

    def add_scenario(self, languages: list[Finished]) -> None:
        values = languages[0].scenario.values | languages[0].scenario.point  # Labels stay labels.
        plain = {name: value for name, value in values.items() if _is_plain(value)}
        self._tables.scenarios.append(plain)
        for finished in languages:
            summary = summary_of(finished, self._further)
            try:
                rows = list(summary.rows())
            except (CodeError, InputError) as error:
                self.errors.append(error)
                rows = _rows_without_exact(finished, self._further)
            _add_notes_on_counts(rows, finished)
            self._tables.summary += rows
            self._tables.messages += summary.messages()
            self._exact_names |= summary.exact.names
            if summary.kept:
                self._add_outputs(summary)

    def _add_outputs(self, summary: ScenarioSummary) -> None:
        known = self._tables.outputs
        for variant in summary.scenario.variants:
            targets = summary.kept[variant.label].targets.values()
            new = sorted({key for columns in targets for key in _stored(columns)} - known.keys())
            known |= dict.fromkeys(in_returned_order(new, summary.totals, variant))

    def finish(self) -> Summarized:
        """Check the names that the config uses, and complete the description of the study."""
        about = self._tables.about
        self._tables.summary = with_unseen_values(self._tables.summary)
        self._drop_needless_rates()
        measures = dict.fromkeys(row["measure"] for row in self._tables.summary)
        self.errors += self._failures.values()
        self._check_names(set(measures))
        values = dict.fromkeys(chain.from_iterable(self._tables.scenarios))
        about.values = [name for name in values if name not in about.grid]
        if about.simdesign:
            self._name_split_methods(list(measures))
        about.further = [
            name for name in measures if about.simdesign or name in self._further.names
        ]
        return self._tables

    def _drop_needless_rates(self) -> None:
        """Where no vector mixes true and false nulls, their rates would only repeat `rejection`."""
        tables, config = self._tables, self._twins.config
        if config.simdesign or any(MIXES_NULLS in row["note"] for row in tables.summary):
            return
        needless = set(RATES_BY_NULL) - {*config.wanted_measures().values(), *config.labels}
        tables.summary = [row for row in tables.summary if row["measure"] not in needless]
        tables.outputs = {key: None for key in tables.outputs if key not in needless}

    def _name_split_methods(self, measures: list[str]) -> None:
        """Describe the methods that `split` has made, or suggest it if the names look so."""
        about = self._tables.about
        methods = dict.fromkeys(row["method"] for row in self._tables.summary)
        about.methods = dict.fromkeys(methods, about.methods[ANALYSE])
        about.reference = reference_among(list(methods))
        if not self._twins.config.split and (pattern := likely_split(measures)):
            print(
                f"{about.name}: names such as `{measures[0]}` seem to hold methods. To compare "
                f'those, add `split: "{pattern}"` to the config.',
                file=sys.stderr,
            )

    def _check_names(self, measures: set[str]) -> None:
        twins = self._twins
        if twins.languages:
            with self._setting_errors_aside():
                self._further.check_each_suits_a_method()
            with self._setting_errors_aside():
                check_measure_names(twins.design(twins.languages[0]), measures, self._exact_names)
            with self._setting_errors_aside():
                check_has_targets(twins.design(twins.languages[0]), self._tables.summary)
        with self._setting_errors_aside():
            summary = self._tables.summary
            check_against_results(twins.source.name, twins.config, twins.method_names, summary)

    @contextmanager
    def _setting_errors_aside(self) -> Iterator[None]:
        try:
            yield
        except (CodeError, InputError) as error:
            self.errors.append(error)


def _stored(columns: Columns) -> list[str]:
    """Return the kept outputs that go into the table of replicates. A long vector does not."""
    return [
        key
        for key, column in columns.items()
        if key != "components" or column.shape[1] <= LONGEST_KEPT_VECTOR
    ]


def _add_notes_on_counts(rows: list[Row], finished: Finished) -> None:
    notes: dict[str | None, list[str]] = {}
    for label, total in finished.totals.methods.items():
        text = "".join(message for _, message in total.messages)
        notes[label] = [note for mark, note in _NOTES_ON_COUNTS.items() if mark in text]
    for row in rows:
        if own := notes.get(row.get(LABEL)):
            row["note"] = join_notes(row["note"], *own)


def _raise_or_warn(errors: list[TwinsimError], is_stored: bool) -> None:
    first, *others = errors
    if is_stored:
        stored = "The replicates are stored, so mending this does not compute them again."
        raise type(first)(f"{first}\n{stored}") from None
    more = f", as did {len(others):,} more" if others else ""
    late = f"This slip showed only after the run{more}. The results lack only what that concerns."
    # No filter of the script's may hide the gap, or turn this into an error that loses the run.
    with warnings.catch_warnings(action="always"):
        warnings.warn(f"{first}\n{late}", stacklevel=2)


def _rows_without_exact(finished: Finished, further: FurtherMeasureSet) -> list[Row]:
    """Try again to summarize a scenario, in case it was the study's `exact` that failed."""
    design = finished.scenario.design
    if "exact" not in design.roles:
        return []
    roles = {role: function for role, function in design.roles.items() if role != "exact"}
    labels = tuple(variant.label for variant in finished.scenario.variants)
    scenario = Scenario(replace(design, roles=roles), finished.scenario.point, labels)
    try:
        return list(summary_of(replace(finished, scenario=scenario), further).rows())
    except (CodeError, InputError):
        return []


def summary_of(finished: Finished, further: FurtherMeasureSet | None = None) -> ScenarioSummary:
    """Return the kind of summary that suits the study: a SimDesign script has its own."""
    function = finished.scenario.design.variants[0].function
    if isinstance(function, Captured):
        return SimDesignSummary(finished, function.script)
    return ScenarioSummary(finished, further)


def kept_replicates(
    config: StudyConfig, summarized: Summarized, scenarios: Iterable[list[Finished]]
) -> tuple["ReplicateTable", Iterator["Block"]]:
    """Return the layout of the table of replicates, and its blocks of rows one by one."""
    from twinsim.results.replicates import ReplicateTable

    return ReplicateTable(config.column_values(), summarized.outputs), _blocks(scenarios)


def _blocks(scenarios: Iterable[list[Finished]]) -> Iterator["Block"]:
    for finished in chain.from_iterable(scenarios):
        summary = summary_of(finished)
        if not summary.kept:
            continue
        for variant in summary.scenario.variants:
            for target in summary.targets(variant):
                labels = summary.label_cells(variant) | {"target": target}
                yield labels, summary.kept[variant.label]


def _about(twins: Twins) -> About:
    methods = {}
    for name in twins.method_names:
        functions = list(filter(None, (twins.in_python(name), twins.in_r(name))))
        methods[name] = {
            "languages": [function.language for function in functions],
            "doc": functions[0].doc,
            "unchecked": twins.options(name).unchecked,
        }
    study = twins.code.study
    has_python = twins.source.study or twins.config.python
    return About(
        name=twins.source.name,
        title=study.title or twins.source.name,
        aim=study.aim if has_python else _leading_comment(Path(str(twins.config.r))),
        methods=methods,
        reference=twins.reference,
        **from_config(twins.config),
    )


def _is_plain(value: Any) -> bool:
    """Tell whether a value is small enough, and of a common enough type, to keep in a table."""
    if isinstance(value, np.ndarray):
        return value.size <= _LARGEST_KEPT_VALUE and value.dtype != object
    if isinstance(value, list | dict):
        parts = value.values() if isinstance(value, dict) else value
        return len(value) <= _LARGEST_KEPT_VALUE and all(map(_is_plain, parts))
    return isinstance(value, int | float | str | np.generic)


def _leading_comment(r_file: Path) -> str:
    """Return the comment at the top of an R file, which serves as its docstring."""
    comment = takewhile(lambda line: line.startswith("#"), read_code(r_file).splitlines())
    lines = [line for line in comment if not line.startswith("#!")]
    return "\n".join(line.lstrip("#'").removeprefix(" ") for line in lines)
