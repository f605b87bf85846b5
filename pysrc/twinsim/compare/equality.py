"""Comparing two arrays of numbers element by element. This needs NumPy alone."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from twinsim.compare.patterns import pattern_in

TOLERANCE = 1e-9
# Rounding noise is at most the tolerance times this share of an output's scale. With the default
# tolerance, that is 1e-12 of the scale.
SMALLEST = 1e-3
FLOOR = TOLERANCE * SMALLEST
TINY_GAP = 1e-4  # Two correct iterative fits can stop this far apart.
_EXACT_BELOW = 1e12  # Two whole numbers of this size get no tolerance.


@dataclass(frozen=True)
class Comparison:
    """`first` is the index of the first unequal element, and `shown` its two values in words."""

    compared: int
    unequal: int
    max_rel_diff: float  # Over the pairs of finite numbers; NaN if there is none.
    first: tuple[int, ...] | None = None
    shown: str = ""
    pattern: str = ""
    passing_tolerance: float | None = None  # Given only if every gap is tiny.
    excused: int = 0  # Values near zero that were taken for rounding noise.

    def describe(self, where: str = "") -> str:
        """The disagreement in a few sentences. `where` names the first one, such as `x[3]`."""
        if not self.unequal:
            return ""
        text = f"{self.unequal:,} of {self.compared:,} values differ. "
        text += f"The first{f', at {where}' if where else ''}: {self.shown}."
        if self.pattern:
            text += f" Observed: {self.pattern}."
        return f"{text} {tolerance_advice(self.passing_tolerance)}".strip()


def compare(
    python: ArrayLike,
    r: ArrayLike,
    tolerance: float = TOLERANCE,
    *,
    excuse_noise: bool = True,
) -> Comparison:
    """Compare two arrays of one shape. NaN equals NaN, and no number."""
    python, r = np.asarray(python, float), np.asarray(r, float)
    gaps = relative_gaps(python, r)
    unequal, excused = exceeding(python, r, gaps, tolerance), 0
    if excuse_noise and unequal.any():
        noise = unequal & _looks_like_noise(python, r, tolerance)
        unequal, gaps, excused = unequal & ~noise, np.where(noise, 0, gaps), int(noise.sum())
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
        None if both_whole(python, r)[unequal].any() else passing_tolerance(float(gaps.max())),
        excused,
    )


def relative_gaps(python: np.ndarray, r: np.ndarray) -> np.ndarray:
    """The relative gap of each pair: 0 for two NaNs, infinite for a NaN against a number."""
    if python.shape != r.shape:
        raise ValueError(f"Shapes differ: {python.shape} and {r.shape}.")
    same = (python == r) | (np.isnan(python) & np.isnan(r))
    if same.all():
        return np.zeros(r.shape)
    with np.errstate(all="ignore"):
        relative = abs(python - r) / np.maximum(abs(python), abs(r))
    return np.where(same, 0, np.where(np.isnan(relative), np.inf, relative))


def exceeding(python: np.ndarray, r: np.ndarray, gaps: np.ndarray, tolerance: float) -> np.ndarray:
    """Which pairs are unequal. A count that is off by one is wrong, however large it is."""
    unequal = gaps > tolerance
    if gaps.max(initial=0) * _EXACT_BELOW < 1:
        return unequal
    return unequal | ((gaps > 0) & both_whole(python, r))


def both_whole(python: np.ndarray, r: np.ndarray) -> np.ndarray:
    small = np.maximum(abs(python), abs(r)) < _EXACT_BELOW
    return small & (python == np.rint(python)) & (r == np.rint(r))


def _looks_like_noise(python: np.ndarray, r: np.ndarray, tolerance: float) -> np.ndarray:
    """A judgement from the values alone, for where the code cannot be run again."""
    with np.errstate(all="ignore"):
        gap = abs(python - r)
        small = (gap <= tolerance * SMALLEST * scale_of(r)) & ~both_whole(python, r)
    if could_be_probabilities(r):
        doubtful = small & (r > 0) & (gap > 1e-3 * r) & ~agree_in_logs(python, r, tolerance)
        return small & (~doubtful | has_few_digits(r, doubtful))
    return small


def agree_in_logs(python: np.ndarray, r: np.ndarray, tolerance: float) -> np.ndarray:
    """A far tail magnifies its statistic's error: a p-value's logarithm goes with the square."""
    with np.errstate(all="ignore"):
        return (r > 0) & (abs(np.log(python / r)) <= 2 * tolerance * abs(np.log(r)))


def could_be_probabilities(values: np.ndarray) -> bool:
    return not ((values < 0) | (values > 1)).any()


def has_few_digits(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Whether each of some values could be a few last bits, perhaps divided by a count.

    The difference of two nearly equal numbers is such a value; a tail probability is not.
    """
    distinct, places = np.unique(values[among], return_inverse=True)
    few, found = np.zeros(distinct.size, bool), np.zeros(np.shape(values), bool)
    digits = np.frexp(np.outer(distinct[:500], np.arange(1, 2001)))[0] * 2**16
    few[:500] = (abs(digits - digits.round()) < 1e-10).any(axis=1)
    found[among] = few[places]
    return found


def scale_of(values: np.ndarray) -> float:
    """The typical size of an output. Not its maximum: one huge value would excuse all others."""
    sizes = abs(values[np.isfinite(values)])
    sizes = sizes[sizes > min(FLOOR * sizes.max(initial=0), TOLERANCE)]  # Not zeros in disguise.
    middle = (sizes.size - 1) // 2
    return float(np.partition(sizes, middle)[middle]) if sizes.size else 0.0


def passing_tolerance(largest_gap: float) -> float | None:
    """The power of ten that would pass, if the gaps are as small as between iterative fits."""
    return 10.0 ** math.ceil(math.log10(largest_gap)) if 0 < largest_gap < TINY_GAP else None


def tolerance_advice(tolerance: float | None) -> str:
    return f"Every gap is tiny: a tolerance of {tolerance:.0e} would pass." if tolerance else ""


def show_pair(python: float, r: float) -> str:
    """Both values, with one digit more than it takes to tell them apart."""
    digits = next((d for d in range(3, 17) if f"{python:.{d}g}" != f"{r:.{d}g}"), 16) + 1
    whole = all(abs(x) < 1e15 and x == int(x) for x in (python, r))
    style = ".0f" if whole else f".{digits}g"
    in_python = "NaN" if math.isnan(python) else format(python, style)
    return f"Python gives {in_python}, R gives {'NA' if math.isnan(r) else format(r, style)}"
