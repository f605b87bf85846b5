"""From a study's files and config to the designs that the engine runs, checked on the way."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Self

from twinsim.config import MethodConfig, StudyConfig
from twinsim.config.grid import combinations
from twinsim.engine.design import Design, Variant
from twinsim.engine.functions.base import Function
from twinsim.engine.functions.vectorized import from_python
from twinsim.engine.random.streams import Stream
from twinsim.engine.scenario import Scenario
from twinsim.engine.store import MemoryStore, Store
from twinsim.errors import InputError, nearest
from twinsim.files import read_text
from twinsim.measures import MEASURES
from twinsim.names import python_name
from twinsim.r.environment import RSpec
from twinsim.study.definition import Study
from twinsim.study.loading import load_study

if TYPE_CHECKING:
    from twinsim.r.functions import RScript
    from twinsim.r.session import RSession

ROLES = ("setup", "draw", "truth", "exact")
REMEMBERED = ("setup", "truth")
FRAMES = ("summary", "replicates", "routines", "scenarios")


@dataclass(frozen=True)
class Source:
    """All that a worker process needs to load a study for itself."""

    name: str
    seed: int
    config: StudyConfig
    r_python: str | None = None
    study: Study | None = None  # given by a script or notebook, in place of a file
    folder: str = "."  # where the user started the run
    memos: Mapping[str, Store] = field(
        default_factory=lambda: {r: MemoryStore() for r in REMEMBERED}
    )

    @classmethod
    def from_request(cls, request: dict[str, Any], folder: str) -> Self:
        config = StudyConfig.model_validate(request["config"])
        return cls(request["study"], request["seed"], config, request["r_python"], folder=folder)

    def shown(self, path: str | None) -> str:
        """A path as the user would type it."""
        return os.path.relpath(str(path), self.folder)

    @property
    def top_level(self) -> Stream:
        """For what the study's files draw while they are loaded."""
        return Stream(self.seed, self.name, "top level")

    @property
    def r_spec(self) -> RSpec:
        return RSpec(tuple(self.config.r_packages), self.r_python)

    def design(self, language: str) -> Design:
        return Twins(self).design(language)


