"""The R functions that a formula may call. Those that summarize do so within each replicate."""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from twinsim.errors import InputError
from twinsim.fits.algebra import orthonormal_powers
from twinsim.fits.columns import Column, Variable, label, logical, occurring
from twinsim.fits.problems import Problems


class Matrix(NamedTuple):
    """One variable with several numeric columns, which R numbers from 1."""

    columns: Variable


def column(value: Any) -> Column:
    if isinstance(value, Column):
        return value
    if isinstance(value, str):
        return Column(np.zeros((1, 1)), "text", (value,))
    if isinstance(value, Matrix | list):
        raise InputError("A formula cannot compute with the result of poly() or c().")
    values = np.full((1, 1), value, float)
    return logical(values) if isinstance(value, bool) else Column(values)


def as_variable(value: Any) -> Variable:
    return value.columns if isinstance(value, Matrix) else [column(value)]


def _numbers(value: Any) -> np.ndarray:
    return column(value).numbers("What a formula computes with")


def compute(function: Callable[..., Any], *values: Any) -> Any:
    if all(isinstance(value, int | float) for value in values):
        return float(function(*map(float, values)))
    return Column(function(*map(_numbers, values)))


def power(base: Any, exponent: Any) -> Any:
    if np.size(exponent) == 1 and exponent == 2:
        return base * base
    # NumPy has shortcuts for a lone exponent, which would let the block's size decide the bits.
    return np.power(*(np.array(each) for each in np.broadcast_arrays(base, exponent)))


def _as_text(given: Column) -> np.ndarray:
    source = factor(given) if given.kind == "number" else given
    return np.array([*source.levels, ""])[np.fmin(source.values, len(source.levels)).astype(int)]


def compare(function: Callable[..., Any], left: Any, right: Any) -> Column:
    a, b = column(left), column(right)
    if {a.kind, b.kind} <= {"number", "logical"}:
        outcome = function(a.values, b.values)
    elif function in (np.equal, np.not_equal):
        outcome = function(_as_text(a), _as_text(b))
    else:
        raise InputError("In a formula, text and factors can be compared only by == and !=.")
    return logical(np.where(np.isnan(a.values) | np.isnan(b.values), np.nan, outcome))


def both(left: Any, right: Any) -> Column:
    a, b = (np.sign(abs(_numbers(side))) for side in (left, right))
    return logical(np.where((a == 0) | (b == 0), 0, a * b))


def either(left: Any, right: Any) -> Column:
    neither = both(compare(np.equal, left, 0), compare(np.equal, right, 0))
    return logical(1 - neither.values)


def _constants(values: Any) -> list[Any]:
    values = values if isinstance(values, list) else [values]
    if not all(isinstance(value, str | int | float) for value in values):
        raise InputError('A formula needs constants here, such as 2, 1:3 or c("a", "b").')
    return values


def sequence(first: Any, last: Any) -> list[float]:
    first, last = map(float, _constants([first, last]))
    return [first + i * np.sign(last - first) for i in range(int(abs(last - first)) + 1)]


def among(value: Any, choices: Any) -> Column:
    hits = [compare(np.equal, value, choice).values == 1 for choice in _constants(choices)]
    return logical(reduce(np.logical_or, hits))


def factor(x: Any, levels: Any = None) -> Column:
    source = column(x)
    if source.kind == "number":
        numbers = np.unique(source.values[~np.isnan(source.values)])
        names = {name: i for i, name in enumerate(dict.fromkeys(map(label, numbers)))}
        codes = np.array([*(names[label(number)] for number in numbers), np.nan])
        source = Column(codes[np.searchsorted(numbers, source.values)], "text", tuple(names))
    kind: Any = "ordered" if source.kind == "ordered" else "factor"
    if levels is None:
        return source._replace(kind=kind, known=occurring(source.values, len(source.levels)))
    wanted = tuple(dict.fromkeys(map(label, _constants(levels))))
    return Column(_recoded(source, wanted), kind, wanted, np.ones((1, len(wanted)), bool))


def _recoded(source: Column, levels: tuple[str, ...]) -> np.ndarray:
    codes = [levels.index(level) if level in levels else np.nan for level in source.levels]
    return np.array([*codes, np.nan])[np.fmin(source.values, len(codes)).astype(int)]


def _as_factor(x: Any) -> Column:
    return x if column(x).is_factor else factor(x)


