"""A method's measures in a scenario, including those that need the replicates themselves."""

from functools import cached_property

import numpy as np

from twinsim.engine import Outputs, Scenario, Totals, Variant, measures_of, rows_of, with_derived
from twinsim.errors import InputError
from twinsim.measures import (
    LEFT_OUT,
    Columns,
    Measure,
    defined,
    measures,
    noted,
    noted_if_fewer,
    tally,
)
from twinsim.results.complete import complete_replicates
from twinsim.results.further import FurtherMeasureSet


class ScenarioMeasures:
    """The measures of one scenario. `kept` has each method's replicates, by its label."""

    def __init__(
        self,
        scenario: Scenario,
        totals: Totals,
        kept: dict[str, Outputs],
        further: FurtherMeasureSet,
    ) -> None:
        self._scenario = scenario
        self._design = scenario.design
        self._config = scenario.design.config
        self._totals = totals
        self._kept = kept
        self._further = further

    def of(self, variant: Variant, target: str) -> dict[str, Measure]:
        """Return all of a method's measures for a target. The last one is `undefined`."""
        label = variant.label
        values = self._scenario.values | variant.tuning
        columns = self._kept[label].targets.get(target) if label in self._kept else None
        found = measures_of(self._design, values, self._totals, label, target, columns)
        needs_replicates = self._further.measures or self._config.complete_only
        if not (columns and needs_replicates):
            return found
        if len(self._kept[label].span) < self._totals.reps:
            raise InputError(f"`keep` must be at least {self._totals.reps:,} for these measures.")

        undefined = found.pop("undefined")
        results = defined(self._totals.methods[label].tallies.get(target, {}))
        used = self._used_replicates(target)
        if not used.all():
            found = self._standard_measures(label, target, used, results)
        rows = used & has_value(self._kept[label], target)
        if rows.any():
            further = self._further.apply(
                _numbers_at(columns, rows), self._scenario, variant, target, taken=set(found)
            )
            found |= {name: noted_if_fewer(each, results) for name, each in further.items()}
        found = with_derived(found, self._config, values)
        if not used.all():
            note = f"{LEFT_OUT} {np.count_nonzero(~used):,} of {len(used):,} replicates"
            found = {name: noted(measure, note) for name, measure in found.items()}
        return found | {"undefined": undefined}

    def _used_replicates(self, target: str) -> np.ndarray:
        if self._config.complete_only:
            return self._complete_by_target[target]
        return np.ones(self._totals.reps, bool)

    @cached_property
    def _complete_by_target(self) -> dict[str, np.ndarray]:
        methods = self._kept.values()
        targets = list({target for outputs in methods for target in outputs.targets})
        marks = [[has_value(outputs, target) for target in targets] for outputs in methods]
        return dict(zip(targets, complete_replicates(np.array(marks)), strict=True))

    def _standard_measures(
        self, label: str, target: str, used: np.ndarray, results: int
    ) -> dict[str, Measure]:
        """Compute the standard measures anew, from the `used` replicates alone."""
        alpha, null = self._config.alpha, self._config.tested_value
        columns = _numbers_at(self._kept[label].targets[target], used)
        reference = None
        if self._design.reference != label and self._design.reference in self._kept:
            reference_targets = self._kept[self._design.reference].targets
            reference = _numbers_at(reference_targets.get(target, {}), used) or None
        return measures(tally(columns, alpha, reference, null), alpha, columns, null, results)


def has_value(outputs: Outputs, target: str) -> np.ndarray:
    """Mark the replicates that gave a result for a target. The outputs must start at the first."""
    marks = ~outputs.undefined(target)
    marks[list(outputs.problems.failed)] = False
    return marks


def _numbers_at(columns: Columns, rows: np.ndarray) -> Columns:
    """Select rows, and drop a vector's components, which no measure uses."""
    return rows_of({key: column for key, column in columns.items() if key != "components"}, rows)
