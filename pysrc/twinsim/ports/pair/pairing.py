"""Handing out recorded draws under a pairing, each at most once.

Which draw a request gets is fixed by the pairing and by the requests before it, never by the
values drawn or by how many R needed. So Python sees independent draws of the laws it asks for,
whether or not the pairing is the right one.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from twinsim.ports.original.draws import DrawLog, Draws
from twinsim.ports.pair.quantiles import QuantileMap
from twinsim.ports.pair.roots import ROOTS
from twinsim.ports.samplers import Law

REST = -1  # The pool of every call site that a pairing does not name.


class Transpose(NamedTuple):
    """Read a pool that R wrote as `rows` x `columns` blocks of `block` draws down its columns."""

    rows: int
    columns: int
    block: int

    def __call__(self, places: np.ndarray) -> np.ndarray:
        blocks, within = np.divmod(places, self.block)
        column, row = np.divmod(blocks, self.rows)
        moved = (row * self.columns + column) * self.block + within
        return np.where(column < self.columns, moved, places)


@dataclass(frozen=True)
class FamilyPairing:
    """How the draws of one family pair. By default: in call order, filled by rows."""

    r_pools: Mapping[int, int] = field(default_factory=dict)  # by R's call site
    python_pools: Mapping[int, int] = field(default_factory=dict)  # by Python's call site
    axes: Mapping[int, tuple[int, ...]] = field(default_factory=dict)  # by site; slowest first
    transposes: Mapping[int, Transpose] = field(default_factory=dict)  # by pool
    root: str = ROOTS[0]  # of a covariance matrix, by which normals are made multivariate


@dataclass(frozen=True)
class Pairing:
    families: Mapping[str, FamilyPairing] = field(default_factory=dict)
    inverted: frozenset[str] = frozenset()  # R's families that Python draws by way of uniforms
    mapped: frozenset[str] = frozenset()  # those whose shapes differ, and that pair by quantile

    @property
    def by_site(self) -> bool:
        return any(part.r_pools for part in self.families.values())

    def describe(self) -> str:
        order = "by call site" if self.by_site else "in call order"
        turned = any(part.axes or part.transposes for part in self.families.values())
        return f"{order}, filled by {'columns' if turned else 'rows'}"


class Pool:
    """Draws of one family in R's order, in one queue for each value of the shape parameters."""

    def __init__(self, values: np.ndarray, shapes: list[Any], turn: Transpose | None) -> None:
        self.turn = turn
        self.levels = [_levels(shape) for shape in shapes]
        codes = self._codes(shapes)
        if np.ndim(codes):
            order = np.argsort(codes, kind="stable")
            self.codes, self.starts, self.sizes = np.unique(
                codes[order], return_index=True, return_counts=True
            )
            values = values[order]
        else:
            self.codes, self.starts, self.sizes = np.array([[codes], [0], [values.size]])
        self.values = values
        self.taken = np.zeros_like(self.sizes)
        self._known: dict[tuple[Any, ...], int] = {}

    def _codes(self, shapes: Any) -> Any:
        """A number for each combination of R's shape parameters; -1 for any other."""
        codes, known = 0, True
        for levels, shape in zip(self.levels, shapes, strict=True):
            nearest = np.searchsorted(levels[:-1] / 2 + levels[1:] / 2, shape)
            level = levels[nearest]
            near = (abs(shape - level) <= 1e-9 * abs(level)) & np.isfinite(level)
            known = known & ((shape == level) | near)
            codes = codes * levels.size + nearest
        return np.where(known, codes, -1)

    def _queues(self, shapes: Any) -> Any:
        codes = self._codes(shapes)
        queues = np.minimum(np.searchsorted(self.codes, codes), self.codes.size - 1)
        return np.where((codes >= 0) & (self.codes[queues] == codes), queues, -1)

    def take(self, count: int, shapes: tuple[Any, ...]) -> tuple[np.ndarray, int]:
        """The next `count` draws, with NaN for each that is lacking, and how many were found."""
        if any(isinstance(shape, np.ndarray) for shape in shapes):
            queues = self._queues(shapes)
            places = self.taken[queues] + _occurrence(queues)
            self.taken += np.bincount(queues + 1, minlength=self.taken.size + 1)[1:]
        else:
            if (queues := self._known.get(shapes)) is None:
                queues = self._known[shapes] = int(self._queues(shapes))
            if queues < 0:
                return np.full(count, np.nan), 0
            first = int(self.taken[queues])
            self.taken[queues] = first + count
            if self.turn is None and first + count <= self.sizes[queues]:
                first += self.starts[queues]
                return self.values[first : first + count], count
            places = np.arange(first, first + count)
        places = self.turn(places) if self.turn else places
        found = (queues >= 0) & (places < self.sizes[queues])
        values = self.values.take(self.starts[queues] + places, mode="clip")
        return np.where(found, values, np.nan), int(found.sum())


def _levels(shape: Any) -> np.ndarray:
    """The distinct values of a parameter, of which those a rounding error apart count as one."""
    if not np.ndim(shape):
        return np.array([shape])
    values = np.unique(shape)
    return values[np.append(True, ~np.isclose(values[:-1], values[1:], rtol=1e-12, atol=0))]


