"""Cox's proportional hazards model."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from twinsim.fits import risk_sets
from twinsim.fits.algebra import diagonal, group_sums, inner, take
from twinsim.fits.columns import Column, joint_ranks, positions
from twinsim.fits.formula import Formula, read_formula
from twinsim.fits.frame import Frame, Part
from twinsim.fits.iteration import check_step_limit, check_tolerance
from twinsim.fits.model import Estimates, Fitted, Model
from twinsim.fits.observations import Observations
from twinsim.fits.partial_likelihood import (
    Point,
    Sample,
    evaluate,
    expected_events,
    maximize,
    score_residuals,
)
from twinsim.fits.problems import FitRefusal, refuse_others
from twinsim.fits.result import Fit, fit_each
from twinsim.fits.risk_sets import RiskSets
from twinsim.fits.sandwich import ONE_CLUSTER, cluster_of


@np.errstate(all="ignore")
def coxph(
    formula: str,
    data: Any,
    *,
    subset: Any = None,
    weights: Any = None,
    ties: str = "efron",
    robust: bool | None = None,
    cluster: Any = None,
    eps: float = 1e-9,
    iter_max: int = 20,
    timefix: bool = True,
    **others: Any,
) -> Fit:
    """Fit Cox's model to right-censored times, as `coxph` of R's package survival does.

    Args:
        formula: Such as "Surv(time, status) ~ arm". It may have `strata()`, `cluster()` and
            `offset()`.
        data: A data frame, or a dict of arrays that have a row for each replicate.
        subset: The observations to use, as a logical array or an R expression.
        weights: Case weights above 0, as an array or an R expression.
        ties: "efron" or "breslow".
        robust: Whether standard errors are robust. By default they are where there are clusters,
            or weights that are not whole.
        cluster: The observations' clusters, as an array or an R expression.
        eps: The relative change of the log likelihood at which the fit has converged.
        iter_max: The most Newton steps.
        timefix: Whether times that differ only by rounding count as tied.
        **others: Any other argument of R's is refused.

    Returns:
        A `Fit` of log hazard ratios. It also has `loglik`, `null_loglik`, `score` (the statistic
        of the score test), `n` (the rows), `nevent`, `iter` and `converged`. As in R, `nobs` counts
        the events.

    Examples:
        >>> from twinsim import fits
        >>> data = {"time": [2, 3, 5, 8, 9, 12], "died": [1, 1, 1, 0, 1, 1]}
        >>> fit = fits.coxph("Surv(time, died) ~ arm", data | {"arm": [0, 1, 0, 0, 1, 1]})
        >>> print(f"{fit['arm']['estimate']:.3f} ({fit['arm']['se']:.3f})")
        -0.834 (1.230)
    """
    refuse_others("coxph", others)
    model = read_formula(formula, data, ("offset", "strata", "cluster"))
    if ties not in ("efron", "breslow"):
        raise FitRefusal(f"ties={ties!r} is not supported. Choose from: efron, breslow.")
    check_tolerance("eps", eps)
    check_step_limit("iter_max", iter_max)
    cluster = _one_cluster(model, cluster)
    frame = _frame(model, data, subset=subset, weights=weights, cluster=cluster)
    if cluster is not None and robust is not None and not robust:
        frame.problems.warn(True, "coxph: the cluster is ignored, since robust=False")
    options = _Options(ties == "efron", timefix, robust, eps, int(iter_max))
    statistics = ("loglik", "null_loglik", "score", "n", "nevent", "iter", "converged")
    return fit_each(CoxModel(frame, options), statistics)


class _Options(NamedTuple):
    efron: bool
    timefix: bool
    robust: bool | None
    eps: float
    iter_max: int


@dataclass
class CoxModel(Model):
    prediction_types = ("link", "lp", "risk")
    residual_types = ("martingale", "deviance")

    options: _Options

    def fit(self, part: Part) -> Estimates:
        return _fit(self.options, part)

    def parameters(self) -> np.ndarray:
        return self.rank()

    def predict(self, observations: Observations, kind: str, **options: Any) -> np.ndarray:
        """Predict relative to the fit's average observation, within each stratum if it has any."""
        has_strata = "strata" in self.frame.columns
        centre = self._stratum_centres(observations) if has_strata else self._centre()
        eta = self.predictor(observations) - centre
        eta[observations.problems.failed] = np.nan
        return np.exp(eta) if kind == "risk" else eta

    def fitted(self) -> np.ndarray:
        """Return the linear predictor, which R centres here without regard to strata."""
        return self.predictor(Observations(self.frame)) - self._centre()

    def _centre(self) -> np.ndarray:
        def of_part(fitted: Fitted) -> np.ndarray:
            part = self.frame.part(fitted.rows)
            centres, _ = _centres(part.x, part.values.get("weights"))
            return np.vecdot(centres, fitted.found.effective_coefficients)

        return self.gathered(of_part)[:, None]

    def _stratum_centres(self, observations: Observations) -> np.ndarray:
        """Return the mean predictor of each observation's stratum, plus the mean of all offsets."""
        count, n = self.frame.shape
        centres = np.full((count, n + 1), np.nan)  # The last is for a missing stratum.
        for rows, _, found in self.parts:
            part = self.frame.part(rows)
            eta = np.vecmat(found.effective_coefficients, part.x)
            weights = part.values.get("weights", np.ones(eta.shape))
            strata = part.values["strata"].astype(np.intp)
            sums = group_sums(np.stack([weights * eta, weights], axis=1), strata, n)
            offset = part.values.get("offset", np.zeros((1, 1))).mean(axis=1, keepdims=True)
            centres[rows, :n] = sums[:, 0] / sums[:, 1] + offset
        sources = [f"strata {i}" for i in range(len(self.frame.formula.roles["strata"]))]
        strata = observations.groups("strata", sources)
        text = "predict: there is a stratum that the fit does not have"
        observations.problems.fail((strata < 0).any(axis=1), text)
        return take(centres, positions(strata.clip(0), if_missing=n))

    def residuals(self, kind: str) -> np.ndarray:
        expected = np.full(self.frame.shape, np.nan)
        for rows, _, found in self.parts:
            part = self.frame.part(rows)
            order, sets, sample, scale = _sorted(self.options, part)
            own = expected_events(sample, sets, found.effective_coefficients / scale)
            expected[rows] = self.frame.in_place(take(own, order.argsort(axis=1)), rows)
        expected[self.frame.problems.failed] = np.nan
        status = self.frame.columns["status"].values
        martingale = status - expected
        if kind == "martingale":
            return martingale
        deviance = -2 * (martingale + np.where(status == 1, np.log(expected), 0))
        return np.copysign(np.sqrt(np.maximum(deviance, 0)), martingale)


