"""A build as the Snakefile sees it: the config, each job's request, and its start and end."""

import atexit
import hashlib
import json
import math
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any, ClassVar

from twinsim.config import Config, StudyConfig, read_config
from twinsim.errors import as_exit_status
from twinsim.files import clear_scratch
from twinsim.workflow.lock import hold_lock
from twinsim.workflow.requests import Request, software

_FALSE_ALARMS = 1e-3  # the chance that a build of correct studies says `differs`
_FOR_ROUTINES = {"python", "r", "routines", "r_packages", "inputs"}


class Plan:
    _all: ClassVar[list["Plan"]] = []

    def __init__(self, workflow: Any, config: dict[str, Any], default_config: Path) -> None:
        with as_exit_status():
            self.config = _read(workflow, config, default_config)
        self.python = sys.executable
        self.cores = os.cpu_count() or 1
        self.studies = list(self.config.studies)
        self._workflow = workflow
        # Another workflow may use this one as a module several times, each under a prefix.
        prefix = workflow.modifier.path_modifier.prefix or ""
        self._results = Path(prefix, "results")
        self._folder = Path(".snakemake", "twinsim", _digest(prefix)).absolute()
        self._stale: dict[Request, str] = {}  # with the study that each is for, if any
        self._wanted: dict[Request, str] = {}  # by this run's targets, with the stage of each
        self._quick: list[list[str]] = []
        self._all.append(self)
        if workflow.is_main_process:
            with as_exit_status():
                self._prepare()

    def __getitem__(self, study: str) -> StudyConfig:
        return self.config.studies[study]

    def r_of(self, study: str) -> list[str]:
        """Names the R environment that a study needs, if any."""
        return [r_name(self.config, study)] if self[study].r else []

    def languages(self, study: str) -> list[str]:
        return [language for language in ("python", "r") if getattr(self[study], language)]

    def shards(self, study: str) -> range:
        return range(min(self.config.shards, len(self[study].scenarios)))

    def request(self, stage: str, **fixed: str) -> Callable[[Any], str]:
        """The input function that gives a job of this stage its request."""

        def path(wildcards: Any) -> str:
            request = self._request(stage, dict(wildcards.items()) | fixed)
            self._wanted[request] = stage
            return str(request.path)

        return path

    def _request(self, stage: str, where: dict[str, str]) -> Request:
        return Request(self._folder / f"{stage}-{_digest(where)}.json")

    def _jobs(self) -> Iterator[tuple[str, dict[str, str]]]:
        """Every job that the rules can make: its stage and wildcards."""
        for r in {r for study in self.studies for r in self.r_of(study)}:
            yield "r_environment", {"r": r}
        for study in self.studies:
            for language, shard in product(self.languages(study), self.shards(study)):
                yield "simulate", {"study": study, "language": language, "shard": str(shard)}
            stages = [
                "summarize",
                "crosscheck",
                "figures",
                *["routines"] * bool(self[study].routines),
            ]
            yield from ((stage, {"study": study}) for stage in stages)
        yield "report", {}

    def _prepare(self) -> None:
        """Renew all requests now, since Snakemake looks at their folder only once."""
        hold_lock(self._folder)
        if not self._workflow.dryrun:
            atexit.register(self._finish)
        for stage, where in self._jobs():
            request, content = self._request(stage, where), self._content(stage, where)
            request.failure.unlink(missing_ok=True)
            if not request.holds(content):
                request.renew(content)
                self._stale[request] = where.get("study", "")

    def _content(self, stage: str, where: dict[str, str]) -> dict[str, Any]:
        config = self.config
        content: dict[str, Any] = {
            "stage": stage,
            "software": software(),
            "base": config.base,
            **where,
        }
        if stage == "report":
            return content | {"config": config.model_dump(exclude={"shards"})}
        name = where.get("study") or next(s for s in self.studies if where["r"] in self.r_of(s))
        study = self[name]
        fields = {"routines": _FOR_ROUTINES, "r_environment": {"r_packages"}}.get(stage)
        content |= {"config": study.model_dump(include=fields), "r_python": config.r_python}
        if stage == "r_environment":
            return content
        # In steps of ten, so that adding a study does not rerun the checks of the others.
        sharers = 10 ** max(math.ceil(math.log10(len(self.studies))), 1)
        return content | {
            "seed": config.seed,
            "false_alarms": _FALSE_ALARMS / sharers,
            "shards": len(self.shards(name)) if "shard" in where else 1,
            "r": self.r_of(name),
            "inputs": [str(file) for path in study.inputs for file in _files(Path(path))],
        }

    def start(self) -> None:
        """Before any job: install R, and see that every function can get its arguments."""
        clear_scratch(self._results)
        stale = {study for request, study in self._stale.items() if request in self._wanted} - {""}
        if stale:
            settings = json.dumps(
                [self.config.model_dump(), [s for s in self.studies if s in stale]]
            )
            command = [self.python, "-P", "-m", "twinsim.stages.preflight"]
            done = subprocess.run(command, input=settings, text=True, stdout=subprocess.PIPE)
            if done.returncode:
                sys.exit(max(done.returncode, 1))
            self._quick = json.loads(done.stdout)

    def threads(self, language: str) -> Callable[[Any], int]:
        """A short run beside other studies takes one core, and leaves the rest to them."""

        def threads(wildcards: Any) -> int:
            short = [wildcards.study, language] in self._quick
            return 1 if short or language not in self.languages(wildcards.study) else self.cores

        return threads

    @classmethod
    def failed_statuses(cls) -> list[int]:
        """Snakemake exits with 1 whatever failed; `twinsim run` tells bad input apart."""
        return [status for plan in cls._all for status, _ in plan._failures()]

    def _failures(self) -> list[tuple[int, str]]:
        files = [request.failure for request in self._wanted if request.failure.exists()]
        return sorted({tuple(json.loads(file.read_bytes())) for file in files})

    def _finish(self) -> None:
        """The last words of a run, after Snakemake's own."""
        for _, message in self._failures():
            print(f"twinsim: {message}", file=sys.stderr)
        requests = self._wanted
        whole = "report" in requests.values()
        closing = self._results / ".work" / "closing.txt"
        if whole and closing.exists() and all(request.receipt.exists() for request in requests):
            print(closing.read_text(encoding="utf-8"), end="", file=sys.stderr)


def r_name(config: Config, study: str) -> str:
    return _digest([sorted(set(config.studies[study].r_packages)), config.r_python])


def _read(workflow: Any, given: dict[str, Any], default: Path) -> Config:
    """Snakemake's own reading is set aside: to it 1e4 is text, and 1:10 is 70."""
    if not workflow.modifier.is_main_snakefile():
        if set(given) == {"configfile"}:
            return read_config([Path(given["configfile"])])
        return read_config([] if "studies" in given else [default], given)
    files = [Path(file) for file in workflow.overwrite_configfiles]
    overrides = workflow.config_settings.config
    return read_config([Path(os.path.relpath(file)) for file in files] or [default], overrides)


def _files(path: Path) -> list[Path]:
    return sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]
