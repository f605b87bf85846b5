"""`twinsim harvest`: record an R package on the calls in its own examples and tests."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from twinsim.cli.check.command import failure_as_status


def harvest(
    package: Annotated[
        str, Argument(metavar="RPACKAGE", help="The package's name, or its source folder.")
    ],
    python: Annotated[
        str, Option(metavar="PORT", help="The port, as a module or a file. It need not exist yet.")
    ],
    output: Annotated[Path, Option(metavar="DIR", help="For the recordings and ports.yaml.")],
    explore: Annotated[bool, Option("--explore", help="Also record generated arguments.")] = False,
    examples: Annotated[
        list[Path] | None, Option(metavar="FILE.R", help="Further calls of your own; repeatable.")
    ] = None,
    max_calls: Annotated[
        int | None, Option(help="Calls to keep of one export; by default 25.")
    ] = None,
    seed: Annotated[int | None, Option(help="The seed of draws and inputs; by default 1.")] = None,
    time_limit: Annotated[
        float | None, Option(help="Seconds for one file of examples or tests; by default 30.")
    ] = None,
    r_packages: Annotated[
        list[str] | None,
        Option("--r-package", metavar="NAME", help="An R package that they need; repeatable."),
    ] = None,
    r_python: Annotated[
        str | None, Option(metavar="PYTHON", help="Use the R and rpy2 of this Python.")
    ] = None,
) -> None:
    """Record an R package's functions on the calls in its own examples and tests.

    It writes a recording for each exported function, and DIR/ports.yaml, which lists their checks.
    Checking that list needs no R. Exits with 3 if no call could be recorded.

    Examples:

    \b
    twinsim harvest moments --python moments.py --output recorded --explore
    twinsim check recorded/ports.yaml --min-coverage 0.9
    """
    given = {name: value for name, value in locals().items() if value is not None}
    with failure_as_status():
        from twinsim.ports.harvest import harvester, summary

        with _progress() as on_step:
            found = harvester.harvest(harvester.HarvestRequest(**given), on_step)
        print(summary.as_text(found), flush=True)
    raise Exit(0 if any(export.kept for export in found.exports) else 3)


@contextmanager
def _progress() -> Iterator[Callable[[str], object]]:
    """One line that is written over. A spinner would need a thread, and the work is forked."""

    def show(step: str) -> None:
        if sys.stderr.isatty():
            print(f"\r\033[K{step:.78}", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        show("")
