"""Python's run against R's, each on its own random numbers.

Outputs are compared by the share of them that lies below each of several pooled quantiles. Under
permutation of the languages that count is hypergeometric, whatever the ties and however heavy the
tails, and Bernstein's inequality bounds its p value. Counts add up over scenarios, which finds
a small difference that all of them share.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from twinsim.compare.equality import FLOOR
from twinsim.compare.verdict import FEWEST, Finding, Verdict
from twinsim.config import Point, identity
from twinsim.crosscheck.rounding import NOISE, allowance, spread_of
from twinsim.crosscheck.rows import by_name, point_of, row
from twinsim.engine import Finished, Outputs, Variant
from twinsim.results.summary import Row, replay_command
from twinsim.study.binding import Twins

_QUANTILES = np.array([0.002, 0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98, 0.998])
_MEDIAN = 4
_PLACES = [f"at or below the pooled {q:.1%} quantile".replace(".0%", "%") for q in _QUANTILES]
_EVENTS = [*_PLACES, "between the pooled quartiles", "missing"]


@dataclass
class Counts:
    """For each of _EVENTS: how often it happened in each language, and R's excess over chance."""

    python: np.ndarray
    r: np.ndarray
    sizes: np.ndarray  # of Python's and R's samples
    excess: np.ndarray
    variance: np.ndarray

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(*(mine + vars(other)[name] for name, mine in vars(self).items()))

    def log_p(self) -> np.ndarray:
        gap = abs(self.excess)
        return math.log(2) - gap**2 / (2 * (self.variance + gap / 3) + 1e-300)

    def detectable(self, log_level: float) -> float:
        """The gap between the shares below the median that would have been significant."""
        weight = self.sizes.prod() / self.sizes.sum()
        slack = (math.log(2) - log_level) / 3
        return (slack + math.sqrt(slack**2 + 6 * slack * weight / 4)) / weight


def count(python: np.ndarray, r: np.ndarray, tolerance: float, noise: float = 0) -> Counts:
    """Values no larger than `noise` count as zero."""
    if noise:
        python, r = (np.where(abs(values) <= noise, 0, values) for values in (python, r))
    ordered = [np.sort(python), np.sort(r)]  # NaN sorts last
    pooled = np.sort(np.concatenate(ordered), kind="stable")
    pooled = pooled[: np.count_nonzero(pooled == pooled)]
    cuts = pooled[(_QUANTILES * len(pooled)).astype(int)] if len(pooled) else 0 * _QUANTILES
    # Values that differ by rounding alone must fall on the same side.
    finite = np.where(np.isfinite(cuts), abs(cuts), 0)
    spread = float(min(map(spread_of, ordered)))
    floor = FLOOR * min(finite.max(), 1e3 * spread)
    cuts = cuts + allowance(finite, spread, tolerance) + floor
    events = []
    for values in ordered:
        below = values.searchsorted(cuts, side="right")
        middle = below[_MEDIAN + 1] - below[_MEDIAN - 1]
        events.append(np.array([*below, middle, np.count_nonzero(values != values)], float))
    sizes = np.array([len(python), len(r)], float)
    total, n = events[0] + events[1], sizes.sum()
    variance = sizes.prod() * total * (n - total) / (n * n * (n - 1))
    return Counts(events[0], events[1], sizes, events[1] - total * sizes[1] / n, variance)


def _columns(outputs: Outputs) -> dict[str, np.ndarray]:
    return {name: column for name, column in by_name(outputs).items() if column.ndim == 1}


class Independent:
    def __init__(self, twins: Twins, methods: list[str], same_draws: list[Row]) -> None:
        # Each language's rounding noise has a law of its own, which says nothing of the study.
        self._noise = {
            (identity(point_of(each, twins)), each["subject"]): each[NOISE]
            for each in same_draws
            if each.get(NOISE)
        }
        self._twins, self._methods = twins, methods
        self._found: list[tuple[Point, Variant, dict[str, Counts]]] = []
        self._pooled: dict[str, tuple[Variant, dict[str, Counts]]] = {}

    def add(self, python: Finished, r: Finished) -> None:
        scenario, ours, theirs = python.scenario, python.kept, r.kept
        for variant in scenario.variants:
            if variant.method not in self._methods:
                continue
            counts = {}
            if ours and theirs:
                both = ours[variant.label], theirs[variant.label]
                a, b = map(_columns, both)
                tolerance = self._twins.options(variant.method).tolerance
                blank_a, blank_b = (np.full(len(each.span), np.nan) for each in both)
                noise = self._noise.get((identity(scenario.point), variant.label), {})
                counts = {
                    k: count(a.get(k, blank_a), b.get(k, blank_b), tolerance, noise.get(k, 0))
                    for k in a | b
                }
            self._found.append((scenario.point, variant, counts))
            pooled = self._pooled.setdefault(variant.label, (variant, {}))[1]
            for name, each in counts.items():
                pooled[name] = pooled[name] + each if name in pooled else each

    def rows(self, alpha: float) -> Iterator[Row]:
        """A row per scenario and method, then one per method for all scenarios together."""
        groups = [self._found]
        if len(self._twins.config.scenarios) > 1:
            groups.append([({}, variant, counts) for variant, counts in self._pooled.values()])
        for group in groups:
            tests = len(_EVENTS) * sum(len(counts) for _, _, counts in group)
            log_level = math.log(alpha / len(groups) / max(tests, 1))
            for point, variant, counts in group:
                yield self._row(point, variant, counts, log_level)

    def _row(
        self, point: Point, variant: Variant, counts: dict[str, Counts], log_level: float
    ) -> Row:
        where = "" if point or not self._twins.config.columns else "Over all scenarios: "
        present = (each.sizes - [each.python[-1], each.r[-1]] for each in counts.values())
        size = max((int(sizes.min()) for sizes in present), default=0)
        worst = min(counts, key=lambda name: counts[name].log_p().min(), default="")
        verdict: Verdict
        if worst and counts[worst].log_p().min() < log_level:
            found = counts[worst]
            event = found.log_p().argmin()
            example = point or next(p for p, v, _ in self._found if v.label == variant.label)
            at = example | variant.tuning
            command = replay_command(self._twins.source.name, at, variant.method, 0, "r")
            verdict = "differs"
            note = (
                f"{worst} is {_EVENTS[event]} in {found.python[event] / found.sizes[0]:.1%} of "
                f"Python's replicates and {found.r[event] / found.sizes[1]:.1%} of R's. If the "
                f"methods match on the same data, compare the two `draw` functions. See: {command}"
            )
        elif size < FEWEST or (gap := counts[worst].detectable(log_level)) >= 1:
            verdict = "inconclusive"
            note = f"Only {size} kept replicates with a value. Raise `r_reps`, `reps` or `keep`."
        else:
            verdict = "consistent"
            note = f"No difference found; would have found {gap:.1%} in the share below the median."
        return row(point, variant.label, Finding(verdict, "independent", where + note, size))
