"""Catching a vectorized function that mixes its replicates, as one on the wrong axis does."""

from typing import Any

import numpy as np

from twinsim.engine.design import Variant
from twinsim.engine.functions.base import Function
from twinsim.engine.functions.batch import Batch, Problems, Stacked, same
from twinsim.engine.functions.vectorized import Vectorized
from twinsim.engine.outputs import Outputs, rows_of
from twinsim.engine.scenario import Drawn, Scenario
from twinsim.errors import InputError


def check_draws_apart(draw: Function, batches: list[Batch]) -> None:
    """Blocks of one size, from different seeds."""
    arrays = [batch.arrays() for batch in batches if isinstance(batch, Stacked)]
    for parts in zip(*arrays, strict=True) if len(arrays) == len(batches) else ():
        if parts[0].dtype.kind in "biuf" and len({part.shape for part in parts}) == 1:
            _check_independent(draw, np.array(parts, float).reshape(len(parts), len(parts[0]), -1))


def _check_independent(function: Function, values: np.ndarray) -> None:
    """`values` is blocks by replicates by values. Chance passes neither limit once in 10^12."""
    if values.size == 0 or not np.isfinite(values).all():
        return
    for feature in (values[..., 0], values[..., -1], values.mean(axis=2)):
        above = feature > np.median(feature)
        if not 0.25 < above.mean() < 0.75 or np.ptp(feature) < 1e-9 * np.abs(values).max():
            continue
        serial = np.corrcoef(above[:, 1:].ravel(), above[:, :-1].ravel())[0, 1]
        between = feature.mean(axis=1).var() * feature.shape[1] / feature.var()
        if abs(serial) * np.sqrt(above[:, 1:].size) > 8 or between < 1e-6:
            raise _mixes(function, "its replicates are not independent of each other")


def _mixes(function: Function, evidence: str) -> InputError:
    return InputError(
        f"{function.place} mixes replicates: {evidence}. In a vectorized function the first axis "
        "is the replicate, so work along axis=1, and draw for each of the `reps` replicates."
    )


def _on(
    scenario: Scenario, variant: Variant, drawn: Drawn, picks: list[int], seed: int = 0
) -> Outputs:
    """A vectorized method's outputs for a block made up of the picked replicates."""
    rows, span = np.minimum(picks, len(drawn.numbers) - 1), range(len(picks))
    batch = drawn.batch and drawn.batch.take(rows)
    block = Drawn(span, span, batch, rows_of(drawn.truths, rows), Problems())
    return scenario.apply(variant, block, scenario.trial_seeds(seed, len(span), variant))[0]


def _check_alike(scenario: Scenario, variant: Variant, results: list[Any]) -> None:
    """Of one replicate in several blocks.

    An iterative fit may run until the whole block has converged, and so differ slightly.
    """
    options = scenario.design.config.methods.get(variant.method)
    tolerance = max(options.tolerance if options else 0, 1e-6)
    if not all(same(results[0], other, tolerance) for other in results):
        evidence = f"in {scenario}, one replicate's result changes with the others"
        raise _mixes(variant.function, evidence)


def check_replicates_apart(scenario: Scenario, variant: Variant, drawn: Drawn) -> None:
    """A replicate's result must not depend on the others in its block, or on their number."""
    function = variant.function
    if not len(drawn.numbers):
        return
    # Blocks of several sizes, so that the wrong axis cannot pass by having as many values.
    blocks = ([0, 1, 2, 3, 4, 5, 6], [7, 8, 0], [9, 10, 0, 11, 12], [0, 13], [14, 15, 0, 0])
    results = [_on(scenario, variant, drawn, picks) for picks in blocks]
    if not function.asks_for("data"):
        _check_own_draws(scenario, variant, drawn)
    elif function.asks_for("rng"):
        _check_with_own_draws(scenario, variant, drawn)
    else:
        places = zip((picks.index(0) for picks in blocks), results, strict=True)
        own = [each.cut(at, at + 1).targets for at, each in places if not each.problems.failed]
        _check_alike(scenario, variant, own)


def _check_own_draws(scenario: Scenario, variant: Variant, drawn: Drawn) -> None:
    """A method that draws has no fixed result, so it is judged by the spread of many."""
    blocks = []
    for seed in range(24):
        targets = _on(scenario, variant, drawn, [0] * 17, seed).targets.values()
        if not (estimates := [c["estimate"] for c in targets if "estimate" in c]):
            return
        blocks.append(estimates[0].reshape(17, -1))
    _check_independent(variant.function, np.array(blocks))


def _check_with_own_draws(scenario: Scenario, variant: Variant, drawn: Drawn) -> None:
    """With a fixed seed, the first replicate's result must not follow the other replicates' data.

    Unless those data decide how many random numbers are used: then nothing can be told.
    """
    function, firsts, ends = variant.function, [], set()
    assert isinstance(function, Vectorized)
    for picks in ([0, 1, 2, 3, 4, 5, 6], [0, 7, 8, 9, 10, 11, 12], [0] * 7):
        firsts.append(_on(scenario, variant, drawn, picks).cut(0, 1).targets)
        ends.add(function.last_bits.random_raw())
    if len(ends) == 1:
        _check_alike(scenario, variant, firsts)
