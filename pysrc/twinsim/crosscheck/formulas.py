"""R's `setup`, `truth` and `exact`, where the runs use Python's in their place."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from twinsim.compare.equality import TOLERANCE
from twinsim.compare.verdict import Finding, Verdict
from twinsim.crosscheck.rounding import compare_outputs, near_zero
from twinsim.crosscheck.rows import of_target, row
from twinsim.engine import Scenario, spread
from twinsim.engine.functions import Function, Truths
from twinsim.errors import CodeError
from twinsim.results.summary import Row, given_exact
from twinsim.study.binding import Twins

_SCENARIOS = 20  # for `exact` and for a truth that depends on the data, which may both be slow
_REPLICATES = 256
_EXACT_TOLERANCE = 1e-6
Pairs = Iterator[tuple[str, Any, Any]]  # a name, with Python's value and R's


def formulas(twins: Twins) -> Iterator[Row]:
    if "setup" in twins.code.python_roles and twins.code.in_r("setup"):
        note = "R's `setup` is never run, since both languages use the values from Python's"
        yield row({}, "setup", Finding("not checked", "same_draws", note))
    for role in ("truth", "exact"):
        if role in twins.code.python_roles and (twin := twins.code.in_r(role)):
            yield _compared(twins, role, twins.code.python_roles[role], twin)


def _compared(twins: Twins, role: str, ours: Function, theirs: Function) -> Row:
    design, points = twins.design("python"), twins.config.scenarios
    by_replicate = ours.asks_for("data") or theirs.asks_for("data")
    pairs, tolerance = (_truths, TOLERANCE) if role == "truth" else (_exacts, _EXACT_TOLERANCE)
    compared, largest, note, simulated = 0, math.nan, "", ""
    small = Counter[str]()
    for point in spread(points, _SCENARIOS) if by_replicate or role == "exact" else points:
        scenario = Scenario(design, point)
        try:
            values = list(pairs(scenario, ours, theirs))
        except CodeError as error:
            note = note or " ".join(str(error).splitlines()[:2])
            continue
        for name, a, b in values:
            if np.shape(a) != np.shape(b):
                note = note or f"In {scenario}, {name} is {a!s:.80} in Python and {b!s:.80} in R."
                continue
            # One value has no spread. With this one, a true value is never excused more than 0.001.
            spread_ = None if by_replicate else 1e3 if role == "truth" else math.inf
            comparison = compare_outputs(np.atleast_1d(a), np.atleast_1d(b), tolerance, spread_)
            small[name] += comparison.excused
            compared += comparison.compared
            largest = float(np.fmax(largest, comparison.max_rel_diff))
            if comparison.unequal and not note:
                note = f"In {scenario}, {name}: {comparison.describe()}"
                if role == "truth" and not by_replicate:
                    simulated = _simulated(scenario, ours, theirs)
    verdict: Verdict = "differs" if note else "matches" if compared else "inconclusive"
    if simulated:
        verdict, note = "inconclusive", f"{simulated} is simulated, so it need not agree. {note}"
    note = (note + near_zero(small)).strip()
    return row({}, role, Finding(verdict, "same_draws", note, compared, largest))


def _simulated(scenario: Scenario, ours: Function, theirs: Function) -> str:
    """Whose truth rests on random numbers that the other's does not get, if either's does."""
    if _draws(scenario, theirs):
        return "R's"
    setup, given = scenario.design.roles.get("setup"), scenario.design.params | scenario.point
    made = {name: value for name, value in scenario.values.items() if name not in given}
    if setup and setup.asks_for("rng"):
        ours_from_setup, theirs_from_setup = (len(x.select(made)) for x in (ours, theirs))
        if ours_from_setup > theirs_from_setup:
            return "Python's, through `setup`,"
    return "Python's" if _draws(scenario, ours) else ""


def _draws(scenario: Scenario, truth: Function) -> bool:
    """Python's gets no `rng`, so it makes a generator, or uses one whose state moves on."""
    one, two = (truth.apply(scenario.values, scenario.trial_seeds(i, 1), None) for i in (0, 1))
    with np.printoptions(floatmode="unique"):
        return one.drew or bool(one.private) or repr(one.parts) != repr(two.parts)


def _truths(scenario: Scenario, ours: Function, theirs: Function) -> Pairs:
    if ours.asks_for("data") or theirs.asks_for("data"):
        a, b = (_on_data(scenario, function) for function in (ours, theirs))
    else:
        a, b = (scenario.truths_by(function) for function in (ours, theirs))
    for target in a | b:
        x, y = a.get(target, np.nan), b.get(target, np.nan)
        if ours.asks_for("data") != theirs.asks_for("data") and np.ndim(x) + np.ndim(y) == 1:
            x, y = np.broadcast_arrays(x, y)
        yield of_target("truth", target), x, y


def _on_data(scenario: Scenario, truth: Function) -> Truths:
    """The truths of the first replicates, whose data do not depend on who computes the truth."""
    design = scenario.design
    own = Scenario(replace(design, roles=design.roles | {"truth": truth}), scenario.point)
    return own.data_for(range(min(own.batches.around(0).stop, _REPLICATES))).truths


def _exacts(scenario: Scenario, ours: Function, theirs: Function) -> Pairs:
    truth = scenario.design.roles.get("truth")
    targets = _on_data(scenario, truth) if truth and truth.asks_for("data") else scenario.truths
    for variant in scenario.variants:
        for target in targets or [""]:
            x, y = (given_exact(scenario, f, variant, target) for f in (ours, theirs))
            for name in x:
                if name in y and name != "infinite_variance":
                    yield f"{of_target(name, target)} for {variant.label}", x[name], y[name]
