"""One scenario's records, and the replicates that they still lack."""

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


class Gap(NamedTuple):
    span: range
    labels: tuple[str, ...]  # of the methods that lack it


class Ledger:
    """`span` is all the scenario's replicates, or the `part` of them that one shard has."""

    def __init__(
        self, scenario: Scenario, rule: Rule, span: range, records: dict[str, Record], part: str
    ) -> None:
        self.scenario, self.rule, self.span, self.records = scenario, rule, span, records
        self.part = part
        design, config = scenario.design, scenario.design.config
        self._reference = records.get(design.reference)
        self._kept = max(config.keep, ALWAYS_HELD)
        # With the outputs at hand, a new method, `alpha` or `reference` needs no other method to
        # run again. Those of a loop cost little to hold, beside what they cost to compute.
        spare = 2**20 if scenario.has_loop else min(2**20, 2**22 // len(config.scenarios))
        self.held = max(self._kept, spare)
        self.goal = span.start  # the replicate up to which all are wanted for now
        self.unsaved: set[str] = set()
        for label, record in records.items():
            self._fit(label, record)

    def _fit(self, label: str, record: Record) -> None:
        """Drop what a stored record has that does not serve today's config."""
        config, rule = self.scenario.design.config, self.rule
        paired = self._reference.id if self._reference and record is not self._reference else None
        basis = config.alpha, config.tested_value, rule.chunks, paired
        for span in list(record.sums):
            is_inner = merge.is_whole(span, rule) and rule.most not in span[1:]
            if record.basis != basis or not (is_inner or span.stop == rule.most):
                del record.sums[span]
        record.basis = basis
        if record.components_to < config.keep:
            record.drop(int(record.components_to))
            record.components_to = config.keep
            self.unsaved.add(label)

    def absorb(self, other: "Ledger") -> None:
        """Take what is lacking here from the records of another part of the same scenario."""
        for label, theirs in other.records.items():
            record = self.records[label]
            for span, total in theirs.sums.items():
                if span.start in self.span and span.stop <= self.span.stop:
                    merge.enter(record.sums, span, total, self.rule)
            edges = _edges(o.span for o in record.outputs + theirs.outputs) | _edges([self.span])
            for span in (range(a, b) for a, b in pairwise(sorted(edges)) if a in self.span):
                if not record.between(span) and (outputs := theirs.between(span)):
                    record.outputs.append(outputs)
            record.inputs |= theirs.inputs
            record.assumed |= theirs.assumed
            record.settings |= theirs.settings
            record.sample = record.sample or theirs.sample
            record.components_to = min(record.components_to, theirs.components_to)
            self.unsaved.add(label)

    def add(self, label: str, outputs: Outputs) -> None:
        self.records[label].outputs.append(outputs)
        self.unsaved.add(label)

    def enter(self, label: str, chunk: range, total: Total) -> None:
        merge.enter(self.records[label].sums, chunk, total, self.rule)
        self.unsaved.add(label)

    def tally(self, span: range) -> None:
        """Tally the chunks within reach of a span whose outputs are now complete."""
        config = self.scenario.design.config
        for whole in self.rule.chunks.covering(span.start, min(span.stop, self.goal)):
            chunk = range(whole.start, min(whole.stop, self.rule.most))
            lacking = [k for k, r in self.records.items() if not _within(chunk.start, r.sums)]
            theirs = self._reference.between(chunk) if self._reference and lacking else None
            for label in list(lacking):
                record = self.records[label]
                if (theirs or not self._reference) and (outputs := record.between(chunk)):
                    paired = None if record is self._reference else theirs
                    self.enter(label, chunk, total_of(outputs, paired, config))
                    lacking.remove(label)
            if not lacking and chunk.stop > self.held:
                for record in self.records.values():
                    record.drop(max(chunk.start, self.held), chunk.stop)

    def gaps(self) -> list[Gap]:
        """What to compute next. With none, the scenario is finished.

        Ask only when all that was last asked for has been added. The goal then moves on, look by
        look, until something is lacking or the rule has had enough.
        """
        while not (gaps := self._gaps()):
            if self.goal == self.span.stop or self._is_enough():
                break
            reached = self.goal
            look = self.rule.looks.around(reached).stop if self.rule.is_enough else self.span.stop
            self.goal = min(look, self.span.stop)
            for span in {o.span for record in self.records.values() for o in record.outputs}:
                self.tally(range(max(span.start, reached), span.stop))
        return gaps

    def _is_enough(self) -> bool:
        judge, has_begun = self.rule.is_enough, self.goal > self.span.start
        return bool(judge and has_begun and judge(self.scenario, self.totals()))

    def _gaps(self) -> list[Gap]:
        records = self.records
        outputs = {label: [o.span for o in record.outputs] for label, record in records.items()}
        edges = {self.span.start, self._kept, self.goal}
        edges = edges.union(*map(_edges, [*outputs.values(), *(r.sums for r in records.values())]))
        gaps: list[Gap] = []
        for start, stop in pairwise(sorted(e for e in edges if self.span.start <= e <= self.goal)):
            is_kept = start < self._kept
            wanted = [k for k in records if is_kept or not _within(start, records[k].sums)]
            # Every other method is tallied against the reference's outputs.
            wanted += [k for k in records if wanted and records[k] is self._reference]
            labels = tuple(k for k in records if k in wanted and not _within(start, outputs[k]))
            if gaps and gaps[-1].labels == labels and gaps[-1].span.stop == start:
                start = gaps.pop().span.start
            gaps += [Gap(range(start, stop), labels)] if labels else []
        return gaps

    def totals(self) -> Totals:
        sums = {label: merge.up_to(r.sums, self.goal) for label, r in self.records.items()}
        return Totals(self.goal, sums)


def _within(replicate: int, spans: Iterable[range]) -> bool:
    return any(replicate in span for span in spans)


def _edges(spans: Iterable[range]) -> set[int]:
    return {edge for span in spans for edge in (span.start, span.stop)}
