"""The one model of the config. The JSON Schema for editors is generated from it."""

import math
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema, model_validator

from twinsim.config.grid import MOST_SCENARIOS, Point, Value, as_values, combinations, matches
from twinsim.errors import nearest
from twinsim.names import RESERVED, STANDARD_FIGURES, python_name


def _as_list(given: Any) -> Any:
    return given if isinstance(given, list) else [given]


_VALUE = {"type": ["number", "string", "boolean"]}
_RANGE = {
    "type": "object",
    "properties": {key: {"type": "number"} for key in ("from", "to", "by")},
    "required": ["from", "to"],
    "additionalProperties": False,
}
Values = Annotated[
    list[Value],
    BeforeValidator(as_values),
    WithJsonSchema({"anyOf": [_VALUE, {"type": "array", "items": _VALUE, "minItems": 1}, _RANGE]}),
]
Whole = Annotated[
    int, BeforeValidator(lambda n: int(n) if isinstance(n, float) and n.is_integer() else n)
]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Tolerance = Annotated[float, Field(ge=0, lt=1)]
Names = Annotated[list[str], BeforeValidator(_as_list, json_schema_input_type=list[str] | str)]
MOST_REPS = 10**12
MOST_KEPT = 10**7


class _Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", strict=True, use_attribute_docstrings=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if given is None:
            return {}
        if not isinstance(given, dict):
            return given
        for key in given:
            if key not in cls.model_fields:
                raise UnknownKey(str(key), f"is not a key. {nearest(str(key), cls.model_fields)}")
        return {key: value for key, value in given.items() if value is not None}


class UnknownKey(ValueError):
    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


class MethodConfig(_Section):
    vary: dict[str, Values] = {}
    """Tuning values. Each combination runs on the same data; each name gets a column."""
    only: dict[str, Values] = {}
    """Run the method only in scenarios with these values."""
    tolerance: Tolerance = 1e-9
    """Relative difference up to which Python and R match on the same data."""
    unchecked: str = ""
    """Why Python and R are not to be compared. The report shows it."""


class Derived(_Section):
    measure: str
    """The measure to rescale."""
    times: str | float
    """A number, or the name of a grid value, a param or a setup value."""


class Routine(_Section):
    function: str
    """A function that both the R and the Python file define."""
    args: dict[str, Any] = {}
    """Its arguments for the figures."""
    check_args: dict[str, Any] = {}
    """Arguments that replace those in `args` for the cross-check, which calls it many times."""
    tolerance: Tolerance = 1e-9
    """Relative difference up to which Python and R match on the same draws."""


