"""The `twinsim` command. Each subcommand imports what it needs only when it runs."""

from typing import Annotated

import typer

import twinsim
from twinsim.cli.check import CheckCommand, check
from twinsim.cli.harvest import harvest
from twinsim.cli.new import new
from twinsim.cli.parsing import Command
from twinsim.cli.replay import replay
from twinsim.cli.run import run
from twinsim.cli.schema import schema
from twinsim.cli.summarize import summarize
from twinsim.cli.verify import verify
from twinsim.errors import as_exit_status
from twinsim.processes import collect_rarely

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command(
    cls=Command,
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
    options_metavar="[CONFIG] [TARGETS] [SNAKEMAKE OPTIONS]",
)(run)
app.command(cls=Command)(new)
app.command(cls=CheckCommand)(check)
app.command(cls=Command)(harvest)
app.command(cls=Command)(summarize)
app.command(cls=Command)(replay)
app.command(cls=Command)(verify)
app.command(cls=Command)(schema)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"twinsim {twinsim.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Simulation studies in Python and R, cross-checked, with a reproducible report.

    \b
    twinsim new mine && cd mine && twinsim run
    twinsim check routine.R port.py --function f --args n=20
    twinsim summarize results.csv --estimate b --true 0.5 --method method
    """


def main() -> None:
    collect_rarely()
    with as_exit_status():
        app()
