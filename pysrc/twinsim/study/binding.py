"""Which of a study's functions plays which part in each language's run."""

from dataclasses import replace
from functools import cached_property

from twinsim.cache.watch import Reading
from twinsim.compare.equality import TOLERANCE
from twinsim.config import MethodConfig, matches
from twinsim.config.grid import combinations
from twinsim.engine import Design, Scenario, Variant
from twinsim.engine.functions import Function
from twinsim.errors import InputError, nearest
from twinsim.names import python_name
from twinsim.spacing import spread
from twinsim.study.code import Code
from twinsim.study.definition import ROLES
from twinsim.study.fit_calls import RefusedError, tolerance_of

_R_REPS = 1000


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
        for name, methods in self._returns.items():
            if method in methods:
                return name
        return method

    @cached_property
    def _returns(self) -> dict[str, list[str]]:
        """The methods of each function that gives several. With only `by`, a trial shows them."""
        returns = {name: options.returns for name, options in self.config.methods.items()}
        for name, design in self.trial_designs().items():
            found: list[str] = []
            variant = design.variants[0]
            points = [point for point in self.config.scenarios if matches(point, variant.only)]
            for point in spread(points, 2):
                found += Scenario(design, point).methods_returned(variant)
            returns[name] = list(dict.fromkeys(found))
            for function in self.functions_named(name):
                assert function.reshaper
                function.reshaper.methods = returns[name]
                function.reshaper.has_all_methods = True
        return returns

    def functions_named(self, name: str) -> list[Function]:
        """Return Python's and R's function of a name, as far as they exist."""
        both = self.code.python_methods.get(python_name(name)), self.code.in_r(name)
        return [function for function in both if function]

    def trial_designs(self) -> dict[str, Design]:
        """Return a design for each function whose methods are not known before it is called."""
        designs = {}
        for name, options in self.config.methods.items():
            if options.by and not options.returns and name in self._configured_functions():
                function = self.functions_named(name)[0]
                variant = Variant(name, function, combinations(options.vary)[0], options.only)
                designs[name] = self._design_of([variant], function.language, with_r=True)
        return designs

    def _configured_functions(self) -> list[str]:
        """Return the names under `methods`, after refusing any that no function has."""
        for name in self.config.methods:
            is_in_python = python_name(name) in self.code.python_methods
            if name in self.config.fits:
                if is_in_python:
                    raise self.error(f"methods.{name}", "has a `fit` and a function. Remove one.")
            elif not is_in_python and not self.code.in_r(name):
                known = [*self.code.python_methods, *self.code.r_functions]
                raise self.error(f"methods.{name}", f"is not a method. {nearest(name, known)}")
        return list(self.config.methods)

    def in_python(self, method: str) -> Function | None:
        if method in self.code.fit_methods:
            return None if method in self.refused_fits else self.code.fit_methods[method]
        return self.code.python_methods.get(python_name(self.home(method)))

    def in_r(self, method: str) -> Function | None:
        if method in self.code.fit_methods:
            return self.code.fit_in_r(method, is_twin=method not in self.refused_fits)
        return self.code.in_r(self.home(method))

    @property
    def has_python(self) -> bool:
        """Whether any method runs in Python. Then Python's run leads, and R's checks it."""
        return bool(self.code.python_methods) or len(self.refused_fits) < len(self.config.fits)

    def fit_designs(self) -> dict[str, Design]:
        """Return a design for each method with a `fit`, in which to try it."""
        designs = {}
        for name, function in self.code.fit_methods.items():
            variant = Variant(name, function, {}, self.options(name).only)
            designs[name] = self._design_of([variant], "python", with_r=True)
        return designs

    @cached_property
    def refused_fits(self) -> dict[str, str]:
        """The methods whose `fit` is left to R, each with the reason."""
        reasons = {name: self._why_refused(design) for name, design in self.fit_designs().items()}
        return {name: reason for name, reason in reasons.items() if reason}

    def _why_refused(self, design: Design) -> str:
        """Try a `fit` on the data of the first scenario and the last."""
        [variant] = design.variants
        method = self.code.fit_methods[variant.method]
        if self.config.r:
            path = self.code.r_script.path
            if reason := self.code.session.call("why_unusual", path, method.call.called):
                return str(reason)
        points = [point for point in self.config.scenarios if matches(point, variant.only)]
        try:
            for point in spread(points, 2):
                if data := Scenario(design, point).trial_data(0)[0]:
                    method.fit(data)
        except RefusedError as refusal:
            return str(refusal)
        return ""

    @cached_property
    def method_names(self) -> list[str]:
        """The names of the methods, of which one function may give several."""
        returns = {python_name(name): methods for name, methods in self._returns.items()}
        names: list[str] = []
        for function in self._function_names:
            names += returns.get(python_name(function)) or [function]
        if twice := [name for name in names if names.count(name) > 1]:
            raise self.error("methods", f"gives two methods the name `{twice[0]}`. Rename one.")
        return names

    @cached_property
    def _function_names(self) -> list[str]:
        """Python's methods in the file's order, then those that only R has."""
        self._configured_functions()
        if not self.code.method_functions and not self.config.routines:
            raise InputError(
                f"The study `{self.source.name}` has no method. Mark Python functions with "
                "`@study.method`, or name R functions under `methods` in the config."
            )
        return self.code.method_functions

    def options(self, method: str) -> MethodConfig:
        spelt = {python_name(name): options for name, options in self.config.methods.items()}
        return spelt.get(python_name(self.home(method))) or MethodConfig()

    def tolerance(self, method: str) -> float:
        """Return the relative difference up to which a method's two languages match."""
        options = self.options(method)
        if options.tolerance is not None:
            return options.tolerance
        return tolerance_of(options) if options.fit else TOLERANCE

    @property
    def r_reps(self) -> int:
        """The replicates of R's run, where that checks Python's."""
        return self.config.r_reps or _R_REPS

    @property
    def checks_only_fits(self) -> bool:
        """Whether R only repeats the `fit` of methods on Python's data, and has no run of its own.

        Such a run would be slow, and would show nothing more unless the user has written a method
        or `draw` in both languages. Setting `r_reps` asks for it all the same.
        """
        if not (self.config.fits and self.has_python) or self.config.r_reps:
            return False
        written = [*self.code.python_methods, *self.code.python_roles.keys() & {"draw"}]
        return not any(map(self.code.in_r, written))

    @property
    def languages(self) -> list[str]:
        """The runs that the study has. R-only methods beside Python's are part of Python's run."""
        languages = ["python"] if self.has_python else []
        if self.config.uses("r") and not self.checks_only_fits and self.design("r").variants:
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
        # Beside Python's run, R's only checks it, on fewer replicates.
        is_a_check = language == "r" and self.has_python
        variants = self._variants(language, is_a_check)
        reference = next((each.label for each in variants if each.method == self.reference), "")
        design = replace(self._design_of(variants, language, with_r), reference=reference)
        return replace(design, reps=self.r_reps, target_mcse={}) if is_a_check else design

    def _design_of(self, variants: list[Variant], language: str, with_r: bool) -> Design:
        return Design(
            name=self.source.name,
            seed=self.source.seed,
            config=self.config,
            language=language,
            reps=self.config.reps,
            roles=self._roles(language, with_r),
            variants=variants,
            reference="",
            target_mcse=self.config.target_mcse,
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
            home = self.home(name) if options.returns or options.by else ""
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
        if self.config.truths and "truth" in roles:
            if not self.config.script or roles["truth"].language == "python":
                raise self.error("truth", f"cannot go with {roles['truth'].place}. Remove one.")
            del roles["truth"]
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
