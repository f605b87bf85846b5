"""`twinsim new`: a starter study."""

import shlex
from pathlib import Path
from typing import Annotated

import typer


def new(
    name: Annotated[Path, typer.Argument(help="The folder to write, which names the study.")],
    r_only: Annotated[bool, typer.Option("--r-only", help="Write the study in R alone.")] = False,
) -> None:
    """Write a folder with a starter study, which runs as it is.

    Examples:

      twinsim new location

      twinsim new location --r-only
    """
    from twinsim.cli.starter import write_starter

    written = write_starter(name, r_only)
    print(
        f"Wrote {', '.join(written)} in {name}. Next:\n  cd {shlex.quote(str(name))} && twinsim run"
    )
