"""The values that a Python function can get at without being given them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from types import CodeType, FunctionType, ModuleType
from typing import Any

from twinsim.owners import is_users_definition

# A large object is data, and not the place where code keeps a function or a generator.
_MOST_PARTS = 100
_DEEPEST = 3  # dicts and objects within each other
_HOLD_NOTHING = {int, float, str, bool, type(None)}

IsOwn = Callable[[Any], bool]  # is asked about functions, classes and modules


def reachable(roots: Iterable[Any], is_own: IsOwn = is_users_definition) -> Iterator[Any]:
    """Yield the roots and what they lead to, each once and the nearest first.

    A function leads to its defaults, its closure and the globals that it names. Only code that
    `is_own` is read, so the walk ends where a library begins.
    """
    seen: dict[int, Any] = {}  # It holds the values too, so that no id is used again.
    waiting = deque((root, 0) for root in roots)
    while waiting:
        value, depth = waiting.popleft()
        if type(value) in _HOLD_NOTHING or id(value) in seen:
            continue
        seen[id(value)] = value
        yield value
        if isinstance(value, FunctionType | type):
            waiting.extend((part, 0) for part in _used_by_code(value, is_own))
        elif depth < _DEEPEST and not isinstance(value, ModuleType):
            waiting.extend((part, depth + 1) for part in _parts_of(value))


def _used_by_code(code: FunctionType | type, is_own: IsOwn) -> list[Any]:
    wrapped = vars(code).get("__wrapped__")  # A library's decorator may hold the user's function.
    if not is_own(code):
        return [wrapped]
    if isinstance(code, type):
        return [getattr(member, "__func__", member) for member in vars(code).values()]
    names = names_in(code.__code__)
    used = [wrapped, *enclosed(code), *(code.__defaults__ or ()), *_named(code.__globals__, names)]
    # `helpers.fit` names `fit` as well as `helpers`. The list grows during the loop.
    modules = set()
    for value in used:
        if isinstance(value, ModuleType) and value not in modules and is_own(value):
            modules.add(value)
            used += _named(vars(value), names)
    return used


def _named(namespace: dict[str, Any], names: set[str]) -> list[Any]:
    return [namespace[name] for name in sorted(names & namespace.keys())]


def _parts_of(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(islice(value.values(), _MOST_PARTS))
    attributes = getattr(value, "__dict__", None)
    if not isinstance(attributes, dict):
        return []
    return [type(value), *islice(attributes.values(), _MOST_PARTS)]


def enclosed(function: FunctionType) -> list[Any]:
    """Return the values in a function's closure."""
    values = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # The cell has not been filled yet.
            values.append(cell.cell_contents)
    return values


def codes_in(code: CodeType) -> Iterator[CodeType]:
    """Yield some code, and that of each function or comprehension within it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


def names_in(code: CodeType) -> set[str]:
    """Return the names of the globals and attributes that some code uses."""
    return {name for each in codes_in(code) for name in each.co_names}