def _occurrence(labels: np.ndarray) -> np.ndarray:
    """For each element, how many before it have its label."""
    order = np.argsort(labels, kind="stable")
    ordered, counts = labels[order], np.empty_like(order)
    counts[order] = np.arange(order.size) - np.searchsorted(ordered, ordered)
    return counts


class MappedPool:
    """Draws of one family in R's order, whatever their shapes, each moved to the law asked for."""

    def __init__(
        self, values: np.ndarray, shapes: list[Any], turn: Transpose | None, to_law: QuantileMap
    ) -> None:
        self._places = Pool(np.arange(values.size, dtype=float), [], turn)
        self._values, self._to_law = values, to_law
        self._shapes = [np.broadcast_to(shape, values.shape) for shape in shapes]

    def take(self, count: int, shapes: tuple[Any, ...]) -> tuple[np.ndarray, int]:
        places, found = self._places.take(count, ())
        known, values = places == places, np.full(count, np.nan)
        at = places[known].astype(int)
        wanted = [np.broadcast_to(shape, count)[known] for shape in shapes]
        values[known] = self._to_law(self._values[at], [x[at] for x in self._shapes], wanted)
        return values, found


def _pool(
    draws: list[Draws], pairing: FamilyPairing, name: int, to_law: QuantileMap | None
) -> Pool | MappedPool | None:
    sizes, order, sites = (
        np.concatenate([getattr(part, key) for part in draws] or [np.zeros(0, int)])
        for key in ("sizes", "order", "sites")
    )
    chosen = np.array([pairing.r_pools.get(site, REST) == name for site in sites.tolist()], bool)
    if not sizes[chosen].any():
        return None
    places: Any = slice(None)
    if len(draws) > 1 or not chosen.all():
        calls = np.flatnonzero(chosen)[np.argsort(order[chosen])]
        starts, lengths = (np.cumsum(sizes) - sizes)[calls], sizes[calls]
        shifts = np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
        places = np.arange(lengths.sum()) + shifts

    def joined(parts: Any) -> Any:
        if len(parts) == 1:
            return parts[0][places] if np.ndim(parts[0]) else parts[0]
        pairs = zip(parts, draws, strict=True)
        return np.concatenate([np.broadcast_to(x, of.values.shape) for x, of in pairs])[places]

    shapes = [joined(parts) for parts in zip(*(part.law.shapes for part in draws), strict=True)]
    values, turn = joined([part.values for part in draws]), pairing.transposes.get(name)
    return MappedPool(values, shapes, turn, to_law) if to_law else Pool(values, shapes, turn)


@dataclass
class CallSite:
    """What one place in the Python code asked for. `law` and `shape` are of its first request."""

    method: str
    law: Law
    shape: tuple[int, ...]
    requests: int = 0
    asked: int = 0
    found: int = 0
    mapped: int = 0  # made from R's draws of another law


class Supplier:
    """Serves one call of the port. The sites in `withheld` use up their draws but get none."""

    def __init__(
        self,
        draw_log: DrawLog,
        pairing: Pairing,
        withheld: frozenset[int] = frozenset(),
        seed: int = 0,
    ) -> None:
        self.draw_log, self.pairing, self.withheld = draw_log, pairing, withheld
        self.sites: dict[int, CallSite] = {}
        self.weights = dict(draw_log.weights)  # The port's are added as it gives them.
        self._seed = seed
        self._routes: dict[int, tuple[Pool | MappedPool | None, tuple[int, ...]]] = {}
        self._pools: dict[tuple[str, int], Pool | MappedPool | None] = {}

    def supply(self, site: int, method: str, law: Law, shape: tuple[int, ...]) -> np.ndarray | None:
        """Standard draws in the given shape, with NaN where Python must draw afresh."""
        if site not in self.sites:
            self.sites[site] = CallSite(method, law, shape)
            self._routes[site] = self._route(site, law.family)
        log, (pool, axes), count = self.sites[site], self._routes[site], math.prod(shape)
        log.requests += count > 0
        log.asked += count
        if pool is None or not count:
            return None
        if len(axes) != len(shape):
            axes = tuple(range(len(shape)))
        shapes = tuple(
            float(x)
            if isinstance(x, int | float) or not np.ndim(x)
            else np.broadcast_to(np.asarray(x, float), shape).transpose(axes).ravel()
            for x in law.shapes
        )
        values, found = pool.take(count, shapes)
        if isinstance(pool, MappedPool):
            log.mapped += found
        else:
            log.found += found
        if site in self.withheld or not found:
            return None
        if len(shape) < 2:
            return values.reshape(shape)
        return values.reshape([shape[axis] for axis in axes]).transpose(np.argsort(axes))

    def _route(self, site: int, family: str) -> tuple[Pool | MappedPool | None, tuple[int, ...]]:
        pairing = self.pairing.families.get(family, FamilyPairing())
        name = pairing.python_pools.get(site, REST)
        if (family, name) not in self._pools:
            draws = self.draw_log.family(family, self.pairing.inverted)
            seed = [self._seed, len(self._pools)]
            to_law = (
                QuantileMap(family, self.weights, seed) if family in self.pairing.mapped else None
            )
            self._pools[family, name] = _pool(draws, pairing, name, to_law)
        return self._pools[family, name], pairing.axes.get(site, ())
