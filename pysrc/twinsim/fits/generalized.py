"""Generalized linear models."""

from typing import Any

import numpy as np

from twinsim.errors import InputError
from twinsim.fits import sandwich
from twinsim.fits.algebra import EPSILON
from twinsim.fits.columns import Column
from twinsim.fits.families import Family, can_stray, choose
from twinsim.fits.formula import read_formula
from twinsim.fits.frame import Frame, Part
from twinsim.fits.iteration import check_control
from twinsim.fits.linear import lone_response, regression_frame
from twinsim.fits.result import Estimates, Fit, fit_each
from twinsim.fits.scoring import Data, Scoring


@np.errstate(all="ignore")
def glm(
    formula: str,
    data: Any,
    family: str = "gaussian",
    *,
    link: str | None = None,
    subset: Any = None,
    weights: Any = None,
    offset: Any = None,
    start: Any = None,
    epsilon: float = 1e-8,
    maxit: int = 25,
    vcov: str | None = None,
    cluster: Any = None,
) -> Fit:
    """R's `glm`. The fit also has `deviance`, `dispersion`, `df_residual`, `iter` and `converged`.

    The arguments that `lm` has too mean the same.
    """
    model = read_formula(formula, data, ("offset",))
    chosen, function = choose(family, link)
    kind = sandwich.chosen_type(vcov, cluster, "HC0")
    check_control(("epsilon", epsilon), ("maxit", maxit))
    given = {"subset": subset, "weights": weights, "offset": offset}
    if chosen.name == "binomial" and model.response.function == "cbind":
        if len(counts := model.response.arguments()) != 2:
            raise InputError(f"`{model.response.name}` must be cbind(successes, failures).")
        given |= {"y": counts[0], "failures": counts[1]}
    else:
        given["y"] = lone_response(model)
    frame = regression_frame(model, data, cluster, **given)
    _check_response(frame, chosen)

    def fit_part(part: Part) -> Estimates:
        y, prior = part.values["y"], part.values.get("weights")
        # All replicates of a part are alike in this.
        binary = function.to_probability and prior is None and not y[0] @ (1 - y[0])
        scoring = Scoring(chosen, function, epsilon, int(maxit), binary)
        return _fit(part, scoring, None if start is None else np.array(start, float, ndmin=1), kind)

    statistics = ("deviance", "dispersion", "df_residual", "iter", "converged")
    return fit_each(frame, fit_part, statistics, t_test=chosen.dispersed and not kind)


def _check_response(frame: Frame, family: Family) -> None:
    if family.name == "binomial":
        _as_proportions(frame, counted=not family.dispersed)
        return
    y, problems = frame.columns["y"].numbers("The response"), frame.problems
    if family.name == "Gamma":
        problems.fail(frame.anywhere(y <= 0), "the Gamma family allows no non-positive values")
    elif family.name == "poisson":
        problems.fail(frame.anywhere(y < 0), "the Poisson family allows no negative values")


def _as_proportions(frame: Frame, counted: bool) -> None:
    """Makes `y` the share of successes, and `weights` the number of trials."""
    response, columns = frame.columns["y"], frame.columns
    weights = columns["weights"].values if "weights" in columns else None
    if response.is_factor:  # The first level that occurs is failure.
        first = np.fmin.reduce(frame.observed(response.values), axis=1, initial=np.inf)
        response = Column((response.values != first[:, None]).astype(float))
    y = response.numbers("The response")
    if "failures" in columns:
        counts = [y, columns.pop("failures").numbers("The response")]
        trials = counts[0] + counts[1]
        y, weights = counts[0] / trials, trials if weights is None else weights * trials
        columns["weights"], columns["trials"] = Column(weights), Column(trials)
    else:
        counts = [y if weights is None else y * weights]
    if weights is not None:
        y = np.where(columns.get("trials", columns["weights"]).values == 0, 0, y)
    columns["y"] = Column(y)
    if weights is None:
        frame.keep_apart(between := frame.anywhere(y * (1 - y) != 0))
        if not np.count_nonzero(between):
            return
    outside = (y < 0) | (y > 1) | (weights is not None and weights < 0)
    frame.problems.fail(frame.anywhere(outside), "a binomial response must be between 0 and 1")
    for each in counts if counted else ():
        broken = frame.anywhere(abs(each - each.round()) > 1e-3)
        frame.problems.warn(broken, "glm: non-integer counts in a binomial model")


def _fit(part: Part, scoring: Scoring, start: np.ndarray | None, kind: str | None) -> Estimates:
    family, problems, values = scoring.family, part.problems, part.values
    if start is not None and start.shape != (len(part.names),):
        problems.fail(True, f"`start` needs a value for each of {', '.join(part.names)}")
        start = None
    y, prior = values["y"], values.get("weights")
    nobs = np.full(len(y), y.shape[1]) if prior is None else (prior > 0).sum(axis=1)
    problems.fail(nobs == 0, "no observation has a positive weight")
    data = Data(part.x, y, prior, values.get("offset"), values.get("trials", prior))
    found = scoring.run(data, problems, start)
    if data.offset is not None and "(Intercept)" in part.names and can_stray(family, scoring.link):
        # For its null deviance, R then fits the intercept alone, and stops if that fails.
        scoring.run(data._replace(x=part.x[:, :1].copy()), problems, None, found.mu)
    df, dispersion = nobs - (~found.aliased).sum(axis=1), np.ones(len(y))
    if family.dispersed or kind:
        residuals = (y - found.mu) / found.slope
    if family.dispersed:
        dispersion = np.where(df > 0, np.vecdot(found.weights * residuals, residuals) / df, np.nan)
        problems.warn(nobs < y.shape[1], "glm: the dispersion omits observations with zero weight")
    elif family.name == "binomial":
        extreme = (found.mu.min(axis=1) < 10 * EPSILON) | (found.mu.max(axis=1) > 1 - 10 * EPSILON)
        problems.warn(extreme, "glm: some fitted probabilities are numerically 0 or 1")
    else:
        problems.warn(
            found.mu.min(axis=1) < 10 * EPSILON, "glm: some fitted rates are numerically 0"
        )
        broken = abs(y - y.round()) > 1e-7 * np.maximum(y, 1)
        problems.warn(broken.any(axis=1), "glm: non-integer counts in a Poisson model")
    if kind:
        vcov = sandwich.robust(part, kind, found.weights, residuals, found.aliased)
    else:
        vcov = found.unscaled * dispersion[:, None, None]
    statistics = {
        "nobs": nobs,
        "deviance": found.deviance,
        "dispersion": dispersion,
        "df_residual": df,
        "iter": found.iter,
        "converged": found.converged,
    }
    return Estimates(found.beta, vcov, found.aliased, statistics)
