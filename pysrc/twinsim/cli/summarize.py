"""`twinsim summarize`: measures for replicates that were made elsewhere."""

import io
import sys
from pathlib import Path
from typing import Annotated, Any

import typer


def _column(text: str, metavar: str = "COL") -> Any:
    return typer.Option(help=text, metavar=metavar, show_default=False)


def summarize(
    table: Annotated[
        Path, typer.Argument(help="CSV, Parquet or RDS, with a row per replicate and method.")
    ],
    more_by: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
    estimate: Annotated[str | None, _column("The estimates.")] = None,
    true: Annotated[str | None, _column("The true value.", "COL_OR_NUMBER")] = None,
    se: Annotated[str | None, _column("The estimates' standard errors.")] = None,
    df: Annotated[
        str | None, _column("Degrees of freedom, for t intervals.", "COL_OR_NUMBER")
    ] = None,
    lower: Annotated[str | None, _column("Lower ends of intervals; used before --se.")] = None,
    upper: Annotated[str | None, _column("Upper ends of intervals.")] = None,
    p_value: Annotated[str | None, _column("The p values.")] = None,
    method: Annotated[str | None, _column("The methods' names.")] = None,
    reference: Annotated[
        str | None, _column("The method to compare with. Default: the first.", "NAME")
    ] = None,
    by: Annotated[list[str] | None, _column("Columns that define a scenario.", "COL ...")] = None,
    replicate: Annotated[
        str | None, _column("The replicates' numbers, to pair methods. Default: detected.")
    ] = None,
    alpha: Annotated[float, typer.Option(help="Level of tests and of intervals from --se.")] = 0.05,
    figures: Annotated[Path | None, _column("Draw figures into this folder.", "DIR")] = None,
) -> None:
    """Print measures with errors for replicates made elsewhere.

    Examples:

      twinsim summarize runs.csv --estimate b --se se --true 0.5 --method method

      twinsim summarize runs.rds --estimate b --true beta --by n rho --figures figures
    """
    from twinsim.errors import InputError
    from twinsim.external.summary import External
    from twinsim.results.write import write_csv

    # The parser gives an option one value, so the rest of `--by n rho` arrives as arguments.
    if more_by and not by:
        raise InputError(f"`{more_by[0]}` is one argument too many. Give one table at a time.")
    outputs = {"estimate": estimate, "truth": true, "se": se, "df": df}
    outputs |= {"lower": lower, "upper": upper, "p_value": p_value}
    scenario = [*(by or ()), *(more_by or ())]
    study = External(table, outputs, method, reference, scenario, replicate, alpha)
    if figures:
        study.draw(figures)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    write_csv(sys.stdout, study.columns, study.rows)
