"""One form for whatever either language returns: a tree with arrays as its leaves."""

import dataclasses
import datetime
import numbers
import sys
from collections import deque
from collections.abc import Iterator, Mapping, MappingView
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from twinsim.ports.arguments.data import same
from twinsim.r.codec import NamedArray

CODE = "code"
_EPOCH, _DAY = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC), 86_400


@dataclass(frozen=True)
class Leaf:
    """An array of floats, or of strings and None."""

    values: np.ndarray
    names: tuple[str, ...] = ()  # of the last axis
    levels: tuple[str, ...] | None = None
    is_null: bool = False
    rows: tuple[str, ...] = ()  # a matrix's row names
    attributes: Mapping[str, "Tree"] = field(default_factory=dict)  # R's, beyond names and shape
    numbered: str = ""  # "keys" or "positions", if the names are the numbers of a pandas index
    frame: "Group | None" = None  # a Series with a named index, as the data frame that R would make
    is_set: bool = False  # Its values are sorted, having no order of their own.


@dataclass(frozen=True)
class Group:
    items: list["Tree"]
    names: tuple[str, ...] = ()
    rows: tuple[str, ...] | None = None  # None unless it is a data frame
    index: "Group | None" = None  # a pandas index with names, which R would hold as columns
    attributes: Mapping[str, "Tree"] = field(default_factory=dict)
    numbered: str = ""  # as for a leaf, but of the rows
    is_test: bool = False  # R's class `htest`


@dataclass(frozen=True)
class Opaque:
    """Code, or an object whose fields are read only when R's names ask for them."""

    kind: str
    value: Any = None


Tree = Leaf | Group | Opaque


