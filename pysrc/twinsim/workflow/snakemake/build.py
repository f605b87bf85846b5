"""The build that a job is part of, as the plan has left it."""

import json
import re
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field

from twinsim.config import Config
from twinsim.config.scripts import named_packages
from twinsim.files import digest

if TYPE_CHECKING:
    from twinsim.study.source import Source


class Build(BaseModel):
    config: Config
    results: str  # the folder, from where the user started the build
    shards: int
    forced: list[str]  # patterns for the outputs of the jobs that must not use the store
    overlaps: bool  # whether a job with half of the cores may use all
    assume_unchanged: bool = False
    id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    folder: Path = Field(default_factory=Path.cwd, exclude=True)

    @staticmethod
    def read(text: str) -> "Build":
        return Build.model_validate(json.loads(text))

    def as_json(self) -> str:
        return json.dumps(self.model_dump())

    def source(self, study: str, outputs: Iterable[str] = ()) -> "Source":
        """Return a study as it is for the job that makes these `outputs`."""
        from twinsim.cache.store import Store
        from twinsim.study.source import Source

        forced = any(re.fullmatch(pattern, path) for path in outputs for pattern in self.forced)
        folder = self.folder / self.results / ".work" / study / "store"
        store = Store(folder, self.id, forced, self.assume_unchanged)
        return Source.of(self.config, study, store, str(self.folder))


def run_file(prefix: Path = Path()) -> Path:
    """Return where the plan saves the build. Each use of the workflow as a module has its own."""
    return Path(".snakemake", "twinsim", digest(str(prefix)), "run.json")


def r_name(config: Config, study: str) -> str:
    """Name a study's R environment. Studies with the same packages share one."""
    own = config.studies[study]
    named = sorted(set(named_packages(own)))
    return digest(
        sorted(set(own.r_packages)), named, config.r_python, config.cran, config.cran_versions
    )
