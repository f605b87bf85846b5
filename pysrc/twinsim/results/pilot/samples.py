"""The replicates of a pilot run, which grow in number only while something looks wrong."""

import time
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from twinsim.config import Point, StudyConfig, identity, matches
from twinsim.engine import (
    Design,
    Finished,
    Outputs,
    Scenario,
    Variant,
    first_outputs,
    join,
    representative,
    total_up,
)
from twinsim.errors import TwinsimError
from twinsim.processes.pool import Pool
from twinsim.results.collecting import summary_of
from twinsim.results.further import FurtherMeasureSet, Use
from twinsim.results.measuring import has_value
from twinsim.results.pilot.synthetic import synthetic_outputs
from twinsim.results.rows import Row
from twinsim.spacing import spread
from twinsim.study.binding import Twins
from twinsim.study.measures import further_measures

_FIRST_REPLICATES = 2
# The replicates are then doubled, until they reach the first of these three limits.
_MOST_REPLICATES = 256  # in all scenarios together
_MOST_OF_THE_RUN = 0.05
_MOST_SECONDS = 2.0
_MOST_SCENARIOS = 50
_MOST_SYNTHETIC_REPLICATES = 200_000


@dataclass
class Sample:
    """The first `count` replicates of some methods in one scenario."""

    scenario: Scenario
    count: int = 0
    outputs: dict[str, Outputs] = field(default_factory=dict)

    def finished(self, synthetic: bool = False) -> Finished:
        """Present the replicates, or synthetic ones of the run's size, as a finished scenario."""
        design = self.scenario.design
        outputs = self.outputs
        if synthetic:
            count = min(design.reps, _MOST_SYNTHETIC_REPLICATES)
            outputs = {label: synthetic_outputs(real, count) for label, real in outputs.items()}
        totals = total_up(design, outputs)
        return Finished(self.scenario, totals, outputs, dict.fromkeys(outputs, ""))


class PilotSummary:
    """What summarizing some samples has shown. An error that no data could mend is raised."""

    def __init__(self, twins: Twins) -> None:
        self.failures: dict[Use, TwinsimError] = {}
        self.further = FurtherMeasureSet(further_measures(twins, with_errors=False), self.failures)
        self.rows: list[Row] = []
        self.exact_names: set[str] = set()

    def add(self, finished: Finished) -> None:
        summary = summary_of(finished, self.further)
        with warnings.catch_warnings(action="ignore"):  # They would be about too few replicates.
            self.rows += summary.rows()
        self.exact_names |= summary.exact.names


class Samples:
    """All the replicates of a pilot run."""

    def __init__(self, twins: Twins, pool: Pool[Any]) -> None:
        self._twins = twins
        self._config = twins.config
        self._pool = pool
        self._samples: dict[tuple[str, str], Sample] = {}  # by language and scenario

    def summary(self, synthetic: bool = False) -> PilotSummary:
        summary = PilotSummary(self._twins)
        for sample in self._samples.values():
            summary.add(sample.finished(synthetic))
        return summary

    def has_result_of_each_method(self) -> bool:
        tried, with_result = set(), set()
        for sample in self._samples.values():
            for label, outputs in sample.outputs.items():
                tried.add(label)
                if any(has_value(outputs, target).any() for target in outputs.targets):
                    with_result.add(label)
        return with_result == tried

    def add(self, design: Design, point: Point, labels: Iterable[str]) -> Sample:
        """Run the first replicates of some methods in one scenario."""
        sample = self._new_sample(design, point, labels)
        self._extend([sample], _FIRST_REPLICATES)
        return sample

    def add_methods_and_scenarios(self, designs: list[Design]) -> None:
        """Run all methods at each value of each column and, if that is quick, in more scenarios."""
        began = time.monotonic()
        for design in designs:
            self._add_all_methods(design, pilot_scenarios(design))
        if time.monotonic() - began < _MOST_SECONDS:
            for design in designs:
                self._add_all_methods(design, spread(self._config.scenarios, _MOST_SCENARIOS))

    def _add_all_methods(self, design: Design, points: list[Point]) -> None:
        new = []
        for point in points:
            labels = {variant.label for variant in design.variants_in(point)}
            known = self._samples.get((design.language, identity(point)))
            if labels and not (known and known.outputs.keys() == labels):
                new.append(self._new_sample(design, point, labels))
        self._extend(new, _FIRST_REPLICATES)

    def add_replicates(self) -> None:
        """Double the replicates of every sample, for as long as that costs little."""
        samples = list(self._samples.values())
        deadline = time.monotonic() + _MOST_SECONDS
        in_the_run = self._config.reps * len(self._config.scenarios)
        most = min(_MOST_REPLICATES, _MOST_OF_THE_RUN * in_the_run) / len(samples)
        count = 2 * _FIRST_REPLICATES
        while count <= most and time.monotonic() < deadline:
            self._extend(samples, count)
            count *= 2

    def _new_sample(self, design: Design, point: Point, labels: Iterable[str]) -> Sample:
        sample = Sample(Scenario(design, point, tuple(sorted(labels))))
        self._samples[design.language, identity(point)] = sample
        return sample

    def _extend(self, samples: list[Sample], count: int) -> None:
        """Bring each sample to `count` replicates, or to as many as its run has."""
        tasks, growing = [], []
        for sample in samples:
            design, point = sample.scenario.design, sample.scenario.point
            if span := range(sample.count, min(count, design.reps)):
                labels = tuple(variant.label for variant in sample.scenario.variants)
                tasks.append(partial(_outputs_in_worker, design.binding, point, labels, span))
                growing.append((sample, span))
        for (sample, span), new in zip(growing, self._pool.map(tasks), strict=True):
            if sample.outputs:
                new = {label: join([sample.outputs[label], new[label]]) for label in new}
            sample.outputs = new
            sample.count = span.stop


def _outputs_in_worker(
    binding: tuple[str, bool], point: Point, labels: tuple[str, ...], span: range, twins: Twins
) -> dict[str, Outputs]:
    return first_outputs(Scenario(twins.design(*binding), point, labels), span)


def pilot_scenarios(design: Design) -> list[Point]:
    """Return scenarios that have each value of each column, and in which each method runs."""
    points = representative(design.config.scenarios)
    for variant in design.variants:
        if not any(matches(point, variant.only) for point in points):
            points.append(first_scenario_of(variant, design.config))
    return points


def first_scenario_of(variant: Variant, config: StudyConfig) -> Point:
    """Return the first scenario in which a method runs."""
    return next(point for point in config.scenarios if matches(point, variant.only))
