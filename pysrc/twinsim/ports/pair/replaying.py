"""A NumPy Generator that hands R's draws back, rescaled by Python's own parameters.

Every method first draws as NumPy would. That checks the arguments, fixes the result's shape and
type, and supplies the values wherever R has none to give.
"""

import math
import sys
from collections.abc import Callable
from functools import partial
from types import FrameType
from typing import Any

import numpy as np
from numpy.random import Generator  # NumPy's own, which has a stand-in during a port's call

from twinsim.ports.original.draws import weights_mark
from twinsim.ports.pair.pairing import FamilyPairing, Supplier
from twinsim.ports.pair.roots import matrix_root
from twinsim.ports.samplers import BY_METHOD, Law, law_of_call


def _integers(
    low: Any, high: Any = None, size: Any = None, dtype: Any = None, endpoint: bool = False
) -> Law:
    low, high = (0, low) if high is None else (low, high)
    low, high = np.trunc(np.asarray(low, float)), np.trunc(np.asarray(high, float))
    return Law("index", _among(high - low + endpoint), low)


def _among(n: Any, p: Any = None) -> tuple[Any, Any]:
    return n, -n if p is None else weights_mark(p)


def _number(x: Any) -> Any:
    """Plain numbers stay as they are, which is much quicker for a port that draws one at a time."""
    return x if isinstance(x, int | float) else np.asarray(x)


_WITHOUT_COUNTERPART = (
    *("bytes", "gumbel", "laplace", "logseries", "multivariate_hypergeometric", "pareto"),
    *("power", "rayleigh", "spawn", "triangular", "vonmises", "wald", "zipf"),
)

STATE, MULTIVARIATE = "bit_generator", "multivariate_normal"


class ReplayedCall:
    """One call of a port, with all the generators through which it draws.

    `sites` numbers the port's call sites, and is shared by all calls of one check. A site is the
    chain of calls below the frame `top`.
    """

    def __init__(
        self, supplier: Supplier, sites: dict[Any, int], top: FrameType | None = None
    ) -> None:
        self.supplier, self._sites, self._top = supplier, sites, top
        self._generators: list[ReplayGenerator] = []

    def generator(self, seed: np.random.SeedSequence) -> "ReplayGenerator":
        self._generators.append(ReplayGenerator(seed, self))
        return self._generators[-1]

    def unpaired(self) -> set[str]:
        return {name for generator in self._generators for name in generator.unpaired()}

    def supply(self, method: str, law: Law, shape: tuple[int, ...]) -> np.ndarray | None:
        chain: list[Any] = [law.family]
        frame: FrameType | None = sys._getframe(1)
        while frame and frame is not self._top:
            chain += id(frame.f_code), frame.f_lasti
            frame = frame.f_back
        site = self._sites.setdefault(tuple(chain), len(self._sites))
        return self.supplier.supply(site, method, law, shape)


