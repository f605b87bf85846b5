"""One search: which values to try next, with how many replicates, and its answer.

It first scans the whole range. Each later round multiplies the replicates so far, and puts the new
ones across the crossing's interval, which narrows. Nothing but the evaluations decides a round, so
a search takes the same path on any machine. A larger budget follows that path further.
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
# A round's values lie these parts of the way from the crossing to each limit of its interval.
# Values far apart would show a flat step, and a pair is as good as one value in the middle.
_TOWARD_LIMITS = np.array([0.4, 0.9])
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
        return jagged_crossing(curve, self.teeth, self.solve)

    def _near(self, curve: Curve, reps: int) -> list[float]:
        """Return the values that are to share a round's `reps`."""
        solve, found = self.solve, self._crossing(curve)
        if not (found.is_sloped or found.shape == "stairs"):
            low, high = curve.bracket(solve.goal, 3)
            if low == high:
                low, high = curve.x[0], curve.x[-1]
            return self._across(low, high, 5)
        first, last = found.axis.to(curve.x[[0, -1]])
        lower, at, upper = np.clip([found.lower, found.at, found.upper], first, last)
        if solve.unit:
            low, high = found.axis.back(np.array([lower, upper])).tolist()
            low, high = solve.below(low), solve.above(high)
            count = round((high - low) / solve.unit) + 1
            # Each value that may be the answer has a tooth of its own, which must be measured.
            has_teeth = found.teeth > _SLIGHT_TEETH and count <= min(_MOST_TEETH, reps / FEWEST)
            if has_teeth or count <= 2 * len(_TOWARD_LIMITS):
                return self._rounded(np.linspace(low, high, count))
        places = at + np.append((lower - at) * _TOWARD_LIMITS, (upper - at) * _TOWARD_LIMITS)
        return self._rounded(found.axis.back(np.sort(places)))

    def _across(self, low: float, high: float, count: int) -> list[float]:
        axis = Axis(0 if low > 0 else 1)
        values = self._rounded(axis.back(np.linspace(axis.to(low), axis.to(high), count)))
        kind = int if self.solve.is_whole else float
        inner = (value for value in values[1:-1] if low < value < high)
        return list(dict.fromkeys([kind(low), *inner, kind(high)]))

    def _rounded(self, values: np.ndarray) -> list[float]:
        """With no more digits than tell them apart, since they label rows and seed streams."""
        low, high = self.solve.ends
        if self.solve.unit:
            return [min(max(self.solve.nearest(value), low), high) for value in values.tolist()]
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
        is_known = found.is_sloped or found.has_bound
        if self._is_out_of_reach(curve) or (is_known and not first <= found.at <= last):
            return Answer(note=self._out_of_range(whole, found))
        if not is_known:
            why = "the curve is not monotone" if whole.turns else "the curve is too flat to tell"
            mend = "Narrow `between`" if whole.turns else "Raise `reps`, or widen `between`"
            return Answer(note=f"no solution: {why}. {mend}")
        at, lower, upper = found.axis.back(np.array([found.at, found.lower, found.upper])).tolist()
        # This undoes the rounding on the way back from the axis, where a limit is a value tried.
        lower, upper = float(f"{lower:.14g}"), float(f"{upper:.14g}")
        notes = [self._shape(whole, found)]
        if found.lower < first or found.upper > last:
            notes.append(
                "the interval runs past the values tried. Widen `between`, or raise `reps`"
            )
        if solve.step or not solve.smooth:
            # The interval then also holds the first possible value that is past the crossing.
            upper = float(solve.above(upper))
        return Answer(
            float(solve.above(at)) if solve.step else at,
            lower if found.lower >= first else math.nan,
            upper if found.upper <= last else math.nan,
            "; ".join(filter(None, notes)),
        )

    def _shape(self, curve: Curve, found: Crossing) -> str:
        name, others = self.solve.name, self._stretches(curve)[1:]
        if others:
            return (
                f"the curve is not monotone: this is the first crossing seen, and another is "
                f"between {name} = {others[0].x[0]:g} and {others[0].x[-1]:g}"
            )
        if found.shape == "stairs" and not curve.turns:
            return "the curve is not smooth: it is flat in places, and jumps across the goal"
        if found.shape != "smooth":
            shape = "not monotone" if curve.turns else "not smooth"
            return f"the curve is {shape}: its scatter widens the interval"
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