class StudyConfig(_Section):
    python: str | None = None
    """The study's Python file, relative to the config."""
    r: str | None = None
    """The study's R file, relative to the config."""
    reps: Annotated[Whole, Field(ge=1, le=MOST_REPS)] = 1000
    """Replicates per scenario; the cap if `target_mcse` is set."""
    grid: dict[str, Values] = {}
    """Every combination of these values is a scenario."""
    params: dict[str, Any] = {}
    """Constants, never crossed."""
    exclude: Annotated[list[dict[str, Values]], BeforeValidator(_as_list)] = []
    """Scenarios to leave out."""
    methods: Annotated[
        dict[str, MethodConfig],
        BeforeValidator(
            lambda m: dict.fromkeys(map(str, m)) if isinstance(m, list) else m,
            json_schema_input_type=dict[str, MethodConfig | None] | list[str],
        ),
    ] = {}
    """Names the methods that exist only in R, and sets options for any method."""
    reference: str | None = None
    """The method that paired measures compare with. Default: the first."""
    alpha: Annotated[float, Field(gt=0, lt=1)] = 0.05
    """Level of tests, and one minus the level of intervals made from `se`."""
    null_value: Annotated[float, Field(allow_inf_nan=False)] | None = None
    """The estimand under the null, which an interval or `se` tests. Default: 0."""
    null_when: Annotated[
        list[dict[str, Values]],
        BeforeValidator(
            _as_list, json_schema_input_type=list[dict[str, Values]] | dict[str, Values]
        ),
    ] = []
    """The scenarios where the null holds. Default: where the estimand equals `null_value`."""
    derived: dict[str, Derived] = {}
    """Rescaled measures."""
    routines: Annotated[list[Routine], BeforeValidator(_as_list)] = []
    """Whole routines to run and compare in both languages."""
    r_packages: Names = []
    """R packages to install."""
    r_reps: Annotated[Whole, Field(ge=1, le=MOST_REPS)] = 1000
    """Replicates of R's independent run. A study in R alone runs `reps`."""
    target_mcse: dict[str, Positive] = {}
    """Stop each scenario once these measures have these Monte Carlo standard errors."""
    time_limit: Positive | None = None
    """Seconds allowed for one call of `draw` or a method, after which it counts as failed."""
    keep: Annotated[Whole, Field(ge=0, le=MOST_KEPT)] = 10_000
    """Replicates stored per scenario. Measures use all of them regardless."""
    inputs: Names = []
    """Data files or folders that the study reads, relative to the config."""
    figures: Names | None = None
    """Which standard figures to draw. Default: all that suit the study."""

    @cached_property
    def scenarios(self) -> list[Point]:
        points = combinations(self.grid)
        return [p for p in points if not any(matches(p, rule) for rule in self.exclude)]

    @property
    def files(self) -> list[str]:
        return [file for file in (self.python, self.r) if file]

    @cached_property
    def tuning(self) -> list[str]:
        return list(dict.fromkeys(name for m in self.methods.values() for name in m.vary))

    @property
    def tested_value(self) -> float:
        return self.null_value or 0.0

    def wanted_measures(self) -> dict[str, str]:
        """The measures that the config refers to, by the key that does so."""
        wanted = {f"derived.{name}": derived.measure for name, derived in self.derived.items()}
        return wanted | {f"target_mcse.{name}": name for name in self.target_mcse}

    def labels(self) -> dict[str, list[Value]]:
        """The values of each grid and tuning column."""
        labels = dict(self.grid)
        for method in self.methods.values():
            for name, values in method.vary.items():
                labels[name] = labels.get(name, []) + values
        return labels

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        size = math.prod(map(len, self.grid.values()))
        if size > MOST_SCENARIOS:
            raise ValueError(f"has {size:,} scenarios; the limit is {MOST_SCENARIOS:,}")
        _check_names({"grid": self.grid, "params": self.params, "vary": self.tuning})
        for rule in self.exclude:
            self._check_condition("exclude", rule)
        if self.exclude and not self.scenarios:
            raise ValueError("excludes every scenario. Loosen `exclude`")
        for rule in self.null_when:
            self._check_condition("null_when", rule)
            if not any(matches(point, rule) for point in self.scenarios):
                raise ValueError("excludes every scenario that `null_when` names")
        for name, method in self.methods.items():
            self._check_condition(f"methods.{name}.only", method.only)
            if method.only and not any(matches(p, method.only) for p in self.scenarios):
                raise ValueError(f"excludes every scenario that `methods.{name}.only` names")
            if math.prod(map(len, method.vary.values())) > 1000:
                raise ValueError(f"gives `{name}` over 1,000 tunings, which is the limit")
        for name in self.figures or ():
            if name not in STANDARD_FIGURES:
                raise ValueError(f"names the figure `{name}`. {nearest(name, STANDARD_FIGURES)}")
        return self

    def _check_condition(self, key: str, condition: Mapping[str, list[Value]]) -> None:
        for name, values in condition.items():
            if name not in self.grid:
                raise ValueError(
                    f"has `{name}` in `{key}`, but not in its grid. {nearest(name, self.grid)}"
                )
            if absent := [value for value in values if value not in self.grid[name]]:
                raise ValueError(
                    f"has `{name}: {absent[0]}` in `{key}`, but its grid has no such value"
                )


def _check_names(sections: Mapping[str, Iterable[str]]) -> None:
    seen: dict[str, str] = {}
    for section, names in sections.items():
        taken = {"data", "rng", "reps", "method", "target"} if section == "params" else RESERVED
        for name in names:
            if name in taken:
                raise ValueError(
                    f"uses the name `{name}` in `{section}`, but twinsim has its own use for it. "
                    f"Rename it, for example to `{name}_value`"
                )
            if python_name(name) in seen:
                raise ValueError(
                    f"has `{name}` in both `{seen[python_name(name)]}` and `{section}`. Rename one"
                )
            seen[python_name(name)] = section


class Config(_Section):
    """A twinsim config."""

    seed: Annotated[Whole, Field(ge=0)] = 1
    """Every stream of random numbers derives from it."""
    studies: Annotated[dict[str, StudyConfig], Field(min_length=1)]
    """The studies, by the name of their folder in `results/`."""
    base: str = "."
    """The folder where paths start and studies' Python runs. Default: the config's own."""
    r_python: str | None = None
    """A Python with rpy2, to use your own R in place of the one that twinsim installs."""
    shards: Annotated[Whole, Field(ge=1, le=1000)] | None = None
    """How many jobs share a study's replicates: by default 1, or 4 on a cluster."""

    @model_validator(mode="after")
    def _usable_names(self) -> Self:
        folders = {"report.html", "manifest.json", "readme.md"}
        for name in self.studies:
            if not re.fullmatch(r"\w[\w.-]{0,99}", name) or name.lower() in folders:
                raise ValueError(
                    f"names a study `{name}`, which cannot be its folder in results/. "
                    "Use letters, digits, `_` and `-`, and names that differ in more than case"
                )
            folders.add(name.lower())
        return self
