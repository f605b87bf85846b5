"""A hash of any Python value, which is the same in every process.

It holds what a pickle would. A pickle itself will not do, since it has line numbers, docstrings,
the order of sets and the place of the project's folder.
"""

import dis
import hashlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import PurePath
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np

from twinsim.global_generators import is_global
from twinsim.owners import is_users_code, is_users_module
from twinsim.processes.pickling import dumps, is_cached_function
from twinsim.reachable import enclosed

_SCALARS = {type(None), bool, int, float, complex, bytes, range, type(...)}
# Python fills in these members of a class, and they have no bearing on what it does.
_BOOKKEEPING = {"__doc__", "__module__", "__dict__", "__weakref__", "__firstlineno__", "_abc_impl"}
_BOOKKEEPING |= {"__annotations__", "__annotate_func__", "__slotnames__"}


def instructions(code: CodeType) -> Iterator[tuple[str, Any]]:
    """Yield each instruction of some code, and of the code within it, with its argument."""
    arguments = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    yield "ARGUMENTS", (arguments, code.co_argcount, code.co_exceptiontable)
    for step in dis.get_instructions(code):
        argument = code.co_consts[step.arg or 0] if step.opcode in dis.hasconst else step.argval
        if isinstance(argument, CodeType):
            yield from instructions(argument)
        elif step.opname != "EXTENDED_ARG":
            yield step.opname, argument


class ValueHash:
    """The hash of one value, and what was found inside that value on the way.

    A function of the user's counts with its code, defaults and closure, but not with the globals
    that it names. `portable` takes the project's folder out of a text. A module of the user's
    counts with its contents only with `whole_modules`, and code is left out unless `with_code`.
    """

    def __init__(
        self,
        value: Any,
        portable: Callable[[str], str],
        whole_modules: bool = False,
        with_code: bool = True,
    ) -> None:
        self._with_code = with_code
        self.functions: list[FunctionType] = []  # the user's own
        self.docstrings: list[Any] = []
        self.strings: list[str] = []
        self._portable, self._whole_modules = portable, whole_modules
        self._open: list[int] = []  # the values that are being hashed, so as to stop at a cycle
        hashed = hashlib.sha256()
        try:
            for piece in self._pieces(value):
                hashed.update(piece.encode(errors="replace") if isinstance(piece, str) else piece)
        except RecursionError:
            hashed.update(os.urandom(8))  # What cannot be compared counts as changed.
        self.digest = hashed.hexdigest()[:20]

    def _pieces(self, value: Any) -> Iterator[Any]:
        kind = type(value)
        if kind in _SCALARS:
            yield f"{value!r},"
        elif kind is str or isinstance(value, PurePath):
            self.strings.append(str(value))
            yield f"{kind.__name__}{self._portable(str(value))!r},"
        elif id(value) in self._open:
            yield f"<cycle {self._open.index(id(value))}>"
        elif kind in (np.ndarray, np.memmap) and not value.dtype.hasobject:
            yield f"{value.dtype}{value.shape}"
            yield np.ascontiguousarray(value).reshape(-1).view("u1")
        elif kind in (list, tuple) and len(value) > 100 and {*map(type, value)} <= {str, *_SCALARS}:
            yield self._portable(repr(value))
        else:
            self._open.append(id(value))
            yield f"{kind.__name__}("
            for part in self._parts(value):
                yield from self._pieces(part)
            yield ")"
            self._open.pop()

    def _parts(self, value: Any) -> Iterable[Any]:
        kind = type(value)
        if kind in (list, tuple):
            return value
        if kind in (dict, MappingProxyType):
            return list(value.items())
        if kind in (set, frozenset):
            return sorted(repr([*self._pieces(item)]) for item in value)
        if isinstance(value, ModuleType):
            return self._module_parts(value)
        if isinstance(value, MethodType):
            return value.__func__, value.__self__
        if isinstance(value, FunctionType):
            return self._function_parts(value)
        if isinstance(value, type):
            return self._class_parts(value)
        return self._object_parts(value)

    def _module_parts(self, module: ModuleType) -> Iterable[Any]:
        if not is_users_module(module):
            return [module.__name__]
        if not self._whole_modules:
            return []
        self.docstrings.append(module.__doc__)
        members = vars(module).items()
        return [each for each in members if each[0] == "__getattr__" or each[0][:2] != "__"]

    def _function_parts(self, function: FunctionType) -> Iterable[Any]:
        state = function.__defaults__, function.__kwdefaults__, enclosed(function), vars(function)
        if is_users_code(function.__code__.co_filename):
            self.functions.append(function)
            self.docstrings.append(function.__doc__)
            code = instructions(function.__code__) if self._with_code else ()
            return function.__name__, *code, state
        home = sys.modules.get(function.__module__)
        name = function.__globals__.get("__name__"), function.__code__.co_qualname
        if not is_users_module(home) and getattr(home, function.__name__, None) is function:
            return name
        return name, state  # A library has made it, perhaps around a function of the user's.

    def _class_parts(self, kind: type) -> Iterable[Any]:
        if not is_users_module(sys.modules.get(kind.__module__)):
            return kind.__module__, kind.__qualname__
        self.docstrings.append(kind.__doc__)
        members = [each for each in vars(kind).items() if each[0] not in _BOOKKEEPING]
        return kind.__name__, kind.__bases__, type(kind), members

    def _object_parts(self, value: Any) -> Iterable[Any]:
        if is_global(value):
            return ["a global generator, which is seeded for every block"]
        if isinstance(value, property):
            return value.fget, value.fset
        if isinstance(value, cached_property):
            return [value.func]
        if isinstance(value, staticmethod | classmethod) or is_cached_function(value):
            return [value.__wrapped__]
        with suppress(Exception):
            reduced = value.__reduce_ex__(4)
            if isinstance(reduced, str):
                return getattr(value, "__module__", None), reduced
            return [list(part) if isinstance(part, Iterator) else part for part in reduced]
        with suppress(Exception):
            return [dumps(value)]
        # No worker can be sent this, so each makes its own, from code and inputs that do count.
        return [type(value)]
