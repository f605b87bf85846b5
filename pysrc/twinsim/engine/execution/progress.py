"""How far a scenario has come.

Replicates are tallied in chunks with fixed edges, and chunks are merged in order. So the sums have
the same bits however the work was shared out, interrupted or extended.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from twinsim.engine.design import Design
from twinsim.engine.outputs import Piece, join
from twinsim.engine.random.streams import Blocks
from twinsim.engine.totals import Totals, total_up

_CHUNK = 32768


def chunks(design: Design) -> Blocks:
    # Precision is judged after each chunk, so a run with a target starts with small ones.
    return Blocks(128, _CHUNK, halvings=2) if design.target_mcse else Blocks(_CHUNK, _CHUNK)


def goal(design: Design) -> tuple[Any, ...]:
    derived = design.config.derived if design.target_mcse else {}
    return design.reps, design.config.keep, repr((design.target_mcse, derived))


class Segment(NamedTuple):
    """Finished work inside one chunk. With `totals` it is all of the chunk that is wanted."""

    span: range
    piece: Piece | None  # with `totals`, only the replicates to keep
    totals: Totals | None = None


@dataclass
class Progress:
    goal: tuple[Any, ...]
    settled: Totals = field(default_factory=Totals)  # of whole chunks
    tail: list[Piece] = field(default_factory=list)  # what follows them, not yet tallied
    kept: list[Piece] = field(default_factory=list)
    final: Totals | None = None

    @property
    def reached(self) -> int:
        return self.tail[-1].span.stop if self.tail else self.settled.reps

    def replicates(self) -> Piece | None:
        """The kept replicates of a finished scenario."""
        assert self.final
        return join(self.kept).cut(0, self.final.reps) if self.kept else None

    def add(self, design: Design, segment: Segment, is_precise: Callable[[Totals], bool]) -> None:
        """Take the segment that starts at `reached`."""
        span, piece, totals = segment
        known = self.kept[-1].span.stop if self.kept else 0
        if piece and known < min(span.stop, design.config.keep):
            self.kept.append(piece.cut(known, design.config.keep))
        at_edge = span.stop == chunks(design).around(span.start).stop
        if not totals:
            assert piece
            self.tail.append(piece)
            if not at_edge and span.stop < design.reps:
                return
            self.tail = [join(self.tail)]
            totals = total_up(design, self.tail[0])
        totals = self.settled + totals
        if at_edge:
            self.settled, self.tail = totals, []
        if span.stop == design.reps or (design.target_mcse and is_precise(totals)):
            self.final = totals
            self.kept = [join(self.kept)] if self.kept else []
            if span.stop <= design.config.keep:
                self.tail = []  # `kept` has it

    def redirected(self, design: Design, is_precise: Callable[[Totals], bool]) -> "Progress":
        """As much of this progress as still holds when `reps`, `keep` or the target has changed."""
        if self.goal == goal(design):
            return self
        progress = Progress(goal(design))
        known = self.kept[-1].span.stop if self.kept else 0
        settled, keep = self.settled, design.config.keep
        same_rule = self.goal[2] == progress.goal[2]
        if same_rule and settled.reps <= design.reps and known >= min(keep, settled.reps):
            progress.settled = settled
            progress.kept = [p.cut(0, keep) for p in self.kept if p.span.start < keep]
            if settled.reps == design.reps or (
                settled.reps and design.target_mcse and is_precise(settled)
            ):
                progress.final = settled
        # A tail lacks the components of vectors, so it cannot serve where more are now kept.
        for piece in self.kept + (self.tail if keep <= self.goal[1] else []):
            while not progress.final and progress.reached in piece.span:
                start = progress.reached
                part = piece.cut(start, min(chunks(design).around(start).stop, design.reps))
                progress.add(design, Segment(part.span, part), is_precise)
        return progress
