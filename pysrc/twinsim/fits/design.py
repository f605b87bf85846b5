"""R's model matrix: which columns a formula's terms give, in which order and under which names."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from twinsim.fits.algebra import orthonormal_polynomials
from twinsim.fits.columns import Variable
from twinsim.fits.formula import Formula


class _Coded(NamedTuple):
    """One of the columns that a variable gives."""

    name: str
    values: np.ndarray


def model_matrix(
    formula: Formula, variables: Sequence[Variable], shape: tuple[int, int]
) -> tuple[list[str], np.ndarray]:
    """Return the coefficients' names, and the matrix as replicates by columns by observations.

    Each factor must have the same `known` levels in all replicates. In a Cox model, factors are
    coded as beside an intercept, which is then left out.
    """
    products = _products(formula, dict(enumerate(variables)))
    x = np.ones((shape[0], len(products), shape[1]))
    for j, parts in enumerate(products):
        for part in parts:
            x[:, j] *= part.values
    return list(map(_name, products)), x


def design_columns(
    formula: Formula, variables: Mapping[int, Variable]
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the model matrix a column at a time, from the variables that are in some term."""
    for parts in _products(formula, variables):
        yield _name(parts), math.prod((part.values for part in parts), start=np.ones((1, 1)))


def _products(formula: Formula, variables: Mapping[int, Variable]) -> list[tuple[_Coded, ...]]:
    """List the coded columns whose product is each column. The intercept is that of none."""
    products: list[tuple[_Coded, ...]] = []
    if formula.intercept and not formula.is_cox:
        products.append(())
    for term in _codings(formula, variables):
        coded = [_coded(formula.variables[i].name, variables[i], full) for i, full in term]
        # In R, the first variable's columns change fastest.
        products += [backwards[::-1] for backwards in product(*reversed(coded))]
    return products


def _name(parts: tuple[_Coded, ...]) -> str:
    return ":".join(part.name for part in parts) or "(Intercept)"


def random_matrices(
    formula: Formula, variables: Sequence[Variable], shape: tuple[int, int]
) -> list[tuple[list[str], np.ndarray]]:
    """Return what `model_matrix` gives for the effects of each random term."""
    by_name = dict(zip((each.name for each in formula.variables), variables, strict=True))
    return [
        model_matrix(effects, [by_name[each.name] for each in effects.variables], shape)
        for effects, _ in formula.random
    ]


def _codings(
    formula: Formula, variables: Mapping[int, Variable]
) -> Iterator[list[tuple[int, bool]]]:
    """For each variable of each term, tell whether it gets a column for every level.

    It does unless the rest of the term lies within an earlier term. With no intercept, the first
    factor does in any case.
    """
    lacks_constant = not (formula.intercept or formula.is_cox)
    for position, term in enumerate(formula.terms):
        earlier = [(), *formula.terms[:position]]
        coding = []
        for i in term:
            full = not any(set(term) - {i} <= set(other) for other in earlier)
            has_levels = variables[i][0].known is not None
            if lacks_constant and has_levels:
                full, lacks_constant = True, False
            coding.append((i, full))
        yield coding


def _coded(name: str, variable: Variable, full: bool) -> list[_Coded]:
    if len(variable) > 1:
        return [_Coded(f"{name}{k}", column.values) for k, column in enumerate(variable, 1)]
    [column] = variable
    if column.known is None:
        return [_Coded(name, column.values)]
    codes = np.flatnonzero(column.known[0]).tolist()
    if column.kind == "ordered" and not full:
        return _polynomial_contrasts(name, np.searchsorted(codes, column.values), len(codes))
    if not full:
        codes = codes[1:]  # The first level is the baseline.
    return [_Coded(name + column.levels[code], column.values == code) for code in codes]


def _polynomial_contrasts(name: str, positions: np.ndarray, levels: int) -> list[_Coded]:
    scores = np.arange(levels, dtype=float)
    [contrasts], _ = orthonormal_polynomials(scores[None], levels - 1)
    suffixes = {1: ".L", 2: ".Q", 3: ".C"}
    return [
        _Coded(name + suffixes.get(degree, f"^{degree}"), contrast[positions])
        for degree, contrast in enumerate(contrasts, 1)
    ]