def _one_cluster(model: Formula, argument: Any) -> Any:
    """Return the cluster from the formula or from the argument, or else None."""
    clusters = list(model.roles.get("cluster", ()))
    if argument is not None:
        clusters.append(cluster_of(argument))
    if len(clusters) > 1:
        raise FitRefusal("A Cox model takes one `cluster`: multi-way clustering is not supported.")
    return clusters[0] if clusters else None


def _frame(model: Formula, data: Any, **given: Any) -> Frame:
    if not model.is_cox:
        raise FitRefusal(f"The response must be Surv(time, status), not `{model.response.name}`.")
    time, *status = model.response.arguments()
    if len(status) > 1:
        raise FitRefusal(
            "Surv(start, stop, event) is not supported: only right-censored times are."
        )
    if not model.terms:
        raise FitRefusal("The formula has no coefficient to estimate.")
    strata = {f"strata {i}": each for i, each in enumerate(model.roles.get("strata", ()))}
    frame = Frame(model, data, time=time, status=status[0] if status else "TRUE", **given, **strata)
    frame.columns["time"].numbers("The time")
    _recode_status(frame)
    if strata:
        frame.columns["strata"] = Column(joint_ranks([frame.columns[r].values for r in strata]))
    if "cluster" in frame.columns:
        frame.number_groups("cluster")
    return frame


def _recode_status(frame: Frame) -> None:
    """Make the status 0 or 1. R reads it as 1 or 2 in a replicate whose largest value is 2."""
    codes = frame.columns["status"].numbers("The status (multi-state models are not supported)")
    if ((codes == 0) | (codes == 1)).all():
        return
    largest = np.fmax.reduce(codes, axis=1, keepdims=True)
    codes = np.where(largest == 2, codes - 1, codes)
    invalid = (codes != 0) & (codes != 1) & ~np.isnan(codes)
    frame.problems.warn(invalid.any(axis=1), "Surv: an invalid status is taken as missing")
    frame.columns["status"] = Column(np.where(invalid, np.nan, codes))
    frame.find_complete()


