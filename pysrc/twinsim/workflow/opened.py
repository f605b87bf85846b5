"""A study that is open in this process: its code, its R session and its workers."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from twinsim.config import StudyConfig
from twinsim.engine import Finished, Rule, Run
from twinsim.importing import ImportScope
from twinsim.r.session import RSession
from twinsim.solving.rounds import Solved
from twinsim.study import workers
from twinsim.study.binding import Twins
from twinsim.study.code import Code
from twinsim.study.source import Source

_SURELY_LASTS = 5000  # replicates


class OpenStudy:
    """Leaving it as a context ends its processes. Later work starts new ones.

    `in_users_process`, leaving it also puts the caller's imports and generators back.
    """

    def __init__(
        self, source: Source, cores: int = 1, borrowed: int = 0, in_users_process: bool = False
    ) -> None:
        """The `borrowed` cores are another job's, and are worth workers only to long work."""
        self.source, self.cores = source, cores + borrowed
        self.watch = source.watch()
        keeps_values = not (in_users_process and source.store.lasts)
        self._store = replace(source.store, keeps_values=keeps_values)
        self.assumed: set[str] = set()  # the edits that its results are taken not to depend on
        self._session = RSession(source.r_spec)
        self.pool = workers.pool_for(source, self.cores, self.watch, lambda: self.twins)
        if len(source.config.scenarios) * source.config.reps >= _SURELY_LASTS:
            self.pool.at_once = min(4, cores)
        if borrowed:
            self.pool.patience = 3
        self.solved = Solved([])  # A search's scenarios stand for those of the config.
        self._imports = ImportScope() if in_users_process else None
        self._undo = ExitStack()

    def __enter__(self) -> Self:
        if self._imports:
            self._undo.enter_context(self._imports.active())
            # `seeded` keeps the bits, but not the normal draw that NumPy holds in reserve.
            self._undo.callback(np.random.set_state, np.random.get_state(legacy=False))
        return self

    def __exit__(self, *_: object) -> None:
        with self._undo:
            self.pool.close()
            self._session.close()

    @property
    def config(self) -> StudyConfig:
        return self.twins.config if self.source.config.simdesign else self.source.config

    @cached_property
    def code(self) -> Code:
        return Code(self.source, self._session, self.watch, self._store)

    @cached_property
    def twins(self) -> Twins:
        if self.source.config.r:
            self._session.start()  # It boots while this process loads the Python file.
        return Twins(self.code)

    def start_workers(self, language: str = "") -> None:
        """Have the first workers get ready for one language's run, or for all."""
        if self.source.store.names(language or "python"):
            self.pool.at_once = 1  # There may be no more to do than a spot check.
        with self.pool.booting(partial(_get_ready, language != "python")):
            # A top level may write a file that is missing, so it runs here first, and alone.
            _get_ready(True, self.twins)

    def run(self, language: str) -> Run:
        design = self.twins.design(language)
        visits = [v._replace(reps=min(v.reps, design.reps)) for v in self.solved.visits]
        return Run(design, self.pool, Rule.of(design), visits or None)

    def finished(self, shards: int = 1, prune: bool = False) -> Iterator[list[Finished]]:
        """Each scenario's stored results in turn, in each language."""
        runs = [self.run(language).finished(shards, prune) for language in self.twins.languages]
        for scenario in zip(*runs, strict=True):
            self.assumed.update(*(finished.assumed for finished in scenario))
            yield list(scenario)


def _get_ready(with_r: bool, twins: Twins) -> None:
    """To be given `twins`, a worker has loaded the Python file already."""
    if with_r:
        twins.code.r_functions  # noqa: B018
