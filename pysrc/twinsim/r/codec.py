"""Values between Python and R.

| Python | R |
| --- | --- |
| None | NULL |
| bool, int, float, complex, str | a vector of length 1 with no `dim` and no names |
| ndarray | a vector, matrix or array: `a[i, j]` is `a[i + 1, j + 1]` |
| NamedArray | a vector with names, of any length; a matrix with row or column names |
| list (or tuple) | an unnamed list |
| dict | a named list; an empty or repeated name at position 2 becomes `[[2]]` |
| DataFrame | data.frame; only an index of strings crosses, as row names |
| Frame | data.frame; this goes to R only |
| Categorical | factor, with its levels in order, ordered or not |
| bytes | raw |

Python's integers become doubles, like R's own literals, so they cannot overflow at 2^31. NaN
becomes NA; NA and NaN become NaN, which makes an integer or logical vector a float array. Strings
arrive in object arrays, with None for NA. A Path becomes its absolute path, and a Series its
values. Other R classes lose their attributes; functions, environments and formulas arrive as text.
"""

import math
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from twinsim.errors import InputError
from twinsim.r import wire
from twinsim.r.wire import Node

_NA_REAL = np.uint64(0x7FF80000000007A2).view(np.float64)


class NamedArray(np.ndarray):
    """An array whose last axis has `names`, or a matrix with `row_names`, or both.

    Slices and results of arithmetic have none.
    """

    names: tuple[str, ...] = ()
    row_names: tuple[str, ...] = ()

    @classmethod
    def of(cls, values: Any, names: Sequence[str], row_names: Sequence[str] = ()) -> "NamedArray":
        named = np.asarray(values).view(cls)
        named.names, named.row_names = tuple(names), tuple(row_names)
        return named

    def __reduce__(self) -> tuple[Any, ...]:
        return NamedArray.of, (np.asarray(self), self.names, self.row_names)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else np.asarray(array)


class Frame(dict[Any, Any]):
    """Columns with one length, which reach R as a data frame. A column may be a matrix."""


def encode(value: Any) -> Iterator[bytes | memoryview]:
    return wire.write(_to_node(value))


def decode(buffer: bytearray) -> Any:
    return _from_node(wire.read(buffer))


def _strings(texts: Any) -> Node:
    return Node(wire.STRINGS, [str(text) for text in texts], {})


def _to_node(value: Any) -> Node:
    if value is None:
        return Node(wire.NULL, None, {})
    if isinstance(value, str | Path):
        return _strings([value.resolve() if isinstance(value, Path) else value])
    if isinstance(value, bytes):
        return Node(wire.RAW, np.frombuffer(value, "u1"), {})
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Node(wire.DOUBLE, [_NA_REAL if math.isnan(value) else float(value)], {})
    if isinstance(value, bool | complex | range | np.generic | np.ndarray):
        return _array_node(np.asanyarray(value))
    if isinstance(value, list | tuple):
        return Node(wire.LIST, [_to_node(item) for item in value], {})
    if isinstance(value, Frame):
        first_column = next(iter(value.values()))
        return _frame_node(value.keys(), value.values(), _numbered(len(first_column)))
    if isinstance(value, Mapping):
        return Node(wire.LIST, list(map(_to_node, value.values())), {"names": _strings(value)})
    if "pandas" in sys.modules and (node := _pandas_node(value)):
        return node
    if hasattr(value, "to_pandas") and not hasattr(value, "dims"):  # polars or Arrow, not xarray
        return _to_node(value.to_pandas())
    raise InputError(
        f"A {type(value).__name__} cannot be passed to R. "
        "Use numbers, strings, arrays, lists, dicts or data frames."
    )


