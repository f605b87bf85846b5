"""A scenario's replicates reduced to tallies and counts, and the measures that they give."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from twinsim.engine.design import Design
from twinsim.engine.outputs import Outputs, Piece
from twinsim.errors import InputError
from twinsim.measures import Columns, Measure, Tally, defined, measures, merge, proportion, tally

_MOST_MESSAGES = 20  # distinct ones, per method and scenario


@dataclass
class Total:
    """Of one method."""

    tallies: dict[str, Tally] = field(default_factory=dict)  # by target
    # (failed or warned, message) -> (count, first replicate)
    messages: dict[tuple[str, str], tuple[int, int]] = field(default_factory=dict)

    def count(self, kind: str) -> int:
        return sum(count for (k, _), (count, _) in self.messages.items() if k == kind)

    def __add__(self, later: "Total") -> "Total":
        tallies = dict(self.tallies)
        for target, theirs in later.tallies.items():
            tallies[target] = merge(tallies.get(target, {}), theirs)
        total = Total(tallies, dict(self.messages))
        for (kind, message), (count, first) in later.messages.items():
            total.note(kind, message, count, first)
        return total

    def note(self, kind: str, message: str, count: int, first: int) -> None:
        if (kind, message) not in self.messages and len(self.messages) >= _MOST_MESSAGES:
            message = "(other messages)"
        before, first = self.messages.get((kind, message), (0, first))
        self.messages[kind, message] = before + count, first


@dataclass
class Totals:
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


def total_up(design: Design, piece: Piece) -> Totals:
    reference = piece.methods.get(design.reference)
    methods = {
        label: _total(outputs, None if outputs is reference else reference, design.config.alpha)
        for label, outputs in piece.methods.items()
    }
    return Totals(len(piece.span), methods)


def _total(outputs: Outputs, reference: Outputs | None, alpha: float) -> Total:
    total = Total()
    for target, columns in outputs.targets.items():
        numbers = {key: column for key, column in columns.items() if key != "components"}
        total.tallies[target] = tally(
            numbers, alpha, reference.targets.get(target) if reference else None
        )
    for kind, messages in vars(outputs.problems).items():
        for replicate in sorted(messages):
            total.note(kind, messages[replicate], 1, replicate)
    return total


def measures_of(
    design: Design,
    values: Mapping[str, Any],
    totals: Totals,
    label: str,
    target: str,
    kept: Columns | None = None,
) -> dict[str, Measure]:
    """A method's measures for a target, with the derived ones and the share undefined."""
    found = measures(totals.methods[label].tallies.get(target, {}), design.config.alpha, kept)
    for name, derived in design.config.derived.items():
        if derived.measure in found and (scale := factor(derived.times, values)) is not None:
            found[name] = found[derived.measure].scaled(scale)
    found["undefined"] = proportion(totals.undefined(label, target), totals.reps)
    return found


def factor(times: str | float, values: Mapping[str, Any]) -> float | None:
    """What a derived measure is multiplied by; None for a tuning value that the method lacks."""
    if isinstance(times, str) and times not in values:
        return None
    try:
        return float(values[times] if isinstance(times, str) else times)
    except (TypeError, ValueError):
        raise InputError(f"`times: {times}` under `derived` must name one number.") from None


# A measure's error is trusted once no replicate has more than this share of its variance: for a
# rare event, once it has been seen about ten times.
_LARGEST_SHARE = 0.1


def is_precise(design: Design, values: Mapping[str, Any], totals: Totals) -> bool:
    """Whether every method that has a measure of `target_mcse` has reached its precision."""
    reached = []
    for variant in design.variants:
        total = totals.methods.get(variant.label)
        if total and not total.tallies:
            return False
        for target in total.tallies if total else ():
            found = measures_of(design, {**values, **variant.tuning}, totals, variant.label, target)
            for name in design.target_mcse.keys() & found.keys():
                error, step = found[name].mcse, found[name].step
                settled = 0 < step <= math.sqrt(_LARGEST_SHARE) * error
                reached.append(settled and error <= design.target_mcse[name])
    return bool(reached) and all(reached)