def _relevel(x: Any, ref: Any, *, problems: Problems) -> Column:
    source = _as_factor(x)
    if not isinstance(ref, str) or source.kind == "ordered":
        raise InputError('relevel() needs an unordered factor and a level in quotes: ref = "a".')
    assert source.known is not None
    levels = (ref, *(level for level in source.levels if level != ref))
    known = np.pad(source.known, [(0, 0), (0, 1)])
    known = known[:, [source.levels.index(v) if v in source.levels else -1 for v in levels]]
    problems.fail(~known[:, 0], f"relevel(): '{ref}' is not an existing level")
    return Column(_recoded(source, levels), "factor", levels, known)


def _as_numeric(x: Any) -> Column:
    source = column(x)
    if not source.is_factor:
        return Column(_numbers(source))
    assert source.known is not None
    positions = np.fmin(source.values, len(source.levels) - 1).astype(int)
    codes = np.take_along_axis(source.known.cumsum(axis=1), positions, axis=1)
    return Column(np.where(np.isnan(source.values), np.nan, codes))


def _ifelse(test: Any, yes: Any, no: Any) -> Column:
    condition = _numbers(test)
    values = np.where(condition != 0, _numbers(yes), _numbers(no))
    if condition.shape[1] < values.shape[1]:  # R would keep only the first observation's value.
        raise InputError("The test of ifelse() needs a value for each observation.")
    values = np.where(np.isnan(condition), np.nan, values)
    return logical(values) if column(yes).kind == column(no).kind == "logical" else Column(values)


def _elementwise(function: Callable[..., Any]) -> Callable[..., Any]:
    def apply(x: Any, *, problems: Problems) -> Any:
        result = compute(function, x)
        made = np.isnan(_numbers(result)) & ~np.isnan(_numbers(x))
        problems.warn(made.any(axis=1), "NaNs produced in the formula; those rows are left out")
        return result

    return apply


def _log(x: Any, base: Any = None, *, problems: Problems) -> Any:
    natural = _elementwise(np.log)(x, problems=problems)
    return natural if base is None else compute(lambda a, b: a / np.log(b), natural, base)


def _total(values: np.ndarray) -> np.ndarray:
    """Summed in order, so that missing values at the end change no bit, and in R's precision."""
    return np.nancumsum(values, axis=1, dtype=np.longdouble)[:, -1:]


def _count(values: np.ndarray) -> np.ndarray:
    return (~np.isnan(values)).sum(axis=1, keepdims=True)


def _mean(values: np.ndarray) -> np.ndarray:
    return (_total(values) / _count(values)).astype(float)


def _root_mean_square(values: np.ndarray) -> np.ndarray:
    return np.sqrt(_total(values * values) / (_count(values) - 1)).astype(float)


def _median(values: np.ndarray) -> np.ndarray:
    rising, count = np.sort(values, axis=1), _count(values)
    low, high = (np.take_along_axis(rising, i // 2, axis=1) for i in (count - 1, count))
    return (low + high) / 2


def _summary(function: Callable[[np.ndarray], np.ndarray]) -> Callable[..., Column]:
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
        raise InputError("poly() takes one variable, and a whole number as its degree.")
    values = _numbers(x)
    if raw:
        columns = [power(values, k) for k in range(1, int(degree) + 1)]
    else:
        problems.fail(np.isnan(values).any(axis=1), "poly() allows no missing values")
        powers, aliased = orthonormal_powers(values, int(degree))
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
    "c": lambda *values: [each for value in values for each in _constants(value)],
    "log": _log,
    "ceiling": _elementwise(np.ceil),
    "pmin": lambda x, y: compute(np.minimum, x, y),
    "pmax": lambda x, y: compute(np.maximum, x, y),
    "ifelse": _ifelse,
    "is.na": lambda x: logical(np.isnan(column(x).values)),
    "as.numeric": _as_numeric,
    "as.integer": lambda x: Column(np.trunc(_as_numeric(x).values)),
    "factor": factor,
    "as.factor": _as_factor,
    "ordered": lambda x, levels=None: factor(x, levels)._replace(kind="ordered"),
    "relevel": _relevel,
    "mean": _summary(_mean),
    "median": _summary(_median),
    "sd": _summary(lambda values: _root_mean_square(values - _mean(values))),
    "min": _summary(lambda values: np.fmin.reduce(values, axis=1, keepdims=True)),
    "max": _summary(lambda values: np.fmax.reduce(values, axis=1, keepdims=True)),
    "scale": _scale,
    "poly": _poly,
}
