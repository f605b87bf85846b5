"""Fitting a block part by part, and the result."""

import math
import re
import warnings
from collections.abc import Mapping
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from twinsim.errors import nearest
from twinsim.fits.algebra import diagonal
from twinsim.fits.model import Model
from twinsim.fits.observations import NewObservations, Observations
from twinsim.fits.problems import FitRefusal, FitWarning, refuse_others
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

    @property
    def coef(self) -> dict[str, Any]:
        """The estimates by their names. For a mixed model, these are lme4's `fixef`."""
        return _Estimates(self)

    @cached_property
    @np.errstate(all="ignore")
    def fitted(self) -> np.ndarray:
        """Each observation's fitted mean, or in a Cox model its linear predictor.

        An observation that was left out has NaN, as under R's `na.exclude`.
        """
        return self._model.for_user(self._model.fitted())

    @cached_property
    @np.errstate(all="ignore")
    def loglik(self) -> Any:
        """What R's `logLik` gives. It is NaN for a quasi family."""
        return self._model.for_user(self._model.loglik())

    @cached_property
    def aic(self) -> Any:
        """What R's `AIC` gives."""
        return 2 * (self._model.for_user(self._model.parameters()) - self.loglik)

    @cached_property
    @np.errstate(all="ignore")
    def null_deviance(self) -> Any:
        """The deviance of a `glm` with no more than its intercept and its offset."""
        return self._model.for_user(self._model.null_deviance())

    @np.errstate(all="ignore")
    def predict(
        self,
        newdata: Any = None,
        type: str = "link",
        *,
        re_form: str | None = None,
        allow_new_levels: bool = False,
        **others: Any,
    ) -> np.ndarray:
        """Predict for the fit's own observations or for new ones, as R's `predict` does.

        Args:
            newdata: A data frame or a dict of columns. Each has a row for every replicate, or one
                for all, or is a single value. They get the fit's own levels, knots and scaling.
            type: "link" or "response". A Cox model has "link" or "lp", and "risk".
            re_form: For a mixed model, "NA" or "~0" leaves out the random effects.
            allow_new_levels: For a mixed model, whether a new level has random effects of 0.
            **others: Any other argument of R's is refused.

        Returns:
            An array of replicates by observations, with NaN where a predictor is missing. A
            replicate fails if `newdata` has a level that its fit does not have.

        Examples:
            >>> from twinsim import fits
            >>> fit = fits.lm("y ~ x", {"x": [1, 2, 3], "y": [[2, 5, 5], [3, 3, 0]]})
            >>> fit.predict({"x": [0, 4]}).round(3)
            array([[ 1.,  7.],
                   [ 5., -1.]])
        """
        refuse_others("Fit.predict", others)
        model, frame = self._model, self._model.frame
        _check_type("predict", type, model.prediction_types)
        options = _random_options(model, re_form, allow_new_levels)
        observations = Observations(frame) if newdata is None else NewObservations(frame, newdata)
        if newdata is not None:
            is_deficient = model.gathered(lambda part: part.found.aliased.any(axis=1)) == 1
            text = "predict: the fit is rank deficient, so its aliased coefficients count as 0"
            observations.problems.warn(is_deficient, text)
        values = model.predict(observations, type, **options)
        observations.problems.announce(frame.single, depth=2)
        return model.for_user(values)

    @np.errstate(all="ignore")
    def residuals(self, type: str | None = None) -> np.ndarray:
        """Return the residuals, as R's `residuals` does.

        Args:
            type: "response", "working", "pearson" or "deviance". The default is "deviance" for
                `glm` and `glmer`, and "response" for `lm` and `lmer`. A Cox model has "martingale",
                the default, and "deviance".

        Returns:
            An array of replicates by observations, with NaN for those that were left out.

        Examples:
            >>> from twinsim import fits
            >>> fits.lm("y ~ 1", {"y": [1, 2, None, 6]}).residuals().round(3)
            array([-2., -1., nan,  3.])
        """
        types = self._model.residual_types
        chosen = types[0] if type is None else type
        _check_type("residuals", chosen, types)
        return self._model.for_user(self._model.residuals(chosen))

    @np.errstate(all="ignore")
    def contrast(self, weights: Mapping[str, float]) -> dict[str, Any]:
        """Estimate a weighted sum of coefficients, and test it as each coefficient is tested.

        Args:
            weights: A number for each coefficient in the sum, by its name.

        Returns:
            `estimate`, `se`, `p_value` and, for a t test, `df`. They are NaN for a replicate that
            lacks one of these coefficients, or in which one is aliased.

        Examples:
            >>> from twinsim import fits
            >>> data = {"y": [1, 2, 4, 5, 6, 9], "arm": ["A", "A", "B", "B", "C", "C"]}
            >>> found = fits.lm("y ~ arm", data).contrast({"armC": 1, "armB": -1})
            >>> print(f"{found['estimate']:.2f} ({found['se']:.2f})")
            3.00 (1.35)
        """
        given = list(weights.values()) if isinstance(weights, Mapping) else []
        if not all(isinstance(each, Real) and math.isfinite(each) for each in given) or not any(
            given
        ):
            raise FitRefusal(
                'A contrast needs numbers by name that are not all 0, such as {"armB": 1, '
                f'"armC": -1}}, not {weights!r:.60}.'
            )
        for name in weights:
            self[name]  # This stops at a wrong name, and warns of a level that all replicates lack.
        used = {name: float(weight) for name, weight in weights.items() if weight}
        outputs = _tested(*self._model.contrast(used, self._t_test))
        return {key: self._model.for_user(values) for key, values in outputs.items()}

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


class _Estimates(dict[str, Any]):
    """A fit's estimates, among which a missing name is treated as it is in the fit."""

    def __init__(self, fit: Fit) -> None:
        super().__init__({name: results["estimate"] for name, results in fit.items()})
        self._fit = fit

    def __missing__(self, name: str) -> Any:
        return self._fit[name]["estimate"]


def _check_type(method: str, chosen: str, types: tuple[str, ...]) -> None:
    if chosen not in types:
        raise FitRefusal(
            f"For this model, {method}(type={chosen!r}) is not supported. Choose from: "
            f"{', '.join(types)}."
        )


def _random_options(model: Model, re_form: str | None, allow_new_levels: bool) -> dict[str, bool]:
    """Return what the predictor of a mixed model is to do with the random effects."""
    if re_form is None and not allow_new_levels:
        return {}
    if not model.frame.formula.random:
        raise FitRefusal("`re_form` and `allow_new_levels` are only for mixed models.")
    if re_form is not None and str(re_form).replace(" ", "") not in ("NA", "~0"):
        raise FitRefusal(
            f're_form={re_form!r} is not supported. "NA" leaves out all random effects.'
        )
    return {"random": re_form is None, "allow_new_levels": bool(allow_new_levels)}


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


def _tested(
    estimate: np.ndarray, se: np.ndarray, df: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """Add the two-sided test of each estimate: a t test, or without `df` a normal one."""
    outputs, size = {"estimate": estimate, "se": se}, abs(estimate / se)
    # Loading SciPy takes as long as 10,000 fits, so only a t test does.
    if df is None:
        tails = map(math.erfc, (size / math.sqrt(2)).ravel().tolist())
        return outputs | {"p_value": np.fromiter(tails, float).reshape(estimate.shape)}
    from scipy.special import stdtr

    return outputs | {"p_value": 2 * stdtr(df, -size), "df": df}
