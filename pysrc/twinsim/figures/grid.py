"""A study's scenarios by number, and the grid columns that tell them apart."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from twinsim.figures.labels import Labels
from twinsim.figures.rows import map_distinct
from twinsim.figures.words import spelled
from twinsim.results.schema import About


class _Column(NamedTuple):
    levels: list[Any]
    ranks: np.ndarray
    is_numeric: bool


class Grid:
    """The scenarios that a summary holds, numbered from 0 in its order.

    Attributes:
        scenarios: The grid values. The index is the scenario's number.
        factors: The grid columns that take more than one value.
    """

    def __init__(self, summary: pd.DataFrame, about: About, labels: Labels) -> None:
        self._about = about
        self._labels = labels
        keys = pd.Index(map_distinct(summary, about.grid, _key))
        is_first = ~keys.duplicated()
        self.scenarios = summary.loc[is_first, about.grid].reset_index(drop=True)
        self._columns = {name: _factorized(self.scenarios[name]) for name in about.grid}
        self.factors = [name for name in about.grid if len(self.levels(name)) > 1]

        # Parquet holds a column of mixed types, such as [0.5, auto], as text. A scenario of the
        # replicates must be found under that spelling too.
        mixed = [name for name in about.grid if self.scenarios[name].dtype == object]
        as_stored = self.scenarios.astype(dict.fromkeys(mixed, str))
        stored_keys = map_distinct(as_stored, about.grid, _key)
        self._number_of_key = {key: number for number, key in enumerate(stored_keys)}
        self._number_of_key |= {key: number for number, key in enumerate(keys[is_first])}

    def numbers(self, frame: pd.DataFrame) -> np.ndarray:
        """Return the number of each row's scenario, or -1 if the summary lacks it."""

        def number(row: dict[str, Any]) -> int:
            return self._number_of_key.get(_key(row), -1)

        return map_distinct(frame, self._about.grid, number).astype(int)

    def levels(self, name: str) -> list[Any]:
        """Return a grid column's values: numbers in rising order, and others in the config's."""
        return self._columns[name].levels

    def ranks(self, name: str) -> np.ndarray:
        """Return, for each scenario, the position of its value among the column's `levels`."""
        return self._columns[name].ranks

    def rank_table(self, names: Sequence[str]) -> pd.DataFrame:
        """Return the `ranks` of several grid columns, with a row for each scenario."""
        return pd.DataFrame({name: self.ranks(name) for name in names})

    def is_numeric(self, name: str) -> bool:
        """Return whether a grid column holds only finite numbers."""
        return self._columns[name].is_numeric

    def factors_besides(self, name: str) -> list[str]:
        return [other for other in self.factors if other != name]

    @cached_property
    def axis(self) -> str:
        """The factor to plot along: by default the one with most values, numbers before text."""
        if self._about.x in self.factors:
            return self._about.x
        free = [name for name in self.factors if name not in self._about.facet] or self.factors
        return max(free, key=lambda name: len(self.levels(name)) + self.is_numeric(name))

    def describe(self, names: Sequence[str] | None = None, separator: str = ", ") -> pd.Series:
        """Return text such as "n = 5, k = 2" for each scenario, by default of all the factors."""
        columns = list(self.factors if names is None else names)
        settings = partial(self._labels.settings, separator=separator)
        return pd.Series(map_distinct(self.scenarios, columns, settings))


def _factorized(column: pd.Series) -> _Column:
    is_numeric = column.dtype.kind in "iuf" and bool(np.isfinite(column).all())
    ranks, levels = pd.factorize(column, sort=is_numeric, use_na_sentinel=False)
    return _Column(levels.tolist(), ranks, is_numeric)


def _key(row: dict[str, Any]) -> str:
    # The key is text, as one table may hold as 5.0, or as a category, what another holds as 5.
    return "\x1f".join(map(spelled, row.values()))