def _array_node(array: np.ndarray) -> Node:
    attributes = {}
    if array.ndim > 1:
        attributes["dim"] = Node(wire.INTEGER, array.shape, {})
    if isinstance(array, NamedArray) and (array.names or array.row_names):
        if array.ndim > 1:
            unnamed_axes = [()] * (array.ndim - 2)
            axes = [array.row_names, *unnamed_axes, array.names]
            attributes["dimnames"] = _to_node([np.array(axis) if axis else None for axis in axes])
        else:
            attributes["names"] = _strings(array.names)
    if levels := _levels_of(array):
        places = {level: place for place, level in enumerate(levels, 1)}
        codes = [places.get(value, wire.NA_INTEGER) for value in array.ravel(order="F").tolist()]
        is_ordered = bool(array.dtype.metadata and array.dtype.metadata["ordered"])
        return Node(wire.INTEGER, codes, attributes | _factor_attributes(levels, is_ordered))
    if hasattr(array, "mask"):  # `tolist` gives None for each masked value.
        array = np.array(array.tolist(), object)
    flat = np.asarray(array).ravel(order="F")
    match flat.dtype.kind:
        case "b":
            return Node(wire.LOGICAL, flat, attributes)
        case "i" | "u" | "f":
            if (missing := np.isnan(flat)).any():
                flat = np.where(missing, _NA_REAL, flat)
            return Node(wire.DOUBLE, flat, attributes)
        case "c":
            return Node(wire.COMPLEX, flat, attributes)
        case "U" | "T" | "O":
            return _object_node(flat.tolist())._replace(attributes=attributes)
    raise InputError(f"An array of {flat.dtype} cannot be passed to R. Use numbers or strings.")


def _levels_of(array: np.ndarray) -> tuple[Any, ...]:
    """Return the levels that a stacked factor has in its dtype, if its values are still those."""
    metadata = array.dtype.metadata
    levels = metadata.get("levels", ()) if metadata else ()
    if not levels or hasattr(array, "mask"):
        return ()
    found = {value for value in array.ravel().tolist() if value == value}
    return levels if found <= {*levels, None} else ()


def _factor_attributes(levels: Iterable[Any], is_ordered: bool) -> dict[str, Node]:
    classes = ["ordered", "factor"] if is_ordered else ["factor"]
    return {"levels": _strings(levels), "class": _strings(classes)}


def _object_node(items: list[Any]) -> Node:
    """Make a vector of items that have one type apart from missing ones, and otherwise a list."""
    items = [None if isinstance(item, float) and math.isnan(item) else item for item in items]
    present = [item for item in items if item is not None]
    if all(isinstance(item, str) for item in present):
        return Node(wire.STRINGS, items, {})
    if all(isinstance(item, bool | np.bool_) for item in present):
        return Node(wire.LOGICAL, [wire.NA_INTEGER if x is None else x for x in items], {})
    if all(isinstance(item, int | float | np.number) for item in present):
        return _array_node(np.array(items, float))
    return _to_node(items)


def _numbered(count: int) -> Node:
    """Return R's short form of the row names 1 to `count`."""
    return Node(wire.INTEGER, [wire.NA_INTEGER, -count], {})


def _frame_node(names: Iterable[Any], columns: Iterable[Any], rows: Node) -> Node:
    attributes = {"names": _strings(names), "class": _strings(["data.frame"]), "row.names": rows}
    return Node(wire.LIST, list(map(_to_node, columns)), attributes)


