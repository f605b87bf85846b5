"""Measures for replicates that were made elsewhere: one row per replicate and method."""

import warnings
from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from twinsim.errors import InputError, nearest
from twinsim.external import pairing
from twinsim.external.options import LEADING, SHARED, as_number, check_options, listed, output_sets
from twinsim.external.summary_rows import refuse_summary_rows
from twinsim.measures import (
    DECISIONS,
    NULL_HOLDS,
    PAIRED,
    Columns,
    defined,
    measures,
    noted,
    proportion,
    scores,
    tally,
)
from twinsim.names import REPLICATE_COLUMNS, SUMMARY_COLUMNS
from twinsim.results.rows import count_cells, measure_cells, shown
from twinsim.results.schema import About, Results
from twinsim.tables.read import read_table
from twinsim.tables.spelling import visible
from twinsim.tables.table import Labels

if TYPE_CHECKING:
    import pandas as pd

MOST_CELLS = 100_000  # scenarios times methods
_TAKEN = {*SUMMARY_COLUMNS, *REPLICATE_COLUMNS, "estimate"} - {"target"}

Names = str | Sequence[str] | None
NamesOrNumbers = str | float | Sequence[str | float] | None


def summarize(
    table: Any,
    *,
    estimate: Names = None,
    true: NamesOrNumbers = None,
    se: Names = None,
    df: NamesOrNumbers = None,
    lower: Names = None,
    upper: Names = None,
    p_value: Names = None,
    reject: Names = None,
    covered: Names = None,
    method: Names = None,
    reference: Any = None,
    by: Names = (),
    replicate: str | None = None,
    alpha: float = 0.05,
    null_value: float | None = None,
    sheet: str | None = None,
    object: str | None = None,
    figures: str | Path | None = None,
) -> "pd.DataFrame":
    """The rows of `summary.csv` for a data frame, or a CSV, Parquet, R, Stata or Excel file.

    Arguments name its columns; `true` and `df` may be numbers. `by` columns define the scenarios,
    and `replicate` pairs each method with the `reference`. `figures` is a folder to draw into.
    Several `estimate` columns are methods, and so is each combination of several `method` columns.
    `reject` and `covered` hold a method's own decision, and whether it covered the truth.
    `null_value` is what an interval or `se` tests, 0 by default. `sheet` or `object` picks one of
    the tables in an .xlsx or .rda file.
    """
    outputs = {"estimate": estimate, "truth": true, "se": se, "df": df}
    outputs |= {"lower": lower, "upper": upper, "p_value": p_value}
    outputs |= {"reject": reject, "covered": covered}
    study = External(
        table, outputs, method, reference, by, replicate, alpha, null_value, sheet, object
    )
    if study.warning:
        warnings.warn(study.warning, stacklevel=2)
    if figures is not None:
        study.draw(figures)
    return study.summary()


