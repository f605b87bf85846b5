"""`twinsim verify`."""

from pathlib import Path
from typing import Annotated

import typer


def verify(
    results: Annotated[Path, typer.Argument(help="A folder of results.")] = Path("results"),
    code: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The config's folder, if it has moved away.")
    ] = None,
    r_python: Annotated[
        str | None, typer.Option(metavar="PYTHON", help="A Python with rpy2, to use your own R.")
    ] = None,
) -> None:
    """Rebuild results in a scratch folder, and compare the bytes.

    It says which results differ, and which file or version has changed. It exits with 1 if any
    result differs. Like any build, it runs the studies' code.

    Examples:

    \b
    twinsim verify
    twinsim verify archive/results --code archive/studies
    """
    from twinsim.workflow import verify as verifying

    folder = results.parent if results.name == "manifest.json" else results
    same, lines = verifying.verify(folder, code, r_python)
    print("\n".join(lines))
    raise typer.Exit(0 if same else 1)
