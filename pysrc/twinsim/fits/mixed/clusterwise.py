"""Algebra on a tiny matrix for each cluster: replicates by rows by columns by clusters.

With the clusters last, each step is one pass over long arrays, and not a call for each matrix.
"""

import numpy as np

from twinsim.fits.algebra import log_sums


def products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the transpose of `left` times `right`."""
    total = np.multiply(left[:, 0, :, None], right[:, 0, None], order="C")
    for row in range(1, left.shape[1]):
        total += left[:, row, :, None] * right[:, row, None]
    return total


def whitened(matrices: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Solve for `right` with the Cholesky factors of the identity plus `matrices`.

    Also return the sum of the logarithms of those matrices' determinants.
    """
    count, size, _, clusters = matrices.shape
    work = np.empty((count, size, size + right.shape[2], clusters))
    work[:, :, :size], work[:, :, size:] = matrices, right
    pivots = np.empty((count, size, clusters))
    for j in range(size):
        pivots[:, j] = 1 + work[:, j, j]
        row = work[:, j, j + 1 :]
        row *= (1 / np.sqrt(pivots[:, j]))[:, None]
        work[:, j + 1 :, j + 1 :] -= row[:, : size - j - 1, None] * row[:, None]
    return work[:, :, size:], log_sums(pivots.reshape(count, -1))
