"""The criterion of a generalized linear mixed model, by Laplace's method as lme4 applies it.

The linear predictor is X beta + U u, where U = Z L and the values u are standard normal. The
*modes* are the u that minimize the deviance plus u'u. The criterion is that minimum plus
log |I + U' W U|, where W holds the weights of Fisher scoring.

A position is the flattened factor L, then beta, and then the modes or a guess at them.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from twinsim.fits.algebra import cholesky, diagonal, inner, inverse
from twinsim.fits.families import Family, Link
from twinsim.fits.iteration import picked
from twinsim.fits.mixed import clusterwise
from twinsim.fits.mixed.layout import Blocks, Layout, Pattern
from twinsim.fits.mixed.newton import Point, factor_at, factor_directions

# For each link, the mean's second derivative over its first, from the predictor and the mean.
BENDS = {
    "logit": lambda eta, mu: 1 - 2 * mu,
    "probit": lambda eta, mu: -eta,
    "cloglog": lambda eta, mu: 1 - np.exp(np.minimum(eta, 700)),
    "log": lambda eta, mu: 1,
}
_CANONICAL = ("logit", "log")
_MOST_STEPS = 100
_LAST_GAIN = 1e-9  # After a step with less gain, the modes are about as exact as this.
_SAFE_GAIN = 1e-3  # A step with less gain is too short to overshoot.
_NUDGE = 2.0**-23  # for differences of the gradient, which then have about 7 digits


class Data(NamedTuple):
    x: np.ndarray
    z: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    offset: np.ndarray | None
    places: np.ndarray
    cells: np.ndarray


class System:
    """The matrix I + U' W U, ready to solve with."""

    def __init__(self, pattern: Pattern, design: np.ndarray, weights: np.ndarray) -> None:
        self.layout = pattern.layout
        main, cross, rest = pattern.products(design * weights[:, None], design)
        identity = np.eye(self.layout.main.width)[None, :, :, None]
        root, self.log_determinant = clusterwise.whitened(main, identity)
        self._main_inverse = clusterwise.products(root, root)
        if self.layout.rest:
            self._ratios = clusterwise.products(self._main_inverse, cross)
            left = np.eye(self.layout.rest) + rest - (cross @ self._ratios.mT).sum(axis=1)
            self.log_determinant += 2 * np.log(diagonal(cholesky(left)).copy()).sum(axis=1)
            self._rest_inverse = inverse(left)

    def solve(self, right: np.ndarray) -> np.ndarray:
        own = self.layout.main.of(right)
        main = clusterwise.products(self._main_inverse, own[:, :, None])[:, :, 0]
        if not self.layout.rest:
            return main.reshape(right.shape)
        reduced = right[:, -self.layout.rest :] - np.matvec(self._ratios, own).sum(axis=1)
        rest = np.matvec(self._rest_inverse, reduced)
        main -= np.vecmat(rest[:, None], self._ratios)
        return np.concatenate([main.reshape(len(main), -1), rest], axis=1)

    def inverse(self) -> Blocks:
        if not self.layout.rest:
            nothing = np.empty((len(self._main_inverse), 0))
            return Blocks(self._main_inverse, nothing, nothing)
        cross = self._rest_inverse[:, None] @ self._ratios
        main = self._main_inverse + (self._ratios[:, :, None] * cross[:, None]).sum(axis=3)
        return Blocks(main, -cross, self._rest_inverse)


