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
from twinsim.heap import keep_heap

_FLAGS = ("converged", "singular")  # the statistics that are true or false


class Estimates(NamedTuple):
    """What a model finds for the replicates of one part."""

    coefficients: np.ndarray
    vcov: np.ndarray
    aliased: np.ndarray
    statistics: dict[str, Any]


class Fit(dict[str, dict[str, Any]]):
    """A fitted model: a dict from R's name for each coefficient to its results.

    The results are `estimate`, `se`, `p_value` and, where R uses a t test, `df`, so a method can
    return them as they are. Each is an array with a value for each replicate, or a number if the
    data were one data set. So are the attributes, of which each model's function lists more.

    Attributes:
        vcov: The covariances, with two further axes in the order of the coefficients.
        nobs: What R's `nobs` gives.
        failed: Whether R would have stopped with an error. The results are then NaN.

    Examples:
        >>> from twinsim import fits
        >>> fit = fits.lm("y ~ arm", {"y": [1, 2, 4, 7], "arm": ["a", "a", "b", "b"]})
        >>> list(fit), list(fit["armb"])
        (['(Intercept)', 'armb'], ['estimate', 'se', 'p_value', 'df'])
        >>> fit.vcov.shape
        (2, 2)
    """

    vcov: np.ndarray
    # Only a block has these: the results of a coefficient that no replicate has, and patterns for
    # the names that such a coefficient may have.
    _blank: dict[str, Any]
    _possible: list[str] | None = None

    def __getattr__(self, name: str) -> Any:
        known = [each for each in vars(self) if not each.startswith("_")]
        raise AttributeError(f"This fit has no `{name}`. {nearest(name, known)}")

    def __missing__(self, name: str) -> dict[str, Any]:
        """Give NaN for a level that a replicate lacks, even if all in its block lack it."""
        text = f"There is no coefficient `{name}`, only: {', '.join(self)}."
        if self._possible is None:
            raise KeyError(text)
        all_failed = not self
        if not all_failed:
            if not any(re.fullmatch(pattern, str(name)) for pattern in self._possible):
                raise KeyError(text)
            count = len(self.vcov)
            warnings.warn(FitWarning(text, range(count), count), stacklevel=2)
        return {key: values.copy() for key, values in self._blank.items()}


class _Fitted(NamedTuple):
    """One part: its replicates' places in the block, its coefficients' names, and its results."""

    rows: np.ndarray
    names: list[str]
    found: Estimates


def fit_each(
    frame: Frame,
    fit_part: Callable[[Part], Estimates],
    statistics: tuple[str, ...],
    t_test: bool = False,
) -> Fit:
    """Fit each part of the frame, announce the problems, and put the results together.

    `statistics` names those that are kept beside `nobs`. A t test uses `df_residual`. The model's
    function must call this directly.
    """
    if not frame.single:
        keep_heap()
    parts = [_Fitted(part.problems.rows, part.names, fit_part(part)) for part in frame.parts()]
    frame.problems.announce(frame.single)

    # The part with most coefficients is likeliest to have them all, and so to give R's order.
    longest_first = sorted((part.names for part in parts), key=len, reverse=True)
    names = list(dict.fromkeys(name for each in longest_first for name in each))
    failed = frame.problems.failed
    estimate, attributes = _gathered(parts, names, ("nobs", *statistics), failed)
    df = attributes["df_residual"] if t_test else None
    outputs = _tested(estimate, np.sqrt(diagonal(attributes["vcov"])), df)

    replicates: Any = 0 if frame.single else slice(None)
    by_coefficient = {key: values[replicates].T for key, values in outputs.items()}
    fit = Fit()
    for place, name in enumerate(names):
        fit[name] = {key: values[place] for key, values in by_coefficient.items()}
    vars(fit).update({name: values[replicates] for name, values in attributes.items()})
    if not frame.single:
        fit._blank = {key: np.full(len(failed), np.nan) for key in outputs}
        fit._possible = frame.possible_names()
    return fit


def _gathered(
    parts: list[_Fitted], names: list[str], statistics: tuple[str, ...], failed: np.ndarray
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return the block's estimates and the fit's attributes, with NaN where there is no result."""
    count, p = len(failed), len(names)
    estimate, vcov = np.full((count, p), np.nan), np.full((count, p, p), np.nan)
    attributes: dict[str, np.ndarray] = {name: np.full(count, np.nan) for name in statistics}
    for rows, own_names, found in parts:
        places = np.array([names.index(name) for name in own_names], int)
        nan_if_aliased = np.where(found.aliased, np.nan, 0)
        nan_if_either = nan_if_aliased[:, :, None] + nan_if_aliased[:, None]
        estimate[rows[:, None], places] = found.coefficients + nan_if_aliased
        vcov[rows[:, None, None], places[:, None], places] = found.vcov + nan_if_either
        for name, values in attributes.items():
            values[rows] = found.statistics[name]
    if np.count_nonzero(failed):
        for values in (estimate, vcov, *attributes.values()):
            values[failed] = np.nan
    flags = {name: attributes[name] == 1 for name in _FLAGS if name in attributes}
    return estimate, attributes | flags | {"vcov": vcov, "failed": failed}


def _tested(estimate: np.ndarray, se: np.ndarray, df: np.ndarray | None) -> dict[str, np.ndarray]:
    """Add the two-sided test of each estimate: a t test, or without `df` a normal one."""
    outputs, size = {"estimate": estimate, "se": se}, abs(estimate / se)
    # Loading SciPy takes as long as 10,000 fits, so only a t test does.
    if df is None:
        tails = map(math.erfc, (size / math.sqrt(2)).ravel().tolist())
        return outputs | {"p_value": np.fromiter(tails, float).reshape(estimate.shape)}
    from scipy.special import stdtr

    df = np.where(np.isnan(estimate), np.nan, df[:, None])
    return outputs | {"p_value": 2 * stdtr(df, -size), "df": df}
