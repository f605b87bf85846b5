"""Roots of a covariance matrix. Any A with AA' = cov turns standard normals into its law.

Which root `multivariate_normal` uses does not show in that law, so a replay may use R's.
"""

from collections.abc import Sequence

import numpy as np

# Those of MASS::mvrnorm, of mvtnorm::rmvnorm, of chol(), of rmvnorm(method = "chol"), and NumPy's.
ROOTS = ("eigen", "symmetric", "cholesky", "pivoted", "svd")


def matrix_root(
    cov: np.ndarray, way: str, from_r: Sequence[tuple[np.ndarray, ...]]
) -> np.ndarray | None:
    """None unless `cov` is symmetric and has no negative variance in any direction."""
    size = abs(cov).max(initial=0)
    for each in dict.fromkeys((way, "eigen")):
        try:
            root = _root(cov, each, from_r)
        except np.linalg.LinAlgError:
            continue  # A singular matrix has no Cholesky factor.
        if (abs(root @ root.T - cov) <= 1e-9 * size).all():
            return root
    return None


def _root(cov: np.ndarray, way: str, from_r: Sequence[tuple[np.ndarray, ...]]) -> np.ndarray:
    if way == "cholesky":
        return np.linalg.cholesky(cov)
    if way == "svd":
        vectors, values, _ = np.linalg.svd(cov)
        return vectors * np.sqrt(values)
    if way == "pivoted":
        from scipy.linalg.lapack import dpstrf

        upper, pivots, _, _ = dpstrf(cov)
        return np.triu(upper)[:, np.argsort(pivots)].T
    scaled, vectors = _eigen(cov, from_r)
    return scaled @ vectors.T if way == "symmetric" else scaled


def _eigen(cov: np.ndarray, from_r: Sequence[tuple[np.ndarray, ...]]) -> Sequence[np.ndarray]:
    """R's own vectors for the same matrix; for another, vectors that point the way of R's."""
    alike = [each for each in from_r if each[0].shape == cov.shape]
    for matrix, *found in alike:
        # Relative to each pair of variances, so that a small one counts as much as a large one.
        if (abs(matrix - cov) ** 2 <= 1e-24 * abs(np.outer(cov.diagonal(), cov.diagonal()))).all():
            return found
    values, vectors = (x[..., ::-1] for x in np.linalg.eigh(cov))
    if alike:
        vectors = vectors * np.where((vectors * alike[0][2]).sum(axis=0) < 0, -1, 1)
    return vectors * np.sqrt(np.maximum(values, 0)), vectors
