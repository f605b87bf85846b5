"""What one run of Snakemake does around its jobs: locking, checking first, and closing words."""

import atexit
import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from twinsim.errors import as_exit_status
from twinsim.files import clear_scratch, hold_lock, write_text
from twinsim.workflow.snakemake import forkserver
from twinsim.workflow.snakemake.adapter import WorkflowAdapter
from twinsim.workflow.snakemake.build import Build, run_file


class Session:
    def __init__(
        self, workflow: WorkflowAdapter, results: Path, build: Callable[[], Build]
    ) -> None:
        self._workflow = workflow
        self._results = results
        self._build = build
        self._run_file = run_file(workflow.prefix)

    def runs_jobs_here(self) -> bool:
        """Return whether jobs will run on this machine, and in no container."""
        workflow = self._workflow
        if not workflow.will_run_jobs():
            return False
        return not (workflow.is_on_cluster() or workflow.uses_containers())

    def begin(self) -> None:
        """Take the lock, and save the build for its jobs to read.

        The first input function calls this, since only then is it known whether jobs will run.
        """
        if not self._workflow.is_main_process():
            return
        if self._workflow.is_dry_run():
            atexit.register(self._print_forecast)
        elif self._workflow.will_run_jobs():
            with as_exit_status():
                hold_lock(self._run_file.with_name("lock"), "another run in this folder to end.")
                write_text(self._run_file, self._build().as_json())
            self._workflow.forget_file_times()  # Another run may have changed files meanwhile.
            atexit.register(self._print_closing_lines)

    def before_first_job(self) -> None:
        """Install R, and stop unless every function can get its arguments."""
        clear_scratch(self._results)
        if not self._workflow.will_run_jobs():
            return
        if self.runs_jobs_here():
            forkserver.take_jobs()
            if any(job["rule"] in forkserver.DRAWING_JOBS for job in self._pending_jobs()):
                forkserver.prepare_for("figures")
        if len(self._build().config.studies) == 1 and not self._workflow.is_on_cluster():
            return  # A lone study's first job finds its faults as soon.
        if status := self._preflight():
            sys.exit(max(status, 1))

    def _pending_jobs(self) -> list[dict[str, Any]]:
        """Return the jobs that are still to run, without those of other workflows and modules."""
        jobs = self._workflow.pending_jobs()
        return [job for job in jobs if job["params"].get("build") == str(self._run_file)]

    def _preflight(self, *options: str) -> int:
        """Run `jobs/preflight` on the studies that have pending jobs, and return its status."""
        jobs = [
            {
                "study": job["wildcards"]["study"],
                "language": job["params"].get("language", "").lower(),
                "outputs": job["outputs"],
            }
            for job in self._pending_jobs()
            if "study" in job["wildcards"]
        ]
        if not jobs:
            return 0
        lines = [self._build().as_json(), json.dumps(jobs)]
        command = [*forkserver.JOB_COMMAND, "preflight", *options]
        return subprocess.run(command, input="\n".join(lines), text=True).returncode

    def _print_forecast(self) -> None:
        sys.stdout.flush()
        self._preflight("--forecast")

    def _print_closing_lines(self) -> None:
        """Print the verdicts after Snakemake's own last words, if they are up to date."""
        closing = self._results / ".work" / "closing.txt"
        if self._workflow.wants(closing) and closing.exists() and not self._pending_jobs():
            print(closing.read_text(encoding="utf-8"), end="", file=sys.stderr)
