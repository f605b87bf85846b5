"""All that twinsim asks of Snakemake beyond its documented Snakefile language.

Snakemake may change any of this in a new release. Nothing here guesses at what has gone: the build
stops with an error that names it. tests/workflow/test_adapter.py holds each use to what it means.
"""

import argparse
import os
import re
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from twinsim.errors import TwinsimError

P = ParamSpec("P")
T = TypeVar("T")

_TESTED_VERSION = "9.27"


def _uses_internals(function: Callable[P, T]) -> Callable[P, T]:
    """Turn the absence of what a function uses into an error that says what to do."""

    @wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return function(*args, **kwargs)
        except (AttributeError, ImportError, TypeError) as error:
            raise TwinsimError(
                f"This version of Snakemake has changed something that twinsim needs ({error}). "
                f"Upgrade twinsim, or run: pip install 'snakemake=={_TESTED_VERSION}.*'"
            ) from error

    return guarded


class WorkflowAdapter:
    """Snakemake's `workflow` object, in twinsim's terms.

    Snakemake says how jobs will be run only once it has read the Snakefile. So all methods but
    those for the config and the default resources are for input functions and handlers.
    """

    @_uses_internals
    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        # Another workflow may use this one as a module several times, each under a prefix.
        self.is_module: bool = not workflow.modifier.is_main_snakefile()
        self.prefix = Path(workflow.modifier.path_modifier.prefix or "")
        self.config_files = [Path(file) for file in workflow.config_settings.configfiles]
        self.config_overrides: dict[str, Any] = dict(workflow.config_settings.config)

    @_uses_internals
    def default_resources(self) -> set[str]:
        """Name the resources to which the user has given a default."""
        defaults = self._workflow.resource_settings.default_resources
        # Snakemake adds defaults of its own, which are expressions in the size of the input.
        given = [] if defaults is None else [arg for arg in defaults.args if "input." not in arg]
        return {setting.partition("=")[0] for setting in given}

    @_uses_internals
    def free_cores(self) -> int:
        """Count the cores that twinsim may divide as it likes: none, after `--set-threads`."""
        settings = self._workflow.resource_settings
        return 0 if settings.overwrite_threads else settings.cores or 0

    @_uses_internals
    def is_dry_run(self) -> bool:
        return self._workflow.dryrun

    @_uses_internals
    def will_run_jobs(self) -> bool:
        """Return False for `--dry-run`, `--touch`, `--report` and the like."""
        workflow = self._workflow
        return bool(workflow.execution_settings) and not (workflow.dryrun or workflow.touch)

    @_uses_internals
    def is_main_process(self) -> bool:
        """Return False in the copy of Snakemake that a cluster runs around each job."""
        return self._workflow.is_main_process

    @_uses_internals
    def uses_containers(self) -> bool:
        """Return whether jobs may run in containers, conda environments or environment modules."""
        return bool(self._workflow.deployment_settings.deployment_method)

    @_uses_internals
    def is_on_cluster(self) -> bool:
        workflow = self._workflow
        if not (workflow.dryrun or workflow.touch):
            return workflow.remote_exec or not workflow.local_exec
        # These two replace the executor that was named. A cluster's has by then left three marks,
        # of which `--force-use-threads` gives only the first.
        resources = workflow.resource_settings
        return (
            workflow.execution_settings.use_threads
            and resources.nodes is not None
            and resources.default_resources is not None
        )

    @_uses_internals
    def has_rule(self, name: str) -> bool:
        return self._workflow.is_rule(name)

    @_uses_internals
    def forced_outputs(self) -> list[str]:
        """Return regular expressions for the outputs that the user has forced."""
        settings = self._workflow.dag_settings
        if settings.forceall:
            return [".*"]
        forced = [*settings.forcerun, *(settings.targets if settings.forcetargets else ())]
        patterns = []
        for name in map(str, forced):
            if self.has_rule(name):
                outputs = self._workflow.get_rule(name).output
                patterns += [output.regex().pattern for output in outputs]
            else:
                patterns.append(re.escape(os.path.normpath(name)))
        return patterns

    @_uses_internals
    def force_unless_recorded(self, output: Path) -> None:
        """Force a job of which Snakemake has no record, and so cannot compare the params."""
        from snakemake.io import IOFile

        if not (self._workflow.persistence.metadata(IOFile(str(output))) and output.exists()):
            self._workflow.dag.forcefiles.add(str(output))

    @_uses_internals
    def forget_file_times(self) -> None:
        self._workflow.iocache.clear()

    @_uses_internals
    def wants(self, output: Path) -> bool:
        """Return whether the targets need this output, be it up to date or not."""
        dag = self._workflow.dag
        return bool(dag) and any(str(output) in job.output for job in dag.jobs)

    @_uses_internals
    def pending_jobs(self) -> list[dict[str, Any]]:
        """Return the rule, wildcards, params and outputs of each job that is still to run."""
        # A dry run marks each job as finished once it has listed it.
        jobs = self._workflow.dag.needrun_jobs(exclude_finished=not self.is_dry_run())
        return [
            {
                "rule": job.rule.name,
                "wildcards": dict(job.wildcards.items()),
                "params": dict(job.params.items()),
                "outputs": [str(output) for output in job.output],
            }
            for job in jobs
        ]


@_uses_internals
def command_line_options() -> list[argparse.Action]:
    """Return the argparse action of each option of the `snakemake` command."""
    from snakemake.cli import get_argument_parser

    return [action for action in get_argument_parser()._actions if action.option_strings]


@_uses_internals
def is_repeatable(option: argparse.Action) -> bool:
    return isinstance(option, argparse._AppendAction)


@_uses_internals
def parse_config_setting(setting: str) -> dict[str, Any]:
    """Parse one word of `--config` as Snakemake does."""
    from snakemake.cli import parse_config

    return parse_config([setting])


@_uses_internals
def config_file_loader() -> Callable[[Path], Any]:
    """Return the function with which Snakemake reads a `--configfile`."""
    from snakemake.common.configfile import load_configfile

    return load_configfile
