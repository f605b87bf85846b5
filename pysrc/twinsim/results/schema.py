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


@dataclass
class About:
    """What a study is, in values that JSON holds."""

    name: str
    title: str = ""
    aim: str = ""  # Markdown with $formulas$
    grid: list[str] = field(default_factory=list)  # names of the grid columns
    tuning: list[str] = field(default_factory=list)  # columns from `vary`; null where not varied
    # Per method: "languages" (where it is defined), "doc", "unchecked" (a reason, or "").
    methods: dict[str, dict[str, Any]] = field(default_factory=dict)
    # With `solve`: the "name" solved for, the "measure", its "goal", whether it is "whole",
    # and any "step".
    solve: dict[str, Any] = field(default_factory=dict)
    reference: str = ""
    alpha: float = 0.05
    null_value: float | None = None  # as in the config
    null_when: list[dict[str, list[Any]]] = field(default_factory=list)
    derived: dict[str, str] = field(default_factory=dict)  # derived measure -> its base measure
    values: list[str] = field(default_factory=list)  # names of params and setup values
    routines: list[str] = field(default_factory=list)
    show: list[str] = field(default_factory=list)  # this and the next two are as in the config
    x: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    further: list[str] = field(default_factory=list)  # the measures with bootstrap errors
    complete_only: bool = False
    simdesign: bool = False  # If so, a measure named `bias` or `coverage` is the script's own.

    def columns(self, table: str) -> list[str]:
        others = [name for name in self.grid if name != self.solve.get("name")]
        return {
            "solved": [*others, *self.tuning, *SOLVED_COLUMNS],
            "summary": [*self.grid, *self.tuning, *SUMMARY_COLUMNS],
            "messages": [*self.grid, *self.tuning, *MESSAGE_COLUMNS],
            "crosscheck": [*self.grid, *CROSSCHECK_COLUMNS],
            "scenarios": [*self.grid, *self.values],
            "routines": ["function", "language"],
        }[table]


def from_config(config: "StudyConfig") -> dict[str, Any]:
    """The fields of `About` that the config alone decides."""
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
        "labels": config.labels,
        "complete_only": config.complete_only,
        "simdesign": bool(config.simdesign),
    }


@dataclass
class Results:
    """The tables of docs/results.md as data frames, each made on first use.

    Text columns hold "" where the CSV has an empty cell, and rows keep the config's order.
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
        """Grid and tuning columns, language, method, target, measure, value, mcse, exact, reps,
        undefined, failed, warned, note."""
        return self.table("summary")

    @cached_property
    def solved(self) -> "pd.DataFrame":
        """The other grid columns, tuning columns, method, target, solution, lower, upper, reps,
        note. It has no rows unless the study has `solve`."""
        return self.table("solved")

    @cached_property
    def replicates(self) -> "pd.DataFrame":
        """Grid and tuning columns, language, method, target, replicate, status, message, truth,
        squared_error, and the methods' outputs (estimate, se, df, lower, upper, p_value, ...)."""
        return self.table("replicates")

    @cached_property
    def messages(self) -> "pd.DataFrame":
        """Grid and tuning columns, language, method, problem (failed, undefined, missing, warned,
        message), message, occurrences, replicate (the first one), replay (a command)."""
        return self.table("messages")

    @cached_property
    def crosscheck(self) -> "pd.DataFrame":
        """Grid columns, check, subject, verdict, compared, max_rel_diff, note."""
        return self.table("crosscheck")

    @cached_property
    def routines(self) -> "pd.DataFrame":
        """function, language, each one-valued argument, and the routine's outputs as columns."""
        return self.table("routines")

    @cached_property
    def scenarios(self) -> "pd.DataFrame":
        """A row per scenario: grid columns, then params and setup values that are plain data."""
        return self.table("scenarios")
