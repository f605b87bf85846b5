"""Comparing R's `truth` and `exact` with Python's, which the runs of both languages use."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from twinsim.compare.equality import TOLERANCE, Comparison, compare, unequal_pairs
from twinsim.compare.noise import Noise
from twinsim.compare.verdict import Finding, Verdict
from twinsim.crosscheck.rounding import excused_note
from twinsim.crosscheck.rows import of_target, row
from twinsim.crosscheck.simulated_truth import (
    MOST_SECONDS,
    TOO_SLOW,
    Disagreement,
    compare_by_repeating,
    is_simulated_by_setup,
    uses_random_numbers,
)
from twinsim.engine import Drawn, Scenario
from twinsim.engine.functions import Function
from twinsim.errors import CodeError
from twinsim.results.exact import given_exact
from twinsim.results.rows import Row
from twinsim.spacing import spread
from twinsim.study.binding import Twins

_MOST_SCENARIOS = 20  # for `exact` and for a truth that depends on the data, which may be slow
_MOST_REPLICATES = 256
_MOST_DISAGREEMENTS = 200  # of a simulated truth that are looked into
_EXACT_TOLERANCE = 1e-6
Pairs = Iterator[tuple[str, Any, Any]]  # a name, with Python's value and R's


def true_values(twins: Twins) -> Iterator[Row]:
    """Yield a row for each of `setup`, `truth` and `exact` that both languages define."""
    in_python = twins.code.python_roles
    if "setup" in in_python and twins.code.in_r("setup"):
        note = "R's `setup` is never run, since both languages use the values from Python's"
        yield row({}, "setup", Finding("not checked", "same_draws", note))
    for role in ("truth", "exact"):
        if role in in_python and (twin := twins.code.in_r(role)):
            yield row({}, role, _RoleComparison(twins, role, in_python[role], twin).finding())


class _RoleComparison:
    """Compares the two functions of one role, scenario by scenario."""

    def __init__(self, twins: Twins, role: str, python: Function, r: Function) -> None:
        self._twins = twins
        self._is_truth = role == "truth"
        self._python = python
        self._r = r
        self._uses_data = python.asks_for("data") or r.asks_for("data")
        self._compared = 0
        self._largest_gap = math.nan
        self._excused: Counter[str] = Counter()
        self._fault = ""  # the first disagreement that no simulation explains
        self._why_inconclusive = ""  # why some disagreement could not be looked into
        self._to_repeat: list[Disagreement] = []  # those that the truth's own draws may explain
        self._seconds = 0.0  # spent on finding out which twin draws

    def finding(self) -> Finding:
        points = self._twins.config.scenarios
        if self._uses_data or not self._is_truth:
            points = spread(points, _MOST_SCENARIOS)
        design = self._twins.design("python")
        for point in points:
            try:
                self._compare_in(Scenario(design, point))
            except CodeError as error:
                self._note_fault(" ".join(str(error).splitlines()[:2]))
        verdict, note = self._verdict()
        note = (note + excused_note(self._excused)).strip()
        return Finding(verdict, "same_draws", note, self._compared, self._largest_gap)

    def _note_fault(self, note: str) -> None:
        self._fault = self._fault or note

    def _note_inconclusive(self, note: str) -> None:
        self._why_inconclusive = self._why_inconclusive or note

    def _verdict(self) -> tuple[Verdict, str]:
        if self._fault:
            return "differs", self._fault
        if self._to_repeat:
            outcome = compare_by_repeating(self._twins, self._python, self._r, self._to_repeat)
            if outcome.verdict == "differs":
                return "differs", outcome.note
            if not self._why_inconclusive:
                return outcome.verdict, f"The truth is simulated. {outcome.note}"
        if self._why_inconclusive:
            return "inconclusive", self._why_inconclusive
        return "matches" if self._compared else "inconclusive", ""

    def _compare_in(self, scenario: Scenario) -> None:
        pairs_of = _truths if self._is_truth else _exact_values
        notes: dict[int, str] = {}  # by the replicate in which a value is furthest off
        for name, python, r in pairs_of(scenario, self._python, self._r):
            if np.shape(python) != np.shape(r):
                values = f"{python!s:.80} in Python and {r!s:.80} in R"
                self._note_fault(f"In {scenario}, {name} is {values}.")
                continue
            python, r = np.atleast_1d(python, r)
            found = self._compare_and_count(name, python, r)
            if found.unequal:
                worst = _furthest_off(python, r) if self._uses_data else 0
                notes.setdefault(worst, f"In {scenario}, {name}: {found.describe()}")
        for replicate, note in notes.items():
            if self._is_truth and not self._fault:
                self._look_for_simulation(scenario, replicate, note)
            else:
                self._note_fault(note)

    def _compare_and_count(self, name: str, python: np.ndarray, r: np.ndarray) -> Comparison:
        tolerance = TOLERANCE if self._is_truth else _EXACT_TOLERANCE
        noise = Noise(tolerance, r_values=r.ravel())
        found = compare(python, r, tolerance, partial(noise.excused, name))
        self._excused[name] += found.excused
        self._compared += found.compared
        self._largest_gap = float(np.fmax(self._largest_gap, found.max_rel_diff))
        return found

    def _look_for_simulation(self, scenario: Scenario, replicate: int, note: str) -> None:
        """Keep a disagreement for later if random numbers may explain it. Else it is a fault."""
        if is_simulated_by_setup(scenario, self._python, self._r):
            why = "Python's is simulated through `setup`, so it need not agree."
            self._note_inconclusive(f"{why} {note}")
            return
        is_at_limit = len(self._to_repeat) >= _MOST_DISAGREEMENTS or self._seconds > MOST_SECONDS
        if self._to_repeat and is_at_limit:
            self._note_inconclusive(f"The truth is simulated. {TOO_SLOW}")
            return
        data = None
        if self._uses_data:
            batch = _first_replicates(scenario, truth=None).batch
            data = batch and batch.take(slice(replicate, replicate + 1))
        began = time.monotonic()
        python_draws = uses_random_numbers(scenario, self._python, data)
        r_draws = uses_random_numbers(scenario, self._r, data)
        seconds = time.monotonic() - began  # Each twin was called twice.
        self._seconds += seconds
        if python_draws or r_draws:
            self._to_repeat.append(Disagreement(scenario, data, python_draws, seconds / 2))
        else:
            self._note_fault(note)


def _furthest_off(python: np.ndarray, r: np.ndarray) -> int:
    """Return the row with the largest gap. A missing value against a number is the largest."""
    with np.errstate(invalid="ignore"):
        gaps = np.where(unequal_pairs(python, r, TOLERANCE), abs(python - r), 0)
    return int(np.unravel_index(gaps.argmax(), gaps.shape)[0])


def _truths(scenario: Scenario, python: Function, r: Function) -> Pairs:
    if python.asks_for("data") or r.asks_for("data"):
        in_python = _first_replicates(scenario, python).truths
        in_r = _first_replicates(scenario, r).truths
    else:
        in_python = scenario.truths_by(python)
        in_r = scenario.truths_by(r)
    only_one_uses_data = python.asks_for("data") != r.asks_for("data")
    for target in in_python | in_r:
        python_value, r_value = in_python.get(target, np.nan), in_r.get(target, np.nan)
        if only_one_uses_data and np.ndim(python_value) + np.ndim(r_value) == 1:
            # The other's one number holds for every replicate.
            python_value, r_value = np.broadcast_arrays(python_value, r_value)
        yield of_target("truth", target), python_value, r_value


def _first_replicates(scenario: Scenario, truth: Function | None) -> Drawn:
    """Draw the first replicates, with the truths that this function gives.

    The data do not depend on which function that is.
    """
    roles = {role: each for role, each in scenario.design.roles.items() if role != "truth"}
    if truth:
        roles["truth"] = truth
    own = Scenario(replace(scenario.design, roles=roles), scenario.point)
    return own.data_for(range(min(own.batches.around(0).stop, _MOST_REPLICATES)))


def _exact_values(scenario: Scenario, python: Function, r: Function) -> Pairs:
    """Yield the measures that both languages give."""
    truth = scenario.design.roles.get("truth")
    targets = scenario.truths
    if truth and truth.asks_for("data"):
        targets = _first_replicates(scenario, truth).truths
    for variant in scenario.variants:
        for target in targets or [""]:
            in_python = given_exact(scenario, python, variant, target)
            in_r = given_exact(scenario, r, variant, target)
            for measure in in_python:
                if measure in in_r and measure != "infinite_variance":
                    name = f"{of_target(measure, target)} for {variant.label}"
                    yield name, in_python[measure], in_r[measure]
