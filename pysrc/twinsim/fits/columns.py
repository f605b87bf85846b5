"""A user's data as R would see them: numbers, logicals, text and factors."""

import unicodedata
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from twinsim.errors import InputError

Kind = Literal["number", "logical", "text", "factor", "ordered"]
_BEFORE_DIGITS = "\t\n _-,;:!?.'\"()[]{}@*/\\&#%`^+±<=>|~≤≥$"


class Column(NamedTuple):
    """`values` is replicates by observations, where either axis may be 1, with NaN if missing.

    Unless they are numbers, the values are positions in `levels`, which serves the whole block.
    `known` says which of those a factor has in each replicate, whether they occur or not.
    `integer` marks R's integers, which differ from doubles as text: 100000 against 1e+05.
    """

    values: np.ndarray
    kind: Kind = "number"
    levels: tuple[str, ...] = ()
    known: np.ndarray | None = None
    integer: bool = False

    def numbers(self, what: str) -> np.ndarray:
        if self.kind not in ("number", "logical"):
            raise InputError(f"{what} must be numeric or logical, but is text or a factor.")
        return self.values

    @property
    def is_factor(self) -> bool:
        return self.kind in ("factor", "ordered")


Variable = list[Column]  # of a formula: one column, or the several numeric ones of poly()


def logical(values: np.ndarray) -> Column:
    return Column(np.asarray(values, float), "logical", ("FALSE", "TRUE"), np.ones((1, 2), bool))


def label(value: Any) -> str:
    """Write a level or a constant as R does: 2 for 2.0, and 1e+05 for 100000.0.

    Anything but a float or a logical, such as an interval from `pd.cut`, keeps Python's spelling.
    """
    if isinstance(value, bool | np.bool_):
        return str(value).upper()
    if not isinstance(value, float | np.floating):
        return str(value)
    if np.isinf(value):
        return "Inf" if value > 0 else "-Inf"
    rounded = float(f"{value:.15g}") + 0.0
    fixed = np.format_float_positional(rounded, trim="-")
    return min(fixed, np.format_float_scientific(rounded, trim="-"), key=len)


def lookup(data: Any, name: str) -> Any:
    """A column, as it is stored. Having pandas make a Series takes a tenth of a fit's time."""
    if hasattr(type(data), "_get_column_array") and type(at := data.columns.get_loc(name)) is int:
        return data._get_column_array(at)
    found = data[name]
    if hasattr(data, "columns") and found.ndim > 1:
        raise InputError(f"The data have several columns named `{name}`. Rename all but one.")
    return found


def read(given: Any, name: str) -> Column:
    """One value for each observation, or a row of them for each replicate.

    A Categorical has one axis. With two, a factor names its `levels` in its dtype's metadata.
    """
    dtype = getattr(given, "dtype", None)
    if (categories := getattr(dtype, "categories", None)) is not None:
        codes = getattr(given, "array", given).codes[None]
        return _declared(codes, categories.tolist(), dtype.ordered)  # type: ignore[union-attr]
    array = _as_array(given, name)
    hidden = np.ma.getmaskarray(given) if isinstance(given, np.ma.MaskedArray) else None
    if declared := array.dtype.metadata:
        codes, found = _distinct(array, hidden)
        levels = list(declared.get("levels", ()))
        if levels and set(found) <= set(levels):  # Arithmetic may have carried the metadata along.
            positions = np.array([*map(levels.index, found), -1])
            return _declared(positions[codes], levels, declared.get("ordered", False))
    if array.dtype.kind in "biuf":
        values = np.ascontiguousarray(array, float)
        values = values if hidden is None else np.where(hidden, np.nan, values)
        if array.dtype.kind == "b":
            return logical(values)
        # A pandas column of integers with missing values has just become floats.
        return Column(values, integer=getattr(dtype, "kind", array.dtype.kind) in "iu")
    codes, found = _distinct(array, hidden)
    if all(isinstance(value, str) for value in found):
        levels = sorted(found, key=_alphabetical)
        position = {level: i for i, level in enumerate(levels)}
        values = np.array([*map(position.get, found), np.nan])[codes]
        return Column(values, "text", tuple(map(str, levels)))
    if array.dtype.kind != "O" or not all(
        isinstance(v, int | float | np.number | np.bool_) for v in found
    ):
        raise InputError(f"`{name}` must hold either numbers, logicals or text.")
    values = np.array([*found, np.nan], float)[codes]
    if all(isinstance(value, bool | np.bool_) for value in found):
        return logical(values)
    return Column(values, integer=all(isinstance(value, int | np.integer) for value in found))


def _alphabetical(text: str) -> tuple[Any, ...]:
    """R sorts by Unicode's collation: by letters, then accents, then small letters first."""
    plain = unicodedata.normalize("NFD", text.casefold())
    letters = [c for c in plain if not unicodedata.combining(c)]
    places = [_BEFORE_DIGITS.find(c) if c in _BEFORE_DIGITS else 100 + ord(c) for c in letters]
    return places, plain, text.swapcase()


def _as_array(given: Any, name: str) -> np.ndarray:
    try:
        array = np.asarray(given)
        if isinstance(given, list | tuple) and array.dtype.kind == "U":
            array = np.asarray(given, object)  # Otherwise a NaN among text would become "nan".
    except ValueError:
        raise InputError(
            f"The replicates of `{name}` differ in length. Fill up the shorter ones with NaN."
        ) from None
    if array.ndim not in (1, 2):
        raise InputError(
            f"`{name}` has the shape {array.shape}. It needs a value for each observation, or a "
            "row of them for each replicate."
        )
    return array if array.ndim == 2 else array[None]


def _distinct(array: np.ndarray, hidden: np.ndarray | None) -> tuple[np.ndarray, list[Any]]:
    """The distinct values, and the position of each value among them: -1 if it is missing."""
    from pandas import factorize  # Data without text need not wait for pandas to load.

    # A design that all replicates share is common, and comparing text is quicker than hashing it.
    shared = array.dtype.kind == "U" and (array == array[:1]).all()
    source = array[:1] if shared else array
    codes, found = factorize(source.ravel())
    codes = np.broadcast_to(codes.reshape(source.shape), array.shape)
    return (codes if hidden is None else np.where(hidden, -1, codes)).copy(), list(found)


def _declared(codes: np.ndarray, levels: Sequence[Any], ordered: bool) -> Column:
    values, known = np.where(codes < 0, np.nan, codes), np.ones((1, len(levels)), bool)
    return Column(values, "ordered" if ordered else "factor", tuple(map(label, levels)), known)


def occurring(values: np.ndarray, count: int) -> np.ndarray:
    """For each replicate, which of `count` levels occur."""
    found = np.zeros((len(values), count + 1), bool)
    found[np.arange(len(values))[:, None], np.fmin(values, count).astype(np.intp)] = True
    return found[:, :count]


def ranks(values: np.ndarray) -> np.ndarray:
    """Numbers the distinct values of each replicate from 0 upwards. NaN stays NaN."""
    if len(values) > 1 and (values == values[0]).all():
        return np.repeat(ranks(values[:1]), len(values), axis=0)
    rows, order = np.arange(len(values))[:, None], values.argsort(axis=1)
    rising, result = values[rows, order], np.zeros(values.shape)
    result[rows, order[:, 1:]] = (rising[:, 1:] > rising[:, :-1]).cumsum(axis=1)
    return np.where(np.isnan(values), np.nan, result)
