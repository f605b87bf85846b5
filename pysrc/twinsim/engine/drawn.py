"""The data that were drawn for some replicates, with their true values."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from twinsim.engine.functions.batch import Batch, Problems
from twinsim.engine.functions.returns import Truths
from twinsim.engine.outputs import rows_of


@dataclass
class Drawn:
    span: range
    numbers: range | np.ndarray  # the replicates that have data, since `draw` may fail in some
    batch: Batch | None  # None if the study has no `draw`
    truths: Truths  # for `numbers`
    problems: Problems
    traceback: str = ""

    def cut(self, span: range) -> "Drawn":
        """Return the part that lies in a span."""
        if span == self.span:
            return self
        rows = slice(bisect_left(self.numbers, span.start), bisect_left(self.numbers, span.stop))
        batch = self.batch.take(rows) if self.batch else self.batch
        problems = self.problems.within(span.start, span.stop)
        return Drawn(span, self.numbers[rows], batch, rows_of(self.truths, rows), problems)
