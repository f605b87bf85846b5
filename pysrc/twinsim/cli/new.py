"""`twinsim new`: a starter study."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from twinsim.errors import InputError


def new(
    name: Annotated[
        Path | None, typer.Argument(help="The folder to write, which names the study.")
    ] = None,
    script: Annotated[
        Path | None, typer.Option("--from", help="Write only a config, for this R script.")
    ] = None,
    r_only: Annotated[bool, typer.Option("--r-only", help="Write the study in R alone.")] = False,
) -> None:
    """Write a folder with a starter study, which runs as it is.

    Examples:

      twinsim new location

      twinsim new location --r-only

      twinsim new --from run.R
    """
    from twinsim.cli.starter import write_config, write_starter

    if script:
        print(f"Wrote {write_config(script, name or Path())}. Fill it in, and run: twinsim run")
        return
    if not name:
        raise InputError("Name a folder, as in `twinsim new location`, or a script with --from.")
    written = write_starter(name, r_only)
    print(
        f"Wrote {', '.join(written)} in {name}. Next:\n  cd {shlex.quote(str(name))} && twinsim run"
    )
