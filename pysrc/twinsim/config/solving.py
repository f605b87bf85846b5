"""The `solve` section of a study's config."""

import math
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, WithJsonSchema, model_validator

from twinsim.config.grid import is_number
from twinsim.config.section import KeyProblem, Names, Section
from twinsim.errors import did_you_mean
from twinsim.names import RESERVED, python_name

if TYPE_CHECKING:
    from twinsim.config.model import StudyConfig

_KEYS = ("for", "between", "whole", "step", "smooth", "target")
_SHARES = ("rejection", "coverage", "bias_eliminated_coverage", "undefined")
_POSITIVE = ("variance", "empirical_se", "mse", "rmse", "model_se", "width")
_FEWEST_REPS = 100
_ROUNDING = 1e-9  # of a step; a value this near to a multiple is that multiple
_EXAMPLE = "{for: n, between: [20, 200], rejection: 0.8}"


def _as_range(given: Any) -> Any:
    if not (isinstance(given, list) and len(given) == 2 and all(map(is_number, given))):
        raise ValueError(f"must be two numbers, such as [20, 200], but is {given!r:.80}")
    if given[0] >= given[1]:
        raise ValueError(f"is {given}. Give two different numbers, the smaller first")
    if max(map(abs, given)) > 1e15:
        raise ValueError("goes beyond 1e15. Narrow it, or rescale the value")
    return given


def _as_step(given: Any) -> Any:
    if not (is_number(given) and 0 < given < math.inf):
        raise ValueError(f"must be a number above 0, such as 10, but is {given!r:.80}")
    return given


def _check_goal(key: str, value: Any) -> None:
    if key == "power":
        raise KeyProblem(key, "is not a measure. Write `rejection`, which is the power.")
    if measure := {"reject": "rejection", "covered": "coverage"}.get(key):
        raise KeyProblem(key, f"is an output. Write `{measure}`, which is its share.")
    if not is_number(value):
        mend = did_you_mean(key, _KEYS) or f"Write it as in {_EXAMPLE}."
        raise KeyProblem(key, f"is neither a key nor a measure with a number. {mend}")


