"""One scenario's records in memory, and the replicates that they still lack."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from twinsim.engine.execution import merge
from twinsim.engine.execution.record import Record
from twinsim.engine.outputs import Outputs
from twinsim.engine.scenario import Scenario
from twinsim.engine.stopping import Rule
from twinsim.engine.totals import Total, Totals, total_of

ALWAYS_HELD = 1024  # replicates whose outputs are stored whatever `keep` says, for the cross-check
# With the outputs at hand, a new method, `alpha` or `reference` needs no other method to run again.
# So this many replicates are held beyond `keep`. A vectorized study is so quick to compute that
# holding its outputs would be much of its cost, and so it has a limit for all scenarios together.
_HELD_PER_SCENARIO = 2**20
_HELD_PER_VECTORIZED_STUDY = 2**22


class Gap(NamedTuple):
    """Replicates that some methods have yet to compute."""

    span: range
    labels: tuple[str, ...]


class ScenarioState:
    """`span` is all the scenario's replicates, or the `part` of them that one shard has."""

    def __init__(
        self, scenario: Scenario, rule: Rule, span: range, records: dict[str, Record], part: str
    ) -> None:
        self.scenario = scenario
        self.rule = rule
        self.span = span
        self.records = records
        self.part = part
        self.goal = span.start  # the replicate up to which all are wanted for now
        self.unsaved: set[str] = set()  # the labels of the records that have changed
        self._config = scenario.design.config
        self._reference = records.get(scenario.design.reference)
        self._kept = max(self._config.keep, ALWAYS_HELD)
        self.held = max(self._kept, self._worth_holding())  # the replicates whose outputs stay
        for label, record in records.items():
            self._drop_what_is_outdated(label, record)

    def _worth_holding(self) -> int:
        if self.scenario.has_loop:
            return _HELD_PER_SCENARIO
        return min(_HELD_PER_SCENARIO, _HELD_PER_VECTORIZED_STUDY // len(self._config.scenarios))

    def _drop_what_is_outdated(self, label: str, record: Record) -> None:
        """Drop the totals and outputs of a stored record that do not serve today's config."""
        config, rule = self._config, self.rule
        paired = self._reference.id if self._reference and record is not self._reference else None
        basis = config.alpha, config.tested_value, rule.chunks, paired
        for span in list(record.sums):
            ends_the_run = span.stop == rule.most
            passes_the_end = span.start < rule.most < span.stop
            is_usable = ends_the_run or (merge.is_whole(span, rule) and not passes_the_end)
            if record.basis != basis or not is_usable:
                del record.sums[span]
        record.basis = basis
        if record.components_to < config.keep:
            record.drop(int(record.components_to))
            record.components_to = config.keep
            self.unsaved.add(label)

    def absorb(self, other: "ScenarioState") -> None:
        """Take what is lacking here from the records of another part of the same scenario."""
        for label, theirs in other.records.items():
            record = self.records[label]
            for span, total in theirs.sums.items():
                if span.start in self.span and span.stop <= self.span.stop:
                    merge.enter(record.sums, span, total, self.rule)
            for span in self._pieces([*record.spans(), *theirs.spans()], self.span.stop):
                if not record.between(span) and (outputs := theirs.between(span)):
                    record.outputs.append(outputs)
            record.inputs |= theirs.inputs
            record.assumed |= theirs.assumed
            record.settings |= theirs.settings
            record.sample = record.sample or theirs.sample
            record.components_to = min(record.components_to, theirs.components_to)
            self.unsaved.add(label)

    def _pieces(self, spans: Iterable[range], stop: int) -> list[range]:
        """Cut this state's replicates up to `stop` wherever one of the spans starts or ends."""
        start = self.span.start
        edges = {edge for span in spans for edge in (span.start, span.stop) if start < edge < stop}
        return [range(a, b) for a, b in pairwise(sorted({start, *edges, stop}))]

    def add_outputs(self, label: str, outputs: Outputs) -> None:
        self.records[label].outputs.append(outputs)
        self.unsaved.add(label)

    def add_total(self, label: str, chunk: range, total: Total) -> None:
        merge.enter(self.records[label].sums, chunk, total, self.rule)
        self.unsaved.add(label)

    def tally(self, span: range) -> None:
        """Tally each chunk that overlaps a span, if its outputs are now complete."""
        for whole in self.rule.chunks.covering(span.start, min(span.stop, self.goal)):
            chunk = range(whole.start, min(whole.stop, self.rule.most))
            if self._tally_chunk(chunk) and chunk.stop > self.held:
                for record in self.records.values():
                    record.drop(max(chunk.start, self.held), chunk.stop)

    def _tally_chunk(self, chunk: range) -> bool:
        """Tally a chunk for each method that has its outputs. Tell whether all now have totals."""
        lacking = [
            label for label, record in self.records.items() if not _within(chunk.start, record.sums)
        ]
        reference = None
        if lacking and self._reference:
            reference = self._reference.between(chunk)
            if not reference:
                return False  # Every method is tallied against the reference's outputs.
        is_complete = True
        for label in lacking:
            record = self.records[label]
            if outputs := record.between(chunk):
                paired = None if record is self._reference else reference
                self.add_total(label, chunk, total_of(outputs, paired, self._config))
            else:
                is_complete = False
        return is_complete

    def gaps(self) -> list[Gap]:
        """Return what to compute next. With no gaps, the scenario is finished.

        Ask only when all that was last asked for has been added. The goal then moves on, look by
        look, until something is lacking or the rule has had enough.
        """
        while not (gaps := self._gaps_before_goal()):
            if self.goal == self.span.stop or self._is_enough():
                break
            self._move_goal()
        return gaps

    def _move_goal(self) -> None:
        """Aim for the next look, and tally the outputs before it that are stored already."""
        reached = self.goal
        look = self.rule.looks.around(reached).stop if self.rule.is_enough else self.span.stop
        self.goal = min(look, self.span.stop)
        for span in {span for record in self.records.values() for span in record.spans()}:
            self.tally(range(max(span.start, reached), span.stop))

    def _is_enough(self) -> bool:
        if not self.rule.is_enough or self.goal == self.span.start:
            return False
        return bool(self.rule.is_enough(self.scenario, self.totals()))

    def _gaps_before_goal(self) -> list[Gap]:
        with_outputs = {label: record.spans() for label, record in self.records.items()}
        spans = [range(self._kept)]
        for label, record in self.records.items():
            spans += [*with_outputs[label], *record.sums]
        gaps: list[Gap] = []
        # Within a piece, all replicates are lacking for the same methods.
        for piece in self._pieces(spans, self.goal):
            needed = self._needed_at(piece.start)
            labels = tuple(k for k in needed if not _within(piece.start, with_outputs[k]))
            if gaps and gaps[-1].labels == labels and gaps[-1].span.stop == piece.start:
                gaps[-1] = Gap(range(gaps[-1].span.start, piece.stop), labels)
            elif labels:
                gaps.append(Gap(piece, labels))
        return gaps

    def _needed_at(self, replicate: int) -> list[str]:
        """Return the methods whose outputs are needed for a replicate, to keep or to tally."""
        if replicate < self._kept:
            return list(self.records)
        untallied = {k for k, record in self.records.items() if not _within(replicate, record.sums)}
        if untallied:
            untallied.add(self.scenario.design.reference)  # The others are paired with it.
        return [label for label in self.records if label in untallied]

    def totals(self) -> Totals:
        """Return each method's total up to the goal, which must have been reached."""
        sums = {label: merge.up_to(each.sums, self.goal) for label, each in self.records.items()}
        return Totals(self.goal, sums)


def _within(replicate: int, spans: Iterable[range]) -> bool:
    return any(replicate in span for span in spans)
