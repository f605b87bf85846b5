"""Reading a result object, such as SciPy's or statsmodels', by the names that R's result has."""

import dataclasses
import inspect
from collections.abc import Iterator, Mapping
from typing import Any

from twinsim.errors import CodeError, blamed_on
from twinsim.names import python_name
from twinsim.ports.values import libraries
from twinsim.ports.values.labels import folded
from twinsim.ports.values.trees import Group, Leaf, Opaque, Tree, is_library_result, tree

# Sentences that R's tests return for printing.
PROSE = ("method", "data.name", "alternative", "note")


def own_fields(value: Any) -> list[str]:
    """The fields that an object lists, as opposed to all that it can compute."""
    if isinstance(value, Mapping):
        names = list(value)
    elif hasattr(value, "_asdict"):
        names = list(value._asdict())
    elif dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
    else:
        names = list(getattr(value, "__dict__", None) or getattr(value, "__slots__", ()))
    return [name for name in names if isinstance(name, str) and not name.startswith("_")]


def as_container(value: Any) -> Tree:
    """For R's unnamed result: the object as it unpacks."""
    if isinstance(value, tuple):
        return tree(tuple(value))
    names = own_fields(value)
    return Group([tree(getattr(value, name)) for name in names], tuple(names))


def readable_fields(value: Any) -> dict[str, Tree]:
    """Return those of an object's own fields that hold data."""
    parts = {name: tree(getattr(value, name, None)) for name in own_fields(value)}
    return {name: part for name, part in parts.items() if not isinstance(part, Opaque)}


def read_fields(value: Any, r: Group, rename: Mapping[str, str]) -> tuple[Group, list[str]]:
    """The object's counterparts of R's fields, under R's names; and its fields that are left."""
    known = {folded(name): name for name in dir(value) if not name.startswith("_")}
    found: dict[str, Tree] = {}
    used = set[libraries.Reader]()
    for name, item in zip(r.names, r.items, strict=True):
        for reader in _readers(value, name, known, r.names, rename):
            part = _counterpart(value, reader, item)
            if part is not None:
                found[name] = part
                used.add(reader)
                break
    if "correlation" in used:
        used.add("statistic")
    left = [name for name in own_fields(value) if name not in used]
    return Group(list(found.values()), tuple(found)), left


def _readers(
    value: Any,
    name: str,
    known: Mapping[str, str],
    in_r: tuple[str, ...],
    rename: Mapping[str, str],
) -> Iterator[libraries.Reader]:
    renamed = {python_name(old): new for old, new in rename.items()}
    if python_name(name) in renamed:
        yield renamed[python_name(name)]
    ruled = libraries.ruled_readers(name, known.values(), in_r)
    if ruled is not None and is_library_result(value):
        yield from ruled
        return
    if folded(name) in known:
        yield known[folded(name)]
    yield from libraries.synonyms(name)


def _counterpart(value: Any, reader: libraries.Reader, r: Tree) -> Tree | None:
    """What `reader` finds in an object, if that can be compared with R's field.

    A library's result has many fields that share a name with R's by chance, such as `model` and
    `method`, and some that it cannot compute for this fit. Neither kind is a counterpart.
    """
    is_librarys = is_library_result(value)
    try:
        with blamed_on(f"Reading `{reader}` of the port's result"):
            part = _field(value, reader, r)
    except CodeError:
        if is_librarys or callable(reader):
            return None
        raise
    if part is None or (is_librarys and isinstance(part, str)):
        return None
    made = tree(part)
    if isinstance(made, Opaque) and not isinstance(r, Opaque):
        is_readable = isinstance(part, tuple | Mapping) or (own_fields(part) and not is_librarys)
        return made if is_readable and made.value is not None else None
    return made


def _field(value: Any, reader: libraries.Reader, r: Tree) -> Any:
    if callable(reader):
        level = r.attributes.get("conf.level") if isinstance(r, Leaf) else None
        return reader(value, level.values.item() if isinstance(level, Leaf) else 0.95)
    part = getattr(value, reader, None)
    return None if inspect.isroutine(part) else part