class Solve(Section):
    """One further key names a measure and gives its goal, as `rejection: 0.8` does."""

    model_config = ConfigDict(
        extra="allow", json_schema_extra={"additionalProperties": {"type": "number"}}
    )

    name: str = Field(alias="for", min_length=1)
    """The value to solve for. Functions ask for it as they do for a grid value."""
    between: Annotated[
        list[int | float],
        BeforeValidator(_as_range),
        WithJsonSchema(
            {"type": "array", "items": {"type": "number"}, "minItems": 2, "maxItems": 2}
        ),
    ]
    """The lowest and the highest value to try."""
    whole: bool | None = None
    """Whether to try only whole numbers. Default: if `between` looks like a range of counts."""
    step: Annotated[
        int | float | None,
        BeforeValidator(_as_step),
        WithJsonSchema({"type": ["number", "null"], "exclusiveMinimum": 0}),
    ] = None
    """Try only the multiples of this, such as the size of a cluster."""
    smooth: bool = False
    """Your word that the measure has no steps, which about halves the interval."""
    target: Names = []
    """The targets to solve for. Default: all that have the measure."""

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError(f"must be a set of keys, such as {_EXAMPLE}")
        given = {key: value for key, value in given.items() if value is not None}
        goals = [key for key in given if key not in _KEYS]
        for key in goals:
            _check_goal(str(key), given[key])
        if not goals:
            raise ValueError("has no goal. Add a measure and its value, such as `rejection: 0.8`")
        if len(goals) > 1:
            raise ValueError(f"has the goals `{goals[0]}` and `{goals[1]}`. Keep one")
        return given

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.measure in _SHARES and not 0 < self.goal < 1:
            raise KeyProblem(self.measure, "is a share. Give a goal between 0 and 1, such as 0.8.")
        if self.measure in _POSITIVE and self.goal <= 0:
            raise KeyProblem(self.measure, "is never negative. Give a goal above 0.")
        if self.whole and any(end % 1 for end in self.between):
            raise ValueError("has `whole: true`. Give `between` whole numbers, or remove `whole`")
        if self.step and self.whole and self.step % 1:
            raise ValueError("has `whole: true`. Give `step` a whole number, or remove `whole`")
        if self.step and self.step < 1e-12 * max(map(abs, self.between)):
            raise KeyProblem("step", "is too small beside `between`. Raise it, or remove it.")
        if self.step and self.ends[0] >= self.ends[1]:
            raise ValueError(
                f"has fewer than two multiples of `step`, {self.step:g}, in `between`. Widen "
                "`between`, or lower `step`"
            )
        return self

    @property
    def measure(self) -> str:
        return next(iter(self.model_extra or {}))

    @property
    def goal(self) -> float:
        return float((self.model_extra or {})[self.measure])

    @property
    def is_whole(self) -> bool:
        """Whether only whole numbers are tried."""
        if self.whole is not None:
            return self.whole
        if self.step:
            return self.step % 1 == 0
        # [20, 200] and [2, 6] are counts, but [0, 1], [-2, 2] and [1, 2] are rather effects.
        low, high = self.between
        written_whole = isinstance(low, int) and isinstance(high, int)
        return written_whole and high - low > 1 and (low > 0 or high > 10)

    @property
    def ends(self) -> tuple[float, float]:
        """The lowest and the highest value that can be tried."""
        return self.above(self.between[0]), self.below(self.between[1])

    @property
    def unit(self) -> float:
        """The distance between the values that can be tried, or 0 if any can."""
        return self.step or int(self.is_whole)

    def nearest(self, value: float) -> float:
        """Return the closest value that could be tried."""
        return self._multiple(round(value / self.unit)) if self.unit else float(value)

    def below(self, value: float) -> float:
        """Round down to a value that could be tried."""
        if not self.unit:
            return float(value)
        return self._multiple(math.floor(value / self.unit + _ROUNDING))

    def above(self, value: float) -> float:
        """Round up to a value that could be tried."""
        if not self.unit:
            return float(value)
        return self._multiple(math.ceil(value / self.unit - _ROUNDING))

    def _multiple(self, count: int) -> float:
        """Multiply the unit in decimal, so that three steps of 0.1 are 0.3."""
        exact = count * Decimal(str(self.unit))
        return int(exact) if self.is_whole else float(exact)

    def described(self) -> dict[str, Any]:
        """Return what saved results say of the search."""
        step = {"step": self.step} if self.step else {}
        return {
            "name": self.name,
            "whole": self.is_whole,
            "measure": self.measure,
            "goal": self.goal,
            **step,
        }

    def check(self, study: "StudyConfig") -> None:
        """Raise a ValueError if it does not fit the rest of the study's config."""
        self._check_names(study)
        self._check_conditions(study)
        if study.target_mcse:
            raise ValueError(
                "has both `solve` and `target_mcse`. Remove `target_mcse`: `reps` sets the "
                "precision of a solution"
            )
        if study.reps < _FEWEST_REPS:
            raise ValueError(
                f"has `reps: {study.reps}`, which with `solve` is the budget for a whole search. "
                f"Give at least {_FEWEST_REPS}; 10000 is usual"
            )

    def _check_names(self, study: "StudyConfig") -> None:
        for key, names in study.names_by_section().items():
            if python_name(self.name) in map(python_name, names):
                raise ValueError(
                    f"has `{self.name}` in both `{key}` and `solve.for`. Remove it from `{key}`, "
                    "since the solver picks its values"
                )
            taken = {"solution", "lower", "upper"}.intersection(names)
            if taken and key != "params":  # A param gets no column.
                raise ValueError(
                    f"uses the name `{min(taken)}` in `{key}`, but `solve` has a column of that "
                    "name. Rename it"
                )
        if self.name in RESERVED:
            raise ValueError(
                f"solves for `{self.name}`, but twinsim has its own use for that name. "
                f"Rename it, for example to `{self.name}_value`"
            )

    def _check_conditions(self, study: "StudyConfig") -> None:
        conditions = {"exclude": study.exclude, "null_when": study.null_when}
        for name, method in study.methods.items():
            conditions[f"methods.{name}.only"] = [method.only]
        for key, rules in conditions.items():
            if any(self.name in rule for rule in rules):
                raise ValueError(
                    f"has `{self.name}` in `{key}`, but the solver picks its values. Remove it "
                    "there, and set its range with `solve.between`"
                )
