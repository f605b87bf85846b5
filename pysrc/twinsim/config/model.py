"""The one model of the config. The JSON Schema for editors is generated from it."""

import math
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, WithJsonSchema, model_validator

from twinsim.config.fit_call import read_call
from twinsim.config.grid import MOST_SCENARIOS, Point, Value, combinations, matches
from twinsim.config.rows import Rows, columns_of
from twinsim.config.section import (
    GRID_SCHEMA,
    MOST_KEPT,
    MOST_REPS,
    KeyProblem,
    Names,
    Positive,
    Section,
    Tolerance,
    Values,
    Whole,
    as_list,
)
from twinsim.config.solving import Solve
from twinsim.config.split import check_split
from twinsim.errors import nearest
from twinsim.names import RESERVED, STANDARD_FIGURES, difference_name, python_name

_MOST_TUNINGS = 1000
# The context in which a config is checked again, with what its SimDesign script has decided.
OF_A_SCRIPT = "of a script"
# For each of these keys, the measures to which twinsim gives a meaning of its own.
_ALREADY_JUDGED = {
    "nominal": dict.fromkeys(("bias", "relative_bias", "model_se_error"), "tested against 0")
    | {"coverage": "tested against 1 - `alpha`", "rejection": "tested against `alpha`"},
    "better": dict.fromkeys(("mse", "rmse", "mse_difference"), "ranked, with the lowest first")
    | {"rejection": "ranked, among the tests that hold their size"},
}


def _methods_as_mapping(given: Any) -> Any:
    """Let a list of names stand for methods that have no options."""
    return dict.fromkeys(map(str, given)) if isinstance(given, list) else given


def _draw_as_section(given: Any) -> Any:
    return {"function": given} if isinstance(given, str) else given


Args = dict[str, str | bool | int | float]
_Truth = Annotated[float, Field(allow_inf_nan=False)] | str


class DrawConfig(Section):
    function: str
    """The R function that draws one replicate's data."""
    args: Args = {}
    """What supplies an argument of another name, as for a method."""


class MethodConfig(Section):
    fit: str | None = None
    """An R call without `data`, such as "lm(y ~ x)", in place of a function of your own."""
    term: Names = []
    """The coefficients of `fit` to report. One is the estimand, and several are its targets."""
    args: Args = {}
    """What supplies an argument: `data`, `data$x`, `data[[1]]`, `replicate`, a number or a name."""
    by: Names = []
    """The function returns a frame with a row per method, named in this column."""
    outputs: dict[str, str | Annotated[int, Field(ge=1)]] = {}
    """The name or position of each output in the result. All else is dropped."""
    vary: dict[str, Values] = {}
    """Tuning values. Each combination runs on the same data; each name gets a column."""
    only: dict[str, Values] = {}
    """Run the method only in scenarios with these values."""
    tolerance: Tolerance | None = None
    """Relative difference up to which Python and R match. Default: 1e-9, or what a `fit` needs."""
    returns: Names = []
    """The methods whose results this function returns, keyed by these names."""
    unchecked: str = ""
    """Why Python and R are not to be compared. The report shows it."""

    @model_validator(mode="after")
    def _fit_stands_alone(self) -> Self:
        if self.fit is None:
            if self.term:
                raise KeyProblem("term", "is only for a method with `fit`. Remove it")
            return self
        for key in ("args", "by", "outputs", "returns"):
            if getattr(self, key):
                raise KeyProblem(key, "is for a function of your own, not for `fit`. Remove it")
        read_call(self.fit)
        return self


class Derived(Section):
    measure: str
    """The measure to rescale."""
    times: str | float
    """A number, or the name of a grid value, a param or a setup value."""


class Routine(Section):
    function: str
    """A function that both the R and the Python file define."""
    args: dict[str, Any] = {}
    """Its arguments for the figures."""
    check_args: dict[str, Any] = {}
    """Arguments that replace those in `args` for the cross-check, which calls it many times."""
    tolerance: Tolerance = 1e-9
    """Relative difference up to which Python and R match on the same draws."""


