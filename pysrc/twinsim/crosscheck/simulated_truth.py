"""A `truth` that is itself simulated, and so agrees with its twin only up to its own noise.

The twins need not simulate alike: one may be a formula, or take fewer draws. So both are called
again and again on one data set, and only their means are compared.
"""

import math
import time
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from twinsim.compare.equality import TOLERANCE, allowed_gaps, show_pair
from twinsim.compare.verdict import Verdict
from twinsim.crosscheck.calls import arguments_in_r, seed_for
from twinsim.crosscheck.rows import of_target
from twinsim.engine import Scenario
from twinsim.engine.functions import Batch, Function, PythonFunction
from twinsim.errors import TwinsimError
from twinsim.study.binding import Twins

if TYPE_CHECKING:
    from twinsim.ports.judge.trials import Trial, Trials

_CALLS = 10, 30, 100  # The means are compared after each of these numbers of calls.
_LEVEL = 1e-7  # for one value in one comparison; with the allowance for bias, it is far smaller
_BIAS = 0.5  # A simulated quantile or ratio is biased, though by less than its own sd.
_RARE = 0.01  # A probability this near 0 or 1 may come out as just that in every simulation.
_WORST_FIRST = "differs", "inconclusive", "consistent"
MOST_SECONDS = 30  # for all the calls of one study
TOO_SLOW = "There was no time to repeat it wherever it disagrees, which would show its noise."


class Disagreement(NamedTuple):
    """A place where the twins disagree, and at least one of them draws."""

    scenario: Scenario
    data: Batch | None  # of one replicate, if the truth depends on the data
    python_draws: bool
    seconds: float  # that one call of both takes


class Outcome(NamedTuple):
    verdict: Verdict
    note: str = ""
    detectable: float = 0  # the gap that would have been found


def uses_random_numbers(scenario: Scenario, truth: Function, data: Batch | None) -> bool:
    """Tell whether a truth draws: from R's generator, one that it makes, or a global one."""
    if not truth.asks_for("data"):
        data = None
    first = truth.apply(scenario.values, scenario.trial_seeds(0, 1), data)
    second = truth.apply(scenario.values, scenario.trial_seeds(1, 1), data)
    with np.printoptions(floatmode="unique"):
        return first.drew or bool(first.seeded_at) or repr(first.parts) != repr(second.parts)


def is_simulated_by_setup(scenario: Scenario, python: Function, r: Function) -> bool:
    """Tell whether Python's truth takes a value from a random `setup` that R's does without."""
    setup = scenario.design.roles.get("setup")
    if not (setup and setup.asks_for("rng")):
        return False
    from_config = scenario.design.given_in(scenario.point)
    from_setup = {name: value for name, value in scenario.values.items() if name not in from_config}
    return len(python.select(from_setup)) > len(r.select(from_setup))


def compare_by_repeating(
    twins: Twins, python: Function, r: Function, disagreements: Sequence[Disagreement]
) -> Outcome:
    """Return `differs` if any gap is beyond the noise, and `consistent` if none is."""
    from twinsim.ports.repeating import repeating  # Only a study that needs it waits for this.

    deadline = time.monotonic() + MOST_SECONDS
    r_file = Path(str(twins.config.r))
    seed = seed_for(twins.code, "truth")
    outcomes = []
    try:
        with repeating(twins.code.session, r_file, r.name, seed) as make_trials:
            for done, case in enumerate(disagreements):
                seconds_left = deadline - time.monotonic()
                if _CALLS[0] * case.seconds > seconds_left:
                    return Outcome("inconclusive", TOO_SLOW)
                own_deadline = time.monotonic() + seconds_left / (len(disagreements) - done)
                arguments = arguments_in_r(r, case.scenario.values, case.data)
                trials = make_trials(_bound_to_data(cast(PythonFunction, python), case), arguments)
                outcome = _repeat(trials, case, own_deadline)
                if outcome.verdict == "differs":
                    return outcome._replace(note=f"In {case.scenario}, {outcome.note}")
                outcomes.append(outcome)
    except TwinsimError as error:
        return Outcome("inconclusive", f"A further call failed: {str(error).splitlines()[-1]}")
    worst = _worst(outcomes)
    if worst.verdict == "inconclusive":
        return worst
    note = "Repeated calls show no gap beyond its noise; they would have found"
    return Outcome("consistent", f"{note} {worst.detectable:.2g}.")


