"""A method's measures in a scenario, including those that need the replicates themselves."""

from functools import cached_property
from typing import Any

import numpy as np

from twinsim.engine import (
    Outputs,
    Scenario,
    Totals,
    Variant,
    measures_of,
    rescalings,
    rows_of,
    with_derived,
)
from twinsim.errors import InputError
from twinsim.measures import (
    LEFT_OUT,
    Columns,
    Measure,
    defined,
    difference_of_means,
    difference_of_resampled,
    measures,
    noted,
    noted_if_fewer,
    replicate_values,
    split_error,
    tally,
)
from twinsim.names import difference_name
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
        references = (each for each in scenario.variants if each.label == self._design.reference)
        self._reference = next(references, None)
        self._of_reference: dict[str, dict[str, Measure]] = {}  # by target

    def of(self, variant: Variant, target: str) -> dict[str, Measure]:
        """Return all of a method's measures for a target. The last one is `undefined`."""
        found = dict(self._of_one_method(variant, target))
        undefined = found.pop("undefined")
        if differences := self._differences(variant, target, found):
            found = with_derived(found | differences, self._config, self._values(variant))
        return found | {"undefined": undefined}

    def _values(self, variant: Variant) -> dict[str, Any]:
        return self._scenario.values | variant.tuning

    def _of_one_method(self, variant: Variant, target: str) -> dict[str, Measure]:
        if variant is not self._reference:
            return self._computed(variant, target)
        if target not in self._of_reference:
            self._of_reference[target] = self._computed(variant, target)
        return self._of_reference[target]

    def _computed(self, variant: Variant, target: str) -> dict[str, Measure]:
        label, values = variant.label, self._values(variant)
        columns = self._kept[label].targets.get(target) if label in self._kept else None
        found = measures_of(self._design, values, self._totals, label, target, columns)
        needs_replicates = self._further.measures or self._config.complete_only
        if not (columns and (needs_replicates or "components" in columns)):
            return found
        if needs_replicates and len(self._kept[label].span) < self._totals.reps:
            raise InputError(f"`keep` must be at least {self._totals.reps:,} for these measures.")

        undefined = found.pop("undefined")
        results = defined(self._totals.methods[label].tallies.get(target, {}))
        used = self._used_replicates(label, target)
        if not used.all():
            found = self._standard_measures(label, target, used, results)
        rows = self._rows(label, target)
        if rows.any():
            further = self._further.apply(
                _numbers_at(columns, rows), self._scenario, variant, target, taken=set(found)
            )
            # A number or measure of the study's own may have the name `squared_bias`, and keeps it.
            if "squared_bias" not in found | further:
                further = self._split_error(columns, rows, target) | further
            found |= {name: noted_if_fewer(each, results) for name, each in further.items()}
        found = with_derived(found, self._config, values)
        if not used.all():
            note = f"{LEFT_OUT} {np.count_nonzero(~used):,} of {len(used):,} replicates"
            found = {name: noted(measure, note) for name, measure in found.items()}
        return found | {"undefined": undefined}

    def _split_error(self, columns: Columns, rows: np.ndarray, target: str) -> dict[str, Measure]:
        """Split a vector's error, if its components were kept and its truth is a constant."""
        estimates, truth = columns.get("components"), self._scenario.truths.get(target)
        if estimates is None or truth is None:
            return {}
        return split_error(estimates[rows] - truth)

    def _differences(
        self, variant: Variant, target: str, found: dict[str, Measure]
    ) -> dict[str, Measure]:
        """Return the difference from the reference method in each measure under `better`."""
        reference = self._reference
        if not (self._config.better and self._kept and reference and variant is not reference):
            return {}
        if target not in self._kept[reference.label].targets:
            return {}
        theirs = self._of_one_method(reference, target)
        differences = {}
        for name in self._config.better:
            if name not in found or name not in theirs or difference_name(name) in found:
                continue
            difference = self._difference(name, variant, target, found[name], theirs[name])
            if difference is not None:
                differences[difference_name(name)] = difference
        return differences

    def _difference(
        self, name: str, variant: Variant, target: str, own: Measure, theirs: Measure
    ) -> Measure | None:
        """Return one paired difference, or None if the two values cannot be paired."""
        reference = self._reference
        assert reference
        base = self._config.derived[name].measure if name in self._config.derived else name
        if base in self._further.names:
            # Every bootstrap has the same seed, so equal replicates give equal resamples.
            rows, their_rows = (self._rows(each.label, target) for each in (variant, reference))
            is_paired = np.array_equal(rows, their_rows) and own.n == theirs.n == rows.sum()
            return difference_of_resampled(own, theirs, reference.label) if is_paired else None
        values = self._replicate_values(name, variant, target)
        their_values = self._replicate_values(name, reference, target)
        if values is None or their_values is None:
            return None
        results = defined(self._totals.methods[variant.label].tallies[target])
        return difference_of_means(values, their_values, results, reference.label)

    def _replicate_values(self, name: str, variant: Variant, target: str) -> np.ndarray | None:
        """Return what a measure averages in each kept replicate, with NaN where it is not used."""
        rescaled = rescalings(self._config, self._values(variant))
        base, factor = {derived: (base, factor) for derived, base, factor in rescaled}.get(
            name, (name, 1.0)
        )
        columns = self._kept[variant.label].targets.get(target, {})
        values = replicate_values(base, columns, self._config.alpha)
        if values is None:
            return None
        return np.where(self._used_replicates(variant.label, target), factor * values, np.nan)

    def _rows(self, label: str, target: str) -> np.ndarray:
        """Mark the kept replicates that are used, and in which the method gave a value."""
        return self._used_replicates(label, target) & has_value(self._kept[label], target)

    def _used_replicates(self, label: str, target: str) -> np.ndarray:
        if self._config.complete_only:
            return self._complete_by_target[target]
        return np.ones(len(self._kept[label].span), bool)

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
    """Select rows, and drop a vector's components, which are no column of numbers."""
    return rows_of({key: column for key, column in columns.items() if key != "components"}, rows)
