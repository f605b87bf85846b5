"""`twinsim replay`."""

import contextlib
import os
from pathlib import Path
from typing import Annotated

import typer


def replay(
    study: Annotated[str, typer.Argument(help="The study's name in the config.")],
    replicate: Annotated[
        int, typer.Option(metavar="N", help="The replicate's number, counted from 0.")
    ] = 0,
    at: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="A grid or tuning value. Repeat it for each."),
    ] = None,
    method: Annotated[
        str | None, typer.Option(metavar="NAME", help="Run only this method.")
    ] = None,
    language: Annotated[
        str | None,
        typer.Option(
            metavar="python|r", help="Whose run the replicate is from. Default: Python's."
        ),
    ] = None,
    save: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Save the data in a .csv, .rds, .npz or .pkl file."),
    ] = None,
    debug: Annotated[
        bool, typer.Option("--debug", help="Step through the method in pdb or R's browser.")
    ] = False,
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The config. Default: that of this folder's latest run."),
    ] = None,
) -> None:
    """Run one replicate again with today's code, and print what each method gives.

    messages.csv and crosscheck.csv have this command for each failure and disagreement.

    Examples:

    \b
    twinsim replay poisson --replicate 17 --at theta=0.5 --at n=5
    twinsim replay logistic --replicate 3 --at n=20 --save data.csv
    twinsim replay logistic --replicate 3 --at n=20 --method firth --debug
    """
    from twinsim.cli.run import config_here
    from twinsim.processes import ONE_THREAD

    os.environ.update(ONE_THREAD)  # This must come before NumPy is imported.
    from twinsim.cli.save import save_data
    from twinsim.study.r_data import Shapes
    from twinsim.workflow.opened import OpenStudy
    from twinsim.workflow.reproduce import Replay
    from twinsim.workflow.selection import find_scenario, find_study

    source = find_study(study, config, config_here())
    save = save and save.absolute()
    with contextlib.chdir(source.base), OpenStudy(source) as opened:
        twins = opened.twins
        scenario, variants = find_scenario(twins, at or [], method, language and language.lower())
        again = Replay(twins, scenario, variants, replicate)
        for line in again.lines():
            print(line, flush=True)
        if save:
            data = again.data()
            if save.suffix.lower() == ".rds":
                shapes = Shapes(twins.code.in_r("draw"), twins.code.session)
                data = shapes.of_one(data, scenario.values)
            save_data(data, save, lambda: twins.code.session)
            print(f"Saved the data in {save}.")
        if debug:
            again.debug()
