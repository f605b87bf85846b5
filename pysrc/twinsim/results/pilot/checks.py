"""Deciding from a pilot's few replicates whether a study has a mistake.

While nothing is amiss, this takes two replicates of as many scenarios as a moment allows. But few
replicates can make a sound study look wrong. So what looks like a mistake is tried on more methods,
scenarios and replicates, and on synthetic results of the run's size, and is refused only if it
stays. There are two kinds: a measure that fails, and a name that no result has.
"""

import re
import time
from contextlib import suppress
from functools import cached_property
from typing import Any

from twinsim.config.labels import check_against_results
from twinsim.engine import SPARE_TIME, Design
from twinsim.errors import CodeError, InputError, TwinsimError
from twinsim.measures import MEASURES, OUTPUTS, OVER_COMPONENTS, SCORES
from twinsim.names import difference_name
from twinsim.processes.pool import Pool
from twinsim.results.measure_names import check_has_targets, check_measure_names, unknown_target
from twinsim.results.pilot.samples import PilotSummary, Samples, pilot_scenarios
from twinsim.results.rows import NO_VALUE, Row
from twinsim.study.binding import Twins
from twinsim.study.measures import further_measures
from twinsim.study.mentions import mentioned_in

_UNKNOWN_TO_R = r"could not find function|object '.*' not found|undefined columns selected"
_BUILT_IN_NAMES = {*OUTPUTS, *SCORES, *MEASURES}


class SummaryCheck:
    """Raises the error that summarizing the whole run would raise, if a pilot is sure of it."""

    def __init__(self, twins: Twins, pool: Pool[Any]) -> None:
        self._twins = twins
        self._config = twins.config
        self._designs = [twins.design(language) for language in twins.languages]
        self._samples = Samples(twins, pool)

    def run(self, design: Design, labels: set[str]) -> None:
        samples = self._samples
        summary = self._first_look(design, labels)
        self._check_target_mcse(summary)
        if not self._mistake(summary):
            return
        if not self._lasting_failure(summary):
            # It is a name, which another method or scenario may have.
            samples.add_methods_and_scenarios(self._designs)
            if not self._mistake(samples.summary()):
                return
        samples.add_replicates()
        summary = samples.summary()
        if error := self._lasting_failure(summary):
            raise error from None
        if self._wrong_name(summary):
            samples.add_methods_and_scenarios(self._designs)
            error = self._mistake(samples.summary())
            # The names of a method's results are unknown until it gives one.
            if error and samples.has_result_of_each_method():
                raise error from None

    def _first_look(self, design: Design, labels: set[str]) -> PilotSummary:
        """Try each method in one scenario, and in more while that costs next to nothing."""
        summary = PilotSummary(self._twins)
        untried = set(labels)
        spare_time = SPARE_TIME if design is self._designs[0] else 0
        deadline = None
        for point in pilot_scenarios(design):
            here = {variant.label for variant in design.variants_in(point)} & labels
            has_time = deadline is not None and time.monotonic() < deadline
            if not (here & untried or (here and has_time)):
                continue
            began = time.monotonic()
            sample = self._samples.add(design, point, here)
            spent = time.monotonic() - began
            summary.add(sample.finished())
            if deadline is None:  # The first summary may import pandas, which is not counted.
                deadline = time.monotonic() + spare_time - spent
            untried -= here
        return summary

    def _check_target_mcse(self, summary: PilotSummary) -> None:
        """Refuse a `target_mcse` that could never be reached, since the run would go to its cap."""
        derived = self._config.derived
        from_kept_replicates = {"bias_eliminated_coverage", "squared_bias", *summary.further.names}
        from_kept_replicates |= set(map(difference_name, self._config.better))
        from_kept_replicates |= {row["measure"] for row in summary.rows if _is_split(row)}
        for name in self._config.target_mcse:
            base = derived[name].measure if name in derived else name
            if base in from_kept_replicates:
                raise self._twins.error(
                    f"target_mcse.{name}",
                    f"needs `{base}`, whose error is known only after the run. Use another "
                    "measure, or a number that the method returns.",
                )

    def _mistake(self, summary: PilotSummary) -> TwinsimError | None:
        return self._lasting_failure(summary) or self._wrong_name(summary)

    def _lasting_failure(self, summary: PilotSummary) -> TwinsimError | None:
        """Return the first failure of a measure that also fails on synthetic results."""
        if not summary.failures:
            return None
        again = self._samples.summary(synthetic=True).failures
        return next((error for use, error in summary.failures.items() if use in again), None)

    def _wrong_name(self, summary: PilotSummary) -> TwinsimError | None:
        """Return the error for a name in the config, `exact` or a measure that no result has."""
        with suppress(CodeError, InputError):
            self._check_names(summary, possible_columns=set(), possible_names=set())
            return None
        # A name that the code mentions may belong to a rare replicate.
        possible_names = self._mentioned_in_methods | self._mentioned_in_measures
        if summary.further.measures:  # Which numbers a measure gives may depend on its data.
            synthetic = self._samples.summary(synthetic=True)
            possible_names |= synthetic.further.names
            summary.further.suited |= synthetic.further.suited
        try:
            self._check_names(summary, self._mentioned_in_methods, possible_names)
        except (CodeError, InputError) as error:
            return error
        return None

    def _check_names(
        self, summary: PilotSummary, possible_columns: set[str], possible_names: set[str]
    ) -> None:
        """Raise an error for a name that the pilot has not seen, and the run cannot yet give.

        The methods may yet give the `possible_columns`, and the summary the `possible_names`.
        """
        twins = self._twins
        summary.further.check_each_suits_a_method(possible_columns)
        if any(column in possible_columns for _, column in summary.further.lacking):
            return  # A measure that has not run may give any name.
        measures = self._expected_measures(summary, possible_names)
        check_measure_names(self._designs[0], measures, summary.exact_names)
        check_has_targets(self._designs[0], summary.rows)
        check_against_results(
            twins.source.name, self._config, twins.method_names, summary.rows, possible_names
        )
        if self._config.solve:
            self._check_targets(self._config.solve.target, summary, possible_names)

    def _expected_measures(self, summary: PilotSummary, possible_names: set[str]) -> set[str]:
        """Return the measures that the pilot has given, and the wanted ones that the run may."""
        wanted = {*self._config.wanted_measures().values(), *summary.exact_names}
        expected = {row["measure"] for row in summary.rows}
        expected |= wanted & possible_names
        expected.add("undefined")
        for name, derived in self._config.derived.items():
            if derived.measure in possible_names or derived.measure == "undefined":
                expected.add(name)
        return expected

    def _check_targets(
        self, wanted: list[str], summary: PilotSummary, possible_names: set[str]
    ) -> None:
        targets = dict.fromkeys(row["target"] for row in summary.rows)
        for target in wanted:
            if target not in targets and target not in possible_names:
                raise self._twins.error("solve.target", unknown_target(target, targets))

    @cached_property
    def _mentioned_in_methods(self) -> set[str]:
        functions = [variant.function for design in self._designs for variant in design.variants]
        return mentioned_in(functions) - _BUILT_IN_NAMES

    @cached_property
    def _mentioned_in_measures(self) -> set[str]:
        functions = [each.function for each in further_measures(self._twins) if each.function]
        return mentioned_in(functions) - _BUILT_IN_NAMES


