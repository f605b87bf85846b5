"""`twinsim run`."""

import logging
import re
import sys
import threading
from pathlib import Path

import typer

from twinsim.bundled import ROOT
from twinsim.errors import InputError

_SETS_CORES = re.compile(r"--(cores|jobs|profile|executor)\b")
_ASKS_FOR_DETAIL = re.compile(r"--(dry|print|verbose|quiet|report|lint|profile|exec)")
_ABOUT_A_FAILED_JOB = re.compile(
    r"returned non-zero exit status|job execution failed|did not complete"
)


def run(context: typer.Context) -> None:
    """Run the studies of a config, and write their tables, figures and report in ./results.

    CONFIG is ./config.yaml by default or, where there is none, the config of the bundled studies.
    A further CONFIG replaces the keys that it sets. A target is a study's name or the path of one
    result. The command exits with 1 if a check says `differs`.

    Every option but --assume-unchanged is passed on to Snakemake. These are the usual ones:

    \b
    -c N                 Use N cores, and not all of them.
    -n                   Say what would be computed and why, and stop.
    --config seed=2      Replace a key at the top of the config.
    --assume-unchanged   Keep the stored results after a harmless edit.
    --forceall           Compute everything again.
    --profile slurm      Run on a SLURM cluster.

    Examples:

    \b
    twinsim run
    twinsim run studies/config.yaml -c 4
    twinsim run poisson
    twinsim run results/poisson/summary.csv
    """
    sys.exit(build(context.args))


def build(arguments: list[str]) -> int:
    """Run Snakemake in this process, and return the exit status."""
    from twinsim.workflow.snakemake import forkserver

    forkserver.prepare_for("simulate")  # It boots while Snakemake is imported.

    from snakemake.cli import main

    from twinsim.cli.forwarding import merged

    if "--assume-unchanged" in arguments:
        others = [argument for argument in arguments if argument != "--assume-unchanged"]
        arguments = ["--config=assume_unchanged=true", *others]
    configs, arguments = merged(arguments)
    is_brief = not any(map(_ASKS_FOR_DETAIL.match, arguments))
    log_filter = _LogFilter(is_brief)
    logging.getLogger("snakemake.logging").addFilter(log_filter)
    words = [*_own_options(configs, arguments, is_brief), *_with_bundled_profile(arguments)]
    try:
        main(words)
    except SystemExit as end:
        # Snakemake exits with 1 whatever failed, but bad input has a status of its own.
        return InputError.exit_status if log_filter.saw_bad_input else int(end.code or 0)
    finally:
        _cancel_timers()
    return 0


def _own_options(configs: list[Path], arguments: list[str], is_brief: bool) -> list[str]:
    """Return the options that go before the user's."""
    from twinsim.cli.forwarding import readable
    from twinsim.yaml_files import parse

    options = ["--snakefile", str(ROOT / "Snakefile")]
    if not configs and (found := config_here()):
        configs = [found]
    if configs:
        options += ["--configfile", *map(readable, configs)]
    if not any(map(_SETS_CORES.match, arguments)):
        options += ["--cores", "all"]
    if is_brief:
        options += ["--quiet", "rules", "progress", "host"]
    # The default profile goes as options, since Snakemake announces a profile on every run. They
    # come last, since those above would take a target for one more value.
    for key, value in parse(ROOT / "profiles" / "default" / "config.yaml").items():
        options.append(f"--{key}" if value is True else f"--{key}={value}")
    return [*options, "--workflow-profile", "none"]


def _with_bundled_profile(arguments: list[str]) -> list[str]:
    """Let `--profile slurm` name twinsim's profile, unless this folder has one of that name."""
    words = list(arguments)
    for position in range(1, len(words)):
        is_named = words[position - 1 : position + 1] == ["--profile", "slurm"]
        if is_named and not Path("slurm").exists():
            words[position] = str(ROOT / "workflow" / "profiles" / "slurm")
    return words


class _LogFilter(logging.Filter):
    """Drops what Snakemake says of jobs, which say themselves what they did and why they failed."""

    def __init__(self, is_brief: bool) -> None:
        super().__init__()
        self._is_brief = is_brief
        self.saw_bad_input = False

    def filter(self, record: logging.LogRecord) -> bool:
        message = record.getMessage()
        if f"returned non-zero exit status {InputError.exit_status}." in message:
            self.saw_bad_input = True
        if not self._is_brief:
            return True
        if record.levelno <= logging.INFO:
            return message.startswith("Nothing to be done")
        return not _ABOUT_A_FAILED_JOB.search(message)


def _cancel_timers() -> None:
    """Let the command end at once. Snakemake leaves a timer of a second, which Python awaits."""
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer):
            thread.cancel()


def config_here() -> Path | None:
    """Find this folder's config, in any letter case."""
    names = ("config.yaml", "config.yml")
    return min((path for path in Path().iterdir() if path.name.lower() in names), default=None)
