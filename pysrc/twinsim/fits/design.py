"""R's model matrix: which columns a formula's terms give, in which order and under which names."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from twinsim.fits.algebra import orthonormal_powers
from twinsim.fits.formula import Formula


class Variable(NamedTuple):
    """The complete rows of replicates in which a factor has the same levels."""

    columns: list[np.ndarray]  # one, unless it is a matrix
    levels: dict[int, str]  # by their codes; none for numbers
    ordered: bool = False


def model_matrix(
    formula: Formula, variables: Sequence[Variable], shape: tuple[int, int], constant: bool = True
) -> tuple[list[str], np.ndarray]:
    """Without `constant`, factors are coded as beside an intercept, which is then left out."""
    factors = tuple(bool(variable.levels) for variable in variables)
    columns: list[tuple[str, list[np.ndarray]]] = []
    if formula.intercept and constant:
        columns.append(("(Intercept)", []))
    for term in _codings(formula, factors, formula.intercept or not constant):
        coded = [_coded(formula.variables[i].name, variables[i], full) for i, full in term]
        # The first variable's columns change fastest.
        for backwards in product(*reversed(coded)):
            names, values = zip(*reversed(backwards), strict=True)
            columns.append((":".join(names), list(values)))
    x = np.ones((shape[0], len(columns), shape[1]))
    for j, (_, parts) in enumerate(columns):
        for part in parts:
            x[:, j] *= part
    return [name for name, _ in columns], x


@lru_cache(maxsize=256)
def _codings(
    formula: Formula, factors: tuple[bool, ...], intercept: bool
) -> list[list[tuple[int, bool]]]:
    """For each variable of each term, whether it gets a column for every level.

    It does unless the rest of the term lies within an earlier term. With no intercept, the first
    factor does in any case.
    """
    codings, owed = [], not intercept
    for position, term in enumerate(formula.terms):
        earlier = [(), *formula.terms[:position]]
        coding = []
        for i in term:
            full = not any(set(term) - {i} <= set(other) for other in earlier)
            if owed and factors[i]:
                full, owed = True, False
            coding.append((i, full))
        codings.append(coding)
    return codings


def _coded(name: str, variable: Variable, full: bool) -> list[tuple[str, np.ndarray]]:
    values, levels = variable.columns[0], variable.levels
    if len(variable.columns) > 1:
        return [(f"{name}{k}", column) for k, column in enumerate(variable.columns, 1)]
    if not levels:
        return [(name, values)]
    if full or not variable.ordered:
        return [(name + level, values == code) for code, level in levels.items()][not full :]
    [contrasts], _ = orthonormal_powers(np.arange(len(levels), dtype=float)[None], len(levels) - 1)
    positions = np.searchsorted(list(levels), values)
    suffixes = [".L", ".Q", ".C", *(f"^{k}" for k in range(4, len(levels)))]
    return [(name + end, row[positions]) for end, row in zip(suffixes, contrasts, strict=False)]
