"""Heteroskedasticity- and cluster-robust covariances, as R's package sandwich defines them."""

from typing import Any

import numpy as np

from twinsim.errors import InputError
from twinsim.fits.algebra import EPSILON, group_sums, inner, least_squares
from twinsim.fits.columns import Column
from twinsim.fits.frame import Frame, Part
from twinsim.fits.problems import FitFailure, FitWarning

ONE_CLUSTER = "clustered covariances need more than one cluster"
_CLUSTERED = ("HC0", "HC1", "HC2", "HC3")
_TYPES = (*_CLUSTERED, "HC4", "HC4m", "HC5")
_FULL_LEVERAGE = 1 - EPSILON**0.5


def chosen_type(vcov: str | None, cluster: Any, default: str) -> str | None:
    """`default` is that of `vcovCL` for this model."""
    if vcov is None:
        return None if cluster is None else default
    types = _TYPES if cluster is None else _CLUSTERED
    if vcov not in types:
        beside = "" if cluster is None else " beside `cluster`"
        raise InputError(
            f"vcov={vcov!r} is not supported{beside}. Choose from: {', '.join(types)}."
        )
    return vcov


def cluster_of(cluster: Any) -> Any:
    """R's `~ school` is taken as `school`."""
    several = isinstance(cluster, list | tuple) and len(cluster) < 3
    if (several and all(isinstance(name, str) for name in cluster)) or (
        isinstance(cluster, str) and set(cluster.split("(")[0]) & set("+*:/")
    ):
        raise InputError("`cluster` must be one column: multi-way clustering is not supported.")
    return cluster.lstrip("~ ") if isinstance(cluster, str) else cluster


def number_clusters(frame: Frame) -> None:
    if clusters := frame.columns.get("cluster"):
        frame.problems.fail(frame.anywhere(np.isnan(clusters.values)), "a cluster is missing")
        counts = frame.number_groups("cluster")
        if clusters.is_factor and clusters.known is not None:
            counts = clusters.known.sum(axis=1)  # R counts the levels that do not occur too.
        frame.columns["clusters"] = Column(counts[:, None].astype(float))


def robust(
    part: Part, kind: str, weights: np.ndarray, residuals: np.ndarray, aliased: np.ndarray
) -> np.ndarray:
    """The covariances, from a fit's working weights and residuals.

    All is done in a basis that is orthonormal under the weights, where the bread is the identity.
    """
    x, root = np.where(aliased[:, :, None], 0, part.x), np.sqrt(weights)
    solved = least_squares(x * root[:, None], residuals, 0)
    n, rank = x.shape[2], (~aliased).sum(axis=1, keepdims=True)
    counted = (weights > 0).sum(axis=1, keepdims=True)
    leverage = (solved.basis * solved.basis).sum(axis=1)
    scores = solved.basis * (root * residuals)[:, None]
    if kind not in ("HC0", "HC1"):
        part.problems.fail(counted[:, 0] < n, f"{kind} is not supported with weights of zero")
    if "cluster" in part.values:
        groups = part.values["cluster"].astype(np.intp)
        clusters = part.values["clusters"][:, :1]
        scores = group_sums(scores, groups, groups.max() + 1)
        alone = (scores.shape[2] == 1) & (rank[:, 0] > 1)
        part.problems.fail(alone, ONE_CLUSTER)
        factor = clusters / (clusters - 1) * ((n - 1) / (n - rank) if kind == "HC1" else 1)
        if kind in ("HC2", "HC3"):
            z = solved.change @ x
            scores += _for_leverage(part, kind, z, weights, weights * residuals, groups)
            factor = factor / factor
    else:
        part.problems.warn(
            (leverage > _FULL_LEVERAGE).any(axis=1),
            f"{kind} covariances are unreliable, since an observation has a hat value close to 1",
        )
        if kind not in ("HC0", "HC1"):
            left = np.where(leverage > 1 - 10 * EPSILON, 0, 1 - leverage)
            exponent = _exponent(kind, leverage * n / rank)
            scores *= np.where(left > 0, np.exp(-exponent / 2 * np.log(left)), np.nan)[:, None]
        factor = n / (n - rank) if kind == "HC1" else np.ones(rank.shape)
    influence = solved.change.mT @ scores
    # R's bread counts the rows with a weight, and its meat counts all.
    return inner(influence, influence) * (factor * (counted / n) ** 2)[:, :, None]


def _exponent(kind: str, relative: np.ndarray) -> Any:
    """The power of 1 - h that divides a squared residual. `relative` is h over its mean."""
    match kind:
        case "HC4":
            return np.minimum(relative, 4)
        case "HC4m":
            return np.minimum(relative, 1) + np.minimum(relative, 1.5)
        case "HC5":
            return np.minimum(relative, np.maximum(0.7 * relative.max(axis=1)[:, None], 4)) / 2
    return 1 if kind == "HC2" else 2


def _for_leverage(
    part: Part, kind: str, z: np.ndarray, weights: np.ndarray, terms: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """What a cluster's score gains when a power of I - H multiplies its `terms`.

    H = z'zW has a row for each member, but its eigenvalues are those of K = zWz', which has one
    for each coefficient. So f(H) = I + z' g(K) zW, where g(k) = (f(k) - 1) / k.
    """
    count = groups.max() + 1

    def within(left: np.ndarray) -> np.ndarray:
        rows = [group_sums(left * z[:, j, None], groups, count) for j in range(z.shape[1])]
        return np.stack(rows, axis=1).transpose(0, 3, 1, 2).copy()

    weighted = z * weights[:, None]
    values, vectors = np.linalg.eigh(np.nan_to_num(within(weighted), posinf=0, neginf=0))
    left = np.where(values > 1 - EPSILON ** (1 / 1.3), np.nan, 1 - values)
    part.problems.warn(
        np.isnan(left).any(axis=(1, 2)),
        f"{kind} covariances are undefined, since one cluster alone determines a coefficient",
        FitFailure if kind == "HC3" and count < z.shape[2] else FitWarning,
    )
    gain = 1 / (np.sqrt(left) + left) if kind == "HC2" else 1 / left
    sums = group_sums(weighted * terms[:, None], groups, count).mT.copy()
    return np.matvec(within(z), np.matvec(vectors, gain * np.vecmat(sums, vectors))).mT