def _worst(outcomes: list[Outcome]) -> Outcome:
    """Return the first with the worst verdict. Among passes, that is the least sensitive."""
    return min(outcomes, key=lambda each: (_WORST_FIRST.index(each.verdict), -each.detectable))


def _bound_to_data(truth: PythonFunction, case: Disagreement) -> Callable[[], Any]:
    @wraps(truth.function)  # This lets the check find the generators that the user's file names.
    def call() -> Any:
        return truth.on_generator(case.scenario.values, np.random.default_rng(0), case.data)

    return call


def _repeat(trials: "Trials", case: Disagreement, deadline: float) -> Outcome:
    """Call both twins ever more often, until they differ or the calls or the time run out."""
    runs: list[Trial] = []
    for calls in _CALLS:
        if runs and time.monotonic() + (calls - len(runs)) * case.seconds > deadline:
            break
        runs += [trials.run(index, None) for index in range(len(runs) + 1, calls + 1)]
        if case.python_draws and not any(run.usage.sources for run in runs):
            return Outcome("inconclusive", "Its seed cannot be varied, so its noise is unknown.")
        outcome = _worst([_compare_means(runs, target) for target in runs[0].outputs])
        if outcome.verdict == "differs":
            break
    return outcome


def _compare_means(runs: Sequence["Trial"], target: str) -> Outcome:
    """Return the verdict on one target, from the calls so far."""
    from scipy.special import stdtrit

    pairs = [run.outputs[target].as_numbers() if target in run.outputs else None for run in runs]
    if not all(pairs):
        return Outcome("inconclusive", "Its form changes from call to call.")
    values = np.array(pairs).reshape(len(runs), 2, -1)  # by call, language and component
    with np.errstate(invalid="ignore"):
        python, r = values.mean(axis=0)
        # Subtracting the first call leaves a constant with an sd of exactly 0.
        sd_in_python, sd_in_r = (values - values[0]).std(axis=0, ddof=1)
        noise = np.hypot(sd_in_python, sd_in_r)
        critical = -stdtrit(len(runs) - 1, _LEVEL / 2)
        allowed = noise * (_BIAS + critical / math.sqrt(len(runs))) + allowed_gaps(r, TOLERANCE)
        gap = abs(python - r)
    # A result that has not varied yet may do so in a later call, or never if its event is rare.
    is_rare = (gap < _RARE) & (np.isin(python, (0, 1)) | np.isin(r, (0, 1)))
    may_yet_vary = (noise == 0) & (is_rare | (len(runs) < _CALLS[-1]))
    differs = ((gap > allowed) & ~may_yet_vary) | _is_missing_in_one_language(values)
    if differs.any():
        first = differs.argmax()
        return Outcome(
            "differs",
            f"{of_target('truth', target)} differs by more than its simulation explains. Over "
            f"{len(runs)} calls on the same data, {show_pair(python[first], r[first])} on average, "
            f"and the noise of one call has an sd of {noise[first]:.2g}.",
        )
    if (gap > allowed).any() or np.isnan(allowed).all():
        return Outcome("inconclusive", "Repeated calls do not show how large its noise is.")
    return Outcome("consistent", detectable=float(np.nanmax(allowed)))


def _is_missing_in_one_language(values: np.ndarray) -> np.ndarray:
    """Mark the components that one language gives in every call, and the other in none."""
    is_finite = np.isfinite(values)
    always_in_python, always_in_r = is_finite.all(axis=0)
    ever_in_python, ever_in_r = is_finite.any(axis=0)
    return (always_in_python & ~ever_in_r) | (always_in_r & ~ever_in_python)
