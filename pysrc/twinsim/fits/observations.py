"""The observations that a fit predicts for: its own, or those of new data.

Everything here is computed value by value, and summed in a fixed order. So a replicate's bits do
not depend on its block, although the rows that were left out are still in place.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from twinsim.errors import nearest
from twinsim.fits.algebra import take
from twinsim.fits.columns import Column, Variable, joint_ranks, lookup, positions, read
from twinsim.fits.design import design_columns
from twinsim.fits.expressions import Evaluation, Expression
from twinsim.fits.factors import recoded, spelt_out
from twinsim.fits.formula import Formula, check_data
from twinsim.fits.frame import Frame, grouped, of_rows
from twinsim.fits.operands import as_variable, column, numbers
from twinsim.fits.problems import FitRefusal

# Gives the coefficients of a design's column, by its name, for some replicates of the block.
Coefficients = Callable[[str, np.ndarray], np.ndarray]


class Observations:
    """The fit's own observations. Those that it left out have missing values."""

    def __init__(self, frame: Frame) -> None:
        self.frame, self.shape = frame, frame.shape
        self.problems = frame.problems.following()

    def variable(self, expression: Expression) -> Variable:
        return [
            each._replace(values=self.frame.observed(each.values))
            for each in self.frame.coded[expression.name]
        ]

    def offset(self) -> np.ndarray:
        offset = self.frame.columns.get("offset", column(0))
        return self.frame.observed(offset.values)

    def groups(self, role: str, sources: Sequence[str]) -> np.ndarray:
        """Return each observation's group, by the fit's number for it, or NaN if it has none.

        The groups are those of `role`, which were made from the columns of the roles `sources`.
        """
        return np.broadcast_to(self.frame.observed(self.frame.columns[role].values), self.shape)

    def combination(self, formula: Formula, coefficients: Coefficients) -> np.ndarray:
        """Sum the columns of the formula's design, each times its coefficient."""
        used = {i: formula.variables[i] for term in formula.terms for i in term}
        given = {i: self.variable(expression) for i, expression in used.items()}
        fitted = {i: self.frame.coded[expression.name][0] for i, expression in used.items()}
        levels = [each.known for each in fitted.values() if each.known is not None]
        total = np.zeros(self.shape)
        for rows in grouped(levels, np.flatnonzero(self.problems.sound)):
            variables = {
                i: [self._as_fitted(used[i].name, fitted[i], each, rows) for each in given[i]]
                for i in used
            }
            own = np.zeros((len(rows), self.shape[1]))
            for name, values in design_columns(formula, variables):
                own += coefficients(name, rows) * values
            total[rows] = own
        for variable in given.values():
            np.copyto(total, np.nan, where=np.isnan(variable[0].values))
        return total

    def _as_fitted(self, name: str, fitted: Column, given: Column, rows: np.ndarray) -> Column:
        """Give a column the fit's levels, which are the same in the replicates `rows`."""
        given = given._replace(values=of_rows(given.values, rows))
        if fitted.known is None:
            return given
        known = of_rows(fitted.known, rows)[:1]
        levels = [level if has else None for level, has in zip(fitted.levels, *known, strict=True)]
        codes = recoded(given, levels)
        is_new = np.isnan(codes) & ~np.isnan(given.values)
        text = f"predict: `{name}` has a level that the fit does not have"
        self.problems.among(rows).fail(is_new.any(axis=1), text)
        # Any level will do for a missing value, whose result is replaced by NaN.
        return fitted._replace(values=np.where(np.isnan(codes), known.argmax(), codes), known=known)


class NewObservations(Observations):
    """The observations of new data, of which only the columns that are needed are read."""

    def __init__(self, frame: Frame, data: Any) -> None:
        check_data(data, "newdata")
        super().__init__(frame)
        self._data = data
        self.shape = (frame.shape[0], self._length())

    def _length(self) -> int:
        """Return the length of the model's columns, or of any other if those are all constants."""
        used = [
            name for each in self.frame.formula.variables for name in self.frame.columns_of(each)
        ]
        names = sorted(self._data.keys(), key=lambda name: name not in used)
        shapes = (np.shape(self._data[name]) for name in names)
        return next((shape[-1] for shape in shapes if shape), 1)

    def _read(self, name: str) -> Column:
        count, length = self.shape
        if name not in self._data:
            hint = nearest(name, map(str, self._data))
            raise FitRefusal(f"`newdata` has no column `{name}`. {hint}")
        given = lookup(self._data, name)
        found = read(np.full(length, given) if np.isscalar(given) else given, name)
        if found.values.shape not in ((1, length), (count, length)):
            raise FitRefusal(
                f"In `newdata`, `{name}` has the shape {np.shape(given)}. It needs {length} "
                f"values, or a row of them for each of the fit's {count} replicates."
            )
        return found

    def _evaluation(self, expression: Expression) -> Evaluation:
        columns = {name: self._read(name) for name in self.frame.columns_of(expression)}
        return Evaluation(expression, columns, self.problems)

    def _column(self, role: str) -> Column:
        expression = self.frame.expressions[role]
        return column(self._evaluation(expression).of(expression.tree))

    def variable(self, expression: Expression) -> Variable:
        evaluation = self._evaluation(expression)
        if transform := self.frame.transforms[expression.name]:
            return as_variable(transform(numbers(evaluation.first_argument()), self.problems))
        found = as_variable(evaluation.of(expression.tree))
        old, new = (_type_of(each[0]) for each in (self.frame.coded[expression.name], found))
        if old != new:
            raise FitRefusal(f"`{expression.name}` is {old} in the fit, but {new} in `newdata`.")
        return found

    def offset(self) -> np.ndarray:
        total = np.zeros((1, 1))
        for role in self.frame.offsets:
            if role not in self.frame.expressions:
                raise FitRefusal(
                    "The fit's `offset` is an array, so `newdata` has none. Make it a column, and "
                    "write offset() in the formula."
                )
            total = total + self._column(role).numbers("An offset")
        return total

    def groups(self, role: str, sources: Sequence[str]) -> np.ndarray:
        """Also give -1 for a group that the fit does not have."""
        (count, n), length = self.frame.shape, self.shape[1]
        joined = []
        for source in sources:
            old, new = _comparable(self.frame.columns[source], self._column(source))
            both = np.broadcast_to(old, (count, n)), np.broadcast_to(new, self.shape)
            joined.append(np.hstack(both))
        ranks = joint_ranks(joined)
        fitted = np.broadcast_to(self.frame.observed(self.frame.columns[role].values), (count, n))
        by_rank = np.full((count, n + length + 1), -1.0)
        replicates, places = np.nonzero(~np.isnan(fitted))
        by_rank[replicates, ranks[replicates, places].astype(np.intp)] = fitted[replicates, places]
        by_rank[:, -1] = np.nan
        return take(by_rank, positions(ranks[:, n:], if_missing=n + length))


def _type_of(each: Column) -> str:
    return {"number": "numeric", "logical": "logical"}.get(each.kind, "text or a factor")


def _comparable(old: Column, new: Column) -> tuple[np.ndarray, np.ndarray]:
    """Return numbers that are equal where the two columns have the same value or level."""
    if old.kind == new.kind == "number":
        return old.values, new.values
    old, new = spelt_out(old), spelt_out(new)
    levels = tuple(dict.fromkeys(old.levels + new.levels))
    return recoded(old, levels), recoded(new, levels)
