"""Fitting a block part by part, and the result."""

import math
import re
import warnings
from functools import cached_property
from typing import Any

import numpy as np

from twinsim.errors import nearest
from twinsim.fits.algebra import diagonal
from twinsim.fits.model import Model
from twinsim.fits.problems import FitWarning
from twinsim.heap import keep_heap

_FLAGS = ("converged", "singular")  # the statistics that are true or false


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

    _model: Model
    _t_test: bool

    @cached_property
    def vcov(self) -> np.ndarray:
        return self._model.for_user(self._model.vcov())

    @cached_property
    def sd(self) -> dict[str, dict[str, Any]]:
        """The standard deviations of a mixed model, by grouping factor and effect."""
        return self._model.random_effects("sd")

    @cached_property
    def cor(self) -> dict[str, dict[tuple[str, str], Any]]:
        """The correlations of a mixed model, by grouping factor and pair of effects."""
        return self._model.random_effects("cor")

    def __getattr__(self, name: str) -> Any:
        known = [each for each in vars(self) if not each.startswith("_")]
        raise AttributeError(f"This fit has no `{name}`. {nearest(name, known)}")

    def __missing__(self, name: str) -> dict[str, Any]:
        """Give NaN for a level that a replicate lacks, even if all in its block lack it."""
        text, frame = (
            f"There is no coefficient `{name}`, only: {', '.join(self)}.",
            self._model.frame,
        )
        if frame.single:
            raise KeyError(text)
        count, all_failed = frame.shape[0], not self
        if not all_failed:
            if not any(re.fullmatch(pattern, str(name)) for pattern in frame.possible_names()):
                raise KeyError(text)
            warnings.warn(FitWarning(text, range(count), count), stacklevel=2)
        keys = ["estimate", "se", "p_value"] + ["df"] * self._t_test
        return {key: np.full(count, np.nan) for key in keys}


def fit_each(model: Model, statistics: tuple[str, ...], t_test: bool = False) -> Fit:
    """Fit each part of the model's frame, announce the problems, and put the results together.

    `statistics` names those that are kept beside `nobs`. The model's function must call this
    directly.
    """
    frame = model.frame
    if not frame.single:
        keep_heap()
    model.parts = list(model.fit_parts())
    # The user's line is above this, the model's function and its errstate.
    frame.problems.announce(frame.single, depth=3)

    # The part with most coefficients is likeliest to have them all, and so to give R's order.
    longest_first = sorted((part.names for part in model.parts), key=len, reverse=True)
    model.places = {}
    for names in longest_first:
        for name in names:
            model.places.setdefault(name, len(model.places))
    outputs = _tested(*_gathered(model, t_test))
    attributes = {name: model.statistic(name) for name in ("nobs", *statistics)}
    attributes |= {name: attributes[name] == 1 for name in _FLAGS if name in attributes}
    attributes["failed"] = frame.problems.failed.copy()

    fit = Fit()
    fit._model, fit._t_test = model, t_test
    by_coefficient = {key: model.for_user(values).T for key, values in outputs.items()}
    for name, place in model.places.items():
        fit[name] = {key: values[place] for key, values in by_coefficient.items()}
    vars(fit).update({name: model.for_user(values) for name, values in attributes.items()})
    return fit


def _gathered(model: Model, t_test: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Return the block's estimates, standard errors and degrees of freedom."""
    estimate = model.by_coefficient(lambda found: found.coefficients)
    se = np.sqrt(model.by_coefficient(lambda found: diagonal(found.vcov)))
    if not t_test:
        return estimate, se, None
    return estimate, se, model.by_coefficient(lambda found: found.degrees_of_freedom())


def _tested(estimate: np.ndarray, se: np.ndarray, df: np.ndarray | None) -> dict[str, np.ndarray]:
    """Add the two-sided test of each estimate: a t test, or without `df` a normal one."""
    outputs, size = {"estimate": estimate, "se": se}, abs(estimate / se)
    # Loading SciPy takes as long as 10,000 fits, so only a t test does.
    if df is None:
        tails = map(math.erfc, (size / math.sqrt(2)).ravel().tolist())
        return outputs | {"p_value": np.fromiter(tails, float).reshape(estimate.shape)}
    from scipy.special import stdtr

    return outputs | {"p_value": 2 * stdtr(df, -size), "df": df}
