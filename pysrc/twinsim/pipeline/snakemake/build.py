"""The build that a job is part of, as the plan has left it."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from twinsim.config import Config
from twinsim.store.inputs import digest

if TYPE_CHECKING:
    from twinsim.study.source import Source


@dataclass(frozen=True)
class Build:
    config: Config
    folder: Path  # where the user started it
    results: Path
    shards: int
    id: str
    forced: list[str]
    overlaps: bool  # whether a job with half of the cores may use all

    @staticmethod
    def read(text: str) -> "Build":
        run, here = json.loads(text), Path.cwd()
        config = Config.model_validate(run["config"])
        rest = (run[key] for key in ("shards", "id", "forced", "overlaps"))
        return Build(config, here, here / run["results"], *rest)

    def source(self, study: str, job: dict[str, Any] | None = None) -> "Source":
        """A job that the user has forced makes no use of what earlier runs have stored."""
        from twinsim.store.shelf import Shelf
        from twinsim.study.source import Source

        outputs = job["output"] if job and job["stage"] != "summarize" else ()
        forced = any(re.fullmatch(pattern, path) for path in outputs for pattern in self.forced)
        shelf = Shelf(self.results / ".work" / study / "store", self.id, forced)
        return Source.of(self.config, study, shelf, str(self.folder))


def run_file(prefix: Path = Path()) -> Path:
    return Path(".snakemake", "twinsim", digest(str(prefix)), "run.json")


def r_name(config: Config, study: str) -> str:
    return digest(sorted(set(config.studies[study].r_packages)), config.r_python)
