"""Lining up what R returned with what Python returned, as named pairs of arrays.

Containers need not be of one kind: a named vector pairs with a dict, a list with a tuple, a data
frame with a dict of columns or a matrix. Names, where both sides have them, must agree.
"""

import dataclasses
import numbers
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from twinsim.checks.compare import FLOOR, scale_of
from twinsim.errors import InputError
from twinsim.names import python_name
from twinsim.r.codec import NamedArray

PYTHON, R = 0, 1
_LONG = 20  # An unnamed list of more items than this holds replicates, not distinct outputs.


@dataclass(frozen=True)
class Output:
    """One array from each side, of floats or of strings and None; None if that side lacks it."""

    name: str
    r: np.ndarray | None
    python: np.ndarray | None
    is_label: bool = False  # It holds a factor's levels or the names of rows.

    @property
    def fingerprint(self) -> tuple[int, ...]:
        """A hash of each side's values, to be indexed by PYTHON or R."""
        arrays = (np.zeros(0) if x is None else x for x in (self.python, self.r))
        return tuple(hash(x.tobytes() if x.dtype == float else tuple(x.flat)) for x in arrays)

    @property
    def has_text(self) -> bool:
        return any(side is not None and side.dtype != float for side in (self.r, self.python))


@dataclass(frozen=True)
class Leaf:
    values: np.ndarray
    names: tuple[str, ...] = ()  # of the last axis
    levels: tuple[str, ...] | None = None
    is_null: bool = False
    rows: tuple[str, ...] = ()  # a matrix's row names


@dataclass(frozen=True)
class Group:
    items: list["Leaf | Group"]
    names: tuple[str, ...] = ()
    rows: tuple[str, ...] | None = None  # None unless it is a data frame
    index: "Group | None" = None  # a pandas index with names, which R would hold as columns


def line_up(r_value: Any, python_value: Any) -> dict[str, Output]:
    outputs: dict[str, Output] = {}
    for output in _without_noise(list(_pairs("", tree(r_value), tree(python_value)))):
        while output.name in outputs:  # Or one would hide the other.
            output = replace(output, name=f"{output.name}'")
        outputs[output.name] = output
    return outputs


def tree(value: Any) -> Leaf | Group:
    if value is None:
        return Leaf(np.array([np.nan]), is_null=True)
    if "pandas" in sys.modules and (made := _pandas_tree(value)):
        return made
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif hasattr(value, "_asdict"):
        value = {name: x for name, x in value._asdict().items() if not name.startswith("_")}
    if isinstance(value, Mapping):
        return Group([tree(item) for item in value.values()], tuple(map(str, value)))
    if isinstance(value, list | tuple):
        if all(isinstance(item, float | int) for item in value):
            return Leaf(np.array(value, float))
        return Group([tree(item) for item in value])
    return _array_tree(value)


def _array_tree(value: Any) -> Leaf | Group:
    if isinstance(value, bytes):
        value = list(value)
    values = np.atleast_1d(np.asarray(value))
    if hasattr(value, "mask") and isinstance(value, np.ndarray):
        values = np.atleast_1d(np.array(value.tolist(), object))
    if values.dtype.names:
        return tree({name: values[name] for name in values.dtype.names})
    names, rows = (value.names, value.row_names) if isinstance(value, NamedArray) else ((), ())
    if values.dtype.kind == "c":
        return tree({"real": values.real, "imaginary": values.imag})
    if values.dtype.kind in "biuf":
        return Leaf(values.astype(float), names, rows=rows)
    items = [None if isinstance(x, float) and x != x else x for x in values.ravel().tolist()]
    present = [item for item in items if item is not None]
    if values.dtype.kind in "OUT":
        if all(isinstance(item, numbers.Real | np.bool_) for item in present):
            return Leaf(np.array(items, float).reshape(values.shape), names)
        if all(isinstance(item, str) for item in present):
            return Leaf(np.array(items, object).reshape(values.shape), names)
        if isinstance(value, np.ndarray):
            return tree(items)
    kind = type(value).__name__ if values.dtype == object else values.dtype
    raise InputError(
        f"The port returns a value of type {kind}, which cannot be compared with R's. "
        "Return numbers, strings, arrays, lists, dicts or data frames."
    )


