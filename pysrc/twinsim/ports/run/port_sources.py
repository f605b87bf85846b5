"""The forms that the Python side can take, and making each into a function."""

import ast
import importlib
import inspect
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import chdir
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from twinsim.errors import InputError, blamed_on, did_you_mean, nearest
from twinsim.files import read_code
from twinsim.importing import load_module
from twinsim.names import python_name
from twinsim.owners import is_users
from twinsim.ports.arguments.data import Formula
from twinsim.ports.run.inspection import expression_trees
from twinsim.reachable import codes_in

_imported: set[str] = set()  # The user's packages, which are imported afresh for each check.


class NoSuchPort(InputError):
    """The port's file, module or function does not exist."""


@dataclass(frozen=True)
class PythonSource:
    """A file or a module, or neither; and the function there, by its name or its line."""

    path: Path | None = None
    module: str = ""
    function: str = ""

    @classmethod
    def named(cls, given: Path | str | None) -> "PythonSource":
        """From `file.py`, `file.py:function`, `package.module` or `package.module:function`."""
        text = str(given or "")
        start, colon, function = text.rpartition(":")
        if not colon or Path(text).is_file():
            start, function = text, ""
        if Path(start).suffix.lower() == ".r":
            raise InputError(f"{start} is an R file. Name the R file first, then the Python file.")
        if not text or Path(start).is_file():
            return cls(Path(start) if text else None, "", function)
        if start.endswith(".py") or not all(map(str.isidentifier, start.split("."))):
            raise NoSuchPort(f"{start}: no such file.")
        return cls(None, start, function)

    @property
    def label(self) -> str:
        return self.path.name if self.path else self.module

    def load(self) -> dict[str, Any]:
        """Its names."""
        if self.path:
            return vars(_load_file(self.path))
        return vars(_import(self.module, [Path.cwd(), Path.cwd() / "src"])) if self.module else {}


def _load_file(path: Path) -> ModuleType:
    """A file that imports from its own package is run as a part of it."""
    root, parts = path.resolve().parent, [path.stem] * (path.stem != "__init__")
    while (root / "__init__.py").is_file() and root != root.parent:
        root, parts = root.parent, [root.name, *parts]
    text = read_code(path)
    if root == path.resolve().parent and re.search(r"^\s*from\s+\.", text, re.M):
        root, parts = root.parent, [root.name, *parts]  # a package with no __init__.py
    own = rf"^\s*(from\s+\.|(from|import)\s+{re.escape(parts[0])}\b)"
    if root != path.resolve().parent and re.search(own, text, re.M):
        return _import(".".join(parts), [root])
    return load_module(path)


def _import(name: str, folders: list[Path]) -> ModuleType:
    top = name.partition(".")[0]
    if top in _imported:
        for old in [x for x in sys.modules if x.partition(".")[0] == top]:
            del sys.modules[old]
    is_new = top not in sys.modules
    held = [str(x) for x in folders if (x / top).is_dir() or (x / f"{top}.py").is_file()]
    before, cached = sys.path[:], sys.dont_write_bytecode
    # Python would trust its bytecode after an edit that keeps the file's size and second.
    sys.path[:0], sys.dont_write_bytecode = held, cached or bool(held)
    importlib.invalidate_caches()
    try:
        with blamed_on(f"Importing {name}"):
            try:
                module = importlib.import_module(name)
            except ModuleNotFoundError as error:
                if not f"{name}.".startswith(f"{error.name}."):
                    raise
                raise NoSuchPort(f"{name}: no such file, and no such Python module.") from None
    finally:
        sys.path[:], sys.dont_write_bytecode = before, cached
    if is_new and held and is_users(vars(module).get("__file__") or "/dev/null"):
        _imported.add(top)
    return module


def find_function(names: Mapping[str, Any], wanted: str, source: PythonSource) -> Any:
    if wanted.isdigit() and source.path:
        return _at_line(source.path, int(wanted), names)
    first, *rest = [python_name(wanted)] if python_name(wanted) in names else wanted.split(".")
    found = names.get(first)
    if found is None and "__getattr__" in names:
        found = getattr(sys.modules.get(names["__name__"]), first, None)
    for name in rest:
        found = getattr(found, name, None)
    if not callable(found):
        known = (name for name, x in names.items() if callable(x) and not name.startswith("__"))
        wanted = wanted if source.function else python_name(wanted)
        raise NoSuchPort(f"{source.label} defines no function `{wanted}`. {nearest(wanted, known)}")
    return found


def _at_line(path: Path, line: int, names: Mapping[str, Any]) -> FunctionType:
    """A lambda or an inner function, which has no name to be found by."""
    found = functions_at(path, line)
    if len(found) != 1 or found[0].co_freevars:
        raise InputError(f"{path}, line {line}: no one function that stands alone starts there.")
    return FunctionType(found[0], dict(names))