class External:
    """A table of replicates, checked and split into scenarios and methods."""

    def __init__(
        self,
        source: Any,
        outputs: dict[str, Any],
        method: Names,
        reference: Any,
        by: Names,
        replicate: str | None,
        alpha: float,
        null_value: float | None = None,
        sheet: str | None = None,
        object: str | None = None,
    ) -> None:
        outputs = {key: listed(value) for key, value in outputs.items() if listed(value)}
        by, method = listed(by), listed(method)
        sets = output_sets(outputs)
        check_options(outputs, bool(method) or len(sets) > 1, reference, alpha, null_value)
        self.alpha, self.null_value, self._null = alpha, null_value, null_value or 0.0
        wanted = [*method, *by, *listed(replicate)]
        for key, values in outputs.items():
            wanted += [value for value in values if key not in SHARED or as_number(value) is None]
        self.table = read_table(source, list(map(str, wanted)), sheet, object)
        self._name = Path(source).stem if isinstance(source, str | Path) else self.table.name
        if not (size := len(self.table.data)):
            raise InputError(f"{self.table.name} has no rows.")
        self._used: set[str] = set()
        # Each set of columns is a method, so the table's rows are stacked once for each.
        read = [self._read_outputs(columns) for columns in sets.values()]
        self.outputs = {key: np.concatenate([part[key] for part in read]) for key in outputs}
        self._check_rows(list(sets.values()), read, [*by, *method])
        self.by = {
            name: _stacked(self.table.numeric_labels(name), len(sets))
            for name in map(self._column, by)
        }
        for name in sorted(_TAKEN.intersection(self.by)):
            mend = "Give it as `method`" if name == "method" else "Rename it"
            raise InputError(f"`by` names `{name}`, a name that the summary uses. {mend}.")
        self.grid = [name for name in self.by if name != "target"]
        self.columns = [*self.grid, *SUMMARY_COLUMNS]
        factors = [_stacked(self._read_methods(name), len(sets)) for name in method]
        if len(sets) > 1 or not method:
            factors.append(Labels(np.arange(len(sets)).repeat(size), list(sets)))
        self.methods = reduce(_crossed, factors)
        self.reference = self._find_reference(reference)
        self._split()
        scenario, cell = self._scenario[:size], self._cell[:size]
        self.pairing: pairing.Partners | None = pairing.Partners(None, "paired by row")
        if replicate is not None:
            self.pairing = pairing.by_column(self.table, self._column(replicate), cell)
        elif len(self.methods.values) > len(sets) and "estimate" in outputs:
            self.pairing = pairing.by_evidence(self.table, self._used, scenario, cell)
        if self.pairing and self.pairing.ids is not None:
            self.pairing = self.pairing._replace(ids=np.tile(self.pairing.ids, len(sets)))

    def _check_rows(
        self, sets: list[dict[str, Any]], read: list[Columns], labels: list[str]
    ) -> None:
        table = self.table
        lead = next(key for key in LEADING if key in sets[0])
        results = {table.find(str(s[lead])): part[lead] for s, part in zip(sets, read, strict=True)}
        refuse_summary_rows(table, results, self._used, [table.find(str(each)) for each in labels])

    @property
    def warning(self) -> str:
        """What the user must be told beside the summary, if anything."""
        if not self.table.empty_rows:
            return ""
        return (
            f"{self.table.name}: empty rows are left out, {self.table.empty_rows:,} in all. If "
            "they are replicates without a result, write NA in them, to count them as undefined."
        )

    def _column(self, wanted: str) -> str:
        self._used.add(name := self.table.find(str(wanted)))
        return name

    def _read_outputs(self, given: dict[str, Any]) -> Columns:
        table, names, found = self.table, {}, {}
        for key, value in given.items():
            number = as_number(value) if key in SHARED else None
            if number is None or value in table.data.column_names:
                names[key] = self._column(value)
            elif key == "truth" and np.isinf(number):
                raise InputError(f"`true` is {value}, but it must be finite.")
            elif key == "df" and number <= 0:
                raise InputError(f"`df` is {value}, but it must be above 0.")
            else:
                found[key] = np.full(len(table.data), number)
        spelt = {
            name: decisions
            for key, name in names.items()
            if key in DECISIONS and (decisions := _spelt_decisions(table.labels(name))) is not None
        }
        numbers = table.numbers([name for name in names.values() if name not in spelt]) | spelt
        found |= {key: numbers[name] for key, name in names.items()}
        rules = {
            "se": (lambda se: se < 0, "but a standard error cannot be negative"),
            "df": (lambda df: df <= 0, "but degrees of freedom must be above 0"),
            "p_value": (lambda p: (p < 0) | (p > 1), "but a p value lies from 0 to 1"),
            "lower": (lambda lower: lower > found["upper"], "which is above the upper bound"),
            "reject": (_is_no_decision, "but `reject` is true or false (1 or 0)"),
            "covered": (_is_no_decision, "but `covered` is true or false (1 or 0)"),
        }
        for key, (is_faulty, problem) in rules.items():
            if key in names:
                table.refuse(names[key], is_faulty(found[key]), problem)
        return found

    def _read_methods(self, wanted: str) -> Labels:
        name = self._column(wanted)
        codes, values = self.table.labels(name)
        self.table.refuse(name, codes == values.index(None), "but every row needs its method")
        present, codes = np.unique(codes, return_inverse=True)
        return Labels(codes, [str(values[code]) for code in present])

    def _find_reference(self, name: Any) -> int:
        names = [visible(method) for method in self.methods.values]
        if name is not None and visible(str(name)) not in names:
            hint = nearest(str(name), names)
            raise InputError(f"{self.table.name} has no method `{name}` to compare with. {hint}")
        return 0 if name is None else names.index(visible(str(name)))

    def _split(self) -> None:
        """`cells` gets the rows of each scenario and method; each row gets the numbers of both."""
        order, starts = pairing.runs([*(c.codes for c in self.by.values()), self.methods.codes])
        if len(starts) > MOST_CELLS:
            raise InputError(
                f"{self.table.name} has {len(starts):,} combinations of scenario and method; the "
                f"limit is {MOST_CELLS:,}. Is a column of replicates or results among `by`?"
            )
        self.cells: dict[tuple[Any, ...], dict[int, np.ndarray]] = {}
        self._scenario, self._cell = np.empty_like(order), np.empty_like(order)
        for number, rows in enumerate(np.split(order, starts[1:])):
            point = tuple(values[codes[rows[0]]] for codes, values in self.by.values())
            self.cells.setdefault(point, {})[self.methods.codes[rows[0]]] = rows
            self._scenario[rows], self._cell[rows] = len(self.cells), number

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        """Those of the summary, keyed by `columns`."""
        return [
            {"language": "", "target": "", "method": self.methods.values[method]}
            | dict(zip(self.by, point, strict=True))
            | row
            for point, cell in self.cells.items()
            for method, rows in cell.items()
            for row in self._measured(rows, cell.get(self.reference))
        ]

    def _measured(self, rows: np.ndarray, theirs: np.ndarray | None) -> Iterator[dict[str, Any]]:
        own, reference, note = self._taken(rows), None, ""
        if theirs is not None and theirs is not rows and "estimate" in own:
            partners = self.pairing.match(rows, theirs) if self.pairing else None
            if self.pairing and partners is not None:
                note = f"against {self.methods.values[self.reference]}, {self.pairing.note}"
            else:
                partners, note = np.full(len(rows), -1), "not paired: name the replicate column"
            reference = self._taken(partners)
        moments = tally(own, self.alpha, reference, self._null)
        found = measures(moments, self.alpha, own, self._null)
        at_null = "truth" in own and bool((own["truth"] == self.null_value).all())
        if at_null and "rejection" in found:
            found["rejection"] = noted(found["rejection"], NULL_HOLDS)
        undefined = len(rows) - defined(moments)
        for name, measure in shown(found | {"undefined": proportion(undefined, len(rows))}).items():
            if name in PAIRED:
                measure = noted(measure, note) if measure.n else measure._replace(note=note)
            yield measure_cells(name, measure) | count_cells(len(rows), undefined)

    def _taken(self, rows: np.ndarray) -> Columns:
        """The outputs at `rows`, with NaN at -1."""
        found = {key: np.where(rows < 0, np.nan, c[rows]) for key, c in self.outputs.items()}
        if "truth" in found and (found["truth"] == found["truth"][0]).all():
            found["truth"] = np.array(found["truth"][0])
        return found

    def summary(self) -> "pd.DataFrame":
        import pandas as pd

        frame = pd.DataFrame(self.rows, columns=self.columns)
        for name, (_, values) in self.by.items():
            # Beside a missing value, pandas would round 64-bit integers to floats.
            if frame[name].dtype == float and any(v != float(v) for v in values if v is not None):
                frame[name] = pd.Series([row[name] for row in self.rows], dtype=object)
        return frame

    def draw(self, folder: str | Path) -> None:
        from twinsim.figures.standard import write_figures

        methods = self.methods.values
        about = About(
            name=self._name,
            grid=self.grid,
            methods={name: {"languages": [], "doc": "", "unchecked": ""} for name in methods},
            reference=methods[self.reference],
            alpha=self.alpha,
            null_value=self.null_value,
        )
        write_figures(Results(about, self._frame), folder)

    def _frame(self, name: str) -> "pd.DataFrame":
        import pandas as pd

        if name == "summary":
            return self.summary()
        if name != "replicates":
            return pd.DataFrame()
        labels = self.by | {"method": self.methods}
        frame = pd.DataFrame(
            {"language": "", "target": "", "message": "", "replicate": range(len(self._cell))}
            | {key: pd.Series(values).array[codes] for key, (codes, values) in labels.items()}
            | self.outputs
            | scores(self.outputs, self.alpha, self._null)
        )
        result = next(key for key in LEADING if key in frame)
        return frame.assign(status=np.where(frame[result].isna(), "undefined", "ok"))


