"""A study's loaded code as a `Program` in each language, from which its keys are made."""

import importlib
import importlib.util
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from hashlib import sha256
from typing import Any

from twinsim.cache.guards import Namespace
from twinsim.cache.inputs import Surroundings
from twinsim.cache.program import PRESENTATION, Name, Program, Statement
from twinsim.cache.python_files import File, FileReader, words_of_formula
from twinsim.cache.values import ValueHash
from twinsim.importing import Loaded
from twinsim.owners import is_users
from twinsim.study.definition import Study
from twinsim.study.r_functions import RScript

R_PLACE = "<R>"  # as rsrc/bridge/globals.R has it


def place_of(path: str, surroundings: Surroundings) -> str:
    return surroundings.name("", path).removeprefix(":")


def namespaces_of(loaded: list[Loaded], surroundings: Surroundings) -> dict[str, Namespace]:
    return {place_of(each.path, surroundings): vars(each.module) for each in loaded}


def python_program(
    study: Study,
    loaded: list[Loaded],
    computing: set[Name],
    others: set[Name],
    surroundings: Surroundings,
) -> Program:
    """Read the files that have been run, after importing those that the methods will import."""
    tried: set[str] = set()
    while True:
        count = len(loaded)
        statements = _python_statements(study, loaded, surroundings)
        counted = Program(statements, computing, others).counted_for(computing)
        wanted = sorted({module for each in counted for module in each.imports} - tried)
        tried.update(wanted)
        for module in wanted:
            _import_if_users(module)
        if len(loaded) == count:
            break
    hash_values = python_values(namespaces_of(loaded, surroundings), statements, surroundings)
    return Program(statements, computing, others, hash_values, {"Python": sys.version})


def _python_statements(
    study: Study, loaded: list[Loaded], surroundings: Surroundings
) -> list[Statement]:
    files = {
        each.module.__name__: File(place_of(each.path, surroundings), each.source, each.module)
        for each in loaded
    }
    statements: list[Statement] = []
    # The order of the imports, which counts too, fixes that of the files.
    for file in sorted(files.values(), key=lambda file: file.place):
        places = study.registered_at.items()
        lines = {name: line for name, (path, line) in places if path == file.module.__file__}
        statements += FileReader(file, files, study, lines).statements()
    return statements


def _import_if_users(module: str) -> None:
    with suppress(Exception):  # The function's own import will fail, or is ready for that.
        spec = importlib.util.find_spec(module.partition(".")[0])
        places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
        if any(os.path.isabs(place) and is_users(place) for place in places):
            importlib.import_module(module)


def python_values(
    namespaces: dict[str, Namespace], statements: list[Statement], surroundings: Surroundings
) -> Callable[[list[Name]], dict[Name, str]]:
    """Return a function that hashes the present values of globals.

    The code in a value is hashed only if a statement with an effect has touched that value. Any
    other code is known by its text, which does not change with the layout as its bytecode can.
    """
    touched = {name for s in statements if s.has_effect for name in s.defines | s.uses}

    def hash_values(names: list[Name]) -> dict[Name, str]:
        found = {}
        for name in names:
            place, _, word = name.rpartition(":")
            if word in namespaces.get(place, ()):
                value, with_code = namespaces[place][word], name in touched
                found[name] = ValueHash(value, surroundings.portable, with_code=with_code).digest
        return found

    return hash_values


def r_names(words: Iterable[str]) -> set[Name]:
    return {f"{R_PLACE}:{word}" for word in words}


def r_program(
    script: RScript,
    computing: set[Name],
    others: set[Name],
    surroundings: Surroundings,
) -> Program:
    session, path = script.session, script.path
    folders = [surroundings.home, surroundings.root]
    statements = [_r_statement(each, computing | others) for each in script.statements(folders)]

    def hash_values(names: list[Name]) -> dict[Name, str]:
        words = [name.removeprefix(f"{R_PLACE}:") for name in names]
        found = session.call("global_values", path, words, folders)
        return {f"{R_PLACE}:{w}": sha256(found[w]).hexdigest()[:20] for w in found or ()}

    return Program(statements, computing, others, hash_values, {"R": session.versions()["R"]})


def _r_statement(told: dict[str, Any], roles: set[Name]) -> Statement:
    """A string can name a function, as in `do.call("centre", x)`, or be a formula.

    But a string that is a method's name is far more often a label, so it is left to the guards.
    """
    text = told["text"] if isinstance(told["text"], str) else sha256(told["text"]).hexdigest()
    strings = [each for each in told["strings"] if len(each) < 1000]
    words = [word for each in strings for word in words_of_formula(each.replace(".", "_DOT_"))]
    mentioned = r_names([*strings, *(word.replace("_DOT_", ".") for word in words)]) - roles
    return Statement(
        told["label"],
        text,
        frozenset(r_names(told["defines"]) or {PRESENTATION}),
        frozenset(r_names(told["uses"]) | mentioned),
        has_effect=told["has_effect"],
        lists_names=told["lists_names"],
        evaluates_text=told["evaluates_text"],
        reads_clock=told["reads_clock"],
        strings=tuple(strings),
    )
