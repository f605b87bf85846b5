"""One core's work: compute claimed ranges of replicates until its time slice is used up."""

import time
from typing import NamedTuple

import numpy as np

from twinsim import watch
from twinsim.config import Point
from twinsim.engine.design import Design
from twinsim.engine.execution.progress import Segment, chunks
from twinsim.engine.outputs import join
from twinsim.engine.scenario import Scenario
from twinsim.engine.totals import total_up

SLICE = 0.2  # seconds


class Claim(NamedTuple):
    scenario: int
    point: Point
    span: range


class Report(NamedTuple):
    segments: list[tuple[int, Segment]]
    unfinished: list[Claim]
    pace: float  # seconds per replicate, lately
    files: watch.Stamps


class Worker:
    def __init__(self, design: Design) -> None:
        self.design = design
        watch.start()
        self._scenario: Scenario | None = None
        # Once it has freed a large block, glibc stops handing smaller ones back to the system,
        # from which each block of replicates would have to fault them in again.
        np.empty(30 << 20, np.uint8)

    def scenario(self, point: Point) -> Scenario:
        if not self._scenario or self._scenario.point != point:
            self._scenario = Scenario(self.design, point)
        return self._scenario

    def work(self, claims: list[Claim]) -> Report:
        began = time.perf_counter()
        segments: list[tuple[int, Segment]] = []
        unfinished = []
        for claim in claims:
            start, stop = claim.span.start, claim.span.stop
            while start < stop and not (segments and time.perf_counter() > began + 2 * SLICE):
                span = range(start, min(stop, chunks(self.design).around(start).stop))
                segment = self._segment(self.scenario(claim.point), span, began + 2 * SLICE)
                segments.append((claim.scenario, segment))
                start = segment.span.stop
            if start < stop:
                unfinished.append(claim._replace(span=range(start, stop)))
        done = sum(len(segment.span) for _, segment in segments)
        return Report(segments, unfinished, (time.perf_counter() - began) / done, watch.seen())

    def _segment(self, scenario: Scenario, span: range, deadline: float) -> Segment:
        """As much of a span inside one chunk as there is time for."""
        design, pieces = self.design, []
        start, step = span.start, len(span) // 16
        while start < span.stop:
            stop = min(scenario.grain.around(start + step).stop, span.stop)
            began = time.perf_counter()
            pieces.append(scenario.run(start, stop))
            now = time.perf_counter()
            start, step = stop, int((deadline - now) / (now - began) * (stop - start))
            if now > deadline:
                break
        piece = join(pieces)
        chunk = chunks(design).around(span.start)
        # Outputs of loops travel whole: they cost little beside the loop, and spare it a rerun.
        if scenario.has_loop or piece.span != range(chunk.start, min(chunk.stop, design.reps)):
            return Segment(piece.span, piece)
        kept = piece.cut(0, design.config.keep) if span.start < design.config.keep else None
        return Segment(piece.span, kept, total_up(design, piece))
