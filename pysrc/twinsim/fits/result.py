"""Fitting a block part by part, and the result."""

import math
import re
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from twinsim.errors import nearest
from twinsim.fits.algebra import diagonal
from twinsim.fits.frame import Frame, Part
from twinsim.fits.problems import FitWarning


class Estimates(NamedTuple):
    """What a model finds for the replicates of one part."""

    coefficients: np.ndarray
    vcov: np.ndarray
    aliased: np.ndarray
    statistics: dict[str, Any]


class Fit(dict[str, dict[str, Any]]):
    """By R's name for each coefficient: `estimate`, `se`, `p_value` and, for a t test, `df`.

    Each is an array with a value for each replicate, or a number if the data were one data set.
    So are the attributes: `nobs`, `failed`, and those that the model's function lists. `vcov` has
    two further axes, in the order of the coefficients.
    """

    vcov: np.ndarray
    _blank: dict[str, Any]
    _possible: list[str] | None = None

    def __getattr__(self, name: str) -> Any:
        known = [each for each in vars(self) if not each.startswith("_")]
        raise AttributeError(f"This fit has no `{name}`. {nearest(name, known)}")

    def __missing__(self, name: str) -> dict[str, Any]:
        text = f"There is no coefficient `{name}`, only: {', '.join(self)}."
        possible = any(re.fullmatch(pattern, str(name)) for pattern in self._possible or ())
        if self._possible is None or (self and not possible):
            raise KeyError(text)
        # A replicate that lacks a level gets NaN, even if all others in its block lack it too.
        if self:
            count = len(self.vcov)
            warnings.warn(FitWarning(text, range(count), count), stacklevel=2)
        return {key: values.copy() for key, values in self._blank.items()}


def fit_each(
    frame: Frame,
    fit_part: Callable[[Part], Estimates],
    statistics: tuple[str, ...],
    t_test: bool = False,
) -> Fit:
    """`statistics` names those that are kept beside `nobs`. A t test uses `df_residual`."""
    count, failed = frame.shape[0], frame.problems.failed
    # NumPy would copy short rows into its buffer before it broadcasts, which costs a tenth of a
    # fit. The model's errstate undoes this setting.
    np.setbufsize(256)
    done = [(part.problems.rows, part.names, fit_part(part)) for part in frame.parts()]
    frame.problems.announce(frame.single)

    longest_first = sorted((names for _, names, _ in done), key=len, reverse=True)
    names = list(dict.fromkeys(name for each in longest_first for name in each))
    estimate, vcov = (np.full((count, *[len(names)] * axes), np.nan) for axes in (1, 2))
    others = {name: np.full(count, np.nan) for name in ("nobs", *statistics)}
    for rows, own, found in done:
        places = np.array(list(map(names.index, own)), int)
        blank = np.where(found.aliased, np.nan, 0)
        estimate[rows[:, None], places] = found.coefficients + blank
        blanks = blank[:, :, None] + blank[:, None]
        vcov[rows[:, None, None], places[:, None], places] = found.vcov + blanks
        for name, values in others.items():
            values[rows] = found.statistics[name]
    if np.count_nonzero(failed):
        for values in (estimate, vcov, *others.values()):
            values[failed] = np.nan

    outputs = {"estimate": estimate, "se": np.sqrt(diagonal(vcov))}
    lower_tail = -abs(estimate / outputs["se"])
    if t_test:
        from scipy.special import stdtr  # Loading SciPy takes as long as 10,000 fits.

        df = np.where(np.isnan(estimate), np.nan, others["df_residual"][:, None])
        outputs |= {"p_value": 2 * stdtr(df, lower_tail), "df": df}
    else:
        tails = map(math.erfc, (lower_tail / -math.sqrt(2)).ravel().tolist())
        outputs["p_value"] = np.fromiter(tails, float).reshape(estimate.shape)
    for flag in others.keys() & {"converged", "singular"}:
        others[flag] = others[flag] == 1
    pick: Any = 0 if frame.single else slice(None)
    by_name = zip(names, *(values[pick].T for values in outputs.values()), strict=True)
    fit = Fit({name: dict(zip(outputs, values, strict=True)) for name, *values in by_name})
    vars(fit).update({k: v[pick] for k, v in (others | {"vcov": vcov, "failed": failed}).items()})
    if not frame.single:
        fit._blank = {key: np.full(count, np.nan) for key in outputs}
        fit._possible = frame.possible_names()
    return fit
