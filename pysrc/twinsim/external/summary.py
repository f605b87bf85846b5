"""Measures for replicates that were made elsewhere: one row per replicate and method."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from twinsim.errors import InputError, nearest
from twinsim.external import pairing
from twinsim.external.read import Labels, read_table
from twinsim.measures import Columns, defined, measures, noted, proportion, scores, tally
from twinsim.names import REPLICATE_COLUMNS, SUMMARY_COLUMNS
from twinsim.results.schema import About, Results

if TYPE_CHECKING:
    import pandas as pd

MOST_CELLS = 100_000  # scenarios times methods
_PAIRED = ("mse_difference", "precision_gain")
_TAKEN = {*SUMMARY_COLUMNS, *REPLICATE_COLUMNS, "estimate"} - {"target"}


def summarize(
    table: Any,
    *,
    estimate: str | None = None,
    true: str | float | None = None,
    se: str | None = None,
    df: str | float | None = None,
    lower: str | None = None,
    upper: str | None = None,
    p_value: str | None = None,
    method: str | None = None,
    reference: Any = None,
    by: str | Sequence[str] = (),
    replicate: str | None = None,
    alpha: float = 0.05,
    figures: str | Path | None = None,
) -> "pd.DataFrame":
    """The rows of `summary.csv` for a data frame, or a CSV, Parquet or RDS file.

    Arguments name its columns; `true` and `df` may be numbers. `by` columns define the scenarios,
    and `replicate` pairs each method with the `reference`. `figures` is a folder to draw into.
    """
    outputs = {"estimate": estimate, "truth": true, "se": se, "df": df}
    outputs |= {"lower": lower, "upper": upper, "p_value": p_value}
    study = External(table, outputs, method, reference, by, replicate, alpha)
    if figures is not None:
        study.draw(figures)
    return study.summary()


class External:
    """A table of replicates, checked and split into scenarios and methods."""

    def __init__(
        self,
        source: Any,
        outputs: dict[str, Any],
        method: str | None,
        reference: Any,
        by: str | Sequence[str],
        replicate: str | None,
        alpha: float,
    ) -> None:
        outputs = {key: value for key, value in outputs.items() if value is not None}
        by = [by] if isinstance(by, str) else list(by or ())
        _check_options(outputs, method, reference, alpha)
        wanted = [str(name) for name in (*outputs.values(), method, replicate, *by) if name]
        self.table, self.alpha = read_table(source, wanted), alpha
        if not len(self.table.data):
            raise InputError(f"{self.table.name} has no rows.")
        self._used: set[str] = set()
        self.outputs = self._read_outputs(outputs)
        self.by = {name: self.table.labels(name, True) for name in map(self._column, by)}
        for name in sorted(_TAKEN.intersection(self.by)):
            mend = "Give it as `method`" if name == "method" else "Rename it"
            raise InputError(f"`by` names `{name}`, a name that the summary uses. {mend}.")
        self.grid = [name for name in self.by if name != "target"]
        self.columns = [*self.grid, *SUMMARY_COLUMNS]
        self.methods = self._read_methods(method, str(outputs.get("estimate", "method")))
        self.reference = self._find_reference(reference)
        self._split()
        self.pairing: pairing.Partners | None = None
        if replicate:
            self.pairing = pairing.by_column(self.table, self._column(replicate), self._cell)
        elif len(self.methods.values) > 1 and "estimate" in outputs:
            self.pairing = pairing.by_evidence(self.table, self._used, self._scenario, self._cell)

    def _column(self, wanted: str) -> str:
        self._used.add(name := self.table.find(str(wanted)))
        return name

    def _read_outputs(self, given: dict[str, Any]) -> Columns:
        table, names, found = self.table, {}, {}
        for key, value in given.items():
            number = _number(value) if key in ("truth", "df") else None
            if number is None or value in table.data.column_names:
                names[key] = self._column(value)
            elif key == "df" and number <= 0:
                raise InputError(f"`df` is {value}, but it must be above 0.")
            else:
                found[key] = np.full(len(table.data), number)
        numbers = table.numbers(list(names.values()))
        found |= {key: numbers[name] for key, name in names.items()}
        rules = {
            "se": (lambda se: se < 0, "but a standard error cannot be negative"),
            "df": (lambda df: df <= 0, "but degrees of freedom must be above 0"),
            "p_value": (lambda p: (p < 0) | (p > 1), "but a p value lies from 0 to 1"),
            "lower": (lambda lower: lower > found["upper"], "which is above the upper bound"),
        }
        for key, (is_faulty, problem) in rules.items():
            if key in names:
                table.refuse(names[key], is_faulty(found[key]), problem)
        return found

    def _read_methods(self, wanted: str | None, default: str) -> Labels:
        if wanted is None:
            return Labels(np.zeros(len(self.table.data), int), [default])
        name = self._column(wanted)
        codes, values = self.table.labels(name)
        self.table.refuse(name, codes == values.index(None), "but every row needs its method")
        present, codes = np.unique(codes, return_inverse=True)
        return Labels(codes, [str(values[code]) for code in present])

    def _find_reference(self, name: Any) -> int:
        names = self.methods.values
        if name is not None and str(name) not in names:
            hint = nearest(str(name), names)
            raise InputError(f"{self.table.name} has no method `{name}` to compare with. {hint}")
        return 0 if name is None else names.index(str(name))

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
        moments = tally(own, self.alpha, reference)
        found = measures(moments, self.alpha, own)
        if undefined := len(rows) - defined(moments):
            found["undefined"] = proportion(undefined, len(rows))
        counts = {"reps": len(rows), "undefined": undefined, "failed": 0, "warned": 0}
        for name, measure in found.items():
            if name in _PAIRED:
                measure = noted(measure, note) if measure.n else measure._replace(note=note)
            values = {"value": measure.value, "mcse": measure.mcse, "exact": np.nan}
            yield {"measure": name, "note": measure.note} | values | counts

    def _taken(self, rows: np.ndarray) -> Columns:
        """The outputs at `rows`, with NaN at -1."""
        found = {key: np.where(rows < 0, np.nan, c[rows]) for key, c in self.outputs.items()}
        if "truth" in found and (found["truth"] == found["truth"][0]).all():
            found["truth"] = np.array(found["truth"][0])
        return found

    def summary(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.rows, columns=self.columns)

    def draw(self, folder: str | Path) -> None:
        from twinsim.figures.standard import write_figures

        methods = self.methods.values
        about = About(
            name=Path(self.table.name).stem,
            grid=self.grid,
            methods={name: {"languages": [], "doc": "", "unchecked": ""} for name in methods},
            reference=methods[self.reference],
            alpha=self.alpha,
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
            | scores(self.outputs, self.alpha)
        )
        result = next(key for key in ("estimate", "p_value", "lower") if key in frame)
        return frame.assign(status=np.where(frame[result].isna(), "undefined", "ok"))


def _check_options(outputs: dict[str, Any], method: Any, reference: Any, alpha: float) -> None:
    if not outputs.keys() & {"estimate", "p_value", "lower"}:
        raise InputError("Name the column of estimates with `estimate`, or of p values, `p_value`.")
    needs = (("lower", "upper"), ("upper", "lower"), ("df", "se"), ("se", "estimate"))
    for key, other in needs:
        if key in outputs and other not in outputs:
            raise InputError(f"`{key}` needs `{other}` too.")
    if reference is not None and method is None:
        raise InputError("`reference` needs `method`, the column that names the methods.")
    if not 0 < alpha < 1:
        raise InputError(f"`alpha` is {alpha}, but it must lie between 0 and 1, as 0.05 does.")


def _number(value: Any) -> float | None:
    try:
        number = float(value)
    except ValueError:
        return None
    return None if np.isnan(number) else number
