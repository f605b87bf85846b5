"""The statements at the top of a user's file whose effects no value shows.

Most statements only give a global its value, and a fingerprint hashes that. These are the others.
"""

import ast
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from twinsim.owners import is_users_code, is_users_module

DRAWING = {"matplotlib", "mpl_toolkits", "plotnine", "mizani", "seaborn", "PIL", "IPython"}
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_OUTPUT = re.compile(r"(make|mk)dirs?|to_\w+|save\w*|write\w*|dump|flush|sleep")
_SETTER = re.compile(r"set(_\w+|err|recursionlimit)|config\w*")

Space = dict[str, Any]


class Statement(NamedTuple):
    text: str
    names: list[str]  # of the globals that it uses
    space: Space


def settings(space: Space) -> list[Statement]:
    """Those that act on a library, as `np.seterr(all=MODE)` does, also through imports or calls."""
    return list(_Search().in_module(space))


def naming(name: str, space: Space) -> list[Statement]:
    """Those that make or use a global, which stand in for a value that cannot be hashed."""
    found = (_whole(node, space) for node in _parsed(space) if not isinstance(node, _DEFINITIONS))
    return [statement for statement in found if name in statement.names]


class _Search:
    def __init__(self) -> None:
        self._entered: set[int] = set()
        self._of_function: dict[FunctionType, list[Statement]] = {}

    def in_module(self, space: Space) -> Iterator[Statement]:
        if id(space) not in self._entered:
            self._entered.add(id(space))
            yield from self._in_body(_parsed(space), space)

    def _in_function(self, function: FunctionType) -> list[Statement]:
        if function not in self._of_function:
            space = function.__globals__
            self._of_function[function] = found = []
            for node in _parsed(space):
                is_it = isinstance(node, ast.FunctionDef) and node.name == function.__name__
                if is_it and (inner := list(self._in_body(_inner(node), space))):
                    found += [*inner, _whole(node, space)]
        return self._of_function[function]

    def _in_body(self, body: list[ast.stmt], space: Space) -> Iterator[Statement]:
        for node in body:
            if isinstance(node, _DEFINITIONS):
                if any(_registers(decorator, space) for decorator in node.decorator_list):
                    yield _whole(node, space)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                for module in filter(is_users_module, _imported(node, space)):
                    yield from self.in_module(vars(module))
            elif hasattr(node, "body"):
                is_main = "__main__" in ast.dump(getattr(node, "test", ast.Pass()))
                if not is_main and (found := list(self._in_body(_inner(node), space))):
                    yield from (*found, _whole(node, space))
            else:
                yield from self._in_simple(node, space)

    def _in_simple(self, node: ast.stmt, space: Space) -> Iterator[Statement]:
        value = getattr(node, "value", None)
        target = getattr(node, "targets", [getattr(node, "target", value)])[0]
        called = _path(value) if isinstance(value, ast.Call) else []
        function = _users_own(called, space)
        if isinstance(function, FunctionType) and is_users_code(function.__code__.co_filename):
            if found := self._in_function(function):
                yield from (*found, _whole(node, space))
            return
        if isinstance(target, ast.Name):  # such as `old = np.seterr(all="raise")`
            is_method = len(called) > 1 and not isinstance(space.get(called[0]), ModuleType)
            target = value if called and _SETTER.fullmatch(called[-1]) and not is_method else None
        path = _path(target)
        if path and not _OUTPUT.fullmatch(path[-1]) and _is_librarys(space.get(path[0])):
            text, names, _ = _whole(node, space)
            yield Statement(text, [name for name in names if name != path[0]], space)


def _parsed(space: Space) -> list[ast.stmt]:
    path = space.get("__file__") or ""  # A notebook has none.
    with suppress(OSError, SyntaxError, ValueError), open(path, "rb") as file:
        return ast.parse(file.read()).body
    return []


def _inner(node: ast.stmt) -> list[ast.stmt]:
    parts = (
        each.body if isinstance(each, ast.ExceptHandler) else [each]
        for each in ast.iter_child_nodes(node)
    )
    return [each for part in parts for each in part if isinstance(each, ast.stmt)]


def _whole(node: ast.stmt, space: Space) -> Statement:
    for each in ast.walk(node):
        if isinstance(each, _DEFINITIONS) and ast.get_docstring(each) is not None:
            each.body = each.body[1:]
    names = [each.id for each in ast.walk(node) if isinstance(each, ast.Name)]
    return Statement(ast.dump(node), names, space)


def _path(node: ast.expr | None) -> list[str]:
    """The names along `a.b(x).c[0]`, or none if it starts with no name."""
    if isinstance(node, ast.Attribute):
        return (before := _path(node.value)) and [*before, node.attr]
    if isinstance(node, ast.Call | ast.Subscript):
        return _path(node.func if isinstance(node, ast.Call) else node.value)
    return [node.id] if isinstance(node, ast.Name) else []


def _users_own(path: list[str], space: Space) -> Any:
    """What a name such as `helpers.configure` stands for, within the user's modules."""
    value = space.get(path[0]) if path else None
    if len(path) > 1:
        is_own = isinstance(value, ModuleType) and is_users_module(value)
        return _users_own(path[1:], vars(value)) if is_own else None
    return value


def _imported(node: ast.Import | ast.ImportFrom, space: Space) -> Iterator[Any]:
    names = [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        parents = (space.get("__package__") or "").rsplit(".", node.level - 1)[:1] * bool(
            node.level
        )
        package = ".".join(filter(None, [*parents, node.module]))
        names = [package, *(f"{package}.{name}" for name in names)]
    return (sys.modules.get(each) for name in names for each in (name.partition(".")[0], name))


def _registers(decorator: ast.expr, space: Space) -> bool:
    path = _path(decorator)
    return bool(path) and "register" in path[-1] and _is_librarys(space.get(path[0]))


def _is_librarys(value: Any) -> bool:
    """Of a library that computes: a module, or a function, class or object of one."""
    home = value if isinstance(value, ModuleType) else None
    home = home or sys.modules.get(getattr(value, "__module__", None) or "")
    if not home or is_users_module(home):
        return False
    return home.__name__.partition(".")[0] not in (*DRAWING, "twinsim", "logging")
