"""The R functions that a formula may call. Those that summarize do so within each replicate.

An argument is a Column or a constant. A function that has the keyword `problems` is given them.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from twinsim.fits.algebra import orthonormal_polynomials
from twinsim.fits.columns import Column, Kind, Variable, label, logical, occurring, positions
from twinsim.fits.problems import FitRefusal, Problems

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


class Matrix(NamedTuple):
    """One variable with several numeric columns, which R numbers from 1."""

    columns: Variable


def column(value: Any) -> Column:
    """Turn a constant into a column that serves every replicate and observation."""
    if isinstance(value, Column):
        return value
    if isinstance(value, str):
        return Column(np.zeros((1, 1)), "text", (value,))
    if isinstance(value, Matrix | list):
        raise FitRefusal("A formula cannot compute with the result of poly() or c().")
    values = np.full((1, 1), value, float)
    if isinstance(value, bool):
        return logical(values)
    return Column(values, integer=isinstance(value, int))


def as_variable(value: Any) -> Variable:
    return value.columns if isinstance(value, Matrix) else [column(value)]


def _numbers(value: Any) -> np.ndarray:
    return column(value).numbers("What a formula computes with")


def compute(function: Callable[..., Any], *values: Any) -> Any:
    """Apply a NumPy function to columns or constants. Constants alone give a constant."""
    integer = function in _KEEP_INTEGERS and all(map(_is_integer, values))
    if all(isinstance(value, int | float) for value in values):
        result = float(function(*map(float, values)))
        return int(result) if integer else result
    return Column(function(*map(_numbers, values)), integer=integer)


def _is_integer(value: Any) -> bool:
    """Tell whether R would compute with this as with integers, as it does with logicals."""
    given = column(value)
    return given.integer or given.kind == "logical"


def power(base: Any, exponent: Any) -> Any:
    if np.size(exponent) == 1 and exponent == 2:
        return base * base
    # NumPy has shortcuts for a lone exponent, which would let the block's size decide the bits.
    return np.power(*(np.array(each) for each in np.broadcast_arrays(base, exponent)))


def _as_text(given: Column) -> np.ndarray:
    source = _spelt_out(given)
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
    a, b = (np.sign(abs(_numbers(side))) for side in (left, right))
    return logical(np.where((a == 0) | (b == 0), 0, a * b))


def either(left: Any, right: Any) -> Column:
    """Compute R's `|`: true if either side is, even if the other is missing."""
    neither = both(compare(np.equal, left, 0), compare(np.equal, right, 0))
    return logical(1 - neither.values)


def _constants(values: Any) -> list[Any]:
    values = values if isinstance(values, list) else [values]
    if not all(isinstance(value, str | int | float) for value in values):
        raise FitRefusal('A formula needs constants here, such as 2, 1:3 or c("a", "b").')
    return values


def sequence(first: Any, last: Any) -> list[float]:
    """Compute R's `first:last`."""
    first, last = map(float, _constants([first, last]))
    start = int(first) if first.is_integer() else first
    step = 1 if last >= first else -1
    return [start + i * step for i in range(int(abs(last - first) + 1e-10) + 1)]


def among(value: Any, choices: Any) -> Column:
    """Compute R's `%in%`, which is never missing: a missing value matches an NA."""
    given = column(value)
    found = np.zeros(given.values.shape, bool)
    for choice in _constants(choices):
        if _is_missing(choice):
            found |= np.isnan(given.values)
        else:
            found |= compare(np.equal, given, choice).values == 1
    return logical(found)


def _is_missing(constant: Any) -> bool:
    return isinstance(constant, float) and np.isnan(constant)


def _combined(*values: Any) -> list[Any]:
    """Compute R's `c()`, which gives all its values the widest type among them."""
    constants = [each for value in values for each in _constants(value)]
    kinds = {type(each) for each in constants if not _is_missing(each)}
    for kind, convert in ((str, label), (float, float), (int, int)):
        if kind in kinds:
            return [each if _is_missing(each) else convert(each) for each in constants]
    return constants


def factor(x: Any, levels: Any = None) -> Column:
    """Compute R's `factor`. Without `levels`, each replicate has those that occur in it."""
    source = column(x)
    kind: Kind = "ordered" if source.kind == "ordered" else "factor"
    if levels is None:
        texts = _spelt_out(source)
        return texts._replace(kind=kind, known=occurring(texts.values, len(texts.levels)))
    wanted = [level for level in _constants(levels) if not _is_missing(level)]
    names = tuple(map(label, wanted))
    if len(set(names)) < len(names):
        raise FitRefusal(f"A factor is given the same level twice: {', '.join(names)}.")
    if _is_integer(source) and not any(isinstance(level, str) for level in wanted):
        # R matches integers and logicals by their value, and all else by its text.
        codes = np.full(source.values.shape, np.nan)
        for code, level in enumerate(wanted):
            codes[source.values == level] = code
    else:
        codes = _recoded(_spelt_out(source), names)
    return Column(codes, kind, names, np.ones((1, len(names)), bool))


