"""Comparing R's `truth` and `exact` with Python's, which the runs of both languages use."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from twinsim.compare.equality import TOLERANCE, compare, unequal_pairs
from twinsim.compare.noise import Noise
from twinsim.compare.verdict import Finding, Verdict
from twinsim.crosscheck import simulated
from twinsim.crosscheck.rounding import excused_note
from twinsim.crosscheck.rows import of_target, row
from twinsim.engine import Drawn, Scenario
from twinsim.engine.functions import Function
from twinsim.errors import CodeError
from twinsim.results.exact import given_exact
from twinsim.results.rows import Row
from twinsim.spacing import spread
from twinsim.study.binding import Twins

_SCENARIOS = 20  # for `exact` and for a truth that depends on the data, which may both be slow
_REPLICATES = 256
_DOUBTS = 200  # disagreements of a simulated truth that are looked into
_EXACT_TOLERANCE = 1e-6
Pairs = Iterator[tuple[str, Any, Any]]  # a name, with Python's value and R's


def true_values(twins: Twins) -> Iterator[Row]:
    """Yield a row for each of `setup`, `truth` and `exact` that both languages define."""
    if "setup" in twins.code.python_roles and twins.code.in_r("setup"):
        note = "R's `setup` is never run, since both languages use the values from Python's"
        yield row({}, "setup", Finding("not checked", "same_draws", note))
    for role in ("truth", "exact"):
        if role in twins.code.python_roles and (twin := twins.code.in_r(role)):
            yield row({}, role, _Twin(twins, role, twins.code.python_roles[role], twin).finding())


class _Twin:
    """The comparison of one role's two functions, scenario by scenario."""

    def __init__(self, twins: Twins, role: str, python: Function, r: Function) -> None:
        self._twins, self._role, self._python, self._r = twins, role, python, r
        self._by_replicate = python.asks_for("data") or r.asks_for("data")
        self._compared, self._largest_gap, self._excused = 0, math.nan, Counter[str]()
        self._fault = ""  # the first disagreement that no simulation explains
        self._unsettled = ""  # why some disagreement could not be looked into
        self._doubts: list[simulated.Doubt] = []  # those that the truth's own draws may explain
        self._seconds = 0.0  # spent on finding out who draws

    def finding(self) -> Finding:
        design, points = self._twins.design("python"), self._twins.config.scenarios
        may_be_slow = self._by_replicate or self._role == "exact"
        for point in spread(points, _SCENARIOS) if may_be_slow else points:
            try:
                self._add(Scenario(design, point))
            except CodeError as error:
                self._fault = self._fault or " ".join(str(error).splitlines()[:2])
        verdict, note = self._verdict()
        note = (note + excused_note(self._excused)).strip()
        return Finding(verdict, "same_draws", note, self._compared, self._largest_gap)

    def _verdict(self) -> tuple[Verdict, str]:
        if self._fault:
            return "differs", self._fault
        if self._doubts:
            outcome = simulated.settle(self._twins, self._python, self._r, self._doubts)
            if outcome.verdict == "differs":
                return "differs", outcome.note
            if not self._unsettled:
                return outcome.verdict, f"The truth is simulated. {outcome.note}"
        if self._unsettled:
            return "inconclusive", self._unsettled
        return "matches" if self._compared else "inconclusive", ""

    def _add(self, scenario: Scenario) -> None:
        is_truth = self._role == "truth"
        pairs = (_truths if is_truth else _exacts)(scenario, self._python, self._r)
        notes: dict[int, str] = {}  # by the replicate in which a value is furthest off
        for name, python, r in pairs:
            if np.shape(python) != np.shape(r):
                shown = f"{name} is {python!s:.80} in Python and {r!s:.80} in R"
                self._fault = self._fault or f"In {scenario}, {shown}."
                continue
            python, r = np.atleast_1d(python, r)
            tolerance = TOLERANCE if is_truth else _EXACT_TOLERANCE
            noise = Noise(tolerance, r_values=r.ravel())
            found = compare(python, r, tolerance, partial(noise.excused, name))
            self._excused[name] += found.excused
            self._compared += found.compared
            self._largest_gap = float(np.fmax(self._largest_gap, found.max_rel_diff))
            if found.unequal:
                worst = _furthest_off(python, r) if self._by_replicate else 0
                notes.setdefault(worst, f"In {scenario}, {name}: {found.describe()}")
        for replicate, note in notes.items():
            if not (is_truth and self._may_be_chance(scenario, replicate, note)):
                self._fault = self._fault or note

    def _may_be_chance(self, scenario: Scenario, replicate: int, note: str) -> bool:
        """Whether random numbers may explain a disagreement. If so, it is kept for later."""
        if self._fault:
            return False
        if simulated.is_simulated_by_setup(scenario, self._python, self._r):
            why = "Python's is simulated through `setup`, so it need not agree."
            self._unsettled = self._unsettled or f"{why} {note}"
            return True
        if self._doubts and (len(self._doubts) >= _DOUBTS or self._seconds > simulated.SECONDS):
            self._unsettled = self._unsettled or f"The truth is simulated. {simulated.TOO_SLOW}"
            return True
        data = None
        if self._by_replicate:
            batch = _first_replicates(scenario, None).batch
            data = batch and batch.take(slice(replicate, replicate + 1))
        began = time.monotonic()
        in_python, in_r = (simulated.draws(scenario, x, data) for x in (self._python, self._r))
        seconds = time.monotonic() - began
        self._seconds += seconds
        if in_python or in_r:
            self._doubts.append(simulated.Doubt(scenario, data, in_python, seconds / 2))
        return in_python or in_r


def _furthest_off(python: np.ndarray, r: np.ndarray) -> int:
    """The row with the largest gap. A missing value against a number is the largest of all."""
    with np.errstate(invalid="ignore"):
        gaps = np.where(unequal_pairs(python, r, TOLERANCE), abs(python - r), 0)
    return int(np.unravel_index(gaps.argmax(), gaps.shape)[0])


def _truths(scenario: Scenario, ours: Function, theirs: Function) -> Pairs:
    if ours.asks_for("data") or theirs.asks_for("data"):
        a, b = (_first_replicates(scenario, function).truths for function in (ours, theirs))
    else:
        a, b = (scenario.truths_by(function) for function in (ours, theirs))
    for target in a | b:
        x, y = a.get(target, np.nan), b.get(target, np.nan)
        if ours.asks_for("data") != theirs.asks_for("data") and np.ndim(x) + np.ndim(y) == 1:
            x, y = np.broadcast_arrays(x, y)
        yield of_target("truth", target), x, y


def _first_replicates(scenario: Scenario, truth: Function | None) -> Drawn:
    """With the truths that this function gives. The data do not depend on who computes those."""
    roles = {role: x for role, x in scenario.design.roles.items() if role != "truth"}
    design = replace(scenario.design, roles=roles | ({"truth": truth} if truth else {}))
    own = Scenario(design, scenario.point)
    return own.data_for(range(min(own.batches.around(0).stop, _REPLICATES)))


def _exacts(scenario: Scenario, ours: Function, theirs: Function) -> Pairs:
    truth = scenario.design.roles.get("truth")
    targets = scenario.truths
    if truth and truth.asks_for("data"):
        targets = _first_replicates(scenario, truth).truths
    for variant in scenario.variants:
        for target in targets or [""]:
            x, y = (given_exact(scenario, f, variant, target) for f in (ours, theirs))
            for name in x:
                if name in y and name != "infinite_variance":
                    yield f"{of_target(name, target)} for {variant.label}", x[name], y[name]