def _pandas_tree(value: Any) -> Leaf | Group | None:
    import pandas as pd

    if value is pd.NA:
        return Leaf(np.array([np.nan]))
    if isinstance(value, pd.DataFrame):
        labelled = len(value) and value.index.inferred_type == "string"
        index = tree(value.index.to_frame(index=False)) if any(value.index.names) else None
        return Group(
            [tree(column.array) for _, column in value.items()],
            () if isinstance(value.columns, pd.RangeIndex) else tuple(map(str, value.columns)),
            tuple(value.index) if labelled else (),
            index if isinstance(index, Group) else None,
        )
    if isinstance(value, pd.Series | pd.Index):
        made = tree(value.array)
        labelled = isinstance(value, pd.Series) and value.index.inferred_type == "string"
        return replace(made, names=tuple(value.index)) if labelled else made
    if isinstance(value, pd.Categorical):
        levels = tuple(map(_label, value.categories))
        return Leaf(np.array([*levels, None], object)[value.codes], levels=levels)
    if isinstance(value, pd.api.extensions.ExtensionArray):
        plain = value.dtype.kind in "biufc" and not value.isna().any()
        return _array_tree(value.to_numpy() if plain else value.to_numpy(object, na_value=None))
    return None


def _label(level: Any) -> str:
    """A level as R would spell it."""
    if isinstance(level, bool | np.bool_):
        return str(level).upper()
    return f"{level:.15g}" if isinstance(level, float) else str(level)


def _pairs(path: str, r: Leaf | Group | None, python: Leaf | Group | None) -> Iterator[Output]:
    if r is None or python is None:
        yield Output(path, _any_array(r), _any_array(python))
        return
    if isinstance(r, Group) and isinstance(python, Group):
        r, python = _by_column(r, python), _by_column(python, r)
        if not (r.names or python.names) and max(len(r.items), len(python.items)) > _LONG:
            r, python = _gathered(r), _gathered(python)
    elif isinstance(r, Leaf) and isinstance(python, Leaf):
        if _keyed(r) and _keyed(python) and r.names != python.names:
            yield from _label_order(f"names({path or 'result'})", r.names, python.names)
            r, python = _split(r, -1), _split(python, -1)
    elif isinstance(r, Leaf) and isinstance(python, Group):
        r, python = _reconciled(r, python)
    elif isinstance(r, Group) and isinstance(python, Leaf):
        python, r = _reconciled(python, r)
    if isinstance(r, Group) and isinstance(python, Group):
        yield from _group_pairs(path, r, python)
    elif isinstance(r, Leaf) and isinstance(python, Leaf):
        yield from _leaf_pairs(path, r, python)
    else:
        yield from _pairs(path, *(x if isinstance(x, Group) else Group([x]) for x in (r, python)))


def _group_pairs(path: str, r: Group, python: Group) -> Iterator[Output]:
    if python.index and set(python.index.names) <= set(r.names) - set(python.names):
        python = Group(python.index.items + python.items, python.index.names + python.names)
    yield from _label_order(f"rownames({path or 'result'})", r.rows or (), python.rows or ())
    names = r.names or python.names
    if _keyed(r) and _keyed(python):
        ours = {
            python_name(x): (x, item) for x, item in zip(python.names, python.items, strict=True)
        }
        for name, item in zip(r.names, r.items, strict=True):
            yield from _pairs(_inside(path, name), item, ours.pop(python_name(name), (0, None))[1])
        for name, item in ours.values():
            yield from _pairs(_inside(path, name), None, item)
        return
    for at in range(max(len(r.items), len(python.items))):
        distinct = at < len(names) and names.count(names[at]) == 1
        items = (side.items[at] if at < len(side.items) else None for side in (r, python))
        yield from _pairs(_inside(path, names[at]) if distinct else f"{path}[[{at + 1}]]", *items)


def _label_order(name: str, r: tuple[str, ...], python: tuple[str, ...]) -> Iterator[Output]:
    """The order of rows, or of a Series, can be the very result, as in a ranking."""
    if r and set(r) == set(python):
        yield Output(name, np.array(r, object), np.array(python, object), is_label=True)


def _leaf_pairs(path: str, r: Leaf, python: Leaf) -> Iterator[Output]:
    if r.levels is not None and python.levels is not None:
        theirs, ours = np.array(r.levels, object), np.array(python.levels, object)
        yield Output(f"levels({path or 'result'})", theirs, ours, is_label=True)
    yield Output(path, _comparable(r, python), _comparable(python, r))


def _comparable(leaf: Leaf, other: Leaf) -> np.ndarray:
    values = leaf.values
    if leaf.is_null and (other.is_null or not other.values.size):
        return np.zeros(0)
    if values.dtype == float and other.levels is not None:  # A factor of numbers, or of logicals.
        as_type = bool if set(other.levels) <= {"TRUE", "FALSE"} else float
        values = np.array([_label(as_type(x)) if x == x else None for x in values.flat], object)
    return np.atleast_1d(values.squeeze()) if values.size else np.zeros(0)


