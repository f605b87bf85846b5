"""Comparing two arrays of numbers element by element. This needs NumPy alone."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from twinsim.checks.causes import likely_cause

TOLERANCE = 1e-9
# Values near zero count as this share of their output's scale. With the default tolerance,
# that is an absolute floor of 1e-12 of the scale.
SMALLEST = 1e-3
FLOOR = TOLERANCE * SMALLEST
ITERATIVE_GAP = 1e-4  # Two correct iterative fits can stop this far apart.


@dataclass(frozen=True)
class Comparison:
    """`first` is the index of the first unequal element, and `shown` its two values in words."""

    compared: int
    unequal: int
    max_rel_diff: float  # Over the pairs of finite numbers; NaN if there is none.
    first: tuple[int, ...] | None = None
    shown: str = ""
    cause: str = ""
    passing_tolerance: float | None = None  # Given only if every gap is tiny.

    def describe(self, where: str = "") -> str:
        """The disagreement in a few sentences. `where` names the first one, such as `x[3]`."""
        if not self.unequal:
            return ""
        text = f"{self.unequal:,} of {self.compared:,} values differ. "
        text += f"The first{f', at {where}' if where else ''}: {self.shown}."
        if self.cause:
            text += f" Likely cause: {self.cause}."
        return f"{text} {tolerance_advice(self.passing_tolerance)}".strip()


def compare(python: ArrayLike, r: ArrayLike, tolerance: float = TOLERANCE) -> Comparison:
    """Compare two arrays of one shape. NaN equals NaN, and no number."""
    python, r = np.asarray(python, float), np.asarray(r, float)
    gaps = relative_gaps(python, r)
    finite = np.isfinite(python) & np.isfinite(r)
    largest = float(gaps[finite].max()) if finite.any() else math.nan
    unequal = gaps > tolerance
    if not unequal.any():
        return Comparison(gaps.size, 0, largest)
    first = tuple(int(i) for i in np.unravel_index(unequal.argmax(), gaps.shape))
    return Comparison(
        gaps.size,
        int(unequal.sum()),
        largest,
        first,
        show_pair(python[first], r[first]),
        likely_cause(python, r, unequal),
        passing_tolerance(float(gaps.max())),
    )


def relative_gaps(python: np.ndarray, r: np.ndarray) -> np.ndarray:
    """The relative gap of each pair: 0 for two NaNs, infinite for a NaN against a number."""
    if python.shape != r.shape:
        raise ValueError(f"Shapes differ: {python.shape} and {r.shape}.")
    same = (python == r) | (np.isnan(python) & np.isnan(r))
    if same.all():
        return np.zeros(r.shape)
    with np.errstate(all="ignore"):
        size = np.maximum(np.maximum(abs(python), abs(r)), SMALLEST * scale_of(r))
        relative = abs(python - r) / size
    return np.where(same, 0, np.where(np.isnan(relative), np.inf, relative))


def scale_of(values: np.ndarray) -> float:
    """The typical size of an output. Not its maximum: one huge value would excuse all others."""
    sizes = abs(values[np.isfinite(values)])
    sizes = sizes[sizes > min(FLOOR * sizes.max(initial=0), TOLERANCE)]  # Not zeros in disguise.
    middle = (sizes.size - 1) // 2
    return float(np.partition(sizes, middle)[middle]) if sizes.size else 0.0


def passing_tolerance(largest_gap: float) -> float | None:
    """The power of ten that would pass, if the gaps are as small as between iterative fits."""
    return 10.0 ** math.ceil(math.log10(largest_gap)) if 0 < largest_gap < ITERATIVE_GAP else None


def tolerance_advice(tolerance: float | None) -> str:
    if tolerance is None:
        return ""
    return (
        "Every gap is tiny, as between iterative fits that stop at different points: "
        f"a tolerance of {tolerance:.0e} would pass."
    )


def show_pair(python: float, r: float) -> str:
    """Both values, with one digit more than it takes to tell them apart."""
    digits = next((d for d in range(3, 17) if f"{python:.{d}g}" != f"{r:.{d}g}"), 16) + 1
    whole = all(abs(x) < 1e15 and x == int(x) for x in (python, r))
    style = ".0f" if whole else f".{digits}g"
    in_python = "NaN" if math.isnan(python) else format(python, style)
    return f"Python gives {in_python}, R gives {'NA' if math.isnan(r) else format(r, style)}"
