"""Naming the likely cause of a disagreement from the pattern of the values."""

import math
from typing import NamedTuple

import numpy as np

_MAD = 1.4826  # As R's mad() rounds it.
NUMPYS_SPREADS = "var std nanvar nanstd zscore"
SPREADS, _SPREADS_IN_R = f"{NUMPYS_SPREADS} pvariance pstdev", "var sd cov scale"

_POSITIONS = (
    "argmax argmin nanargmax nanargmin argsort argwhere where nonzero flatnonzero searchsorted "
    "digitize index idxmax idxmin enumerate range arange integers randint choice permutation codes"
)


class Words(NamedTuple):
    """The names that each side's code uses. A slice counts as the word `:`."""

    python: frozenset[str]
    r: frozenset[str]

    def without_spreads(self) -> "Words":
        """For code whose variances are known to divide by n - 1."""
        return Words(self.python - set(SPREADS.split()), self.r - set(_SPREADS_IN_R.split()))


def could(words: Words | None, python: str = "", r: str = "") -> bool:
    """Whether each side uses one of the names listed for it. Unknown code might use any."""
    pairs = zip((python, r), words or (), strict=False)
    return all(not wanted or not used.isdisjoint(wanted.split()) for wanted, used in pairs)


def likely_cause(
    python: np.ndarray, r: np.ndarray, unequal: np.ndarray, words: Words | None = None
) -> str:
    """A phrase for the first pattern that fits every unequal pair, or "" if none does."""
    with np.errstate(all="ignore"):
        ours, theirs = python[unequal], r[unequal]
        if ours.size == 1 and r.size > 50:  # One pair among many shows no pattern.
            return _missing(ours, theirs, words)
        return (
            _missing(ours, theirs, words)
            or _rearranged(python, r)
            or _offset(ours, theirs, words)
            or _ratio(ours, theirs, words)
            or _transformed(ours, theirs)
        )


def _close(a: np.ndarray | float, b: np.ndarray | float) -> bool:
    return bool(np.allclose(a, b, rtol=1e-8, atol=0, equal_nan=True))


def _varied(values: np.ndarray) -> bool:
    """Whether a pattern among these values can be more than chance."""
    return not _close(values, values[0])


def _missing(python: np.ndarray, r: np.ndarray, words: Words | None) -> str:
    if np.isnan(python).all():
        why = " (R's na.rm = TRUE needs np.nanmean and its kin)" * could(words, r="na.rm")
        return f"Python has NaN where R has a number{why}"
    if np.isnan(r).all():
        in_pandas = could(words, "pd pandas Series DataFrame")
        why = " (pandas skips missing values, and R does not)" * in_pandas
        return f"R has NA where Python has a number{why}"
    return ""