class Twins:
    """A study's Python and R. R starts only when something of it is needed."""

    def __init__(self, source: Source, session: "RSession | None" = None) -> None:
        self.source, self.config = source, source.config
        self.module: ModuleType | None = None
        self.study = source.study
        if not self.study and self.config.python:
            self.study, self.module = load_study(Path(self.config.python), source.top_level)
        study = self.study or Study()
        self.python_roles = {role: from_python(*f) for role, f in study.roles.items()}
        self.python_methods = {name: from_python(*f) for name, f in study.methods.items()}
        self._session, self._owns_session = session, session is None
        self._designs: dict[str, Design] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._session and self._owns_session:
            self._session.close()

    @property
    def session(self) -> "RSession":
        from twinsim.r.session import RSession

        self._session = self._session or RSession(self.source.r_spec)
        return self._session

    @cached_property
    def script(self) -> "RScript":
        from twinsim.r.functions import RScript

        assert self.config.r
        return RScript(self.session, Path(self.config.r), self.source.top_level.seed(0))

    def in_r(self, name: str) -> Function | None:
        """The R file's function of this name, in R's spelling or Python's."""
        if not self.config.r:
            return None
        functions = self.script.functions
        spelt = (f for r_name, f in functions.items() if python_name(r_name) == python_name(name))
        return functions.get(name) or next(spelt, None)

    def twin_of(self, variant: Variant) -> Variant:
        """A Python method's twin in R."""
        function = self.in_r(variant.method)
        assert function
        return replace(variant, function=function)

    def _role(self, role: str, r_first: bool) -> Function | None:
        if role in self.python_roles and not r_first:
            return self.python_roles[role]
        return self.in_r(role) or self.python_roles.get(role)

    @cached_property
    def method_names(self) -> list[str]:
        """Python's methods in the file's order, then those that only R has."""
        named = [m for m in self.config.methods if python_name(m) not in self.python_methods]
        for name in named:
            if not self.in_r(name):
                known = [*self.python_methods, *(self.script.functions if self.config.r else ())]
                raise self._error(f"methods.{name}", f"is not a method. {nearest(name, known)}")
        if not named and not self.python_methods and self.config.r:
            functions = self.script.functions.values()
            named = [f.name for f in functions if f.asks_for("data") and f.name not in ROLES]
        if not named and not self.python_methods and not self.config.routines:
            raise InputError(
                f"The study `{self.source.name}` has no method. Mark Python functions with "
                "`@study.method`, or name R functions under `methods` in the config."
            )
        return [*self.python_methods, *named]

    def options(self, method: str) -> MethodConfig:
        spelt = {python_name(name): options for name, options in self.config.methods.items()}
        return spelt.get(python_name(method)) or MethodConfig()

    @property
    def languages(self) -> list[str]:
        """The runs that the study has. R-only methods beside Python's are part of Python's run."""
        has_python = bool(self.python_methods)
        return ["python"] * has_python + ["r"] * bool(self.config.r and self.design("r").variants)

    def design(self, language: str) -> Design:
        if language not in self._designs:
            self._designs[language] = self._design(language)
        return self._designs[language]

    def _design(self, language: str) -> Design:
        config, independent = self.config, language == "r" and bool(self.python_methods)
        names = list(self.python_methods) if independent else self.method_names
        variants = []
        for name in names:
            own = self.python_methods.get(name) if language == "python" else None
            if function := own or self.in_r(name):
                options = self.options(name)
                tunings = combinations(options.vary)
                variants += [Variant(name, function, tuning, options.only) for tuning in tunings]
        roles = {role: self._role(role, language == "r" and role == "draw") for role in ROLES}
        return Design(
            name=self.source.name,
            seed=self.source.seed,
            config=config,
            language=language,
            reps=config.r_reps if independent else config.reps,
            roles={role: function for role, function in roles.items() if function},
            variants=variants,
            reference=next((v.label for v in variants if v.method == self.reference), ""),
            target_mcse={} if independent else config.target_mcse,
            memos=self.source.memos,
        )

    @cached_property
    def reference(self) -> str:
        wanted = self.config.reference
        if wanted is None:
            return next(iter(self.python_methods or self.method_names), "")
        for name in self.method_names:
            if python_name(name) == python_name(wanted):
                return name
        raise self._error("reference", f"is not a method. {nearest(wanted, self.method_names)}")

    def _error(self, key: str, problem: str) -> InputError:
        return InputError(f"`studies.{self.source.name}.{key}` in the config {problem}")

    def check(self) -> None:
        """Raise one clear error if a function asks for something that nothing supplies."""
        for language in self.languages:
            _check_design(self.design(language))
        for role in ("truth", "exact"):  # R's are compared with Python's
            if role in self.python_roles and (twin := self.in_r(role)):
                design = self.design("python")
                _check_design(replace(design, roles=design.roles | {role: twin}))
        self._check_measure_spellings()
        for routine in self.config.routines:
            found = {
                self.config.r: self.in_r(routine.function),
                self.config.python: self.port(routine.function),
            }
            for file, function in found.items():
                if not function:
                    problem = f"names `{routine.function}`, which {Path(str(file)).name} lacks."
                    raise self._error("routines", problem)
        for extra in (self.study.figures | self.study.findings).values() if self.study else ():
            _check_arguments(from_python(*extra), list(FRAMES))

    def _check_measure_spellings(self) -> None:
        """Which measures exist is known only after a run, but a near miss can be told before."""
        config = self.config
        code = "".join(read_text(Path(file)) for file in (config.python, config.r) if file)
        known = [*MEASURES, *config.derived]
        for key, name in config.wanted_measures().items():
            hint = nearest(name, known)
            if name not in known and code and name not in code and hint.startswith("Did"):
                raise self._error(key, f"needs the measure `{name}`. {hint}")

    def port(self, routine: str) -> Any:
        return getattr(self.module, python_name(routine), None)


def _check_design(design: Design) -> None:
    config, roles = design.config, design.roles
    names = [*config.grid, *config.params]
    if "setup" in roles:
        _check_arguments(roles["setup"], names, "rng")
        names = list(Scenario(design, config.scenarios[0]).values)
    data = ["data"] if "draw" in roles else []
    supplied = {"draw": [], "truth": data, "exact": ["method", "target", *config.tuning]}
    for role in supplied.keys() & roles.keys():
        _check_arguments(roles[role], [*names, *supplied[role]], "rng" if role == "draw" else "")
    for variant in design.variants:
        function = variant.function
        _check_arguments(function, [*names, *data, *variant.tuning], "rng")
        for name in variant.tuning:
            if not function.select({name: None}):
                raise InputError(
                    f"The config varies `{name}` for {function.place}, which has no such "
                    f"argument. {nearest(name, function.arguments)}"
                )
    for name, derived in config.derived.items():
        key, known = f"`studies.{design.name}.derived.{name}`", [*names, *config.tuning]
        if name in MEASURES:
            raise InputError(f"{key} has the name of a built-in measure. Rename it.")
        if isinstance(derived.times, str) and derived.times not in known:
            raise InputError(
                f"{key} is times `{derived.times}`, which nothing supplies. "
                f"{nearest(derived.times, known)}"
            )


def _check_arguments(function: Function, supplied: list[str], rng: str = "") -> None:
    extras = [rng] * bool(rng and function.language == "python") + ["reps"] * function.vectorized
    for name in function.lacks([*supplied, *extras]):
        mend = {
            "data": "Define the data with `@study.data`, or `draw` in R.",
            "reps": "Only functions marked `vectorized=True` get it.",
            "rng": "Only Python's setup, data and methods get it.",
        }.get(name, f"Add it to `grid` or `params`. {nearest(name, [*supplied, *extras])}")
        raise InputError(f"{function.place} asks for `{name}`, which nothing supplies. {mend}")
