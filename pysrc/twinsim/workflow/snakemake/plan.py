"""A build as the Snakefile sees it: the config, and the inputs, params and threads of each job.

Planning writes nothing. `session` has what a run does around its jobs.
"""

import json
import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from twinsim.config import Config, StudyConfig, read_config
from twinsim.errors import InputError, as_exit_status
from twinsim.processes import all_cores, collect_rarely
from twinsim.workflow.snakemake import forkserver
from twinsim.workflow.snakemake.adapter import WorkflowAdapter
from twinsim.workflow.snakemake.build import Build, r_name, run_file
from twinsim.workflow.snakemake.job_states import JobStates
from twinsim.workflow.snakemake.session import Session

_CLUSTER_SHARDS = 4
_CLUSTER_THREADS = 2
_CLUSTER_MEMORY_MB = 4000
_ASSUME_UNCHANGED = "assume_unchanged"


class Plan:
    def __init__(self, workflow: Any, config: dict[str, Any], default_config: Path) -> None:
        """Read the config, given the `workflow` and `config` that a Snakefile has."""
        collect_rarely()
        with as_exit_status():
            self.workflow = WorkflowAdapter(workflow)
            self.config = _read_config(self.workflow, config, default_config)
            self._assume_unchanged = _assumes_unchanged(self.workflow)
        self.studies = list(self.config.studies)
        self._results = self.workflow.prefix / "results"
        self._states = JobStates(self.config, self._results)
        self.session = Session(self.workflow, self._results, self._build)
        self._begin_session = cache(self.session.begin)

    def __getitem__(self, study: str) -> StudyConfig:
        return self.config.studies[study]

    def r_environments(self, studies: list[str]) -> list[str]:
        """Name the R environments that these studies need."""
        return sorted({r_name(self.config, study) for study in studies if self[study].uses("r")})

    def languages(self, study: str) -> list[str]:
        return [language for language in ("python", "r") if self[study].uses(language)]

    @property
    def shards(self) -> int:
        return self.config.shards or (_CLUSTER_SHARDS if self.workflow.is_on_cluster() else 1)

    def threads(self, wildcards: Any) -> int:
        if self.workflow.is_on_cluster():
            return _CLUSTER_THREADS
        return all_cores() // 2 if self._jobs_overlap() else all_cores()

    def simulation_threads(self, wildcards: Any) -> int:
        """Give a lone study's simulation all cores, so that one job alone first runs its code."""
        if len(self.studies) == 1 and not self.workflow.is_on_cluster():
            return all_cores()
        return self.threads(wildcards)

    def resources(self, runtime: int = 60) -> dict[str, int]:
        """Return a job's memory and minutes, unless the user has given defaults for them.

        A profile cannot hold these, since any `--default-resources` replaces its whole section.
        """
        with as_exit_status():
            given = self.workflow.default_resources()
        resources = {}
        if not given & {"mem_mb", "mem"}:
            resources["mem_mb"] = _CLUSTER_MEMORY_MB
        if "runtime" not in given:
            resources["runtime"] = runtime
        return resources

    def reads(self, output: str) -> Callable[[Any], list[str]]:
        """Return the input function for the user's files. `output` is the rule's `made`."""

        def files(wildcards: Any) -> list[str]:
            self._begin_session()
            path = self._path(output, wildcards)
            study = wildcards.get("study")
            if self._states.has_changed(path, study):
                if self.session.runs_jobs_here():
                    forkserver.take_jobs()  # It boots while Snakemake plans.
                self.workflow.force_unless_recorded(path)
            return self._states.listed_files(path, study)

        return files

    def params(self, output: str) -> dict[str, Any]:
        """Return the params that every job has. `output` is the rule's `made`.

        Snakemake reruns the job when its `state` or its `settings` change.
        """

        def state(wildcards: Any) -> str:
            return self._states.state(self._path(output, wildcards), wildcards.get("study"))

        def settings(wildcards: Any) -> str:
            return self._states.settings(wildcards.get("study"))

        return {
            "python": sys.executable,
            "build": str(run_file(self.workflow.prefix)),
            "state": state,
            "settings": settings,
            "files": _files_as_json,
        }

    def _path(self, output: str, wildcards: Any) -> Path:
        return self.workflow.prefix / output.format(**wildcards)

    def _jobs_overlap(self) -> bool:
        """Return whether two jobs may run at once, each on all cores, to fill each other's pauses.

        They may only where the run has the whole machine anyway, and no call is timed.
        """
        if self.workflow.is_module or not self.session.runs_jobs_here():
            return False
        if any(study.time_limit for study in self.config.studies.values()):
            return False
        return self.workflow.free_cores() >= all_cores() > 1

    def _build(self) -> Build:
        return Build(
            config=self.config,
            results=str(self._results),
            shards=self.shards,
            forced=self.workflow.forced_outputs(),
            overlaps=self._jobs_overlap(),
            assume_unchanged=self._assume_unchanged,
        )


def _files_as_json(wildcards: Any, input: Any, output: Any) -> str:
    """Tell a job the files of its rule, by their names there."""
    inputs = dict(input.items())
    users_files = inputs.pop("read", [])
    return json.dumps({"listed": users_files, "input": inputs, "output": dict(output.items())})


def _assumes_unchanged(workflow: WorkflowAdapter) -> bool:
    """Read this from the command line alone, since it is a promise about the latest edits."""
    answer = str(workflow.config_overrides.get(_ASSUME_UNCHANGED, False)).lower()
    if answer not in ("true", "false"):
        raise InputError(f"`--config {_ASSUME_UNCHANGED}={answer}`: write true or false.")
    return answer == "true"


def _read_config(workflow: WorkflowAdapter, given: dict[str, Any], default: Path) -> Config:
    """Read the config's files again, since to Snakemake's YAML 1e4 is text and 1:10 is 70."""
    values = given if workflow.is_module else workflow.config_overrides
    values = {key: value for key, value in values.items() if key != _ASSUME_UNCHANGED}
    if not workflow.is_module:
        files = [Path(os.path.relpath(file)) for file in workflow.config_files]
        return read_config(files or [default], values)
    if set(values) == {"configfile"}:
        return read_config([Path(values["configfile"])])
    return read_config([] if "studies" in values else [default], values)
