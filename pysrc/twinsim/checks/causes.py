"""Naming the likely cause of a disagreement from the pattern of the values."""

import math

import numpy as np

_MAD = 1.4826  # As R's mad() rounds it.


def likely_cause(python: np.ndarray, r: np.ndarray, unequal: np.ndarray) -> str:
    """A phrase for the first pattern that fits every unequal pair, or "" if none does."""
    with np.errstate(all="ignore"):
        ours, theirs = python[unequal], r[unequal]
        if ours.size == 1 and r.size > 50:  # One pair among many shows no pattern.
            return _missing(ours, theirs)
        return (
            _missing(ours, theirs)
            or _rearranged(python, r)
            or _offset(ours, theirs)
            or _ratio(ours, theirs)
            or _transformed(ours, theirs)
        )


def _close(a: np.ndarray | float, b: np.ndarray | float) -> bool:
    return bool(np.allclose(a, b, rtol=1e-8, atol=0, equal_nan=True))


def _varied(values: np.ndarray) -> bool:
    """Whether a pattern among these values can be more than chance."""
    return not _close(values, values[0])


def _missing(python: np.ndarray, r: np.ndarray) -> str:
    if np.isnan(python).all():
        return "Python has NaN where R has a number (R's na.rm = TRUE needs np.nanmean and its kin)"
    if np.isnan(r).all():
        return "R has NA where Python has a number (pandas skips missing values, and R does not)"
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


def _offset(python: np.ndarray, r: np.ndarray) -> str:
    offsets = python - r
    if not (np.isfinite(offsets).all() and _close(offsets, offsets[0])):
        return ""
    if _close(abs(offsets[0]), 1):
        return (
            f"an offset of 1: Python = R {offsets[0]:+.0f} "
            "(R's indices start at 1; R's rgeom counts failures, NumPy's geometric counts trials)"
        )
    return f"a constant offset: Python = R {offsets[0]:+.6g}" if _varied(r) else ""


def _ratio(python: np.ndarray, r: np.ndarray) -> str:
    ratios = python / r
    ratio = float(ratios[0])
    if not (math.isfinite(ratio) and ratio and _close(ratios, ratio)):
        return ""
    if _close(ratio, -1):
        return "opposite signs"
    if min(abs(ratio - _MAD), abs(1 / ratio - _MAD)) < 1e-4:
        return f"a factor of {_MAD}, the constant that R's mad() applies and SciPy's does not"
    if abs(abs(ratio - 1) - 1.4963e-6) < 1e-9:
        return f"R's mad() rounds its constant to {_MAD}, and SciPy's scale='normal' does not"
    # One pair of counts, such as 3 and 4, has this ratio by chance.
    if ratio > 0 and (_varied(r) or r[0] != round(r[0])):
        for power, form in (1, "{}"), (2, "sqrt({})"):
            n = 1 / (1 - min(ratio, 1 / ratio) ** power) if ratio != 1 else 0
            if 2.5 < n < 2e5 and abs(n - round(n)) < 1e-13 * n**2:
                fraction = form.format("(n-1)/n" if ratio < 1 else "n/(n-1)")
                return (
                    f"a ratio of {fraction} with n = {round(n)}, as when a variance divides by n "
                    "(R's var and sd divide by n-1; NumPy's need ddof=1)"
                )
    return f"a constant factor: Python = {ratio:.6g} × R" if _varied(r) else ""


def _transformed(python: np.ndarray, r: np.ndarray) -> str:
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
    if np.array_equal(python.astype(np.float32), python) and np.allclose(python, r, 1e-5, 0):
        return "single precision (float32) in Python"
    if abs(np.append(python, r)).max() < 1e-13:
        return "rounding error, if these tiny values stand for zero; round them in both languages"
    return ""
