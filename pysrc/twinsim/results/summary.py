"""One scenario's rows of the summary and of the messages."""

import math
from collections.abc import Iterator

import numpy as np

from twinsim.config import matches
from twinsim.engine import Finished, Variant
from twinsim.measures import LEFT_OUT, MEASURES, NULL_HOLDS, Measure, is_null, noted
from twinsim.results.exact import Exact, ExactValues
from twinsim.results.further import FurtherMeasureSet
from twinsim.results.measuring import ScenarioMeasures
from twinsim.results.messages import Messages, messages_on_outputs, replay_of
from twinsim.results.ordering import in_returned_order
from twinsim.results.rows import (
    INFINITE_VARIANCE,
    IS_EXACT_GIVEN,
    LABEL,
    MEASURED,
    RECORD,
    TEXT_TOTALS,
    TRUTH_SIZE,
    Row,
    count_cells,
    measure_cells,
    shown,
)
from twinsim.results.shares import text_totals

_RAN_OUT = "`reps` ran out before `target_mcse` was reached"
_TOO_FEW_COMPLETE = "the rest do not reach `target_mcse`"


class ScenarioSummary:
    """Makes the rows of one finished scenario in one language."""

    def __init__(self, finished: Finished, further: FurtherMeasureSet | None = None) -> None:
        self.scenario = finished.scenario
        self.design = finished.scenario.design
        self.totals = finished.totals
        self.kept = finished.kept
        self.exact = ExactValues(self.scenario, self.totals)
        self._further = further or FurtherMeasureSet()
        self._record_ids = finished.ids

    def targets(self, variant: Variant) -> list[str]:
        """Return a method's targets. One that gave no result has those of the study's truth."""
        given = self.totals.methods[variant.label].tallies
        return in_returned_order(given, self.totals, variant) or list(self.scenario.truths) or [""]

    def label_cells(self, variant: Variant) -> Row:
        """Return the cells that say which scenario and method a row is about."""
        method = {"language": variant.function.language, "method": variant.method}
        return self.scenario.point | variant.tuning | method

    def rows(self) -> Iterator[Row]:
        """Yield a row for each method, target and measure."""
        measures = ScenarioMeasures(self.scenario, self.totals, self.kept, self._further)
        for variant in self.scenario.variants:
            for target in self.targets(variant):
                yield from self._rows_of(variant, target, measures.of(variant, target))

    def _rows_of(self, variant: Variant, target: str, found: dict[str, Measure]) -> Iterator[Row]:
        exact = self.exact.of(variant, target)
        found = shown(found, expects_undefined="undefined" in exact.values)
        if "rejection" in found and self._null_holds(variant, target):
            found["rejection"] = noted(found["rejection"], NULL_HOLDS)
        shared = self._shared_cells(variant, target)
        for name in self._in_row_order(list(found), variant, target):
            measure = self._with_notes_on_error(name, found[name], exact)._replace(resampled=None)
            cells = measure_cells(name, measure, exact.values.get(name, math.nan))
            yield shared | cells | {MEASURED: measure, IS_EXACT_GIVEN: name in exact.given}

    def _shared_cells(self, variant: Variant, target: str) -> Row:
        """Return the cells that all rows of one method and target have in common."""
        total = self.totals.methods[variant.label]
        counts = count_cells(
            reps=self.totals.reps,
            undefined=self.totals.undefined(variant.label, target),
            failed=total.count("failed"),
            warned=total.count("warned"),
        )
        tally = total.tallies.get(target, {})
        truth = tally.get("truth")
        return {
            **self.label_cells(variant),
            **counts,
            "target": target,
            LABEL: variant.label,
            RECORD: (self._record_ids[variant.label], self._record_ids.get(self.design.reference)),
            TRUTH_SIZE: float(max(-truth.low[0], truth.high[0])) if truth else 0.0,
            TEXT_TOTALS: text_totals(tally),
        }

    def _in_row_order(self, names: list[str], variant: Variant, target: str) -> list[str]:
        """Sort the method's own numbers as it returns them, and leave the other names in place."""
        given = self.totals.methods[variant.label].given
        own = [name for name in names if (target, name) in given and name not in MEASURES]
        own_in_order = iter(in_returned_order(own, self.totals, variant))
        movable = set(own)
        return [next(own_in_order) if name in movable else name for name in names]

    def _with_notes_on_error(self, name: str, measure: Measure, exact: Exact) -> Measure:
        if name in exact.infinite_variance:
            return measure._replace(mcse=math.nan, note=INFINITE_VARIANCE)
        if measure.mcse > self.design.target_mcse.get(name, math.inf):
            return noted(measure, _TOO_FEW_COMPLETE if LEFT_OUT in measure.note else _RAN_OUT)
        return measure

    def _null_holds(self, variant: Variant, target: str) -> bool:
        config = self.design.config
        if config.null_when:
            return any(matches(self.scenario.point, rule) for rule in config.null_when)
        truth = self.scenario.truths.get(target, np.nan)
        seen = self.totals.methods[variant.label].tallies[target].get("truth")
        if seen and seen.n:
            truth = np.append(seen.low, seen.high)
        return bool(is_null(truth, config.tested_value).all())

    def messages(self) -> Iterator[Row]:
        """Yield a row for each distinct problem of each method."""
        for variant in self.scenario.variants:
            found: Messages = dict(self.totals.methods[variant.label].messages)
            for target in self.targets(variant):
                found |= self._messages_on_outputs(variant, target)
            for (problem, message), (count, first) in found.items():
                yield self.label_cells(variant) | {
                    "problem": problem,
                    "message": message,
                    "occurrences": count,
                    "replicate": first,
                    "replay": "" if first is None else replay_of(self.scenario, variant, first),
                }

    def _messages_on_outputs(self, variant: Variant, target: str) -> Messages:
        return messages_on_outputs(self.totals, self.kept.get(variant.label), variant, target)
