"""Causes that are tested: one thing is changed, and the disagreement must go away."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from twinsim.compare.causes import SPREADS, could
from twinsim.errors import TwinsimError
from twinsim.names import python_name
from twinsim.ports.arguments.data import floats_in, holds_columns, with_floats
from twinsim.ports.explain import mending
from twinsim.ports.explain.diagnosis import GEOMETRIC
from twinsim.ports.judge.disagreements import extent
from twinsim.ports.judge.trials import Trial, Trials
from twinsim.ports.pair.piles import Pairing
from twinsim.ports.values.lining import Lineup
from twinsim.ports.values.pairs import WHOLE_RESULT
from twinsim.ports.values.spread import spread

FITS_IN_R = "glm glm.fit nls optim optimize optimise nlm nlminb uniroot integrate"
FITS_IN_PYTHON = (
    "fit minimize minimize_scalar curve_fit least_squares brentq newton root fsolve quad"
)
FITS = "the fits stop at different points"
DDOF = (
    "a variance that divides by n (R's var and sd divide by n-1): "
    "the port agrees once its var or std gets ddof=1"
)
_MOST = 10  # calls that an experiment repeats


def frame_advice(name: str) -> str:
    return (
        f"`{name}` reaches R as a list and Python as a dict. For a data frame, give a CSV file, "
        f"as in --args {name}=@data.csv, or from Python a pandas DataFrame"
    )


@dataclass
class Experiments:
    """For the output `name`, in `runs` that are on the same draws or have none."""

    trials: Trials
    pairing: Pairing | None
    runs: Sequence[Trial]
    name: str

    def __post_init__(self) -> None:
        unequal = (run for run in self.runs if self.name in run.outputs and run.unequal(self.name))
        self.runs = list(itertools.islice(unequal, _MOST))
        self.words = self.trials.words

    def without_pattern(self) -> str:
        """A cause among those that leave no pattern in the values."""
        if self.ddof:
            return DDOF
        return self._signs() or self.defaults() or self._geometric() or self.data_frame()

    def _cures(self, trials: Trials, share: float = 1) -> bool:
        failures = 0
        for run in self.runs:
            try:
                again = trials.run(run.index, self.pairing)
            except TwinsimError:
                return False  # One side refuses the change.
            is_cured = again.agrees or (self.name in again.outputs and not again.unequal(self.name))
            failures += not (is_cured and again.has_content)
            if failures > (1 - share) * len(self.runs):
                return False
        return bool(self.runs)

    def _cured_by_args(self, args: Mapping[str, Any], share: float = 1) -> bool:
        try:
            original = self.trials.original.with_args(args)
        except TwinsimError:
            return False
        return original is not None and self._cures(self.trials.against(original), share)

    def _cured_by_mend(self, mend: mending.Mend) -> bool:
        # The mended code has other call sites, which are numbered anew.
        port = replace(self.trials.port, sites={})
        with mending.mended(port.functions, mend):
            return self._cures(replace(self.trials, port=port))

    @cached_property
    def ddof(self) -> bool | None:
        """Whether ddof=1 makes the port agree; None if it has no variance, or no source to read."""
        if not (could(self.words, SPREADS) and mending.has_source(self.trials.port.functions)):
            return None
        return self._cured_by_mend(mending.with_ddof)

    def _geometric(self) -> str:
        if not could(self.words, "geometric geom"):
            return ""
        return GEOMETRIC * any(self._cured_by_mend(mending.geometric_plus(x)) for x in (-1, 1))

    def _signs(self) -> str:
        if not could(self.words, r="eigen svd prcomp princomp qr cmdscale factanal cancor La.svd"):
            return ""
        name = self.name.partition("$")[0] or WHOLE_RESULT
        for chosen in dict.fromkeys((self.name or name, name, WHOLE_RESULT)):
            selection = replace(self.trials.selection, up_to_sign=(chosen,))
            if self._cures(replace(self.trials, selection=selection)):
                return (
                    "the signs of eigenvectors or the like, which are arbitrary: "
                    f"the values agree with --up-to-sign {chosen}"
                )
        return ""

    def defaults(self) -> str:
        port, rename = self.trials.port, self.trials.selection.rename
        ours = port.defaults()
        for in_r, r in self.trials.original.profile.defaults.items():
            name = rename.get(in_r, python_name(in_r))
            is_other = name in ours and ours[name] != r == r
            if is_other and self._cures(replace(self.trials, port=port.with_default(name, r))):
                return f"the default of `{name}` is {ours[name]} in Python and {r} in R"
        return ""

    def transposed_argument(self) -> str:
        port = self.trials.port
        in_r = could(self.words, r="matrix array dim dim<-")
        if not (in_r or could(self.words, "reshape ravel flatten")):
            return ""
        for name, turned in itertools.islice(_transposed(port.args), 24):
            if self._cures(replace(self.trials, port=port.with_args({**port.args, name: turned}))):
                return (
                    f"a transposed fill: Python agrees with R when `{name}` is transposed first "
                    "(R fills a matrix by columns, NumPy by rows unless order='F')"
                )
        return ""

    def data_frame(self) -> str:
        args = self.trials.port.args
        if not (names := [name for name, value in args.items() if holds_columns(value)]):
            return ""
        import pandas as pd

        frames = {name: pd.DataFrame(args[name]) for name in names}
        return frame_advice(names[0]) * self._cured_by_args({**args, **frames})

    def ties(self) -> str:
        args, rng = self.trials.port.args, np.random.default_rng(0)
        floats = [x[np.isfinite(x)] for x in floats_in(args)]
        if not floats or self._gap() < 1e-5:
            return ""
        apart = with_floats(args, lambda x: x * (1 + 1e-7 * rng.uniform(0.1, 1, x.shape)))
        if not self._cured_by_args(apart, 0.6):
            return ""
        inexact = any((x * 2**20 % 1).any() for x in floats)
        if inexact and any(map(self._jumps, self.runs[:3])):
            return (
                "ties decided by rounding: the port's result jumps when the arguments move in "
                "their last bits, and both agree when these move further. Compare with a margin"
            )
        return "the handling of ties, or of values on a boundary: both agree just beside them"

    def _jumps(self, run: Trial) -> bool:
        tape = self.trials.tape(run.index)
        here = self.trials.original.run(run.index, "sites").value
        results = [self.trials.port_value(run.index, self.pairing)]
        wobble = spread([*results, *self.trials.nudges(run.index, tape, self.pairing)])
        moved = wobble and Lineup(here, wobble, self.trials.selection).outputs.get(self.name)
        values = np.concatenate(run.outputs[self.name].as_numbers() or [[0]])
        size = abs(np.nan_to_num(values)).max()
        return bool(moved and moved.python is not None and (abs(moved.python) > 1e-6 * size).any())

    def _gap(self) -> float:
        """The typical relative gap among the unequal values."""
        return extent(self.runs, self.name)[1] if self.runs else 1.0

    def fits(self) -> str:
        if self._gap() > 1e-2 or not could(self.words, r=FITS_IN_R):
            return ""
        shares = []
        for run in self.runs:
            pair = run.outputs[self.name].as_numbers()
            tight = self.trials.original.tightened(run.index)
            usual = self.trials.original.run(run.index, "sites").value
            moved = tight and Lineup(tight, usual, replace(self.trials.selection, rename={}))
            both = moved and self.name in moved.outputs and moved.outputs[self.name].as_numbers()
            if both and pair:
                shares.append(np.nansum(abs(both[0] - both[1])) / np.nansum(abs(pair[0] - pair[1])))
        if not shares or np.median(shares) < 0.1:
            return ""
        return f"{FITS}: R's own values move about as far when its fit goes on for longer"

    def could_be_fits(self) -> bool:
        iterates = could(self.words, r=FITS_IN_R) or could(self.words, FITS_IN_PYTHON)
        return iterates and self._gap() < 1e-4


def _transposed(args: Mapping[str, Any]) -> Iterator[tuple[str, np.ndarray]]:
    hints = {x for x in args.values() if isinstance(x, int) and x > 1}
    for name, value in args.items():
        if not isinstance(value, np.ndarray) or value.size < 4:
            continue
        if value.ndim > 1:
            yield name, value.T.reshape(value.shape)
            yield name, value.reshape(value.shape[::-1]).T
            continue
        sides = [k for k in range(2, min(value.size, 10_000)) if value.size % k == 0]
        for side in sorted(sides, key=lambda k: not {k, value.size // k} & hints):
            yield name, value.reshape(side, -1).T.ravel()