class StudyConfig(Section):
    python: str | None = None
    """The study's Python file, relative to the config."""
    r: str | None = None
    """The study's R file, relative to the config."""
    script: str | None = None
    """An R script, in place of `r`. It runs until it first calls `draw` or a method."""
    simdesign: str | None = None
    """A SimDesign script, in place of `r`, `grid` and `reps`."""
    call: Annotated[Whole, Field(ge=1)] | None = None
    """Which of a SimDesign script's calls of runSimulation() is the study, counted from 1."""
    split: str | None = None
    """How the names of a SimDesign script's values hold methods, such as "{measure}.{method}"."""
    replications: Annotated[Whole, Field(ge=1, le=MOST_KEPT)] | None = None
    """Replicates for each row of a SimDesign script, in place of its own number."""
    resamples: Annotated[Whole, Field(ge=20, le=10_000)] | None = None
    """How often a SimDesign script's `Summarise` is called for its errors. Default: 400."""
    source: Names = []
    """R files or package folders to load before the R file, relative to R's working folder."""
    script_args: Annotated[
        list[str | int | float],
        BeforeValidator(as_list, json_schema_input_type=list[str | float] | str | float),
    ] = []
    """What a script gets from commandArgs(), as if these followed `Rscript run.R`."""
    r_folder: str | None = None
    """R's working folder, relative to the config. Default: the R file's own."""
    draw: Annotated[
        DrawConfig | None,
        BeforeValidator(_draw_as_section, json_schema_input_type=DrawConfig | str | None),
    ] = None
    """The R function that draws the data, if it has another name than `draw`."""
    truth: _Truth | dict[str, _Truth] | None = None
    """The true value: a number, the name of a grid value or param, or one for each target."""
    reps: Annotated[Whole, Field(ge=1, le=MOST_REPS)] = 1000
    """Replicates per scenario; the cap with `target_mcse`; with `solve`, for each solution."""
    grid: Annotated[dict[str, Values], WithJsonSchema(GRID_SCHEMA)] = {}
    """Every combination of these values is a scenario. A vector needs a label: {flat: [0, 0]}."""
    vectors: dict[str, dict[str, list[Any]]] = {}
    """For a column of `scenarios` that holds labels, the vector that each stands for."""
    rows: Rows = Field(default=[], alias="scenarios")
    """Scenarios one by one, as a list or a CSV file. Each is crossed with the `grid`."""
    params: dict[str, Any] = {}
    """Constants, never crossed."""
    exclude: Annotated[list[dict[str, Values]], BeforeValidator(as_list)] = []
    """Scenarios to leave out."""
    methods: Annotated[
        dict[str, MethodConfig],
        BeforeValidator(
            _methods_as_mapping,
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
            as_list, json_schema_input_type=list[dict[str, Values]] | dict[str, Values]
        ),
    ] = []
    """The scenarios where the null holds. Default: where the estimand equals `null_value`."""
    derived: dict[str, Derived] = {}
    """Rescaled measures."""
    measures: Names = []
    """Further measures: built-in robust ones, or R functions of these names."""
    complete_only: bool = False
    """Whether measures use only the replicates on which every method gave a value."""
    per_component: bool = False
    """Whether each component of a vector estimand is a target of its own."""
    solve: Solve | None = None
    """Finds the value at which a measure reaches a goal."""
    routines: Annotated[list[Routine], BeforeValidator(as_list)] = []
    """Whole routines to run and compare in both languages."""
    r_packages: Names = []
    """R packages to install, beside those that the R file names."""
    r_reps: Annotated[Whole, Field(ge=1, le=MOST_REPS)] | None = None
    """Replicates of R's independent run: by default 1,000, or none if it only checks `fit`."""
    target_mcse: dict[str, Positive] = {}
    """Stop each scenario once these measures have these Monte Carlo standard errors."""
    time_limit: Positive | None = None
    """Seconds allowed for one call of `draw` or a method, after which it counts as failed."""
    keep: Annotated[Whole, Field(ge=0, le=MOST_KEPT)] = 10_000
    """Replicates stored per scenario. Measures use all of them regardless."""
    inputs: Names = []
    """Data files or folders that the study reads, relative to the config."""
    figures: Names | None = None
    """Which standard figures to draw, such as `[performance, zip]`. Default: all that suit."""
    show: Names = []
    """The measures in figures, main tables and findings. Size and power are both `rejection`.

    The first leads: it is the one shown where there is room for only one. By default they are
    bias, MSE, coverage, the rejection rate of tests, and those under `nominal` and `better`.
    """
    x: str | None = None
    """The grid column, tuning value or `target` along the horizontal axis of the figures.

    By default it is the grid column with most values, or `target` if there are more than 6 targets
    and no grid column has as many values.
    """
    facet: Names = []
    """The grid columns, tuning values or `target` that make the panels of `performance`.

    Other grid columns make panels too if there is room, and are otherwise held at one value.
    """
    nominal: dict[str, Annotated[float, Field(allow_inf_nan=False)]] = {}
    """The value that a number or measure of your own should have, as in `{fdr: 0.05, slope: 1}`.

    Figures draw it as a line, and the findings test each method against it.
    """
    better: dict[str, Literal["higher", "lower"]] = {}
    """Which way a number or measure of your own is better, as in `{auc: higher}`.

    The findings rank the methods by it, and the summary gains `auc_difference`, the paired
    difference from the `reference` method. If the measure is under `nominal` too, that value is a
    limit: a method that clearly breaks it is left out of the other rankings under `better`.
    """
    labels: dict[str, str] = {}
    """Names to show for columns, text values, methods, targets and measures. $x^2$ is a formula."""

    @model_validator(mode="before")
    @classmethod
    def _labels_for_vectors(cls, given: Any) -> Any:
        """Leave the labels of vectors in the grid, and move the vectors to `vectors`."""
        if not (isinstance(given, dict) and isinstance(given.get("grid"), dict)):
            return given
        grid = dict(given["grid"])
        vectors = {}
        for name, values in grid.items():
            if isinstance(values, dict) and any(isinstance(each, list) for each in values.values()):
                vectors[name] = {str(label): vector for label, vector in values.items()}
                grid[name] = list(vectors[name])
        if not vectors:
            return given
        return given | {"grid": grid, "vectors": {**(given.get("vectors") or {}), **vectors}}

    @cached_property
    def scenarios(self) -> list[Point]:
        """Every row crossed with the grid, but for those that are excluded."""
        crossed = combinations(self._crossed)
        points = (row | rest for row in self.rows or [{}] for rest in crossed)
        return [point for point in points if not self._is_excluded(point)]

    def _is_excluded(self, point: Point) -> bool:
        return any(matches(point, rule) for rule in self.exclude)

    @cached_property
    def columns(self) -> dict[str, list[Value]]:
        """The names that tell scenarios apart, with the values of each."""
        return columns_of(self.rows) | self._crossed

    @property
    def _crossed(self) -> dict[str, list[Value]]:
        """The grid, in which the ends of a search stand for the values that it will pick."""
        if not self.solve:
            return self.grid
        return self.grid | {self.solve.name: list(self.solve.ends)}

    @property
    def files(self) -> list[str]:
        return [file for file in (self.python, self.r or self.script or self.simdesign) if file]

    @property
    def fits(self) -> dict[str, MethodConfig]:
        """The methods that are a model's call, and have no code."""
        return {name: method for name, method in self.methods.items() if method.fit}

    def uses(self, language: str) -> bool:
        """Tell whether the study has code in "python" or in "r". A `fit` is in both."""
        return bool(getattr(self, language) or self.fits)

    def named_functions(self) -> dict[str, str]:
        """Return `draw` and the methods, as far as the config names them, by the key that does."""
        named = {"draw": self.draw.function} if self.draw else {}
        return named | {f"methods.{name}": name for name in self.methods if name not in self.fits}

    @property
    def truths(self) -> dict[str, float | str]:
        """What `truth` says of each target. A lone target has the name ""."""
        if self.truth is None:
            return {}
        return dict(self.truth) if isinstance(self.truth, dict) else {"": self.truth}

    @cached_property
    def tuning(self) -> list[str]:
        """The names that any method varies."""
        names = (name for method in self.methods.values() for name in method.vary)
        return list(dict.fromkeys(names))

    def names_by_section(self) -> dict[str, list[str]]:
        """Return the names that functions can ask for, by the key that defines them."""
        return {
            "scenarios": list(self.rows[0]) if self.rows else [],
            "grid": list(self.grid),
            "params": list(self.params),
            "vary": self.tuning,
        }

    @property
    def tested_value(self) -> float:
        return self.null_value or 0.0

    def wanted_measures(self) -> dict[str, str]:
        """Return the measures that the config refers to, by the key that does so."""
        wanted = {f"derived.{name}": derived.measure for name, derived in self.derived.items()}
        for key in ("show", "nominal", "better"):
            wanted |= {f"{key}.{name}": name for name in getattr(self, key)}
        # A paired difference needs nothing but the measure that it is the difference in.
        bases = {difference_name(name): name for name in self.better}
        wanted = {key: bases.get(name, name) for key, name in wanted.items()}
        if self.solve:
            wanted["solve"] = self.solve.measure
        return wanted | {f"target_mcse.{name}": name for name in self.target_mcse}

    @cached_property
    def wants_squared_bias(self) -> bool:
        """Whether a vector's components must be kept however many they are, to split its error."""
        return not {"squared_bias", "variance"}.isdisjoint(self.wanted_measures().values())

    @property
    def plots_by_target(self) -> bool:
        return "target" in (self.x, *self.facet)

    def column_values(self) -> dict[str, list[Value]]:
        """Return the values of each grid and tuning column."""
        columns = dict(self.columns)
        for method in self.methods.values():
            for name, values in method.vary.items():
                columns[name] = columns.get(name, []) + values
        return columns

    @model_validator(mode="after")
    def _consistent(self, info: ValidationInfo) -> Self:
        for key in ("call", "split", "replications", "resamples"):
            if getattr(self, key) and not (self.simdesign or info.context == OF_A_SCRIPT):
                raise KeyProblem(key, "is only for a study with `simdesign`. Remove it")
        if self.split:
            check_split(self.split)
        if self.simdesign:  # These checks wait until R has read the script's design.
            return self
        size = math.prod(map(len, self.grid.values())) * max(len(self.rows), 1)
        if size > MOST_SCENARIOS:
            raise ValueError(f"has {size:,} scenarios; the limit is {MOST_SCENARIOS:,}")
        _check_names(self.names_by_section())
        if self.solve:
            self.solve.check(self)
        self._check_vectors()
        self._check_scenarios()
        self._check_methods()
        self._check_axes()
        self._check_display()
        if info.context != OF_A_SCRIPT:  # A script's `bias` or `coverage` is its own.
            self._check_not_already_judged()
        return self

    def _check_vectors(self) -> None:
        for name, vectors in self.vectors.items():
            if name not in self.columns:
                problem = f"has `{name}`, which is no column. {nearest(name, self.columns)}"
                raise KeyProblem("vectors", problem)
            for label in self.columns[name]:
                if label not in vectors:
                    raise KeyProblem("vectors", f"has no vector for `{name}: {label}`. Add one")

    def _check_scenarios(self) -> None:
        for rule in self.exclude:
            self._check_condition("exclude", rule)
        if self.exclude and not self.scenarios:
            raise ValueError("excludes every scenario. Loosen `exclude`")
        for rule in self.null_when:
            self._check_condition("null_when", rule)
            if not any(matches(point, rule) for point in self.scenarios):
                raise ValueError("excludes every scenario that `null_when` names")

    def _check_methods(self) -> None:
        for name, method in self.methods.items():
            self._check_condition(f"methods.{name}.only", method.only)
            if method.only and not any(matches(point, method.only) for point in self.scenarios):
                raise ValueError(f"excludes every scenario that `methods.{name}.only` names")
            if math.prod(map(len, method.vary.values())) > _MOST_TUNINGS:
                raise ValueError(
                    f"gives `{name}` over {_MOST_TUNINGS:,} tunings, which is the limit"
                )

    def _check_axes(self) -> None:
        columns = self.column_values()
        varying = [name for name, values in columns.items() if len(set(map(repr, values))) > 1]
        if self.x not in (None, *varying, "target"):
            raise ValueError(
                f"has `x: {self.x}`, which is no grid column or tuning value that varies. "
                + nearest(str(self.x), [*varying, "target"])
            )
        for name in self.facet:
            if name not in (*columns, "target"):
                problem = f"has `{name}`, which is no grid column or tuning value"
                raise KeyProblem("facet", f"{problem}. {nearest(name, [*columns, 'target'])}")
            if name == self.x or self.facet.count(name) > 1:
                raise KeyProblem("facet", f"repeats `{name}`. Name it once, in `x` or in `facet`")

    def _check_not_already_judged(self) -> None:
        for key, rules in _ALREADY_JUDGED.items():
            for name in getattr(self, key):
                if name in rules:
                    raise KeyProblem(key, f"has `{name}`, which is always {rules[name]}. Remove it")

    def _check_display(self) -> None:
        possible = (*STANDARD_FIGURES, "solved") if self.solve else STANDARD_FIGURES
        for name in self.figures or ():
            if name not in possible:
                raise ValueError(f"names the figure `{name}`. {nearest(name, STANDARD_FIGURES)}")
        for name, text in self.labels.items():
            if not text.strip():
                raise ValueError(f"has an empty `labels.{name}`. Write a name, or remove it")
            # Between double quotes, YAML and Python read the start of \theta or \beta as an escape.
            if re.search(r"[\x00-\x1f\x85\xa0]", text.strip("\n")) and "$" in text:
                raise ValueError(
                    f"has a control character in `labels.{name}`. Put a formula between single "
                    r"quotes, as in '$\theta$', or in Python write r'$\theta$'"
                )

    def _check_condition(self, key: str, condition: Mapping[str, list[Value]]) -> None:
        for name, values in condition.items():
            if name not in self.columns:
                raise ValueError(
                    f"has `{name}` in `{key}`, but not in its grid. {nearest(name, self.columns)}"
                )
            if absent := [value for value in values if value not in self.columns[name]]:
                raise ValueError(
                    f"has `{name}: {absent[0]}` in `{key}`, but its grid has no such value"
                )


