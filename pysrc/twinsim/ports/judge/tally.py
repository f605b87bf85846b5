"""A running count of the calls behind a verdict, with the first ones kept as evidence."""

import math
from collections import Counter
from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from twinsim.compare.equality import unequal_pairs
from twinsim.compare.verdict import FEWEST
from twinsim.ports.judge.disagreements import pooled
from twinsim.ports.judge.trials import Trial
from twinsim.ports.values.lining import Skip
from twinsim.ports.values.pairs import R

_MOST_KEPT = 4_000_000
_MOST_PLOTTED = 2000


class Tally:
    def __init__(self, runs: Iterable[Trial] = ()) -> None:
        self.kept: list[Trial] = []
        self.calls = self.compared = self.excused = 0
        self.largest_gap = math.nan
        self.has_content = self.seeded_in_r = self.seeded_in_python = False
        self.skipped: dict[tuple[Skip, str], None] = {}
        self.changed: dict[str, None] = {}
        self.reached: set[int] = set()
        self._results: Counter[int] = Counter()
        for run in runs:
            self.add(run)

    def add(self, run: Trial) -> None:
        self.calls += 1
        self.compared += run.size
        self.excused += run.excused
        self.largest_gap = float(np.fmax(self.largest_gap, run.largest_gap))
        self.has_content = self.has_content or run.has_content
        self.seeded_in_r |= run.seeded_in_r
        self.seeded_in_python |= run.usage.seeded
        self.skipped |= run.skipped
        self.changed |= dict.fromkeys(run.usage.changed)
        self.reached |= run.reached
        self._results[run.fingerprint(R)] += 1
        if self.calls <= 3 or self.compared <= _MOST_KEPT:
            self.kept.append(run)

    @property
    def unusual(self) -> int:
        """In how many calls R gave other than its commonest result."""
        return self.calls - max(self._results.values(), default=0)

    def suffices_for_match(self, draws: int, coarse: bool) -> bool:
        """A slip that is rare, or that coarse outputs hide, needs more calls to show."""
        if coarse and self.unusual < 10 and self.calls < 300:
            return False
        return self.calls >= (100 if draws <= 200 else 60 if coarse else FEWEST)

    def is_coarse(self) -> bool:
        """Whether R's outputs are a few counts, shares or labels, which can agree by chance."""
        runs = self.kept[:3]
        outputs = {x: pooled(runs, x)[1] for x in runs[0].outputs}
        varying = [
            values
            for name, values in outputs.items()
            if not np.array_equal(values, np.resize(pooled(runs[:1], name)[1], values.size), True)
        ]
        numbers = np.unique(np.concatenate([[], *(varying or outputs.values())]))
        numbers = numbers[np.isfinite(numbers)]
        if numbers.size > 30:
            return False
        shares = [float(Fraction(x).limit_denominator(100_000)) for x in numbers]
        return bool(np.allclose(shares, numbers, rtol=1e-14, atol=0))

    def to_plot(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        numeric = [name for name, x in self.kept[0].outputs.items() if not x.has_text]
        return {name: self._to_plot(name) for name in numeric[:12]}

    def _to_plot(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        outputs = [run.outputs[name] for run in self.kept if name in run.outputs]
        python, r = (
            np.concatenate([[], *(x.ravel() for x in side if x is not None and x.dtype == float)])
            for side in ([x.python for x in outputs], [x.r for x in outputs])
        )
        if python.size != r.size:
            return python[_evenly(python.size)], r[_evenly(r.size)]
        unequal = np.flatnonzero(unequal_pairs(python, r, self.kept[0].tolerance))
        chosen = np.union1d(_evenly(r.size), unequal if unequal.size <= 200 else unequal[:0])
        return python[chosen], r[chosen]


def _evenly(size: int) -> np.ndarray:
    return np.linspace(0, size - 1, min(size, _MOST_PLOTTED)).astype(int)
