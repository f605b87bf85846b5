"""Patterns in unequal values, such as a constant factor or a transpose.

A pattern is a fact about the values. It says nothing of why they differ: only an experiment on the
code can show that.
"""

import math

import numpy as np

_CHANCE = 3  # Fewer distinct round numbers than this fit many a pattern by chance.


def pattern_in(python: np.ndarray, r: np.ndarray, unequal: np.ndarray) -> str:
    """Return a phrase for the first pattern that fits every unequal pair, or "" if none does."""
    with np.errstate(all="ignore"):
        ours, theirs = python[unequal], r[unequal]
        if np.isnan(ours).all():
            return "Python has NaN where R has a number"
        if np.isnan(theirs).all():
            return "R has NA where Python has a number"
        if ours.size == 1 and r.size > 50:  # One pair among many shows no pattern.
            return ""
        if found := rearrangement(python, r):
            return found
        if not (np.isfinite(ours).all() and np.isfinite(theirs).all()):
            return ""
        return (
            _offset(ours, theirs)
            or _ratio(ours, theirs)
            or _formula(ours, theirs)
            or _lost_digits(python, r, unequal)
        )


def rearrangement(python: np.ndarray, r: np.ndarray) -> str:
    """Return a phrase for how Python has R's values in other places, or "" if it has not."""
    if np.unique(r).size < _CHANCE:
        return ""
    if r.ndim == 2 and r.shape[0] == r.shape[1] and _close(python.T, r):
        return "Python's matrix is the transpose of R's"
    ours, theirs = python.ravel(), r.ravel()
    by_columns = "a transposed fill: Python has along its rows what R has down its columns"
    if r.ndim > 1 and _close(ours, r.ravel(order="F")):
        return by_columns
    for lag in range(1, min(r.size // 2, 10)):
        for first, second, side in (ours, theirs, "later"), (theirs, ours, "earlier"):
            if np.unique(first[lag:]).size > _CHANCE and _close(first[lag:], second[:-lag]):
                return f"Python's values come {lag} place(s) {side} than R's"
    if not _close(np.sort(ours), np.sort(theirs)):
        return ""
    if _close(ours[::-1], theirs):
        return "the same values in reverse order"
    for rows in range(2, min(r.size, 1000)):
        if r.size % rows == 0 and _close(ours, theirs.reshape(rows, -1).T.ravel()):
            return by_columns
    return "the same values in another order"


def _close(one: np.ndarray | float, other: np.ndarray | float) -> bool:
    return bool(np.allclose(one, other, rtol=1e-8, atol=0, equal_nan=True))


def _explains(predicted: np.ndarray, python: np.ndarray, r: np.ndarray) -> bool:
    """Whether a formula gives Python's values, and accounts for nearly all of each gap."""
    left = abs(python - predicted)
    return _close(predicted, python) and bool((left <= 1e-4 * abs(python - r)).all())


def _is_telling(r: np.ndarray, fitted: int) -> bool:
    """Whether a formula with so many `fitted` numbers could not hold for these values by chance."""
    distinct = 1 + np.count_nonzero(np.diff(np.sort(r)) > 1e-8 * abs(r).max())
    are_round = not (r * 4 % 1).any()
    return bool(distinct >= (_CHANCE if are_round else 1 + fitted))


def _offset(python: np.ndarray, r: np.ndarray) -> str:
    offset = float(python[0] - r[0])
    holds = _is_telling(r, fitted=1) and _close(python - r, offset)
    return f"a constant offset: Python = R {offset:+.6g}" if holds else ""


def _ratio(python: np.ndarray, r: np.ndarray) -> str:
    ratio = float(python[0] / r[0])
    if not (math.isfinite(ratio) and ratio and _explains(ratio * r, python, r)):
        return ""
    if _close(ratio, -1):
        return "opposite signs"
    is_telling = _is_telling(r, fitted=0) and _is_telling(python, fitted=0)
    if is_telling and ratio > 0 and (fraction := _as_divisors(ratio)):
        return fraction
    digits = 6 + max(0, -math.floor(math.log10(abs(ratio - 1) or 1)) - 3)
    return f"a constant factor: Python = {ratio:.{digits}g} × R" if _is_telling(r, fitted=1) else ""


def _as_divisors(ratio: float) -> str:
    for power, form in (1, "{}"), (2, "sqrt({})"):
        n = 1 / (1 - min(ratio, 1 / ratio) ** power) if ratio != 1 else 0
        if 2.5 < n < 2e5 and abs(n - round(n)) < 1e-13 * n**2:
            fraction = form.format("(n-1)/n" if ratio < 1 else "n/(n-1)")
            return f"a ratio of {fraction} with n = {round(n)}"
    return ""


def _formula(python: np.ndarray, r: np.ndarray) -> str:
    if not _is_telling(r, fitted=0):
        return ""
    for predicted, phrase in (
        (r**2, "Python's values are the squares of R's"),
        (np.sqrt(r), "Python's values are the square roots of R's"),
        (1 / r, "Python's values are the reciprocals of R's"),
        (1 - r, "Python's values are 1 minus R's"),
        (np.log(r), "Python's values are the logarithms of R's"),
        (np.exp(r), "R's values are the logarithms of Python's"),
    ):
        if np.isfinite(predicted).all() and _explains(predicted, python, r):
            return phrase
    return ""


def _lost_digits(python: np.ndarray, r: np.ndarray, unequal: np.ndarray) -> str:
    ours, theirs = python[unequal], r[unequal]
    if (theirs > 0).all() and theirs.max() < 1e-6:
        if (abs(ours - theirs) < 5e-16).all() and not (ours * 2**53 % 1).any():
            return "Python's small values have no digits beyond 1e-16, as 1 - p has none"
        if (ours > theirs).all() and _is_telling(theirs, fitted=1) and _close(ours, ours[0]):
            return f"Python's small values stop at {ours[0]:.3g}, and R's go on"
    is_cut = any(np.array_equal(python, cut(r), equal_nan=True) for cut in (np.floor, np.trunc))
    if is_cut and np.unique(ours).size >= _CHANCE:
        return "Python's values are R's without their fractions"
    is_single = np.array_equal(ours.astype(np.float32), ours) and (ours * 1024 % 1).any()
    if is_single and np.allclose(ours, theirs, 1e-5, 0):
        return "Python's values have single precision (float32)"
    return ""
