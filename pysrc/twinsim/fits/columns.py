"""A user's data as R would see them: numbers, logicals, text and factors."""

import unicodedata
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from twinsim.fits.problems import FitRefusal

Kind = Literal["number", "logical", "text", "factor", "ordered"]
# The signs that Unicode's collation puts before digits and letters, in its order.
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
        """Return the values, or refuse text and factors. `what` starts the message."""
        if self.kind not in ("number", "logical"):
            raise FitRefusal(f"{what} must be numeric or logical, but is text or a factor.")
        return self.values

    @property
    def is_factor(self) -> bool:
        return self.kind in ("factor", "ordered")


Variable = list[Column]  # of a formula: one column, or the several numeric ones of a basis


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
    """Return a column of the user's data frame or dict."""
    found = data[name]
    if hasattr(data, "columns") and np.ndim(found) > 1:
        raise FitRefusal(f"The data have several columns named `{name}`. Rename all but one.")
    return found


def read(given: Any, name: str) -> Column:
    """Read one value for each observation, or a row of them for each replicate.

    A Categorical has one axis. With two, a factor names its `levels` in its dtype's metadata.
    """
    dtype: Any = getattr(given, "dtype", None)
    if hasattr(dtype, "categories"):
        categorical = getattr(given, "array", given)  # A Series holds one.
        return _factor(categorical.codes[None], dtype.categories.tolist(), dtype.ordered)
    array = _as_array(given, name)
    masked = np.ma.getmaskarray(given) if isinstance(given, np.ma.MaskedArray) else None
    if array.dtype.metadata and (factor := _declared_factor(array, masked)):
        return factor
    if array.dtype.kind not in "biuf":
        return _read_objects(array, masked, name)
    # This is a copy, since the user may change the data before asking the fit for its residuals.
    values = np.array(array, float, order="C")
    if masked is not None:
        values = np.where(masked, np.nan, values)
    if array.dtype.kind == "b":
        return logical(values)
    # A pandas column of integers with missing values has just become floats.
    return Column(values, integer=getattr(dtype, "kind", array.dtype.kind) in "iu")


def as_block(given: Any, name: str) -> np.ndarray:
    """Return a column as a NumPy array with a row for each replicate, which `read` reads alike.

    The array may have further axes.
    """
    dtype: Any = getattr(given, "dtype", None)
    if hasattr(dtype, "categories"):
        levels = dtype.categories.tolist()
        declared = np.dtype(object, metadata={"levels": levels, "ordered": dtype.ordered})
        return np.array([*levels, None], declared)[getattr(given, "array", given).codes[None]]
    if isinstance(given, np.ndarray) and given.ndim:
        return given if given.ndim > 1 else given[None]
    if dtype is not None and not isinstance(dtype, np.dtype) and dtype.kind in "iu":
        given = np.asarray(given, object)  # pandas would turn integers with a gap into floats.
    return _as_array(given, name)


def _declared_factor(array: np.ndarray, masked: np.ndarray | None) -> Column | None:
    """Return the factor that the dtype declares, unless arithmetic carried its metadata along."""
    declared: Any = array.dtype.metadata or {}
    levels = list(declared.get("levels", ()))
    codes, found = _distinct(array, masked)
    if not levels or not set(found) <= set(levels):
        return None
    places = np.array([*map(levels.index, found), -1])
    return _factor(places[codes], levels, declared.get("ordered", False))


def _read_objects(array: np.ndarray, masked: np.ndarray | None, name: str) -> Column:
    """Read text, or Python's numbers or booleans, among which None or NaN may be."""
    codes, found = _distinct(array, masked)
    if all(isinstance(value, str) for value in found):
        levels = sorted(found, key=_alphabetical)
        position = {level: i for i, level in enumerate(levels)}
        values = np.array([*map(position.get, found), np.nan])[codes]
        return Column(values, "text", tuple(map(str, levels)))
    are_numbers = all(isinstance(value, int | float | np.number | np.bool_) for value in found)
    if array.dtype.kind != "O" or not are_numbers:
        raise FitRefusal(f"`{name}` must hold either numbers, logicals or text.")
    values = np.array([*found, np.nan], float)[codes]
    if all(isinstance(value, bool | np.bool_) for value in found):
        return logical(values)
    return Column(values, integer=all(isinstance(value, int | np.integer) for value in found))


def _alphabetical(text: str) -> tuple[Any, ...]:
    """Return a key that sorts as R does: by letters, then accents, then small letters first."""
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
        raise FitRefusal(
            f"The replicates of `{name}` differ in length. Fill up the shorter ones with NaN."
        ) from None
    if array.ndim not in (1, 2):
        raise FitRefusal(
            f"`{name}` has the shape {array.shape}. It needs a value for each observation, or a "
            "row of them for each replicate."
        )
    return array if array.ndim == 2 else array[None]


def _distinct(array: np.ndarray, masked: np.ndarray | None) -> tuple[np.ndarray, list[Any]]:
    """Return each value's position among the distinct values, or -1 if missing, and those."""
    from pandas import factorize  # Data without text need not wait for pandas to load.

    # A design that all replicates share is common, and comparing text is quicker than hashing it.
    shared = array.dtype.kind == "U" and (array == array[:1]).all()
    source = array[:1] if shared else array
    codes, found = factorize(source.ravel())
    codes = np.broadcast_to(codes.reshape(source.shape), array.shape)
    return codes.copy() if masked is None else np.where(masked, -1, codes), list(found)


def _factor(codes: np.ndarray, levels: Sequence[Any], ordered: bool) -> Column:
    values, known = np.where(codes < 0, np.nan, codes), np.ones((1, len(levels)), bool)
    return Column(values, "ordered" if ordered else "factor", tuple(map(label, levels)), known)


def positions(values: np.ndarray, if_missing: int) -> np.ndarray:
    """Return a factor's values as indices. `if_missing` must not be below any of them."""
    return np.fmin(values, if_missing).astype(np.intp)


def occurring(values: np.ndarray, count: int) -> np.ndarray:
    """Mark, for each replicate, which of `count` levels occur."""
    found = np.zeros((len(values), count + 1), bool)  # The last column takes the missing values.
    found[np.arange(len(values))[:, None], positions(values, if_missing=count)] = True
    return found[:, :count]


def joint_ranks(columns: Sequence[np.ndarray]) -> np.ndarray:
    """Number the distinct combinations of several columns' values, as `ranks` does for one."""
    joint = ranks(columns[0])
    for values in columns[1:]:
        # No rank reaches the number of observations, so each combination gets its own number.
        joint = ranks(joint * values.shape[1] + ranks(values))
    return joint


def ranks(values: np.ndarray) -> np.ndarray:
    """Number the distinct values of each replicate from 0 upwards. NaN stays NaN."""
    if len(values) > 1 and (values == values[0]).all():
        return np.repeat(ranks(values[:1]), len(values), axis=0)
    rows, order = np.arange(len(values))[:, None], values.argsort(axis=1)
    rising, result = values[rows, order], np.zeros(values.shape)
    result[rows, order[:, 1:]] = (rising[:, 1:] > rising[:, :-1]).cumsum(axis=1)
    return np.where(np.isnan(values), np.nan, result)
