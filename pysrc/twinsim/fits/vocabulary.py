"""The R functions and operators of a formula. Those that summarize do so within each replicate.

An argument is a Column or a constant. A function that has the keyword `problems` is given them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from twinsim.fits import factors, splines
from twinsim.fits.algebra import orthonormal_polynomials
from twinsim.fits.columns import Column, label, logical, positions
from twinsim.fits.operands import (
    Learned,
    Matrix,
    column,
    constants,
    is_integer,
    is_missing,
    matrix,
    numbers,
    whole_number,
)
from twinsim.fits.problems import FitRefusal, Problems

_SURE_DIGITS = 15  # of a float
# On R's integers, these give integers again.
_KEEP_INTEGERS = (
    np.add,
    np.subtract,
    np.multiply,
    np.negative,
    np.positive,
    np.abs,
    np.minimum,
    np.maximum,
)


def compute(function: Callable[..., Any], *values: Any) -> Any:
    """Apply a NumPy function to columns or constants. Constants alone give a constant."""
    integer = function in _KEEP_INTEGERS and all(map(is_integer, values))
    if all(isinstance(value, int | float) for value in values):
        result = float(function(*map(float, values)))
        return int(result) if integer else result
    return Column(function(*map(numbers, values)), integer=integer)


def power(base: Any, exponent: Any) -> Any:
    if np.size(exponent) == 1 and exponent == 2:
        return base * base
    # NumPy has shortcuts for a lone exponent, which would let the block's size decide the bits.
    return np.power(*(np.array(each) for each in np.broadcast_arrays(base, exponent)))


def _as_text(given: Column) -> np.ndarray:
    source = factors.spelt_out(given)
    return np.array([*source.levels, ""])[positions(source.values, len(source.levels))]


def compare(function: Callable[..., Any], left: Any, right: Any) -> Column:
    """Compare as numbers, or as text if either side is. A missing value gives a missing one."""
    a, b = column(left), column(right)
    if {a.kind, b.kind} <= {"number", "logical"}:
        outcome = function(a.values, b.values)
    elif function in (np.equal, np.not_equal):
        outcome = function(_as_text(a), _as_text(b))
    else:
        raise FitRefusal("In a formula, text and factors can be compared only by == and !=.")
    return logical(np.where(np.isnan(a.values) | np.isnan(b.values), np.nan, outcome))


def both(left: Any, right: Any) -> Column:
    """Compute R's `&`: false if either side is, even if the other is missing."""
    a, b = (np.sign(abs(numbers(side))) for side in (left, right))
    return logical(np.where((a == 0) | (b == 0), 0, a * b))


def either(left: Any, right: Any) -> Column:
    """Compute R's `|`: true if either side is, even if the other is missing."""
    neither = both(compare(np.equal, left, 0), compare(np.equal, right, 0))
    return logical(1 - neither.values)


def sequence(first: Any, last: Any) -> list[float]:
    """Compute R's `first:last`."""
    first, last = map(float, constants([first, last]))
    start = int(first) if first.is_integer() else first
    step = 1 if last >= first else -1
    return [start + i * step for i in range(int(abs(last - first) + 1e-10) + 1)]


def among(value: Any, choices: Any) -> Column:
    """Compute R's `%in%`, which is never missing: a missing value matches an NA."""
    given = column(value)
    found = np.zeros(given.values.shape, bool)
    for choice in constants(choices):
        if is_missing(choice):
            found |= np.isnan(given.values)
        else:
            found |= compare(np.equal, given, choice).values == 1
    return logical(found)


def _combined(*values: Any) -> list[Any]:
    """Compute R's `c()`, which gives all its values the widest type among them."""
    found = [each for value in values for each in constants(value)]
    kinds = {type(each) for each in found if not is_missing(each)}
    for kind, convert in ((str, label), (float, float), (int, int)):
        if kind in kinds:
            return [each if is_missing(each) else convert(each) for each in found]
    return found


def _as_numeric(x: Any) -> Column:
    source = column(x)
    return Column(factors.level_numbers(source) if source.is_factor else numbers(source))


def _ifelse(test: Any, yes: Any, no: Any) -> Column:
    condition = numbers(test)
    values = np.where(condition != 0, numbers(yes), numbers(no))
    if condition.shape[1] < values.shape[1]:  # R would keep only the first observation's value.
        raise FitRefusal("The test of ifelse() needs a value for each observation.")
    values = np.where(np.isnan(condition), np.nan, values)
    outcomes = [column(each) for each in (yes, no) if not is_missing(each)]
    if all(each.kind == "logical" for each in outcomes):
        return logical(values)
    return Column(values, integer=all(map(is_integer, outcomes)))