def _inside(path: str, name: str) -> str:
    return f"{path}${name}" if path else name


def _keyed(part: Leaf | Group) -> bool:
    """Whether every item has a name of its own."""
    usable = {python_name(name) for name in part.names if name and not name.startswith("[[")}
    return 0 < len(usable) == len(part.names)


def _any_array(part: Leaf | Group | None) -> np.ndarray | None:
    if isinstance(part, Group):
        return np.zeros(len(part.items))
    return None if part is None else part.values


def _split(leaf: Leaf, axis: int) -> Group:
    parts = [Leaf(np.atleast_1d(part)) for part in np.moveaxis(leaf.values, axis, 0)]
    if axis == 0 and leaf.values.ndim > 1:
        return Group([replace(part, names=leaf.names) for part in parts], leaf.rows)
    return Group([*parts], leaf.names, leaf.rows or None)


def _reconciled(leaf: Leaf, group: Group) -> tuple[Leaf | Group, Leaf | Group]:
    """An array and a container in one form, where there is a natural one."""
    if not group.items:
        return leaf, Leaf(np.zeros(0))
    if not group.names and group.rows is None and (stacked := _stacked(group)):
        return leaf, stacked
    first = group.items[0]
    if len(group.items) == 1 and not leaf.names:
        return leaf, first
    if leaf.values.ndim == 1 and isinstance(first, Leaf) and first.values.size > 1:
        return leaf, group
    named_as_rows = bool(leaf.rows) and set(group.names) == set(leaf.rows) != set(leaf.names)
    by_columns = group.rows is not None or (bool(leaf.names) and not named_as_rows)
    return _split(leaf, -1 if by_columns or len(leaf.values) != len(group.items) else 0), group


def _stacked(group: Group) -> Leaf | None:
    parts = [x if isinstance(x, Leaf) else None if x.names else _stacked(x) for x in group.items]
    leaves = [part for part in parts if part]
    if len(leaves) < len(parts) or len({leaf.values.shape for leaf in leaves}) != 1:
        return None
    values = np.stack([leaf.values for leaf in leaves])
    values = values[:, 0] if values.shape[1:] == (1,) else values
    made = _array_tree(values)
    return made if isinstance(made, Leaf) else None


def _by_column(group: Group, other: Group) -> Group:
    """A list of records as a group of columns, if the other side is one."""
    return _transposed(group) or group if other.rows is not None and not group.names else group


def _transposed(group: Group) -> Group | None:
    records = [_split(x, -1) if isinstance(x, Leaf) and x.names else x for x in group.items]
    if len({x.names for x in records}) != 1 or not records[0].names:
        return None
    columns = [Group([*items]) for items in zip(*(x.items for x in records), strict=True)]  # type: ignore[union-attr]
    return Group([_stacked(column) or column for column in columns], records[0].names)


def _gathered(group: Group) -> Leaf | Group:
    """A long list as a few long arrays."""
    if whole := _transposed(group) or _stacked(group):
        return whole
    leaves = [item.values for item in group.items if isinstance(item, Leaf)]
    if len(leaves) < len(group.items) or not leaves or max(x.ndim for x in leaves) > 1:
        return group
    return tree({"(lengths)": [len(x) for x in leaves], "(values)": np.concatenate(leaves)})


def _without_noise(outputs: list[Output]) -> list[Output]:
    """An output such as a sum of residuals is all rounding error, and so has no scale of its own.

    It counts as zero if it is negligible beside the other outputs.
    """
    numeric = [x.r.ravel()[:1000] for x in outputs if x.r is not None and x.r.dtype == float]
    if len(numeric) < 2:
        return outputs
    floor = min(FLOOR * scale_of(np.concatenate(numeric)), 1e-10)

    def cleaned(output: Output) -> Output:
        r, python = output.r, output.python
        if r is None or python is None or r.dtype != float or python.dtype != float:
            return output
        both = np.append(r, python)
        if both.size and (abs(both) <= floor).all() and _is_rounding_error(both):
            return Output(output.name, np.zeros(r.shape), np.zeros(python.shape))
        return output

    return [cleaned(output) for output in outputs]


def _is_rounding_error(values: np.ndarray) -> bool:
    """Unlike a tiny probability, it can be negative, or has few digits before it is averaged."""
    digits = np.frexp(np.outer(values[[0, -1]], np.arange(1, 10_001)))[0] * 2**16
    return bool((values <= 0).any() or (abs(digits - digits.round()) < 1e-10).any())
