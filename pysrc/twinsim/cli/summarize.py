"""`twinsim summarize`: measures for replicates that were made elsewhere."""

import io
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from twinsim.cli.parsing import refuse_repeats
from twinsim.errors import InputError

Names = list[str] | None


def _option(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, show_default=False)


def _columns(text: str, metavar: str = "COL") -> Any:
    return _option(text, f"{metavar} ...")


def _by_column(option: str, settings: Names) -> dict[str, str]:
    """Read words such as `auc=higher`."""
    refuse_repeats(option, settings or [])
    found = {}
    for setting in settings or []:
        column, _, value = setting.rpartition("=")
        if not column:
            raise InputError(f"`{option}` has `{setting}`. Write a column, `=` and its value.")
        found[column] = value
    return found


def summarize(
    table: Annotated[
        Path, typer.Argument(help="A .csv, .parquet, .rds, .rda, .dta or .xlsx file of replicates.")
    ],
    estimate: Annotated[Names, _columns("The estimates; several columns are methods.")] = None,
    true: Annotated[Names, _columns("The true value.", "COL_OR_NUMBER")] = None,
    se: Annotated[Names, _columns("The estimates' standard errors.")] = None,
    df: Annotated[Names, _columns("Degrees of freedom, for t intervals.", "COL_OR_NUMBER")] = None,
    lower: Annotated[Names, _columns("Lower ends of intervals; used before --se.")] = None,
    upper: Annotated[Names, _columns("Upper ends of intervals.")] = None,
    p_value: Annotated[Names, _columns("The p values.")] = None,
    reject: Annotated[Names, _columns("The tests' decisions; used before --p-value.")] = None,
    covered: Annotated[Names, _columns("Whether the truth was covered.")] = None,
    method: Annotated[Names, _columns("The methods' names.")] = None,
    reference: Annotated[
        str | None, _option("The method to compare with. Default: the first.", "NAME")
    ] = None,
    by: Annotated[Names, _columns("Columns that define a scenario.")] = None,
    replicate: Annotated[
        str | None, _option("The replicates' numbers, to pair methods. Default: detected.", "COL")
    ] = None,
    alpha: Annotated[float, typer.Option(help="Level of tests and of intervals from --se.")] = 0.05,
    null_value: Annotated[
        float | None, _option("The value that --se or an interval tests. Default: 0.", "NUMBER")
    ] = None,
    nominal: Annotated[
        Names,
        _columns("Your own numbers, and the value that each mean should have.", "COL=NUMBER"),
    ] = None,
    better: Annotated[
        Names,
        _columns(
            "Your own numbers to compare in pairs, as in auc=higher or loss=lower.", "COL=WAY"
        ),
    ] = None,
    sheet: Annotated[str | None, _option("The sheet of an .xlsx file.", "NAME")] = None,
    object: Annotated[str | None, _option("The object in an .rda file.", "NAME")] = None,
    figures: Annotated[Path | None, _option("Draw figures into this folder.", "DIR")] = None,
) -> None:
    """Print measures with errors for replicates made elsewhere.

    Examples:

      twinsim summarize runs.csv --estimate b --se se --true 0.5 --method method

      twinsim summarize runs.rds --estimate b --true beta --by n rho --figures figures

      twinsim summarize wide.csv --estimate b_ols b_iv --se se_ols se_iv --true 0.5

      twinsim summarize fdr.csv --method rule --nominal fdp=0.05 --better power=higher
    """
    from twinsim.external.aims import Aims
    from twinsim.external.options import Options
    from twinsim.external.summary import External
    from twinsim.results.write import write_csv

    outputs = {
        "estimate": estimate,
        "truth": true,
        "se": se,
        "df": df,
        "lower": lower,
        "upper": upper,
        "p_value": p_value,
        "reject": reject,
        "covered": covered,
    }
    aims = Aims(_by_column("--nominal", nominal), _by_column("--better", better))
    options = Options(outputs, method, reference, by, replicate, alpha, null_value, aims)
    study = External(table, options, sheet, object)
    if study.warning:
        print(f"twinsim: {study.warning}", file=sys.stderr)
    if figures:
        study.draw(figures)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    write_csv(sys.stdout, study.columns, study.rows)
