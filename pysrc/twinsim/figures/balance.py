"""Choosing a few scenarios in which no grid value is favoured.

Every k-th scenario can fall on the same value of a column each time, or tie two columns together.
"""

import numpy as np
import pandas as pd

from twinsim.spacing import spread

_MOST_REFINED = 24  # With more, the first choice is as good as a reader can tell.
_STARTS = 12


def balanced(ranks: pd.DataFrame, limit: int, required: int | None = None) -> list[int]:
    """Return the index of at most `limit` rows, in order, among them `required` if it is given.

    Each value of each column comes about equally often, and so, as far as that allows, does each
    pair of values. Of a column with more values than `limit`, evenly spaced ones are preferred.
    """
    limit = max(limit, 1)
    if len(ranks) <= limit:
        return list(ranks.index)
    # A fixed shuffle breaks ties. In the grid's own order, they would all fall on its diagonal.
    ranks = ranks.iloc[np.random.default_rng(0).permutation(len(ranks))]
    chooser = _Chooser(ranks.to_numpy(), limit)
    fixed = [] if required is None else np.flatnonzero(ranks.index == required).tolist()
    choices = [chooser.filled(fixed)]
    if limit <= _MOST_REFINED:
        others = [row for row in range(len(ranks)) if row not in fixed]
        for start in np.array_split(others[: _STARTS * limit], _STARTS):
            rows = chooser.filled([*fixed, *start][:limit])
            choices.append(chooser.refined(rows, len(fixed)))
    return sorted(ranks.index[min(choices, key=chooser.imbalance)])


class _Chooser:
    """Picks rows that share few values with each other. Rows are given by position."""

    def __init__(self, ranks: np.ndarray, limit: int) -> None:
        self._columns = np.ascontiguousarray(ranks.T)
        self._limit = limit
        self._unwanted = np.zeros(len(ranks))  # how many of its values are not evenly spaced ones
        for column in self._columns:
            self._unwanted += ~np.isin(column, spread(np.unique(column), limit))

    def filled(self, rows: list[int]) -> list[int]:
        """Add rows up to the limit, each with the values that have been used least so far."""
        rows = list(rows)
        shared = sum(map(self._shared_with, rows), self._unwanted / 2)
        shared[rows] = np.inf
        while len(rows) < self._limit:
            rows.append(int(shared.argmin()))
            shared += self._shared_with(rows[-1])
            shared[rows[-1]] = np.inf
        return rows

    def refined(self, rows: list[int], fixed: int) -> list[int]:
        """Exchange each row but the first `fixed` for the one that is least like the others."""
        likeness = [3.0 ** self._shared_with(row) for row in rows]
        total = sum(likeness, self._unwanted)
        for place in [*range(fixed, len(rows))] * 3:
            total -= likeness[place]
            cost = total.copy()
            cost[rows[:place] + rows[place + 1 :]] = np.inf
            rows[place] = int(cost.argmin())
            likeness[place] = 3.0 ** self._shared_with(rows[place])
            total += likeness[place]
        return rows

    def imbalance(self, rows: list[int]) -> tuple[float, ...]:
        """Measure how unevenly the rows use single values, spaced values, and pairs of values."""
        chosen = self._columns[:, rows]
        shared = (chosen[:, :, None] == chosen[:, None, :]).sum(axis=0)
        return shared.sum(), self._unwanted[rows].sum(), np.square(shared).sum()

    def _shared_with(self, row: int) -> np.ndarray:
        """Count, for every row, the columns in which it has the same value as this one."""
        return np.asarray((self._columns == self._columns[:, [row]]).sum(axis=0))
