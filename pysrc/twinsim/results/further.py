"""Applying a study's further measures, robust or its own, to each method's replicates."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from twinsim.engine import Scenario, Variant
from twinsim.errors import CodeError, InputError, TwinsimError, nearest
from twinsim.measures import MEASURES, OUTPUTS, SCORES, Columns, Measure
from twinsim.results.exact import values_for
from twinsim.study.measures import FurtherMeasure, LackingError


class Use(NamedTuple):
    """One measure, applied to one method and target in one scenario."""

    measure: str
    scenario: str
    label: str
    target: str


@dataclass
class FurtherMeasureSet:
    """A study's further measures, and what applying them has shown so far.

    A measure is skipped for a method that lacks a column which it needs. Only once all methods have
    been seen can `check_each_suits_a_method` tell that from a misspelt column.

    Attributes:
        measures: The measures, each of which is known by its `place` in the study's code.
        failures: If this is a dict, an error in a measure is entered here, and the measure has no
            value. If it is None, the error is raised.
        suited: The measures that some method had the columns for.
        names: The names of the values that they have given.
        lacking: What some method lacked, by measure and column.
        columns: The columns that any method has, in order.
    """

    measures: list[FurtherMeasure] = field(default_factory=list)
    failures: dict[Use, TwinsimError] | None = None
    suited: set[str] = field(default_factory=set)
    names: set[str] = field(default_factory=set)
    lacking: dict[tuple[str, str], LackingError] = field(default_factory=dict)
    columns: dict[str, None] = field(default_factory=dict)

    def apply(
        self, columns: Columns, scenario: Scenario, variant: Variant, target: str, taken: set[str]
    ) -> dict[str, Measure]:
        """Return the values for one method and target, whose other measures are named `taken`."""
        # All share one seed, so that adding a measure or a method changes no other's error.
        seed = scenario.stream("bootstrap").seed(0)
        reserved = {*taken, *MEASURES, *scenario.design.config.derived}
        self.columns |= dict.fromkeys(columns)
        found: dict[str, Measure] = {}
        for measure in self.measures:
            values = values_for(measure.function, scenario, variant, target)
            try:
                with scenario.design.watch.over():
                    given = measure.compute(columns, values, seed)
                _check_names_free(measure, given, reserved | found.keys())
            except LackingError as error:
                self.lacking.setdefault((measure.place, error.column), error)
                continue
            except (CodeError, InputError) as error:
                failure = type(error)(f"In {scenario}, for `{variant.label}`, {error}")
                if self.failures is None:
                    raise failure from None
                self.failures[Use(measure.place, str(scenario), variant.label, target)] = failure
                is_name_taken = measure.name in taken or measure.name in found
                given = {} if is_name_taken else {measure.name: _failed(error)}
            self.suited.add(measure.place)
            self.names |= given.keys()
            found |= given
        return found

    def check_each_suits_a_method(self, possible_columns: Collection[str] = ()) -> None:
        """Raise an error for a measure that suits no method, or reads a column that none has.

        `possible_columns` have not been seen, but a method may yet give them.
        """
        for (place, column), error in self.lacking.items():
            if column in possible_columns:
                continue
            is_known = column in ("", *OUTPUTS, *SCORES, "truth", *self.columns)
            if place not in self.suited:
                message = f"The measure {place} needs {error}, which no method gives."
                if column:
                    message += f" {nearest(column, self.columns)}"
                if not is_known:
                    message += f"\n{error.__cause__}"
                raise InputError(message)
            if not is_known:
                raise CodeError(str(error.__cause__))


def _check_names_free(measure: FurtherMeasure, given: dict[str, Measure], taken: set[str]) -> None:
    if clashes := given.keys() & taken:
        raise InputError(
            f"the measure {measure.place} gives `{min(clashes)}`, which is the name of another "
            "measure, or of a method's own number. Rename it."
        )


def _failed(error: TwinsimError) -> Measure:
    """Stand in for the value of a measure that failed. A traceback's paths stay out of tables."""
    lines = str(error).splitlines()
    reason = next((line for line in lines if line.startswith("Error")), lines[-1])
    return Measure(math.nan, math.nan, 0, note=f"the measure failed: {reason:.200}")
