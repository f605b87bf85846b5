"""One study's results, as figures, the report and the Python API see them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from twinsim.names import CROSSCHECK_COLUMNS, MESSAGE_COLUMNS, SOLVED_COLUMNS, SUMMARY_COLUMNS

if TYPE_CHECKING:
    import pandas as pd

    from twinsim.config import StudyConfig

FLOATS = {"value", "mcse", "exact", "max_rel_diff", "solution", "lower", "upper"}
COUNTS = {"reps", "undefined", "failed", "warned", "compared", "occurrences", "replicate"}
NUMBERS = FLOATS | COUNTS


@dataclass
class About:
    """What a study is, in values that JSON holds.

    Attributes:
        name: The study's name, which is also that of its folder.
        title: Its title.
        aim: Its aim, in Markdown with $formulas$.
        grid: The names of the grid's columns.
        tuning: The names of the columns from `vary`.
        methods: For each method, the "languages" that define it, its "doc", and the reason why it
            is "unchecked", or "".
        solve: With `solve`, the "name" solved for, whether it is "whole", the "measure", its
            "goal", and any "step".
        reference: The method that paired measures compare with.
        alpha: The level of tests, and of intervals from `se`.
        null_value: The config's key of that name, as are `null_when`, `show`, `x`, `facet`,
            `nominal`, `better`, `labels` and `complete_only`.
        derived: The measure that each derived measure rescales.
        values: The names of the params and setup values in the table of scenarios.
        routines: The name of each routine's function.
        further: The measures whose errors come from a bootstrap.
        simdesign: Whether the study is a SimDesign script. A measure named `bias` or `coverage` is
            then the script's own.
    """

    name: str
    title: str = ""
    aim: str = ""
    grid: list[str] = field(default_factory=list)
    tuning: list[str] = field(default_factory=list)
    methods: dict[str, dict[str, Any]] = field(default_factory=dict)
    solve: dict[str, Any] = field(default_factory=dict)
    reference: str = ""
    alpha: float = 0.05
    null_value: float | None = None
    null_when: list[dict[str, list[Any]]] = field(default_factory=list)
    derived: dict[str, str] = field(default_factory=dict)
    values: list[str] = field(default_factory=list)
    routines: list[str] = field(default_factory=list)
    show: list[str] = field(default_factory=list)
    x: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    further: list[str] = field(default_factory=list)
    complete_only: bool = False
    simdesign: bool = False
    facet: list[str] = field(default_factory=list)
    nominal: dict[str, float] = field(default_factory=dict)
    better: dict[str, str] = field(default_factory=dict)

    def columns(self, table: str) -> list[str]:
        """Return the names of a table's columns. `routines` has its outputs besides these."""
        not_solved_for = [name for name in self.grid if name != self.solve.get("name")]
        return {
            "solved": [*not_solved_for, *self.tuning, *SOLVED_COLUMNS],
            "summary": [*self.grid, *self.tuning, *SUMMARY_COLUMNS],
            "messages": [*self.grid, *self.tuning, *MESSAGE_COLUMNS],
            "crosscheck": [*self.grid, *CROSSCHECK_COLUMNS],
            "scenarios": [*self.grid, *self.values],
            "routines": ["function", "language"],
        }[table]


def from_config(config: "StudyConfig") -> dict[str, Any]:
    """Return the fields of `About` that the config alone decides."""
    return {
        "grid": list(config.columns),
        "tuning": config.tuning,
        "solve": config.solve.described() if config.solve else {},
        "alpha": config.alpha,
        "null_value": config.null_value,
        "null_when": config.null_when,
        "derived": {name: derived.measure for name, derived in config.derived.items()},
        "routines": [routine.function for routine in config.routines],
        "show": config.show,
        "x": config.x,
        "facet": config.facet,
        "nominal": config.nominal,
        "better": config.better,
        "labels": config.labels,
        "complete_only": config.complete_only,
        "simdesign": bool(config.simdesign),
    }


