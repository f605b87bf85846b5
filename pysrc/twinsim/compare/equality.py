"""What it means for two numbers to be equal, in a port check and in a study alike.

Two numbers are equal if their gap is within the tolerance, relative to their size. NaN equals NaN,
and no number. Two rules keep a large size from hiding a mistake:

- Two whole numbers below 1e12 must be the same, since a count that is off by one is wrong.
- An offset does not count as size. Relative to `1e9 + x`, a tolerance of 1e-9 would excuse any
  mistake in `x`.

`twinsim.compare.noise` says which unequal numbers are excused. This needs NumPy alone.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from twinsim.compare.patterns import pattern_in

TOLERANCE = 1e-9
# Near zero, a value counts as this share of its output's scale. With the default tolerance, gaps
# of 1e-12 of that scale are then too small to tell.
SMALLEST = 1e-3
FLOOR = TOLERANCE * SMALLEST
_EXACT_BELOW = 1e12
_LAST_BITS = 1e-14  # Values that vary by less than this share of their size are constant.
_ROUNDING_SHARE = 1e-5  # of an offset, which still counts as size: rounding needs that much
_SPREADS = 1e3  # A value counts as at most this many times the spread of its kind.
_FEWEST_FOR_SPREAD = 10
_LARGEST_GAP = 1e-3  # at the default tolerance, apart from rounding
# Two right iterative fits can stop as far apart as the last of these.
_WIDER_TOLERANCES = [10.0**power for power in range(-15, -3)]

# From Python's values, R's and which pairs are unequal, those of them that are only noise.
Excuse = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def relative_gaps(python: np.ndarray, r: np.ndarray) -> np.ndarray:
    """Return the relative gap of each pair: 0 for two NaNs, infinite for a NaN and a number."""
    if python.shape != r.shape:
        raise ValueError(f"Shapes differ: {python.shape} and {r.shape}.")
    same = (python == r) | (np.isnan(python) & np.isnan(r))
    if same.all():
        return np.zeros(r.shape)
    with np.errstate(all="ignore"):
        relative = abs(python - r) / np.maximum(abs(python), abs(r))
    return np.where(same, 0, np.where(np.isnan(relative), np.inf, relative))


def unequal_pairs(
    python: np.ndarray, r: np.ndarray, tolerance: float, gaps: np.ndarray | None = None
) -> np.ndarray:
    """Return which pairs are unequal. `gaps` are their relative gaps, if these are known."""
    gaps = relative_gaps(python, r) if gaps is None else gaps
    unequal = gaps > tolerance
    # Most comparisons end here, with gaps that even the strictest of the rules allows.
    if gaps.max(initial=0) <= min(tolerance, TOLERANCE) * _ROUNDING_SHARE:
        return unequal
    with np.errstate(invalid="ignore"):
        allowed = allowed_gaps(r, tolerance)
        hidden_by_size = (abs(python - r) > allowed) & (allowed < tolerance * abs(r))
    return unequal | hidden_by_size | ((gaps > 0) & both_whole(python, r))


def both_whole(python: np.ndarray, r: np.ndarray) -> np.ndarray:
    small = np.maximum(abs(python), abs(r)) < _EXACT_BELOW
    return small & (python == np.rint(python)) & (r == np.rint(r))


def allowed_gaps(values: np.ndarray, tolerance: float) -> np.ndarray:
    """Return the gap that the tolerance allows at each value. A column holds values of one kind."""
    size = abs(values)
    with np.errstate(invalid="ignore"):
        if values.ndim and len(values) >= _FEWEST_FOR_SPREAD:
            middle, spread = middle_and_spread(values)
            size = without_offset(size, spread + abs(values - middle))
        allowed = tolerance * size
    if tolerance > TOLERANCE:
        return allowed
    # A few values show no spread. But 1e9 and 1e9 + 0.5 are no more equal than two counts are.
    largest = np.where(abs(values) < _EXACT_BELOW, _LARGEST_GAP + FLOOR * abs(values), np.inf)
    return np.minimum(allowed, largest)


def without_offset(size: ArrayLike, spread: ArrayLike) -> np.ndarray:
    """Return how large values count as, if those of their kind lie within `spread` of them."""
    size, spread = np.asarray(size), np.asarray(spread)
    spread = np.where(spread > _LAST_BITS * size, spread, np.inf)
    return np.minimum(size, _SPREADS * spread + _ROUNDING_SHARE * size)


def middle_and_spread(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's median, and the range of its middle 80%: infinite if it is constant."""
    ordered = np.sort(np.where(np.isfinite(values), values, np.nan), axis=0)
    last = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=0, keepdims=True) - 1, 0)
    low, middle, high = (np.take_along_axis(ordered, last * k // 10, 0)[0] for k in (1, 5, 9))
    return middle, np.where(high - low > _LAST_BITS * abs(high), high - low, np.inf)


@dataclass(frozen=True)
class Comparison:
    """`first` is the index of the first unequal element, and `shown` its two values in words."""

    compared: int
    unequal: int
    max_rel_diff: float  # Over the pairs of finite numbers; NaN if there is none.
    first: tuple[int, ...] | None = None
    shown: str = ""
    pattern: str = ""
    advice: str = ""  # on the tolerance
    excused: int = 0  # unequal values that are rounding noise

    def describe(self, where: str = "") -> str:
        """The disagreement in a few sentences. `where` names the first one, such as `x[3]`."""
        if not self.unequal:
            return ""
        text = f"{self.unequal:,} of {self.compared:,} values differ. "
        text += f"The first{f', at {where}' if where else ''}: {self.shown}."
        if self.pattern:
            text += f" Observed: {self.pattern}."
        return f"{text} {self.advice}".strip()


def compare(
    python: ArrayLike, r: ArrayLike, tolerance: float = TOLERANCE, excuse: Excuse | None = None
) -> Comparison:
    """Compare two arrays of one shape, element by element.

    >>> x = np.linspace(0.1, 0.9, 1000)
    >>> compare(1e9 + x + 0.5, 1e9 + x).unequal, compare(x * (1 + 1e-10), x).unequal
    (1000, 0)
    """
    python, r = np.asarray(python, float), np.asarray(r, float)
    gaps = relative_gaps(python, r)
    unequal, excused = unequal_pairs(python, r, tolerance, gaps), 0
    if excuse and unequal.any():
        noise = excuse(python, r, unequal)
        python, gaps = np.where(noise, r, python), np.where(noise, 0, gaps)
        unequal, excused = unequal & ~noise, int(noise.sum())
    finite = np.isfinite(python) & np.isfinite(r)
    largest = float(gaps[finite].max()) if finite.any() else math.nan
    if not unequal.any():
        return Comparison(gaps.size, 0, largest, excused=excused)
    first = tuple(int(i) for i in np.unravel_index(unequal.argmax(), gaps.shape))
    return Comparison(
        gaps.size,
        int(unequal.sum()),
        largest,
        first,
        show_pair(python[first], r[first]),
        pattern_in(python, r, unequal),
        tolerance_advice([(python, r)], tolerance),
        excused,
    )


def tolerance_advice(pairs: Iterable[tuple[np.ndarray, np.ndarray]], tolerance: float) -> str:
    """Return a sentence on why small gaps count, or on the tolerance that would pass them.

    `pairs` are Python's and R's arrays, of which some disagree. If any gap is large, it is "".
    """
    pairs = list(pairs)
    largest = max(relative_gaps(*pair).max(initial=0) for pair in pairs)
    if largest >= 0.01:
        return ""
    if any((both_whole(python, r) & (python != r)).any() for python, r in pairs):
        return "Whole numbers must be equal, whatever the tolerance."
    if largest <= tolerance:
        return "The gap is small only beside a large offset, which excuses nothing."
    if wider := passing_tolerance(pairs):
        return f"Every gap is tiny: a tolerance of {wider:.0e} would pass."
    return f"The largest relative gap is {largest:.1e}."


def passing_tolerance(pairs: list[tuple[np.ndarray, np.ndarray]]) -> float | None:
    """Return the least tolerance that passes all pairs, if two right fits could need so much."""
    largest = max(relative_gaps(*pair).max(initial=0) for pair in pairs)
    for wider in (wider for wider in _WIDER_TOLERANCES if wider >= largest):
        if not any(unequal_pairs(*pair, wider).any() for pair in pairs):
            return float(f"{wider:.0e}")
    return None


def show_pair(python: float, r: float) -> str:
    """Both values, with one digit more than it takes to tell them apart."""
    digits = next((d for d in range(3, 17) if f"{python:.{d}g}" != f"{r:.{d}g}"), 16) + 1
    whole = all(abs(x) < 1e15 and x == int(x) for x in (python, r))
    style = ".0f" if whole else f".{digits}g"
    in_python = "NaN" if math.isnan(python) else format(python, style)
    return f"Python gives {in_python}, R gives {'NA' if math.isnan(r) else format(r, style)}"
