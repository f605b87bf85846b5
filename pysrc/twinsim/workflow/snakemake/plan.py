"""A build as the Snakefile sees it: the config, and the inputs and params of each job.

Planning writes nothing. Only a run that will carry jobs out takes the lock and leaves its config
for them to read.
"""

import atexit
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from snakemake.io import IOFile

from twinsim.cache.inputs import Surroundings, source_hash
from twinsim.config import Config, StudyConfig, read_config
from twinsim.errors import InputError, as_exit_status
from twinsim.files import clear_scratch, digest, hold_lock, write_text
from twinsim.processes import all_cores, collect_rarely
from twinsim.workflow.snakemake import forkserver
from twinsim.workflow.snakemake.build import Build, r_name, run_file
from twinsim.workflow.snakemake.depfile import Depfile

_ON_A_CLUSTER = {"shards": 4, "threads": 2, "mem_mb": 4000}
_ASSUME = "assume_unchanged"
_MOST_LISTED = 200  # files that Snakemake is shown as inputs of one job; `state` covers all


class Plan:
    def __init__(self, workflow: Any, config: dict[str, Any], default_config: Path) -> None:
        collect_rarely()
        with as_exit_status():
            self.config = _read(workflow, config, default_config)
            self._assume_unchanged = _assumes_unchanged(workflow)
        self.studies = list(self.config.studies)
        self._workflow = workflow
        # Another workflow may use this one as a module several times, each under a prefix.
        self._prefix = Path(workflow.modifier.path_modifier.prefix or "")
        self._results = self._prefix / "results"
        self._is_main = workflow.modifier.is_main_snakefile()
        self._run_file = run_file(self._prefix)
        self._surroundings = cache(self._surroundings_of)
        self._state, self._begin = cache(self._state_of), cache(self._on_first_job)

    def _on_first_job(self) -> None:
        """Snakemake tells what it is asked to do only once it has read the Snakefile."""
        workflow = self._workflow
        if not (workflow.execution_settings and workflow.is_main_process) or workflow.touch:
            return
        if not workflow.dryrun:
            with as_exit_status():
                hold_lock(self._run_file.with_name("lock"), "another run in this folder to end.")
                write_text(self._run_file, self._run())
            workflow.iocache.clear()  # Another run may have changed files meanwhile.
        atexit.register(self._forecast if workflow.dryrun else self._close)

    @property
    def _runs_jobs_here(self) -> bool:
        """On this machine, and in no container."""
        workflow = self._workflow
        if not workflow.execution_settings or workflow.dryrun or workflow.touch:
            return False
        return not (self._on_cluster or workflow.deployment_settings.deployment_method)

    @property
    def _on_cluster(self) -> bool:
        # A dry run has an executor of its own, but this tells of the one that was named.
        is_remote = getattr(self._workflow.execution_settings, "use_threads", False)
        return bool(self._workflow.remote_exec or is_remote)

    def __getitem__(self, study: str) -> StudyConfig:
        return self.config.studies[study]

    def r_of(self, study: str) -> list[str]:
        """Names the R environment that a study needs, if any."""
        return [r_name(self.config, study)] if self[study].r else []

    def languages(self, study: str) -> list[str]:
        return [language for language in ("python", "r") if getattr(self[study], language)]

    @property
    def shards(self) -> int:
        return self.config.shards or (_ON_A_CLUSTER["shards"] if self._on_cluster else 1)

    @property
    def _overlaps(self) -> bool:
        """Whether two jobs may run at once, each on all cores, and so fill each other's pauses.

        Only where the run has the whole machine anyway, and no call is timed.
        """
        given = self._workflow.resource_settings
        has_all = (given.cores or 0) >= all_cores() > 1 and not given.overwrite_threads
        is_timed = any(study.time_limit for study in self.config.studies.values())
        return self._is_main and self._runs_jobs_here and has_all and not is_timed

    @property
    def _is_lone(self) -> bool:
        return len(self.studies) == 1 and not self._on_cluster

    def threads(self, wildcards: Any) -> int:
        if self._on_cluster:
            return _ON_A_CLUSTER["threads"]
        return all_cores() // 2 if self._overlaps else all_cores()

    def simulation_threads(self, wildcards: Any) -> int:
        """A lone study's first job runs alone, since nothing has yet run its top level."""
        return all_cores() if self._is_lone else self.threads(wildcards)

    def resources(self, runtime: int = 60) -> dict[str, int]:
        """Here and not in the profile, whose whole section any option of that name replaces."""
        defaults = self._workflow.resource_settings.default_resources
        given = {s.partition("=")[0] for s in getattr(defaults, "args", ()) if "input." not in s}
        ours = {"mem_mb": _ON_A_CLUSTER["mem_mb"], "runtime": runtime}
        return {k: v for k, v in ours.items() if not {k, k.removesuffix("_mb")} & given}

    def reads(self, output: str) -> Callable[[Any], list[str]]:
        """The input function for the user's files. `output` is the rule's main one."""

        def files(wildcards: Any) -> list[str]:
            self._begin()
            path, study = self._prefix / output.format(**wildcards), wildcards.get("study")
            depfile = Depfile.beside(path)
            if self._state(path, study) != depfile.state:
                if self._runs_jobs_here:
                    forkserver.take_jobs()  # It boots while Snakemake plans.
                if not self._is_on_record(path):
                    self._workflow.dag.forcefiles.add(str(path))
            return self._listed(path, study)

        return files

    def job(self, stage: str, output: str, **more: str) -> Callable[[Any], str]:
        """The param that tells a job what to do. Snakemake reruns the job when it changes."""

        def job(wildcards: Any) -> str:
            path, study = self._prefix / output.format(**wildcards), wildcards.get("study")
            told = {"stage": stage, "run": str(self._run_file), **wildcards, **more}
            told |= {"state": self._state(path, study), "settings": self._settings(study)}
            return json.dumps(told)

        return job

    def _settings(self, study: str | None) -> str:
        values = self.config.model_dump(exclude={"studies", "shards"})
        studies = {name: self[name].model_dump() for name in ([study] if study else self.studies)}
        return digest(values, studies, source_hash(), sys.version, sys.prefix)

    def _surroundings_of(self, study: str | None) -> Surroundings:
        return Surroundings(self.config.base, self[study].files if study else ())

    def _state_of(self, output: Path, study: str | None) -> str:
        depfile, surroundings = Depfile.beside(output), self._surroundings(study)
        depfile.state = depfile.state or surroundings.state(f"installed:{output.absolute()}")
        return depfile.state_now(self._settings(study), surroundings)

    def _is_on_record(self, output: Path) -> bool:
        """Where Snakemake has no record of a job, it does not notice that its params changed."""
        return bool(self._workflow.persistence.metadata(IOFile(str(output))) and output.exists())

    def _listed(self, output: Path, study: str | None) -> list[str]:
        """What the last run found is added only when the job must run anyway, since Snakemake
        reruns a job whose list of inputs has grown."""
        depfile = Depfile.beside(output)
        if self._state(output, study) == depfile.state:
            return depfile.listed
        own = self[study] if study else StudyConfig()
        read = (name for name in depfile.inputs if name.startswith(("file:", "code:")))
        files = [*own.files, *own.inputs, *sorted(map(self._surroundings(study).path, read))]
        results = str(self._results.absolute())
        present = (f for f in files if os.path.isfile(f) and not f.startswith(results + os.sep))
        # Snakemake takes an input from the future for a fault of the clock.
        past = [f for f in dict.fromkeys(present) if os.path.getmtime(f) < time.time()]
        return past[:_MOST_LISTED]

    def _forced(self) -> list[str]:
        workflow, settings = self._workflow, self._workflow.dag_settings
        patterns = [".*"] * settings.forceall
        targets = settings.targets if settings.forcetargets else ()
        for name in map(str, [*settings.forcerun, *targets]):
            if workflow.is_rule(name):
                patterns += [output.regex().pattern for output in workflow.get_rule(name).output]
            else:
                patterns.append(re.escape(os.path.normpath(name)))
        return patterns

    def _run(self) -> str:
        build = Build(
            config=self.config,
            results=str(self._results),
            shards=self.shards,
            forced=self._forced(),
            overlaps=self._overlaps,
            assume_unchanged=self._assume_unchanged,
        )
        return json.dumps(build.model_dump())

    def _due(self) -> list[dict[str, Any]]:
        """The jobs of this plan that are still to run."""
        workflow = self._workflow
        needed = workflow.dag.needrun_jobs(exclude_finished=not workflow.dryrun)
        jobs = [job for job in needed if hasattr(job.params, "job")]
        found = [json.loads(job.params.job) | {"output": job.output} for job in jobs]
        return [job for job in found if job["run"] == str(self._run_file)]

    def _preflight(self, forecast: bool) -> int:
        due = [job for job in self._due() if "study" in job]
        # A lone study's first job finds its faults as soon.
        if not due or (self._is_lone and not forecast):
            return 0
        command = [sys.executable, "-P", "-m", __package__, "preflight"]
        text = "\n".join([self._run(), json.dumps([due, forecast])])
        return subprocess.run(command, input=text, text=True).returncode

    def start(self) -> None:
        """Before any job: install R, and see that every function can get its arguments."""
        clear_scratch(self._results)
        if self._runs_jobs_here:
            forkserver.take_jobs()
            if any(job["stage"] in ("figures", "report") for job in self._due()):
                forkserver.prepare_for("figures")
            # Snakemake waits out its limit's second before it exits, though no local run nears it.
            limiter = self._workflow.scheduler.job_rate_limiter
            if limiter and limiter.max_jobs >= 100 * limiter.timespan:
                self._workflow.scheduler.job_rate_limiter = None
        if status := 0 if self._workflow.touch else self._preflight(forecast=False):
            sys.exit(max(status, 1))

    def _forecast(self) -> None:
        sys.stdout.flush()
        self._preflight(forecast=True)

    def _close(self) -> None:
        """The last words of a run, after Snakemake's own."""
        dag, closing = self._workflow.dag, self._results / ".work" / "closing.txt"
        wanted = dag and any(str(closing) in job.output for job in dag.jobs)
        if wanted and closing.exists() and not self._due():
            print(closing.read_text(encoding="utf-8"), end="", file=sys.stderr)


def _assumes_unchanged(workflow: Any) -> bool:
    """Only the command line can say so, since it is a promise about the latest edits alone."""
    answer = str(workflow.config_settings.config.get(_ASSUME, False)).lower()
    if answer not in ("true", "false"):
        raise InputError(f"`--config {_ASSUME}={answer}`: write true or false.")
    return answer == "true"


def _read(workflow: Any, given: dict[str, Any], default: Path) -> Config:
    """Snakemake's own reading is set aside: to it 1e4 is text, and 1:10 is 70."""
    if not workflow.modifier.is_main_snakefile():
        given = {key: value for key, value in given.items() if key != _ASSUME}
        if set(given) == {"configfile"}:
            return read_config([Path(given["configfile"])])
        return read_config([] if "studies" in given else [default], given)
    files = [Path(file) for file in workflow.overwrite_configfiles]
    overrides = {k: v for k, v in workflow.config_settings.config.items() if k != _ASSUME}
    return read_config([Path(os.path.relpath(file)) for file in files] or [default], overrides)
