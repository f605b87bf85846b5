"""A study's files, loaded. R starts only when something of it is asked for."""

import os
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

from twinsim.cache.watch import LOAD, Watch
from twinsim.config import StudyConfig
from twinsim.engine.functions import Function, Stream, from_python
from twinsim.files import read_text
from twinsim.names import python_name
from twinsim.r.session import RSession
from twinsim.study.definition import Study
from twinsim.study.loading import load_study
from twinsim.study.r_functions import RScript
from twinsim.study.simdesign import SimDesignScript
from twinsim.study.source import Source


class Code:
    def __init__(self, source: Source, session: RSession, watch: Watch) -> None:
        self.source, self.session, self.watch = source, session, watch
        self._top_level = Stream(source.seed, source.name, "top level")
        self.module: ModuleType | None = None
        self.study = source.study or Study()  # An R file alone leaves it empty.
        for file in source.config.files:
            watch.note(watch.surroundings.name("code", file))
            watch.note_mentioned(read_text(Path(file)), source.base, os.path.dirname(file))
        if not source.study and source.config.python:
            with watch.over(LOAD):
                self.study, self.module = load_study(Path(source.config.python), self._top_level)
        self.python_roles = {role: from_python(*f) for role, f in self.study.roles.items()}
        self.python_methods = {name: from_python(*f) for name, f in self.study.methods.items()}

    @cached_property
    def r_functions(self) -> dict[str, Function]:
        """In the file's order."""
        if not self.source.config.r:
            return {}
        if self.source.config.simdesign:
            return dict(self._simdesign.functions)
        with self.watch.over(LOAD):
            path, columns = Path(self.source.config.r), list(self.source.config.columns)
            script = RScript(self.session, path, self._top_level.seed(0), columns)
        return dict(script.functions)

    @cached_property
    def _simdesign(self) -> SimDesignScript:
        with self.watch.over(LOAD):
            return SimDesignScript(self.source, self.session, self.watch, self._top_level.seed(0))

    @property
    def config(self) -> StudyConfig:
        """A SimDesign script has its own scenarios, replicates and methods."""
        return self._simdesign.config if self.source.config.simdesign else self.source.config

    def in_r(self, name: str) -> Function | None:
        """The R file's function of this name, in R's spelling or Python's."""
        functions = self.r_functions
        spelt = (f for r_name, f in functions.items() if python_name(r_name) == python_name(name))
        return functions.get(name) or next(spelt, None)

    def port(self, routine: str) -> Any:
        return getattr(self.module, python_name(routine), None)
