"""The libraries that a result rests on: those that its code names, and those that they use."""

import sys
from collections.abc import Iterable
from functools import lru_cache
from types import FunctionType, ModuleType

from twinsim.cache.inputs import Inputs, Surroundings
from twinsim.cache.top_level import DRAWING
from twinsim.owners import is_users_module


def used(libraries: Iterable[str], surroundings: Surroundings) -> Inputs:
    names = _input_names(frozenset(libraries), len(sys.modules))
    return {name: surroundings.state(name) for name in names}


@lru_cache(maxsize=64)
def _input_names(libraries: frozenset[str], modules_loaded: int) -> list[str]:
    """Each with the places where it was found."""
    found, waiting = dict[str, str](), ["numpy", *libraries]
    while waiting:
        name = waiting.pop()
        module = sys.modules.get(name)
        waiting += ["scipy", "formulaic"] * (name == "twinsim")  # for `fits` and `estimators`
        if name in found or name in sys.stdlib_module_names or name in (*DRAWING, "twinsim"):
            continue
        space = getattr(module, "__dict__", {})
        places = list(space.get("__path__") or filter(None, [space.get("__file__")]))
        if places and not is_users_module(module):
            found[name] = "\n".join([f"library:{name}", *places])
            waiting += _used_by(name, modules_loaded)
    return sorted(found.values())


@lru_cache(maxsize=256)
def _used_by(library: str, modules_loaded: int) -> set[str]:
    """The packages whose modules, classes and functions it has imported so far."""
    used = set[object]()
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == library:
            for value in list(getattr(module, "__dict__", {}).values()):
                if type(value) is ModuleType:
                    used.add(value.__name__)
                elif type(value) in (FunctionType, type):
                    used.add(getattr(value, "__module__", None))
    return {name.partition(".")[0] for name in used if isinstance(name, str)}
