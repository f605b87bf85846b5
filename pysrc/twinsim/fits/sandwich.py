"""Heteroskedasticity- and cluster-robust covariances, as R's package sandwich defines them."""

from typing import Any

import numpy as np

from twinsim.fits.algebra import EPSILON, group_sums, inner, least_squares
from twinsim.fits.columns import Column
from twinsim.fits.frame import Frame, Part
from twinsim.fits.problems import FitFailure, FitRefusal, FitWarning

ONE_CLUSTER = "clustered covariances need more than one cluster"
_CLUSTERED = ("HC0", "HC1", "HC2", "HC3")
_TYPES = (*_CLUSTERED, "HC4", "HC4m", "HC5")
_FOR_LEVERAGE = _TYPES[2:]  # These correct each residual for its leverage.
_FULL_LEVERAGE = 1 - EPSILON**0.5


def chosen_type(vcov: str | None, cluster: Any, default: str) -> str | None:
    """Return the type of sandwich, if any. `default` is that of `vcovCL` for this model."""
    if vcov is None:
        return None if cluster is None else default
    types = _TYPES if cluster is None else _CLUSTERED
    if vcov not in types:
        beside = "" if cluster is None else " beside `cluster`"
        raise FitRefusal(
            f"vcov={vcov!r} is not supported{beside}. Choose from: {', '.join(types)}."
        )
    return vcov


def cluster_of(cluster: Any) -> Any:
    """Return the argument `cluster`, with R's `~ school` as `school`. Refuse several columns."""
    if isinstance(cluster, str):
        outside_calls = cluster.split("(")[0]
        several = any(sign in outside_calls for sign in "+*:/")
    else:  # A list of two texts is taken as columns' names, and a longer one as the clusters.
        is_short_list = isinstance(cluster, list | tuple) and len(cluster) < 3
        several = is_short_list and all(isinstance(name, str) for name in cluster)
    if several:
        raise FitRefusal("`cluster` must be one column: multi-way clustering is not supported.")
    return cluster.lstrip("~ ") if isinstance(cluster, str) else cluster


def number_clusters(frame: Frame) -> None:
    """Number the clusters, and put how many R would count into the column `clusters`."""
    if clusters := frame.columns.get("cluster"):
        frame.problems.fail(frame.anywhere(np.isnan(clusters.values)), "a cluster is missing")
        counts = frame.number_groups("cluster")
        if clusters.is_factor and clusters.known is not None:
            counts = clusters.known.sum(axis=1)  # R counts the levels that do not occur too.
        frame.columns["clusters"] = Column(counts[:, None].astype(float))


def robust(
    part: Part, kind: str, weights: np.ndarray, residuals: np.ndarray, aliased: np.ndarray
) -> np.ndarray:
    """Compute the covariances from a fit's working weights and residuals.

    All is done in a basis that is orthonormal under the weights, where the bread is the identity.
    """
    x, root = np.where(aliased[:, :, None], 0, part.x), np.sqrt(weights)
    solved = least_squares(x * root[:, None], residuals, tolerance=0)
    n, rank = x.shape[2], (~aliased).sum(axis=1, keepdims=True)
    weighted_rows = (weights > 0).sum(axis=1, keepdims=True)
    scores = solved.basis * (root * residuals)[:, None]
    if kind in _FOR_LEVERAGE:
        part.problems.fail(weighted_rows[:, 0] < n, f"{kind} is not supported with weights of zero")
    if "cluster" in part.values:
        groups = part.values["cluster"].astype(np.intp)
        scores = group_sums(scores, groups, groups.max() + 1)
        part.problems.fail((scores.shape[2] == 1) & (rank[:, 0] > 1), ONE_CLUSTER)
        if kind in _FOR_LEVERAGE:
            z = solved.change @ x
            scores += _cluster_gains(part, kind, z, weights, weights * residuals, groups)
        factor = _cluster_factor(kind, part.values["clusters"][:, :1], n, rank)
    else:
        leverage = (solved.basis * solved.basis).sum(axis=1)
        part.problems.warn(
            (leverage > _FULL_LEVERAGE).any(axis=1),
            f"{kind} covariances are unreliable, since an observation has a hat value close to 1",
        )
        if kind in _FOR_LEVERAGE:
            scores *= _inflation(kind, leverage, relative=leverage * n / rank)[:, None]
        factor = n / (n - rank) if kind == "HC1" else np.ones(rank.shape)
    influence = solved.change.mT @ scores
    # R's bread counts the rows with a weight, and its meat counts all.
    return inner(influence, influence) * (factor * (weighted_rows / n) ** 2)[:, :, None]


def _cluster_factor(kind: str, clusters: np.ndarray, n: int, rank: np.ndarray) -> np.ndarray:
    """Return the correction for few clusters, which is undefined for a single one."""
    if kind in _FOR_LEVERAGE:
        return np.where(clusters > 1, 1, np.nan)
    factor = clusters / (clusters - 1)
    return factor * ((n - 1) / (n - rank)) if kind == "HC1" else factor


def _inflation(kind: str, leverage: np.ndarray, relative: np.ndarray) -> np.ndarray:
    """Return what each residual is multiplied by, or NaN where its leverage is 1."""
    # Unlike `**`, this has no shortcut for some exponents that would let a block decide the bits.
    power = np.exp(-_exponent(kind, relative) / 2 * np.log(1 - leverage))
    return np.where(leverage > 1 - 10 * EPSILON, np.nan, power)


def _exponent(kind: str, relative: np.ndarray) -> Any:
    """Return the power of 1 - h that divides a squared residual. `relative` is h over its mean."""
    match kind:
        case "HC4":
            return np.minimum(relative, 4)
        case "HC4m":
            return np.minimum(relative, 1) + np.minimum(relative, 1.5)
        case "HC5":
            return np.minimum(relative, np.maximum(0.7 * relative.max(axis=1)[:, None], 4)) / 2
    return 1 if kind == "HC2" else 2


def _cluster_gains(
    part: Part, kind: str, z: np.ndarray, weights: np.ndarray, terms: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """Return what a cluster's score gains when a power of I - H multiplies its `terms`.

    H = z'zW has a row for each member, but its eigenvalues are those of K = zWz', which has one
    for each coefficient. So f(H) = I + z' g(K) zW, where g(k) = (f(k) - 1) / k.
    """
    count = groups.max() + 1

    def within(left: np.ndarray) -> np.ndarray:
        """Return `left` times z' for each replicate and cluster."""
        rows = [group_sums(left * z[:, j, None], groups, count) for j in range(z.shape[1])]
        return np.stack(rows, axis=1).transpose(0, 3, 1, 2).copy()

    weighted = z * weights[:, None]
    values, vectors = np.linalg.eigh(np.nan_to_num(within(weighted), posinf=0, neginf=0))
    # The limit is the one below which sandwich takes an eigenvalue of I - H as 0.
    left = np.where(values > 1 - EPSILON ** (1 / 1.3), np.nan, 1 - values)
    part.problems.warn(
        np.isnan(left).any(axis=(1, 2)),
        f"{kind} covariances are undefined, since one cluster alone determines a coefficient",
        FitFailure if kind == "HC3" and count < z.shape[2] else FitWarning,
    )
    gain = 1 / (np.sqrt(left) + left) if kind == "HC2" else 1 / left
    sums = group_sums(weighted * terms[:, None], groups, count).mT.copy()
    return np.matvec(within(z), np.matvec(vectors, gain * np.vecmat(sums, vectors))).mT
