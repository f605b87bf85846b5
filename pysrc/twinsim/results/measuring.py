"""A method's measures in a scenario, including those that need the replicates themselves."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from twinsim.engine import Outputs, Scenario, Totals, Variant, measures_of, rows_of, with_derived
from twinsim.engine.functions import Function
from twinsim.errors import CodeError, InputError, TwinsimError, nearest
from twinsim.measures import (
    LEFT_OUT,
    MEASURES,
    OUTPUTS,
    SCORES,
    Columns,
    Measure,
    defined,
    measures,
    noted,
    noted_if_fewer,
    tally,
)
from twinsim.study.measures import FurtherMeasure, LackingError


class Case(NamedTuple):
    """One use of a further measure."""

    place: str
    scenario: str
    label: str
    target: str


@dataclass
class Further:
    """A study's further measures. One that suits no method at all is a slip, and not a choice."""

    measures: list[FurtherMeasure] = field(default_factory=list)
    given: set[str] = field(default_factory=set)  # the places of those that suit some method
    names: set[str] = field(default_factory=set)  # of the values that they have given
    lacking: dict[tuple[str, str], LackingError] = field(default_factory=dict)  # by place, column
    columns: dict[str, None] = field(default_factory=dict)  # that any method has
    # If this is a dict, a measure that fails is entered here and has no value. Else it is raised.
    failures: dict[Case, TwinsimError] | None = None

    def check_all_given(self) -> None:
        for (place, column), error in self.lacking.items():
            known = column in ("", *OUTPUTS, *SCORES, "truth", *self.columns)
            if place in self.given and not known:
                raise CodeError(str(error.__cause__))
            if place not in self.given:
                hint = f" {nearest(column, self.columns)}" * bool(column)
                cause = f"\n{error.__cause__}" * (not known)
                raise InputError(
                    f"The measure {place} needs {error}, which no method gives.{hint}{cause}"
                )


class Measuring:
    def __init__(
        self, scenario: Scenario, totals: Totals, kept: dict[str, Outputs], further: Further
    ) -> None:
        self.scenario, self.design, self.config = scenario, scenario.design, scenario.design.config
        self.totals, self.kept, self.further = totals, kept, further

    def of(self, variant: Variant, target: str) -> dict[str, Measure]:
        label, values = variant.label, self.scenario.values | variant.tuning
        columns = self.kept[label].targets.get(target) if label in self.kept else None
        found = measures_of(self.design, values, self.totals, label, target, columns)
        if not columns or not (self.further.measures or self.config.complete_only):
            return found
        if len(self.kept[label].span) < self.totals.reps:
            raise InputError(f"`keep` must be at least {self.totals.reps:,} for these measures.")
        undefined, used = found.pop("undefined"), np.ones(self.totals.reps, bool)
        results = defined(self.totals.methods[label].tallies.get(target, {}))
        if self.config.complete_only and not (used := self._complete(target)).all():
            found = self._usual(label, target, used, results)
        if (rows := used & self._has_value(label, target)).any():
            further = self._further(_rows(columns, rows), variant, target, set(found))
            found |= {name: noted_if_fewer(each, results) for name, each in further.items()}
        found = with_derived(found, self.config, values)
        if not used.all():
            note = f"{LEFT_OUT} {np.count_nonzero(~used):,} of {len(used):,} replicates"
            found = {name: noted(measure, note) for name, measure in found.items()}
        return found | {"undefined": undefined}

    def _has_value(self, label: str, target: str) -> np.ndarray:
        return with_value(self.kept[label], target)

    @cached_property
    def _all_gave_something(self) -> np.ndarray:
        complete = np.ones(self.totals.reps, bool)
        for label, outputs in self.kept.items():
            complete &= np.any([self._has_value(label, t) for t in outputs.targets or [""]], axis=0)
        return complete

    def _complete(self, target: str) -> np.ndarray:
        """A method that never estimates a target does not count against it."""
        labels = [label for label in self.kept if self._has_value(label, target).any()]
        masks = [self._all_gave_something, *(self._has_value(label, target) for label in labels)]
        return np.asarray(np.all(masks, axis=0))

    def _usual(self, label: str, target: str, used: np.ndarray, results: int) -> dict[str, Measure]:
        config, reference = self.config, self.design.reference
        own = _rows(self.kept[label].targets[target], used)
        theirs = None
        if reference != label and reference in self.kept:
            theirs = _rows(self.kept[reference].targets.get(target, {}), used) or None
        tallied = tally(own, config.alpha, theirs, config.tested_value)
        return measures(tallied, config.alpha, own, config.tested_value, results)

    def _further(
        self, columns: Columns, variant: Variant, target: str, taken: set[str]
    ) -> dict[str, Measure]:
        # One seed for all, so that adding a measure or a method changes no other's error.
        seed, further = self.scenario.stream("bootstrap").seed(0), self.further
        further.columns |= dict.fromkeys(columns)
        found: dict[str, Measure] = {}
        for each in further.measures:
            values = values_for(each.function, self.scenario, variant, target)
            try:
                with self.design.watch.over():
                    given = each.compute(columns, values, seed)
                _check_names_free(each, given, {*taken, *found, *MEASURES, *self.config.derived})
            except LackingError as error:
                further.lacking.setdefault((each.place, error.column), error)
                continue
            except (CodeError, InputError) as error:
                failure = type(error)(f"In {self.scenario}, for `{variant.label}`, {error}")
                if further.failures is None:
                    raise failure from None
                case = Case(each.place, str(self.scenario), variant.label, target)
                further.failures[case] = failure
                given = {} if each.name in {*taken, *found} else {each.name: _failed(error)}
            further.given.add(each.place)
            found |= given
            further.names |= given.keys()
        return found


def with_value(outputs: Outputs, target: str) -> np.ndarray:
    """Mark the replicates, from the first on, that gave a result for a target."""
    has_value = ~outputs.undefined(target)
    has_value[list(outputs.problems.failed)] = False
    return has_value


def _check_names_free(measure: FurtherMeasure, given: dict[str, Measure], taken: set[str]) -> None:
    for name in sorted(given.keys() & taken):
        raise InputError(
            f"the measure {measure.place} gives `{name}`, which is the name of another measure, "
            "or of a method's own number. Rename it."
        )


def _failed(error: TwinsimError) -> Measure:
    """Stand in for the value of a measure that failed. A traceback's paths stay out of tables."""
    lines = str(error).splitlines()
    reason = next((line for line in lines if line.startswith("Error")), lines[-1])
    return Measure(math.nan, math.nan, 0, note=f"the measure failed: {reason:.200}")


def values_for(
    function: Function | None, scenario: Scenario, variant: Variant, target: str
) -> dict[str, Any]:
    """For `exact` or a measure. A tuning value that the method lacks is None, or its default."""
    needed = function.lacks([]) if function else []
    untuned = {name: None for name in scenario.design.config.tuning if name in needed}
    return scenario.values | untuned | variant.tuning | {"method": variant.method, "target": target}


def _rows(columns: Columns, rows: np.ndarray) -> Columns:
    return rows_of({key: c for key, c in columns.items() if key != "components"}, rows)
