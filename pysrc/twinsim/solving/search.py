"""One search: which values to try next, with how many replicates, and its answer.

It first scans the whole range. Each later round multiplies the replicates so far, and puts the new
ones on both sides of the crossing, ever closer. Nothing but the evaluations decides a round, so a
search takes the same path on any machine. A larger budget follows that path further.
"""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from twinsim.config.solving import Solve
from twinsim.measures import Measure
from twinsim.solving.crossing import Axis, Crossing
from twinsim.solving.curve import CLEAR, Curve
from twinsim.solving.jagged import jagged_crossing
from twinsim.solving.teeth import FEWEST, Tooth

_SCANNED = 7  # values
_FIRST_REPS = 32  # at each of them
_GROWTH = 2
_STEEP_ENOUGH = 10  # standard errors of the slope
_OUTSIDE = 2.5  # standard errors from the goal that put a value outside the interval
_BEFORE_GIVING_UP = 0.1  # of the budget
_SLIGHT_TEETH = 0.25  # standard errors; no larger, they widen the interval by 3% at most
_MOST_TEETH = 50  # values in one round


class Answer(NamedTuple):
    """What is not known is NaN."""

    solution: float = math.nan
    lower: float = math.nan
    upper: float = math.nan
    note: str = ""


class Search:
    """Put each value's measure, over its first `counts` replicates, in `measures`."""

    def __init__(self, solve: Solve, budget: int) -> None:
        self.solve, self.budget = solve, budget
        self.counts = Counter[float]()
        self.measures: dict[float, Measure] = {}
        self.teeth: dict[float, Tooth] = {}
        self._scanned = self._across(*solve.ends, _SCANNED)
        self._wide = set(self._scanned)  # the values that were tried for the shape's sake

    def next_round(self) -> dict[float, int]:
        """The values to evaluate, each with its new count in all. With none, the search is over."""
        spent = self.counts.total()
        if not spent:
            more = dict.fromkeys(self._scanned, min(_FIRST_REPS, self.budget // (2 * _SCANNED)))
        else:
            total = _GROWTH * spent
            more = self._placed(self.budget if 1.2 * total > self.budget else total)
        self.counts.update(more)
        return {x: self.counts[x] for x in sorted(more)}

    def _placed(self, total: int) -> dict[float, int]:
        spent, whole = self.counts.total(), Curve.of(self.measures)
        if spent == total:
            return {}
        curve = self._stretch(whole)
        if len(curve.x) < 2 or self._is_out_of_reach(curve):
            return _shared(total - spent, self._looking_again(curve))
        # The scan grows too, though more slowly, so that a large budget sees a slight turn.
        each = int(0.3 * math.sqrt(total))
        more = Counter[float]()
        if total < self.budget and each > 1.5 * self.counts[self._scanned[0]]:
            more = Counter(dict.fromkeys(self._scanned, each)) - self.counts
        left = total - spent - more.total()
        return more + _shared(left, self._near(curve, left))

    def _looking_again(self, curve: Curve) -> list[float]:
        """A closer scan may yet find a peak, or a value at which the method works."""
        share, values = self.counts.total() / self.budget, list[float]()
        if share < _BEFORE_GIVING_UP or self._wide == set(self._scanned):
            values = self._across(*self.solve.ends, 2 * _SCANNED - 1)
        if len(curve.x) > 2 and curve.turns:
            nearest = int(np.argmin(abs(curve.y - self.solve.goal)))
            low, high = np.pad(curve.x, 1, "edge")[[nearest, nearest + 2]]
            values += self._across(low, high, _SCANNED)
        self._wide.update(values)
        return values if share < 0.5 else []

    def _crossing(self, curve: Curve) -> Crossing:
        solve, is_power = self.solve, self.solve.measure == "rejection"
        return jagged_crossing(curve, self.teeth, solve.goal, is_power, solve.is_whole)

    def _near(self, curve: Curve, reps: int) -> list[float]:
        found = self._crossing(curve)
        if not found.is_sloped:
            low, high = curve.bracket(self.solve.goal, 3)
            if low == high:
                low, high = curve.x[0], curve.x[-1]
            return self._across(low, high, 5)
        first, last = found.axis.to(curve.x[[0, -1]])
        if found.teeth > _SLIGHT_TEETH:
            # Each value that may be the answer has a tooth of its own, which must be measured.
            ends = found.axis.back(np.clip([found.lower, found.upper], first, last)).round(6)
            each = range(math.floor(ends[0]), math.ceil(ends[1]) + 1)
            if len(each) * FEWEST <= reps and len(each) <= _MOST_TEETH:
                return list(each)
        error = max(found.noise / math.sqrt(found.worth + reps), (found.upper - found.lower) / 8)
        # With the centre of all evaluations at the crossing, an error in the slope does no harm.
        shift = np.clip((found.at - found.centre) * found.worth / reps, -3 * error, 3 * error)
        at = np.clip(found.at + shift, first, last)
        # Values lie only as far apart as the slope needs, so that little rests on the shape.
        lacking = max(_STEEP_ENOUGH**2 - found.steepness**2, 0)
        apart = np.clip(found.noise * math.sqrt(1.5 * lacking / reps), 1.5 * error, 8 * error)
        offsets = np.array([-1, 0, 1]) * min(apart, found.width / 6)
        values = found.axis.back(np.clip(at + offsets, first, last))
        if self.solve.is_whole and np.ptp(values) < 1:
            # Both neighbours, and the nearer one twice.
            values = np.array([np.floor(values[1]), values[1], np.floor(values[1]) + 1])
        return self._rounded(values)

    def _across(self, low: float, high: float, count: int) -> list[float]:
        axis = Axis(0 if low > 0 else 1)
        values = self._rounded(axis.back(np.linspace(axis.to(low), axis.to(high), count)))
        kind = int if self.solve.is_whole else float
        inner = (value for value in values[1:-1] if low < value < high)
        return list(dict.fromkeys([kind(low), *inner, kind(high)]))

    def _rounded(self, values: np.ndarray) -> list[float]:
        """With no more digits than tell them apart, since they label rows and seed streams."""
        low, high = self.solve.ends
        if self.solve.is_whole:
            return [min(max(round(value), low), high) for value in values.tolist()]
        steps = np.diff(values)
        step = max(min(steps[steps > 0], default=0), 1e-12 * max(abs(values)), 1e-300)
        digits = -math.floor(math.log10(step / 3))
        return [min(max(round(value, digits) + 0.0, low), high) for value in values.tolist()]

    def _stretches(self, curve: Curve) -> list[Curve]:
        """The monotone stretches that cross the goal. Saw teeth near a crossing make no stretch."""
        scan = Curve.of({x: m for x, m in self.measures.items() if x in self._wide})
        if len(scan.x) < 3 or not scan.turns:
            return [curve]
        parts = [curve.within(*ends) for ends in scan.stretches()]
        return [part for part in parts if part.y.min() <= self.solve.goal <= part.y.max()]

    def _stretch(self, curve: Curve) -> Curve:
        return next(iter(self._stretches(curve)), curve)

    def _is_out_of_reach(self, curve: Curve) -> bool:
        """Whether no evaluation reaches the goal, and both ends are clearly on one side of it."""
        gaps = curve.gaps(self.solve.goal)
        return any(side.min() > 0 and side[[0, -1]].min() > CLEAR for side in (gaps, -gaps))

    def answer(self) -> Answer:
        solve, whole = self.solve, Curve.of(self.measures)
        if len(whole.x) < 2:
            lacking = f"`{solve.measure}` with a standard error"
            return Answer(note=f"no solution: too few values of {solve.name} gave {lacking}")
        curve = self._stretch(whole)
        found = self._crossing(curve)
        first, last = found.axis.to(curve.x[[0, -1]])
        if self._is_out_of_reach(curve) or (found.is_sloped and not first <= found.at <= last):
            return Answer(note=self._out_of_range(whole, found))
        is_lost = math.isinf(found.lower) or not first <= found.at <= last
        if bracketed := self._bracketed(curve, is_lost):
            return bracketed
        if is_lost:
            why = "the curve is not monotone" if whole.turns else "the curve is too flat to tell"
            mend = "Narrow `between`" if whole.turns else "Raise `reps`, or widen `between`"
            return Answer(note=f"no solution: {why}. {mend}")
        at, lower, upper = found.axis.back(np.array([found.at, found.lower, found.upper])).tolist()
        notes = [self._shape(whole, found)]
        if found.lower < first or found.upper > last:
            notes.append(
                "the interval runs past the values tried. Widen `between`, or raise `reps`"
            )
        return Answer(
            at,
            lower if found.lower >= first else math.nan,
            upper if found.upper <= last else math.nan,
            "; ".join(filter(None, notes)),
        )

    def _bracketed(self, curve: Curve, is_lost: bool) -> Answer | None:
        """Where no line fits, evaluations clearly off the goal still hem the crossing in."""
        goal, rising = self.solve.goal, curve.direction * curve.monotone(curve.direction)
        gaps = curve.direction * curve.gaps(goal)
        short, past = np.flatnonzero(gaps < -_OUTSIDE), np.flatnonzero(gaps > _OUTSIDE)
        low, high = short.max(initial=0), past.min(initial=len(gaps) - 1)
        crosses = rising[low] < curve.direction * goal < rising[high]
        if not (crosses and ((len(short) and len(past)) or abs(gaps).max() > CLEAR)):
            return None
        is_leap = high == low + 1 and rising[high] - rising[low] > np.ptp(rising) / 4
        if is_leap and not self.solve.is_whole:
            why = "the curve jumps across the goal"
        elif is_lost:
            why = "the curve's slope is in doubt"
        else:
            return None
        inside = slice(low, high + 1)
        at = float(np.interp(curve.direction * goal, rising[inside], curve.x[inside]))
        note = f"{why}: the limits are the nearest values tried that are clearly on either side"
        lower, upper = np.where([len(short), len(past)], curve.x[[low, high]], math.nan).tolist()
        return Answer(at, lower, upper, note)

    def _shape(self, curve: Curve, found: Crossing) -> str:
        name, others = self.solve.name, self._stretches(curve)[1:]
        if others:
            return (
                f"the curve is not monotone: this is the first crossing seen, and another is "
                f"between {name} = {others[0].x[0]:g} and {others[0].x[-1]:g}"
            )
        if found.is_jagged:
            shape = "not monotone" if curve.turns else "not smooth"
            return f"the curve is {shape}: this is its trend's crossing, with a wider interval"
        if found.teeth > 2 * _SLIGHT_TEETH:
            return f"the curve is not smooth: it has saw teeth, so a larger {name} can do worse"
        return "the curve is not monotone, but only this crossing was seen" * curve.turns

    def _out_of_range(self, curve: Curve, found: Crossing) -> str:
        solve, gaps = self.solve, curve.gaps(self.solve.goal)
        first, last = found.axis.to(curve.x[[0, -1]])
        if curve.turns:
            nearest = int(np.argmin(abs(curve.y - solve.goal)))
        elif found.is_sloped and not first <= found.at <= last:
            nearest = 0 if found.at < first else -1
        else:
            nearest = 0 if gaps[0] * curve.direction > 0 else -1
        is_sure = self._is_out_of_reach(curve) or found.upper < first or found.lower > last
        return (
            f"the goal {'is' if is_sure else 'may be just'} out of range"
            + ", and the curve is not monotone" * curve.turns
            + f": `{solve.measure}` comes closest at `{solve.name}` = {curve.x[nearest]:g}, "
            f"with {curve.y[nearest]:.3g} (standard error {curve.mcse[nearest]:.2g}). "
            "Change `between` or the goal"
        )


def _shared(reps: int, values: list[float]) -> Counter[float]:
    counts = Counter[float]()
    for i, value in enumerate(values):
        counts[value] += (reps + i) // len(values)
    return +counts
