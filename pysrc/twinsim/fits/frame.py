"""R's model frame for a block, and its division into parts that can be fitted together."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np

from twinsim.fits.columns import Column, Kind, Variable, joint_ranks, lookup, occurring, read
from twinsim.fits.design import model_matrix, random_matrices
from twinsim.fits.expressions import Evaluation, Expression, parse
from twinsim.fits.formula import Formula
from twinsim.fits.operands import as_variable, column
from twinsim.fits.problems import FitRefusal, Problems

# The observations that are fitted at a time. With more, the working arrays leave the cache.
_CELLS = 1 << 16
_MOST_ORDERED_LEVELS = 95  # R's limit for polynomial contrasts


@dataclass
class Part:
    """The complete rows of some replicates that agree in their size and their coefficients."""

    names: list[str]
    x: np.ndarray  # replicates by coefficients by observations
    values: dict[str, np.ndarray]  # replicates by observations: `y`, `weights` and so on
    problems: Problems
    random: list[tuple[list[str], np.ndarray]]  # the names and the design of each random term

    def among(self, picks: np.ndarray) -> "Part":
        """Return the part that has only some of these replicates."""
        values = {role: each[picks] for role, each in self.values.items()}
        random = [(names, z[picks]) for names, z in self.random]
        return Part(self.names, self.x[picks], values, self.problems.among(picks), random)


class Frame:
    """The formula's variables, and further `columns` by their role, such as `y` or `weights`.

    Each of those is given as an expression, its text, an array or None. A row is left out where
    any is missing, but for a missing `cluster` only in a Cox model, as in R.
    """

    def __init__(self, formula: Formula, data: Any, **given: Any) -> None:
        self.formula = formula
        given |= {f"offset {i}": each for i, each in enumerate(formula.roles.get("offset", ()))}
        for i, grouping in enumerate(formula.groupings):
            given |= {f"group {i} {j}": each for j, each in enumerate(grouping.variables)}
        expressions, arrays = _by_form(given)
        sources = {
            name: lookup(data, name)
            for expression in (*formula.variables, *expressions.values())
            for name in expression.columns_in(data)
        }
        # In a message, `weights=` tells the argument from a column of that name.
        sources |= {f"{role}=": array for role, array in arrays.items()}
        self._read = {name: read(source, name) for name, source in sources.items()}
        self._measure(sources)
        self.problems = Problems.of_block(self.shape[0])
        self.columns = {role: self._column(each) for role, each in expressions.items()}
        self.columns |= {role: self._read[f"{role}="] for role in arrays}
        learned = {each.name: self._evaluation(each).learning() for each in formula.variables}
        self.variables = [as_variable(each.value) for each in learned.values()]
        # These say how to make the same variables and columns from new data.
        self.transforms = {name: each.transform for name, each in learned.items()}
        self.expressions = expressions
        self.offsets = [r for r in given if r.startswith("offset") and r in self.columns]
        self._add_up_offsets()
        if "weights" in self.columns:
            self.columns["weights"].numbers("`weights`")
        self._kinds: list[np.ndarray] = []
        self.find_complete()

    def _add_up_offsets(self) -> None:
        offsets = [self.columns.pop(role) for role in self.offsets]
        if offsets:
            total = reduce(np.add, [offset.numbers("An offset") for offset in offsets])
            self.columns["offset"] = Column(total)

    def _measure(self, sources: dict[str, Any]) -> None:
        """Find the block's `shape`, and whether it is a `single` data set.

        A column with one axis or a single row serves every replicate. If all have one axis, there
        is one data set.
        """
        shapes = {name: each.values.shape for name, each in self._read.items()}
        counts = {shapes[name][0] for name, source in sources.items() if np.ndim(source) == 2}
        lengths = {shape[1] for shape in shapes.values()}
        if len(counts - {1}) > 1 or len(lengths) != 1:
            found = ", ".join(f"`{name}` {np.shape(each)}" for name, each in sources.items())
            raise FitRefusal(f"The columns must have one shape, but have: {found or 'none'}.")
        self.single = not counts
        self.shape = (max(counts - {1}, default=1), *lengths)

    def _evaluation(self, expression: Expression) -> Evaluation:
        return Evaluation(expression, self._read, self.problems)

    def _column(self, expression: Expression) -> Column:
        return column(self._evaluation(expression).of(expression.tree))

    def columns_of(self, expression: Expression) -> list[str]:
        """Return the names of the data's columns that one of the model's expressions uses."""
        return expression.columns_in(self._read)

    def find_complete(self) -> None:
        """Mark the rows to fit in `complete`, which is None if no row is left out."""
        tolerated = () if self.formula.is_cox else ("cluster",)
        arrays = [each.values for role, each in self.columns.items() if role not in tolerated]
        arrays += [each.values for variable in self.variables for each in variable]
        lost = reduce(np.logical_or, map(np.isnan, arrays))
        if subset := self.columns.get("subset"):
            if subset.kind != "logical":
                raise FitRefusal("`subset` must be logical, with a value for each observation.")
            lost = lost | (subset.values == 0)
        self.complete = np.broadcast_to(~lost, self.shape) if np.count_nonzero(lost) else None

    def anywhere(self, mask: np.ndarray) -> Any:
        """Mark the replicates in which the mask holds for some complete row."""
        return (mask if self.complete is None else mask & self.complete).any(axis=1)

    def observed(self, values: np.ndarray) -> np.ndarray:
        """Return the values with NaN in the rows that are left out."""
        return values if self.complete is None else np.where(self.complete, values, np.nan)

    def in_place(self, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Put a part's values among all of its observations, with NaN for those left out."""
        if self.complete is None:
            return values
        whole = np.full((len(rows), self.shape[1]), np.nan)
        whole[self.complete[rows]] = values.ravel()
        return whole

    def keep_apart(self, kinds: np.ndarray) -> None:
        """Put replicates of different kinds into different parts."""
        self._kinds.append(kinds[:, None])

    def number_groups(self, role: str, *sources: str) -> np.ndarray:
        """Number the groups of each replicate from 0, and return how many each has.

        The groups are the values of `role`, or else the combinations of those of `sources`.
        """
        codes = joint_ranks([self.observed(self.columns[r].values) for r in sources or [role]])
        self.columns[role] = Column(codes)
        counts = np.fmax.reduce(codes, axis=1, initial=-1).astype(int) + 1
        self.keep_apart(counts)
        return counts

    def possible_names(self) -> list[str]:
        """Return patterns for the names that coefficients could have with other levels."""
        patterns = [
            re.escape(expression.name) + _ending(variable)
            for expression, variable in zip(self.formula.variables, self.variables, strict=True)
        ]
        return [":".join(patterns[i] for i in term) for term in self.formula.terms]

    def parts(self) -> Iterator[Part]:
        """Divide the replicates that have not failed into parts that can be fitted together."""
        count, n = self.shape
        sizes = np.full(count, n) if self.complete is None else self.complete.sum(axis=1)
        self.problems.fail(sizes == 0, "no complete observations are left")
        keys = [sizes[:, None], *self._kinds]
        for name, (first, *_) in self.coded.items():
            if first.known is not None:
                self._check_levels(name, first.kind, first.known.sum(axis=1))
                keys.append(first.known)
        for group in grouped(keys, np.flatnonzero(~self.problems.failed)):
            step = max(_CELLS // sizes[group[0]], 1)
            for start in range(0, len(group), step):
                yield self.part(group[start : start + step])

    @cached_property
    def coded(self) -> dict[str, Variable]:
        """The variables by their names, with the levels that get coefficients."""
        pairs = zip(self.formula.variables, self.variables, strict=True)
        return {each.name: list(map(self._with_levels, variable)) for each, variable in pairs}

    def _with_levels(self, each: Column) -> Column:
        """Make `known` the levels to code. Only a Cox model keeps those that do not occur."""
        if each.kind in ("number", "logical") or (self.formula.is_cox and each.is_factor):
            return each
        return each._replace(known=occurring(self.observed(each.values), len(each.levels)))

    def _check_levels(self, name: str, kind: Kind, counts: np.ndarray) -> None:
        self.problems.fail(counts < 2, f"`{name}` needs 2 or more levels to have contrasts")
        if kind == "ordered":
            text = f"`{name}` has too many levels for polynomial contrasts"
            self.problems.fail(counts > _MOST_ORDERED_LEVELS, text)

    def part(self, rows: np.ndarray) -> Part:
        """Make the part of the replicates `rows`, which agree in their size and their levels."""
        n = self.shape[1] if self.complete is None else int(self.complete[rows[0]].sum())
        shape, full_shape = (len(rows), n), (len(rows), self.shape[1])
        kept = self.complete[rows] if self.complete is not None and shape != full_shape else None

        def complete_values(each: Column) -> np.ndarray:
            values = of_rows(each.values, rows)
            if values.shape != full_shape:
                values = np.broadcast_to(values, full_shape).copy()
            return values if kept is None else values[kept].reshape(shape)

        def within_part(each: Column) -> Column:
            known = None if each.known is None else of_rows(each.known, rows)
            return Column(complete_values(each), each.kind, each.levels, known)

        variables = [list(map(within_part, variable)) for variable in self.coded.values()]
        names, x = model_matrix(self.formula, variables, shape)
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise FitRefusal(f"Two coefficients would be named `{twice}`. Rename a column.")
        values = {role: complete_values(each) for role, each in self.columns.items()}
        random = random_matrices(self.formula, variables, shape)
        part = Part(names, x, values, self.problems.among(rows), random)
        _fail_if_infinite(part)
        return part


def _by_form(given: dict[str, Any]) -> tuple[dict[str, Expression], dict[str, Any]]:
    """Divide what is given for each role into expressions and arrays, and drop None."""
    expressions, arrays = {}, {}
    for role, value in given.items():
        if isinstance(value, str | Expression):
            expressions[role] = parse(value) if isinstance(value, str) else value
        elif value is not None:
            arrays[role] = value
    return expressions, arrays


def _fail_if_infinite(part: Part) -> None:
    arrays = {
        "predictors": part.x,
        "response": part.values.get("y"),
        "weights": part.values.get("weights"),
        "offset": part.values.get("offset"),
    }
    if part.random:
        arrays["random effects"] = np.concatenate([z for _, z in part.random], axis=1)
    for what, array in arrays.items():
        if array is not None and np.count_nonzero(finite := np.isfinite(array)) < array.size:
            infinite = ~finite.reshape(len(array), -1).all(axis=1)
            part.problems.fail(infinite, f"there is an infinite value in the {what}")


def _ending(variable: Variable) -> str:
    """Return a pattern for what may follow a variable's name in the name of a coefficient."""
    if len(variable) > 1:
        return f"(?:{'|'.join(str(k + 1) for k in range(len(variable)))})"
    # A level starts with a bracket only if it is an interval, so patsy's `g[T.b]` is no level.
    return {"number": "", "logical": "TRUE"}.get(variable[0].kind, r"(?:[^\[:]|\[[^:]*,)[^:]*")


def of_rows(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Pick some replicates, unless one row serves them all."""
    return values[rows] if len(values) > 1 else values


def grouped(keys: list[np.ndarray], rows: np.ndarray) -> list[np.ndarray]:
    """Divide the rows into those on which all keys agree."""
    varying = [key[rows] for key in keys if len(key) > 1 and (key != key[0]).any()]
    if not varying or not len(rows):
        return [rows] if len(rows) else []
    table = np.hstack(varying)
    order = np.lexsort(table.T)
    return np.split(rows[order], np.flatnonzero(np.diff(table[order], axis=0).any(axis=1)) + 1)
