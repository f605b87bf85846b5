"""All that a process needs in order to load a study for itself."""

import os
from dataclasses import dataclass
from functools import cached_property

from twinsim.cache.inputs import Surroundings
from twinsim.cache.store import Store
from twinsim.cache.watch import Watch
from twinsim.config import Config, StudyConfig
from twinsim.config.scripts import named_packages
from twinsim.r.environment import Repository, RSpec
from twinsim.study.definition import Study
from twinsim.study.script import Script


@dataclass(frozen=True)
class Source:
    name: str
    seed: int
    config: StudyConfig
    base: str  # the folder where its Python runs
    store: Store
    r_python: str | None = None
    study: Study | None = None  # given by a script or notebook, in place of a file
    folder: str = "."  # where the user started the run
    script: Script | None = None  # what workers get along with `study`
    cran: Repository = Repository()  # noqa: RUF009 (frozen)

    @staticmethod
    def of(
        config: Config, name: str, store: Store, folder: str, study: Study | None = None
    ) -> "Source":
        own = config.studies[name]
        cran = Repository(config.cran, tuple(sorted(config.cran_versions.items())))
        return Source(
            name, config.seed, own, config.base, store, config.r_python, study, folder, cran=cran
        )

    # Once, so that every worker gets a local package as it was when the run began.
    @cached_property
    def r_spec(self) -> RSpec:
        # They are read off the text, since R must be installed before it can run the file.
        named = named_packages(self.config)
        return RSpec(tuple(self.config.r_packages), self.r_python, tuple(named), self.cran)

    def surroundings(self) -> Surroundings:
        # With `inputs`, the user has said what decides the answers of programs and servers.
        run = "as the inputs decide" if self.config.inputs else self.store.run
        return Surroundings(self.base, self.config.files, run)

    def watch(self) -> Watch:
        """Return a new record of what the study reads, which starts with its listed `inputs`."""
        watch = Watch(self.surroundings(), active=self.store.lasts)
        for path in self.config.inputs if watch.active else ():
            watch.note_whole(path)
        return watch

    def shown(self, path: str | None) -> str:
        """Return a path as the user would type it."""
        return os.path.relpath(str(path), self.folder)