def functions_at(path: Path, line: int) -> list[CodeType]:
    codes = list(codes_in(compile(read_code(path), str(path.resolve()), "exec")))[1:]
    is_function = re.compile(r"<lambda>|\w+").fullmatch
    return [code for code in codes if code.co_firstlineno == line and is_function(code.co_name)]


def with_imports(names: Mapping[str, Any], imports: Iterable[str], code: str) -> dict[str, Any]:
    """The names that `code` may use: `np`, `pd`, the imported modules, and the file's own."""
    space: dict[str, Any] = {"np": np, "Formula": Formula}
    if re.search(r"\bpd\b", code):
        space["pd"] = importlib.import_module("pandas")
    for item in imports:
        space |= _imported_names(item.strip())
    return space | dict(names)


def _imported_names(item: str) -> dict[str, Any]:
    """From `scipy.stats`, `scipy.stats as st`, or a statement such as `from X import Y, Z`."""
    try:
        [statement] = ast.parse(
            item if re.match(r"(from|import)\s", item) else f"import {item}"
        ).body
    except (SyntaxError, ValueError):
        statement = ast.Pass()
    if isinstance(statement, ast.ImportFrom) and statement.module and not statement.level:
        return _names_from(statement.module, statement.names)
    if not isinstance(statement, ast.Import):
        raise InputError(
            f"--import: `{item}` is not MODULE, `MODULE as X` or `from MODULE import X`."
        )
    found: dict[str, Any] = {}
    for alias in statement.names:
        module, top = _needed_module(alias.name), alias.name.partition(".")[0]
        found |= {top: sys.modules[top], alias.asname or alias.name.rpartition(".")[2]: module}
    return found


def _needed_module(name: str) -> ModuleType:
    try:
        return _import(name, [Path.cwd()])
    except NoSuchPort as error:  # It is not the port itself that is missing.
        raise InputError(str(error)) from None


def _names_from(module_name: str, aliases: list[ast.alias]) -> dict[str, Any]:
    module, found = _needed_module(module_name), dict[str, Any]()
    public = [name for name in dir(module) if not name.startswith("_")]
    for alias in aliases:
        if alias.name == "*":
            found |= {name: getattr(module, name) for name in getattr(module, "__all__", public)}
        elif hasattr(module, alias.name):
            found[alias.asname or alias.name] = getattr(module, alias.name)
        elif hasattr(module, "__path__") and find_spec(inner := f"{module_name}.{alias.name}"):
            found[alias.asname or alias.name] = _needed_module(inner)
        else:
            advice = did_you_mean(alias.name, public)
            raise InputError(f"--import: {module_name} has no `{alias.name}`. {advice}".strip())
    return found


def from_expression(text: str, arguments: Iterable[str], space: dict[str, Any]) -> Any:
    """A function of the arguments and `rng`. It returns the value of its last statement."""
    names = list(dict.fromkeys([*arguments, "rng"]))
    if faulty := [name for name in names if not name.isidentifier()]:
        raise InputError(f"`{faulty[0]}` cannot be a name in Python. Use --rename.")
    try:
        *body, last = ast.parse(text.strip(), "--py").body
    except (SyntaxError, ValueError) as error:
        raise InputError(f"`{text}` is not Python code: {error}.") from None
    if not isinstance(last, ast.Expr):
        raise InputError(f"`{text}` must end in an expression, whose value is compared.")
    module = ast.parse(f"def expression({', '.join(names)}): pass")
    module.body[0].body = [*body, ast.copy_location(ast.Return(last.value), last)]  # type: ignore[attr-defined]
    made: dict[str, Any] = {}
    with blamed_on(f"`{text}`"):
        exec(compile(module, "<--py>", "exec"), space, made)
    expression_trees[made["expression"].__code__] = module
    return made["expression"]


def from_script(path: Path, variables: Mapping[str, str]) -> Callable[..., Any]:
    """A function that runs the whole file in its folder, with its arguments as variables.

    `variables` gives Python's name for each of R's.
    """
    path = path.resolve()
    with blamed_on(f"Loading {path.name}"):
        code = compile(read_code(path), str(path), "exec")
    statements = FunctionType(code, {})

    def script(**arguments: Any) -> dict[str, Any]:
        space = {"__name__": "__main__", "__file__": str(path), **arguments}
        before = sys.path[:], sys.argv
        sys.path.insert(0, os.fspath(path.parent))
        sys.argv = [str(path)]
        try:
            with chdir(path.parent):
                exec(statements.__code__, space)
        except SystemExit as stop:
            if stop.code:
                raise
        finally:
            sys.path[:], sys.argv = before
        for name in variables.values():
            if name not in space:
                known = (k for k, x in space.items() if k[0] != "_" and not inspect.ismodule(x))
                raise InputError(f"{path.name} makes no variable `{name}`. {nearest(name, known)}")
        return {in_r: space[name] for in_r, name in variables.items()}

    return script
