"""Python's run against R's, each on its own random numbers.

Each output gets the tests of `twinsim.compare.two_samples`, in each scenario and over all of them.
"""

import math
from collections.abc import Iterator

import numpy as np

from twinsim.compare import two_samples
from twinsim.compare.equality import FLOOR, without_offset
from twinsim.compare.two_samples import EVENTS, LEVEL, TESTS, Evidence
from twinsim.compare.verdict import FEWEST, Finding, Verdict
from twinsim.config import Point, identity
from twinsim.crosscheck.rounding import NOISE
from twinsim.crosscheck.rows import by_name, point_of, row
from twinsim.engine import Finished, Outputs, Variant
from twinsim.results.messages import replay_command
from twinsim.results.rows import Row
from twinsim.study.binding import Twins


def evidence_of(python: np.ndarray, r: np.ndarray, tolerance: float, noise: float = 0) -> Evidence:
    """Test one output's replicates. Values no larger than `noise` count as zero."""
    values = np.concatenate([np.sort(python), np.sort(r)])  # Sorted parts are quick to rank.
    if noise:
        values = np.where(abs(values) <= noise, 0, values)
    # A value that is zero but for rounding must tie with zero, whatever the language.
    finite = values[np.isfinite(values)]
    ends = np.quantile(finite, [0.002, 0.1, 0.9, 0.998], method="lower") if finite.size else [0] * 4
    scale = without_offset(max(abs(ends[0]), abs(ends[3])), ends[2] - ends[1])
    widths = two_samples.tie_widths(values, tolerance, FLOOR * float(scale))
    ranks = two_samples.centred_ranks(values, widths)
    missing = int(np.isnan(python).sum()), int(np.isnan(r).sum())
    return two_samples.battery(ranks[: len(python)], ranks[len(python) :], missing)


def _difference(name: str, found: Evidence, log_level: float) -> str:
    """In words. A share is easier to picture than a rank, so it is named if it is significant."""
    log_p = found.log_p()
    first_event = len(TESTS) - len(EVENTS)
    if log_p[first_event:].min() < log_level:
        at = first_event + log_p[first_event:].argmin()
        return (
            f"{name} is {TESTS[at]} in {found.python[at] / found.sizes[0]:.1%} of Python's "
            f"replicates and {found.r[at] / found.sizes[1]:.1%} of R's."
        )
    at = log_p.argmin()
    language = "R" if found.excess[at] > 0 else "Python"
    how = "be larger" if TESTS[at] == LEVEL else "lie further from the middle"
    return f"By its ranks, {name} tends to {how} in {language}."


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
        self._found: list[tuple[Point, Variant, dict[str, Evidence]]] = []
        self._pooled: dict[str, tuple[Variant, dict[str, Evidence]]] = {}

    def add(self, python: Finished, r: Finished) -> None:
        scenario, ours, theirs = python.scenario, python.kept, r.kept
        for variant in scenario.variants:
            if variant.method not in self._methods:
                continue
            outputs = {}
            if ours and theirs:
                both = ours[variant.label], theirs[variant.label]
                a, b = map(_columns, both)
                tolerance = self._twins.options(variant.method).tolerance
                blank_a, blank_b = (np.full(len(each.span), np.nan) for each in both)
                noise = self._noise.get((identity(scenario.point), variant.label), {})
                outputs = {
                    k: evidence_of(a.get(k, blank_a), b.get(k, blank_b), tolerance, noise.get(k, 0))
                    for k in a | b
                }
            self._found.append((scenario.point, variant, outputs))
            pooled = self._pooled.setdefault(variant.label, (variant, {}))[1]
            for name, each in outputs.items():
                pooled[name] = pooled[name] + each if name in pooled else each

    def rows(self, alpha: float) -> Iterator[Row]:
        """A row per scenario and method, then one per method for all scenarios together."""
        groups = [self._found]
        if len(self._twins.config.scenarios) > 1:
            groups.append([({}, variant, outputs) for variant, outputs in self._pooled.values()])
        for group in groups:
            tests = len(TESTS) * sum(len(outputs) for _, _, outputs in group)
            log_level = math.log(alpha / len(groups) / max(tests, 1))
            for point, variant, outputs in group:
                yield self._row(point, variant, outputs, log_level)

    def _row(
        self, point: Point, variant: Variant, outputs: dict[str, Evidence], log_level: float
    ) -> Row:
        where = "" if point or not self._twins.config.columns else "Over all scenarios: "
        present = (each.sizes - [each.python[-1], each.r[-1]] for each in outputs.values())
        size = max((int(sizes.min()) for sizes in present), default=0)
        worst = min(outputs, key=lambda name: outputs[name].log_p().min(), default="")
        verdict: Verdict
        if worst and outputs[worst].log_p().min() < log_level:
            example = point or next(p for p, v, _ in self._found if v.label == variant.label)
            at = example | variant.tuning
            command = replay_command(self._twins.source.name, at, variant.method, 0, "r")
            verdict = "differs"
            note = (
                f"{_difference(worst, outputs[worst], log_level)} If the methods match on the same "
                f"data, compare the two `draw` functions. See: {command}"
            )
        elif size < FEWEST or (gap := outputs[worst].detectable_share(log_level)) >= 1:
            verdict = "inconclusive"
            note = f"Only {size} kept replicates with a value. Raise `r_reps`, `reps` or `keep`."
        else:
            verdict = "consistent"
            note = f"No difference found; would have found {gap:.1%} in the share below the median."
        return row(point, variant.label, Finding(verdict, "independent", where + note, size))
