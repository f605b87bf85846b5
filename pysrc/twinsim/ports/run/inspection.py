"""Reading a port's code: which modules and functions it reaches, and which names they use."""

import ast
import copy
import inspect
import linecache
from collections.abc import Callable, Iterator
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from twinsim.owners import is_users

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


def _is_own(value: Any, package: str) -> bool:
    """Whether a function, class or module is the user's, or of the port's own package."""
    if isinstance(value, ModuleType):
        name, file = value.__name__, vars(value).get("__file__")
    else:
        name, file = value.__module__ or "", getattr(inspect.getmodule(value), "__file__", None)
        file = value.__code__.co_filename if isinstance(value, FunctionType) else file
    return bool(package and name.partition(".")[0] == package) or bool(file and is_users(file))


def reached_functions(function: Callable[..., Any]) -> list[FunctionType]:
    """The function, and those of the user's that it names, directly or through others."""
    first = unwrapped(function)
    package = (getattr(first, "__module__", None) or "").partition(".")[0]
    if package in ("numpy", "scipy", "pandas", "statsmodels", "sklearn", "twinsim"):
        package = ""
    found: dict[int, Any] = {id(first): first}
    waiting = [first]
    while waiting:
        for value in _named_by(waiting.pop(), package):
            value = inspect.unwrap(value) if isinstance(value, FunctionType) else value
            is_code = isinstance(value, FunctionType | type)
            if is_code and id(value) not in found and _is_own(value, package):
                found[id(value)] = value
                waiting.append(value)
    return [value for value in found.values() if isinstance(value, FunctionType)]


def _named_by(owner: Any, package: str) -> Iterator[Any]:
    if not isinstance(owner, FunctionType):
        kind = owner if isinstance(owner, type) else type(owner)
        yield from (getattr(value, "__func__", value) for value in vars(kind).values())
        return
    names = {name for code in codes_in(owner.__code__) for name in code.co_names}
    for name in sorted(names & owner.__globals__.keys()):
        yield (value := owner.__globals__[name])
        if isinstance(value, ModuleType) and _is_own(value, package):
            yield from (vars(value)[inner] for inner in sorted(names & vars(value).keys()))
    for cell in owner.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:
            continue  # The variable has no value yet.


def codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


def namespaces(functions: list[FunctionType], owner: Any) -> list[dict[str, Any]]:
    """The globals of the functions, and the names in the user's modules and objects among those.

    `owner` is the port itself or, if that is a method, its object.
    """
    spaces = {id(function.__globals__): function.__globals__ for function in functions}
    for space in list(spaces.values()):
        modules = (x for x in space.values() if isinstance(x, ModuleType) and _is_own(x, ""))
        spaces |= {id(vars(module)): vars(module) for module in modules}
    for value in [owner, *(x for space in spaces.values() for x in space.values())]:
        is_object = not isinstance(value, type | ModuleType | FunctionType)
        if is_object and _is_own(type(value), "") and hasattr(value, "__dict__"):
            spaces[id(vars(value))] = vars(value)
    ours = "twinsim."
    return [x for x in spaces.values() if not str(x.get("__name__")).startswith(ours)]


def words_of(functions: list[FunctionType]) -> frozenset[str]:
    """Return the names that the functions use."""
    functions = [x for x in functions if not (x.__module__ or "").startswith("twinsim.")]
    codes = (code for function in functions for code in codes_in(function.__code__))
    return frozenset(name for code in codes for name in code.co_names)
