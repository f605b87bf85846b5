"""The spline bases `bs` and `ns` of R's package splines, with each replicate's own knots."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from twinsim.fits.columns import Column
from twinsim.fits.operands import (
    Learned,
    Matrix,
    extremes,
    flag,
    matrix,
    numbers,
    rising_numbers,
    whole_number,
)
from twinsim.fits.problems import FitRefusal, Problems

_CUBIC = 3


def bs(
    x: Any,
    df: Any = None,
    knots: Any = None,
    degree: Any = _CUBIC,
    intercept: Any = False,
    Boundary_knots: Any = None,
    *,
    problems: Problems,
) -> Learned:
    """Compute R's `bs`: the B-splines of a degree."""
    values, degree = numbers(x), whole_number(degree, "The `degree` of bs()", least=1)
    least_df = degree + flag(intercept, "`intercept`")
    found = _choose_knots("bs", values, df, least_df, knots, Boundary_knots, problems)
    basis = _PolynomialSplines(found, degree, intercept)
    return Learned(basis(values, problems), basis)


def ns(
    x: Any,
    df: Any = None,
    knots: Any = None,
    intercept: Any = False,
    Boundary_knots: Any = None,
    *,
    problems: Problems,
) -> Learned:
    """Compute R's `ns`: cubic splines that are straight beyond the boundary."""
    values, least_df = numbers(x), 1 + flag(intercept, "`intercept`")
    found = _choose_knots("ns", values, df, least_df, knots, Boundary_knots, problems)
    basis = _NaturalSplines(found, intercept)
    return Learned(basis(values, problems), basis)


class _Knots(NamedTuple):
    """Each has a row for every replicate, or one row for all."""

    interior: np.ndarray
    boundary: np.ndarray


def _choose_knots(
    name: str, x: np.ndarray, df: Any, least_df: int, knots: Any, boundary: Any, problems: Problems
) -> _Knots:
    """Take the given knots, or else place one at a quantile for each `df` above the least."""
    problems.fail(np.isinf(x).any(axis=1), f"{name}() allows no infinite values")
    ends = extremes(x) if boundary is None else rising_numbers(boundary, "`Boundary.knots`")
    if ends.shape[1] != 2:
        raise FitRefusal(f"The `Boundary.knots` of {name}() must be two numbers.")
    if knots is not None:
        interior = rising_numbers(knots, f"The `knots` of {name}()")
    else:
        count = 0 if df is None else whole_number(df, f"The `df` of {name}()") - least_df
        problems.warn(count < 0, f"{name}(): `df` is too small, so it is taken as {least_df}")
        inside = np.where((x < ends[:, :1]) | (x > ends[:, 1:]), np.nan, x)
        interior = _moved_inside(name, _quantiles(inside, max(count, 0)), ends, problems)
    is_inside = ((interior > ends[:, :1]) & (interior < ends[:, 1:])).all(axis=1)
    is_sound = is_inside & (ends[:, 0] < ends[:, 1]) & np.isfinite(ends).all(axis=1)
    problems.fail(~is_sound, f"{name}(): the knots must lie strictly between two boundary knots")
    return _Knots(interior, ends)


def _quantiles(x: np.ndarray, count: int) -> np.ndarray:
    """Return evenly spaced quantiles of the values that are not missing, by R's default rule."""
    rising, last = np.sort(x, axis=1), (~np.isnan(x)).sum(axis=1, keepdims=True) - 1
    places = 1 + np.maximum(last, 0) * (np.arange(1, count + 1) * (1 / (count + 1)))
    low, high = (
        np.take_along_axis(rising, whole(places).astype(np.intp) - 1, axis=1)
        for whole in (np.floor, np.ceil)
    )
    share = places % 1
    return np.where(low == high, low, (1 - share) * low + share * high)


