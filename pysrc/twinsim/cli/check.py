"""`twinsim check`: compare an R function with its Python port."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option


def check(
    r_file: Annotated[Path, Argument(metavar="FILE.R", help="The original, as it is.")],
    python_file: Annotated[Path, Argument(metavar="FILE.py", help="The port.")],
    more_args: Annotated[list[str] | None, Argument(metavar="NAME=JSON", hidden=True)] = None,
    function: Annotated[
        str | None, Option(metavar="F", help="The function, if both files define several.")
    ] = None,
    args: Annotated[
        list[str] | None, Option(metavar="NAME=JSON ...", help="Its arguments.")
    ] = None,
    seed: Annotated[int, Option(help="The seed of the whole check.")] = 1,
    tolerance: Annotated[float, Option(help="The relative gap allowed per value.")] = 1e-9,
    alpha: Annotated[float, Option(help="The chance of a false `differs`.")] = 1e-3,
    calls: Annotated[
        int | None, Option(help="Calls to compare; by default 30 to 1000, by their size.")
    ] = None,
    time_limit: Annotated[float, Option(help="Seconds allowed for one call.")] = 30,
    r_package: Annotated[
        list[str] | None, Option(metavar="NAME", help="An R package to install; repeatable.")
    ] = None,
    r_python: Annotated[
        str | None, Option(metavar="PYTHON", help="Use the R and rpy2 of this Python.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE.png", help="Draw Python against R; PNG, PDF or SVG.")
    ] = None,
    json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Show whether a Python port gives the answers of its R original.

    The port takes the same arguments, and `rng`, a NumPy Generator, if it draws random numbers.

    Exits with 0 for `matches` and `consistent`, 1 for `differs`, and 3 for `inconclusive`.

    Examples:

    \b
    twinsim check power.R power.py --function power_sim --args reps=200 n=30 delta=0.8

    twinsim check z.R z.py --args 'x=[4.1, null, 3.8]' --plot z.png --json
    """
    from twinsim.r.environment import RSpec
    from twinsim.r.session import RSession

    _refuse_early([r_file, python_file], plot)
    os.environ["MPLBACKEND"] = "Agg"  # A port's plt.show() must not wait for a window.
    with RSession(RSpec(tuple(r_package or ()), r_python)) as session:
        session.start()  # R boots while NumPy and the port are imported.
        from twinsim.checks import ports
        from twinsim.checks.ports.arguments import parse_arguments
        from twinsim.checks.ports.result import EXIT_STATUS

        with _progress() as on_call:
            result = ports.check(
                r_file,
                python_file,
                function,
                parse_arguments([*(args or ()), *(more_args or ())]),
                seed=seed,
                tolerance=tolerance,
                alpha=alpha,
                calls=calls,
                time_limit=time_limit,
                session=session,
                on_call=on_call,
            )
    print(result.as_json() if json else result.as_text(wrapped=sys.stdout.isatty()), flush=True)
    if plot:
        from twinsim.checks.ports.plot import save_plot

        save_plot(result, tolerance, plot)
    raise Exit(EXIT_STATUS[result.verdict])


def _refuse_early(files: list[Path], plot: Path | None) -> None:
    """Slips that should not wait for R to be installed, or for the check to end."""
    from twinsim.errors import InputError

    for file in files:
        if not file.is_file():
            raise InputError(f"{file}: no such file.")
    if plot and plot.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"--plot {plot}: the name must end in .png, .pdf or .svg.")


@contextmanager
def _progress() -> Iterator[Callable[[], object] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    columns = SpinnerColumn(), "{task.completed:.0f} calls compared", TimeElapsedColumn()
    console = Console(file=sys.stderr)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as progress:
        task = progress.add_task("", total=None)
        yield lambda: progress.advance(task)
