"""Giving some replicates of a block the very draws that they got in the whole block.

A vectorized method draws for all replicates at once, so on a part of its block it would get other
numbers, and run into other problems. Here each result of `rng` is kept, and later handed out again
with only the entries of the replicates in question. The caller must check that the method then
gives its earlier results, since not every way of drawing can be taken apart like this.
"""

from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np

from twinsim.engine.random.rng import BlockGenerator

_MOST_BYTES = 1 << 28


class _Intercepted(BlockGenerator):
    """Draws as its base does, and passes each result through `handle`."""

    is_drawing = False  # One sampler may call another.

    def handle(self, result: Any) -> Any:
        raise NotImplementedError


def _intercepting(sampler: Callable[..., Any]) -> Callable[..., Any]:
    def draw(self: _Intercepted, *arguments: Any, **more: Any) -> Any:
        if self.is_drawing:
            return sampler(self, *arguments, **more)
        self.is_drawing = True
        try:
            return self.handle(sampler(self, *arguments, **more))
        finally:
            self.is_drawing = False

    return draw


for _name in dir(np.random.Generator):
    if not _name.startswith("_") and _name not in ("bit_generator", "spawn"):
        setattr(_Intercepted, _name, _intercepting(getattr(BlockGenerator, _name)))


class Recorder(_Intercepted):
    """Keeps the draws, unless they take too much memory."""

    def __init__(self, bits: np.random.BitGenerator) -> None:
        super().__init__(bits)
        self.draws: list[Any] = []
        self._bytes = 0

    def handle(self, result: Any) -> Any:
        self._bytes += getattr(result, "nbytes", 0) + 100
        if self._bytes <= _MOST_BYTES:
            self.draws.append(copy(result))
        return result


class Player(_Intercepted):
    """Hands out the part of recorded `draws` that belongs to `rows`, of `count` replicates."""

    def __init__(
        self, bits: np.random.BitGenerator, draws: list[Any], rows: np.ndarray, count: int
    ) -> None:
        super().__init__(bits)
        self._draws, self._rows, self._count = iter(draws), rows, count

    def handle(self, result: Any) -> Any:
        """The new draw shows by its shape which axis runs over the replicates."""
        old, rows, count = next(self._draws, result), self._rows, self._count
        if np.ndim(old) == np.ndim(result):
            for axis, (was, now) in enumerate(zip(np.shape(old), np.shape(result), strict=True)):
                if was != now and was % count == 0 and was * len(rows) == now * count:
                    return np.take(old, np.arange(was).reshape(count, -1)[rows].ravel(), axis)
        return copy(old) if np.shape(old) == np.shape(result) else result
