"""Linear models with a random intercept.

With the ratio r of the two variances, a cluster of m observations weighs m / (1 + r m). The data
enter only through the clusters' means and the cross-products within clusters, so a step of the
search for r costs nothing for each observation.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from twinsim.errors import InputError
from twinsim.fits.algebra import (
    LeastSquares,
    diagonal,
    group_sums,
    inner,
    inverse,
    least_squares,
    take,
)
from twinsim.fits.formula import read_formula
from twinsim.fits.frame import Part
from twinsim.fits.iteration import picked
from twinsim.fits.linear import lone_response, regression_frame
from twinsim.fits.problems import FitMessage
from twinsim.fits.result import Estimates, Fit, fit_each

_SINGULAR = 1e-4  # lme4's limit for the ratio of the standard deviations
_LARGEST_RATIO = 1e12
_MOST_STEPS = 200


@np.errstate(all="ignore")
def lmer(
    formula: str,
    data: Any,
    *,
    REML: bool = True,
    subset: Any = None,
    weights: Any = None,
    offset: Any = None,
) -> Fit:
    """Fit a linear model with one random intercept, as `lmer` of R's package lme4 does.

    Args:
        formula: Such as "y ~ arm + (1 | cluster)". It may have `offset()`.
        data: A data frame, or a dict of arrays that have a row for each replicate.
        REML: Whether to maximize the restricted likelihood, and not the full one.
        subset: The observations to use, as a logical array or an R expression such as "age > 40".
        weights: Prior weights, as an array or an R expression such as "1 / v".
        offset: A known part of the linear predictor, as an array or an R expression.

    Returns:
        A `Fit` of the fixed effects. lme4 gives no p-values; those here take the t value as normal.
        It also has the standard deviations `sigma` and `sd_intercept`, and `loglik`, `ngroups` and
        `singular`.

    Examples:
        >>> from twinsim import fits
        >>> data = {"y": [1, 3, 4, 6, 10, 12], "site": ["a", "a", "b", "b", "c", "c"]}
        >>> fit = fits.lmer("y ~ 1 + (1 | site)", data)
        >>> print(f"{fit.sigma**2:.3f} within sites, {fit.sd_intercept**2:.3f} between")
        2.000 within sites, 20.000 between
    """
    model = read_formula(formula, data, ("offset", "|"))
    if len(groups := model.roles.get("|", [])) != 1:
        raise InputError(
            f"`{formula}` has {len(groups)} random effects. Just one is supported, as in "
            "y ~ arm + (1 | cluster)."
        )
    given = {"subset": subset, "weights": weights, "offset": offset}
    frame = regression_frame(model, data, y=lone_response(model), group=groups[0], **given)
    frame.columns["y"].numbers("The response")
    if prior := frame.columns.get("weights"):
        frame.problems.fail(frame.anywhere(prior.values == 0), "weights of 0 are not supported")
    counts = frame.number_groups("group")
    frame.problems.fail(counts == 1, "the grouping factor must have more than 1 sampled level")
    statistics = ("sigma", "sd_intercept", "loglik", "ngroups", "singular")
    return fit_each(frame, partial(_fit, bool(REML)), statistics)


class _Clusters(NamedTuple):
    """The clusters' sizes and means, and the cross-products within clusters.

    The variables are an orthonormal basis of the design, and last the least squares residuals.
    """

    sizes: np.ndarray
    means: np.ndarray
    within: np.ndarray
    df: np.ndarray  # what the residual sum of squares is divided by


class _Solution(NamedTuple):
    """The generalized least squares fit at one ratio of the variances."""

    weights: np.ndarray
    unscaled: np.ndarray
    beta: np.ndarray
    gaps: np.ndarray  # the clusters' mean residuals
    squares: np.ndarray


def _solve(clusters: _Clusters, ratio: np.ndarray) -> _Solution:
    weights = clusters.sizes / (1 + ratio[:, None] * clusters.sizes)
    products = clusters.within + inner(clusters.means * weights[:, None], clusters.means)
    unscaled = inverse(products[:, :-1, :-1])
    beta = np.matvec(unscaled, products[:, -1, :-1])
    gaps = clusters.means[:, -1] - np.vecmat(beta, clusters.means[:, :-1])
    squares = products[:, -1, -1] - np.vecdot(beta, products[:, -1, :-1])
    return _Solution(weights, unscaled, beta, gaps, squares)


def _slope(reml: bool, clusters: _Clusters, ratio: np.ndarray) -> np.ndarray:
    """Return the criterion's slope, times a factor above 0 that makes it a line under balance."""
    found = _solve(clusters, ratio)
    pulls, total = found.weights * found.gaps, found.weights.sum(axis=1)
    slope = total - clusters.df * np.vecdot(pulls, pulls) / found.squares
    if reml:
        weighted = clusters.means[:, :-1] * found.weights[:, None]
        slope -= np.vecdot(found.unscaled, inner(weighted, weighted)).sum(axis=1)
    slope[abs(slope) < 1e-13 * total] = 0  # That much is rounding.
    return slope * found.squares / (total * total)


