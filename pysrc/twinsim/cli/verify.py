"""`twinsim verify`."""

from pathlib import Path
from typing import Annotated

import typer


def verify(
    results: Annotated[Path, typer.Argument(help="A folder of results.")] = Path("results"),
    code: Annotated[
        Path | None, typer.Option(help="The config's folder, if it has moved away.")
    ] = None,
    r_python: Annotated[str | None, typer.Option(help="Your own Python with rpy2.")] = None,
) -> None:
    """Rebuild results in a scratch folder, and compare the bytes.

    Says which results differ, and which file or version has changed. Exits with 1 if any differs.
    Like any build, it runs the studies' code.

    \b
    twinsim verify
    twinsim verify archive/results --code archive/studies
    """
    from twinsim.workflow import verify as verifying

    folder = results.parent if results.name == "manifest.json" else results
    same, lines = verifying.verify(folder, code, r_python)
    print("\n".join(lines))
    raise typer.Exit(0 if same else 1)
