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
        """Compute Wilson's score interval, which is (0, 1) where the count is 0.

        Args:
            level: The confidence level.

        Returns:
            The lower and the upper end.

        Examples:
            >>> from twinsim import estimators as est
            >>> print("%.3f to %.3f" % est.Probability(hits=0, count=10).interval())
            0.000 to 0.278
        """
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
    """Estimate a marginal, joint or conditional probability by a share of the samples.

    Args:
        samples: A data frame, a dict of arrays with the samples along the last axis, or an array
            with a row per sample, whose variables are its column numbers.
        event: Variables, and the values, 0 or 1, that they all take.
        given: The condition, in the same form.

    Returns:
        The `estimate`, with its `se`, `interval()`, `hits` and `count`.

    Examples:
        >>> from twinsim import estimators as est
        >>> samples = {"rain": [1, 1, 0, 1, 1], "late": [1, 1, 0, 1, 0]}
        >>> late = est.event_probability(samples, {"late": 1}, given={"rain": 1})
        >>> print(late.estimate, late.count)
        0.75 4
    """
    columns = _columns(samples)
    happens = _indicators("event", event, columns)
    condition = _indicators("given", given, columns) if given else []
    shapes = {indicator.shape for indicator in happens + condition}
    if len(shapes) > 1:
        raise InputError(f"The variables must have one shape, but they have {sorted(shapes)}.")
    hits = _count(happens + condition)
    if condition:
        return Probability(hits, _count(condition))
    everything = np.full_like(hits, happens[0].shape[-1])
    return Probability(hits, everything[()])  # The index turns an array without axes into a number.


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
    """Mark, for each variable of the event, the samples in which it has its value."""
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
