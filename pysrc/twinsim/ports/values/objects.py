"""Reading a result object, such as SciPy's or statsmodels', by the names that R's result has."""

import dataclasses
import inspect
from collections.abc import Iterator, Mapping
from typing import Any

from twinsim.errors import CodeError, blamed_on
from twinsim.names import python_name
from twinsim.ports.values.labels import folded
from twinsim.ports.values.trees import Group, Leaf, Opaque, Tree, is_library_result, tree

# Where the libraries keep what R's result objects call by these names.
_SYNONYMS = {
    "parameter": ("df", "dof"),
    "estimate": ("correlation",),
    "expected": ("expected_freq",),
    "conf.int": ("confidence_interval",),
    "coefficients": ("params",),
    "residuals": ("resid",),
    "fitted.values": ("fittedvalues",),
    "df.residual": ("df_resid",),
    "r.squared": ("rsquared",),
    "adj.r.squared": ("rsquared_adj",),
    "par": ("x",),
    "minimum": ("x",),
    "value": ("fun",),
    "objective": ("fun",),
}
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


def read_fields(value: Any, r: Group, rename: Mapping[str, str]) -> tuple[Group, list[str]]:
    """The object's counterparts of R's fields, under R's names; and its fields that are left."""
    known = {folded(name): name for name in dir(value) if not name.startswith("_")}
    found: dict[str, Tree] = {}
    used = set()
    for name, item in zip(r.names, r.items, strict=True):
        for candidate in _candidates(value, name, known, rename):
            part = _counterpart(value, candidate, item)
            if part is not None:
                found[name] = part
                used.add(candidate)
                break
    if "correlation" in used:
        used.add("statistic")
    left = [name for name in own_fields(value) if name not in used]
    return Group(list(found.values()), tuple(found)), left


def _candidates(
    value: Any, name: str, known: Mapping[str, str], rename: Mapping[str, str]
) -> Iterator[str]:
    renamed = {python_name(old): new for old, new in rename.items()}
    if python_name(name) in renamed:
        yield renamed[python_name(name)]
    # SciPy's statistic of a correlation is the coefficient, which R calls the estimate.
    if folded(name) in known and not (name == "statistic" and "correlation" in known):
        yield known[folded(name)]
    yield from _SYNONYMS.get(name, ())


def _counterpart(value: Any, name: str, r: Tree) -> Tree | None:
    """The field `name` of an object, if it has one that can be compared with R's.

    A library's result has many fields that share a name with R's by chance, such as `model` and
    `family`, and some that it cannot compute for this fit. Neither kind is a counterpart.
    """
    is_librarys = is_library_result(value)
    try:
        with blamed_on(f"Reading `{name}` of the port's result"):
            part = _field(value, name, r)
    except CodeError:
        if is_librarys:
            return None
        raise
    made = None if part is None else tree(part)
    if isinstance(made, Opaque) and not isinstance(r, Opaque):
        is_readable = isinstance(part, tuple | Mapping) or (own_fields(part) and not is_librarys)
        return made if is_readable and made.value is not None else None
    return made


def _field(value: Any, name: str, r: Tree) -> Any:
    part = getattr(value, name, None)
    if name != "confidence_interval" or not inspect.ismethod(part):
        return None if inspect.isroutine(part) else part
    level = r.attributes.get("conf.level") if isinstance(r, Leaf) else None
    return tuple(part(level.values.item()) if isinstance(level, Leaf) else part())