@dataclass
class Results:
    """The tables of docs/results.md as data frames, each made on first use.

    Text columns hold "" where the CSV has an empty cell, and rows keep the config's order. A tuning
    column is missing for the methods that do not vary it.

    Attributes:
        about: The study's description, such as `about.grid` and `about.alpha`.
        table: Makes a table from its name. The properties call it once, and keep the result.

    Examples:
        >>> import twinsim
        >>> study = twinsim.Study("Doubling")
        >>> @study.method
        ... def twice(n):
        ...     return 2 * n
        >>> results = twinsim.run(study, {"n": [1, 5]}, reps=10, cores=1)
        >>> results.about.title, results.about.grid, list(results.about.methods)
        ('Doubling', ['n'], ['twice'])
    """

    about: About
    table: Callable[[str], "pd.DataFrame"] = field(repr=False)

    def __repr__(self) -> str:
        from twinsim.results.display import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from twinsim.results.display import as_html

        return as_html(self)

    @cached_property
    def summary(self) -> "pd.DataFrame":
        """Return the measures, with their Monte Carlo errors and their exact values.

        Returns:
            A row for each scenario, language, method, target and measure. After the grid and tuning
            columns come `language`, `method`, `target`, `measure`, `value`, `mcse`, `exact`,
            `reps`, `undefined`, `failed`, `warned` and `note`.

        Examples:
            >>> import twinsim
            >>> study = twinsim.Study()
            >>> @study.method
            ... def twice(n):
            ...     return 2 * n
            >>> summary = twinsim.run(study, {"n": [1, 5]}, reps=10, cores=1).summary
            >>> summary.query("measure == 'mean'").set_index("n")["value"].to_dict()
            {1: 2.0, 5: 10.0}
        """
        return self.table("summary")

    @cached_property
    def solved(self) -> "pd.DataFrame":
        """Return the values at which a measure reaches the goal of `solve`.

        Returns:
            A row for each setting, method and target, or no rows without `solve`. After the other
            grid columns and the tuning columns come `method`, `target`, `solution`, `lower`,
            `upper`, `reps` and `note`.

        Examples:
            >>> import twinsim
            >>> study = twinsim.Study()
            >>> @study.method
            ... def twice(x):
            ...     return 2 * x
            >>> solve = {"for": "x", "between": [1.0, 9.0], "mean": 7}
            >>> solved = twinsim.run(study, reps=200, solve=solve, cores=1).solved
            >>> solved["solution"].round(2).item()
            3.5
        """
        return self.table("solved")

    @cached_property
    def replicates(self) -> "pd.DataFrame":
        """Return what the methods gave in the first `keep` replicates of each scenario.

        Returns:
            A row for each scenario, language, method, target and replicate. After the grid and
            tuning columns come `language`, `method`, `target`, `replicate`, `status`, `message`,
            the standard outputs such as `estimate` and `se`, `truth`, `squared_error`, and the
            methods' own numbers.

        Examples:
            >>> import twinsim
            >>> study = twinsim.Study()
            >>> @study.method
            ... def twice(n):
            ...     return 2 * n
            >>> replicates = twinsim.run(study, {"n": [1, 5]}, reps=2, cores=1).replicates
            >>> replicates["replicate"].tolist(), replicates["estimate"].tolist()
            ([0, 1, 0, 1], [2.0, 2.0, 10.0, 10.0])
        """
        return self.table("replicates")

    @cached_property
    def messages(self) -> "pd.DataFrame":
        """Return the methods' failures, warnings and missing results.

        Returns:
            A row for each distinct message of a method in a scenario. After the grid and tuning
            columns come `language`, `method`, `problem`, `message`, `occurrences`, `replicate` (the
            first with that message) and `replay` (the command that reruns it).

        Examples:
            >>> import twinsim
            >>> study = twinsim.Study()
            >>> @study.method
            ... def inverse(n):
            ...     return 1 / n if n else None
            >>> messages = twinsim.run(study, {"n": [0, 5]}, reps=10, cores=1).messages
            >>> messages[["n", "problem", "occurrences"]].to_numpy().tolist()
            [[0, 'undefined', 10]]
        """
        return self.table("messages")

    @cached_property
    def crosscheck(self) -> "pd.DataFrame":
        """Return the verdicts on Python against R, and on both against theory.

        After `twinsim.run`, the first use of this makes the checks, which may take a while.

        Returns:
            A row for each check of a method or routine. After the grid columns come `check`,
            `subject`, `verdict`, `compared`, `max_rel_diff` and `note`.

        Examples:
            >>> import twinsim
            >>> study = twinsim.Study()
            >>> @study.method
            ... def uniform(rng):
            ...     return rng.random()
            >>> @study.exact
            ... def exact():
            ...     return {"mean": 0.5}
            >>> checks = twinsim.run(study, cores=1).crosscheck
            >>> checks.set_index("check")["verdict"].to_dict()
            {'same_draws': 'not checked', 'independent': 'not checked', 'theory': 'consistent'}
        """
        return self.table("crosscheck")

    @cached_property
    def routines(self) -> "pd.DataFrame":
        """Return what the config's `routines` gave in each language.

        Returns:
            The columns `function` and `language`, then one for each argument that is a single
            value, and one for each of the routines' outputs. It has no rows without `routines`.

        Examples:
            >>> import twinsim
            >>> study = twinsim.Study()
            >>> @study.method
            ... def uniform(rng):
            ...     return rng.random()
            >>> routines = twinsim.run(study, reps=10, cores=1).routines
            >>> list(routines.columns), len(routines)
            (['function', 'language'], 0)
        """
        return self.table("routines")

    @cached_property
    def scenarios(self) -> "pd.DataFrame":
        """Return the values that the study's functions could ask for in each scenario.

        Returns:
            A row for each scenario. After the grid columns come the params and setup values that
            are plain data of at most 1,000 elements.

        Examples:
            >>> import twinsim
            >>> study = twinsim.Study()
            >>> @study.method
            ... def scaled(n, factor):
            ...     return factor * n
            >>> results = twinsim.run(study, {"n": [1, 5]}, reps=10, params={"factor": 3}, cores=1)
            >>> results.scenarios.to_dict("list")
            {'n': [1, 5], 'factor': [3, 3]}
        """
        return self.table("scenarios")
