"""The fingerprint of a Python function: all the user's code and values that it can reach.

Code is read from its compiled form, which has no comments or docstrings and which a notebook's
functions have too. Names are followed through the user's modules, and stop at libraries.
"""

import dis
import hashlib
import importlib.util
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePath
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np

from twinsim.cache import top_level
from twinsim.cache.inputs import Surroundings, digest, places_of
from twinsim.owners import is_users, is_users_code, is_users_module

_SCALARS = {type(None), bool, int, float, complex, bytes, range, type(...)}
_REACH_ANYTHING = {"eval", "exec", "globals", "__globals__"}
_REACH_ANY_MODULE = {"modules", "import_module", "__import__", "__subclasses__"}
_NOT_BEHAVIOUR = {"__doc__", "__module__", "__dict__", "__weakref__", "__annotations__"}
_NOT_BEHAVIOUR |= {"__firstlineno__", "_abc_impl", "__annotate_func__"}
# Globals that Python or a notebook has made.
_NOT_USERS = re.compile(r"__.*|_+|_[iod]+h?\d*|_\d+|In|Out|exit|quit|get_ipython")
_LIKE_CODE = re.compile(r"[~@]|\w\(")  # a formula or a query, or a piece of one


@dataclass
class Fingerprint:
    parts: dict[str, str] = field(default_factory=dict)  # a hash, by the words that name the part
    libraries: set[str] = field(default_factory=set)
    # Whether it has state that no hash shows, such as a cache or an open file.
    hides_state: bool = False
    sets_globals: bool = False
    reads_clock: bool = False
    globals: list[tuple[dict[str, Any], str]] = field(default_factory=list)  # that it reaches

    def including(self, other: "Fingerprint") -> "Fingerprint":
        for words, part in other.parts.items():  # Python and R may each have the name.
            known = self.parts.get(words, "")
            self.parts[words] = known if part in known else known + part
        self.libraries |= other.libraries
        self.hides_state |= other.hides_state
        self.sets_globals |= other.sets_globals
        self.reads_clock |= other.reads_clock
        return self


def of_function(function: Any, texts: Iterable[str], surroundings: Surroundings) -> Fingerprint:
    """`texts` are strings that it is given, since a formula can name a function of the user's."""
    walk = _Walk(surroundings)
    walk.add(f"`{function.__name__}`", function)
    for text in texts:
        walk.follow_formula(text, getattr(function, "__globals__", {}))
    # The user's compiled modules cannot be followed, so they count whole for every function.
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__") or ""
        if file.endswith(".so") and is_users(file):
            state = surroundings.state(surroundings.name("file", file))
            walk.found.parts[f"the module `{name}`"] = state
    return walk.found


def of_value(name: str, value: Any, surroundings: Surroundings) -> Fingerprint:
    if type(value) in (int, float, bool):
        return Fingerprint({f"the value of `{name}`": repr(value)})
    walk = _Walk(surroundings)
    walk.add(f"the value of `{name}`", value)
    return walk.found


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list) and len(value) <= 1000:
        for part in value.values() if isinstance(value, dict) else value:
            yield from texts_in(part)
    elif getattr(value, "dtype", None) is not None and value.dtype.kind == "U":
        yield from texts_in(value.tolist())


def enclosed(function: FunctionType) -> list[Any]:
    values = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # not yet filled
            values.append(cell.cell_contents)
    return values


