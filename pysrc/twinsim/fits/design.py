"""R's model matrix: which columns a formula's terms give, in which order and under which names."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from twinsim.fits.algebra import orthonormal_polynomials
from twinsim.fits.columns import Variable
from twinsim.fits.formula import Formula


def model_matrix(
    formula: Formula, variables: Sequence[Variable], shape: tuple[int, int]
) -> tuple[list[str], np.ndarray]:
    """Of replicates in which each factor has the same `known` levels.

    In a Cox model, factors are coded as beside an intercept, which is then left out.
    """
    columns: list[tuple[str, list[np.ndarray]]] = []
    if formula.intercept and not formula.is_cox:
        columns.append(("(Intercept)", []))
    for term in _codings(formula, variables):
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


def _codings(formula: Formula, variables: Sequence[Variable]) -> Iterator[list[tuple[int, bool]]]:
    """For each variable of each term, whether it gets a column for every level.

    It does unless the rest of the term lies within an earlier term. With no intercept, the first
    factor does in any case.
    """
    owed = not (formula.intercept or formula.is_cox)
    for position, term in enumerate(formula.terms):
        earlier = [(), *formula.terms[:position]]
        coding = []
        for i in term:
            full = not any(set(term) - {i} <= set(other) for other in earlier)
            if owed and variables[i][0].known is not None:
                full, owed = True, False
            coding.append((i, full))
        yield coding


def _coded(name: str, variable: Variable, full: bool) -> list[tuple[str, np.ndarray]]:
    if len(variable) > 1:
        return [(f"{name}{k}", column.values) for k, column in enumerate(variable, 1)]
    [(values, kind, labels, known, _)] = variable
    if known is None:
        return [(name, values)]
    levels = {code: labels[code] for code in known[0].nonzero()[0].tolist()}
    if full or kind != "ordered":
        return [(name + level, values == code) for code, level in levels.items()][not full :]
    scores = np.arange(len(levels), dtype=float)
    [contrasts], _ = orthonormal_polynomials(scores[None], len(levels) - 1)
    positions = np.searchsorted(list(levels), values)
    suffixes = [".L", ".Q", ".C", *(f"^{k}" for k in range(4, len(levels)))]
    return [(name + end, row[positions]) for end, row in zip(suffixes, contrasts, strict=False)]
