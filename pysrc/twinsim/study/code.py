"""A study's files, loaded. R starts only when something of it is asked for."""

from collections.abc import Mapping
from functools import cached_property, partial
from pathlib import Path
from types import ModuleType
from typing import Any

from twinsim.bundled import ROOT
from twinsim.cache.store import Store
from twinsim.cache.watch import Watch
from twinsim.config import StudyConfig
from twinsim.engine.functions import Function, Stream, from_python
from twinsim.errors import InputError, nearest
from twinsim.importing import Loaded
from twinsim.names import python_name
from twinsim.r.session import RSession
from twinsim.study.definition import ROLES, Study
from twinsim.study.dependencies import Dependencies
from twinsim.study.fit_calls import name_in_r
from twinsim.study.fit_methods import FitMethod
from twinsim.study.loading import load_study
from twinsim.study.loop_script import LoopScript
from twinsim.study.options import fit_to_config, supply
from twinsim.study.r_functions import RScript
from twinsim.study.simdesign import SimDesignScript
from twinsim.study.source import Source

_NO_FILE = ROOT / "rsrc" / "no_file.R"
_IF_A_HELPER = (
    " It is taken for a method, since it has a `data` argument. If it is a helper, list the "
    "study's methods under `methods` in the config."
)


class Code:
    """The functions of a study in both languages. `store` is as this process may use it."""

    def __init__(self, source: Source, session: RSession, watch: Watch, store: Store) -> None:
        self.source = source
        self.session = session
        self.watch = watch
        self.store = store
        self._top_level = Stream(source.seed, source.name, "top level")
        self.module: ModuleType | None = None
        self.files: list[Loaded] = []  # of Python
        self.study = source.study or Study()  # An R file alone leaves it empty.
        session.on_read.append(watch.hear_from_r)
        for file in source.config.files:
            watch.note_code(file)
        if not source.study and source.config.python:
            loaded = load_study(Path(source.config.python), self._top_level, watch)
            self.study, self.module, self.files = loaded
        self.dependencies = Dependencies(self)
        self.python_roles = {role: from_python(*f) for role, f in self.study.roles.items()}
        self.python_methods = {name: from_python(*f) for name, f in self.study.methods.items()}
        self._apply_options(self.python_methods | self.python_roles)
        self.fit_methods = {
            name: FitMethod(name, options, partial(self.fit_in_r, name, is_twin=False))
            for name, options in source.config.fits.items()
        }

    @cached_property
    def r_script(self) -> RScript:
        path = Path(self.source.config.r or _NO_FILE)
        seed = self._top_level.seed(0)
        if self.source.config.r:
            self.watch.note_code(str(path))  # again, since it may be loaded long after the rest
        if self.source.config.simdesign:
            return SimDesignScript(self.source, self.session, seed)
        config = self.source.config
        if config.script:
            script: RScript = LoopScript(self.source, self.session, seed)
        else:
            script = RScript(self.session, path, seed, config)
        if config.draw and not script.draw:
            name = config.draw.function
            raise InputError(
                f"`studies.{self.source.name}.draw` in the config names `{name}`, which "
                f"{path.name} does not define. {nearest(name, script.functions)}"
            )
        if script.draw:
            supply(script.draw, config.draw.args if config.draw else {}, config)
        self._apply_options(
            {python_name(name): each for name, each in script.functions.items()}, script.draw
        )
        return script

    def _apply_options(
        self, functions: Mapping[str, Function], draw: Function | None = None
    ) -> None:
        """Give each function but `draw` its options, if the config has any for it."""
        config = self.source.config
        options = {python_name(name): each for name, each in config.methods.items() if not each.fit}
        for name, function in functions.items():
            if name in options:
                fit_to_config(function, options[name], config)
            elif function is not draw:
                supply(function, {}, config)

    @property
    def r_functions(self) -> dict[str, Function]:
        """The R file's functions, in its order."""
        return dict(self.r_script.functions) if self.source.config.r else {}

    def fit_in_r(self, method: str, is_twin: bool) -> Function:
        """Return R's function for a `fit`: the twin of `fits`, or the call just as it is."""
        function = self.r_script.fits[name_in_r(method, is_twin)]
        own = self.fit_methods[method]
        function.place, function.doc, function.advice = f"{own.place} in R", own.doc, own.advice
        return function

    @property
    def config(self) -> StudyConfig:
        """A SimDesign script has its own scenarios, replicates and methods."""
        script = self.r_script if self.source.config.simdesign else None
        return script.decided_config if isinstance(script, SimDesignScript) else self.source.config

    @cached_property
    def method_functions(self) -> list[str]:
        """Python's methods in the file's order, then those that only R has."""
        named = [m for m in self.config.methods if python_name(m) not in self.python_methods]
        if named or self.python_methods:
            return [*self.python_methods, *named]
        roles = [self.in_r(role) for role in ROLES]
        found = [f for f in self.r_functions.values() if f.asks_for("data") and f not in roles]
        for function in found:
            function.advice = _IF_A_HELPER
        return [function.name for function in found]

    def in_r(self, name: str) -> Function | None:
        """Return the R file's function of this name, in R's spelling or Python's."""
        functions = self.r_functions
        if name == "draw" and functions and self.source.config.draw:
            return self.r_script.draw
        spelt = (f for r_name, f in functions.items() if python_name(r_name) == python_name(name))
        return functions.get(name) or next(spelt, None)

    def port(self, routine: str) -> Any:
        """Return the Python function that stands for an R routine, or None."""
        return getattr(self.module, python_name(routine), None)
