"""Python's run against R's, each on its own random numbers.

Each output gets the tests of `twinsim.compare.two_samples`, in each scenario and over all of them.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from twinsim.compare import two_samples
from twinsim.compare.equality import FLOOR, without_offset
from twinsim.compare.two_samples import EVENTS, LEVEL, TESTS, Evidence
from twinsim.compare.verdict import FEWEST, Finding, Verdict
from twinsim.config import Point, identity
from twinsim.crosscheck.rounding import NOISE
from twinsim.crosscheck.rows import by_name, point_of, row
from twinsim.engine import Finished, Outputs, Variant
from twinsim.measures import Columns
from twinsim.results.messages import replay_command
from twinsim.results.rows import Row
from twinsim.study.binding import Twins

_MISSING = TESTS.index("missing")


class _MethodEvidence(NamedTuple):
    """The tests of one method, in one scenario or, with an empty `point`, in all together."""

    point: Point
    variant: Variant
    by_output: dict[str, Evidence]


class IndependentRuns:
    """Gathers the evidence scenario by scenario, and judges it once all tests can be counted."""

    def __init__(self, twins: Twins, methods: list[str], same_draws_rows: list[Row]) -> None:
        self._twins = twins
        self._methods = methods
        # Each language's rounding noise has a law of its own, which says nothing of the study.
        self._noise = {
            (identity(point_of(checked, twins)), checked["subject"]): checked[NOISE]
            for checked in same_draws_rows
            if checked.get(NOISE)
        }
        self._by_scenario: list[_MethodEvidence] = []
        self._pooled: dict[str, _MethodEvidence] = {}  # by label

    def add(self, python: Finished, r: Finished) -> None:
        """Test the kept replicates of one scenario."""
        point = python.scenario.point
        kept_in_python, kept_in_r = python.kept, r.kept
        for variant in python.scenario.variants:
            if variant.method not in self._methods:
                continue
            label = variant.label
            by_output = {}
            if kept_in_python and kept_in_r:
                by_output = self._test(point, variant, kept_in_python[label], kept_in_r[label])
            self._by_scenario.append(_MethodEvidence(point, variant, by_output))
            pooled = self._pooled.setdefault(label, _MethodEvidence({}, variant, {})).by_output
            for name, evidence in by_output.items():
                pooled[name] = pooled[name] + evidence if name in pooled else evidence

    def _test(
        self, point: Point, variant: Variant, python: Outputs, r: Outputs
    ) -> dict[str, Evidence]:
        tolerance = self._twins.tolerance(variant.method)
        noise = self._noise.get((identity(point), variant.label), {})
        in_python, in_r = _scalar_columns(python), _scalar_columns(r)
        none_in_python = np.full(len(python.span), np.nan)
        none_in_r = np.full(len(r.span), np.nan)
        return {
            name: evidence_of(
                in_python.get(name, none_in_python),
                in_r.get(name, none_in_r),
                tolerance,
                noise.get(name, 0),
            )
            for name in in_python | in_r
        }

    def rows(self, alpha: float) -> Iterator[Row]:
        """Yield a row per scenario and method, then one per method for all scenarios together."""
        families = [self._by_scenario]
        if len(self._twins.config.scenarios) > 1:
            families.append(list(self._pooled.values()))
        # The families share `alpha` equally, and so do the tests within each.
        for family in families:
            tests = len(TESTS) * sum(len(found.by_output) for found in family)
            log_level = math.log(alpha / len(families) / max(tests, 1))
            for found in family:
                yield self._row(found, log_level)

    def _row(self, found: _MethodEvidence, log_level: float) -> Row:
        size = max(map(_fewest_values, found.by_output.values()), default=0)
        verdict, note = self._verdict(found, size, log_level)
        if not found.point and self._twins.config.columns:
            note = f"Over all scenarios: {note}"
        return row(found.point, found.variant.label, Finding(verdict, "independent", note, size))

    def _verdict(self, found: _MethodEvidence, size: int, log_level: float) -> tuple[Verdict, str]:
        too_few = f"Only {size} kept replicates with a value. Raise `r_reps`, `reps` or `keep`."
        if not found.by_output:
            return "inconclusive", too_few
        name, worst = min(found.by_output.items(), key=lambda item: item[1].log_p().min())
        if worst.log_p().min() < log_level:
            return "differs", (
                f"{_describe_difference(name, worst, log_level)} If the methods match on the same "
                f"data, compare the two `draw` functions. See: {self._replay_command(found)}"
            )
        if size < FEWEST or (gap := worst.detectable_share(log_level)) >= 1:
            return "inconclusive", too_few
        note = f"No difference found; would have found {gap:.1%} in the share below the median."
        return "consistent", note

    def _replay_command(self, found: _MethodEvidence) -> str:
        variant = found.variant
        point = found.point or next(
            other.point for other in self._by_scenario if other.variant.label == variant.label
        )
        at = point | variant.tuning
        return replay_command(self._twins.source.name, at, variant.method, 0, "r")


def evidence_of(python: np.ndarray, r: np.ndarray, tolerance: float, noise: float = 0) -> Evidence:
    """Test one output's replicates. Values no larger than `noise` count as zero."""
    values = np.concatenate([np.sort(python), np.sort(r)])  # Sorted parts are quick to rank.
    if noise:
        values = np.where(abs(values) <= noise, 0, values)
    # A value that is zero but for rounding must tie with zero, whatever the language.
    widths = two_samples.tie_widths(values, tolerance, FLOOR * _scale(values))
    ranks = two_samples.centred_ranks(values, widths)
    missing = int(np.isnan(python).sum()), int(np.isnan(r).sum())
    return two_samples.battery(ranks[: len(python)], ranks[len(python) :], missing)


def _scale(values: np.ndarray) -> float:
    """Return how large the values are, apart from a few outliers and any offset."""
    finite = values[np.isfinite(values)]
    if not finite.size:
        return 0.0
    lowest, low, high, highest = np.quantile(finite, [0.002, 0.1, 0.9, 0.998], method="lower")
    return float(without_offset(max(abs(lowest), abs(highest)), high - low))


def _scalar_columns(outputs: Outputs) -> Columns:
    return {name: column for name, column in by_name(outputs).items() if column.ndim == 1}


def _fewest_values(evidence: Evidence) -> int:
    """Count the replicates with a value, in the language that has fewer."""
    missing = [evidence.python[_MISSING], evidence.r[_MISSING]]
    return int((evidence.sizes - missing).min())


def _describe_difference(name: str, evidence: Evidence, log_level: float) -> str:
    """Say how an output differs. A share is easier to picture than a rank, so it comes first."""
    log_p = evidence.log_p()
    first_event = len(TESTS) - len(EVENTS)
    if log_p[first_event:].min() < log_level:
        test = first_event + log_p[first_event:].argmin()
        in_python = evidence.python[test] / evidence.sizes[0]
        in_r = evidence.r[test] / evidence.sizes[1]
        return (
            f"{name} is {TESTS[test]} in {in_python:.1%} of Python's replicates and "
            f"{in_r:.1%} of R's."
        )
    test = log_p.argmin()
    language = "R" if evidence.excess[test] > 0 else "Python"
    how = "be larger" if TESTS[test] == LEVEL else "lie further from the middle"
    return f"By its ranks, {name} tends to {how} in {language}."