def _pandas_node(value: Any) -> Node | None:
    import pandas as pd

    if isinstance(value, pd.DataFrame):
        named_rows = len(value) and value.index.inferred_type == "string" and value.index.is_unique
        rows = _strings(value.index) if named_rows else _numbered(len(value))
        return _frame_node(value.columns, (column for _, column in value.items()), rows)
    if not isinstance(value, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return None
    if isinstance(value.dtype, pd.CategoricalDtype):
        factor = pd.Categorical(value)
        codes = np.where(factor.codes < 0, wire.NA_INTEGER, factor.codes.astype("i4") + 1)
        return Node(wire.INTEGER, codes, _factor_attributes(factor.categories, factor.ordered))
    if isinstance(value.dtype, np.dtype) and value.dtype.kind != "O":
        return _array_node(value.to_numpy())
    if value.dtype.kind in "iuf":
        return _array_node(value.to_numpy(float, na_value=np.nan))
    return _array_node(value.to_numpy(object, na_value=None))


def _from_node(node: Node, scalar: bool = True) -> Any:
    """Convert an R value. With `scalar`, a plain vector of length 1 becomes its one item."""
    kind, data, attributes = node
    if kind == wire.NULL:
        return None
    if kind == wire.RAW:
        return data.tobytes()
    classes = attributes["class"].data if "class" in attributes else ()
    if kind == wire.LIST:
        if "data.frame" in classes:
            return _frame(node)
        items = [_from_node(item) for item in data]
        return dict(zip(_keys(node), items, strict=True)) if "names" in attributes else items
    if "factor" in classes:
        return _factor(node, "ordered" in classes)
    return _array(node, scalar)


def _array(node: Node, scalar: bool) -> Any:
    attributes = node.attributes
    values = _vector(node)
    axes = [attributes["names"]] if "names" in attributes else []
    if "dim" in attributes:
        values = values.reshape(attributes["dim"].data, order="F")
        axes = attributes["dimnames"].data if "dimnames" in attributes else []
    names = [_as_names(axis) for axis in axes]
    if any(names):
        return NamedArray.of(values, names[-1], names[0] if len(names) == 2 else ())
    is_scalar = scalar and values.shape == (1,) and "dim" not in attributes
    return values.item() if is_scalar else values


def _as_names(node: Node) -> list[str]:
    return ["NA" if name is None else name for name in node.data or ()]


def _vector(node: Node) -> np.ndarray:
    kind, data, _ = node
    if kind == wire.STRINGS:
        return np.array(data, object)
    if kind in (wire.DOUBLE, wire.COMPLEX):
        # A copy is aligned, and R's NA is a signalling NaN that would make NumPy warn.
        values = data.copy()
        values[np.isnan(values)] = np.nan
        return values
    if (missing := data == wire.NA_INTEGER).any():
        return np.where(missing, np.nan, data)
    return data.astype(bool if kind == wire.LOGICAL else np.int64)


def _keys(node: Node) -> list[str]:
    """Return a list's names, with its position in place of an empty or a repeated one."""
    keys: dict[str, None] = {}
    for position, name in enumerate(node.attributes["names"].data, 1):
        keys[name if name and name not in keys else f"[[{position}]]"] = None
    return list(keys)


def _factor(node: Node, ordered: bool) -> Any:
    import pandas as pd

    levels = _as_names(node.attributes["levels"])
    codes = np.where(node.data == wire.NA_INTEGER, 0, node.data) - 1
    return pd.Categorical.from_codes(codes, levels, ordered=ordered)


def _frame(node: Node) -> Any:
    """Convert a data frame. A column `m` that has columns of its own gives `m.a` and `m.b`."""
    import pandas as pd

    columns: dict[str, Any] = {}
    for key, item in zip(_keys(node) if node.data else [], node.data, strict=True):
        column = _from_node(item, scalar=False)
        if isinstance(column, pd.DataFrame):
            columns |= {f"{key}.{name}": part.array for name, part in column.items()}
        elif isinstance(column, dict):
            columns[key] = list(column.values())
        elif getattr(column, "ndim", 1) == 2:
            names = getattr(column, "names", ()) or range(1, column.shape[1] + 1)
            parts = zip(names, np.asarray(column).T, strict=True)
            columns |= {f"{key}.{name}": part for name, part in parts}
        else:
            columns[key] = np.asarray(column) if isinstance(column, NamedArray) else column
    rows = node.attributes.get("row.names")
    return pd.DataFrame(columns, rows.data if rows and rows.kind == wire.STRINGS else None)
