"""The values of arguments, and the changes that a check makes to them on purpose."""

import sys
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from twinsim.compare.noise import nudged
from twinsim.r.codec import Frame


class Formula(str):
    """A model formula among the arguments of a check: R gets a formula, and Python its text.

    A plain string with a `~` is usually read as one too.

    Args:
        object: The formula, as R would have it.

    Example:
        >>> from twinsim.ports import Formula, assert_port
        >>> port = lambda f: [name.strip() for name in f.split("~")]
        >>> assert_port(r_expr="all.vars(f)", python=port, args={"f": Formula("y ~ x")}).verdict
        'matches'
    """


class Computed(NamedTuple):
    """Code in one language, whose value both sides get."""

    language: str  # "r" or "py"
    code: str


def as_data(value: Any) -> Any:
    """Lists of numbers become float arrays, with NaN for None; lists of rows become matrices."""
    if isinstance(value, Mapping):
        return _with_items(value, as_data)
    if not isinstance(value, list | tuple) or isinstance(value, Computed):
        return value
    present = [item for item in value if item is not None]
    if value and all(isinstance(item, bool) for item in value):
        return np.array(value)
    if all(isinstance(item, int | float | np.number) for item in present):
        return np.array(value, float)
    if all(isinstance(item, str) for item in present):
        return np.array(value, str if len(present) == len(value) else object)
    items = [as_data(item) for item in value]
    kinds = {(x.shape, x.dtype.kind) if isinstance(x, np.ndarray) else None for x in items}
    return np.stack(items) if len(kinds) == 1 and None not in kinds else items


def _with_items(mapping: Mapping[Any, Any], change: Callable[[Any], Any]) -> dict[Any, Any]:
    """Columns that are marked as a data frame for R stay so."""
    changed = {key: change(item) for key, item in mapping.items()}
    return Frame(changed) if isinstance(mapping, Frame) else changed


def is_pandas(value: Any, *kinds: str) -> bool:
    """Without importing pandas, which takes longer than most checks."""
    pandas = sys.modules.get("pandas")
    return bool(pandas) and any(isinstance(value, getattr(pandas, kind)) for kind in kinds)


def same(one: Any, other: Any) -> bool:
    if type(one) is not type(other):
        return False
    if isinstance(one, Mapping):
        return list(one) == list(other) and all(same(one[key], other[key]) for key in one)
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(same, one, other))
    if isinstance(one, np.ndarray):
        if one.dtype != other.dtype or one.shape != other.shape:
            return False
        if one.dtype == object:
            return same(one.tolist(), other.tolist())
        return one.tobytes() == other.tobytes()
    if hasattr(one, "equals"):
        return bool(one.equals(other))
    is_plain = isinstance(one, str | int | float | np.generic)
    return not is_plain or bool(one == other or (one != one and other != other))


def with_floats(value: Any, change: Callable[[np.ndarray], np.ndarray]) -> Any:
    """A copy in which `change` has replaced every float and every array of them."""
    if isinstance(value, Mapping):
        return _with_items(value, lambda item: with_floats(item, change))
    if type(value) is list:
        return [with_floats(item, change) for item in value]
    if is_pandas(value, "DataFrame"):
        changed = value.copy()
        for at, (_, column) in enumerate(value.items()):
            changed.isetitem(at, with_floats(column, change))
        return changed
    if isinstance(value, float):
        return value if value.is_integer() else float(change(np.array([value]))[0])
    if (isinstance(value, np.ndarray) or is_pandas(value, "Series")) and value.dtype == float:
        changed = value.copy()
        if value.ndim:
            changed[:] = change(np.asarray(value))
        return changed
    return value


def floats_in(value: Any) -> list[np.ndarray]:
    found: list[np.ndarray] = []

    def note(values: np.ndarray) -> np.ndarray:
        found.append(values)
        return values

    with_floats(value, note)
    return found


def nudged_arguments(args: Mapping[str, Any], turn: int) -> dict[str, Any]:
    """Whole numbers may be counts or codes, so they are moved only if there is nothing else."""

    def is_whole(values: np.ndarray) -> bool:
        return not (values[np.isfinite(values)] % 1).any()

    only_whole = all(map(is_whole, floats_in(args)))
    return with_floats(args, lambda x: nudged(x, turn) if only_whole or not is_whole(x) else x)


def holds_columns(value: Any) -> bool:
    """Whether a dict looks as if it were meant for a data frame."""
    if not isinstance(value, Mapping) or isinstance(value, Frame) or not value:
        return False
    shapes = {x.shape if isinstance(x, np.ndarray) else () for x in value.values()}
    return len(shapes) == 1 and len(shapes.pop()) == 1
