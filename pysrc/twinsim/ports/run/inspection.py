"""Reading a port's code: which modules and functions it reaches, and which names they use."""

import ast
import copy
import inspect
import linecache
from collections.abc import Callable
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from twinsim.owners import is_users, is_users_definition
from twinsim.reachable import names_in, reachable

# A port may be one of their functions, and then their other code is none of its own.
_LIBRARIES = ("", "builtins", "numpy", "scipy", "pandas", "statsmodels", "sklearn", "twinsim")

# The source of code that has no file: an expression that was given as the port.
expression_trees: WeakKeyDictionary[CodeType, ast.Module] = WeakKeyDictionary()


def syntax_tree(code: CodeType) -> ast.Module | None:
    """Return a fresh tree of the user's source that holds this code, if there is any."""
    if code in expression_trees:
        return copy.deepcopy(expression_trees[code])
    linecache.checkcache(code.co_filename)
    lines = linecache.getlines(code.co_filename) if is_users(code.co_filename) else []
    try:
        return ast.parse("".join(lines)) if lines else None
    except SyntaxError:  # The file has been edited since it was loaded.
        return None


def unwrapped(function: Any) -> Any:
    while isinstance(function, partial) or inspect.ismethod(function):
        function = function.func if isinstance(function, partial) else function.__func__
    return inspect.unwrap(function)


def reached_functions(function: Callable[..., Any]) -> list[FunctionType]:
    """Return the function, and those of the user's that it can reach.

    The port's own package counts as the user's, even if it is installed.
    """
    first = unwrapped(function)
    package = _package_of(first)

    def is_own(value: Any) -> bool:
        is_in_package = package not in _LIBRARIES and _package_of(value) == package
        return value is first or is_in_package or is_users_definition(value)

    functions = [value for value in reachable([first], is_own) if isinstance(value, FunctionType)]
    return [each for each in functions if is_own(each)]


def _package_of(value: Any) -> str:
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    return (name or "").partition(".")[0]


def namespaces(functions: list[FunctionType], owner: Any) -> list[dict[str, Any]]:
    """Return the functions' globals, and the names in the user's modules and objects among those.

    `owner` is the port itself or, if that is a method, its object.
    """
    spaces = {id(function.__globals__): function.__globals__ for function in functions}
    for space in list(spaces.values()):
        modules = (
            x for x in space.values() if isinstance(x, ModuleType) and is_users_definition(x)
        )
        spaces |= {id(vars(module)): vars(module) for module in modules}
    for value in [owner, *(x for space in spaces.values() for x in space.values())]:
        is_object = not isinstance(value, type | ModuleType | FunctionType)
        if is_object and is_users_definition(type(value)) and hasattr(value, "__dict__"):
            spaces[id(vars(value))] = vars(value)
    ours = "twinsim."
    return [x for x in spaces.values() if not str(x.get("__name__")).startswith(ours)]


def words_of(functions: list[FunctionType]) -> frozenset[str]:
    """Return the names that the functions use."""
    functions = [x for x in functions if not (x.__module__ or "").startswith("twinsim.")]
    return frozenset(name for function in functions for name in names_in(function.__code__))
