"""A study that is open in this process: its code, its R session and its workers."""

from collections.abc import Iterator
from functools import cached_property
from typing import Self

from twinsim.config import StudyConfig
from twinsim.engine import Finished, Rule, Run, Visit
from twinsim.r.session import RSession
from twinsim.store.watch import Watch
from twinsim.study import workers
from twinsim.study.binding import Twins
from twinsim.study.source import Source

_SURELY_LASTS = 5000  # replicates


class OpenStudy:
    """Leaving it as a context ends its processes. Later work starts new ones."""

    def __init__(self, source: Source, cores: int = 1, session: RSession | None = None) -> None:
        self.source, self.cores = source, cores
        self.watch = Watch(source.surroundings())
        self.watch.note_declared(source.config.inputs)
        self._session = session or RSession(source.r_spec)
        self.pool = workers.pool_for(source, cores, self.watch, lambda: self.twins)
        if len(source.config.scenarios) * source.config.reps >= _SURELY_LASTS:
            self.pool.at_once = 4
        self.visits: list[Visit] = []  # a solver's, in place of the config's scenarios

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.pool.close()
        self._session.close()
        if self.source.study and "twins" in vars(self):
            code = self.twins.code
            for function in (*code.python_roles.values(), *code.python_methods.values()):
                function.excuse_own_changes(self.watch)

    @property
    def config(self) -> StudyConfig:
        return self.twins.config if self.source.config.simdesign else self.source.config

    @cached_property
    def twins(self) -> Twins:
        return workers.load(self.source, self.watch, self._session)

    def start(self) -> None:
        """Have R boot while this process loads the study."""
        if self.source.config.r:
            self._session.start()

    def start_workers(self, language: str = "") -> None:
        """As `start`, and the first workers get ready for one language's run, or for all."""
        self.start()
        with_r = language != "python" and bool(self.source.config.r)
        if self.source.shelf.names(language or "python"):
            self.pool.at_once = 1  # There may be no more to do than a spot check.
        with self.pool.booting(_load_r if with_r else _load_python):
            # A top level may write a file that is missing, so it runs here first, and alone.
            _load_r(self.twins)

    def run(self, language: str) -> Run:
        design = self.twins.design(language)
        visits = [visit._replace(reps=min(visit.reps, design.reps)) for visit in self.visits]
        return Run(design, self.pool, Rule.of(design), visits or None)

    def finished(self, shards: int = 1, prune: bool = False) -> Iterator[list[Finished]]:
        """Each scenario's stored results in turn, in each language."""
        runs = [self.run(language).finished(shards, prune) for language in self.twins.languages]
        return map(list, zip(*runs, strict=True))


def _load_python(twins: Twins) -> None:
    """Every task begins with that."""


def _load_r(twins: Twins) -> None:
    twins.code.r_functions  # noqa: B018