def tree(value: Any) -> Tree:
    if value is None:
        return Leaf(np.array([np.nan]), is_null=True)
    if isinstance(value, float | int):
        return Leaf(np.array([value], float))
    if isinstance(value, set | frozenset):
        return _set_tree(value)
    if isinstance(value, datetime.date):
        return Leaf(_as_r_times([value]))
    if isinstance(value, np.ndarray | np.generic | str | bytes | numbers.Number | range):
        return _array_tree(value)
    if "pandas" in sys.modules and (made := _pandas_tree(value)):
        return made
    if is_library_result(value):
        return Opaque(type(value).__name__, value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif hasattr(value, "_asdict"):
        value = {name: x for name, x in value._asdict().items() if not name.startswith("_")}
    if isinstance(value, Mapping):
        return _mapping_tree(value)
    if isinstance(value, list | tuple | deque | MappingView):
        value = list(value)  # type: ignore[arg-type]
        if value and all(isinstance(item, datetime.date) for item in value):
            return Leaf(_as_r_times(value))
        if all(isinstance(item, float | int) for item in value):
            return Leaf(np.array(value, float))
        return Group([tree(item) for item in value])
    if hasattr(value, "__array__") or hasattr(value, "toarray"):
        return _array_tree(value)
    has_fields = hasattr(value, "__dict__") or hasattr(value, "__slots__")
    if callable(value) and hasattr(value, "__name__"):
        return Opaque(CODE)
    return Opaque(type(value).__name__, value if has_fields else None)


def _set_tree(value: set[Any] | frozenset[Any]) -> Tree:
    made = _array_tree(np.array(list(value), object))
    if not isinstance(made, Leaf) or made.values.ndim > 1 or None in value:
        return Opaque("set of such items")
    return replace(made, values=np.sort(made.values), is_set=True)


def _as_r_times(items: list[Any]) -> np.ndarray:
    """As R holds them: dates in days since 1970, and times in seconds, by default those of UTC."""

    def seconds(item: Any) -> float:
        if item is None or item != item:
            return np.nan
        if not isinstance(item, datetime.datetime):
            item = datetime.datetime.combine(item, datetime.time())
        return (item.replace(tzinfo=item.tzinfo or datetime.UTC) - _EPOCH).total_seconds()

    found = np.array([seconds(item) for item in items])
    return found if (found % _DAY > 0).any() else found / _DAY


def is_library_result(value: Any) -> bool:
    from_library = type(value).__module__.startswith(("scipy.", "statsmodels."))
    return from_library and not hasattr(value, "toarray")


def _mapping_tree(value: Mapping[Any, Any]) -> Tree:
    """rsrc/bridge/annotated.R makes the two special forms."""
    if ".twinsim_code" in value:
        return Opaque(CODE)
    if ".twinsim_value" in value:
        made = tree(value[".twinsim_value"])
        if isinstance(made, Opaque):
            return made
        attributes = {name: tree(x) for name, x in (value["attributes"] or {}).items()}
        if isinstance(made, Group):
            made = replace(made, is_test=value["kind"] == "htest")
        return replace(made, attributes=attributes)
    return Group([tree(item) for item in value.values()], tuple(map(as_label, value)))


def _array_tree(value: Any) -> Tree:
    if isinstance(value, bytes):
        value = list(value)
    if hasattr(value, "toarray"):
        value = value.toarray()
    values = np.atleast_1d(np.asarray(value))
    if hasattr(value, "mask") and isinstance(value, np.ndarray):
        values = np.atleast_1d(np.array(value.tolist(), object))
    if values.dtype.names:
        return tree({name: values[name] for name in values.dtype.names})
    names, rows = (value.names, value.row_names) if isinstance(value, NamedArray) else ((), ())
    if values.dtype.kind == "M":
        values = values.astype("datetime64[us]").astype(object)
    if values.dtype.kind == "c":
        return tree({"real": values.real, "imaginary": values.imag})
    if values.dtype.kind in "biuf":
        return Leaf(values.astype(float), names, rows=rows)
    items = [None if isinstance(x, float) and x != x else x for x in values.ravel().tolist()]
    kinds = set(map(type, items)) - {type(None)}
    if values.dtype.kind in "OUT":
        if all(issubclass(kind, numbers.Real | np.bool_) for kind in kinds):
            return Leaf(np.array(items, float).reshape(values.shape), names, rows=rows)
        if all(issubclass(kind, str) for kind in kinds):
            return Leaf(np.array(items, object).reshape(values.shape), names, rows=rows)
        if all(issubclass(kind, datetime.date) for kind in kinds):
            return Leaf(_as_r_times(items).reshape(values.shape))
        if isinstance(value, np.ndarray):
            return tree(items)
    kind = type(value).__name__ if values.dtype == object else values.dtype
    return Opaque(str(kind))


def _pandas_tree(value: Any) -> Tree | None:
    import pandas as pd

    if value is pd.NA:
        return Leaf(np.array([np.nan]))
    if isinstance(value, pd.DataFrame):
        index = tree(value.index.to_frame(index=False)) if any(value.index.names) else None
        rows, numbered = _index_labels(value.index, counts=False)
        return Group(
            [tree(column.array) for _, column in value.items()],
            _index_labels(value.columns, counts=False)[0],
            rows,
            index if isinstance(index, Group) else None,
            numbered=numbered,
        )
    if isinstance(value, pd.Series):
        made = tree(value.array)
        names, numbered = _index_labels(value.index, value.name in ("count", "proportion"))
        if not isinstance(made, Leaf):
            return replace(made, names=names) if isinstance(made, Group) else made
        frame = tree(value.to_frame()) if any(value.index.names) and value.name else None
        frame = frame if isinstance(frame, Group) else None
        return replace(made, names=names, numbered=numbered, frame=frame)
    if isinstance(value, pd.Index):
        return tree(value.array)
    if isinstance(value, pd.Categorical):
        levels = tuple(map(as_label, value.categories))
        return Leaf(np.array([*levels, None], object)[value.codes], levels=levels)
    if isinstance(value, pd.api.extensions.ExtensionArray):
        plain = value.dtype.kind in "biufc" and not value.isna().any()
        return _array_tree(value.to_numpy() if plain else value.to_numpy(object, na_value=None))
    return None


def _index_labels(index: Any, counts: bool) -> tuple[tuple[str, ...], str]:
    """Integers are labels if they are values of the data, and otherwise just rows' positions."""
    keys = counts or index.name is not None
    if index.nlevels > 1 or (type(index).__name__ == "RangeIndex" and not keys):
        return (), ""
    labels = tuple(map(as_label, index))
    if index.dtype.kind not in "iuf":
        return labels, ""
    return labels, "keys" if keys or index.dtype.kind == "f" else "positions"


def as_label(value: Any) -> str:
    """A level or a name as R would spell it."""
    if isinstance(value, bool | np.bool_):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}" if value == value else "NA"
    if type(value).__name__ == "Interval":
        ends = "(["[value.closed_left], ")]"[value.closed_right]
        text = f"{ends[0]}{float(value.left):.3g},{float(value.right):.3g}{ends[1]}"
        return text.replace("inf", "Inf")
    return str(value)


def leaves(part: Tree) -> Iterator[Leaf]:
    if isinstance(part, Leaf):
        yield part
    elif isinstance(part, Group):
        for item in part.items:
            yield from leaves(item)


def are_same(one: Tree, other: Tree) -> bool:
    """Whether two results hold the very same arrays."""
    return same([leaf.values for leaf in leaves(one)], [leaf.values for leaf in leaves(other)])


def with_values(part: Tree, values: Iterator[np.ndarray]) -> Tree:
    """The same tree with other arrays, given in the order of `leaves`."""
    if isinstance(part, Group):
        return replace(part, items=[with_values(item, values) for item in part.items])
    return replace(part, values=next(values)) if isinstance(part, Leaf) else part
