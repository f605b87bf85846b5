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

from twinsim.compare.equality import TOLERANCE, show_pair
from twinsim.compare.verdict import Verdict
from twinsim.crosscheck.drawing import arguments_in_r
from twinsim.crosscheck.routines import seed_for
from twinsim.crosscheck.rows import of_target
from twinsim.engine import Scenario
from twinsim.engine.functions import Batch, Function, PythonFunction
from twinsim.errors import TwinsimError
from twinsim.study.binding import Twins

if TYPE_CHECKING:
    from twinsim.ports.judge.trials import Trial, Trials

_LOOKS = 10, 30, 100  # calls of each twin
_LEVEL = 1e-7  # for one value at one look. With the allowance for bias, it is far smaller.
_BIAS = 0.5  # A simulated quantile or ratio is biased, though by less than its own sd.
_RARE = 0.01  # A probability this near 0 or 1 may come out as just that in every simulation.
SECONDS = 30  # for all the calls of one study
TOO_SLOW = "There was no time to repeat it wherever it disagrees, which would show its noise."


class Doubt(NamedTuple):
    """Where the twins disagree, and at least one of them draws."""

    scenario: Scenario
    data: Batch | None  # of one replicate, if the truth depends on the data
    python_draws: bool
    seconds: float  # that one call of both takes


class Outcome(NamedTuple):
    verdict: Verdict
    note: str = ""
    detectable: float = 0  # the gap that would have been found


def draws(scenario: Scenario, truth: Function, data: Batch | None) -> bool:
    """Whether a truth uses random numbers: R's, a generator that it makes, or a global one."""
    data = data if truth.asks_for("data") else None
    one, two = (truth.apply(scenario.values, scenario.trial_seeds(i, 1), data) for i in (0, 1))
    with np.printoptions(floatmode="unique"):
        return one.drew or bool(one.seeded_at) or repr(one.parts) != repr(two.parts)


def is_simulated_by_setup(scenario: Scenario, python: Function, r: Function) -> bool:
    """Whether Python's truth takes a value from a random `setup` that R's does without."""
    setup, given = scenario.design.roles.get("setup"), scenario.design.params | scenario.point
    made = {name: value for name, value in scenario.values.items() if name not in given}
    return bool(setup and setup.asks_for("rng")) and len(python.select(made)) > len(r.select(made))


def settle(twins: Twins, python: Function, r: Function, doubts: Sequence[Doubt]) -> Outcome:
    """Return `differs` if any gap is beyond the noise, and `consistent` if none is."""
    from twinsim.ports.repeating import repeating  # Only a study that needs it waits for this.

    deadline, outcomes = time.monotonic() + SECONDS, []
    path, seed = Path(str(twins.config.r)), seed_for(twins.code, "truth")
    try:
        with repeating(twins.code.session, path, r.name, seed) as make_trials:
            for done, doubt in enumerate(doubts):
                left = deadline - time.monotonic()
                if _LOOKS[0] * doubt.seconds > left:
                    return Outcome("inconclusive", TOO_SLOW)
                own_deadline = time.monotonic() + left / (len(doubts) - done)
                arguments = arguments_in_r(r, doubt.scenario.values, doubt.data)
                trials = make_trials(_on_data(cast(PythonFunction, python), doubt), arguments)
                outcomes.append(outcome := _repeated(trials, doubt, own_deadline))
                if outcome.verdict == "differs":
                    return outcome._replace(note=f"In {doubt.scenario}, {outcome.note}")
    except TwinsimError as error:
        return Outcome("inconclusive", f"A further call failed: {str(error).splitlines()[-1]}")
    if unsettled := [outcome for outcome in outcomes if outcome.verdict == "inconclusive"]:
        return unsettled[0]
    largest = max(outcome.detectable for outcome in outcomes)
    note = f"Repeated calls show no gap beyond its noise; they would have found {largest:.2g}."
    return Outcome("consistent", note)


def _on_data(truth: PythonFunction, doubt: Doubt) -> Callable[[], Any]:
    @wraps(truth.function)  # This lets the check find the generators that the user's file names.
    def call() -> Any:
        return truth.on_generator(doubt.scenario.values, np.random.default_rng(0), doubt.data)

    return call


def _repeated(trials: "Trials", doubt: Doubt, deadline: float) -> Outcome:
    runs: list[Trial] = []
    for look in _LOOKS:
        if runs and time.monotonic() + (look - len(runs)) * doubt.seconds > deadline:
            break
        runs += [trials.run(index, None) for index in range(len(runs) + 1, look + 1)]
        if doubt.python_draws and not any(run.usage.sources for run in runs):
            return Outcome("inconclusive", "Its seed cannot be varied, so its noise is unknown.")
        outcomes = [_compared(runs, name) for name in runs[0].outputs]
        order = "differs", "inconclusive", "consistent"
        outcome = min(outcomes, key=lambda x: (order.index(x.verdict), -x.detectable))
        if outcome.verdict == "differs":
            break
    return outcome


def _compared(runs: Sequence["Trial"], name: str) -> Outcome:
    """The verdict on one target, from the calls so far."""
    from scipy.special import stdtrit

    pairs = [run.outputs[name].as_numbers() if name in run.outputs else None for run in runs]
    if not all(pairs):
        return Outcome("inconclusive", "Its form changes from call to call.")
    values = np.array(pairs).reshape(len(runs), 2, -1)  # by call, language and component
    with np.errstate(invalid="ignore"):
        python, r = values.mean(axis=0)
        noise = np.hypot(*(values - values[0]).std(axis=0, ddof=1))
        critical = -stdtrit(len(runs) - 1, _LEVEL / 2)
        allowed = noise * (_BIAS + critical / math.sqrt(len(runs))) + TOLERANCE * abs(r)
        gap = abs(python - r)
    missing = ~np.isfinite(values)
    one_is_missing = (missing.all(axis=0) & ~missing.any(axis=0)[::-1]).any(axis=0)
    # A result that has not varied yet may do so in a later call, or never if its event is rare.
    is_rare = (gap < _RARE) & (np.isin(python, (0, 1)) | np.isin(r, (0, 1)))
    is_unsure = (noise == 0) & (is_rare | (len(runs) < _LOOKS[-1]))
    if (beyond := ((gap > allowed) & ~is_unsure) | one_is_missing).any():
        at = beyond.argmax()
        return Outcome(
            "differs",
            f"{of_target('truth', name)} differs by more than its simulation explains. Over "
            f"{len(runs)} calls on the same data, {show_pair(python[at], r[at])} on average, and "
            f"the noise of one call has an sd of {noise[at]:.2g}.",
        )
    if (gap > allowed).any() or np.isnan(allowed).all():
        return Outcome("inconclusive", "Repeated calls do not show how large its noise is.")
    return Outcome("consistent", detectable=float(np.nanmax(allowed)))
