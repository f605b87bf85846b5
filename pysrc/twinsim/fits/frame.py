"""R's model frame for a block, and its division into parts that can be fitted together."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from twinsim.errors import InputError
from twinsim.fits.columns import Column, Variable, lookup, occurring, ranks, read
from twinsim.fits.design import model_matrix
from twinsim.fits.expressions import Evaluation, Expression, parse
from twinsim.fits.formula import Formula
from twinsim.fits.problems import Problems
from twinsim.fits.vocabulary import as_variable, column

# The observations that are fitted at a time. With more, the working arrays leave the cache.
_CELLS = 1 << 16
_MOST_ORDERED_LEVELS = 95  # R's limit for polynomial contrasts

# Left to itself, glibc returns the working arrays to the system after each step, and faulting them
# in again doubles a fit's time. Once a large block has been freed, it keeps that much in hand.
np.empty(30 << 20, np.uint8)


@dataclass
class Part:
    """The complete rows of some replicates, which have as many and the same coefficients."""

    names: list[str]
    x: np.ndarray  # replicates by coefficients by observations
    values: dict[str, np.ndarray]  # replicates by observations: `y`, `weights` and so on
    problems: Problems


class Frame:
    """The formula's variables, and further values by their role, such as `weights`.

    Each of those is an expression, its text, an array or None. A row is left out where any is
    missing, but for a missing `cluster` only in a Cox model, as in R.
    """

    def __init__(self, formula: Formula, data: Any, **given: Any) -> None:
        self.formula = formula
        given |= {f"offset {i}": each for i, each in enumerate(formula.roles.get("offset", ()))}
        given = {
            k: parse(v) if isinstance(v, str) else v for k, v in given.items() if v is not None
        }
        expressions = [*formula.variables, *(v for v in given.values() if type(v) is Expression)]
        names = dict.fromkeys(name for each in expressions for name in each.columns_in(data))
        sources = {name: lookup(data, name) for name in names}
        sources |= {f"{k}=": v for k, v in given.items() if type(v) is not Expression}
        self._read = {name: read(source, name) for name, source in sources.items()}
        self._measure(sources)
        self.problems = Problems(np.arange(self.shape[0]), np.zeros(self.shape[0], bool))
        self.columns = {
            role: column(self._value(each)) if type(each) is Expression else self._read[f"{role}="]
            for role, each in given.items()
        }
        self.variables = [as_variable(self._value(each)) for each in formula.variables]
        if offsets := [role for role in self.columns if role.startswith("offset")]:
            terms = [self.columns.pop(role).numbers("An offset") for role in offsets]
            self.columns["offset"] = Column(reduce(np.add, terms))
        if "weights" in self.columns:
            self.columns["weights"].numbers("`weights`")
        self._alike: list[np.ndarray] = []
        self.find_complete()

    def _measure(self, sources: dict[str, Any]) -> None:
        """A column with one axis serves every replicate. If all are so, there is one data set."""
        shapes = {name: each.values.shape for name, each in self._read.items()}
        counts = {shapes[name][0] for name, source in sources.items() if np.ndim(source) == 2}
        lengths = {shape[1] for shape in shapes.values()}
        if len(counts) > 1 or len(lengths) != 1:
            found = ", ".join(f"`{name}` {np.shape(each)}" for name, each in sources.items())
            raise InputError(f"The columns must have one shape, but have: {found or 'none'}.")
        self.single = not counts
        self.shape = (max(counts, default=1), *lengths)

    def _value(self, expression: Expression) -> Any:
        return Evaluation(expression, self._read, self.problems).of(expression.tree)

    def find_complete(self) -> None:
        """`complete` is None if no row is left out."""
        tolerated = () if self.formula.is_cox else ("cluster",)
        arrays = [each.values for role, each in self.columns.items() if role not in tolerated]
        arrays += [each.values for variable in self.variables for each in variable]
        lost = reduce(np.logical_or, map(np.isnan, arrays))
        if subset := self.columns.get("subset"):
            if subset.kind != "logical":
                raise InputError("`subset` must be logical, with a value for each observation.")
            lost = lost | (subset.values == 0)
        self.complete = np.broadcast_to(~lost, self.shape) if np.count_nonzero(lost) else None

    def anywhere(self, mask: np.ndarray) -> Any:
        """The replicates in which this holds for some complete row."""
        return (mask if self.complete is None else mask & self.complete).any(axis=1)

    def observed(self, values: np.ndarray) -> np.ndarray:
        return values if self.complete is None else np.where(self.complete, values, np.nan)

    def keep_apart(self, kinds: np.ndarray) -> None:
        """Replicates of different kinds will be in different parts."""
        self._alike.append(kinds[:, None])

    def number_groups(self, role: str) -> np.ndarray:
        """Numbers the groups of each replicate from 0, and returns how many each has."""
        codes = ranks(self.observed(self.columns[role].values))
        self.columns[role] = Column(codes)
        counts = np.fmax.reduce(codes, axis=1, initial=-1).astype(int) + 1
        self.keep_apart(counts)
        return counts

    def possible_names(self) -> list[str]:
        """Patterns for the names that coefficients could have, if factors had other levels."""
        patterns = [
            re.escape(expression.name) + _ending(variable)
            for expression, variable in zip(self.formula.variables, self.variables, strict=True)
        ]
        return [":".join(patterns[i] for i in term) for term in self.formula.terms]

    def parts(self) -> Iterator[Part]:
        count, n = self.shape
        sizes = np.full(count, n) if self.complete is None else self.complete.sum(axis=1)
        self.problems.fail(sizes == 0, "no complete observations are left")
        variables = [list(map(self._with_levels, variable)) for variable in self.variables]
        keys = [sizes[:, None], *self._alike]
        for expression, (first, *_) in zip(self.formula.variables, variables, strict=True):
            if first.known is not None:
                text = f"`{expression.name}` needs 2 or more levels to have contrasts"
                self.problems.fail(first.known.sum(axis=1) < 2, text)
                if first.kind == "ordered":
                    text = f"`{expression.name}` has too many levels for polynomial contrasts"
                    self.problems.fail(first.known.sum(axis=1) > _MOST_ORDERED_LEVELS, text)
                keys.append(first.known)
        for group in _grouped(keys, np.flatnonzero(~self.problems.failed)):
            step = max(_CELLS // sizes[group[0]], 1)
            for start in range(0, len(group), step):
                yield self._part(group[start : start + step], sizes[group[0]], variables)

    def _with_levels(self, each: Column) -> Column:
        """Makes `known` the levels to code. Only a Cox model keeps those that do not occur."""
        if each.kind in ("number", "logical") or (self.formula.is_cox and each.is_factor):
            return each
        return each._replace(known=occurring(self.observed(each.values), len(each.levels)))

    def _part(self, rows: np.ndarray, n: int, variables: list[Variable]) -> Part:
        shape, whole = (len(rows), n), (len(rows), self.shape[1])
        kept = self.complete[rows] if self.complete is not None and n < whole[1] else None

        def take(values: np.ndarray) -> np.ndarray:
            values = values[rows] if len(values) > 1 else values
            if values.shape != whole:
                values = np.broadcast_to(values, whole).copy()
            return values if kept is None else values[kept].reshape(shape)

        def within(each: Column) -> Column:
            known = each.known if each.known is None or len(each.known) == 1 else each.known[rows]
            return Column(take(each.values), each.kind, each.levels, known)

        variables = [list(map(within, variable)) for variable in variables]
        names, x = model_matrix(self.formula, variables, shape)
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise InputError(f"Two coefficients would be named `{twice}`. Rename a column.")
        values = {role: take(each.values) for role, each in self.columns.items()}
        problems = self.problems.among(rows)
        used = {"predictors": x, "response": values.get("y")}
        for what, array in (used | {k: values.get(k) for k in ("weights", "offset")}).items():
            if array is not None and np.count_nonzero(finite := np.isfinite(array)) < array.size:
                text = f"there is an infinite value in the {what}"
                problems.fail(~finite.reshape(len(rows), -1).all(axis=1), text)
        return Part(names, x, values, problems)


def _ending(variable: Variable) -> str:
    """A pattern for what may follow a variable's name in the name of a coefficient."""
    if len(variable) > 1:
        return f"(?:{'|'.join(str(k + 1) for k in range(len(variable)))})"
    return {"number": "", "logical": "TRUE"}.get(variable[0].kind, r"[^\[:][^:]*")


def _grouped(keys: list[np.ndarray], rows: np.ndarray) -> list[np.ndarray]:
    """Divides the rows into those on which all keys agree."""
    varying = [key[rows] for key in keys if len(key) > 1 and (key != key[0]).any()]
    if not varying or not len(rows):
        return [rows] if len(rows) else []
    table = np.hstack(varying)
    order = np.lexsort(table.T)
    return np.split(rows[order], np.flatnonzero(np.diff(table[order], axis=0).any(axis=1)) + 1)
