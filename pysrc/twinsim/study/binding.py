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
        self.code = code
        self.source = code.source
        self.config = code.config
        self._designs: dict[tuple[str, bool], Design] = {}

    def news(self) -> list[Reading]:
        """Return what the code has newly read, which a worker passes on after each task."""
        return self.code.watch.news()

    def twin_of(self, variant: Variant) -> Variant:
        """Return a Python method's twin in R."""
        function = self.in_r(variant.method)
        assert function
        return replace(variant, function=function)

    def home(self, method: str) -> str:
        """Return the name of the function that gives a method's results."""
        for name, options in self.config.methods.items():
            if method in options.returns:
                return name
        return method

    def in_python(self, method: str) -> Function | None:
        return self.code.python_methods.get(python_name(self.home(method)))

    def in_r(self, method: str) -> Function | None:
        return self.code.in_r(self.home(method))

    @cached_property
    def method_names(self) -> list[str]:
        """The names of the methods, of which one function may give several."""
        names: list[str] = []
        for function in self._function_names:
            names += self.options(function).returns or [function]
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
        languages = ["python"] if self.code.python_methods else []
        if self.config.r and self.design("r").variants:
            languages.append("r")
        return languages

    def design(self, language: str, with_r: bool = True) -> Design:
        """Return the design of one language's run.

        Without `with_r`, the R file is taken to supply no role, so that a worker need not start R.
        """
        if (language, with_r) not in self._designs:
            self._designs[language, with_r] = self._design(language, with_r)
        return self._designs[language, with_r]

    def _design(self, language: str, with_r: bool) -> Design:
        config = self.config
        # Beside Python's run, R's only checks it, on fewer replicates.
        is_a_check = language == "r" and bool(self.code.python_methods)
        variants = self._variants(language, is_a_check)
        return Design(
            name=self.source.name,
            seed=self.source.seed,
            config=config,
            language=language,
            reps=config.r_reps if is_a_check else config.reps,
            roles=self._roles(language, with_r),
            variants=variants,
            reference=next((v.label for v in variants if v.method == self.reference), ""),
            target_mcse={} if is_a_check else config.target_mcse,
            store=self.code.store,
            dependencies=self.code.dependencies,
        )

    def _variants(self, language: str, is_a_check: bool) -> list[Variant]:
        variants = []
        for name in self.method_names:
            in_python = self.in_python(name)
            if is_a_check and not in_python:
                continue  # It has its place in Python's run.
            function = in_python if language == "python" and in_python else self.in_r(name)
            if not function:
                continue
            options = self.options(name)
            home = self.home(name) if options.returns else ""
            for tuning in combinations(options.vary):
                variants.append(Variant(name, function, tuning, options.only, home))
        return variants

    def _roles(self, language: str, with_r: bool) -> dict[str, Function]:
        """Use Python's function where both have one, except that R's run draws its own data."""
        roles: dict[str, Function] = dict(self.code.python_roles)
        if with_r:
            for role in ROLES:
                prefers_r = role not in roles or (role == "draw" and language == "r")
                if prefers_r and (function := self.code.in_r(role)):
                    roles[role] = function
        return roles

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
        """Return an error about one of the study's keys in the config."""
        return InputError(f"`studies.{self.source.name}.{key}` in the config {problem}")
