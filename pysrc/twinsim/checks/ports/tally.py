"""A running count of the calls behind a verdict, with the first ones kept as evidence."""

import math
from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from twinsim.checks.compare import relative_gaps
from twinsim.checks.ports.evidence import pooled
from twinsim.checks.ports.result import PortCheck
from twinsim.checks.ports.trials import Trial
from twinsim.checks.verdict import Check, Verdict

_MOST_KEPT = 4_000_000
_MOST_PLOTTED = 2000


class Tally:
    def __init__(self, runs: Iterable[Trial] = ()) -> None:
        self.kept: list[Trial] = []
        self.calls = self.compared = 0
        self.largest_gap = math.nan
        self.has_content = False
        for run in runs:
            self.add(run)

    def add(self, run: Trial) -> None:
        self.calls += 1
        self.compared += run.size
        self.largest_gap = float(np.fmax(self.largest_gap, run.largest_gap))
        self.has_content = self.has_content or run.has_content
        if self.calls <= 3 or self.compared <= _MOST_KEPT:
            self.kept.append(run)

    def is_coarse(self) -> bool:
        """Whether R's outputs are a few counts, shares or labels, which can agree by chance."""
        runs = self.kept[:3]
        first, outputs = runs[0].outputs, {x: pooled(runs, x)[1] for x in runs[0].outputs}
        varying = [
            values
            for name, values in outputs.items()
            if not np.array_equal(values, np.resize(pooled(runs[:1], name)[1], values.size), True)
        ]
        numbers = np.unique(np.concatenate([[], *(varying or map(outputs.__getitem__, first))]))
        numbers = numbers[np.isfinite(numbers)]
        if numbers.size > 30:
            return False
        shares = [float(Fraction(x).limit_denominator(100_000)) for x in numbers]
        return bool(np.allclose(shares, numbers, rtol=1e-14, atol=0))

    def result(
        self, verdict: Verdict, note: str, check: Check = "same_draws", cause: str = ""
    ) -> PortCheck:
        gap = self.largest_gap if check == "same_draws" else math.nan
        numeric = [name for name, x in self.kept[0].outputs.items() if not x.has_text]
        values = {name: self._to_plot(name) for name in numeric[:12]}
        return PortCheck(verdict, check, note, self.compared, gap, self.calls, cause, values=values)

    def _to_plot(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        outputs = [run.outputs[name] for run in self.kept if name in run.outputs]
        python, r = (
            np.concatenate([[], *(x.ravel() for x in side if x is not None and x.dtype == float)])
            for side in ([x.python for x in outputs], [x.r for x in outputs])
        )
        if python.size != r.size:
            return python[_evenly(python.size)], r[_evenly(r.size)]
        unequal = np.flatnonzero(relative_gaps(python, r) > self.kept[0].tolerance)
        chosen = np.union1d(_evenly(r.size), unequal if unequal.size <= 200 else unequal[:0])
        return python[chosen], r[chosen]


def _evenly(size: int) -> np.ndarray:
    return np.linspace(0, size - 1, min(size, _MOST_PLOTTED)).astype(int)
