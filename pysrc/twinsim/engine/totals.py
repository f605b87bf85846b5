"""A scenario's replicates reduced to tallies and counts, and the measures that they give."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from twinsim.config import StudyConfig
from twinsim.engine.design import Design
from twinsim.engine.functions.returns import Layout, merged
from twinsim.engine.outputs import Outputs
from twinsim.errors import InputError
from twinsim.measures import (
    SCORES_BY_NULL,
    Columns,
    Measure,
    Tally,
    defined,
    measures,
    merge,
    proportion,
    tally,
)
from twinsim.names import pattern, total_of_share
from twinsim.notes import OTHER_MESSAGES

_MOST_MESSAGES = 20  # texts, and then as many patterns, per kind, method and scenario
_NOT_COUNTED = (
    *("estimate", "truth", "squared_error", "coverage"),
    *("stated_width", "wald_rejection", "interval_rejection"),
    *SCORES_BY_NULL,
)


@dataclass
class Total:
    """All that the measures need of one method's replicates. Two totals can be added."""

    tallies: dict[str, Tally] = field(default_factory=dict)  # by target
    # (kind of problem, message) -> (count, first replicate)
    messages: dict[tuple[str, str], tuple[int, int]] = field(default_factory=dict)
    # (target, output) -> how many of the replicates with a result have that output
    given: dict[tuple[str, str], int] = field(default_factory=dict)
    layout: Layout = field(default_factory=dict)

    def count(self, kind: str) -> int:
        return sum(count for (k, _), (count, _) in self.messages.items() if k == kind)

    def __add__(self, later: "Total") -> "Total":
        tallies = dict(self.tallies)
        for target, theirs in later.tallies.items():
            tallies[target] = merge(tallies.get(target, {}), theirs)
        given = self.given | {key: self.given.get(key, 0) + n for key, n in later.given.items()}
        total = Total(tallies, dict(self.messages), given, merged(self.layout, later.layout))
        for (kind, message), (count, first) in later.messages.items():
            total.note(kind, message, count, first)
        return total

    def note(self, kind: str, message: str, count: int, first: int) -> None:
        """Count a message. Once there are many, new ones are grouped, so that memory stays flat."""
        if self._has_no_room(kind, message, _MOST_MESSAGES):
            message = pattern(message)
        if self._has_no_room(kind, message, 2 * _MOST_MESSAGES):
            message = OTHER_MESSAGES
        before, first = self.messages.get((kind, message), (0, first))
        self.messages[kind, message] = before + count, first

    def _has_no_room(self, kind: str, message: str, most: int) -> bool:
        is_new = (kind, message) not in self.messages
        return is_new and sum(known == kind for known, _ in self.messages) >= most


@dataclass
class Totals:
    """Each method's total for the same replicates, by its label."""

    reps: int = 0
    methods: dict[str, Total] = field(default_factory=dict)

    def __add__(self, later: "Totals") -> "Totals":
        if not self.reps:
            return later
        methods = {label: total + later.methods[label] for label, total in self.methods.items()}
        return Totals(self.reps + later.reps, methods)

    def undefined(self, label: str, target: str) -> int:
        total = self.methods[label]
        return self.reps - total.count("failed") - defined(total.tallies.get(target, {}))


def total_up(design: Design, outputs: dict[str, Outputs]) -> Totals:
    """Tally the outputs of some methods on the same replicates."""
    reference = outputs.get(design.reference)
    methods = {
        label: total_of(each, None if each is reference else reference, design.config)
        for label, each in outputs.items()
    }
    return Totals(max((len(each.span) for each in outputs.values()), default=0), methods)


def total_of(outputs: Outputs, reference: Outputs | None, config: StudyConfig) -> Total:
    """Tally one method's outputs, paired with those of the reference method if it is another."""
    total = Total(layout=outputs.layout)
    for target, columns in outputs.targets.items():
        numbers = {key: column for key, column in columns.items() if key != "components"}
        theirs = reference.targets.get(target) if reference else None
        total.tallies[target] = tally(numbers, config.alpha, theirs, config.tested_value)
        if further := [key for key in numbers if _is_counted(key, numbers)]:
            undefined = outputs.undefined(target)
            for key in further:
                lacking = np.count_nonzero(np.isnan(numbers[key]) | undefined)
                total.given[target, key] = len(outputs.span) - int(lacking)
    for kind, messages in vars(outputs.problems).items():
        for replicate in sorted(messages):
            total.note(kind, messages[replicate], 1, replicate)
    return total


def _is_counted(name: str, columns: Columns) -> bool:
    """Tell whether it is worth a message if a replicate with a result lacks this output."""
    return name not in _NOT_COUNTED and not total_of_share(name, columns)


def measures_of(
    design: Design,
    values: Mapping[str, Any],
    totals: Totals,
    label: str,
    target: str,
    kept: Columns | None = None,
) -> dict[str, Measure]:
    """Return a method's measures for a target, with the derived ones and the share undefined."""
    config = design.config
    tallied = totals.methods[label].tallies.get(target, {})
    found = _with_shares(measures(tallied, config.alpha, kept, config.tested_value))
    found = with_derived(found, config, values)
    return found | {"undefined": proportion(totals.undefined(label, target), totals.reps)}


def _with_shares(found: dict[str, Measure]) -> dict[str, Measure]:
    """Turn the means of a text outcome's values into shares of the replicates that have any text.

    A chunk in which a value never occurs has no column for it, so its own mean would be too high.
    """
    shares = {}
    for name, measure in found.items():
        total = total_of_share(name, found)
        if not total:
            shares[name] = measure
        elif name != total and measure.n:
            shares[name] = proportion(round(measure.value * measure.n), found[total].n)
    return shares


def with_derived(
    found: dict[str, Measure], config: StudyConfig, values: Mapping[str, Any]
) -> dict[str, Measure]:
    found = dict(found)
    for name, base, factor in rescalings(config, values):
        if base in found:
            found[name] = found[base].scaled(factor)
    return found


def rescalings(config: StudyConfig, values: Mapping[str, Any]) -> Iterator[tuple[str, str, float]]:
    """Yield each derived measure, its base and its factor, if that is among the values."""
    for name, derived in config.derived.items():
        times = derived.times
        if isinstance(times, str) and times not in values:
            continue  # It is a tuning value of another method.
        try:
            factor = float(values[times] if isinstance(times, str) else times)
        except (TypeError, ValueError):
            raise InputError(f"`times: {times}` under `derived` must name one number.") from None
        yield name, derived.measure, factor
