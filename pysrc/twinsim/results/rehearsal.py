"""Summarizing a few replicates before a run, so that a slip does not wait for the run's end.

While nothing is amiss, this takes two replicates of as many scenarios as a moment allows. But few
replicates can make a sound study look wrong. So what looks like a slip is tried on more methods,
scenarios and replicates, and on made-up results of the run's size, and is refused only if it stays.
Whatever gets past this is found by `collect`, which loses no result to it.
"""

import re
import time
import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from twinsim.config import Point, identity, matches
from twinsim.config.labels import check_against_results
from twinsim.engine import (
    SPARE_TIME,
    Design,
    Finished,
    Outputs,
    Scenario,
    first_outputs,
    join,
    representative,
    total_up,
    try_methods,
)
from twinsim.errors import CodeError, InputError, TwinsimError, nearest
from twinsim.measures import MEASURES, OUTPUTS, SCORES
from twinsim.processes.pool import Pool
from twinsim.results.collecting import summary_of
from twinsim.results.made_up import enlarged
from twinsim.results.measuring import Case, Further, with_value
from twinsim.results.summary import Row, check_measure_names, given_exact
from twinsim.spacing import spread
from twinsim.study.binding import Twins
from twinsim.study.measures import further_measures
from twinsim.study.mentions import mentioned_in

_FIRST = 2  # replicates of a scenario, which are then doubled
# The doubling ends at the first of these limits.
_MOST_REPLICATES, _MOST_OF_THE_RUN, _MOST_SECONDS = 256, 0.05, 2.0
_MOST_SCENARIOS = 50
_MOST_MADE_UP = 200_000  # replicates
_UNKNOWN_TO_R = r"could not find function|object '.*' not found|undefined columns selected"


def rehearse(twins: Twins, pool: Pool[Any], language: str, labels: set[str]) -> None:
    """Raise what would stop the study later. A run is about to compute the methods `labels`."""
    if language == twins.languages[0]:
        for later in twins.languages[1:]:
            _try_early(twins, pool, twins.design(later))
    config, design = twins.config, twins.design(language)
    has_code = "exact" in design.roles or further_measures(twins)
    if config.simdesign:
        _Rehearsal(twins, pool).try_summarise(design, labels)
    elif has_code or config.wanted_measures() or config.labels:
        _Rehearsal(twins, pool).carry_out(design, labels)


def _try_early(twins: Twins, pool: Pool[Any], design: Design) -> None:
    """Try R's run before Python's, the first time. Its own trial comes only when that has ended."""
    if design.store.names(design.language):
        return
    labels = {variant.label for variant in design.variants}
    if twins.config.time_limit:
        pool.do(partial(_trial_in_worker, design.binding, labels))
    else:  # R is running for this process already, and a worker would have to start its own.
        try_methods(design, labels)
    _try_formulas_in_r(twins)


def _try_formulas_in_r(twins: Twins) -> None:
    """Refuse a malformed result of R's `truth` or `exact`, which only the cross-check calls."""
    design = twins.design("python")
    variant = design.variants[0]
    scenario = Scenario(design, next(p for p in twins.config.scenarios if matches(p, variant.only)))
    truth, exact = (
        twins.code.in_r(role) if role in twins.code.python_roles else None
        for role in ("truth", "exact")
    )
    with suppress(CodeError):  # To the cross-check, a failure is a disagreement and no error.
        if truth and not truth.asks_for("data"):
            scenario.truths_by(truth)
        if exact and scenario.truths:
            given_exact(scenario, exact, variant, next(iter(scenario.truths)))


def _trial_in_worker(binding: tuple[str, bool], labels: set[str], twins: Twins) -> None:
    try_methods(twins.design(*binding), labels)


def _outputs_in_worker(
    binding: tuple[str, bool], point: Point, labels: tuple[str, ...], span: range, twins: Twins
) -> dict[str, Outputs]:
    return first_outputs(Scenario(twins.design(*binding), point, labels), span)


@dataclass
class _Sample:
    """The first replicates of some methods in one scenario."""

    scenario: Scenario
    count: int = 0
    outputs: dict[str, Outputs] = field(default_factory=dict)

    def finished(self, made_up: bool = False) -> Finished:
        design, outputs = self.scenario.design, self.outputs
        if made_up:
            count = min(design.reps, _MOST_MADE_UP)
            outputs = {label: enlarged(each, count) for label, each in outputs.items()}
        totals = total_up(design, outputs)
        return Finished(self.scenario, totals, outputs, dict.fromkeys(outputs, ""))