def _spelt_out(source: Column) -> Column:
    """Turn numbers into text, with the levels in rising order. Other columns have levels."""
    if source.kind != "number":
        return source
    numbers = np.unique(source.values[~np.isnan(source.values)])
    texts = [label(int(number) if source.integer else number) for number in numbers]
    # Numbers that agree in 15 digits have the same text, and so are one level.
    positions = {text: i for i, text in enumerate(dict.fromkeys(texts))}
    codes = np.array([*(positions[text] for text in texts), np.nan])
    return Column(codes[np.searchsorted(numbers, source.values)], "text", tuple(positions))


def _recoded(source: Column, levels: tuple[str, ...]) -> np.ndarray:
    """Return each value's position among other levels, or NaN if it is not among them."""
    codes = [levels.index(level) if level in levels else np.nan for level in source.levels]
    return np.array([*codes, np.nan])[positions(source.values, len(codes))]


def _as_factor(x: Any) -> Column:
    return x if column(x).is_factor else factor(x)


def _relevel(x: Any, ref: Any, *, problems: Problems) -> Column:
    source = _as_factor(x)
    if not isinstance(ref, str) or source.kind == "ordered":
        raise FitRefusal('relevel() needs an unordered factor and a level in quotes: ref = "a".')
    assert source.known is not None
    levels = (ref, *(level for level in source.levels if level != ref))
    known = np.zeros((len(source.known), len(levels)), bool)
    known[:, [levels.index(level) for level in source.levels]] = source.known
    problems.fail(~known[:, 0], f"relevel(): '{ref}' is not an existing level")
    return Column(_recoded(source, levels), "factor", levels, known)


def _as_numeric(x: Any) -> Column:
    source = column(x)
    if not source.is_factor:
        return Column(_numbers(source))
    assert source.known is not None
    # Each replicate numbers only the levels that it has.
    numbers = source.known.cumsum(axis=1)
    codes = np.take_along_axis(numbers, positions(source.values, len(source.levels) - 1), axis=1)
    return Column(np.where(np.isnan(source.values), np.nan, codes))


def _ifelse(test: Any, yes: Any, no: Any) -> Column:
    condition = _numbers(test)
    values = np.where(condition != 0, _numbers(yes), _numbers(no))
    if condition.shape[1] < values.shape[1]:  # R would keep only the first observation's value.
        raise FitRefusal("The test of ifelse() needs a value for each observation.")
    values = np.where(np.isnan(condition), np.nan, values)
    outcomes = [column(each) for each in (yes, no) if not _is_missing(each)]
    if all(each.kind == "logical" for each in outcomes):
        return logical(values)
    return Column(values, integer=all(map(_is_integer, outcomes)))


def _elementwise(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make R's function from NumPy's, with R's warning where a number gives NaN."""

    def apply(x: Any, *, problems: Problems) -> Any:
        result = compute(function, x)
        made = np.isnan(_numbers(result)) & ~np.isnan(_numbers(x))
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
        values = _numbers(x)
        lost = np.isnan(values).any(axis=1, keepdims=True) & (not na_rm)
        return Column(np.where(lost, np.nan, function(values)))

    return apply


def _scale(x: Any, center: Any = True, scale: Any = True) -> Column:
    values = _numbers(x)
    if center is not False:
        values = values - (_mean(values) if center is True else _numbers(center))
    if scale is not False:
        values = values / (_root_mean_square(values) if scale is True else _numbers(scale))
    return Column(values)


def _poly(x: Any, degree: Any = 1, *, raw: bool = False, problems: Problems) -> Matrix | Column:
    if not isinstance(degree, int | float) or degree < 1 or degree % 1:
        raise FitRefusal("poly() takes one variable, and a whole number as its degree.")
    values = _numbers(x)
    if raw:
        columns = [power(values, k) for k in range(1, int(degree) + 1)]
    else:
        problems.fail(np.isnan(values).any(axis=1), "poly() allows no missing values")
        powers, aliased = orthonormal_polynomials(values, int(degree))
        problems.fail(aliased, "poly() needs more distinct values than its degree")
        columns = list(powers.swapaxes(0, 1))
    return Matrix(list(map(Column, columns))) if degree > 1 else Column(columns[0])


_AS_IN_NUMPY = (
    *("abs", "sign", "floor", "round", "sqrt", "exp", "expm1", "log10", "log1p", "log2"),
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
    "factor": factor,
    "as.factor": _as_factor,
    "ordered": lambda x, levels=None: factor(x, levels)._replace(kind="ordered"),
    "relevel": _relevel,
    "mean": _summary(_refined_mean),
    "median": _summary(_median),
    "sd": _summary(lambda values: _root_mean_square(values - _mean(values))),
    "min": _summary(lambda values: np.fmin.reduce(values, axis=1, keepdims=True)),
    "max": _summary(lambda values: np.fmax.reduce(values, axis=1, keepdims=True)),
    "scale": _scale,
    "poly": _poly,
}
