"""Catching a vectorized function that mixes its replicates, as one on the wrong axis does."""

from typing import Any

import numpy as np

from twinsim.engine.design import Variant
from twinsim.engine.drawn import Drawn
from twinsim.engine.functions.base import Function
from twinsim.engine.functions.batch import Batch, Problems, Stacked, same
from twinsim.engine.functions.vectorized import Vectorized
from twinsim.engine.outputs import Outputs, rows_of
from twinsim.engine.scenario import Scenario
from twinsim.errors import InputError


def check_draws_apart(draw: Function, batches: list[Batch]) -> None:
    """Refuse a `draw` whose replicates depend on each other, in blocks from different seeds."""
    arrays = [batch.arrays() for batch in batches if isinstance(batch, Stacked)]
    if len(arrays) < len(batches):
        return  # It failed in some block.
    for parts in zip(*arrays, strict=True):
        if parts[0].dtype.kind in "biuf" and len({part.shape for part in parts}) == 1:
            _check_independent(draw, np.array(parts, float).reshape(len(parts), len(parts[0]), -1))


def _check_independent(function: Function, values: np.ndarray) -> None:
    """Look for two signs of dependence in `values`, which is blocks by replicates by values.

    Neighbours may lie on the same side of the median too often or too rarely, as after a running
    sum. Or all blocks may have the same mean, as after centring. Chance does neither once in 10^12.
    """
    if values.size == 0 or not np.isfinite(values).all():
        return
    for feature in (values[..., 0], values[..., -1], values.mean(axis=2)):
        above = feature > np.median(feature)
        if not 0.25 < above.mean() < 0.75 or np.ptp(feature) < 1e-9 * np.abs(values).max():
            continue  # It has too many ties to be judged.
        serial = np.corrcoef(above[:, 1:].ravel(), above[:, :-1].ravel())[0, 1]
        between = feature.mean(axis=1).var() * feature.shape[1] / feature.var()
        if abs(serial) * np.sqrt(above[:, 1:].size) > 8 or between < 1e-6:
            raise _mixes(function, "its replicates are not independent of each other")


def _mixes(function: Function, evidence: str) -> InputError:
    return InputError(
        f"{function.place} mixes replicates: {evidence}. In a vectorized function the first axis "
        "is the replicate, so work along axis=1, and draw for each of the `reps` replicates."
    )


def _outputs_for(
    scenario: Scenario, variant: Variant, drawn: Drawn, picks: list[int], seed: int = 0
) -> Outputs:
    """Return a vectorized method's outputs for a block made up of the picked replicates."""
    rows = np.minimum(picks, len(drawn.numbers) - 1)
    span = range(len(picks))
    batch = drawn.batch and drawn.batch.take(rows)
    block = Drawn(span, span, batch, rows_of(drawn.truths, rows), Problems())
    return scenario.apply(variant, block, scenario.trial_seeds(seed, len(span), variant))[0]


def _check_alike(scenario: Scenario, variant: Variant, results: list[Any]) -> None:
    """Refuse a method whose `results` for one replicate, in several blocks, are not the same.

    An iterative fit may run until the whole block has converged, and so differ slightly.
    """
    options = scenario.design.config.methods.get(variant.method)
    tolerance = max((options and options.tolerance) or 0, 1e-6)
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
    results = [_outputs_for(scenario, variant, drawn, picks) for picks in blocks]
    if not function.asks_for("data"):
        _check_own_draws(scenario, variant, drawn)
    elif function.asks_for("rng"):
        _check_with_own_draws(scenario, variant, drawn)
    else:
        of_the_first = []
        for picks, outputs in zip(blocks, results, strict=True):
            if not outputs.problems.failed:
                place = picks.index(0)
                of_the_first.append(outputs.cut(place, place + 1).targets)
        _check_alike(scenario, variant, of_the_first)


def _check_own_draws(scenario: Scenario, variant: Variant, drawn: Drawn) -> None:
    """A method that draws has no fixed result, so it is judged by the spread of many."""
    blocks = []
    for seed in range(24):
        targets = _outputs_for(scenario, variant, drawn, [0] * 17, seed).targets.values()
        if not (estimates := [c["estimate"] for c in targets if "estimate" in c]):
            return
        blocks.append(estimates[0].reshape(17, -1))
    _check_independent(variant.function, np.array(blocks))


def _check_with_own_draws(scenario: Scenario, variant: Variant, drawn: Drawn) -> None:
    """With a fixed seed, the first replicate's result must not follow the other replicates' data.

    Unless those data decide how many random numbers are used: then nothing can be told.
    """
    function = variant.function
    firsts = []
    ends = set()  # the next random bits after each call
    assert isinstance(function, Vectorized)
    for picks in ([0, 1, 2, 3, 4, 5, 6], [0, 7, 8, 9, 10, 11, 12], [0] * 7):
        firsts.append(_outputs_for(scenario, variant, drawn, picks).cut(0, 1).targets)
        ends.add(function.last_bits.random_raw())
    if len(ends) == 1:
        _check_alike(scenario, variant, firsts)
