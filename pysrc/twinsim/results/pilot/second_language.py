"""Trying R's twins before Python's run, since their own trial comes only when that has ended."""

from contextlib import suppress
from functools import partial
from typing import Any

from twinsim.engine import Design, Scenario, try_methods
from twinsim.engine.functions import Function
from twinsim.errors import CodeError
from twinsim.processes.pool import Pool
from twinsim.results.exact import given_exact
from twinsim.results.pilot.samples import first_scenario_of
from twinsim.study.binding import Twins


def try_second_language(twins: Twins, pool: Pool[Any], design: Design) -> None:
    """Try the functions of R's run, unless it has stored results and so has run before."""
    if design.store.names(design.language):
        return
    labels = {variant.label for variant in design.variants}
    if twins.config.time_limit:
        pool.do(partial(_try_methods_in_worker, design.binding, labels))
    else:  # R is running for this process already, and a worker would have to start its own.
        try_methods(design, labels)
    _try_truth_and_exact(twins)


def _try_methods_in_worker(binding: tuple[str, bool], labels: set[str], twins: Twins) -> None:
    try_methods(twins.design(*binding), labels)


def _try_truth_and_exact(twins: Twins) -> None:
    """Refuse a malformed result of R's `truth` or `exact`, which only the cross-check calls."""
    design = twins.design("python")
    variant = design.variants[0]
    scenario = Scenario(design, first_scenario_of(variant, twins.config))
    truth = _twin_in_r(twins, "truth")
    exact = _twin_in_r(twins, "exact")
    with suppress(CodeError):  # To the cross-check, a failure is a disagreement and no error.
        if truth and not truth.asks_for("data"):
            scenario.truths_by(truth)
        if exact and scenario.truths:
            given_exact(scenario, exact, variant, next(iter(scenario.truths)))


def _twin_in_r(twins: Twins, role: str) -> Function | None:
    return twins.code.in_r(role) if role in twins.code.python_roles else None
