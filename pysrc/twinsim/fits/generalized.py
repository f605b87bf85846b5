"""Generalized linear models."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from twinsim.fits import sandwich
from twinsim.fits.algebra import EPSILON
from twinsim.fits.columns import Column
from twinsim.fits.families import Family, Link, can_stray, choose
from twinsim.fits.formula import Formula, read_formula
from twinsim.fits.frame import Frame, Part
from twinsim.fits.iteration import check_step_limit, check_tolerance
from twinsim.fits.likelihood import count_loglik, gamma_loglik, is_whole, normal_loglik
from twinsim.fits.linear import lone_response, regression_frame
from twinsim.fits.model import Estimates, Fitted, Model
from twinsim.fits.problems import FitRefusal, Problems, refuse_others
from twinsim.fits.result import Fit, fit_each
from twinsim.fits.scoring import Data, Outcome, Scoring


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
    **others: Any,
) -> Fit:
    """Fit a generalized linear model, with the steps and the stopping rule of R's `glm`.

    Args:
        formula: Such as "y ~ age + arm". It may have `offset()`. A binomial response is 0 or 1, a
            logical, a factor, a proportion with `weights`, or `cbind(successes, failures)`.
        data: A data frame, or a dict of arrays that have a row for each replicate.
        family: "gaussian", "binomial", "quasibinomial", "poisson", "quasipoisson" or "Gamma".
        link: Such as "probit". By default it is the family's usual one.
        subset: The observations to use, as a logical array or an R expression such as "age > 40".
        weights: Prior weights, as an array or an R expression such as "1 / v".
        offset: A known part of the linear predictor, as an array or an R expression.
        start: A starting value for each coefficient.
        epsilon: The relative change of the deviance at which the fit has converged.
        maxit: The most steps of Fisher scoring.
        vcov: A type of sandwich's `vcovHC`, such as "HC3", for robust standard errors. With
            `cluster` it is a type of `vcovCL`, by default "HC0".
        cluster: The observations' clusters, as an array or an R expression.
        **others: Any other argument of R's is refused.

    Returns:
        A `Fit`, with t tests where the dispersion is estimated and the errors are not robust. It
        also has `deviance`, `dispersion`, `df_residual`, `iter` and `converged`.

    Examples:
        The odds are 2 to 8 in one arm and 5 to 5 in the other, so their ratio is 4.

        >>> import numpy as np
        >>> from twinsim import fits
        >>> data = {"arm": ["control", "drug"], "cured": [2, 5], "ill": [8, 5]}
        >>> fit = fits.glm("cbind(cured, ill) ~ arm", data, family="binomial")
        >>> print(np.exp(fit["armdrug"]["estimate"]).round(3))
        4.0
    """
    refuse_others("glm", others)
    model = read_formula(formula, data, ("offset",))
    chosen, link_function = choose(family, link)
    kind = sandwich.chosen_type(vcov, cluster, "HC0")
    check_tolerance("epsilon", epsilon)
    check_step_limit("maxit", maxit)
    given = {"subset": subset, "weights": weights, "offset": offset}
    frame = family_frame(model, data, chosen, cluster, **given)
    first = None if start is None else np.array(start, float, ndmin=1)
    fitted = GeneralizedModel(frame, chosen, link_function, first, epsilon, int(maxit), kind)
    statistics = ("deviance", "dispersion", "df_residual", "iter", "converged")
    return fit_each(fitted, statistics, t_test=chosen.dispersed and not kind)


@dataclass
class GeneralizedModel(Model):
    residual_types = ("deviance", "pearson", "working", "response")

    family: Family
    link: Link
    start: np.ndarray | None
    epsilon: float
    maxit: int
    sandwich_type: str | None

    def fit(self, part: Part) -> Estimates:
        return _fit(part, self._scoring(part), self.start, self.sandwich_type)

    def _scoring(self, part: Part) -> Scoring:
        return Scoring(self.family, self.link, self.epsilon, self.maxit, is_binary(part, self.link))

    def distribution(self) -> tuple[Family, Link]:
        return self.family, self.link

    def residuals(self, kind: str) -> np.ndarray:
        found = super().residuals(kind)
        if kind == "deviance":  # Those of a saturated model would be the roots of rounding noise.
            found[self.statistic("df_residual") == 0] *= 0
        return found

    def loglik(self) -> np.ndarray:
        return self.gathered(self._loglik)

    def null_deviance(self) -> np.ndarray:
        return self.gathered(self._null_deviance)

    def _means(self, part: Part, found: Estimates) -> np.ndarray:
        eta = np.vecmat(found.coefficients, part.x) + part.values.get("offset", 0)
        return self.link.inverse(eta)[0]

    def _loglik(self, fitted: Fitted) -> Any:
        part, deviance = self.frame.part(fitted.rows), fitted.found.statistics["deviance"]
        match self.family.full_name:
            case "gaussian":
                prior = part.values.get("weights", np.ones((1, 1)))
                return normal_loglik(deviance, part.x.shape[2], np.log(prior).sum(axis=1))
            case "Gamma":
                return gamma_loglik(part.values, self._means(part, fitted.found), deviance)
            case "binomial" | "poisson":
                return count_loglik(self.family.name, part.values, self._means(part, fitted.found))
        return np.nan  # A quasi family has no likelihood.

    def _null_deviance(self, fitted: Fitted) -> np.ndarray:
        """Return the deviance with only the intercept and the offset, where the model has them."""
        part = self.frame.part(fitted.rows)
        data, has_intercept = _data(part), self.frame.formula.intercept
        if has_intercept and data.offset is not None:
            scoring = replace(self._scoring(part), binary=False)
            means = self._means(part, fitted.found)
            return _intercept_alone(scoring, data, part.problems.following(), means).deviance
        prior = np.ones(data.y.shape) if data.weights is None else data.weights
        if has_intercept:
            mu = (np.vecdot(prior, data.y) / prior.sum(axis=1))[:, None]
        else:
            mu = self.link.inverse(part.values.get("offset", np.zeros((1, 1))))[0]
        return self.family.total_deviance(data.y, mu, prior, binary=False)


def is_binary(part: Part, link: Link) -> bool:
    """Tell whether the link gives probabilities, and the outcomes are 0 or 1 without weights."""
    y = part.values["y"][0]  # All replicates of a part are alike in being 0 or 1.
    is_unweighted_share = link.to_probability and "weights" not in part.values
    return is_unweighted_share and bool(((y == 0) | (y == 1)).all())


def family_frame(
    model: Formula, data: Any, family: Family, cluster: Any = None, **given: Any
) -> Frame:
    """Make the frame of a model that has a family, and check the response against that."""
    if family.name == "binomial" and model.response.function == "cbind":
        if len(counts := model.response.arguments()) != 2:
            raise FitRefusal(f"`{model.response.name}` must be cbind(successes, failures).")
        given |= {"y": counts[0], "failures": counts[1]}
    else:
        given["y"] = lone_response(model)
    frame = regression_frame(model, data, cluster, **given)
    _check_response(frame, family)
    return frame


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
    """Make `y` the share of successes, and `weights` the number of trials.

    With `counted`, warn of counts that are not whole.
    """
    response, columns = frame.columns["y"], frame.columns
    weights = columns["weights"].values if "weights" in columns else None
    if response.is_factor:  # The first level that occurs is failure.
        first = np.fmin.reduce(frame.observed(response.values), axis=1, initial=np.inf)
        response = Column((response.values != first[:, None]).astype(float))
    y = response.numbers("The response")
    if "failures" in columns:
        counts = [y, columns.pop("failures").numbers("The response")]
        trials = counts[0] + counts[1]
        y = counts[0] / trials
        weights = trials if weights is None else weights * trials
        columns["weights"], columns["trials"] = Column(weights), Column(trials)
    else:
        counts = [y if weights is None else y * weights]
    if weights is not None:
        y = np.where(columns.get("trials", columns["weights"]).values == 0, 0, y)
    columns["y"] = Column(y)
    if weights is None:
        not_binary = frame.anywhere(y * (1 - y) != 0)
        frame.keep_apart(not_binary)
        if not np.count_nonzero(not_binary):
            return
    outside = (y < 0) | (y > 1) | (weights is not None and weights < 0)
    frame.problems.fail(frame.anywhere(outside), "a binomial response must be between 0 and 1")
    if counted:
        for each in counts:
            not_whole = frame.anywhere(abs(each - each.round()) > 1e-3)
            frame.problems.warn(not_whole, "glm: non-integer counts in a binomial model")


def _data(part: Part) -> Data:
    values, prior = part.values, part.values.get("weights")
    return Data(part.x, values["y"], prior, values.get("offset"), values.get("trials", prior))


def _intercept_alone(
    scoring: Scoring, data: Data, problems: Problems, means: np.ndarray
) -> Outcome:
    return scoring.run(data._replace(x=data.x[:, :1].copy()), problems, None, means)


def _fit(part: Part, scoring: Scoring, start: np.ndarray | None, kind: str | None) -> Estimates:
    family, problems, values = scoring.family, part.problems, part.values
    if start is not None and start.shape != (len(part.names),):
        problems.fail(True, f"`start` needs a value for each of {', '.join(part.names)}")
        start = None
    y, prior = values["y"], values.get("weights")
    nobs = np.full(len(y), y.shape[1]) if prior is None else (prior > 0).sum(axis=1)
    problems.fail(nobs == 0, "no observation has a positive weight")
    data = _data(part)
    found = scoring.run(data, problems, start)
    if data.offset is not None and "(Intercept)" in part.names and can_stray(family, scoring.link):
        # For its null deviance, R then fits the intercept alone, and stops if that fails.
        _intercept_alone(scoring, data, problems, found.mu)
    df, dispersion = nobs - (~found.aliased).sum(axis=1), np.ones(len(y))
    if family.dispersed or kind:
        residuals = (y - found.mu) / found.slope
    if family.dispersed:
        dispersion = np.where(df > 0, np.vecdot(found.weights * residuals, residuals) / df, np.nan)
        problems.warn(nobs < y.shape[1], "glm: the dispersion omits observations with zero weight")
    else:
        _warn_of_extremes(family, y, found.mu, problems)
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


def _warn_of_extremes(family: Family, y: np.ndarray, mu: np.ndarray, problems: Problems) -> None:
    """Give R's warnings for a binomial or a Poisson fit."""
    at_zero = mu.min(axis=1) < 10 * EPSILON
    if family.name == "binomial":
        at_one = mu.max(axis=1) > 1 - 10 * EPSILON
        problems.warn(at_zero | at_one, "glm: some fitted probabilities are numerically 0 or 1")
    else:
        problems.warn(at_zero, "glm: some fitted rates are numerically 0")
        problems.warn(~is_whole(y).all(axis=1), "glm: non-integer counts in a Poisson model")
