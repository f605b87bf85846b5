"""Differences that only these very arguments show: by rounding, on a boundary, or at ties.

All three go away when the arguments move a little. They are told apart by which moves help.
"""

import itertools
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from twinsim.compare.noise import nudged
from twinsim.errors import CodeError
from twinsim.ports.arguments.data import floats_in, with_floats
from twinsim.ports.explain.experiments import Experiment
from twinsim.ports.judge.trials import Trial
from twinsim.ports.values.lining import Lineup

ROUNDING = (
    "rounding error decides the result: the port's own result jumps when the arguments move in "
    "their last bits, and the two agree on nearby numbers that are exact in binary"
)
BOUNDARY = "values that lie exactly on a boundary: the two agree just beside it"
TIES = "the handling of ties: the two agree once these are broken, and not while they are kept"

_TURNS = 24  # Rounding may go the same way several times in a row.
_LAST_BITS, _A_LITTLE = 2**9, 2**29  # moves of up to 1e-13 and 1e-7, in units of the last bit


def tested_cause(experiment: Experiment) -> str:
    args = experiment.trials.port.args
    # Gaps near the tolerance come and go with any change.
    if not floats_in(args) or experiment.gap < max(1e-5, 100 * experiment.trials.tolerance):
        return ""

    def agrees_on(change: Callable[[np.ndarray], np.ndarray]) -> list[Trial]:
        runs = experiment.on_arguments(_with_measurements(args, change))
        return runs if _is_like_before(experiment, runs) else []

    is_inexact = any((x[np.isfinite(x)] * 2**20 % 1).any() for x in floats_in(args))
    if is_inexact and agrees_on(_exact_in_binary) and _is_erratic(experiment):
        return ROUNDING
    if beside := agrees_on(partial(nudged, turn=1, most=_A_LITTLE)):
        is_boundary = _takes_sides(experiment, beside) and not _is_erratic(experiment)
        return BOUNDARY if is_boundary else ""
    numbers = np.concatenate([x.ravel() for x in floats_in(args)])
    has_ties = np.unique(numbers, equal_nan=False).size < numbers.size
    generators = (np.random.default_rng(turn) for turn in range(2))
    return TIES if has_ties and all(agrees_on(partial(_apart, x)) for x in generators) else ""


def _with_measurements(
    args: Mapping[str, Any], change: Callable[[np.ndarray], np.ndarray]
) -> dict[str, Any]:
    """Codes of groups stay as they are: moving them would make another problem altogether."""
    columns = sum(x.size > 1 for x in floats_in(args))

    def could_be_codes(values: np.ndarray) -> bool:
        distinct = np.unique(values[np.isfinite(values)])
        return columns > 1 and not (distinct % 1).any() and 2 * distinct.size <= values.size

    return with_floats(args, lambda values: values if could_be_codes(values) else change(values))


def _exact_in_binary(values: np.ndarray) -> np.ndarray:
    """With so few digits that sums are exact, in whatever order they are taken."""
    fractions, exponents = np.frexp(values)
    return np.ldexp(np.round(fractions * 2**24) / 2**24, exponents)


def _apart(rng: np.random.Generator, values: np.ndarray) -> np.ndarray:
    return values * (1 + 1e-7 * rng.uniform(0.1, 1, values.shape))


def _is_like_before(experiment: Experiment, runs: list[Trial]) -> bool:
    """Whether everything agrees now, in an output of the shape that one side gave before."""
    for before, after in zip(experiment.unequal, runs, strict=False):
        old, new = before.outputs[experiment.name], after.outputs.get(experiment.name)
        shapes = [side.shape for side in (old.r, old.python) if side is not None]
        if not (after.agrees and new and new.r is not None and new.r.shape in shapes):
            return False
    return True


def _takes_sides(experiment: Experiment, beside: list[Trial]) -> bool:
    """Whether each value beside the boundary is one that R or Python gave on it."""
    for before, after in zip(experiment.unequal, beside, strict=False):
        old, new = before.outputs[experiment.name], after.outputs[experiment.name]
        pairs = (replace(new, python=side).as_numbers() for side in (old.r, old.python))
        near = [np.isclose(*pair, rtol=1e-4, atol=0, equal_nan=True) for pair in pairs if pair]
        if not np.any(near, axis=0).all():
            return False
    return True


def _is_erratic(experiment: Experiment) -> bool:
    """Whether tiny moves of the arguments, all in one direction, give the port several results."""
    trials = experiment.trials
    for run in experiment.unequal[:2]:
        in_r, results = trials.original.run(run.index, "sites").value, []
        for turn in range(1, _TURNS + 1):
            args = _with_measurements(trials.port.args, partial(nudged, turn=turn, most=_LAST_BITS))
            moved = replace(trials, port=trials.port.with_args(args))
            with suppress(CodeError):
                value = moved.port_value(run.index, experiment.pairing)
                results.append(Lineup(in_r, value, trials.selection).outputs.get(experiment.name))
            for one, other in itertools.pairwise(filter(None, results[-2:])):
                pair = replace(one, r=other.python).as_numbers()
                if pair is None or not np.allclose(*pair, rtol=1e-6, atol=1e-9, equal_nan=True):
                    return True
    return False
