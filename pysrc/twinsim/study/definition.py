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
    """A simulation study. Its methods are decorators that give functions their roles.

    Each function asks for what it needs by argument name: grid values, `params` and values from
    `setup`, and whatever else its role lists.

    Args:
        title: The study's heading in the report.
        aim: Markdown with `$formulas$` for the report. It defaults to the file's docstring.

    Examples:
        >>> import twinsim
        >>> study = twinsim.Study("The mean of a normal sample")
        >>> @study.data
        ... def draw(rng, n):
        ...     return rng.normal(0, 1, n)
        >>> @study.method
        ... def mean(data):
        ...     return data.mean()
        >>> results = twinsim.run(study, grid={"n": [5, 50]}, reps=10, cores=1)
        >>> len(results.replicates)
        20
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
        """Mark the function that is called once for each scenario, before its replicates.

        What it draws is the same in every replicate. So a test set that is drawn here adds noise
        that no Monte Carlo error shows. Draw a test set with each replicate's data.

        Args:
            function: It may ask for `rng`. It returns a dict of further values, which the other
                functions of both languages can ask for by name.

        Returns:
            The function, unchanged.

        Examples:
            >>> import twinsim
            >>> study = twinsim.Study()
            >>> @study.setup
            ... def setup(n):
            ...     return {"half": n / 2}
            >>> @study.method
            ... def constant(half):
            ...     return half
            >>> results = twinsim.run(study, grid={"n": [8]}, reps=10, cores=1)
            >>> results.replicates["estimate"].unique()
            array([4.])
        """
        return self._register("roles", function, "setup")

    @overload
    def data(self, function: F) -> F: ...
    @overload
    def data(self, *, vectorized: bool = False) -> Callable[[F], F]: ...
    def data(self, function: Any = None, *, vectorized: bool = False) -> Any:
        """Mark the function that draws the data.

        Args:
            function: It may ask for `rng`. It returns one replicate's data: an array, a dict of
                arrays or a data frame.
            vectorized: Whether it handles a whole block of replicates in one call, along the first
                axis of its arrays. It may then ask for `reps`, their number.

        Returns:
            The function, unchanged.

        Examples:
            >>> import twinsim
            >>> study = twinsim.Study()
            >>> @study.data(vectorized=True)
            ... def draw(rng, reps):
            ...     return rng.normal(size=(reps, 3))
            >>> @study.method
            ... def length(data):
            ...     return len(data)
            >>> twinsim.run(study, reps=10, cores=1).replicates["estimate"].unique()
            array([3.])
        """
        if function is None:
            return lambda function: self._register("roles", function, "draw", vectorized)
        return self._register("roles", function, "draw", vectorized)

    def estimand(self, function: F) -> F:
        """Mark the function that gives the true value.

        Args:
            function: It may ask for `data`. It returns a number, a vector, or a dict with one of
                those for each target.

        Returns:
            The function, unchanged.

        Examples:
            >>> import twinsim
            >>> study = twinsim.Study()
            >>> @study.estimand
            ... def truth():
            ...     return 2
            >>> @study.method
            ... def three():
            ...     return 3
            >>> summary = twinsim.run(study, reps=10, cores=1).summary
            >>> summary.query("measure == 'bias'")["value"].tolist()
            [1.0]
        """
        return self._register("roles", function, "truth")

    @overload
    def method(self, function: F) -> F: ...
    @overload
    def method(self, *, vectorized: bool = False) -> Callable[[F], F]: ...
    def method(self, function: Any = None, *, vectorized: bool = False) -> Any:
        """Mark an estimator or a test. It is known by the function's name.

        Args:
            function: It may ask for `data`, `rng` and tuning values. It returns the estimate, or a
                dict with keys such as `estimate`, `se`, `lower`, `upper` and `p_value`.
            vectorized: Whether it handles a whole block of replicates in one call, along the first
                axis of its arrays. It may then ask for `reps`, their number.

        Returns:
            The function, unchanged.

        Examples:
            >>> import twinsim
            >>> study = twinsim.Study()
            >>> @study.method
            ... def guess(rng):
            ...     return {"estimate": rng.normal(), "se": 1}
            >>> twinsim.run(study, reps=10, cores=1).replicates["se"].unique()
            array([1.])
        """
        if function is None:
            return lambda function: self._register("methods", function, None, vectorized)
        return self._register("methods", function, None, vectorized)

    def exact(self, function: F) -> F:
        """Mark the function that gives exact values, against which the simulation is checked.

        Args:
            function: It may ask for `method`, `target` and tuning values. It returns a dict of
                values by measure, or None where it knows none.

        Returns:
            The function, unchanged.

        Examples:
            >>> import twinsim
            >>> study = twinsim.Study()
            >>> @study.method
            ... def uniform(rng):
            ...     return rng.random()
            >>> @study.exact
            ... def exact(method):
            ...     return {"mean": 0.5}
            >>> summary = twinsim.run(study, reps=10, cores=1).summary
            >>> summary.query("measure == 'mean'")["exact"].tolist()
            [0.5]
        """
        return self._register("roles", function, "exact")

    def measure(self, function: F) -> F:
        """Mark a measure of your own. Its Monte Carlo error comes from a bootstrap.

        Args:
            function: It asks for `results`, a data frame of one method's replicates in a scenario,
                and may ask for `method` and `target`. It returns a number or a dict of them.

        Returns:
            The function, unchanged.

        Examples:
            >>> import twinsim
            >>> study = twinsim.Study()
            >>> @study.method
            ... def uniform(rng):
            ...     return rng.random()
            >>> @study.measure
            ... def positive(results):
            ...     return (results["estimate"] > 0).mean()
            >>> summary = twinsim.run(study, reps=10, cores=1).summary
            >>> summary.query("measure == 'positive'")["value"].tolist()
            [1.0]
        """
        return self._register("measures", function)

    def figure(self, function: F) -> F:
        """Mark a figure for the report. Its docstring is the caption.

        Args:
            function: It may ask for the tables `summary`, `replicates`, `routines` and `scenarios`,
                and for `labels`. It returns a plotnine plot.

        Returns:
            The function, unchanged.

        Examples:
            >>> import twinsim
            >>> study = twinsim.Study()
            >>> from plotnine import aes, geom_boxplot, ggplot
            >>> @study.figure
            ... def spread(replicates):
            ...     "The estimates of each method."
            ...     return ggplot(replicates, aes("method", "estimate")) + geom_boxplot()
            >>> list(study.figures)
            ['spread']
        """
        return self._register("figures", function)

    def finding(self, function: F) -> F:
        """Mark a finding for the report, whose sentences are computed from the results.

        Args:
            function: It may ask for the same as a figure. It returns Markdown.

        Returns:
            The function, unchanged.

        Examples:
            >>> import twinsim
            >>> study = twinsim.Study()
            >>> @study.finding
            ... def largest_bias(summary):
            ...     bias = summary.query("measure == 'bias'")["value"]
            ...     return f"No bias is larger than {bias.abs().max():.2f}."
            >>> list(study.findings)
            ['largest_bias']
        """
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
        name = role or function.__name__
        registered = getattr(self, table)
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
