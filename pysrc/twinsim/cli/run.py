"""`twinsim run`."""

import logging
import re
import sys
from functools import partial
from pathlib import Path

import typer

from twinsim.bundled import ROOT

_SETS_CORES = re.compile(r"--(cores|jobs|profile|executor)\b")
_ASKS_FOR_DETAIL = re.compile(r"--(dry|print|verbose|quiet|report|lint|profile|exec)")
_ABOUT_A_FAILED_JOB = re.compile(
    r"returned non-zero exit status|job execution failed|did not complete"
)


def run(context: typer.Context) -> None:
    """Build ./results from a config.

    CONFIG defaults to ./config.yaml or, where there is none, to the bundled studies. All cores are
    used unless -c or -j says otherwise. Exits with 1 if a check says `differs`. A further CONFIG
    replaces the keys that it sets.

    \b
    twinsim run
    twinsim run studies/config.yaml -c 4
    twinsim run -n                                  what would run
    twinsim run --assume-unchanged                  keep the results after a harmless edit
    twinsim run poisson                             one study
    twinsim run results/poisson/figures/n_mse.png   one figure
    twinsim run --profile slurm                     on a cluster
    """
    sys.exit(build(context.args))


def build(arguments: list[str]) -> int:
    from twinsim.workflow.snakemake import forkserver

    forkserver.prepare_for("simulate")  # while Snakemake is imported

    from twinsim.cli.forwarding import merged, readable
    from twinsim.config.reading import parse

    if "--assume-unchanged" in arguments:
        others = [argument for argument in arguments if argument != "--assume-unchanged"]
        arguments = ["--config=assume_unchanged=true", *others]
    configs, arguments = merged(arguments)
    ours = ["--snakefile", str(ROOT / "Snakefile")]
    if configs := configs or list(filter(None, [config_here()])):
        ours += ["--configfile", *map(readable, configs)]
    if not any(map(_SETS_CORES.match, arguments)):
        ours += ["--cores", "all"]
    statuses: list[int] = []
    briefly = not any(map(_ASKS_FOR_DETAIL.match, arguments))
    logging.getLogger("snakemake.logging").addFilter(partial(_worth_saying, briefly, statuses))
    if briefly:
        ours += ["--quiet", "rules", "progress", "host"]
    # Given as options, since Snakemake announces a profile on every run. Last, since those above
    # would take a target for one more value.
    profile = parse(ROOT / "profiles" / "default" / "config.yaml")
    ours += [f"--{key}" if value is True else f"--{key}={value}" for key, value in profile.items()]
    ours += ["--workflow-profile", "none"]
    for i, argument in enumerate(arguments):
        if argument == "slurm" and arguments[i - 1] == "--profile" and not Path(argument).exists():
            arguments[i] = str(ROOT / "workflow" / "profiles" / "slurm")

    from snakemake.cli import main

    try:
        main([*ours, *arguments])
    except SystemExit as end:
        return max([int(end.code or 0), *statuses])
    return 0


def _worth_saying(briefly: bool, statuses: list[int], record: logging.LogRecord) -> bool:
    """Jobs say what they have done, and why they failed, more briefly than Snakemake does."""
    message = record.getMessage()
    # Snakemake exits with 1 whatever failed, but bad input has a status of its own.
    statuses += [2] * ("returned non-zero exit status 2." in message)
    if not briefly:
        return True
    if record.levelno <= logging.INFO:
        return message.startswith("Nothing to be done")
    return not _ABOUT_A_FAILED_JOB.search(message)


def config_here() -> Path | None:
    found = (p for p in Path().iterdir() if p.name.lower() in ("config.yaml", "config.yml"))
    return min(found, default=None)
