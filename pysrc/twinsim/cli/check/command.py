"""The options of `twinsim check`, and what it prints."""

import os
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from twinsim.errors import InputError
from twinsim.ports.failures import FAILED, as_message

if TYPE_CHECKING:
    from twinsim.ports.lists.listing import CheckList
    from twinsim.ports.request import Request

Words = list[str] | None
_NOT_OPTIONS = "sides", "function", "plot", "json", "min_coverage"


def _many(*flags: str, of: str = "NAME ...", help: str) -> Any:
    return Option(*flags, metavar=of, help=help)


def check(
    sides: Annotated[Words, Argument(metavar="[R SIDE] [PYTHON SIDE]", show_default=False)] = None,
    function: Annotated[
        Words, _many(of="F", help="The function, if there are several; repeatable.")
    ] = None,
    args: Annotated[
        Words, _many(of="NAME=JSON ...", help="Arguments; d=@data.csv is a data frame.")
    ] = None,
    r_expr: Annotated[
        str | None, Option("--r", metavar="CODE", help="The original, as an expression.")
    ] = None,
    py_expr: Annotated[
        str | None, Option("--py", metavar="CODE", help="The port, as an expression.")
    ] = None,
    imports: Annotated[
        Words,
        _many("--import", of="MODULE", help="For Python code, or 'from X import Y'; repeatable."),
    ] = None,
    vars: Annotated[Words, _many(help="Compare two whole scripts on these variables.")] = None,
    r_args: Annotated[
        Words, _many("--r-arg", of="NAME=CODE", help="An argument for R alone; repeatable.")
    ] = None,
    py_args: Annotated[
        Words, _many("--py-arg", of="NAME=CODE", help="One for Python alone; repeatable.")
    ] = None,
    rename: Annotated[Words, _many(of="R=PYTHON ...", help="Python's names for R's.")] = None,
    only: Annotated[Words, _many(help="Compare only these outputs.")] = None,
    ignore: Annotated[Words, _many(help="Leave out these outputs.")] = None,
    shared: Annotated[
        bool, Option("--shared", help="Compare the fields that both return.")
    ] = False,
    up_to_sign: Annotated[Words, _many(help="Outputs whose columns may be negated.")] = None,
    up_to_labels: Annotated[
        Words, _many(help="Outputs whose groups may have other labels.")
    ] = None,
    exact: Annotated[bool, Option("--exact", help="Let `consistent` fail too.")] = False,
    explore: Annotated[bool, Option("--explore", help="Also try generated arguments.")] = False,
    rejects: Annotated[
        bool, Option("--rejects", help="The port must refuse what R refuses.")
    ] = False,
    without: Annotated[
        Words,
        _many(
            of="KIND ...",
            help="Explore no ties, missing, constant, single, empty, lengths, odd, even, unequal, "
            "bounds, scales or options.",
        ),
    ] = None,
    fixed: Annotated[Words, _many(help="Arguments that --explore leaves as they are.")] = None,
    record: Annotated[
        Path | None,
        Option(
            metavar="FILE.json", help="Keep R's side, for checks without R; for a list, a folder."
        ),
    ] = None,
    min_coverage: Annotated[
        float | None, Option(metavar="SHARE", help="Fail if the calls reach less of R's branches.")
    ] = None,
    seed: Annotated[int | None, Option(help="The seed of the whole check; by default 1.")] = None,
    tolerance: Annotated[
        float | None, Option(help="The relative gap allowed; by default 1e-9.")
    ] = None,
    alpha: Annotated[
        float | None, Option(help="The chance of a false `differs`; by default 0.001.")
    ] = None,
    calls: Annotated[int | None, Option(help="Calls to compare; by default 30 to 5000.")] = None,
    time_limit: Annotated[float | None, Option(help="Seconds for one call; by default 30.")] = None,
    r_packages: Annotated[
        Words, _many("--r-package", of="NAME", help="An R package to install; repeatable.")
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

    The R side is a file, package::function, a package's folder or a recording. The Python side is
    a file or module:function. A YAML file in place of both lists many checks.

    Exits with 0 for `matches` and `consistent`, 1 for `differs`, 3 for `inconclusive`, and 2 if
    there is no verdict.

    Examples:

    \b
    twinsim check power.R power.py --function power_sim --args reps=200 n=30 delta=0.8
    twinsim check stats::mad mypkg.robust:mad --args 'x=[4.1, 5, 3.8]' --explore
    twinsim check --r 'sd(x)' --py 'x.std(ddof=1)' --args 'x=[1, 2, 4]'
    twinsim check ports.yaml --min-coverage 0.9
    """
    given = dict(locals())  # The options are named as the fields of a Request are.
    os.environ["MPLBACKEND"] = "Agg"  # A port's plt.show() must not wait for a window.
    with failure_as_status():
        from twinsim.ports.arguments.text import parse_arguments, settings

        from_files = {}  # the arguments that name a file, as they were typed
        for word in args or ():
            name, _, value = word.partition("=")
            if value.startswith("@"):
                from_files[name] = value
        given |= {
            "r_args": settings("--r-arg", r_args or (), "NAME=CODE, such as FUN=median"),
            "py_args": settings("--py-arg", py_args or (), "NAME=CODE, such as axis=0"),
            "rename": settings("--rename", rename or (), "R_NAME=PYTHON_NAME, such as Sigma=cov"),
            "args": parse_arguments(args or ()),
            "typed": from_files,
        }
        options = {
            name: value
            for name, value in given.items()
            if name not in _NOT_OPTIONS and _was_given(value)
        }
        from twinsim.ports.lists.listing import CheckList

        checks = _checks(sides or [], list(dict.fromkeys(function or ())), options)
        if min_coverage is not None:
            listing = checks if isinstance(checks, CheckList) else CheckList([("", checks)])
            if listing.is_partial:
                raise InputError("--min-coverage is for a whole list. Leave out --function.")
            checks = replace(listing, min_coverage=min_coverage)
        if isinstance(checks, CheckList):
            if plot:
                raise InputError("--plot draws one check. Name one function.")
            status = _check_many(checks, record if _is_list(sides or []) else None, json)
        else:
            status = _check_one(checks, plot, json)
    raise Exit(status)


def _was_given(value: Any) -> bool:
    """Tell a value from an option's default. A seed or a tolerance may be 0."""
    return bool(value) or type(value) in (int, float)


def _is_list(sides: list[str]) -> bool:
    return bool(sides) and sides[0].lower().endswith((".yaml", ".yml"))


def _listed(sides: list[str], functions: list[str], options: dict[str, Any]) -> "CheckList":
    from twinsim.ports.lists.listing import read_checks

    if sides[1:] or options.keys() & {"args", "r_expr", "py_expr", "vars"}:
        raise InputError(f"{sides[0]} says what to check, so name no other code or arguments.")
    if folder := options.get("record"):
        # Each check gets a file of its own later. Until then it needs some, in place of a port.
        options = {**options, "record": folder / ".json"}
    listing = read_checks(Path(sides[0]), options)
    return listing.only(functions) if functions else listing


def _checks(
    sides: list[str], functions: list[str], options: dict[str, Any]
) -> "Request | CheckList":
    """Return the one check that the command asks for, or several with their names."""
    from twinsim.ports.lists.listing import CheckList
    from twinsim.ports.request import Request

    if _is_list(sides):
        return _listed(sides, functions, options)
    if len(sides) > 2:
        raise InputError(f"`{sides[2]}` is one word too many. Arguments go as --args NAME=JSON.")
    r_side = sides[0] if sides else None
    python_side = sides[1] if len(sides) == 2 else None
    if len(sides) == 1 and "r_expr" in options and not _is_in_r(sides[0]):
        r_side, python_side = None, sides[0]
    request = Request(r_side, python_side, functions[0] if functions else None, **options)
    if len(functions) < 2:
        return request
    if request.record:
        raise InputError("A recording holds one function. Name one with --function.")
    return CheckList([(name, replace(request, function=name)) for name in functions])


def _is_in_r(side: str) -> bool:
    return side.lower().endswith(".r") or "::" in side or (Path(side) / "DESCRIPTION").is_file()


def _check_many(listing: "CheckList", folder: Path | None, json: bool) -> int:
    """Run a list of checks, and record them in `folder` if there is one."""
    from twinsim.ports.lists import report, suite, writing

    if folder:
        listing = replace(listing, checks=writing.recording_into(folder, listing.checks))
    found = report.Report(listing, suite.run_suite(listing))
    print(found.as_json() if json else found.as_text(sys.stdout.isatty()), flush=True)
    if folder and writing.write_recorded(folder, listing.checks) and not json:
        print(f"To check without R: twinsim check {shlex.quote(str(folder / writing.LIST))}")
    return found.exit_status


def _check_one(request: "Request", plot: Path | None, json: bool) -> int:
    from twinsim.ports.checker import run_check

    if plot and plot.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"--plot {plot}: the name must end in .png, .pdf or .svg.")
    with _progress() as on_call:
        result = run_check(request, None, on_call)
    print(result.as_json() if json else result.as_text(wrapped=sys.stdout.isatty()), flush=True)
    if plot:
        from twinsim.cli.check.plot import save_plot

        save_plot(result, plot)
    return result.exit_status


@contextmanager
def failure_as_status() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        print(f"twinsim: {as_message(error)}", file=sys.stderr)
        raise Exit(FAILED) from None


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
