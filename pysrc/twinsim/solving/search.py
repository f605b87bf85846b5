"""One search: which values to try next, and with how many replicates.

It first scans the whole range. Each later round multiplies the replicates so far, and puts the new
ones across the crossing's interval, which narrows. Nothing but the evaluations decides a round, so
a search takes the same path on any machine. A larger budget follows that path further.
"""

import math
from collections import Counter

import numpy as np

from twinsim.config.solving import Solve
from twinsim.measures import Measure
from twinsim.solving.answer import Answer, SearchResult, answer_from, too_few_values
from twinsim.solving.crossing import LIKELY_BOUND, Crossing
from twinsim.solving.curve import Curve
from twinsim.solving.sawtooth import FEWEST_FOR_TOOTH, Tooth
from twinsim.solving.sawtooth_crossing import crossing_with_teeth
from twinsim.solving.scales import LINEAR, LOG

_SCANNED_VALUES = 7
_FIRST_REPS = 32  # at each of them
_GROWTH = 2  # of the replicates so far, in each round
_LEAST_GROWTH = 1.2  # A last round that would add less joins the one before it.
# A round's values lie these parts of the way from the crossing to each limit of its interval.
# Values far apart would show a flat step, and a pair is as good as one value in the middle.
_TOWARD_LIMITS = np.array([0.4, 0.9])
_VALUES_IF_FLAT = 5
# A search that sees no crossing scans more finely until it has spent the first of these shares of
# its budget. It looks about a peak until it has spent the second.
_BUDGET_FOR_FINER_SCAN = 0.1
_BUDGET_FOR_PEAK = 0.5
_SLIGHT_TEETH = 0.25  # standard errors; no larger, they widen the interval by 3% at most
_MOST_TEETH = 50  # values in one round


