"""A study's functions, bound to its config for one run."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from twinsim.cache.program import Name, Program
from twinsim.cache.store import Store
from twinsim.cache.watch import Watch
from twinsim.config import Point, StudyConfig, describe, matches
from twinsim.engine.functions.base import Function


@dataclass(frozen=True)
class Variant:
    """A method at one combination of its tuning values."""

    method: str
    function: Function
    tuning: Point
    only: dict[str, list[Any]]
    home: str = ""  # the name of its function, if that returns the results of several methods

    @property
    def stream(self) -> str:
        """The name of its random numbers, which all tunings share as they share their data."""
        return f"method {self.home or self.method}"

    @cached_property
    def label(self) -> str:
        return f"{self.method}({describe(self.tuning)})" if self.tuning else self.method


class Dependencies(Protocol):
    """What the results of a study's functions depend on."""

    @property
    def watch(self) -> Watch:
        """What the code has read so far."""

    @property
    def program(self) -> Callable[[str], Program]:
        """Gives all the study's code in a language."""

    @property
    def names_of(self) -> Callable[[Function], frozenset[Name]]:
        """Gives the names under which its program knows a function."""

    def running(self, function: Function) -> AbstractContextManager[None]:
        """Note what a function reads during the block, and what it looks up by a built name."""


@dataclass(frozen=True)
class Design:
    """All that the engine knows of a study, for the run in one language."""

    name: str
    seed: int
    config: StudyConfig
    language: str  # of the run: `r` is R's independent one, with streams of its own
    reps: int
    roles: dict[str, Function]  # those of setup, draw, truth and exact that the study has
    variants: list[Variant]
    reference: str  # a label
    target_mcse: dict[str, float]
    store: Store
    dependencies: Dependencies

    @property
    def watch(self) -> Watch:
        return self.dependencies.watch

    @cached_property
    def binding(self) -> tuple[str, bool]:
        """All that a worker needs to make this design: the language, and whether R is needed."""
        return self.language, any(function.language == "r" for function in self.functions)

    @property
    def functions(self) -> list[Function]:
        return [*self.roles.values(), *(variant.function for variant in self.variants)]

    def variants_in(self, point: Point) -> list[Variant]:
        return [variant for variant in self.variants if matches(point, variant.only)]

    def given_in(self, point: Point) -> dict[str, Any]:
        """Return the params and a scenario's values, with vectors in place of their labels."""
        given = self.params | point
        for name, vectors in self.config.vectors.items():
            given[name] = as_argument(vectors[str(point[name])])
        return given

    @cached_property
    def params(self) -> dict[str, Any]:
        return {name: as_argument(value) for name, value in self.config.params.items()}


def as_argument(value: Any) -> Any:
    """Turn lists of numbers into arrays, as they are vectors in R, and make arrays read-only."""
    if isinstance(value, dict):
        return {key: as_argument(part) for key, part in value.items()}
    if isinstance(value, list):
        cells = np.array(value, object)
        if not all(isinstance(cell, int | float | None) for cell in cells.flat):
            return [as_argument(part) for part in value]
        value = np.array(value, float if None in cells else None)
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    return value
