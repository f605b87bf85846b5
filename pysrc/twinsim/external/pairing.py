"""Which rows of a user's table come from the same replicate."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from twinsim.tables.table import InputTable


class Partners(NamedTuple):
    """`ids` number each row's replicate within its scenario. None leaves only the rows' order."""

    ids: np.ndarray | None
    note: str

    def match(self, rows: np.ndarray, reference: np.ndarray) -> np.ndarray | None:
        """Find each row's partner in `reference`, or -1. Return None if there is no telling."""
        if self.ids is None:
            return reference if len(rows) == len(reference) else None
        reference = reference[np.argsort(self.ids[reference])]
        at = np.searchsorted(self.ids[reference], self.ids[rows]).clip(max=len(reference) - 1)
        return np.where(self.ids[reference[at]] == self.ids[rows], reference[at], -1)


def by_column(table: InputTable, name: str, cell: np.ndarray) -> Partners:
    """Pair by the column that the user named. `cell` numbers each scenario's methods."""
    ids = table.codes(name)
    table.refuse(name, ids < 0, "but every row needs its replicate")
    table.refuse(
        name,
        _repeats(cell, ids),
        "as in an earlier row of the same scenario and method. Remove the repeat, or add the "
        "column that tells the two apart to `by`",
    )
    return Partners(ids, f"paired by {name}")


def by_evidence(
    table: InputTable, used: Collection[str], scenario: np.ndarray, cell: np.ndarray
) -> Partners | None:
    """Pair by the column that identifies replicates, else by order; None if columns conflict.

    Such a column repeats no value within a method, and shares many of them between methods.
    """
    names = table.data.column_names
    found = {}
    for name in names:
        if name not in used and names.count(name) == 1 and _could_be_ids(table, name):
            ids = table.codes(name)
            # With two complete methods, half of the rows repeat a replicate of their scenario.
            is_shared = ids.min() >= 0 and _repeats(scenario, ids).mean() >= 0.25
            if is_shared and not _repeats(cell, ids).any():
                found[name] = ids
    if not found:
        return Partners(None, "paired by row order, as no column identifies the replicates")
    name, *others = found
    if not all(_pair_alike(scenario, found[name], found[other]) for other in others):
        return None
    return Partners(found[name], f"paired by {name or 'the row names'}")


def _pair_alike(scenario: np.ndarray, first: np.ndarray, second: np.ndarray) -> bool:
    """Tell whether two columns group the rows alike: each alone as both together do."""
    together = _repeats(scenario, first, second)
    return all((together == _repeats(scenario, alone)).all() for alone in (first, second))


def _could_be_ids(table: InputTable, name: str) -> bool:
    """Rule out measurements from a few rows, to spare numbering a million distinct ones."""
    for value in table.data[name][:20].to_pylist():
        try:
            if not float(str(value).replace(",", ".")).is_integer():
                return False
        except ValueError:
            if not isinstance(value, str):
                return False
    return True


def _repeats(*codes: np.ndarray) -> np.ndarray:
    """Mark each row that has the codes of an earlier one."""
    order, starts = runs(codes)
    repeated = np.ones(len(order), bool)
    repeated[order[starts]] = False
    return repeated


def runs(codes: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows in a stable order of their codes, and where each run of them starts."""
    # NumPy sorts narrow integers by radix, in linear time.
    order = np.lexsort([c.astype(np.min_scalar_type(c.max())) for c in reversed(codes)])
    changed = np.any([np.diff(c[order], prepend=-1) != 0 for c in codes], axis=0)
    return order, np.flatnonzero(changed)