def _spelt_decisions(column: Labels) -> np.ndarray | None:
    """Return a column of TRUE and FALSE as numbers, or None if it has neither word.

    Any other word becomes infinity, which is then refused as no decision.
    """
    words = [str(value).lower() for value in column.values]
    if not {"true", "false"} & set(words):
        return None
    meanings = {"true": 1, "1": 1, "false": 0, "0": 0} | dict.fromkeys(
        ("none", "na", "nan"), np.nan
    )
    return np.asarray(np.array([meanings.get(word, np.inf) for word in words])[column.codes])


def _is_no_decision(values: np.ndarray) -> np.ndarray:
    return np.asarray((values != 0) & (values != 1) & ~np.isnan(values))


def _stacked(labels: Labels, times: int) -> Labels:
    return labels if times == 1 else Labels(np.tile(labels.codes, times), labels.values)


def _crossed(first: Labels, second: Labels) -> Labels:
    """Each combination that occurs, named as `A:x`."""
    width = len(second.values)
    present, codes = np.unique(first.codes * width + second.codes, return_inverse=True)
    names = [f"{first.values[code // width]}:{second.values[code % width]}" for code in present]
    if len(set(names)) < len(names):
        raise InputError(
            "Joined by `:`, the `method` columns give two methods one name. Rename one."
        )
    return Labels(codes, names)
