"""Marginal, joint and conditional probabilities from independent samples of binary variables."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twinsim.errors import InputError, nearest
from twinsim.estimators.validation import between, numbers, require, sample


@dataclass(frozen=True)
class Probability:
    """`hits` out of `count` samples. Where the count is 0, the estimate is undefined: NaN."""

    hits: Any
    count: Any  # the samples that meet the condition; all of them if there is none

    @property
    def estimate(self) -> Any:
        with np.errstate(invalid="ignore"):
            return np.divide(self.hits, self.count)

    @property
    def se(self) -> Any:
        """The usual standard error. It is 0 at an estimate of 0 or 1, where `interval` is not."""
        p = self.estimate
        return np.sqrt(p * (1 - p) / self.count)

    def interval(self, level: float = 0.95) -> tuple[Any, Any]:
        """Wilson's score interval, which is (0, 1) where the count is 0."""
        z = NormalDist().inv_cdf((1 + between("level", level, 0, 1, ends=False)) / 2)
        misses = self.count - self.hits
        root = z * np.sqrt(self.hits * (misses / np.maximum(self.count, 1)) + z**2 / 4)

        def lower(hits: Any) -> Any:
            # This form has no subtraction, so it is exactly 0 when there is no hit.
            return hits * (hits / np.maximum(self.count, 1)) / (hits + z**2 / 2 + root)

        return lower(self.hits), 1 - lower(misses)

    def __repr__(self) -> str:
        fields = (f"{name}={getattr(self, name)}" for name in ("estimate", "se", "hits", "count"))
        return f"Probability({', '.join(fields)})"


def event_probability(
    samples: Any, event: Mapping[Any, int], given: Mapping[Any, int] | None = None
) -> Probability:
    """P(`event` | `given`), where each maps variables to the values, 0 or 1, that they all take.

    `samples` is a data frame, a dict of arrays with the samples along the last axis, or an array
    with a row per sample, whose variables are its column numbers.
    """
    columns = _columns(samples)
    happens = _indicators("event", event, columns)
    condition = _indicators("given", given, columns) if given else []
    shapes = {indicator.shape for indicator in happens + condition}
    if len(shapes) > 1:
        raise InputError(f"The variables must have one shape, but they have {sorted(shapes)}.")
    hits = _count(happens + condition)
    count = _count(condition) if condition else np.full_like(hits, happens[0].shape[-1])[()]
    return Probability(hits, count)


def _count(indicators: list[NDArray[np.bool_]]) -> Any:
    return np.count_nonzero(reduce(np.logical_and, indicators), axis=-1)


def _columns(samples: Any) -> Mapping[Any, Any]:
    if isinstance(samples, Mapping):
        return samples
    if hasattr(samples, "columns"):
        if len(set(samples.columns)) < len(samples.columns):
            raise InputError("Two columns of `samples` have one name. Rename one.")
        return {name: samples[name] for name in samples.columns}
    array = numbers("samples", samples)
    return dict(enumerate(np.moveaxis(array, -1, 0))) if array.ndim > 1 else {0: array}


def _indicators(
    role: str, event: Mapping[Any, int], columns: Mapping[Any, Any]
) -> list[NDArray[np.bool_]]:
    if not isinstance(event, Mapping) or not event:
        raise InputError(f'`{role}` must map variables to values, as in {{"a1": 1, "a3": 0}}.')
    indicators = []
    for name, value in event.items():
        if name not in columns:
            hint = nearest(str(name), map(str, columns))
            raise InputError(f"`{role}` names {name!r}, which is not in the samples. {hint}")
        if value not in (0, 1):
            raise InputError(f"`{role}` asks for {name} = {value!r}, but a value is 0 or 1.")
        label = name if isinstance(name, str) else f"column {name}"
        column = sample(label, columns[name])
        if column.dtype != bool:
            require(label, column, (column == 0) | (column == 1), "a sample must be 0 or 1")
        indicators.append(column == bool(value))
    return indicators
