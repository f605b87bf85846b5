"""The statements of a study that is given as objects, as in a notebook, and not as a file.

There is no source to read, so each global that a function needs counts as one definition, whose
text is a hash of its value. These globals are all that a worker receives.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import FunctionType, ModuleType
from typing import Any

from twinsim.cache.program import Name, Statement, plain
from twinsim.cache.python_files import CLOCK_WORDS, DOCSTRING_WORDS, LISTING_WORDS, words_of_formula
from twinsim.cache.values import ValueHash, instructions
from twinsim.files import digest
from twinsim.processes.pickling import dumps

_GLOBAL_INSTRUCTIONS = {"LOAD_GLOBAL", "LOAD_NAME", "STORE_GLOBAL", "DELETE_GLOBAL"}
_NAMING_INSTRUCTIONS = {"LOAD_ATTR", "LOAD_METHOD", "IMPORT_NAME", *_GLOBAL_INSTRUCTIONS}
# Globals that Python or a notebook has made.
_NOT_USERS = re.compile(r"__.*|_+|_[iod]+h?\d*|_\d+|In|Out|exit|quit|get_ipython")


class Globals:
    """Some values, and all the globals that the user's functions among them need in turn."""

    def __init__(self, portable: Callable[[str], str]) -> None:
        self.statements: dict[Name, Statement] = {}
        self.values: dict[Name, Any] = {}
        self.places: dict[str, FunctionType] = {}  # a function that has each place's globals
        self._portable = portable

    def add(self, values: Mapping[Name, Any]) -> None:
        waiting = list(values.items())
        for name, value in waiting:  # which grows
            if name not in self.statements:
                self.values[name] = value
                self.statements[name] = statement = self._statement(name, value)
                waiting += self.present(sorted(statement.uses)).items()

    def present(self, names: Iterable[Name]) -> dict[Name, Any]:
        """Return the values of those of the names that exist."""
        found = {}
        for name in names:
            place, _, word = name.rpartition(":")
            if place in self.places and word in self.places[place].__globals__:
                found[name] = self.places[place].__globals__[word]
        return found

    def named_in(self, strings: Iterable[str]) -> set[Name]:
        """Return the globals that these strings name, as far as they are formulas."""
        words = {word for text in strings for word in words_of_formula(text)}
        return {f"{place}:{word}" for place in self.places for word in words}

    def _statement(self, name: Name, value: Any) -> Statement:
        hashed = ValueHash(value, self._portable, whole_modules=True)
        uses, words, strings = set[Name](), set[str](), list(hashed.strings)
        for function in hashed.functions:
            place = self._place_of(function)
            for instruction, argument in instructions(function.__code__):
                if instruction in _GLOBAL_INSTRUCTIONS:
                    uses.add(f"{place}:{argument}")
                if instruction in _NAMING_INSTRUCTIONS:
                    words.add(argument)
            if words & LISTING_WORDS:
                uses |= {f"{place}:{word}" for word in _sendable(function.__globals__)}
        library = value.__name__ if isinstance(value, ModuleType) else _module_of(value)
        return Statement(
            f"`{plain(name)}`",
            hashed.digest,
            frozenset({name}),
            frozenset(uses | self.named_in(strings)),
            lists_names=bool(words & LISTING_WORDS),
            reads_clock=bool(CLOCK_WORDS & {*words, library}),
            docstrings=digest(hashed.docstrings),
            reads_docstrings=bool(words & DOCSTRING_WORDS),
            strings=tuple(strings[:1000]),
        )

    def _place_of(self, function: FunctionType) -> str:
        """Return the name of a function's module, made unique if two namespaces have it."""
        place = str(function.__globals__.get("__name__"))
        while self.places.setdefault(place, function).__globals__ is not function.__globals__:
            place += "'"
        return place


def hash_of(value: Any, portable: Callable[[str], str]) -> str:
    """Return a hash of a value, and of the globals that any function in it needs."""
    found = Globals(portable)
    found.add({":": value})
    return digest([statement.text for statement in found.statements.values()])


def _module_of(value: Any) -> str:
    return str(value.__module__) if callable(value) and hasattr(value, "__module__") else ""


def _sendable(space: Mapping[str, Any]) -> Iterator[str]:
    """Yield the user's globals that can be sent to a worker, but not studies or their results."""
    for word, value in list(space.items()):
        if not _NOT_USERS.fullmatch(word) and not type(value).__module__.startswith("twinsim."):
            try:
                dumps(value)
            except Exception:  # It is asked for again if a worker turns out to need it.
                continue
            yield word