def _check_names(sections: Mapping[str, Iterable[str]]) -> None:
    """Refuse a name that twinsim uses itself, or that a function could take for another."""
    seen: dict[str, str] = {}
    for section, names in sections.items():
        # A param gets no column in the results, so fewer names are barred to it.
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


class Config(Section):
    """A twinsim config."""

    seed: Annotated[Whole, Field(ge=0)] = 1
    """Every stream of random numbers derives from it."""
    studies: Annotated[dict[str, StudyConfig], Field(min_length=1)]
    """The studies, by the name of their folder in `results/`."""
    base: str = "."
    """The folder where paths start and studies' Python runs. Default: the config's own."""
    r_python: str | None = None
    """A Python with rpy2, to use your own R in place of the one that twinsim installs."""
    cran: str | None = None
    """A CRAN-like repository or its folder, for packages that conda-forge lacks. Default: CRAN."""
    cran_versions: dict[str, str] = {}
    """The versions of such packages to install. Default: the latest."""
    shards: Annotated[Whole, Field(ge=1, le=1000)] | None = None
    """How many jobs share a study's replicates: by default 1, or 4 on a cluster."""

    @model_validator(mode="after")
    def _usable_names(self) -> Self:
        taken = {"report.html", "manifest.json", "readme.md"}
        for name in self.studies:
            if not re.fullmatch(r"\w[\w.-]{0,99}", name) or name.lower() in taken:
                raise ValueError(
                    f"names a study `{name}`, which cannot be its folder in results/. "
                    "Use letters, digits, `_` and `-`, and names that differ in more than case"
                )
            taken.add(name.lower())
        return self