class Search:
    """A search for one solution, with a `budget` of replicates.

    The caller asks for the `next_round`, and fills in `measures` and `teeth` for its values. Once a
    round is empty, the `answer` is ready.

    Attributes:
        counts: The replicates that the search has asked for so far, at each value.
        measures: The measure at each value, over that many of its first replicates.
        teeth: The saw tooth at each value, where the caller can measure one.
    """

    def __init__(self, solve: Solve, budget: int) -> None:
        self.solve = solve
        self.budget = budget
        self.counts: Counter[float] = Counter()
        self.measures: dict[float, Measure] = {}
        self.teeth: dict[float, Tooth] = {}
        self._first_scan = self._values_across(*solve.ends, _SCANNED_VALUES)
        self._scanned = set(self._first_scan)  # all values that were tried for the shape's sake

    def next_round(self) -> dict[float, int]:
        """Return the values to evaluate, each with its new count of replicates in all."""
        spent = self.counts.total()
        if spent:
            total = _GROWTH * spent
            more = self._allocate(self.budget if _LEAST_GROWTH * total > self.budget else total)
        else:
            reps = min(_FIRST_REPS, self.budget // (2 * _SCANNED_VALUES))
            more = dict.fromkeys(self._first_scan, reps)
        self.counts.update(more)
        return {x: self.counts[x] for x in sorted(more)}

    def answer(self) -> Answer:
        whole = Curve.of(self.measures)
        if len(whole.x) < 2:
            return too_few_values(self.solve)
        stretch, *later = self._crossing_stretches(whole) or [whole]
        return answer_from(SearchResult(whole, stretch, self._crossing(stretch), later), self.solve)

    def _crossing(self, curve: Curve) -> Crossing:
        return crossing_with_teeth(curve, self.teeth, self.solve)

    def _crossing_stretches(self, curve: Curve) -> list[Curve]:
        """Return the monotone stretches that cross the goal.

        Only the scans decide where the curve turns, so saw teeth near a crossing make no stretch.
        """
        scan = Curve.of({x: self.measures[x] for x in self.measures if x in self._scanned})
        if len(scan.x) < 3 or not scan.turns:
            return [curve]
        parts = [curve.within(low, high) for low, high in scan.stretches()]
        return [part for part in parts if part.y.min() <= self.solve.goal <= part.y.max()]

    def _allocate(self, total: int) -> dict[float, int]:
        """Return the further replicates at each value that bring the search to `total`."""
        available = total - self.counts.total()
        if not available:
            return {}
        whole = Curve.of(self.measures)
        curve, *_ = self._crossing_stretches(whole) or [whole]
        if len(curve.x) < 2 or curve.is_out_of_reach(self.solve.goal):
            return _divided(available, self._scan_again(curve))
        # The scan grows too, though more slowly, so that a large budget sees a slight turn.
        scan_reps = int(0.3 * math.sqrt(total))
        for_scan: Counter[float] = Counter()
        if total < self.budget and scan_reps > 1.5 * self.counts[self._first_scan[0]]:
            for_scan = Counter(dict.fromkeys(self._first_scan, scan_reps)) - self.counts
        available -= for_scan.total()
        return for_scan + _divided(available, self._values_near_crossing(curve, available))

    def _scan_again(self, curve: Curve) -> list[float]:
        """Return values that may yet show a peak or a result of the method, or none to give up."""
        share_spent = self.counts.total() / self.budget
        values = []
        if share_spent < _BUDGET_FOR_FINER_SCAN or self._scanned == set(self._first_scan):
            values += self._values_across(*self.solve.ends, 2 * _SCANNED_VALUES - 1)
        if len(curve.x) > 2 and curve.turns:
            peak = curve.closest_to(self.solve.goal)
            before = curve.x[max(peak - 1, 0)]
            after = curve.x[min(peak + 1, len(curve.x) - 1)]
            values += self._values_across(before, after, _SCANNED_VALUES)
        self._scanned.update(values)
        return values if share_spent < _BUDGET_FOR_PEAK else []

    def _values_near_crossing(self, curve: Curve, reps: int) -> list[float]:
        """Return the values that are to share a round's `reps`."""
        solve = self.solve
        found = self._crossing(curve)
        if not (found.is_sloped or found.shape == "stairs"):
            low, high = curve.bracket(solve.goal, LIKELY_BOUND)
            if low == high:
                low, high = curve.x[0], curve.x[-1]
            return self._values_across(low, high, _VALUES_IF_FLAT)
        first, last = found.axis.to_place(curve.x[[0, -1]])
        lower, at, upper = np.clip([found.lower, found.at, found.upper], first, last)
        if solve.unit:
            low, high = found.axis.to_value(np.array([lower, upper])).tolist()
            low, high = solve.below(low), solve.above(high)
            count = round((high - low) / solve.unit) + 1
            # Each value that may be the answer has a tooth of its own, which must be measured.
            can_measure_teeth = count <= min(_MOST_TEETH, reps / FEWEST_FOR_TOOTH)
            measures_teeth = found.tooth_size > _SLIGHT_TEETH and can_measure_teeth
            if measures_teeth or count <= 2 * len(_TOWARD_LIMITS):
                return self._rounded(np.linspace(low, high, count))
        places = at + np.append((lower - at) * _TOWARD_LIMITS, (upper - at) * _TOWARD_LIMITS)
        return self._rounded(found.axis.to_value(np.sort(places)))

    def _values_across(self, low: float, high: float, count: int) -> list[float]:
        """Return up to `count` distinct values from `low` to `high`, in equal ratios if above 0."""
        axis = LOG if low > 0 else LINEAR
        places = np.linspace(axis.to_place(low), axis.to_place(high), count)
        inner = [
            value for value in self._rounded(axis.to_value(places))[1:-1] if low < value < high
        ]
        as_number = int if self.solve.is_whole else float
        return list(dict.fromkeys([as_number(low), *inner, as_number(high)]))

    def _rounded(self, values: np.ndarray) -> list[float]:
        """Round to no more digits than tell values apart, as they label rows and seed streams."""
        if self.solve.unit:
            rounded = [self.solve.nearest(value) for value in values.tolist()]
        else:
            steps = np.diff(values)
            step = max(min(steps[steps > 0], default=0), 1e-12 * max(abs(values)), 1e-300)
            digits = -math.floor(math.log10(step / 3))
            rounded = [round(value, digits) + 0.0 for value in values.tolist()]  # never -0.0
        low, high = self.solve.ends
        return [min(max(value, low), high) for value in rounded]


def _divided(reps: int, values: list[float]) -> Counter[float]:
    """Share replicates as evenly as possible. A value that is listed twice gets two shares."""
    counts: Counter[float] = Counter()
    for i, value in enumerate(values):
        counts[value] += (reps + i) // len(values)
    return +counts  # The plus drops the values that got none.
