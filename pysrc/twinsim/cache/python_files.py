"""The statements of the user's Python files, with the names that each defines and uses."""

import ast
import importlib.util
import os
import re
import symtable
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from types import ModuleType
from typing import Any, TypeGuard

from twinsim.cache.guards import Namespace
from twinsim.cache.program import PRESENTATION, Name, Statement
from twinsim.cache.python_effects import dotted, may_have_effect
from twinsim.owners import is_users_module

# Code that has one of these words can ask which globals exist.
LISTING_WORDS = {"globals", "__globals__", "f_globals", "modules", "__subclasses__"}
LISTING_WORDS |= {"import_module", "__import__"}
DOCSTRING_WORDS = {"__doc__", "getdoc", "getsource"}
_EVALUATING_WORDS = {"eval", "exec"}
# With these, a function changes a library for whichever function runs after it.
_SETTINGS = {"seterr", "set_option", "putenv", "setcontext"}
CLOCK_WORDS = {"time", "timeit", "datetime", "resource"}

_DEFINITIONS = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_NEVER_TRUE = {"__name__ == '__main__'", "TYPE_CHECKING", "typing.TYPE_CHECKING"}


def words_of_formula(text: str) -> list[str]:
    """Return the words of a text that looks like a formula or a query, and none of any other."""
    return re.findall(r"\w+", text) if re.search(r"[~@]|\w\(", text) else []


@dataclass
class File:
    """A file of the user's that has been run."""

    place: str  # its path in the project
    source: bytes
    module: ModuleType

    @property
    def space(self) -> Namespace:
        return vars(self.module)


class FileReader:
    """Reads one file. `files` are all that are loaded, by the names of their modules.

    `registered` gives the lines at which the file handed functions to the `study`, with a name
    for each. The statement on such a line defines that name too.
    """

    def __init__(
        self, file: File, files: Mapping[str, File], study: Any, registered: Mapping[Name, int]
    ) -> None:
        self.file, self.files, self.study, self.registered = file, files, study, registered

    def statements(self) -> Iterator[Statement]:
        with warnings.catch_warnings(action="ignore"):  # Running the file has shown them.
            tree = ast.parse(self.file.source)
        for node in _that_ran(tree.body):
            if isinstance(node, ast.Import | ast.ImportFrom):
                yield from self._imports(node)
            else:
                yield self._statement(node)

    def _name(self, word: str, module: str = "") -> Name:
        return f"{(self.files[module] if module else self.file).place}:{word}"

    def _imports(self, node: ast.Import | ast.ImportFrom) -> Iterator[Statement]:
        """Yield a statement for each name, so that one more import is no edit to the others."""
        origin = self._origin(node) if isinstance(node, ast.ImportFrom) else ""
        for word, imported in self._bound_by(node):
            text = f"from {origin} import {imported} as {word}"
            uses = {self._name(imported, origin)} if origin in self.files else set()
            yield Statement(
                f"`{word}`",
                text,
                frozenset({self._name(word)}),
                frozenset(uses),
                has_effect=origin == "__future__" or word == "*",
                lists_names=imported in LISTING_WORDS,
                reads_clock=(origin or imported) in CLOCK_WORDS,
                reads_docstrings=imported in DOCSTRING_WORDS,
            )

    def _bound_by(self, node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, str]]:
        """Yield each name that an import binds, with what it imports under that name."""
        for alias in node.names:
            if isinstance(node, ast.Import):
                yield alias.asname or alias.name, alias.name
            elif alias.name == "*" and (other := self.files.get(self._origin(node))):
                yield from ((word, word) for word in other.space if not word.startswith("_"))
            else:
                yield alias.asname or alias.name, alias.name

    def _origin(self, node: ast.ImportFrom) -> str:
        name = "." * node.level + (node.module or "")
        with suppress(ImportError):
            return importlib.util.resolve_name(name, self.file.space.get("__package__"))
        return name

    def _statement(self, node: ast.stmt) -> Statement:
        bare, docstrings = _take_out_docstrings(node)
        text = ast.unparse(bare)
        assigned, global_words = _scopes(text)
        parts = list(ast.walk(bare))
        strings = [p.value for p in parts if isinstance(p, ast.Constant) and type(p.value) is str]
        words = global_words | {part.attr for part in parts if isinstance(part, ast.Attribute)}
        has_effect = may_have_effect(node, self.file.space) or bool(words & _SETTINGS)

        defines = {self._name(word) for word in assigned}
        first = min(each.lineno for each in [node, *getattr(node, "decorator_list", ())])
        lines = range(first, (node.end_lineno or first) + 1)
        defines |= {name for name, line in self.registered.items() if line in lines}
        if not defines or any(self.file.space.get(word) is self.study for word in assigned):
            defines.add(PRESENTATION)

        uses, hands_on_namespace = self._uses(bare, global_words)
        uses |= {self._name(word) for word in assigned if isinstance(node, _DEFINITIONS)}
        uses |= {self._name(word) for each in strings for word in words_of_formula(each)}
        imports = [part for part in parts if isinstance(part, ast.Import | ast.ImportFrom)]
        imported = [name for each in imports for name in self._modules_of(each)]
        uses |= {name for each in imports for name in self._used_by_import(each)}

        is_one_name = len(assigned) == 1 and not hasattr(node, "orelse")
        where = f"the top level of {os.path.basename(self.file.place)}"
        name = node.name if isinstance(node, _DEFINITIONS) else is_one_name and min(assigned)
        return Statement(
            f"`{name}`" if name else where,
            text,
            frozenset(defines),
            frozenset(uses),
            has_effect=has_effect,
            lists_names=hands_on_namespace or bool(words & LISTING_WORDS) or _lists_scope(node),
            evaluates_text=bool(global_words & _EVALUATING_WORDS),
            reads_clock=bool(CLOCK_WORDS.intersection(imported)),
            docstrings=docstrings,
            reads_docstrings=bool(words & DOCSTRING_WORDS),
            strings=tuple(strings),
            imports=tuple(imported) if isinstance(node, _DEFINITIONS) else (),
        )

    def _uses(self, node: ast.AST, global_words: set[str]) -> tuple[set[Name], bool]:
        """Return the globals that some code names, here and as in `helpers.fit`.

        Also tell whether it gets hold of a whole module of the user's, or of the study's methods.
        """
        uses, hands_on_namespace = set(), False
        for path in _dotted_names(node):
            if path[0] not in global_words:
                continue
            value = self.file.space.get(path[0])
            if value is self.study:
                hands_on_namespace |= path[1:2] in ([], ["methods"], ["roles"], ["measures"])
                continue
            # The statement `import scipy.stats` defines the name `scipy.stats`.
            uses |= {self._name(".".join(path[:end])) for end in range(1, len(path) + 1)}
            rest = path[1:]
            while rest and rest[0] != "__dict__" and _is_own_module(value):
                if value.__name__ in self.files:
                    uses.add(self._name(rest[0], value.__name__))
                value = vars(value).get(rest.pop(0))
            hands_on_namespace |= _is_own_module(value)
        return uses, hands_on_namespace

    def _modules_of(self, node: ast.Import | ast.ImportFrom) -> list[str]:
        """Return the names of the modules that an import may load."""
        names = [alias.name for alias in node.names]
        if isinstance(node, ast.Import):
            return names
        origin = self._origin(node)
        return [origin, *(f"{origin}.{name}" for name in names)]

    def _used_by_import(self, node: ast.Import | ast.ImportFrom) -> Iterator[Name]:
        """Yield what an import within a function or a block gives it of the user's other files."""
        origin = self._origin(node) if isinstance(node, ast.ImportFrom) else ""
        if origin in self.files:
            yield from (self._name(imported, origin) for _, imported in self._bound_by(node))
        for module in self._modules_of(node):
            for other, file in self.files.items():
                if module != origin and f"{module}.".startswith(f"{other}."):
                    yield from (self._name(word, other) for word in file.space)


