"""Linear models."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from twinsim.fits import sandwich
from twinsim.fits.algebra import least_squares
from twinsim.fits.formula import Formula, read_formula
from twinsim.fits.frame import Frame, Part
from twinsim.fits.likelihood import normal_loglik
from twinsim.fits.model import Estimates, Fitted, Model
from twinsim.fits.problems import FitRefusal, refuse_others
from twinsim.fits.result import Fit, fit_each


@np.errstate(all="ignore")
def lm(
    formula: str,
    data: Any,
    *,
    subset: Any = None,
    weights: Any = None,
    offset: Any = None,
    vcov: str | None = None,
    cluster: Any = None,
    **others: Any,
) -> Fit:
    """Fit a linear model by least squares, as R's `lm` does.

    Args:
        formula: Such as "y ~ age + arm". It may have `offset()`.
        data: A data frame, or a dict of arrays that have a row for each replicate.
        subset: The observations to use, as a logical array or an R expression such as "age > 40".
        weights: Prior weights, as an array or an R expression such as "1 / v".
        offset: A known part of the linear predictor, as an array or an R expression.
        vcov: A type of sandwich's `vcovHC`, such as "HC3", for robust standard errors. With
            `cluster` it is a type of `vcovCL`, by default "HC1".
        cluster: The observations' clusters, as an array or an R expression.
        **others: Any other argument of R's is refused.

    Returns:
        A `Fit` with t tests. It also has `sigma`, `r_squared`, `deviance` and `df_residual`.

    Examples:
        Here are two replicates, which share `x`.

        >>> from twinsim import fits
        >>> fit = fits.lm("y ~ x", {"x": [1, 2, 3, 4], "y": [[1, 3, 2, 6], [5, 4, 1, 2]]})
        >>> fit["x"]["estimate"].round(3)
        array([ 1.4, -1.2])
    """
    refuse_others("lm", others)
    model = read_formula(formula, data, ("offset",))
    kind = sandwich.chosen_type(vcov, cluster, "HC1")
    given = {"subset": subset, "weights": weights, "offset": offset}
    frame = regression_frame(model, data, cluster, y=lone_response(model), **given)
    frame.columns["y"].numbers("The response")
    statistics = ("sigma", "r_squared", "deviance", "df_residual")
    return fit_each(LinearModel(frame, kind), statistics, t_test=True)


@dataclass
class LinearModel(Model):
    sandwich_type: str | None

    def fit(self, part: Part) -> Estimates:
        return _fit(self.sandwich_type, self.frame.formula.intercept, part)

    def loglik(self) -> np.ndarray:
        return self.gathered(self._loglik)

    def _loglik(self, fitted: Fitted) -> np.ndarray:
        """Unlike `glm`, this passes over the observations with a weight of 0."""
        statistics, log_weights = fitted.found.statistics, 0
        if "weights" in self.frame.columns:
            prior = self.frame.part(fitted.rows).values["weights"]
            log_weights = np.log(np.where(prior > 0, prior, 1)).sum(axis=1)
        return normal_loglik(statistics["deviance"], statistics["nobs"], log_weights)


def lone_response(model: Formula) -> Any:
    """Return the response, which must be a single column."""
    if model.response.function in ("cbind", "Surv"):
        raise FitRefusal(f"This model does not support `{model.response.name}` as its response.")
    return model.response


def regression_frame(model: Formula, data: Any, cluster: Any = None, **given: Any) -> Frame:
    """Make the frame of any model but Cox's, with its weights checked and clusters numbered."""
    if not model.terms and not model.intercept:
        raise FitRefusal("The formula has no coefficient to estimate.")
    frame = Frame(model, data, cluster=sandwich.cluster_of(cluster), **given)
    if weights := frame.columns.get("weights"):
        frame.problems.fail(frame.anywhere(weights.values < 0), "negative weights are not allowed")
    sandwich.number_clusters(frame)
    return frame


def _fit(kind: str | None, intercept: bool, part: Part) -> Estimates:
    x, y = part.x, part.values["y"] - part.values.get("offset", 0)
    weights = part.values.get("weights", np.ones(y.shape))
    root = np.sqrt(weights)
    solved = least_squares(x * root[:, None], y * root)
    nobs, rank = (weights > 0).sum(axis=1), (~solved.aliased).sum(axis=1)
    df = nobs - rank
    residuals = np.where((weights > 0) & (df[:, None] > 0), solved.residuals / root, 0)
    deviance = np.vecdot(weights * residuals, residuals)
    variance, fitted = deviance / df, y - residuals
    centre = np.vecdot(weights, fitted) / weights.sum(axis=1) if intercept else np.zeros(len(y))
    spread = fitted - centre[:, None]
    has_slopes = rank > (1 if intercept else 0)
    explained = np.where(has_slopes, np.vecdot(weights * spread, spread), 0)
    part.problems.warn(
        variance < 1e-30 * np.vecdot(fitted, fitted) / y.shape[1],
        "essentially perfect fit: standard errors are rounding noise",
    )
    if kind:
        vcov = sandwich.robust(part, kind, weights, residuals, solved.aliased)
    else:
        vcov = solved.unscaled * variance[:, None, None]
    statistics = {
        "nobs": nobs,
        "sigma": np.sqrt(variance),
        "r_squared": explained / (explained + deviance),
        "dispersion": variance,
        "deviance": deviance,
        "df_residual": df,
    }
    return Estimates(solved.coefficients, vcov, solved.aliased, statistics)
