"""All that a process needs in order to load a study for itself."""

import os
from dataclasses import dataclass
from functools import cached_property

from twinsim.cache.inputs import Surroundings
from twinsim.cache.shelf import Shelf
from twinsim.config import Config, StudyConfig
from twinsim.r.environment import RSpec
from twinsim.study.definition import Study


@dataclass(frozen=True)
class Source:
    name: str
    seed: int
    config: StudyConfig
    base: str  # the folder where its Python runs
    shelf: Shelf
    r_python: str | None = None
    study: Study | None = None  # given by a script or notebook, in place of a file
    folder: str = "."  # where the user started the run

    @staticmethod
    def of(
        config: Config, name: str, shelf: Shelf, folder: str, study: Study | None = None
    ) -> "Source":
        own = config.studies[name]
        return Source(name, config.seed, own, config.base, shelf, config.r_python, study, folder)

    # Once, so that every worker gets a local package as it was when the run began.
    @cached_property
    def r_spec(self) -> RSpec:
        return RSpec(tuple(self.config.r_packages), self.r_python)

    def surroundings(self) -> Surroundings:
        return Surroundings(self.base, self.config.files)

    def shown(self, path: str | None) -> str:
        """A path as the user would type it."""
        return os.path.relpath(str(path), self.folder)
