"""How the random effects of a part are arranged, and sums over their sparse design."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from twinsim.fits.algebra import least_squares
from twinsim.fits.formula import Formula
from twinsim.fits.frame import Part


class Group(NamedTuple):
    """A grouping factor. Its values are ordered by effect, and within that by level."""

    place: int  # among the formula's groupings
    effects: slice  # among all effects
    values: slice  # among all values
    levels: int

    @property
    def width(self) -> int:
        return self.effects.stop - self.effects.start

    def of(self, values: np.ndarray) -> np.ndarray:
        """Pick this factor's from all values, as replicates by effects by levels."""
        return values[:, self.values].reshape(len(values), self.width, self.levels)


class Term(NamedTuple):
    names: list[str]
    effects: slice
    group: Group


@dataclass
class Layout:
    terms: list[Term]  # in the formula's order
    groups: list[Group]  # the main one first

    @classmethod
    def of(cls, formula: Formula, part: Part) -> "Layout":
        places = range(len(formula.groupings))
        levels = [int(part.values[f"group {place}"][0].max()) + 1 for place in places]
        names = [names for names, _ in part.random]
        members = [
            [i for i, term in enumerate(formula.random) if term.grouping == place]
            for place in places
        ]
        widths = [sum(len(names[i]) for i in each) for each in members]
        terms, groups, effect, value = {}, [], 0, 0
        for place in sorted(places, key=lambda place: -widths[place] * levels[place]):
            values = slice(value, value + widths[place] * levels[place])
            groups.append(
                Group(place, slice(effect, effect + widths[place]), values, levels[place])
            )
            value = values.stop
            for i in members[place]:
                terms[i] = Term(names[i], slice(effect, effect + len(names[i])), groups[-1])
                effect += len(names[i])
        return cls([terms[i] for i in sorted(terms)], groups)

    @property
    def main(self) -> Group:
        return self.groups[0]

    @property
    def width(self) -> int:
        """The number of effects."""
        return self.groups[-1].effects.stop

    @property
    def size(self) -> int:
        """The number of all effects' values."""
        return self.groups[-1].values.stop

    @property
    def rest(self) -> int:
        """The number of values outside the main grouping factor."""
        return self.size - self.main.values.stop

    @property
    def parameters(self) -> int:
        """The number of variances and covariances."""
        return sum(len(term.names) * (len(term.names) + 1) // 2 for term in self.terms)

    def among_rest(self, group: Group) -> slice:
        """Return where a further grouping factor's values are, if the main one's are left out."""
        first = self.main.values.stop
        return slice(group.values.start - first, group.values.stop - first)

    def standardized(self, part: Part, root: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a design for the effects, and the matrix that makes it from the formula's.

        Under the weights `root` squared, a term's columns become orthogonal, and an average level
        gets an information of 1. So the search is the same whatever the units of a slope.
        """
        count, n = root.shape
        z, change = np.empty((count, self.width, n)), np.zeros((count, self.width, self.width))
        for (_, effects, group), (_, own) in zip(self.terms, part.random, strict=True):
            own_change = least_squares(own * root[:, None], root).change * group.levels**0.5
            z[:, effects], change[:, effects, effects] = own_change @ own, own_change
        return z, change

    def places(self, part: Part) -> np.ndarray:
        """Return which of all values each observation has, for each effect."""
        rows = [
            part.values[f"group {group.place}"] + (group.values.start + effect * group.levels)
            for group in self.groups
            for effect in range(group.width)
        ]
        return np.stack(rows, axis=1).astype(np.intp)

    def cells(self, places: np.ndarray) -> np.ndarray:
        """Return where each observation's pairs of effects belong among the flattened `Blocks`."""
        q, m, rest = self.main.width, self.main.levels, self.rest
        clusters, others = places[:, None, :1], places[:, q:] - q * m
        effects = np.arange(q)[:, None, None]
        cells = np.empty((len(places), self.width, *places.shape[1:]), np.intp)
        cells[:, :q, :q] = (effects * q + effects[:, 0]) * m + clusters
        cells[:, :q, q:] = q * q * m + (effects * rest + others[:, None]) * m + clusters
        cells[:, q:, :q] = cells[:, :q, q:].swapaxes(1, 2)
        cells[:, q:, q:] = q * (q + rest) * m + others[:, :, None] * rest + others[:, None]
        return cells


class Blocks(NamedTuple):
    """The blocks of a symmetric matrix over all values, but for those between two clusters."""

    main: np.ndarray  # replicates by main effects by main effects by clusters
    cross: np.ndarray  # replicates by main effects by other values by clusters
    rest: np.ndarray  # replicates by other values by other values


@dataclass
class Pattern:
    """Moves between the observations and the effects' values, by the layout's places and cells."""

    layout: Layout
    places: np.ndarray
    cells: np.ndarray

    @cached_property
    def _flat_places(self) -> np.ndarray:
        return self.places + np.arange(len(self.places))[:, None, None] * self.layout.size

    @cached_property
    def _cell_count(self) -> int:
        main, rest = self.layout.main, self.layout.rest
        return main.values.stop * (main.width + rest) + rest * rest

    @cached_property
    def _flat_cells(self) -> np.ndarray:
        return self.cells + np.arange(len(self.cells))[:, None, None, None] * self._cell_count

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Give each observation its value of each effect."""
        return values.take(self._flat_places)

    def collect(self, terms: np.ndarray) -> np.ndarray:
        """Sum the observations' terms for each value. This is the transpose of `spread`."""
        count, size = len(terms), self.layout.size
        return np.bincount(self._flat_places.ravel(), terms.ravel(), count * size).reshape(
            count, -1
        )

    def products(self, left: np.ndarray, right: np.ndarray) -> Blocks:
        """Return the cross-product of a design, of which one side may carry weights."""
        count, terms = len(left), left[:, :, None] * right[:, None]
        sums = np.bincount(self._flat_cells.ravel(), terms.ravel(), count * self._cell_count)
        q, m, rest = self.layout.main.width, self.layout.main.levels, self.layout.rest
        table, first, second = sums.reshape(count, -1), q * q * m, q * (q + rest) * m
        return Blocks(
            table[:, :first].reshape(count, q, q, m),
            table[:, first:second].reshape(count, q, rest, m) / 2,  # Both triangles went into it.
            table[:, second:].reshape(count, rest, rest),
        )

    def entries(self, blocks: Blocks) -> np.ndarray:
        """Give each observation the entries of a matrix for its own pairs of values."""
        table = np.concatenate([each.reshape(len(each), -1) for each in blocks], axis=1)
        return table.take(self._flat_cells)