def _centres(x: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, Any]:
    """Return the mean of each column, or 0 for an indicator, and which columns are indicators."""
    indicator = ((x == 0) | (abs(x) == 1)).all(axis=2)
    weights = np.ones((len(x), 1, x.shape[2])) if weights is None else weights[:, None]
    return np.where(indicator, 0, np.vecdot(x, weights) / weights.sum(axis=2)), indicator


def _standardized(x: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Centre and scale as R does, since that decides which columns count as aliased.

    Return the new columns, and what each was multiplied by. R leaves indicators as they are.
    """
    centres, indicator = _centres(x, weights)
    x = x - centres[:, :, None]
    weights = np.ones((len(x), 1, x.shape[2])) if weights is None else weights[:, None]
    total = weights.sum(axis=2)
    constant = (x == x[:, :, :1]).all(axis=2)
    scale = np.where(indicator | constant, 1, total / np.vecdot(abs(x), weights))
    # A constant has no information, which rounding must not give it.
    x *= np.where(constant, 0, scale)[:, :, None]
    return x, scale


def _sorted(options: _Options, part: Part) -> tuple[np.ndarray, RiskSets, Sample, np.ndarray]:
    """Return the observations' order, their risk sets, the standardized data and their scale.

    This also fails the replicates that R refuses.
    """
    values, problems = part.values, part.problems
    order, sets = risk_sets.sort(
        values["time"], values["status"], values.get("strata"), options.efron, options.timefix
    )
    status, weights, offset = take(values["status"], order), None, None
    has_events = status.any(axis=1)
    problems.fail(has_events & (order.shape[1] == 1), "one observation is too few")
    if "weights" in values:
        weights = take(values["weights"], order)
        problems.fail((weights <= 0).any(axis=1) & has_events, "weights must be above 0")
    if "offset" in values:
        offset = take(values["offset"], order)
        problems.fail(np.isinf(np.exp(offset)).any(axis=1), "an offset gives an infinite risk")
        offset = offset - offset.mean(axis=1, keepdims=True)
    x, scale = _standardized(take(part.x, order), weights)
    return order, sets, Sample.of(sets, x, status, weights, offset), scale


def _fit(options: _Options, part: Part) -> Estimates:
    values, problems = part.values, part.problems
    order, sets, sample, scale = _sorted(options, part)
    null = evaluate(sample, sets, np.zeros(scale.shape))
    found, iterations = maximize(sample, sets, null, options.eps, options.iter_max)
    nevent = values["status"].sum(axis=1)
    has_events, converged, vcov = nevent > 0, iterations <= options.iter_max, found.variance
    if options.iter_max > 1:
        problems.warn(has_events & ~converged, "coxph: ran out of iterations and did not converge")
        problems.warn(
            converged & _is_drifting(found, scale, options.eps),
            "coxph: the likelihood converged before a coefficient did, which may be infinite",
        )
    aliased = ((diagonal(vcov) == 0) & converged[:, None]) | ~has_events[:, None]

    robust = _wants_robust(options.robust, part)
    if robust.any():
        influence = vcov @ score_residuals(sample, sets, found.beta)
        if "cluster" in values:
            groups = take(values["cluster"], order).astype(np.intp)
            count = groups.max() + 1
            influence = group_sums(influence, groups, count)
            problems.fail((count == 1) & ~aliased.all(axis=1), ONE_CLUSTER)
        vcov = np.where(robust[:, None, None], inner(influence, influence), vcov)
    statistics = {
        "nobs": nevent,
        "n": order.shape[1],
        "loglik": found.loglik,
        "null_loglik": null.loglik,
        "score": np.vecdot(null.score, np.matvec(null.variance, null.score)),
        "nevent": nevent,
        "iter": np.where(has_events, iterations, 0),
        "converged": converged,
        "robust": robust,
    }
    vcov = vcov * scale[:, :, None] * scale[:, None]
    return Estimates(found.beta * scale, vcov, aliased, statistics)


def _wants_robust(asked: bool | None, part: Part) -> np.ndarray:
    """Mark the replicates that get robust errors."""
    if asked is not None:
        return np.full(len(part.x), bool(asked))
    wanted = np.full(len(part.x), "cluster" in part.values)
    if "weights" in part.values:
        wanted |= (part.values["weights"] % 1 != 0).any(axis=1)
    return wanted


def _is_drifting(found: Point, scale: np.ndarray, eps: float) -> np.ndarray:
    """Mark the replicates in which a further step would still move some coefficient."""
    remaining = abs(np.matvec(found.variance, found.score)) * scale
    return ((remaining > eps) & (remaining > eps**0.5 * abs(found.beta * scale))).any(axis=1)