def _best_ratio(reml: bool, clusters: _Clusters, start: np.ndarray) -> np.ndarray:
    """Go downhill from `start` until the slope turns, then close in by the Illinois method.

    That is the secant method, where the slope at an end that stays in place is halved.
    """
    result = np.zeros(len(start))
    live = np.arange(len(start))  # the replicates that are still searching
    new, at_new = start, _slope(reml, clusters, start)
    old, at_old = new, at_new
    for _ in range(_MOST_STEPS):
        bracketed = np.sign(at_new) * np.sign(at_old) < 0
        secant = new - at_new * (new - old) / (at_new - at_old)
        trial = np.where(bracketed, secant, _downhill(clusters, new, at_new))
        trial = np.where(abs(at_new) > 0, trial, new)
        result[live] = trial
        going = abs(trial - new) > 1e-13 * trial
        if not (left := np.count_nonzero(going)):
            break
        if left < len(live):
            clusters, live, bracketed = picked(clusters, going), live[going], bracketed[going]
            trial, new, at_new, old, at_old = (v[going] for v in (trial, new, at_new, old, at_old))
        at_trial = _slope(reml, clusters, trial)
        old_stays = bracketed & (np.sign(at_trial) == np.sign(at_new))
        old, at_old = np.where(old_stays, old, new), np.where(old_stays, at_old / 2, at_new)
        new, at_new = trial, at_trial
    return result


def _downhill(clusters: _Clusters, ratio: np.ndarray, slope: np.ndarray) -> np.ndarray:
    """Move the ratio by a factor of 4, or to 0 once it hardly changes any cluster's weight."""
    negligible = ratio * clusters.sizes.max(axis=1) < 0.1
    lower = np.where(negligible, 0, ratio / 4)
    return np.minimum(np.where(slope < 0, 4 * ratio, lower), _LARGEST_RATIO)


def _start(y: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """Return lme4's starting ratio, which decides the result if the criterion has two minima."""
    centred = y - y.mean(axis=1, keepdims=True)
    both = group_sums(np.stack([centred, np.ones(y.shape)], axis=1), groups, count)
    sums, sizes = both[:, 0], both[:, 1]
    between = np.vecdot(sums, sums / sizes)
    ratio = between / (np.vecdot(centred, centred) - between)
    return np.where((ratio > 1e-8) & (ratio < _LARGEST_RATIO), ratio, 1)


def _warn_of_scales(part: Part, aliased: np.ndarray) -> None:
    """Warn as lme4 does, which passes over the columns of 0s and 1s."""
    counted = ~((part.x == 0) | (part.x == 1)).all(axis=2) & ~aliased
    if counted.any():
        sds = np.where(counted, part.x.std(axis=2, ddof=1), 1)
        apart = sds.max(axis=1, initial=1) > 1000 * sds.min(axis=1, initial=1)
        part.problems.warn(apart, "lmer: some predictors are on very different scales")


def _summarize_clusters(
    plain: LeastSquares, prior: np.ndarray, groups: np.ndarray, count: int, df: np.ndarray
) -> _Clusters:
    """Reduce the least squares fit `plain` to all that the search needs."""
    root = np.sqrt(prior)[:, None]
    columns = np.concatenate([plain.basis, plain.residuals[:, None]], axis=1)
    sizes = group_sums(prior[:, None], groups, count)
    means = group_sums(columns * root, groups, count) / sizes
    columns -= take(means, groups) * root
    within = inner(columns, columns)
    # An aliased column is zero. A 1 on the diagonal keeps the matrix invertible.
    each = range(plain.aliased.shape[1])
    within[:, each, each] += plain.aliased
    return _Clusters(sizes[:, 0], means, within, df)


def _fit(reml: bool, part: Part) -> Estimates:
    x, values, problems = part.x, part.values, part.problems
    y, n = values["y"] - values.get("offset", 0), x.shape[2]
    groups = values["group"].astype(np.intp)
    count = groups.max() + 1
    problems.fail(count >= n, "the grouping factor must have fewer levels than observations")
    prior = values.get("weights", np.ones(y.shape))
    root = np.sqrt(prior)
    plain = least_squares(x * root[:, None], y * root)
    aliased = plain.aliased
    text = "lmer: the fixed effects are rank deficient, so columns are dropped"
    problems.warn(aliased.any(axis=1), text, FitMessage)
    _warn_of_scales(part, aliased)

    df = n - (~aliased).sum(axis=1) if reml else np.full(len(y), n)
    clusters = _summarize_clusters(plain, prior, groups, count, df)
    start = _start(values["y"], groups, count)
    ratio = _best_ratio(reml, clusters, start)
    found = _solve(clusters, ratio)
    variance = found.squares / df
    text = "lmer: the fixed effects leave no variance to estimate"
    problems.fail(~(variance > 0) | (df == 0), text)
    text = "lmer: failed to converge, since no variance is left within clusters"
    problems.warn(ratio >= _LARGEST_RATIO, text)
    unmoved = ratio == start
    if unmoved.any():
        flat = unmoved & (_slope(reml, clusters, ratio / 2) == 0)
        problems.warn(flat, "lmer: the two variances are not uniquely determined")
    singular = ratio < _SINGULAR**2
    problems.warn(singular, "lmer: boundary (singular) fit", FitMessage)

    deviance = np.log1p(ratio[:, None] * clusters.sizes).sum(axis=1) - np.log(prior).sum(axis=1)
    deviance += df * (1 + np.log(2 * np.pi * variance))
    if reml:  # Add the log determinant of the information, in the design's own columns.
        deviance -= np.linalg.slogdet(found.unscaled).logabsdet
        deviance -= 2 * np.log(diagonal(plain.change) + aliased).sum(axis=1)
    statistics = {
        "nobs": n,
        "sigma": np.sqrt(variance),
        "sd_intercept": np.sqrt(variance * ratio),
        "loglik": -deviance / 2,
        "ngroups": count,
        "singular": singular,
    }
    beta = plain.coefficients + np.vecmat(found.beta, plain.change)
    vcov = plain.change.mT @ found.unscaled @ plain.change * variance[:, None, None]
    return Estimates(beta, vcov, aliased, statistics)
