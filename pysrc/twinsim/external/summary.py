"""Measures for replicates that were made elsewhere: one row per replicate and method."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from twinsim.external.aims import Aims
from twinsim.external.options import Options
from twinsim.external.replicates import Replicates
from twinsim.measures import (
    NULL_HOLDS,
    PAIRED,
    Columns,
    defined,
    difference_of_means,
    measures,
    noted,
    proportion,
    scores,
    tally,
)
from twinsim.names import SUMMARY_COLUMNS, difference_name
from twinsim.results.rows import count_cells, measure_cells, shown
from twinsim.results.schema import About, Results
from twinsim.tables.read import read_table

if TYPE_CHECKING:  # The command starts sooner without pandas.
    import pandas as pd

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
    nominal: Mapping[str, float] | None = None,
    better: Mapping[str, str] | None = None,
    sheet: str | None = None,
    object: str | None = None,
    figures: str | Path | None = None,
) -> "pd.DataFrame":
    """Compute the measures, with their Monte Carlo errors, of replicates that were made elsewhere.

    Args:
        table: A data frame, or the path of a CSV, Parquet, R, Stata or Excel file. It has a row for
            each replicate and method, or a column for each method.
        estimate: The column of estimates. Several columns are methods, and the other outputs then
            take a column for each.
        true: The true value, as a number or a column.
        se: The column of standard errors, which gives an interval and a Wald test.
        df: The degrees of freedom of that interval and test, as a number or a column.
        lower: The column of an interval's lower ends, which is used before the one from `se`.
        upper: The column of its upper ends.
        p_value: The column of p values, which is used before any test from an interval.
        reject: The column of a method's own decisions, which is used before `p_value`.
        covered: The column that says whether a method's confidence set held the truth.
        method: The column that names the methods. Of several, each combination is a method.
        reference: The method that the others are compared with. By default it is the first.
        by: The columns that define a scenario.
        replicate: The column that pairs the methods' rows. By default it is looked for.
        alpha: The level of tests, and of intervals from `se`.
        null_value: The value that an interval or `se` tests. By default it is 0.
        nominal: Columns of your own numbers, each with the value that its mean should have, as in
            `{"fdp": 0.05}`. The summary has their means, and the figures draw the value as a line.
        better: Columns of your own numbers, each with "higher" or "lower", as in
            `{"auc": "higher"}`. The summary has their means, and as `auc_difference` the paired
            difference from the reference method.
        sheet: The sheet of an Excel file, if several have the columns.
        object: The object in an .rda file, if several have the columns.
        figures: A folder to draw the standard figures into.

    Returns:
        The rows of `summary.csv`: one for each scenario, method and measure.

    Raises:
        InputError: An option or a cell cannot be used, or a row looks like a total or a mean.

    Examples:
        >>> import twinsim
        >>> runs = {"n": [10, 10, 40, 40], "b": [0.2, 1.0, 0.4, 0.6]}
        >>> summary = twinsim.summarize(runs, estimate="b", true=0.5, by="n")
        >>> summary.query("measure == 'mse'")[["n", "value"]].round(3).to_numpy().tolist()
        [[10.0, 0.17], [40.0, 0.01]]
    """
    outputs = {"estimate": estimate, "truth": true, "se": se, "df": df}
    outputs |= {"lower": lower, "upper": upper, "p_value": p_value}
    outputs |= {"reject": reject, "covered": covered}
    aims = Aims(nominal, better)
    options = Options(outputs, method, reference, by, replicate, alpha, null_value, aims)
    study = External(table, options, sheet, object)
    if study.warning:
        warnings.warn(study.warning, stacklevel=2)
    if figures is not None:
        study.draw(figures)
    return study.summary()


class External:
    """The summary and figures of one table. The arguments are those of `summarize`."""

    def __init__(
        self, source: Any, options: Options, sheet: str | None = None, object: str | None = None
    ) -> None:
        self._options = options
        self._table = read_table(source, self._options.column_names(), sheet, object)
        self._name = Path(source).stem if isinstance(source, str | Path) else self._table.name
        self._replicates = Replicates(self._table, self._options)
        self._reference = self._replicates.methods.values[self._replicates.reference]
        self._grid = [name for name in self._replicates.by if name != "target"]
        self.columns = [*self._grid, *SUMMARY_COLUMNS]

    @property
    def warning(self) -> str:
        """What the user must be told beside the summary, if anything."""
        if not self._table.empty_rows:
            return ""
        return (
            f"{self._table.name}: empty rows are left out, {self._table.empty_rows:,} in all. If "
            "they are replicates without a result, write NA in them, to count them as undefined."
        )

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        """The rows of the summary, whose keys are `columns`."""
        replicates, found = self._replicates, []
        for point, methods in replicates.scenarios.items():
            scenario = dict(zip(replicates.by, point, strict=True))
            for method, rows in methods.items():
                labels = {"language": "", "target": "", "method": replicates.methods.values[method]}
                is_reference = method == replicates.reference
                reference_rows = None if is_reference else methods.get(replicates.reference)
                found += [labels | scenario | row for row in self._measured(rows, reference_rows)]
        return found

    def _measured(
        self, rows: np.ndarray, reference_rows: np.ndarray | None
    ) -> Iterator[dict[str, Any]]:
        """Yield the measures of one method in one scenario."""
        options, own = self._options, self._replicates.outputs_at(rows)
        reference, note = None, ""
        if reference_rows is not None and ("estimate" in own or options.aims.better):
            reference, note = self._partners(rows, reference_rows)
        moments = tally(own, options.alpha, reference, options.tested_value)
        found = measures(moments, options.alpha, own, options.tested_value)
        null_holds = "truth" in own and bool((own["truth"] == options.null_value).all())
        if null_holds and "rejection" in found:
            found["rejection"] = noted(found["rejection"], NULL_HOLDS)
        paired = list(PAIRED)
        for name in options.aims.better:
            if reference is not None and difference_name(name) not in found:
                paired.append(difference_name(name))
                found[paired[-1]] = difference_of_means(
                    own[name], reference[name], defined(moments), self._reference
                )
        undefined = len(rows) - defined(moments)
        found["undefined"] = proportion(undefined, len(rows))
        for name, measure in shown(found).items():
            if name in paired:
                measure = noted(measure, note) if measure.n else measure._replace(note=note)
            yield measure_cells(name, measure) | count_cells(len(rows), undefined)

    def _partners(self, rows: np.ndarray, reference_rows: np.ndarray) -> tuple[Columns, str]:
        """Return the reference's outputs in the order of `rows`, and how they were paired."""
        replicates, pairing = self._replicates, self._replicates.pairing
        partners = pairing.match(rows, reference_rows) if pairing else None
        if pairing is None or partners is None:
            nobody = np.full(len(rows), -1)
            return replicates.outputs_at(nobody), "not paired: name the replicate column"
        return replicates.outputs_at(partners), f"against {self._reference}, {pairing.note}"

    def summary(self) -> "pd.DataFrame":
        import pandas as pd

        frame = pd.DataFrame(self.rows, columns=self.columns)
        for name, (_, values) in self._replicates.by.items():
            # Beside a missing value, pandas would round 64-bit integers to floats.
            if frame[name].dtype == float and any(v != float(v) for v in values if v is not None):
                frame[name] = pd.Series([row[name] for row in self.rows], dtype=object)
        return frame

    def draw(self, folder: str | Path) -> None:
        """Write the standard figures into a folder."""
        from twinsim.figures.standard import write_figures

        methods = self._replicates.methods.values
        about = About(
            name=self._name,
            grid=self._grid,
            methods={name: {"languages": [], "doc": "", "unchecked": ""} for name in methods},
            reference=self._reference,
            alpha=self._options.alpha,
            null_value=self._options.null_value,
            nominal=self._options.aims.nominal,
            better=self._options.aims.better,
        )
        write_figures(Results(about, self._frame), folder)

    def _frame(self, name: str) -> "pd.DataFrame":
        """Return one of the tables of `Results`. Only two have rows."""
        import pandas as pd

        if name == "summary":
            return self.summary()
        if name != "replicates":
            return pd.DataFrame()
        replicates, options = self._replicates, self._options
        labels = replicates.by | {"method": replicates.methods}
        count = len(replicates.methods.codes)
        frame = pd.DataFrame(
            {"language": "", "target": "", "message": "", "replicate": range(count)}
            | {key: pd.Series(values).array[codes] for key, (codes, values) in labels.items()}
            | replicates.outputs
            | scores(replicates.outputs, options.alpha, options.tested_value)
        )
        return frame.assign(status=np.where(frame[options.lead].isna(), "undefined", "ok"))