class _Walk:
    def __init__(self, surroundings: Surroundings) -> None:
        self.found = Fingerprint()
        self._portable, self._root = surroundings.portable, surroundings.root
        self._space: dict[str, Any] = {}  # where the value being walked was found
        self._is_opaque = False  # whether that value has a part that cannot be hashed
        self._added: set[tuple[int, str]] = set()
        self._within: list[int] = []  # the values being walked, to stop at a cycle

    def add(self, words: str, value: Any, space: Any = None) -> None:
        if (id(space), words) not in self._added:
            self._added.add((id(space), words))
            hashed, outer, self._within = hashlib.sha256(), self._within, []
            around = self._space, self._is_opaque
            self._space, self._is_opaque = space or {}, False
            try:
                for piece in self._pieces(value):
                    is_text = isinstance(piece, str)
                    hashed.update(piece.encode(errors="replace") if is_text else piece)
            except RecursionError:
                hashed.update(os.urandom(8))  # When in doubt, recompute.
            if self._is_opaque:
                makers = top_level.naming(words.strip("`"), self._space)
                self._add_statements(f"what makes {words}", makers)
            self._within, (self._space, self._is_opaque) = outer, around
            # Two modules may each have the name.
            self.found.parts[words] = self.found.parts.get(words, "") + hashed.hexdigest()[:20]

    def _add_statements(self, words: str, statements: list[top_level.Statement]) -> None:
        for _, names, space in statements:
            for name in names:
                value = space.get(name)
                if not isinstance(value, ModuleType) or is_users_module(value):
                    self._follow_unless_study(space, name)
        self.found.parts[words] = digest(self.found.parts.get(words), *(s.text for s in statements))

    def _pieces(self, value: Any) -> Iterator[Any]:
        kind = type(value)
        if kind in _SCALARS:
            yield f"{value!r},"
        elif kind is str or isinstance(value, PurePath):
            self.follow_formula(str(value), self._space)
            yield f"{self._portable(str(value))!r},"
        elif id(value) in self._within:
            yield f"<cycle {self._within.index(id(value))}>"
        elif kind is np.ndarray and not value.dtype.hasobject:
            yield f"{value.dtype}{value.shape}"
            yield np.ascontiguousarray(value).reshape(-1).view("u1")
        elif kind in (list, tuple) and len(value) > 100 and {*map(type, value)} <= {str, *_SCALARS}:
            yield self._portable(repr(value))
        else:
            self._within.append(id(value))
            yield f"{kind.__name__}("
            for part in self._parts(value):
                yield from self._pieces(part)
            yield ")"
            self._within.pop()

    def _parts(self, value: Any) -> Iterable[Any]:
        kind = type(value)
        if kind in (list, tuple, dict, set, frozenset, MappingProxyType):
            if not value and kind in (list, dict, set) and len(self._within) == 1:
                self.found.hides_state = True  # An empty one is there to be filled.
            if kind in (set, frozenset):
                return sorted(repr([*self._pieces(item)]) for item in value)
            return value if kind in (list, tuple) else list(value.items())
        if isinstance(value, ModuleType):
            if is_users_module(value):
                self._follow_all(vars(value))
                return []
            return self._library(value.__name__, "")
        if isinstance(value, MethodType):
            return value.__func__, value.__self__
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, type):
            if not is_users_module(sys.modules.get(value.__module__)):
                return self._library(value.__module__, value.__qualname__)
            return value.__name__, value.__bases__, kind, _members(value)
        return self._object(value)

    def _object(self, value: Any) -> Iterable[Any]:
        if value is np.random.mtrand._rand or value is vars(sys.modules["random"])["_inst"]:
            return ["a global generator, which is seeded for every block"]
        if isinstance(value, property):
            return value.fget, value.fset
        if isinstance(value, np.memmap):  # Its file is among the inputs.
            self.found.hides_state = True
            return value.filename, value.offset, value.shape, value.strides
        with suppress(Exception):
            # A cache, a compiler or a descriptor around a function.
            inner = getattr(value, "__wrapped__", None)
            if inner := inner or (getattr(value, "attrname", 0) and value.func):
                self.found.hides_state |= hasattr(value, "cache_info")
                is_own = is_users_module(sys.modules.get(type(value).__module__))
                return type(value), inner, is_own and _members(value)
        try:
            reduced = value.__reduce_ex__(4)
            if isinstance(reduced, str):
                return self._library(getattr(value, "__module__", None) or "numpy", reduced)
            return [list(part) if isinstance(part, Iterator) else part for part in reduced]
        except Exception:
            self.found.hides_state = self._is_opaque = True
            return [type(value)]

    def _library(self, module: str, name: str) -> list[str]:
        self.found.libraries.add(library := module.partition(".")[0])
        self.found.reads_clock |= library in ("time", "timeit", "datetime", "resource")
        return [module, name]

    def _function(self, function: FunctionType) -> Iterable[Any]:
        cells = enclosed(function)
        if not is_users_code(function.__code__.co_filename):
            home = sys.modules.get(function.__module__)
            own = not is_users_module(home) and getattr(home, function.__name__, None) is function
            module = function.__globals__.get("__name__", "")
            return self._library(module, function.__code__.co_qualname) + ([] if own else cells)
        space = function.__globals__
        if (file := space.get("__file__")) and (id(space), file) not in self._added:
            self._added.add((id(space), file))
            words = f"a setting at the top of {os.path.basename(file)}"
            self._add_statements(words, top_level.settings(space))
        defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
        for text in texts_in([*defaults, *cells]):
            self.follow_formula(text, space)
        steps = list(self._steps(function.__code__, space))
        return steps, function.__defaults__, function.__kwdefaults__, cells, vars(function)

    def _steps(self, code: CodeType, space: dict[str, Any]) -> Iterator[Any]:
        """The instructions of some code. Whatever they name is added to the fingerprint."""
        yield code.co_varnames[: code.co_argcount + code.co_kwonlyargcount], code.co_exceptiontable
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for at, step in enumerate(steps):
            value = code.co_consts[step.arg or 0] if step.opcode in dis.hasconst else step.argval
            if isinstance(value, CodeType):
                yield from self._steps(value, space)
                continue
            yield step.opname, value
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                self._follow(space, [value, *_run_of(steps, at, "LOAD_ATTR", "LOAD_METHOD")])
            elif step.opname == "IMPORT_NAME":
                self._follow_import("." * steps[at - 2].argval + value, steps[at - 1].argval, space)
            elif step.opname == "STORE_GLOBAL":
                self.found.hides_state = self.found.sets_globals = True
            elif isinstance(value, str) and step.opcode in dis.hasconst:
                self.follow_formula(value, space)
        if (_REACH_ANYTHING | _REACH_ANY_MODULE) & set(code.co_names):
            self._follow_all(space)
        if _REACH_ANY_MODULE & set(code.co_names):
            for module in filter(is_users_module, list(sys.modules.values())):
                if (vars(module).get("__file__") or "").startswith(self._root):
                    self._follow_all(vars(module))

    def _follow(self, space: dict[str, Any], names: list[str]) -> None:
        """`helpers.fit` leads to that function alone, and not to all of `helpers`."""
        if (value := space.get(names[0], self)) is self:
            if "__getattr__" in space:
                self._follow(space, ["__getattr__"])
            return
        if len(names) > 1 and isinstance(value, ModuleType) and is_users_module(value):
            self._follow(vars(value), names[1:])
        else:
            self.add(f"`{names[0]}`", value, space)
        self.found.globals.append((space, names[0]))

    def _follow_all(self, space: dict[str, Any]) -> None:
        for name in [name for name in space if not _NOT_USERS.fullmatch(name)]:
            self._follow_unless_study(space, name)

    def _follow_unless_study(self, space: dict[str, Any], name: str) -> None:
        if type(space.get(name)).__name__ not in ("Study", "Results"):
            self._follow(space, [name])

    def follow_formula(self, text: str, space: dict[str, Any]) -> None:
        for word in re.findall(r"\w+", text) if _LIKE_CODE.search(text) else ():
            self._follow_unless_study(space, word)

    def _follow_import(self, name: str, names: Any, space: dict[str, Any]) -> None:
        with suppress(Exception):  # The call itself will fail, or be ready for it.
            name = importlib.util.resolve_name(name, space.get("__package__"))
            spec = importlib.util.find_spec(name.partition(".")[0])
            if not any(os.path.isabs(place) and is_users(place) for place in places_of(spec)):
                self._library(name, "")
                return
            module = __import__(name, fromlist=names or ["__name__"])
            for each in names or ():
                self._follow(vars(module), [each])
            if not names:
                self._follow_all(vars(module))


def _members(value: Any) -> dict[str, Any]:
    return {name: member for name, member in vars(value).items() if name not in _NOT_BEHAVIOUR}


def _run_of(steps: list[dis.Instruction], at: int, *kinds: str) -> Iterator[str]:
    while (at := at + 1) < len(steps) and steps[at].opname in kinds:
        yield steps[at].argval