def _elementwise(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make R's function from NumPy's, with R's warning where a number gives NaN."""

    def apply(x: Any, *, problems: Problems) -> Any:
        result = compute(function, x)
        made = np.isnan(numbers(result)) & ~np.isnan(numbers(x))
        problems.warn(made.any(axis=1), "NaNs produced in the formula; those rows are left out")
        return result

    return apply


def _log(x: Any, base: Any = None, *, problems: Problems) -> Any:
    natural = _elementwise(np.log)(x, problems=problems)
    return natural if base is None else compute(_log_to_base, x, base)


def _log_to_base(x: Any, base: Any) -> np.ndarray:
    """R treats the bases 2 and 10 apart, and so gives exactly 3 for 1000, as `floor` shows."""
    return np.select([base == 10, base == 2], [np.log10(x), np.log2(x)], np.log(x) / np.log(base))


def _as_integer(x: Any, *, problems: Problems) -> Column:
    whole = np.trunc(_as_numeric(x).values)
    too_large = abs(whole) >= 2**31
    problems.warn(too_large.any(axis=1), "as.integer(): values beyond 2^31 are taken as missing")
    return Column(np.where(too_large, np.nan, whole), integer=True)


def _total(values: np.ndarray) -> np.ndarray:
    """Sum in order, so that missing values at the end change no bit, and in R's precision."""
    return np.nancumsum(values, axis=1, dtype=np.longdouble)[:, -1:]


def _count(values: np.ndarray) -> np.ndarray:
    return (~np.isnan(values)).sum(axis=1, keepdims=True)


def _mean(values: np.ndarray) -> np.ndarray:
    return (_total(values) / _count(values)).astype(float)


def _refined_mean(values: np.ndarray) -> np.ndarray:
    """Compute R's `mean`, which corrects its rounding in a second pass, unlike `scale`."""
    first = _total(values) / _count(values)
    correction = _total(values - first) / _count(values)
    return np.where(np.isfinite(first), first + correction, first).astype(float)


def _root_mean_square(values: np.ndarray) -> np.ndarray:
    return np.sqrt(_total(values * values) / (_count(values) - 1)).astype(float)


def _median(values: np.ndarray) -> np.ndarray:
    rising, count = np.sort(values, axis=1), _count(values)
    low, high = (np.take_along_axis(rising, i // 2, axis=1) for i in (count - 1, count))
    return (low + high) / 2


def _summary(function: Callable[[np.ndarray], np.ndarray]) -> Callable[..., Column]:
    """Make R's function, with its `na.rm`, from one that skips missing values."""

    def apply(x: Any, *, na_rm: bool = False) -> Column:
        values = numbers(x)
        lost = np.isnan(values).any(axis=1, keepdims=True) & (not na_rm)
        return Column(np.where(lost, np.nan, function(values)))

    return apply


@dataclass
class _Scaling:
    centre: Any
    spread: Any

    def __call__(self, x: np.ndarray, problems: Problems) -> Column:
        return Column((x - self.centre) / self.spread)


def _scale(x: Any, center: Any = True, scale: Any = True, *, problems: Problems) -> Learned:
    values = numbers(x)
    centre = _mean(values) if center is True else numbers(center)  # FALSE counts as 0.
    if scale is True:
        spread = _root_mean_square(values - centre)
    else:
        spread = numbers(1 if scale is False else scale)
    if centre.shape[1] > 1 or spread.shape[1] > 1:
        raise FitRefusal("scale() takes one number as its `center`, and one as its `scale`.")
    scaling = _Scaling(centre, spread)
    return Learned(scaling(values, problems), scaling)


@dataclass
class _Polynomials:
    """The orthonormal polynomials `basis` of the `values`, which can be extended to new values."""

    values: np.ndarray
    basis: np.ndarray

    def __call__(self, x: np.ndarray, problems: Problems) -> Matrix | Column:
        """Follow their recurrence: x times each is a sum of itself and its two neighbours."""
        mean = self.values.mean(axis=1, keepdims=True)
        old = [np.full(self.values.shape, self.values.shape[1] ** -0.5), *self.basis.swapaxes(0, 1)]
        new, upper = [np.zeros((1, 1)), old[0][:, :1]], np.zeros((1, 1))
        for last, following in pairwise(old):
            raised = (self.values - mean) * last
            lower, upper = upper, np.vecdot(raised, following)[:, None]
            middle = np.vecdot(raised, last)[:, None]
            new.append(((x - mean - middle) * new[-1] - lower * new[-2]) / upper)
        return matrix(new[2:])


def _poly(x: Any, degree: Any = 1, *, raw: bool = False, problems: Problems) -> Any:
    if not isinstance(degree, int | float) or degree < 1 or degree % 1:
        raise FitRefusal("poly() takes one variable, and a whole number as its degree.")
    values = numbers(x)
    if raw:
        return matrix(power(values, k) for k in range(1, int(degree) + 1))
    problems.fail(np.isnan(values).any(axis=1), "poly() allows no missing values")
    basis, aliased = orthonormal_polynomials(values, int(degree))
    problems.fail(aliased, "poly() needs more distinct values than its degree")
    return Learned(matrix(basis.swapaxes(0, 1)), _Polynomials(values, basis))


def _round(x: Any, digits: Any = 0) -> Any:
    places = whole_number(digits, "The `digits` of round()")
    if abs(places) > _SURE_DIGITS:
        raise FitRefusal(f"round() is supported for up to {_SURE_DIGITS} digits.")
    rounded = compute(partial(_rounded, places), x)
    return rounded._replace(integer=is_integer(x)) if isinstance(rounded, Column) else rounded


def _rounded(digits: int, x: Any) -> np.ndarray:
    """Round as R does: to the closer of two floats, and to the even one if they are equally far.

    So 0.15 becomes 0.1, since it is stored as a little less. NumPy would make 0.2 of it.
    """
    if not digits:
        return np.rint(x)
    size, scale = np.abs(x), 10.0**digits
    below = np.floor(size * scale)
    down, up = below / scale, np.ceil(size * scale) / scale
    goes_down = np.where(size - down == up - size, below % 2 == 0, size - down < up - size)
    is_exact = digits + (np.frexp(size)[1] - 0.5) * np.log10(2) > _SURE_DIGITS
    return np.where(is_exact, x, np.copysign(np.where(goes_down, down, up), x))


def _divided(function: Callable[..., Any], left: Any, right: Any) -> Any:
    """Compute R's `%%` or `%/%`. Integers give an integer, which is missing for a divisor of 0."""
    result = compute(function, left, right)
    if not (is_integer(left) and is_integer(right)):
        return result
    if isinstance(result, Column):
        return Column(np.where(np.isinf(result.values), np.nan, result.values), integer=True)
    return int(result) if np.isfinite(result) else np.nan


def _quotient(x: Any, divisor: Any) -> np.ndarray:
    """Divide and round down. NumPy would make NaN of an infinite `x`, where R keeps it."""
    return np.where(np.isinf(x), np.divide(x, divisor), np.floor_divide(x, divisor))


# By their sign and their number of operands.
OPERATORS: dict[tuple[str, int], Callable[..., Any]] = {
    ("+", 1): partial(compute, np.positive),
    ("-", 1): partial(compute, np.negative),
    ("!", 1): partial(compare, np.equal, 0),
    ("+", 2): partial(compute, np.add),
    ("-", 2): partial(compute, np.subtract),
    ("*", 2): partial(compute, np.multiply),
    ("/", 2): partial(compute, np.divide),
    ("^", 2): partial(compute, power),
    ("%%", 2): partial(_divided, np.remainder),
    ("%/%", 2): partial(_divided, _quotient),
    ("==", 2): partial(compare, np.equal),
    ("!=", 2): partial(compare, np.not_equal),
    ("<", 2): partial(compare, np.less),
    ("<=", 2): partial(compare, np.less_equal),
    (">", 2): partial(compare, np.greater),
    (">=", 2): partial(compare, np.greater_equal),
    ("&", 2): both,
    ("|", 2): either,
    (":", 2): sequence,
    ("%in%", 2): among,
}
_AS_IN_NUMPY = (
    *("abs", "sign", "floor", "sqrt", "exp", "expm1", "log10", "log1p", "log2"),
    *("sin", "cos", "tan", "tanh"),
)
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _elementwise(getattr(np, name)) for name in _AS_IN_NUMPY},
    "I": lambda x: x,
    "c": _combined,
    "log": _log,
    "ceiling": _elementwise(np.ceil),
    "pmin": lambda x, y: compute(np.minimum, x, y),
    "pmax": lambda x, y: compute(np.maximum, x, y),
    "ifelse": _ifelse,
    "is.na": lambda x: logical(np.isnan(column(x).values)),
    "as.numeric": _as_numeric,
    "as.integer": _as_integer,
    "round": _round,
    "factor": factors.factor,
    "as.factor": factors.as_factor,
    "ordered": factors.ordered,
    "as.ordered": factors.as_ordered,
    "relevel": factors.relevel,
    "interaction": factors.interaction,
    "cut": factors.cut,
    "mean": _summary(_refined_mean),
    "median": _summary(_median),
    "sd": _summary(lambda values: _root_mean_square(values - _mean(values))),
    "min": _summary(lambda values: np.fmin.reduce(values, axis=1, keepdims=True)),
    "max": _summary(lambda values: np.fmax.reduce(values, axis=1, keepdims=True)),
    "scale": _scale,
    "poly": _poly,
    "ns": splines.ns,
    "bs": splines.bs,
}