@dataclass
class Criterion:
    layout: Layout
    family: Family
    link: Link
    binary: bool  # whether the outcomes are 0 or 1, without weights

    def pattern(self, data: Data) -> Pattern:
        return Pattern(self.layout, data.places, data.cells)

    def at(self, data: Data, position: np.ndarray) -> "State":
        return State(self, data, self.pattern(data), position)

    def evaluate(self, data: Data, position: np.ndarray) -> Point:
        """Return the criterion and its derivatives. The Hessian is a difference of gradients."""
        state = self.at(data, self._with_modes(data, position))
        directions = state.directions()
        own = directions[:, :, : -self.layout.size]
        slopes = state.slopes()
        changes = [
            State(self, data, state.pattern, state.position + _NUDGE * each).slopes() - slopes
            for each in directions.swapaxes(0, 1)
        ]
        hessian = inner(np.stack(changes, axis=1), own) / _NUDGE
        value = state.penalized + state.system.log_determinant
        gradient = np.matvec(own, slopes)
        return Point(state.position, directions, value, gradient, (hessian + hessian.mT) / 2)

    def _with_modes(self, data: Data, position: np.ndarray) -> np.ndarray:
        """Find the modes by Newton's method. They are NaN where that fails."""
        size, count = self.layout.size, len(position)
        result, trial, live = position.copy(), position.copy(), np.arange(count)
        result[:, -size:] = np.nan
        pattern, step = self.pattern(data), np.zeros((count, size))
        to_beat = np.full(count, np.inf)
        for _ in range(_MOST_STEPS):
            state = State(self, data, pattern, trial)
            following = state.observed_system.solve(state.imbalance)
            gain = np.vecdot(following, state.imbalance)
            worse = ~np.isfinite(gain)
            if np.isfinite(to_beat).any():
                worse |= np.isfinite(to_beat) & (state.penalized > to_beat)
            is_long = ~worse & (gain > _SAFE_GAIN)
            reached = np.where(is_long, state.penalized, np.inf) if is_long.any() else np.inf
            to_beat = np.where(worse, to_beat, reached)
            # A step that made things worse is halved, by going back half of it.
            step = np.where(worse[:, None], step / 2, following)
            trial[:, -size:] += np.where(worse[:, None], -step, step)
            found = ~worse & (gain < _LAST_GAIN)
            result[live[found]] = trial[found]
            going = ~found & step.any(axis=1)
            if not going.any():
                break
            if not going.all():
                data = picked(data, going)
                live, trial, step, to_beat = (v[going] for v in (live, trial, step, to_beat))
                pattern = self.pattern(data)
        return result


