"""Which of a study's functions plays which part in each language's run."""

from dataclasses import replace
from functools import cached_property

from twinsim.cache.watch import Reading
from twinsim.config import MethodConfig
from twinsim.config.grid import combinations
from twinsim.engine import Design, Variant
from twinsim.engine.functions import Function
from twinsim.errors import InputError, nearest
from twinsim.names import python_name
from twinsim.study.code import Code
from twinsim.study.definition import ROLES


class Twins:
    """A study's Python and R, bound to its config."""

    def __init__(self, code: Code) -> None:
        self.code, self.source, self.config = code, code.source, code.config
        self._designs: dict[tuple[str, bool], Design] = {}

    def news(self) -> list[Reading]:
        """What a worker passes on to its pool after each task."""
        return self.code.watch.news()

    def twin_of(self, variant: Variant) -> Variant:
        """A Python method's twin in R."""
        function = self.in_r(variant.method)
        assert function
        return replace(variant, function=function)

    def home(self, method: str) -> str:
        """The name of the function that gives a method's results."""
        homes = (name for name, options in self.config.methods.items() if method in options.returns)
        return next(homes, method)

    def in_python(self, method: str) -> Function | None:
        return self.code.python_methods.get(python_name(self.home(method)))

    def in_r(self, method: str) -> Function | None:
        return self.code.in_r(self.home(method))

    @cached_property
    def method_names(self) -> list[str]:
        names = [m for name in self._function_names for m in self.options(name).returns or [name]]
        if twice := [name for name in names if names.count(name) > 1]:
            raise self.error("methods", f"gives two methods the name `{twice[0]}`. Rename one.")
        return names

    @cached_property
    def _function_names(self) -> list[str]:
        """Python's methods in the file's order, then those that only R has."""
        for name in self.config.methods:
            if python_name(name) not in self.code.python_methods and not self.code.in_r(name):
                known = [*self.code.python_methods, *self.code.r_functions]
                raise self.error(f"methods.{name}", f"is not a method. {nearest(name, known)}")
        if not self.code.method_functions and not self.config.routines:
            raise InputError(
                f"The study `{self.source.name}` has no method. Mark Python functions with "
                "`@study.method`, or name R functions under `methods` in the config."
            )
        return self.code.method_functions

    def options(self, method: str) -> MethodConfig:
        spelt = {python_name(name): options for name, options in self.config.methods.items()}
        return spelt.get(python_name(self.home(method))) or MethodConfig()

    @property
    def languages(self) -> list[str]:
        """The runs that the study has. R-only methods beside Python's are part of Python's run."""
        has_python = bool(self.code.python_methods)
        return ["python"] * has_python + ["r"] * bool(self.config.r and self.design("r").variants)

    def design(self, language: str, with_r: bool = True) -> Design:
        """Without R, its file is taken to supply no role. That spares a worker from starting R."""
        if (language, with_r) not in self._designs:
            self._designs[language, with_r] = self._design(language, with_r)
        return self._designs[language, with_r]

    def _design(self, language: str, with_r: bool) -> Design:
        config, independent = self.config, language == "r" and bool(self.code.python_methods)
        variants = []
        for name in self.method_names:
            own, options = self.in_python(name), self.options(name)
            if independent and not own:
                continue  # It has its place in Python's run.
            if function := (language == "python" and own) or self.in_r(name):
                home = self.home(name) if options.returns else ""
                tunings = combinations(options.vary)
                variants += [Variant(name, function, each, options.only, home) for each in tunings]
        roles: dict[str, Function | None] = dict(self.code.python_roles)
        for role in ROLES if with_r else ():
            if role not in roles or (role, language) == ("draw", "r"):
                roles[role] = self.code.in_r(role) or roles.get(role)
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
            store=self.code.store,
            dependencies=self.code.dependencies,
        )

    @cached_property
    def reference(self) -> str:
        wanted = self.config.reference
        if wanted is None:
            return next(iter(self.method_names), "")
        for name in self.method_names:
            if python_name(name) == python_name(wanted):
                return name
        raise self.error("reference", f"is not a method. {nearest(wanted, self.method_names)}")

    def error(self, key: str, problem: str) -> InputError:
        return InputError(f"`studies.{self.source.name}.{key}` in the config {problem}")
