"""NumPy's Generator, with faster routes to the same distributions for large arrays.

Whatever a fast route does not cover, invalid arguments included, goes to NumPy unchanged.
"""

import math
from typing import Any

import numpy as np
from numpy.random import Generator

from twinsim.engine.random import ziggurat
from twinsim.engine.random.lookup import MOST_VALUES, LookupTable, binomial_table, poisson_table

_WHOLE = (int, np.integer)
_NUMBER = (float, int, np.floating, np.integer)
_WORTH_A_TABLE = 256  # draws in one call
_WORTH_A_ZIGGURAT = 16384


def _shape(size: Any) -> tuple[int, ...] | None:
    shape = tuple(size) if isinstance(size, tuple | list) else (size,)
    return shape if all(isinstance(n, _WHOLE) and n > 0 for n in shape) else None


def _poisson(lam: Any) -> LookupTable | None:
    return poisson_table(float(lam)) if isinstance(lam, _NUMBER) else None


def _binomial(n: Any, p: Any) -> LookupTable | None:
    simple = isinstance(n, _WHOLE) and isinstance(p, _NUMBER)
    return binomial_table(int(n), float(p)) if simple else None


class BlockGenerator(Generator):
    """For vectorized functions. Like NumPy's, it keeps nothing but its bit generator's state."""

    def __reduce__(self) -> Any:
        return BlockGenerator, (self.bit_generator,)

    def _large(self, size: Any, least: int = _WORTH_A_TABLE) -> tuple[int, ...] | None:
        shape = _shape(size)
        return shape if shape and math.prod(shape) >= least else None

    def _look_up(self, table: LookupTable, shape: tuple[int, ...]) -> np.ndarray:
        return table.draw(self, math.prod(shape)).reshape(shape)

    def poisson(self, lam: Any = 1.0, size: Any = None) -> Any:
        if (shape := self._large(size)) and (table := _poisson(lam)):
            return self._look_up(table, shape)
        return super().poisson(lam, size)

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        if (shape := self._large(size)) and (table := _binomial(n, p)):
            return self._look_up(table, shape)
        return super().binomial(n, p, size)

    def choice(
        self,
        a: Any,
        size: Any = None,
        replace: bool = True,
        p: Any = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Any:
        shape = self._large(size)
        if not shape or not replace or p is None or np.size(p) > MOST_VALUES:
            return super().choice(a, size, replace, p, axis, shuffle)
        super().choice(a, 1, p=p, axis=axis)  # NumPy's own checks of `a` and `p`
        picks = self._look_up(LookupTable(np.asarray(p, float)), shape)
        return picks if np.ndim(a) == 0 else np.asarray(a).take(picks, axis)

    def standard_normal(self, size: Any = None, dtype: Any = np.float64, out: Any = None) -> Any:
        shape = self._large(size, _WORTH_A_ZIGGURAT)
        if shape and out is None and np.dtype(dtype) == np.float64:
            return ziggurat.standard_normal(self, math.prod(shape)).reshape(shape)
        return super().standard_normal(size, dtype, out)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        """As in NumPy, this is `loc + scale * standard_normal(size)` from the same state."""
        loc, scale = np.asarray(loc), np.asarray(scale)
        own = np.broadcast(loc, scale).shape
        shape = self._large(own if size is None else size, _WORTH_A_ZIGGURAT)
        plain = {loc.dtype.kind, scale.dtype.kind} <= set("iuf") and not np.signbit(scale).any()
        if not (shape and plain and np.broadcast_shapes(own, shape) == shape):
            return super().normal(loc, scale, size)
        values = self.standard_normal(shape)
        if scale.ndim or scale != 1:
            values *= scale
        return np.add(values, loc, values)
