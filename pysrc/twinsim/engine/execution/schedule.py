"""Which replicates to compute next. Timing decides who computes them, and never the result.

Three things hold at all times, whatever the workers' pace and the order of their reports:

1. Each replicate that a ledger lacks is in exactly one place: in `unclaimed`, or in a claim that is
   under way. A worker that runs out of time hands the rest of its claim back.
2. A ledger is asked for its gaps only when nothing of it is in either place. So a rule to stop
   sees all the replicates up to a look, and none beyond.
3. Unclaimed replicates go out lowest first, and a new scenario is opened only if the open ones
   have none. So little waits in memory for its chunk to be completed.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from twinsim.engine.execution.ledger import Gap, Ledger
from twinsim.engine.execution.tasks import SLICE, Claim, Delivery, Report
from twinsim.engine.random.streams import LARGEST_BLOCK, loop_blocks, vector_blocks


@dataclass
class _Open:
    ledger: Ledger
    unclaimed: list[Gap]
    under_way: int = 0  # replicates


class Schedule:
    def __init__(self, ledgers: Iterator[Ledger]) -> None:
        self._waiting = enumerate(ledgers)
        self._open: dict[int, _Open] = {}
        self._pace = SLICE
        self.touched: dict[int, Ledger] = {}  # those that have changed since this was cleared
        self.finished = 0

    def progress(self) -> float:
        """In scenarios."""

        def done(entry: _Open) -> float:
            left = entry.under_way + sum(len(gap.span) for gap in entry.unclaimed)
            return (entry.ledger.goal - entry.ledger.span.start - left) / len(entry.ledger.span)

        return self.finished + sum(map(done, self._open.values()))

    def claim(self) -> list[Claim]:
        """About one time slice of work; none if all that may be started is under way."""
        wanted, claims = max(int(SLICE / self._pace), 1), []
        while wanted > 0 and (number := self._next()) is not None:
            claims.append(self._take(number, wanted))
            wanted -= len(claims[-1].span)
        return claims

    def _next(self) -> int | None:
        for number, entry in self._open.items():
            if entry.unclaimed:
                return number
        for number, ledger in self._waiting:
            self._open[number] = _Open(ledger, [])
            if self._refill(number):
                return number
        return None

    def _refill(self, number: int) -> bool:
        entry = self._open[number]
        entry.unclaimed = entry.ledger.gaps()
        self.touched[number] = entry.ledger
        if not entry.unclaimed:
            del self._open[number]
            self.finished += 1
        return bool(entry.unclaimed)

    def _take(self, number: int, wanted: int) -> Claim:
        """A claim ends with a chunk, which the worker can then tally, or else with a block."""
        entry = self._open[number]
        ledger, (free, labels) = entry.ledger, entry.unclaimed[0]
        last = free.start + wanted - 1
        end = ledger.rule.chunks.around(last)
        if 4 * wanted < len(end):
            looped = any(not v.function.vectorized for v in ledger.scenario.variants)
            end = (loop_blocks if looped else vector_blocks)(LARGEST_BLOCK).around(last)
        span, rest = range(free.start, min(free.stop, end.stop)), range(end.stop, free.stop)
        entry.unclaimed[:1] = [Gap(rest, labels)] if rest else []
        entry.under_way += len(span)
        held = ledger.held if len(labels) == len(ledger.records) else None
        return Claim(number, ledger.scenario.point, span, labels, ledger.rule.most, held)

    def receive(self, report: Report) -> None:
        self._pace = report.pace
        for claim in report.unfinished:
            entry = self._open[claim.ledger]
            entry.under_way -= len(claim.span)
            entry.unclaimed.append(Gap(claim.span, claim.labels))
            entry.unclaimed.sort(key=lambda gap: gap.span.start)
        for delivery in report.deliveries:
            number = delivery.claim.ledger
            entry = self._open[number]
            entry.under_way -= len(delivery.claim.span)
            _enter(entry.ledger, delivery)
            self.touched[number] = entry.ledger
            if not (entry.under_way or entry.unclaimed):
                self._refill(number)


def _enter(ledger: Ledger, delivery: Delivery) -> None:
    span = delivery.claim.span
    for label in delivery.claim.labels:
        record, sample = ledger.records[label], delivery.samples[label]
        record.note(delivery.outputs.get(label, sample), ledger.scenario.design.config)
        if not record.sample or span.start < record.sample.span.start:
            record.sample = sample
        if label in delivery.outputs:
            ledger.add(label, delivery.outputs[label])
        if label in delivery.totals:
            ledger.enter(label, span, delivery.totals[label])
    if not delivery.totals:
        ledger.tally(span)
