"""The search of a linear model whose only random effect is an intercept.

With the ratio r of the two variances, a cluster of m observations weighs m / (1 + r m). One number
can be bracketed, which needs no second derivative and a fraction of the general search's work.
"""

from typing import NamedTuple

import numpy as np

from twinsim.fits.algebra import group_sums, inner, inverse
from twinsim.fits.iteration import picked
from twinsim.fits.mixed.profile import Summary

_LARGEST_RATIO = 1e12
_MOST_STEPS = 200


def search(
    reml: bool, summary: Summary, scale: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the factor for an intercept column of `scale`, and whether the search converged."""
    roots = summary.between[:, 0, 0] / scale[:, None]
    means = summary.between[:, 0, 1:] / roots[:, None]
    ratio = _best_ratio(reml, _Clusters(roots * roots, means, summary.within, summary.df), start)
    return (np.sqrt(ratio) / scale)[:, None], ratio < _LARGEST_RATIO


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


def starting_ratio(y: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """Return lme4's starting ratio, which decides the result if the criterion has two minima."""
    centred = y - y.mean(axis=1, keepdims=True)
    both = group_sums(np.stack([centred, np.ones(y.shape)], axis=1), groups, count)
    sums, sizes = both[:, 0], both[:, 1]
    between = np.vecdot(sums, sums / sizes)
    ratio = between / (np.vecdot(centred, centred) - between)
    return np.where((ratio > 1e-8) & (ratio < _LARGEST_RATIO), ratio, 1)
