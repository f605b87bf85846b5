"""The `rng` that studies get: NumPy's Generator, with faster routes to the same distributions.

Whatever a fast route does not cover, invalid arguments included, goes to NumPy unchanged.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from twinsim.engine.random import ziggurat
from twinsim.engine.random.lookup import MOST_VALUES, Table, binomial_table, poisson_table

_WHOLE = (int, np.integer)
_NUMBER = (float, int, np.floating, np.integer)
_WORTH_A_TABLE = 256  # draws in one call
_WORTH_A_ZIGGURAT = 16384
_POOLED_AFTER = 2  # calls with the same arguments
_POOL = 4096  # draws


def _shape(size: Any) -> tuple[int, ...] | None:
    shape = tuple(size) if isinstance(size, tuple | list) else (size,)
    return shape if all(isinstance(n, _WHOLE) and n > 0 for n in shape) else None


def _poisson(lam: Any) -> Table | None:
    return poisson_table(float(lam)) if isinstance(lam, _NUMBER) else None


def _binomial(n: Any, p: Any) -> Table | None:
    simple = isinstance(n, _WHOLE) and isinstance(p, _NUMBER)
    return binomial_table(int(n), float(p)) if simple else None


class BlockGenerator(Generator):
    """For vectorized functions.

    Arrays with a short last axis come in Fortran order. NumPy then loops over replicates, not over
    the few values of each, which makes `data.mean(axis=1)` and the like several times faster.
    """

    def _large(self, size: Any) -> tuple[int, ...] | None:
        shape = _shape(size)
        return shape if shape and math.prod(shape) >= _WORTH_A_TABLE else None

    def _laid_out(self, draw: Callable[[int], np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
        return draw(math.prod(shape)).reshape(shape, order="F" if shape[-1] <= 128 else "C")

    def _look_up(self, table: Table, shape: tuple[int, ...]) -> np.ndarray:
        return self._laid_out(lambda count: table.draw(self, count), shape)

    def poisson(self, lam: Any = 1.0, size: Any = None) -> Any:
        if (shape := self._large(size)) and (table := _poisson(lam)):
            return self._look_up(table, shape)
        return super().poisson(lam, size)

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        if (shape := self._large(size)) and (table := _binomial(n, p)):
            return self._look_up(table, shape)
        return super().binomial(n, p, size)

    def choice(
        self, a: Any, size: Any = None, replace: bool = True, p: Any = None, *more: Any, **rest: Any
    ) -> Any:
        shape = self._large(size)
        if not shape or not replace or p is None or more or rest or len(p) > MOST_VALUES:
            return super().choice(a, size, replace, p, *more, **rest)
        super().choice(a, 1, p=p)  # NumPy's own checks of `a` and `p`
        picks = self._look_up(Table(np.asarray(p, float)), shape)
        return picks if np.ndim(a) == 0 else np.asarray(a)[picks]

    def random(self, size: Any = None, *more: Any, **rest: Any) -> Any:
        if (shape := self._large(size)) and not (more or rest):
            return self._laid_out(super().random, shape)
        return super().random(size, *more, **rest)

    def standard_normal(self, size: Any = None, *more: Any, **rest: Any) -> Any:
        if (shape := self._large(size)) and not (more or rest):
            many = math.prod(shape) >= _WORTH_A_ZIGGURAT
            draw = partial(ziggurat.standard_normal, self) if many else super().standard_normal
            return self._laid_out(draw, shape)
        return super().standard_normal(size, *more, **rest)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        if not (self._large(size) and isinstance(scale, _NUMBER) and scale > 0):
            return super().normal(loc, scale, size)
        values = self.standard_normal(size)
        if scale != 1:
            values *= scale
        return np.add(values, np.asarray(loc), values)


class LoopGenerator(Generator):
    """For functions of one replicate. Calls that repeat are served from a pool of draws."""

    def __init__(self, bit_generator: np.random.BitGenerator) -> None:
        super().__init__(bit_generator)
        self._pools: dict[tuple[Any, ...], Iterator[Any]] = {}
        self._calls: dict[tuple[Any, ...], int] = {}

    def poisson(self, lam: Any = 1.0, size: Any = None) -> Any:
        try:
            return next(self._pools[lam, size])
        except TypeError:  # arrays as arguments
            return super().poisson(lam, size)
        except (KeyError, StopIteration):
            return self._refill(super().poisson, _poisson, (lam, size))

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        try:
            return next(self._pools[n, p, size])
        except TypeError:
            return super().binomial(n, p, size)
        except (KeyError, StopIteration):
            return self._refill(super().binomial, _binomial, (n, p, size))

    def _refill(
        self, plain: Callable[..., Any], find: Callable[..., Table | None], call: tuple[Any, ...]
    ) -> Any:
        if len(self._calls) > 1000:  # parameters that never repeat must not pile up
            self._calls.clear()
            self._pools.clear()
        calls = self._calls[call] = self._calls.get(call, 0) + 1
        *parameters, size = call
        shape = () if size is None else _shape(size)
        if calls <= _POOLED_AFTER or shape is None or not (table := find(*parameters)):
            return plain(*call)
        rows = max(min(_POOL // math.prod(shape), 256), 1)
        pool = table.draw(self, rows * math.prod(shape)).reshape(rows, *shape)
        self._pools[call] = iter(pool.tolist() if size is None else pool)
        return next(self._pools[call])
