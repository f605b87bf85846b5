"""A user's table of replicates, checked and split into scenarios and methods."""

from functools import reduce
from typing import Any

import numpy as np

from twinsim.errors import InputError, nearest
from twinsim.external import pairing
from twinsim.external.options import Options
from twinsim.external.outputs import read_outputs
from twinsim.external.summary_rows import refuse_summary_rows
from twinsim.measures import Columns
from twinsim.names import REPLICATE_COLUMNS, SUMMARY_COLUMNS
from twinsim.tables.spelling import visible
from twinsim.tables.table import InputTable, Labels

MOST_CELLS = 100_000  # scenarios times methods
_TAKEN_NAMES = {*SUMMARY_COLUMNS, *REPLICATE_COLUMNS, "estimate"} - {"target"}


class Replicates:
    """The table in long form, with a row for each replicate and method.

    Where the table has several sets of output columns, its rows are stacked once for each.

    Attributes:
        outputs: Each output's values.
        by: The labels of each column that defines the scenarios.
        methods: Each row's method. `reference` is the code of the one that others are paired with.
        scenarios: For the values of each scenario, the rows of each method, by its code.
        pairing: Which rows share a replicate, or None if that cannot be told.
    """

    def __init__(self, table: InputTable, options: Options) -> None:
        self._table, self._options = table, options
        if not len(table.data):
            raise InputError(f"{table.name} has no rows.")
        sets = [read_outputs(table, given) for given in options.sets.values()]
        self.outputs = {
            key: np.concatenate([each.values[key] for each in sets]) for key in options.outputs
        }
        by = [table.find(str(name)) for name in options.by]
        method = [table.find(str(name)) for name in options.method]
        numeric = [name for each in sets for name in each.columns.values()]
        results = {each.columns[options.lead]: each.values[options.lead] for each in sets}
        refuse_summary_rows(table, results, numeric, labels=[*by, *method])
        self.by = {name: self._read_scenario_column(name) for name in by}
        self.methods = self._read_methods(method)
        self.reference = self._find_reference()
        self.scenarios = self._split()
        self.pairing = self._pair(used=[*numeric, *by, *method])

    def outputs_at(self, rows: np.ndarray) -> Columns:
        """Return the outputs of these rows, with NaN at -1. A constant truth is one number."""
        found = {key: np.where(rows < 0, np.nan, each[rows]) for key, each in self.outputs.items()}
        if "truth" in found and (found["truth"] == found["truth"][0]).all():
            found["truth"] = np.array(found["truth"][0])
        return found

    def _stacked(self, labels: Labels) -> Labels:
        return Labels(np.tile(labels.codes, len(self._options.sets)), labels.values)

    def _read_scenario_column(self, name: str) -> Labels:
        if name in _TAKEN_NAMES:
            mend = "Give it as `method`" if name == "method" else "Rename it"
            raise InputError(f"`by` names `{name}`, a name that the summary uses. {mend}.")
        return self._stacked(self._table.numeric_labels(name))

    def _read_methods(self, columns: list[str]) -> Labels:
        """Make a method of each combination of these columns' values and a set of outputs."""
        table, sets = self._table, list(self._options.sets)
        factors = []
        for name in columns:
            codes, values = table.labels(name)
            table.refuse(name, codes == values.index(None), "but every row needs its method")
            present, codes = np.unique(codes, return_inverse=True)
            factors.append(self._stacked(Labels(codes, [str(values[code]) for code in present])))
        if len(sets) > 1 or not columns:
            factors.append(Labels(np.arange(len(sets)).repeat(len(table.data)), sets))
        return reduce(_crossed, factors)

    def _find_reference(self) -> int:
        if self._options.reference is None:
            return 0
        wanted, names = str(self._options.reference), list(map(visible, self.methods.values))
        if visible(wanted) not in names:
            hint = nearest(wanted, names)
            raise InputError(f"{self._table.name} has no method `{wanted}` to compare with. {hint}")
        return names.index(visible(wanted))

    def _split(self) -> dict[tuple[Any, ...], dict[int, np.ndarray]]:
        codes = [labels.codes for labels in (*self.by.values(), self.methods)]
        order, starts = pairing.runs(codes)
        if len(starts) > MOST_CELLS:
            raise InputError(
                f"{self._table.name} has {len(starts):,} combinations of scenario and method; the "
                f"limit is {MOST_CELLS:,}. Is a column of replicates or results among `by`?"
            )
        scenarios: dict[tuple[Any, ...], dict[int, np.ndarray]] = {}
        for rows in np.split(order, starts[1:]):
            first = rows[0]
            point = tuple(labels.values[labels.codes[first]] for labels in self.by.values())
            scenarios.setdefault(point, {})[self.methods.codes[first]] = rows
        return scenarios

    def _pair(self, used: list[str]) -> pairing.Partners | None:
        table, options = self._table, self._options
        has_method_column = len(self.methods.values) > len(options.sets)
        found: pairing.Partners | None
        if options.replicate is not None:
            _, cell = self._number_rows()
            found = pairing.by_column(table, table.find(str(options.replicate)), cell)
        elif has_method_column and ("estimate" in options.outputs or options.aims.better):
            found = pairing.by_evidence(table, used, *self._number_rows())
        else:
            return pairing.Partners(None, "paired by row")
        if found is None or found.ids is None:
            return found
        return found._replace(ids=np.tile(found.ids, len(options.sets)))

    def _number_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """Give each row of the user's table a number for its scenario, and one for its cell."""
        scenario, cell = np.empty((2, len(self.methods.codes)), np.intp)
        cells_so_far = 0
        for number, methods in enumerate(self.scenarios.values()):
            for rows in methods.values():
                scenario[rows], cell[rows] = number, cells_so_far
                cells_so_far += 1
        size = len(self._table.data)
        return scenario[:size], cell[:size]


def _crossed(first: Labels, second: Labels) -> Labels:
    """Return each combination that occurs, named as `A:x`."""
    width = len(second.values)
    present, codes = np.unique(first.codes * width + second.codes, return_inverse=True)
    names = [f"{first.values[code // width]}:{second.values[code % width]}" for code in present]
    if len(set(names)) < len(names):
        raise InputError(
            "Joined by `:`, the `method` columns give two methods one name. Rename one."
        )
    return Labels(codes, names)
