"""The criterion of a linear mixed model, as a function of the factor alone.

The response has the covariance V = I + Z G Z' times the residual variance, where G = L L'. Let P be
the inverse of V, less its part in the fixed design X. The criterion is then

    log |V| + log |X' V⁻¹ X| + df log(y' P y),

of which maximum likelihood omits the second term. V is linear in G, so the derivatives are traces
and quadratic forms in Z' P Z and Z' P y. The data enter only through a `Summary`, so a step of the
search costs nothing for each observation.

The *columns* are the design of the values outside the main grouping factor, then X, and last y.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from twinsim.fits.algebra import (
    RANK_TOLERANCE,
    LeastSquares,
    cholesky,
    diagonal,
    group_sums,
    inner,
    inverse,
    take,
)
from twinsim.fits.mixed import clusterwise
from twinsim.fits.mixed.layout import Layout, Pattern
from twinsim.fits.mixed.newton import Point, factor_at, factor_directions


class Summary(NamedTuple):
    """The data, split by an orthonormal basis of the main effects within each cluster.

    Keeping the two parts apart means that no digits are lost when the clusters differ widely.
    """

    # The coordinates of the main effects and then of the columns, in each cluster's basis.
    between: np.ndarray
    within: np.ndarray  # the cross-products of what those bases leave of the columns
    df: np.ndarray  # what the residual sum of squares is divided by


def summarize(
    layout: Layout, places: np.ndarray, z: np.ndarray, plain: LeastSquares, df: np.ndarray
) -> Summary:
    """Reduce the weighted design `z` and the least squares fit `plain` to all that is needed.

    X is replaced by its orthonormal basis, and y by its residuals.
    """
    q, rest = layout.main.width, layout.rest
    work = np.concatenate([z[:, :q], plain.basis, plain.residuals[:, None]], axis=1)
    between = _orthogonalize(work, q, places[:, 0], layout.main.levels)
    left = work[:, q:]
    within = inner(left, left)
    # An aliased column is zero. A 1 on the diagonal keeps the matrix invertible.
    each = range(plain.aliased.shape[1])
    within[:, each, each] += plain.aliased
    if not rest:
        return Summary(between, within, df)

    design = np.concatenate([work[:, :q], z[:, q:]], axis=1)
    pattern = Pattern(layout, places, layout.cells(places))
    _, cross, squares = pattern.products(design, design)
    sums = [pattern.collect(design * column[:, None])[:, -rest:] for column in left.swapaxes(0, 1)]
    whole = np.empty((len(z), rest + left.shape[1], rest + left.shape[1]))
    whole[:, :rest, :rest] = squares - (cross @ cross.mT).sum(axis=1)
    whole[:, rest:, :rest] = np.stack(sums, axis=1)
    whole[:, :rest, rest:] = whole[:, rest:, :rest].mT
    whole[:, rest:, rest:] = within
    return Summary(np.concatenate([between[:, :, :q], cross, between[:, :, q:]], axis=2), whole, df)


def _orthogonalize(work: np.ndarray, q: int, clusters: np.ndarray, count: int) -> np.ndarray:
    """Run Gram-Schmidt on the first `q` rows within each cluster, and return all coordinates.

    Those rows become the basis, and the later ones lose their part in it. An effect that a cluster
    cannot tell from earlier ones, such as a slope with one observation, gets a basis of zeros.
    """
    coordinates = np.zeros((len(work), q, work.shape[1], count))
    least = RANK_TOLERANCE**2 * group_sums(work[:, :q] * work[:, :q], clusters, count)
    for j in range(q):
        column = work[:, j, None]
        sums = group_sums(work[:, j:] * column, clusters, count)
        scale = np.where(sums[:, :1] > least[:, j, None], 1 / np.sqrt(sums[:, :1]), 0)
        coordinates[:, j, j:] = sums * scale
        column *= take(scale, clusters)
        work[:, j + 1 :] -= take(coordinates[:, j, j + 1 :], clusters) * column
    return coordinates


@dataclass
class Solution:
    """The generalized least squares fit at one factor.

    W is the inverse of the covariance that the main effects alone would give. Lists have an entry
    for each grouping factor, whose last axis is its levels.
    """

    layout: Layout
    reml: bool
    summary: Summary
    factor: np.ndarray

    def __post_init__(self) -> None:
        products = self._eliminate_clusters()
        self._solve_columns(products)
        # Z' P y, and Z' W times the columns but y after whitening
        self.loadings = [self.whitener[:, None] @ each[:, :, :-1] for each in self.crossed]
        self.pulls = [
            crossed[:, :, -1] - np.vecmat(self.explained[:, None], loadings)
            for crossed, loadings in zip(self.crossed, self.loadings, strict=True)
        ]

    def _eliminate_clusters(self) -> np.ndarray:
        """Find Z' W Z within clusters and Z' W times the columns. Return the columns' products."""
        layout, between, q = self.layout, self.summary.between, self.layout.main.width
        scaled = (self.factor[:, None, :q, :q].mT @ between[:, :, :q]).swapaxes(1, 2)
        white, self.log_determinant = clusterwise.whitened(
            clusterwise.products(scaled, scaled), between
        )
        columns = white[:, :, q:]
        products = self.summary.within + (columns @ columns.mT).sum(axis=1)
        with_effects = clusterwise.products(white[:, :, :q], white)
        self.own, self.crossed = with_effects[:, :, :q], [with_effects[:, :, q:]]
        for group in layout.groups[1:]:
            rows = products[:, layout.among_rest(group)]
            self.crossed.append(rows.reshape(len(rows), group.width, group.levels, -1).mT.copy())
        return products

    def _solve_columns(self, products: np.ndarray) -> None:
        """Regress y on the other columns, with a penalty on those of random effects."""
        layout, rest = self.layout, self.layout.rest
        count, size = len(products), products.shape[1] - 1
        scale = np.tile(np.eye(size), (count, 1, 1))
        for group in layout.groups[1:]:
            own, span = self.factor[:, group.effects, group.effects], layout.among_rest(group)
            for_each_level = own[:, :, None, :, None] * np.eye(group.levels)[:, None]
            scale[:, span, span] = for_each_level.reshape(scale[:, span, span].shape)
        penalized = scale.mT @ products[:, :-1, :-1] @ scale
        penalized[:, range(rest), range(rest)] += 1
        root = cholesky(penalized)
        self.whitener = inverse(root) @ scale.mT
        self.explained = np.matvec(self.whitener, products[:, -1, :-1])
        self.squares = products[:, -1, -1] - np.vecdot(self.explained, self.explained)
        self.integrated = size if self.reml else rest  # the columns that the determinant covers
        logs = np.log(diagonal(root)[:, : self.integrated].copy())
        self.log_determinant += 2 * logs.sum(axis=1)

    @property
    def fixed_root(self) -> np.ndarray:
        """A matrix whose cross-product is the inverse of X' V⁻¹ X."""
        return self.whitener[:, self.layout.rest :, self.layout.rest :]

    @property
    def beta(self) -> np.ndarray:
        return np.vecmat(self.explained[:, self.layout.rest :], self.fixed_root)

    @property
    def modes(self) -> np.ndarray:
        """The most likely values of the effects, in units of the factor."""
        each = [
            self.factor[:, group.effects, group.effects].mT @ pulls
            for group, pulls in zip(self.layout.groups, self.pulls, strict=True)
        ]
        return np.concatenate([values.reshape(len(values), -1) for values in each], axis=1)

    @cached_property
    def _directions(self) -> np.ndarray:
        return factor_directions(self.layout, self.factor)

    @cached_property
    def _changes(self) -> np.ndarray:
        """The slope of G along each direction."""
        half = self._directions @ self.factor[:, None].mT
        return half + half.mT

    def _flat_changes(self) -> np.ndarray:
        return self._changes.reshape(*self._changes.shape[:2], -1)

    @cached_property
    def _pull_squares(self) -> np.ndarray:
        """The slope of -log(y' P y) in each entry of G."""
        squares = np.zeros(self.factor.shape)
        for group, pulls in zip(self.layout.groups, self.pulls, strict=True):
            squares[:, group.effects, group.effects] = inner(pulls, pulls)
        return squares / self.squares[:, None, None]

    def _along_directions(self, slopes: np.ndarray) -> np.ndarray:
        """Turn the slopes in the entries of G into those along the directions."""
        return np.matvec(self._flat_changes(), slopes.reshape(len(slopes), -1))

    def point(self) -> Point:
        """Return the criterion, without its constants, and its derivatives."""
        count, df, changes = len(self.factor), self.summary.df, self._flat_changes()
        traces, double_traces = self._traces()
        slopes = traces - df[:, None, None] * self._pull_squares
        falls = self._along_directions(self._pull_squares)
        of_squares = 2 * self._forms() / self.squares[:, None, None]
        of_squares -= falls[:, :, None] * falls[:, None]
        hessian = df[:, None, None] * of_squares - changes @ double_traces @ changes.mT
        # G is quadratic in the factor, which adds a curvature of its own.
        directions = self._directions.reshape(changes.shape)
        hessian += 2 * inner(
            (slopes[:, None] @ self._directions).reshape(changes.shape), directions
        )
        value = self.log_determinant + df * np.log(self.squares)
        position = self.factor.reshape(count, -1)
        return Point(position, directions, value, self._along_directions(slopes), hessian)

    def _traces(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the determinants' slopes in the entries of G, and their negative curvatures.

        Both come from N = Z' P Z, or Z' V⁻¹ Z for maximum likelihood. The slope in the entry (a, b)
        sums N over the levels for these two effects. The curvature in (a, b) and (c, d) sums N for
        a and c times N for b and d, over all pairs of levels.
        """
        layout, count, width = self.layout, len(self.factor), self.layout.width
        first, second = np.zeros(self.factor.shape), np.zeros((count, *[width] * 4))
        loadings = [each[:, :, : self.integrated] for each in self.loadings]
        main = layout.main.effects
        first[:, main, main], second[:, main, main, main, main] = self._main_traces(loadings[0])
        for j, other in enumerate(layout.groups[1:], 1):
            rows = loadings[j].mT.reshape(count, 1, other.width * other.levels, -1)
            for i, group in enumerate(layout.groups[: j + 1]):
                block = self.crossed[i][:, :, layout.among_rest(other)] - rows @ loadings[i]
                block = block.reshape(count, group.width, other.width, other.levels, group.levels)
                sums, ours, theirs = _paired(block), group.effects, other.effects
                second[:, ours, ours, theirs, theirs] = sums
                second[:, theirs, theirs, ours, ours] = sums.transpose(0, 3, 4, 1, 2)
                if i == j:
                    first[:, ours, ours] = diagonal(block).copy().sum(axis=3)
        return first, second.reshape(count, width**2, width**2)

    def _main_traces(self, loadings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Between two clusters, N is minus a product of loadings, so it need not be formed."""
        count, q, size, _ = loadings.shape
        if not size:
            return self.own.sum(axis=3), _paired(self.own)
        shared = clusterwise.products(loadings.swapaxes(1, 2), loadings.swapaxes(1, 2))
        own = self.own - shared
        sums = (loadings[:, :, None] @ loadings[:, None].mT).reshape(count, q * q, -1)
        all_pairs = inner(sums, sums).reshape(count, q, q, q, q)
        return own.sum(axis=3), _paired(own) - _paired(shared) + all_pairs

    def _forms(self) -> np.ndarray:
        """Return y' P V_s P V_t P y, where V_s and V_t are the slopes of V along two directions."""
        layout, rest = self.layout, self.layout.rest
        count, parameters = self._changes.shape[:2]
        moved = [
            self._changes[:, :, group.effects, group.effects] @ pulls[:, None]
            for group, pulls in zip(layout.groups, self.pulls, strict=True)
        ]
        flat = [each.reshape(count, parameters, -1) for each in moved]
        on_columns = [
            (each.swapaxes(1, 2) @ crossed[:, :, :-1].mT).sum(axis=1)
            for each, crossed in zip(moved, self.crossed, strict=True)
        ]
        total = sum(on_columns[1:], on_columns[0])
        white = total @ self.whitener.mT
        in_clusters = clusterwise.products(moved[0].swapaxes(1, 2), self.own)
        forms = inner(in_clusters.reshape(flat[0].shape), flat[0]) - inner(white, white)
        if rest:
            others = np.concatenate(flat[1:], axis=2)
            forms += inner(others, total[:, :, :rest]) + inner(on_columns[0][:, :, :rest], others)
        return forms

    def vcov_slopes(self) -> np.ndarray:
        """Return the slopes of the coefficients' covariances, over the residual variance.

        They are along each direction, include the change in that variance, and are in the
        coordinates that `fixed_root` maps to the coefficients.
        """
        falls, p = self._along_directions(self._pull_squares), self.fixed_root.shape[1]
        slopes = -falls[:, :, None, None] * np.eye(p)
        for group, loadings in zip(self.layout.groups, self.loadings, strict=True):
            fixed = loadings[:, :, self.layout.rest :]
            sums = (fixed[:, :, None] @ fixed[:, None].mT).reshape(len(fixed), -1, p * p)
            changes = self._changes[:, :, group.effects, group.effects].reshape(*falls.shape, -1)
            slopes += (changes @ sums).reshape(slopes.shape)
        return slopes


def _paired(block: np.ndarray) -> np.ndarray:
    """Sum block[a, c] times block[b, d] over all further axes, in the order a, b, c, d."""
    count, rows, columns = block.shape[:3]
    flat = np.ascontiguousarray(block).reshape(count, rows * columns, -1)
    return inner(flat, flat).reshape(count, rows, columns, rows, columns).swapaxes(2, 3)


def evaluate(layout: Layout, reml: bool, summary: Summary, position: np.ndarray) -> Point:
    return Solution(layout, reml, summary, factor_at(layout, position)).point()
