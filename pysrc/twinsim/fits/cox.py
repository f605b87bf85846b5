"""Cox's proportional hazards model."""

from functools import partial, reduce
from typing import Any

import numpy as np

from twinsim.errors import InputError
from twinsim.fits import risk_sets
from twinsim.fits.algebra import diagonal, group_sums, inner, take
from twinsim.fits.columns import Column, ranks
from twinsim.fits.formula import Formula, read_formula
from twinsim.fits.frame import Frame, Part
from twinsim.fits.iteration import check_control
from twinsim.fits.partial_likelihood import Point, Sample, evaluate, maximize, score_residuals
from twinsim.fits.result import Estimates, Fit, fit_each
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
) -> Fit:
    """`coxph` of R's package survival, for right-censored times: "Surv(time, status) ~ arm".

    The formula may have `strata()`, `cluster()` and `offset()`. Standard errors are robust by
    default where there are clusters, or weights that are not whole. The fit also has `loglik`,
    `null_loglik`, `score` (the statistic of the score test), `nevent`, `iter` and `converged`.
    """
    model = read_formula(formula, data, ("offset", "strata", "cluster"))
    if ties not in ("efron", "breslow"):
        raise InputError(f"ties={ties!r} is not supported. Choose from: efron, breslow.")
    check_control(("eps", eps), ("iter_max", iter_max))
    clusters = [*model.roles.get("cluster", ()), *[cluster_of(cluster)] * (cluster is not None)]
    if len(clusters) > 1:
        raise InputError("A Cox model takes one `cluster`: multi-way clustering is not supported.")
    frame = _frame(model, data, subset=subset, weights=weights, cluster=next(iter(clusters), None))
    if clusters and robust is not None and not robust:
        frame.problems.warn(True, "coxph: the cluster is ignored, since robust=False")
    fit_part = partial(_fit, ties == "efron", timefix, robust, eps, int(iter_max))
    statistics = ("loglik", "null_loglik", "score", "n", "nevent", "iter", "converged")
    return fit_each(frame, fit_part, statistics)


def _frame(model: Formula, data: Any, **given: Any) -> Frame:
    if not model.is_cox:
        raise InputError(f"The response must be Surv(time, status), not `{model.response.name}`.")
    time, *status = model.response.arguments()
    if len(status) > 1:
        raise InputError(
            "Surv(start, stop, event) is not supported: only right-censored times are."
        )
    if not model.terms:
        raise InputError("The formula has no coefficient to estimate.")
    strata = {f"strata {i}": each for i, each in enumerate(model.roles.get("strata", ()))}
    frame = Frame(model, data, time=time, status=next(iter(status), "TRUE"), **(given | strata))
    frame.columns["time"].numbers("The time")
    codes = frame.columns["status"].numbers("The status (multi-state models are not supported)")
    if (codes * (1 - codes) != 0).any():
        codes = codes - (np.fmax.reduce(codes, axis=1, keepdims=True) == 2)  # R allows 1 and 2.
        invalid = (codes != 0) & (codes != 1) & ~np.isnan(codes)
        frame.problems.warn(invalid.any(axis=1), "Surv: an invalid status is taken as missing")
        frame.columns["status"] = Column(np.where(invalid, np.nan, codes))
        frame.find_complete()
    if strata:
        each = [ranks(frame.columns.pop(role).values) for role in strata]
        joint = reduce(lambda a, b: ranks(a * frame.shape[1] + b), each)
        frame.columns["strata"] = Column(joint)
    if "cluster" in frame.columns:
        frame.number_groups("cluster")
    return frame


def _standardized(x: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Centres and scales as R does, since that decides which columns count as aliased."""
    weights = np.ones((len(x), 1, x.shape[2])) if weights is None else weights[:, None]
    total = weights.sum(axis=2)
    plain = ((x == 0) | (abs(x) == 1)).all(axis=2)
    x = x - np.where(plain, 0, np.vecdot(x, weights) / total)[:, :, None]
    constant = (x == x[:, :, :1]).all(axis=2)
    scale = np.where(plain | constant, 1, total / np.vecdot(abs(x), weights))
    # A constant has no information, which rounding must not give it.
    x *= np.where(constant, 0, scale)[:, :, None]
    return x, scale


def _fit(
    efron: bool, timefix: bool, robust: bool | None, eps: float, iter_max: int, part: Part
) -> Estimates:
    values, problems = part.values, part.problems
    order, sets = risk_sets.sort(
        values["time"], values["status"], values.get("strata"), efron, timefix
    )
    status = take(values["status"], order)
    weights, offset = (
        take(values[k], order) if k in values else None for k in ("weights", "offset")
    )
    nevent = status.sum(axis=1)
    problems.fail((nevent > 0) & (order.shape[1] == 1), "one observation is too few")
    if weights is not None:
        problems.fail((weights <= 0).any(axis=1) & (nevent > 0), "weights must be above 0")
    if offset is not None:
        problems.fail(np.isinf(np.exp(offset)).any(axis=1), "an offset gives an infinite risk")
        offset = offset - offset.mean(axis=1, keepdims=True)
    x, scale = _standardized(take(part.x, order), weights)
    sample = Sample.of(sets, x, status, weights, offset)
    null = evaluate(sample, sets, np.zeros(scale.shape))
    found, iterations = maximize(sample, sets, null, eps, iter_max)
    informed, converged, vcov = nevent > 0, iterations <= iter_max, found.variance
    if iter_max > 1:
        problems.warn(informed & ~converged, "coxph: ran out of iterations and did not converge")
        problems.warn(
            converged & _is_drifting(found, scale, eps),
            "coxph: the likelihood converged before a coefficient did, which may be infinite",
        )
    aliased = (diagonal(vcov) == 0) & converged[:, None] | ~informed[:, None]

    wanted = np.full(len(x), "cluster" in values if robust is None else bool(robust))
    if robust is None and weights is not None:
        wanted |= (weights % 1 != 0).any(axis=1)
    if wanted.any():
        influence = vcov @ score_residuals(sample, sets, found.beta)
        if "cluster" in values:
            groups = take(values["cluster"], order).astype(np.intp)
            influence = group_sums(influence, groups, groups.max() + 1)
            alone = (influence.shape[2] == 1) & ~aliased.all(axis=1)
            problems.fail(alone, ONE_CLUSTER)
        vcov = np.where(wanted[:, None, None], inner(influence, influence), vcov)
    statistics = {
        "nobs": nevent,
        "n": order.shape[1],
        "loglik": found.loglik,
        "null_loglik": null.loglik,
        "score": np.vecdot(null.score, np.matvec(null.variance, null.score)),
        "nevent": nevent,
        "iter": iterations * informed,
        "converged": converged,
    }
    vcov = vcov * scale[:, :, None] * scale[:, None]
    return Estimates(found.beta * scale, vcov, aliased, statistics)


def _is_drifting(found: Point, scale: np.ndarray, eps: float) -> np.ndarray:
    remaining = abs(np.matvec(found.variance, found.score)) * scale
    return ((remaining > eps) & (remaining > eps**0.5 * abs(found.beta * scale))).any(axis=1)
