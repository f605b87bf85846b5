"""What the results of a study's functions depend on, and the watch kept while those run."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING

from twinsim.cache.guards import Namespace, guarding
from twinsim.cache.inputs import MISSING, WRITER
from twinsim.cache.program import Name, Program
from twinsim.cache.values import ValueHash
from twinsim.cache.watch import UnsentError
from twinsim.engine.functions import Function, PythonFunction
from twinsim.names import python_name
from twinsim.study import programs
from twinsim.study.definition import handle
from twinsim.study.fit_methods import FitMethod
from twinsim.study.r_functions import RFunction

if TYPE_CHECKING:
    from twinsim.study.code import Code

_SUPPLYING = ("setup", "draw", "truth")  # the roles that the results of methods rest on
_SHARE_OF_TIME_FOR_LOOKING = 0.01


class Dependencies:
    """Of one loaded study. `twinsim.engine.design.Dependencies` says what each method does."""

    def __init__(self, code: "Code") -> None:
        self._code, self.watch = code, code.watch
        self._namespaces: dict[str, Namespace] = {}
        self._files_in_program = 0
        self._next_look: dict[Function, float] = {}
        self._r_globals: set[Name] = set()
        self.program = cache(self._read_program)
        self.names_of = cache(self._find_names)
        self.watch.surroundings.told_by_study = {
            "definition": self._state_of_definition,
            "writer": self._state_of_definition,
            "package": self._state_of_package,
        }

    def _find_names(self, function: Function) -> frozenset[Name]:
        """Return the names under which the program knows one of the study's functions."""
        if isinstance(function, RFunction):
            # R's `draw` decides the form in which R gets data, even those that Python drew.
            draw = function.script.draw if function.asks_for("data") else None
            words = [each.global_name for each in (function, draw) if each]
            return frozenset(programs.r_names([*words, *function.script_sources.values()]))
        if isinstance(function, FitMethod):
            return frozenset()  # It has no code of the user's.
        assert isinstance(function, PythonFunction)
        registered = self._code.study.functions("roles", "methods", "measures")
        handles = [name for name, each in registered.items() if each is function.function]
        routines = [k for k, each in self._python_routines().items() if each is function.function]
        return frozenset(handles or routines or ["an unknown function, for which all code counts"])

    @contextmanager
    def running(self, function: Function) -> Iterator[None]:
        in_python = function.language == "python"
        # Read first in any case, since the call may change the values of globals.
        program = self.program(function.language)
        guarded = program.left_out(self.names_of(function)) if self.watch.active else frozenset()
        with ExitStack() as stack:
            if self.watch.active and function not in self._suppliers():
                stack.enter_context(self._noticing_writes(function, program))
            if in_python:
                stack.enter_context(self.watch.over(compiled=True))
                stack.callback(self._note_late_files)
            if guarded and in_python:
                stack.enter_context(guarding(guarded, self._namespaces))
            elif guarded:
                stack.enter_context(self._guarding_in_r(guarded))
            yield

    def _suppliers(self) -> list[Function | None]:
        """Return the functions that count for every method anyway."""
        code = self._code
        in_r = [code.in_r(role) for role in _SUPPLYING] if "r_script" in vars(code) else []
        return [*code.python_roles.values(), *in_r]

    @contextmanager
    def _noticing_writes(self, function: Function, program: Program) -> Iterator[None]:
        """Make a method count for the whole study if it sets a variable or a shared global.

        Its first call is always looked at. Later ones are, as far as that costs little time.
        """
        names = self.names_of(function)
        began, variables_set = time.monotonic(), self.watch.variables_set
        is_due = began >= self._next_look.get(function, 0)
        shared = program.shared_by(names) if is_due else []
        before = program.values_now(shared)
        if is_due:
            cost = time.monotonic() - began
            self._next_look[function] = began + cost / _SHARE_OF_TIME_FOR_LOOKING
        yield
        if program.values_now(shared) != before or self.watch.variables_set > variables_set:
            for name in names:
                self.watch.note(f"{WRITER}{name}")

    def _note_late_files(self) -> None:
        """A module that a call has imported by a built name is in no key, so it is an input."""
        for late in self._code.files[self._files_in_program :]:
            self.watch.note(self.watch.surroundings.name("syntax", late.path))

    @contextmanager
    def _guarding_in_r(self, names: frozenset[Name]) -> Iterator[None]:
        session, before = self._code.session, self._code.session.guarded
        globals_ = names & self._r_globals
        session.guarded = [name.removeprefix(f"{programs.R_PLACE}:") for name in globals_]
        try:
            yield
        finally:
            session.guarded = before

    def _read_program(self, language: str) -> Program:
        with self.watch.over():  # It may import a module of the user's.
            program = self._python_program() if language == "python" else self._r_program()
        config = self._code.source.config
        given = config.model_dump(include={"grid", "rows", "params", "methods", "routines"})
        strings = ValueHash(given, str).strings if self.watch.active else []
        for statement in program.counted_for(program.computing):
            strings += statement.strings
        r_folder = config.r_folder or os.path.dirname(config.r or "")
        folder = self._code.source.base if language == "python" else r_folder
        self.watch.note_named(strings, {folder, self.watch.surroundings.home})
        return program

    def _python_program(self) -> Program:
        code, surroundings = self._code, self.watch.surroundings
        study, script = code.study, code.source.script
        computing = {*study.functions("methods"), *self._python_routines()}
        computing |= {handle("roles", role) for role in _SUPPLYING if role in study.roles}
        others = study.functions("roles", "measures", "figures", "findings").keys() - computing
        if script:
            self._namespaces = script.namespaces()
            values = programs.python_values(self._namespaces, script.statements, surroundings)
            return Program(script.statements, computing, others | script.further, values)
        program = programs.python_program(study, code.files, computing, others, surroundings)
        self._namespaces = programs.namespaces_of(code.files, surroundings)
        self._files_in_program = len(code.files)
        return program

    def _python_routines(self) -> dict[Name, object]:
        code = self._code
        if not code.module:
            return {}
        place = programs.place_of(str(code.module.__file__), self.watch.surroundings)
        names = (routine.function for routine in code.source.config.routines)
        return {f"{place}:{python_name(name)}": code.port(name) for name in names}

    def _r_program(self) -> Program:
        code, config = self._code, self._code.source.config
        routines = [routine.function for routine in config.routines]
        computing = self._in_r([*_SUPPLYING, *code.method_functions, *routines])
        others = self._in_r(["exact", *config.measures]) - computing
        script = code.r_script
        computing |= programs.r_names(script.fits)
        self._r_globals = programs.r_names(code.session.call("global_names_of", script.path))
        return programs.r_program(script, computing, others, self.watch.surroundings)

    def _in_r(self, names: Iterable[str]) -> set[Name]:
        functions = filter(None, map(self._code.in_r, names))
        return {name for function in functions for name in self.names_of(function)}

    def _state_of_definition(self, name: Name) -> str:
        script, in_r = self._code.source.script, name.startswith(f"{programs.R_PLACE}:")
        if script and not script.is_in_worker and script.lacks(name):
            raise UnsentError(name)
        if in_r and not self._code.source.config.uses("r"):
            return MISSING
        program = self.program("r" if in_r else "python")
        return program.state_of(name) if program.defines(name) else MISSING

    def _state_of_package(self, package: str) -> str:
        if not self._code.source.config.uses("r"):
            return MISSING
        local = [each.state for each in self._code.source.r_spec.local if each.name == package]
        return local[0] if local else str(self._code.session.call("package_state", package))
