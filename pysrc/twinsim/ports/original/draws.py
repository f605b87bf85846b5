"""R's draws in one call of a routine, standardized and sorted into families of laws."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from twinsim.compare.noise import nudged
from twinsim.ports.samplers import SAMPLERS, Law, r_function

_WEIGHTED = ("sample", "arrangement", "rmultinom")
_MOST_WEIGHTS = 20  # distinct vectors of them that a log keeps

# SciPy draws from these laws by inverting a uniform.
AS_UNIFORM: dict[str, Callable[..., np.ndarray]] = {
    "Cauchy": lambda x: np.arctan2(1, -x) / np.pi,
    "Weibull": lambda x, shape: -np.expm1(-(x**shape)),
}


def weights_mark(weights: Any) -> float:
    """One number that stands for a vector of probabilities; if all are equal, minus their count."""
    weights = np.asarray(weights, float)
    if np.ptp(weights) <= 1e-12 * weights.max():
        return -weights.size
    return float(weights @ (2 + np.sin(np.arange(1, weights.size + 1))) / weights.sum())


@dataclass
class Draws:
    """What one sampler drew. `order`, `sites` and `sizes` have an element per call of it.

    A draw that is a whole vector, such as a permutation, is held as its place in `vectors`.
    """

    sampler: str
    law: Law
    values: np.ndarray
    order: np.ndarray
    sites: np.ndarray
    sizes: np.ndarray

    @property
    def r_name(self) -> str:
        return r_function(self.sampler)

    def as_uniform(self) -> "Draws":
        values = AS_UNIFORM[self.law.family](self.values, *self.law.shapes)
        return Draws(self.sampler, Law("uniform"), values, self.order, self.sites, self.sizes)


@dataclass
class DrawLog:
    draws: list[Draws] = field(default_factory=list)
    vectors: list[np.ndarray] = field(default_factory=list)
    unrecorded: bool = False  # R also drew by other means, such as compiled code.
    repeated: bool = False  # R reset its seed, so the draws are not independent.
    too_long: bool = False
    # For each matrix whose eigenvectors R took just before it drew normals: that matrix, the
    # vectors scaled by the roots of their values, and the vectors themselves.
    roots: list[tuple[np.ndarray, ...]] = field(default_factory=list)
    weights: dict[float, np.ndarray] = field(default_factory=dict)  # of `sample`, by their mark
    seeds: list[int] = field(default_factory=list)  # the first few that R's generator was given

    @classmethod
    def of(cls, reply: dict[str, Any]) -> "DrawLog":
        draw_log = cls([], [], reply["unrecorded"], reply["repeated"], reply["too_long"])
        draw_log.seeds = [int(seed) for seed in reply["seeds"]]
        draw_log.roots = [
            tuple(np.array(x, float, ndmin=2) for x in each) for each in reply["roots"]
        ]
        with np.errstate(all="ignore"):
            for sampler, calls in (reply["samplers"] or {}).items():
                draws = _standardized(sampler, calls, draw_log)
                if draws.values.size:
                    draw_log.draws.append(draws)
        return draw_log

    def nudged(self, turn: int) -> "DrawLog":
        """With the continuous draws moved in their last bits."""
        moved = [
            replace(x, values=nudged(x.values, turn)) if (x.values % 1 > 0).any() else x
            for x in self.draws
        ]
        return replace(self, draws=moved)

    @property
    def random(self) -> bool:
        return bool(self.draws) or self.unrecorded or self.too_long

    @property
    def size(self) -> int:
        return sum(draws.values.size for draws in self.draws)

    @property
    def calls(self) -> int:
        return sum(int(np.count_nonzero(draws.sizes)) for draws in self.draws)

    def family(self, name: str, inverted: frozenset[str] = frozenset()) -> list[Draws]:
        """The draws of one family, where those of the `inverted` families count as uniform."""
        return [
            draws.as_uniform() if draws.law.family in inverted else draws
            for draws in self.draws
            if name == ("uniform" if draws.law.family in inverted else draws.law.family)
        ]


def _standardized(sampler: str, calls: dict[str, Any], draw_log: DrawLog) -> Draws:
    values, sizes = map(np.atleast_1d, calls["draws"])
    given = [tuple(map(np.atleast_1d, parameter)) for parameter in calls["parameters"]]
    if sampler == "arrangement":
        whole = [part - 1 for part in _parts(values, sizes) if part.size]
        sizes = np.minimum(sizes, 1)
    elif sampler == "rmultinom":
        cells = given[1][1]
        parts = zip(_parts(values, sizes), cells, strict=True)
        whole = [row for part, k in parts for row in part.reshape(-1, k)]
        sizes = sizes // cells
    if sampler in _WEIGHTED:
        marks = -given[0][0]
        if given[1][0].size:
            pairs = zip(_parts(*given[1]), marks, strict=True)
            marks = np.array([weights_mark(p) if p.size else equal for p, equal in pairs], float)
            if sampler == "sample" and len(set(marks.tolist())) <= _MOST_WEIGHTS:
                draw_log.weights |= dict(zip(marks.tolist(), _parts(*given[1]), strict=True))
        given[1] = marks, np.ones(sizes.size, int)
    law = SAMPLERS[sampler].law(*(_recycled(x[0], x[1], sizes) for x in given))
    if sampler in ("arrangement", "rmultinom"):
        values = len(draw_log.vectors) + np.arange(len(whole), dtype=float)
        draw_log.vectors += whole
    # A draw with no standard form, as when sd = 0, becomes NaN.
    values = ((np.log(values) if sampler == "rlnorm" else values) - law.location) / law.scale
    values[np.isinf(values)] = np.nan
    order, sites = np.atleast_1d(calls["order"], calls["sites"])
    return Draws(sampler, law, values, order, sites, sizes)


def _parts(values: np.ndarray, lengths: np.ndarray) -> Iterator[np.ndarray]:
    ends = np.cumsum(lengths).tolist()
    return (values[start:end] for start, end in zip([0, *ends], ends, strict=False))


def _recycled(values: np.ndarray, lengths: np.ndarray, sizes: np.ndarray) -> Any:
    """A parameter for each draw, as R recycles it within each call; one number if all agree."""
    if not values.size or (values == values[0]).all():
        return values[0] if values.size else np.float64("nan")
    if (lengths == 1).all():
        return np.repeat(values, sizes)
    within = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    starts = np.repeat(np.cumsum(lengths) - lengths, sizes)
    return values.take(starts + within % np.repeat(np.maximum(lengths, 1), sizes), mode="clip")