def _is_split(row: Row) -> bool:
    return OVER_COMPONENTS in row["note"]


def check_summarise(twins: Twins, pool: Pool[Any], design: Design, labels: set[str]) -> None:
    """Refuse a SimDesign script's `Summarise` that names something which does not exist.

    Refuse also a measure in the config that it does not give.

    Its results may be any R objects, which cannot be synthesized, so other failures must wait.
    """
    samples = Samples(twins, pool)
    samples.add(design, twins.config.scenarios[0], labels)
    if _name_unknown_to_r(samples):
        samples.add_replicates()
        if error := _name_unknown_to_r(samples):
            raise error from None
    if twins.config.wanted_measures() and _measure_not_given(samples, design):
        samples.add_methods_and_scenarios([design])
        samples.add_replicates()
        if missing := _measure_not_given(samples, design):
            raise missing from None


def _measure_not_given(samples: Samples, design: Design) -> InputError | None:
    try:
        rows = samples.summary().rows
    except (CodeError, InputError):
        return None
    if any(row["note"] == NO_VALUE.note for row in rows):
        return None  # The names of a scenario's values are unknown until it gives a result.
    try:
        check_measure_names(design, {row["measure"] for row in rows}, set())
    except InputError as error:
        return error
    return None


def _name_unknown_to_r(samples: Samples) -> CodeError | None:
    try:
        samples.summary()
    except CodeError as error:
        return error if re.search(_UNKNOWN_TO_R, str(error)) else None
    return None