def _rearranged(python: np.ndarray, r: np.ndarray) -> str:
    if np.unique(r).size < 3:
        return ""
    if r.ndim == 2 and r.shape[0] == r.shape[1] and _close(python.T, r):
        return "a transpose (R fills a matrix by columns, NumPy by rows)"
    if r.ndim > 1 and _close(python.ravel(), r.ravel(order="F")):
        return "a transposed fill (R fills a matrix by columns, NumPy by rows unless order='F')"
    ours, theirs = python.ravel(), r.ravel()
    for lag in range(1, min(r.size // 2, 10)):
        for a, b, side in (ours, theirs, "later"), (theirs, ours, "earlier"):
            if np.unique(a[lag:]).size >= 4 and _close(a[lag:], b[:-lag]):
                return f"a shifted index: Python's values come {lag} place(s) {side} than R's"
    if _close(np.sort(ours), np.sort(theirs)):
        if _close(ours[::-1], theirs):
            return "the same values in reverse order"
        for rows in (k for k in range(2, min(r.size, 1000)) if r.size % k == 0):
            if _close(ours, theirs.reshape(rows, -1).T.ravel()):
                return "a transposed fill (R goes through a matrix by columns, NumPy by rows)"
        return "the same values in another order"
    return ""


def _offset(python: np.ndarray, r: np.ndarray, words: Words | None) -> str:
    offsets = python - r
    if not (np.isfinite(offsets).all() and _close(offsets, offsets[0])):
        return ""
    if _close(abs(offsets[0]), 1):
        offset = f"an offset of 1: Python = R {offsets[0]:+.0f}"
        if offsets[0] < 0 and could(words, _POSITIONS):
            return f"{offset} (R's indices start at 1)"
        if offsets[0] > 0 and could(words, "geometric geom"):
            return f"{offset} (R's rgeom counts failures, NumPy's geometric counts trials)"
        if _varied(r):
            return offset
    return f"a constant offset: Python = R {offsets[0]:+.6g}" if _varied(r) else ""


def _ratio(python: np.ndarray, r: np.ndarray, words: Words | None) -> str:
    ratios = python / r
    ratio = float(ratios[0])
    if not (math.isfinite(ratio) and ratio and _close(ratios, ratio)):
        return ""
    if _close(ratio, -1):
        return "opposite signs"
    if could(words, r="mad"):
        if min(abs(ratio - _MAD), abs(1 / ratio - _MAD)) < 1e-4:
            return f"a factor of {_MAD}, the constant that R's mad() applies and SciPy's does not"
        if abs(abs(ratio - 1) - 1.4963e-6) < 1e-9:
            return f"R's mad() rounds its constant to {_MAD}, and SciPy's scale='normal' does not"
    # One pair of counts, such as 3 and 4, has this ratio by chance.
    found = _divisors(ratio) if ratio > 0 and (_varied(r) or r[0] != round(r[0])) else ""
    if found and (could(words, SPREADS) or could(words, r=_SPREADS_IN_R)):
        mend = "; NumPy's need ddof=1" * could(words, SPREADS)
        return f"{found}, as when a variance divides by n (R's var and sd divide by n-1{mend})"
    return f"a constant factor: Python = {ratio:.6g} × R" if _varied(r) else ""


def _divisors(ratio: float) -> str:
    for power, form in (1, "{}"), (2, "sqrt({})"):
        n = 1 / (1 - min(ratio, 1 / ratio) ** power) if ratio != 1 else 0
        if 2.5 < n < 2e5 and abs(n - round(n)) < 1e-13 * n**2:
            fraction = form.format("(n-1)/n" if ratio < 1 else "n/(n-1)")
            return f"a ratio of {fraction} with n = {round(n)}"
    return ""


def _transformed(python: np.ndarray, r: np.ndarray) -> str:
    if (r > 0).all() and r.max() < 1e-6:
        if (abs(python - r) < 5e-16).all() and not (python * 2**53 % 1).any():
            return "a tail probability taken as 1 minus the other tail, which loses its digits"
        if (python > r).all() and _varied(r) and not _varied(python):
            return f"Python's small values stop at {python[0]:.3g}, and R's go on"
    if not np.isfinite(r).all() or (not _varied(r) and r[0] == round(r[0])):
        return ""  # One pair of counts, such as 2 and 4, fits a formula by chance.
    for expected, cause in (
        (r**2, "Python's values are the squares of R's (a variance for an sd?)"),
        (np.sqrt(r), "Python's values are the square roots of R's (an sd for a variance?)"),
        (1 / r, "Python's values are the reciprocals of R's (a rate for a scale?)"),
        (1 - r, "Python's values are 1 minus R's (the other tail?)"),
        (np.log(r), "Python's values are the logarithms of R's"),
        (np.exp(r), "R's values are the logarithms of Python's"),
    ):
        if np.isfinite(expected).all() and _close(python, expected):
            return cause
    if python.any() and any(np.array_equal(python, cut(r)) for cut in (np.floor, np.trunc)):
        return "Python's values are R's cut to whole numbers (an integer array, or //)"
    single = np.array_equal(python.astype(np.float32), python) and (python * 1024 % 1).any()
    if single and np.allclose(python, r, 1e-5, 0):
        return "single precision (float32) in Python"
    return ""