class _Summary:
    """What summarizing some samples has shown. A slip that no data could mend is raised at once."""

    def __init__(self, twins: Twins) -> None:
        self.failures: dict[Case, TwinsimError] = {}
        self.further = Further(further_measures(twins, with_errors=False), failures=self.failures)
        self.rows: list[Row] = []
        self.exact_names: set[str] = set()

    def add(self, finished: Finished) -> None:
        summary = summary_of(finished, self.further)
        with warnings.catch_warnings(action="ignore"):  # They would be about too few replicates.
            self.rows += summary.rows()
        self.exact_names |= summary.exact_names


class _Rehearsal:
    def __init__(self, twins: Twins, pool: Pool[Any]) -> None:
        self.twins, self.pool, self.config = twins, pool, twins.config
        self.designs = [twins.design(language) for language in twins.languages]
        self.samples: dict[tuple[str, str], _Sample] = {}  # by language and scenario

    def carry_out(self, design: Design, labels: set[str]) -> None:
        summary = self._first_look(design, labels)
        if not self._slip(summary):
            return
        if not self._lasting_failure(summary):  # Another method or scenario may have the name.
            self._add_methods_and_scenarios()
            if not self._slip(self._summarized()):
                return
        self._add_replicates()
        summary = self._summarized()
        if slip := self._lasting_failure(summary):
            raise slip from None
        if self._wrong_name(summary):
            self._add_methods_and_scenarios()
            if (slip := self._slip(self._summarized())) and self._all_gave_results():
                raise slip from None

    def try_summarise(self, design: Design, labels: set[str]) -> None:
        """Refuse a SimDesign script's `Summarise` that names something which does not exist.

        Its results may be any R objects, which cannot be made up, so other failures must wait.
        """
        sample = self._new_sample(design, self.config.scenarios[0], labels)
        self._extend([sample], _FIRST)
        if self._unknown_in_summarise():
            self._add_replicates()
            if slip := self._unknown_in_summarise():
                raise slip from None

    def _unknown_in_summarise(self) -> CodeError | None:
        try:
            self._summarized()
        except CodeError as error:
            return error if re.search(_UNKNOWN_TO_R, str(error)) else None
        return None

    def _first_look(self, design: Design, labels: set[str]) -> _Summary:
        """Try each method in one scenario, and in more while that costs next to nothing."""
        summary, untried = _Summary(self.twins), set(labels)
        deadline, spare = None, SPARE_TIME if design is self.designs[0] else 0
        for point in self._points(design):
            here = {variant.label for variant in design.variants_in(point)} & labels
            if here & untried or (here and deadline and time.monotonic() < deadline):
                sample = self._new_sample(design, point, here)
                began = time.monotonic()
                self._extend([sample], _FIRST)
                spent = time.monotonic() - began
                summary.add(sample.finished())  # The first time, this may import pandas.
                deadline = deadline or time.monotonic() + spare - spent
                untried -= here
        self._check_stopping(summary)
        return summary

    def _points(self, design: Design) -> list[Point]:
        """Scenarios that have each value of each column, and in which each method gets a turn."""
        points = representative(self.config.scenarios)
        for variant in design.variants:
            if not any(matches(point, variant.only) for point in points):
                points.append(next(p for p in self.config.scenarios if matches(p, variant.only)))
        return points

    def _new_sample(self, design: Design, point: Point, labels: Iterable[str]) -> _Sample:
        sample = _Sample(Scenario(design, point, tuple(sorted(labels))))
        self.samples[design.language, identity(point)] = sample
        return sample

    def _extend(self, samples: list[_Sample], count: int) -> None:
        tasks, grown = [], []
        for sample in samples:
            scenario = sample.scenario
            if span := range(sample.count, min(count, scenario.design.reps)):
                labels = tuple(variant.label for variant in scenario.variants)
                binding = scenario.design.binding
                tasks.append(partial(_outputs_in_worker, binding, scenario.point, labels, span))
                grown.append((sample, span))
        for (sample, span), new in zip(grown, self.pool.map(tasks), strict=True):
            old = sample.outputs
            sample.outputs = {k: join([old[k], each]) if old else each for k, each in new.items()}
            sample.count = span.stop

    def _add_methods_and_scenarios(self) -> None:
        """Try all methods at each value of each column and, if that is quick, in more scenarios."""
        began = time.monotonic()
        for design in self.designs:
            self._add_all_methods(design, self._points(design))
        if time.monotonic() - began < _MOST_SECONDS:
            for design in self.designs:
                self._add_all_methods(design, spread(self.config.scenarios, _MOST_SCENARIOS))

    def _add_all_methods(self, design: Design, points: list[Point]) -> None:
        new = []
        for point in points:
            labels = {variant.label for variant in design.variants_in(point)}
            known = self.samples.get((design.language, identity(point)))
            if labels and not (known and known.outputs.keys() == labels):
                new.append(self._new_sample(design, point, labels))
        self._extend(new, _FIRST)

    def _add_replicates(self) -> None:
        samples, deadline = list(self.samples.values()), time.monotonic() + _MOST_SECONDS
        in_the_run = self.config.reps * len(self.config.scenarios)
        most = min(_MOST_REPLICATES, _MOST_OF_THE_RUN * in_the_run) / len(samples)
        count = 2 * _FIRST
        while count <= most and time.monotonic() < deadline:
            self._extend(samples, count)
            count *= 2

    def _summarized(self, made_up: bool = False) -> _Summary:
        summary = _Summary(self.twins)
        for sample in self.samples.values():
            summary.add(sample.finished(made_up))
        return summary

    def _slip(self, summary: _Summary) -> TwinsimError | None:
        return self._lasting_failure(summary) or self._wrong_name(summary)

    def _lasting_failure(self, summary: _Summary) -> TwinsimError | None:
        """Return the first failure of a measure that made-up results do not mend."""
        again = self._summarized(made_up=True).failures if summary.failures else {}
        return next((error for case, error in summary.failures.items() if case in again), None)

    def _all_gave_results(self) -> bool:
        """The names of a method's results are unknown until it gives one."""
        outputs = [each for sample in self.samples.values() for each in sample.outputs.items()]
        gave = {k for k, each in outputs for t in each.targets if with_value(each, t).any()}
        return gave == {label for label, _ in outputs}

    def _wrong_name(self, summary: _Summary) -> TwinsimError | None:
        """Return the error for a name in the config, `exact` or a measure that no result has."""
        with suppress(CodeError, InputError):
            self._check_names(summary, set(), set())
            return None
        names = self._in_methods | self._in_measures
        if summary.further.measures:  # Which numbers a measure gives may depend on its data.
            made_up = self._summarized(made_up=True)
            names |= made_up.further.names
            summary.further.given |= made_up.further.given
        try:
            self._check_names(summary, self._in_methods, names)
        except (CodeError, InputError) as slip:
            return slip
        return None

    def _check_names(self, summary: _Summary, columns: set[str], names: set[str]) -> None:
        """The run may yet give these `columns` of results, and these `names` in its summary."""
        config, further = self.config, summary.further
        lacking = {key: error for key, error in further.lacking.items() if key[1] not in columns}
        Further(given=further.given, lacking=lacking, columns=further.columns).check_all_given()
        if len(lacking) < len(further.lacking):
            return  # A measure that has not run may give any name.
        wanted = {*config.wanted_measures().values(), *summary.exact_names}
        given = {row["measure"] for row in summary.rows} | (wanted & names) | {"undefined"}
        given |= {
            name for name, each in config.derived.items() if each.measure in {*names, "undefined"}
        }
        check_measure_names(self.designs[0], given, summary.exact_names)
        name, methods = self.twins.source.name, self.twins.method_names
        check_against_results(name, config, methods, summary.rows, names)
        targets = dict.fromkeys(row["target"] for row in summary.rows)
        for target in config.solve.target if config.solve else ():
            if target not in targets and target not in names:
                mend = nearest(target, list(filter(None, targets))) or "Remove `target`."
                problem = f"has `{target}`, which no method gives. {mend}"
                raise self.twins.error("solve.target", problem)

    @cached_property
    def _in_methods(self) -> set[str]:
        functions = [variant.function for design in self.designs for variant in design.variants]
        return mentioned_in(functions) - {*OUTPUTS, *SCORES, *MEASURES}

    @cached_property
    def _in_measures(self) -> set[str]:
        functions = [each.function for each in further_measures(self.twins) if each.function]
        return mentioned_in(functions) - {*OUTPUTS, *SCORES, *MEASURES}

    def _check_stopping(self, summary: _Summary) -> None:
        """Refuse a `target_mcse` that could never be reached, since the run would go to its cap."""
        derived = self.config.derived
        for name in self.config.target_mcse:
            base = derived[name].measure if name in derived else name
            if base in summary.further.names or base == "bias_eliminated_coverage":
                raise self.twins.error(
                    f"target_mcse.{name}",
                    f"needs `{base}`, whose error is known only after the run. Use another "
                    "measure, or a number that the method returns.",
                )
