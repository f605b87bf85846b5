"""Whether running a statement of Python may do more than give names their values.

A call is taken to have an effect unless it is known to have none. So the lists here only spare
work: a function that is missing from them makes its statement count for every method.
"""

import ast
import builtins
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np

from twinsim.cache.guards import Namespace
from twinsim.owners import is_users_module

# Nothing in these packages bears on a method that does not name it.
_PRESENTING = {"twinsim", "matplotlib", "mizani", "plotnine", "seaborn"}
_HARMLESS_PACKAGES = {"contextlib", "dataclasses", "enum", "math", "typing"}
_HARMLESS_FUNCTIONS = {
    "builtins": "abs classmethod dict float frozenset int len list max min print property range "
    "round set staticmethod str sum tuple zip",
    "collections": "namedtuple",
    "functools": "cache cached_property lru_cache partial wraps",
    "numba": "jit njit",
    "numpy": "arange array asarray diag errstate eye full geomspace linspace logspace ones "
    "vectorize zeros",
    "pathlib": "Path",
    "scipy": "cdf isf pdf ppf sf",
}


def may_have_effect(statement: ast.stmt, space: Namespace) -> bool:
    """`space` holds the globals of the statement's file, which has been run."""
    match statement:
        case ast.Import() | ast.ImportFrom() | ast.Pass():
            return False
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            decorators = statement.decorator_list
            return not (_are_harmless(decorators, space) and _is_plain(statement.args, space))
        case ast.ClassDef():
            return _class_may_have_effect(statement, space)
        case ast.Assign(targets) if all(_is_harmless_target(each, space) for each in targets):
            return not _is_plain(statement, space)
        case ast.AnnAssign(ast.Name()) | ast.Expr():
            return not _is_plain(statement, space)
    return True


def dotted(node: ast.expr) -> list[str]:
    """Return the names along `a.b.c`, or none if the expression is anything else."""
    if isinstance(node, ast.Attribute):
        before = dotted(node.value)
        return [*before, node.attr] if before else []
    return [node.id] if isinstance(node, ast.Name) else []


def _class_may_have_effect(statement: ast.ClassDef, space: Namespace) -> bool:
    """A metaclass, or a base class of the user's, may keep a list of its subclasses."""
    bases = [_value_of(base, space) for base in statement.bases]
    if statement.keywords or any(_package_of(base) is None for base in bases):
        return True
    if not _are_harmless(statement.decorator_list, space):
        return True
    return any(may_have_effect(member, space) for member in statement.body)


def _is_harmless_target(target: ast.expr, space: Namespace) -> bool:
    """Tell whether it is a name, or a setting of the figures such as `plt.rcParams["x"]`."""
    if isinstance(target, ast.Tuple | ast.List):
        return all(_is_harmless_target(each, space) for each in target.elts)
    if isinstance(target, ast.Attribute | ast.Subscript):
        start = dotted(target.value)[:1]
        return bool(start) and _package_of(space.get(start[0])) in _PRESENTING
    return isinstance(target, ast.Name)


def _is_plain(node: ast.AST, space: Namespace) -> bool:
    """Tell whether evaluating some code calls only functions that are known to be harmless."""
    for part in _evaluated(node):
        # `out` is written into, and `key` is called.
        is_acting = isinstance(part, ast.keyword) and part.arg in ("out", "key")
        if is_acting or isinstance(part, ast.NamedExpr):
            return False
        if isinstance(part, ast.Call) and not _are_harmless([part.func], space):
            return False
    return True


def _evaluated(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the parts of some code, but not the body of a lambda, which runs only when called."""
    yield node
    for child in [node.args] if isinstance(node, ast.Lambda) else ast.iter_child_nodes(node):
        yield from _evaluated(child)


def _are_harmless(functions: list[ast.expr], space: Namespace) -> bool:
    return all(
        _is_plain(each, space) if isinstance(each, ast.Call) else _is_known(_value_of(each, space))
        for each in functions
    )


def _is_known(function: Any) -> bool:
    package = _package_of(function)
    if isinstance(function, np.ufunc) or package in _PRESENTING | _HARMLESS_PACKAGES:
        return True
    return getattr(function, "__name__", "") in _HARMLESS_FUNCTIONS.get(package or "", "").split()


def _value_of(node: ast.expr, space: Namespace) -> Any:
    """Return what a name such as `np.linspace` stands for, or None."""
    names = dotted(node)
    value = space.get(names[0], getattr(builtins, names[0], None)) if names else None
    for name in names[1:]:
        value = getattr(value, name, None) if _package_of(value) else None
    return value


def _package_of(value: Any) -> str | None:
    """Return the library that a value comes from, or None for one of the user's."""
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    module = sys.modules.get(name) if isinstance(name, str) else None
    return None if not module or is_users_module(module) else module.__name__.partition(".")[0]
