"""Repeating the calls that disagree with one thing changed, to see whether they then agree."""

import itertools
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from twinsim.errors import TwinsimError
from twinsim.ports.arguments.data import floats_in, with_floats
from twinsim.ports.judge.disagreements import extent
from twinsim.ports.judge.search import best_pairing
from twinsim.ports.judge.trials import Trial, Trials
from twinsim.ports.original.interface import Original
from twinsim.ports.pair.pairing import Pairing
from twinsim.ports.run.port import Port

_MOST_UNEQUAL, _MOST_EQUAL = 10, 5  # calls that an experiment repeats
_CONTROLS = 2


class Experiment:
    """For the output `name`, in `runs` that are on the same draws or have none."""

    def __init__(
        self, trials: Trials, pairing: Pairing | None, runs: Sequence[Trial], name: str
    ) -> None:
        self.trials, self.pairing, self.name = trials, pairing, name
        runs = [run for run in runs if name in run.outputs]
        self.unequal = list(itertools.islice((x for x in runs if x.unequal(name)), _MOST_UNEQUAL))
        # A change must not spoil these, or it has only moved the disagreement.
        self._equal = list(itertools.islice((x for x in runs if x.agrees), _MOST_EQUAL))

    @property
    def gap(self) -> float:
        """The typical relative gap among the unequal values."""
        return extent(self.unequal, self.name)[1]

    def repeated(self, trials: Trials, pair_anew: bool = False) -> list[Trial]:
        """Return the calls as `trials` makes them, if the output then agrees in all; else none.

        A slip in the draws can hide the right pairing. `pair_anew` searches for it again.
        """
        runs = self._agreeing(trials, self.pairing)
        if runs or not (pair_anew and self.pairing and self.unequal):
            return runs
        try:
            pairing, _ = best_pairing(trials, [run.index for run in self.unequal[:3]])
        except TwinsimError:
            return []
        return self._agreeing(trials, pairing)

    def _agreeing(self, trials: Trials, pairing: Pairing | None) -> list[Trial]:
        runs = []
        for run in [*self.unequal, *self._equal] if self.unequal else []:
            try:
                again = trials.run(run.index, pairing)
            except TwinsimError:
                return []  # One side refuses the change.
            is_equal = self.name in again.outputs and not again.unequal(self.name)
            if not (again.has_content and (is_equal or again.agrees)):
                return []
            runs.append(again)
        return runs

    def agrees_with(self, pair_anew: bool = False, **changes: Any) -> bool:
        """Whether the output agrees once some fields of the trials are changed."""
        return bool(self.repeated(replace(self.trials, **changes), pair_anew))

    def agrees_with_port(
        self, port: Port, pair_anew: bool = False, controls: Sequence[Original] = ()
    ) -> bool:
        """Whether a changed port agrees, here and on the arguments of the `controls`."""
        # Mended code has other call sites, which are numbered anew.
        trials = replace(self.trials, port=replace(port, sites={}))
        is_mended = bool(self.repeated(trials, pair_anew))
        return is_mended and all(_agrees(trials.against(original)) for original in controls)

    @cached_property
    def controls(self) -> list[Original]:
        """R on other numbers, on which the port agrees as it is.

        Without draws there is only one call, which a wrong mend can make agree by chance. Such a
        mend spoils these.
        """
        args, found = self.trials.port.args, []
        for turn in range(_CONTROLS if floats_in(args) and not self.pairing else 0):
            shrink = partial(_shrunk, np.random.default_rng(turn))
            with suppress(TwinsimError):
                original = self.trials.original.with_args(with_floats(args, shrink))
                if original and _agrees(self.trials.against(original)):
                    found.append(original)
        return found

    def on_arguments(self, args: Mapping[str, Any]) -> list[Trial]:
        """As `repeated`, with both sides on other arguments. A recording has no others."""
        try:
            original = self.trials.original.with_args(args)
        except TwinsimError:
            return []
        return self.repeated(self.trials.against(original)) if original else []


def _shrunk(rng: np.random.Generator, values: np.ndarray) -> np.ndarray:
    return values * rng.uniform(0.5, 1, values.shape)


def _agrees(trials: Trials) -> bool:
    try:
        return trials.run(0, None).agrees
    except TwinsimError:
        return False