def _moved_inside(name: str, knots: np.ndarray, ends: np.ndarray, problems: Problems) -> np.ndarray:
    """Move a knot that ties put on the boundary an eighth of the way to the next one, as R does."""
    for end, nearest in ((ends[:, :1], np.fmin), (ends[:, 1:], np.fmax)):
        is_on_end = knots == end
        others = np.where(is_on_end, np.nan, knots)
        following = nearest.reduce(others, axis=1, keepdims=True, initial=np.nan)
        knots = np.where(is_on_end, end + (following - end) / 8, knots)
        problems.warn(is_on_end.any(axis=1), f"{name}(): knots on the boundary are moved inside")
    return knots


def _b_splines(knots: _Knots, degree: int, x: np.ndarray, derivative: int = 0) -> list[np.ndarray]:
    """Evaluate all B-splines, or one of their derivatives, by the recursion of Cox and de Boor.

    Beyond the boundary, the polynomials of the outermost intervals go on.
    """
    interior, (low, high) = list(knots.interior.T[:, :, None]), knots.boundary.T[:, :, None]
    sequence = [low] * (degree + 1) + interior + [high] * (degree + 1)
    interval = np.where(np.isnan(x), np.nan, degree) + sum(x >= knot for knot in interior)
    # Those of degree 0 are 1 within an interval, and 0 outside it.
    splines = [1 - np.sign(abs(interval - i)) for i in range(len(sequence) - 1)]
    for step in range(1, degree + 1):
        starts, stops = sequence[:-step], sequence[step:]
        scaled = [
            spline * np.where(stop > start, 1 / (stop - start), 0)
            for spline, start, stop in zip(splines, starts, stops, strict=True)
        ]
        places = range(len(scaled) - 1)
        if step > degree - derivative:
            splines = [step * (scaled[i] - scaled[i + 1]) for i in places]
        else:
            splines = [
                (x - starts[i]) * scaled[i] + (stops[i + 1] - x) * scaled[i + 1] for i in places
            ]
    return splines


@dataclass
class _PolynomialSplines:
    knots: _Knots
    degree: int
    intercept: bool

    def __call__(self, x: np.ndarray, problems: Problems) -> Matrix | Column:
        is_outside = (x < self.knots.boundary[:, :1]) | (x > self.knots.boundary[:, 1:])
        text = "bs(): values beyond the boundary knots may give an ill-conditioned basis"
        problems.warn(is_outside.any(axis=1), text)
        return matrix(_b_splines(self.knots, self.degree, x)[0 if self.intercept else 1 :])


@dataclass
class _NaturalSplines:
    knots: _Knots
    intercept: bool

    def __call__(self, x: np.ndarray, problems: Problems) -> Matrix | Column:
        first, ends = 0 if self.intercept else 1, self.knots.boundary
        nearest = x.clip(ends[:, :1], ends[:, 1:])
        splines = _b_splines(self.knots, _CUBIC, nearest)
        if np.count_nonzero(abs(beyond := x - nearest) > 0):
            slopes = _b_splines(self.knots, _CUBIC, nearest, derivative=1)
            splines = [each + beyond * slope for each, slope in zip(splines, slopes, strict=True)]
        curvatures = _b_splines(self.knots, _CUBIC, ends, derivative=2)
        return matrix(_without_curvature(splines[first:], curvatures[first:]))


def _without_curvature(splines: list[np.ndarray], curvatures: list[np.ndarray]) -> list[np.ndarray]:
    """Combine the splines so that none bends at either end of the boundary.

    For each end, a Householder reflection gathers all its curvature in the first spline, which is
    then dropped. Any basis would fit as well, but this one gives R's coefficients.
    """
    for end in (0, 1):
        mirror = [each[:, end, None] for each in curvatures]
        length = np.sqrt(sum(each * each for each in mirror))
        mirror = [each / np.where(mirror[0] < 0, -length, length) for each in mirror]
        mirror[0] = mirror[0] + 1
        splines, curvatures = _reflected(splines, mirror)[1:], _reflected(curvatures, mirror)[1:]
    return splines


def _reflected(columns: list[np.ndarray], mirror: list[np.ndarray]) -> list[np.ndarray]:
    pairs = list(zip(columns, mirror, strict=True))
    along = sum(each * weight for each, weight in pairs) / mirror[0]
    return [each - along * weight for each, weight in pairs]