class ReplayGenerator(Generator):
    def __init__(self, seed: np.random.SeedSequence, replay: ReplayedCall) -> None:
        own, spare = (np.random.PCG64(child) for child in seed.spawn(2))
        super().__init__(own)
        self._untouched = own.state
        self._fresh = Generator(spare)
        self._supplier, self._supply = replay.supplier, replay.supply
        self._unpaired: set[str] = set()

    def unpaired(self) -> set[str]:
        """What the port used of this generator that R has no counterpart for."""
        touched = super().bit_generator.state != self._untouched
        return self._unpaired | ({STATE} if touched else set())

    # A port that saves and restores the state would repeat its draws, which a replay cannot do.
    @property
    def bit_generator(self) -> np.random.BitGenerator:
        self._unpaired.add(STATE)
        return super().bit_generator

    def __reduce__(self) -> Any:
        return Generator(self.bit_generator).__reduce__()

    def _replayed(self, method: str, law: Law, fresh: Any) -> Any:
        """`fresh`, with R's draws in place of its values wherever there are any."""
        is_array = isinstance(fresh, np.ndarray)
        standard = self._supply(method, law, fresh.shape if is_array else ())
        if standard is None:
            return fresh
        values = standard[()] * _number(law.scale) + _number(law.location)
        values = np.exp(values) if method == "lognormal" else values
        if not is_array:
            return type(fresh)(values) if values == values else fresh
        np.copyto(fresh, values, casting="unsafe", where=standard == standard)
        return fresh

    def _vectors(self, method: str, law: Law, shape: tuple[int, ...]) -> list[np.ndarray | None]:
        places = self._supply(method, law, shape)
        if places is None:
            return [None] * math.prod(shape)
        vectors = self._supplier.draw_log.vectors
        return [vectors[int(at)] if at == at else None for at in places.ravel().tolist()]

    def _arrangement(self, method: str, n: int, fresh: np.ndarray, p: Any = None) -> np.ndarray:
        """Draws without replacement. Any first few of them are such draws too."""
        if fresh.size == 1:
            return self._replayed(method, Law("index", _among(n, p)), fresh)
        law = Law("arrangement", _among(n, p))
        [drawn] = self._vectors(method, law, ()) if fresh.size else [None]
        if drawn is None:
            return fresh
        drawn = drawn[: fresh.size].astype(fresh.dtype)
        if lacking := fresh.size - drawn.size:
            rest = np.setdiff1d(np.arange(n), drawn)
            weights = None if p is None else np.asarray(p)[rest] / np.asarray(p)[rest].sum()
            drawn = np.append(drawn, self._fresh.choice(rest, lacking, False, weights))
        return drawn.reshape(fresh.shape)

    def _order(self, method: str, n: int) -> np.ndarray:
        return self._arrangement(method, n, self._fresh.permutation(n))

    def choice(
        self,
        a: Any,
        size: Any = None,
        replace: bool = True,
        p: Any = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Any:
        items = np.asarray(a)
        n = items.shape[axis] if items.ndim else a
        chosen = self._fresh.choice(n, size, replace, p, shuffle=shuffle)
        if p is not None and self._supplier.pairing.mapped:
            self._supplier.weights[weights_mark(p)] = np.asarray(p, float)
        if replace or size is None:
            chosen = self._replayed("choice", Law("index", _among(n, p)), chosen)
        elif shuffle or p is not None:
            chosen = self._arrangement("choice", n, np.asarray(chosen), p)
        else:  # The order is then not uniform, as R's is.
            self._unpaired.add("choice(shuffle=False)")
        return items.take(chosen, axis) if items.ndim else chosen

    def permutation(self, x: Any, axis: int = 0) -> Any:
        if isinstance(x, int | np.integer):
            return self._order("permutation", int(x))
        items = np.asarray(x)
        if not items.ndim:
            return self._fresh.permutation(x, axis)  # NumPy's error
        return items.take(self._order("permutation", items.shape[axis]), axis)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        if isinstance(x, np.ndarray):
            x[...] = x.take(self._order("shuffle", x.shape[axis]), axis)
        elif isinstance(x, list) and axis == 0:
            x[:] = [x[i] for i in self._order("shuffle", len(x))]
        else:
            self._unpaired.add("shuffle")
            self._fresh.shuffle(x, axis)

    def permuted(self, x: Any, *, axis: int | None = None, out: Any = None) -> Any:
        items = np.array(x)
        result = self._fresh.permuted(items, axis=axis, out=out)
        lines = items.reshape(1, -1) if axis is None else np.moveaxis(items, axis, -1)
        for at in np.ndindex(lines.shape[:-1]):
            lines[at] = lines[at][self._order("permuted", lines.shape[-1])]
        result[...] = lines.reshape(items.shape) if axis is None else items
        return result

    def multinomial(self, n: Any, pvals: Any, size: Any = None) -> Any:
        counts = self._fresh.multinomial(n, pvals, size)
        p = np.array(pvals, float)
        # R scales its weights, but NumPy gives the last cell whatever the others leave.
        p[..., -1] = np.maximum(1 - p[..., :-1].sum(axis=-1), 0)
        marks = np.apply_along_axis(weights_mark, -1, p)
        drawn = self._vectors("multinomial", Law("multinomial", (n, marks)), counts.shape[:-1])
        for at, vector in zip(np.ndindex(counts.shape[:-1]), drawn, strict=True):
            if vector is not None and vector.size == counts.shape[-1]:
                counts[at] = vector
        return counts

    def multivariate_normal(self, mean: Any, cov: Any, *args: Any, **kwargs: Any) -> Any:
        fresh = self._fresh.multivariate_normal(mean, cov, *args, **kwargs)
        way = self._supplier.pairing.families.get("normal", FamilyPairing()).root
        root = matrix_root(np.asarray(cov, float), way, self._supplier.draw_log.roots)
        if root is None:
            self._unpaired.add("multivariate_normal with a matrix that is no covariance")
            return fresh
        normals = self._fresh.standard_normal(fresh.shape)
        return np.asarray(mean) + self._replayed(MULTIVARIATE, Law("normal"), normals) @ root.T

    def dirichlet(self, alpha: Any, size: Any = None) -> Any:
        fresh = self._fresh.dirichlet(alpha, size)
        if np.min(alpha) < 0.1:  # Every gamma could underflow.
            self._unpaired.add("dirichlet")
            return fresh
        gammas = self.standard_gamma(alpha, fresh.shape)
        return gammas / gammas.sum(axis=-1, keepdims=True)

    def noncentral_f(self, dfnum: Any, dfden: Any, nonc: Any, size: Any = None) -> Any:
        size = np.shape(self._fresh.noncentral_f(dfnum, dfden, nonc, size)) or None
        above = self.noncentral_chisquare(dfnum, nonc, size) / np.asarray(dfnum)
        return above / (self.chisquare(dfden, size) / np.asarray(dfden))


def _method(name: str) -> Callable[..., Any]:
    draw = getattr(Generator, name)
    law = _integers if name == "integers" else partial(law_of_call, name)
    has_counterpart = name not in _WITHOUT_COUNTERPART

    def method(self: ReplayGenerator, *args: Any, **kwargs: Any) -> Any:
        fresh = draw(self._fresh, *args, **kwargs)
        if not has_counterpart:
            self._unpaired.add(name)
            return fresh
        return self._replayed(name, law(*args, **kwargs), fresh)

    return method


for _name in (*BY_METHOD, "integers", *_WITHOUT_COUNTERPART):
    setattr(ReplayGenerator, _name, _method(_name))