class State:
    """The model at one position. Each quantity is computed when it is first needed."""

    def __init__(
        self, criterion: Criterion, data: Data, pattern: Pattern, position: np.ndarray
    ) -> None:
        self.criterion, self.data, self.pattern, self.position = criterion, data, pattern, position
        layout, link = criterion.layout, criterion.link
        self.factor = factor_at(layout, position)
        self.beta = position[:, layout.width**2 : -layout.size]
        self.modes = position[:, -layout.size :].copy()
        self.design = _times(self.factor.mT, data.z)  # the entries of U that are not 0
        self.own_modes = pattern.spread(self.modes)
        self.eta = np.vecmat(self.beta, data.x) + _dot(self.design, self.own_modes)
        if data.offset is not None:
            self.eta += data.offset
        self.mu, slope = link.inverse(self.eta)
        self.score, self.weights = data.y - self.mu, slope
        self._is_canonical = link.name in _CANONICAL
        if not self._is_canonical:
            self._ratio = slope / criterion.family.variance(self.mu)
            self.score, self.weights = self.score * self._ratio, slope * self._ratio
        if data.weights is not None:
            self.score, self.weights = self.score * data.weights, self.weights * data.weights

    @cached_property
    def penalized(self) -> np.ndarray:
        """The deviance plus u'u."""
        data, criterion = self.data, self.criterion
        deviance = criterion.family.total_deviance(data.y, self.mu, data.weights, criterion.binary)
        return deviance + np.vecdot(self.modes, self.modes)

    @cached_property
    def imbalance(self) -> np.ndarray:
        """Minus half the slope of `penalized` in u, which is 0 at the modes."""
        return self._collect(self.score) - self.modes

    @cached_property
    def _bend(self) -> np.ndarray:
        return BENDS[self.criterion.link.name](self.eta, self.mu)

    @cached_property
    def _ratio_growth(self) -> np.ndarray:
        """The slope of the logarithm of `_ratio`. Only binomial links are not canonical here."""
        return self._bend - (1 - 2 * self.mu) * self._ratio

    @cached_property
    def observed_weights(self) -> np.ndarray:
        """Minus the slope of the score in the linear predictor."""
        if self._is_canonical:
            return self.weights
        return np.maximum(self.weights - self.score * self._ratio_growth, 0)

    @cached_property
    def system(self) -> System:
        return System(self.pattern, self.design, self.weights)

    @cached_property
    def observed_system(self) -> System:
        if self._is_canonical:
            return self.system
        return System(self.pattern, self.design, self.observed_weights)

    def _collect(self, terms: np.ndarray) -> np.ndarray:
        """Multiply by U'."""
        return self.pattern.collect(self.design * terms[:, None])

    def slopes(self) -> np.ndarray:
        """Return the criterion's slopes in the entries of the factor and of beta.

        The modes move with those. One solve, the `adjoint`, accounts for that in all of them.
        """
        entries = self.pattern.entries(self.system.inverse())
        solved = clusterwise.products(entries, self.design[:, :, None])[:, :, 0]
        growth = self._bend if self._is_canonical else self._bend + self._ratio_growth
        of_determinant = self.weights * growth * _dot(solved, self.design)
        of_eta = of_determinant - 2 * self.score
        adjoint = self.observed_system.solve(self._collect(of_eta) + 2 * self.modes)
        own_adjoint = self.pattern.spread(adjoint)
        of_eta -= self.observed_weights * _dot(self.design, own_adjoint)
        of_design = of_eta[:, None] * self.own_modes + self.score[:, None] * own_adjoint
        of_design += 2 * self.weights[:, None] * solved
        of_factor = inner(self.data.z, of_design).reshape(len(of_eta), -1)
        return np.concatenate([of_factor, np.matvec(self.data.x, of_eta)], axis=1)

    def directions(self) -> np.ndarray:
        """Return a change of the position for each parameter, along which the modes stay modes."""
        layout, (count, p, _) = self.criterion.layout, self.data.x.shape
        of_factor, first = factor_directions(layout, self.factor), layout.width**2
        directions = np.zeros((count, layout.parameters + p, self.position.shape[1]))
        directions[:, : layout.parameters, :first] = of_factor.reshape(count, -1, first)
        directions[:, layout.parameters :, first : first + p] = np.eye(p)
        imbalances = []
        for change in of_factor.swapaxes(0, 1):
            design = _times(change.mT, self.data.z)
            fall = self.observed_weights * _dot(design, self.own_modes)
            terms = design * self.score[:, None] - self.design * fall[:, None]
            imbalances.append(self.pattern.collect(terms))
        imbalances += [
            -self._collect(self.observed_weights * x) for x in self.data.x.swapaxes(0, 1)
        ]
        for parameter, imbalance in enumerate(imbalances):
            directions[:, parameter, first + p :] = self.observed_system.solve(imbalance)
        return directions

    def information(self) -> np.ndarray:
        """Return Fisher's information on beta, if the factor is taken as known."""
        weighted = self.data.x * self.weights[:, None]
        crossed = [self._collect(column) for column in weighted.swapaxes(0, 1)]
        solved = np.stack([self.system.solve(each) for each in crossed], axis=1)
        return inner(weighted, self.data.x) - inner(np.stack(crossed, axis=1), solved)


def _times(matrices: np.ndarray, design: np.ndarray) -> np.ndarray:
    """Multiply each replicate's design by a matrix. NumPy's own product is slow for 1 by 1."""
    return matrices * design if design.shape[1] == 1 else matrices @ design


def _dot(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Sum the products over the effects, for each observation."""
    return clusterwise.products(left[:, :, None], right[:, :, None])[:, 0, 0]
