"""Which replicates to compute next. Timing decides who computes them, and never the result."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from twinsim import watch
from twinsim.config import Point
from twinsim.engine.design import Design
from twinsim.engine.execution.progress import Progress, Segment, chunks, goal
from twinsim.engine.execution.worker import SLICE, Claim, Report
from twinsim.engine.random.streams import LARGEST_BLOCK, loop_blocks, vector_blocks
from twinsim.engine.scenario import Scenario
from twinsim.engine.store import Store
from twinsim.engine.totals import Totals, is_precise

_SAVE_EVERY = 1.0  # seconds


@dataclass
class _Open:
    """A scenario under way."""

    scenario: Scenario
    progress: Progress
    unclaimed: list[range] = field(default_factory=list)
    early: dict[int, Segment] = field(default_factory=dict)  # finished out of order, by start
    saved: int = 0

    def is_precise(self, totals: Totals) -> bool:
        design = self.scenario.design
        return is_precise(design, self.scenario.values if design.config.derived else {}, totals)


class Schedule:
    """Not thread-safe: its users hold a lock."""

    def __init__(self, design: Design, points: Sequence[Point], store: Store) -> None:
        self.design, self.points, self.store = design, points, store
        self._next = 0
        self._open: dict[int, _Open] = {}
        self._pace = SLICE
        self._saved_at = time.monotonic()
        self._saving_took = 0.0
        looped = any(not variant.function.vectorized for variant in design.variants)
        self._grain = (loop_blocks if looped else vector_blocks)(LARGEST_BLOCK)
        self.finished = 0

    def has_work(self) -> bool:
        return bool(self._open) or self._open_next()

    def fraction_done(self) -> float:
        begun = sum(entry.progress.reached for entry in self._open.values()) / self.design.reps
        return (self.finished + begun) / len(self.points)

    def _open_next(self) -> bool:
        """Open the next scenario that the store does not have in full."""
        while self._next < len(self.points):
            index, point = self._next, self.points[self._next]
            self._next += 1
            stored = self.store.load(point) or Progress(goal(self.design))
            entry = _Open(Scenario(self.design, point), stored)
            entry.progress = stored.redirected(self.design, entry.is_precise)
            if not entry.progress.final:
                entry.saved = entry.progress.reached
                entry.unclaimed = [range(entry.saved, self.design.reps)]
                self._open[index] = entry
                return True
            if entry.progress is not stored:
                self.store.save(point, entry.progress)
            self.finished += 1
        return False

    def claim(self) -> list[Claim]:
        """About one time slice of work; none if all that may be started is under way."""
        wanted = max(int(SLICE / self._pace), 1)
        claims: list[Claim] = []
        waiting = list(reversed(self._open))
        while wanted > 0 and (waiting or self._open_next()):
            index = waiting.pop() if waiting else next(reversed(self._open))
            if span := self._take(self._open[index], wanted):
                claims.append(Claim(index, self.points[index], span))
                wanted -= len(span)
        return claims

    def _take(self, entry: _Open, wanted: int) -> range | None:
        if not entry.unclaimed:
            return None
        free, cuts = entry.unclaimed[0], chunks(self.design)
        # Work far ahead would wait in memory, and may turn out not to be needed.
        settled = entry.progress.settled.reps
        ahead = settled // 2 if self.design.target_mcse else int(200 * SLICE / self._pace)
        horizon = cuts.around(settled + ahead).stop
        chunk = cuts.around(free.start + wanted - 1)
        if 4 * wanted < len(chunk):
            chunk = self._grain.around(free.start + wanted - 1)
        span = range(free.start, min(free.stop, chunk.stop, horizon))
        if span:
            entry.unclaimed[:1] = [range(span.stop, free.stop)] if span.stop < free.stop else []
        return span

    def receive(self, report: Report) -> None:
        watch.adopt(report.files)
        self._pace = report.pace
        for claim in report.unfinished:
            if entry := self._open.get(claim.scenario):
                entry.unclaimed = sorted([*entry.unclaimed, claim.span], key=lambda s: s.start)
        for index, segment in report.segments:
            if entry := self._open.get(index):
                entry.early[segment.span.start] = segment
                self._advance(index, entry)
        if time.monotonic() > self._saved_at + max(_SAVE_EVERY, 20 * self._saving_took):
            self.save()

    def _advance(self, index: int, entry: _Open) -> None:
        progress = entry.progress
        while not progress.final and progress.reached in entry.early:
            progress.add(self.design, entry.early.pop(progress.reached), entry.is_precise)
        if progress.final:
            self.store.save(self.points[index], progress)
            del self._open[index]
            self.finished += 1

    def save(self) -> None:
        began = time.monotonic()
        for index, entry in self._open.items():
            if entry.progress.reached > entry.saved:
                self.store.save(self.points[index], entry.progress)
                entry.saved = entry.progress.reached
        self._saved_at = time.monotonic()
        self._saving_took = self._saved_at - began