def _is_own_module(value: Any) -> TypeGuard[ModuleType]:
    return isinstance(value, ModuleType) and is_users_module(value)


def _that_ran(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Leave out the blocks that do not run when a file is imported."""
    for node in body:
        if isinstance(node, ast.If) and ast.unparse(node.test) in _NEVER_TRUE:
            yield from _that_ran(node.orelse)
        else:
            yield node


def _take_out_docstrings(node: ast.stmt) -> tuple[ast.stmt, str]:
    """Remove the docstrings from a statement, and return what is left and those."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return ast.Pass(), repr(node.value.value)
    docstrings = []
    for part in ast.walk(node):
        if isinstance(part, _DEFINITIONS) and ast.get_docstring(part) is not None:
            docstrings.append(ast.unparse(part.body[0]))
            part.body = part.body[1:] or [ast.Pass()]
    return node, repr(docstrings)


def _scopes(text: str) -> tuple[set[str], set[str]]:
    """Return the globals that a statement assigns to, and all those that it mentions."""
    assigned, mentioned = set(), set()
    top = symtable.symtable(text, "statement", "exec")
    waiting = [top]
    while waiting:
        scope = waiting.pop()
        waiting += scope.get_children()
        for symbol in scope.get_symbols():
            is_global = scope is top or symbol.is_global()
            if is_global and (symbol.is_assigned() or symbol.is_imported()):
                assigned.add(symbol.get_name())
            # A class may read a global before it gives itself a member of the same name.
            if is_global or scope.get_type() == "class":
                mentioned.add(symbol.get_name())
    return assigned, mentioned


def _dotted_names(node: ast.AST) -> Iterator[list[str]]:
    """Yield each name that code reads, with its attributes, as ["np", "linalg", "solve"]."""
    if isinstance(node, ast.expr) and (path := dotted(node)):
        if not (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)):
            yield path
    else:
        for child in ast.iter_child_nodes(node):
            yield from _dotted_names(child)


def _lists_scope(node: ast.stmt) -> bool:
    """At the top level of a file, `vars()`, `locals()` and `dir()` list the globals."""
    calls = (part for part in ast.walk(node) if isinstance(part, ast.Call) and not part.args)
    lists = any(dotted(call.func) in (["vars"], ["locals"], ["dir"]) for call in calls)
    return lists and not isinstance(node, _DEFINITIONS)
