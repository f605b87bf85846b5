"""Linear algebra on stacks of small matrices. A design is replicates by columns by observations."""

from typing import NamedTuple

import numpy as np

EPSILON = float(np.finfo(float).eps)
RANK_TOLERANCE = 1e-7  # of R's qr()


def inner(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """For each replicate, return the product of every row of `a` with every row of `b`."""
    return np.vecdot(a[..., :, None, :], b[..., None, :, :])


def diagonal(matrices: np.ndarray) -> np.ndarray:
    return matrices.diagonal(axis1=-2, axis2=-1)


class LeastSquares(NamedTuple):
    """Aliased columns have zeros throughout."""

    coefficients: np.ndarray
    residuals: np.ndarray
    basis: np.ndarray  # orthonormal rows, equal to `change @ x`
    change: np.ndarray
    aliased: np.ndarray

    @property
    def unscaled(self) -> np.ndarray:
        """The inverse of the design's cross-product."""
        return self.change.mT @ self.change


def least_squares(x: np.ndarray, y: np.ndarray, tolerance: float = RANK_TOLERANCE) -> LeastSquares:
    """Solve by modified Gram-Schmidt, which is as accurate as R's QR decomposition.

    As in R, a column is aliased if earlier ones leave less than `tolerance` of its length.
    """
    count, p, n = x.shape
    # An identity matrix rides along behind the observations, and so records every step.
    work = np.zeros((count, p + 1, n + p))
    work[:, :p, :n] = x
    work[:, p, :n] = y
    work[:, :p, n:] = np.eye(p)
    least = tolerance * np.sqrt(np.vecdot(x, x))
    aliased = np.empty((count, p), bool)
    for j in range(p):
        column, later = work[:, j], work[:, j + 1 :]
        length = np.sqrt(np.vecdot(column[:, :n], column[:, :n]))
        aliased[:, j] = length <= least[:, j]
        if j >= n:  # After n columns that are not aliased, only rounding is left of any other.
            rank = j - aliased[:, :j].sum(axis=1)
            aliased[:, j] |= rank >= n
        column /= np.where(aliased[:, j], np.inf, length)[:, None]
        later -= np.vecdot(later[:, :, :n], column[:, None, :n])[:, :, None] * column[:, None]
    return LeastSquares(
        coefficients=-work[:, p, n:],
        residuals=work[:, p, :n],
        basis=work[:, :p, :n],
        change=work[:, :p, n:].copy(),
        aliased=aliased,
    )


def orthonormal_polynomials(values: np.ndarray, degree: int) -> tuple[np.ndarray, np.ndarray]:
    """Return R's orthogonal polynomials without the constant, and the replicates that lack some.

    Each is the one before it times the values, less its part in all earlier ones. Starting from
    the plain powers instead would leave no digit at about degree 20.
    """
    count, n = values.shape
    centred = values - values.mean(axis=1, keepdims=True)
    basis = np.empty((count, degree + 1, n))
    basis[:, 0] = n**-0.5
    lacking = np.zeros(count, bool)
    for k in range(1, degree + 1):
        earlier = basis[:, :k]
        following = centred * basis[:, k - 1]
        full_length = np.sqrt(np.vecdot(following, following))
        for _ in range(2):  # The second pass removes what rounding left of the earlier ones.
            following -= np.vecmat(np.vecdot(earlier, following[:, None]), earlier)
        length = np.sqrt(np.vecdot(following, following))
        lacking |= length <= RANK_TOLERANCE * full_length
        basis[:, k] = following / np.where(lacking, np.inf, length)[:, None]
    return basis[:, 1:], lacking


def inverse(matrices: np.ndarray) -> np.ndarray:
    """Invert each matrix, with NaN for a singular one, where NumPy would give up on them all."""
    try:
        return np.linalg.inv(matrices)
    except np.linalg.LinAlgError:
        regular = np.linalg.slogdet(matrices).sign != 0
        result = np.full(matrices.shape, np.nan)
        result[regular] = np.linalg.inv(matrices[regular])
        return result


def cholesky(matrices: np.ndarray) -> np.ndarray:
    """Return the lower triangular factors, with NaN for a matrix that is not positive definite."""
    try:
        return np.linalg.cholesky(matrices)
    except np.linalg.LinAlgError:
        if len(matrices) == 1:
            return np.full(matrices.shape, np.nan)
        return np.concatenate([cholesky(half) for half in np.array_split(matrices, 2)])


def generalized_inverse(matrices: np.ndarray, tolerance: float) -> np.ndarray:
    """Invert symmetric matrices by sweeping out one pivot after another.

    A pivot under `tolerance` of the largest diagonal entry gets zeros in its row and column.
    """
    work = matrices.copy()
    least = tolerance * diagonal(work).max(axis=1, initial=0)
    for j in range(work.shape[1]):
        pivot = work[:, j, j]
        reciprocal = np.where((pivot >= least) & (least > 0), 1 / pivot, 0)
        ratios = work[:, j] * reciprocal[:, None]
        work -= ratios[:, :, None] * work[:, None, j]
        work[:, j] = work[:, :, j] = ratios
        work[:, j, j] = -reciprocal
    return 0 - work  # `-work` would make negative zeros.


def log_sums(values: np.ndarray) -> np.ndarray:
    """Sum each replicate's logarithms, as the logarithms of products of 16 values, for speed."""
    logs = np.log(np.multiply.reduceat(values, np.arange(0, values.shape[1], 16), axis=1))
    sums = np.add.reduce(logs, axis=1)
    safe = abs(logs) < 230  # Beyond 1e100 either way, a product may have left the range of floats.
    if np.count_nonzero(safe) < safe.size:
        extreme = ~safe.all(axis=1)
        sums[extreme] = np.log(values[extreme]).sum(axis=1)
    return sums


def group_sums(values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """Sum along the last axis within `count` groups, which each replicate numbers from 0."""
    replicates, rows = values.shape[:2]
    bins = flat_positions((replicates, rows), count, groups)
    sums = np.bincount(bins.ravel(), values.ravel(), minlength=replicates * rows * count)
    return sums.reshape(replicates, rows, count)


def flat_positions(shape: tuple[int, ...], width: int, positions: np.ndarray) -> np.ndarray:
    """Turn each replicate's positions within a row into indices of all its rows, flattened.

    `shape` is replicates by rows, and each row has `width` values.
    """
    row_starts = np.arange(shape[0] * shape[1]).reshape(*shape, 1) * width
    return row_starts + positions[:, None]


def take(values: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Compute `take_along_axis` for the last axis, several times as fast."""
    if values.ndim == 2:
        return take(values[:, None], positions)[:, 0]
    return values.take(flat_positions(values.shape[:2], values.shape[2], positions))
