"""The `Study` that a user's file defines: which function plays which role."""

import inspect
from collections.abc import Callable
from copy import copy
from typing import Any, NamedTuple, TypeVar, overload

from twinsim.errors import InputError

F = TypeVar("F", bound=Callable[..., Any])
ROLES = ("setup", "draw", "truth", "exact")  # named as in R
# What figures and findings may ask for, beside `labels`.
FRAMES = ("summary", "replicates", "routines", "scenarios")


class Registered(NamedTuple):
    function: Callable[..., Any]
    vectorized: bool = False


class Study:
    """A simulation study. Each function asks for what it needs by argument name.

    `aim` is Markdown with $formulas$ for the report; it defaults to the file's docstring.
    """

    def __init__(self, title: str = "", aim: str = "") -> None:
        self.title = title
        self.aim = aim
        self.roles: dict[str, Registered] = {}
        self.methods: dict[str, Registered] = {}
        self.measures: dict[str, Registered] = {}
        self.figures: dict[str, Registered] = {}
        self.findings: dict[str, Registered] = {}
        # The file and the line at its top level that handed over each function, by `handle`.
        self.registered_at: dict[str, tuple[str, int]] = {}

    def setup(self, function: F) -> F:
        """Once per scenario: a dict of further names, which both languages get."""
        return self._register("roles", function, "setup")

    @overload
    def data(self, function: F) -> F: ...
    @overload
    def data(self, *, vectorized: bool = False) -> Callable[[F], F]: ...
    def data(self, function: Any = None, *, vectorized: bool = False) -> Any:
        """The data of one replicate; if vectorized, of `reps` replicates along the first axis."""
        if function is None:
            return lambda function: self._register("roles", function, "draw", vectorized)
        return self._register("roles", function, "draw", vectorized)

    def estimand(self, function: F) -> F:
        """The true value: a number, a vector, or a dict keyed by target."""
        return self._register("roles", function, "truth")

    @overload
    def method(self, function: F) -> F: ...
    @overload
    def method(self, *, vectorized: bool = False) -> Callable[[F], F]: ...
    def method(self, function: Any = None, *, vectorized: bool = False) -> Any:
        """An estimator or a test, named after the function."""
        if function is None:
            return lambda function: self._register("methods", function, None, vectorized)
        return self._register("methods", function, None, vectorized)

    def exact(self, function: F) -> F:
        """Exact values of measures for a `method` (and `target`), or None where unknown."""
        return self._register("roles", function, "exact")

    def measure(self, function: F) -> F:
        """A number, or a dict of them, from `results`: one method's replicates in one scenario."""
        return self._register("measures", function)

    def figure(self, function: F) -> F:
        """A plotnine plot of `summary`, `replicates` or `routines`, captioned by its docstring."""
        return self._register("figures", function)

    def finding(self, function: F) -> F:
        """Sentences for the report, computed from `summary`, `replicates` or `routines`."""
        return self._register("findings", function)

    def without_presentation(self) -> "Study":
        """Return a copy without the figures and findings, which no worker needs."""
        study = copy(self)
        study.figures, study.findings = {}, {}
        return study

    def functions(self, *tables: str) -> dict[str, Callable[..., Any]]:
        """Return the functions in some tables, such as "methods", each by its `handle`."""
        return {
            handle(table, name): registered.function
            for table in tables
            for name, registered in getattr(self, table).items()
        }

    def _register(
        self, table: str, function: F, role: str | None = None, vectorized: bool = False
    ) -> F:
        name, registered = role or function.__name__, getattr(self, table)
        # A notebook cell that is run again replaces its function; in a file, a repeat is a slip.
        if name in registered and function.__module__ != "__main__":
            raise InputError(f"The study has two functions for `{name}`. Remove or rename one.")
        registered[name] = Registered(function, vectorized)
        frame = inspect.currentframe()
        while frame and frame.f_code.co_name != "<module>":
            frame = frame.f_back
        if frame:
            self.registered_at[handle(table, name)] = frame.f_code.co_filename, frame.f_lineno
        return function


def handle(table: str, name: str) -> str:
    """Return a name for one of a study's functions that no global of the user's can have."""
    return f"<{table}>:{name}"
