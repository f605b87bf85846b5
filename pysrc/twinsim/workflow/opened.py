"""A study that is open in this process: its code, its R session and its workers."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial
from typing import Self

from twinsim.config import StudyConfig
from twinsim.engine import Finished, Rule, Run
from twinsim.global_generators import keeping_reserve
from twinsim.importing import ImportScope
from twinsim.r.session import RSession
from twinsim.solving.rounds import Solved
from twinsim.study import workers
from twinsim.study.binding import Twins
from twinsim.study.code import Code
from twinsim.study.source import Source

_SURELY_LASTS = 5000  # replicates
_MOST_AT_ONCE = 4  # workers
_PATIENCE_WITH_BORROWED = 3  # seconds of work before another job's cores are used


class OpenStudy:
    """Leaving it as a context ends its processes. Later work starts new ones."""

    def __init__(
        self,
        source: Source,
        cores: int = 1,
        borrowed: int = 0,
        in_users_process: bool = False,
        simulates: str | None = None,
    ) -> None:
        """Open a study, whose code is loaded on first use.

        Args:
            source: Where the study's code, config and store are.
            cores: The cores that it may use.
            borrowed: Further cores, which are another job's and so are used only for long work.
            in_users_process: Whether leaving it must put the caller's imports and generators back.
            simulates: The language whose replicates it is to compute first, if it is to.
        """
        self.source = source
        self.cores = cores + borrowed
        self.watch = source.watch()
        keeps_values = not (in_users_process and source.store.lasts)
        self._store = replace(source.store, keeps_values=keeps_values)
        self.assumed: set[str] = set()  # the edits that its results are taken not to depend on
        self._session = RSession(source.r_spec)
        self.pool = workers.pool_for(source, self.cores, self.watch, lambda: self.twins)
        self.pool.at_once = _workers_at_once(source, cores, simulates)
        if borrowed:
            self.pool.patience = _PATIENCE_WITH_BORROWED
        self.solved = Solved([])  # A search's scenarios stand for those of the config.
        self._imports = ImportScope() if in_users_process else None
        self._undo = ExitStack()

    def __enter__(self) -> Self:
        if self._imports:
            self._undo.enter_context(self._imports.active())
            self._undo.enter_context(keeping_reserve())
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
        with self.pool.booting(partial(_get_ready, language != "python")):
            # A top level may write a file that is missing, so it runs here first, and alone.
            _get_ready(True, self.twins)

    def run(self, language: str) -> Run:
        design = self.twins.design(language)
        requests = [
            each._replace(reps=min(each.reps, design.reps)) for each in self.solved.requests
        ]
        return Run(design, self.pool, Rule.of(design), requests or None)

    def finished(self, shards: int = 1, prune: bool = False) -> Iterator[list[Finished]]:
        """Yield each scenario's stored results in turn, in each language."""
        runs = [self.run(language).finished(shards, prune) for language in self.twins.languages]
        for scenario in zip(*runs, strict=True):
            self.assumed.update(*(finished.assumed for finished in scenario))
            yield list(scenario)


def _workers_at_once(source: Source, cores: int, simulates: str | None) -> int:
    """Decide how many workers start before it is known that the work will last."""
    config = source.config
    if config.simdesign and not config.rows:
        return 1  # Its design is unknown until R has read the script.
    if len(config.scenarios) * config.reps < _SURELY_LASTS:
        return 1
    if simulates and source.store.names(simulates):
        return 1  # Results are stored, so there may be no more to do than a spot check.
    return min(_MOST_AT_ONCE, cores)


def _get_ready(with_r: bool, twins: Twins) -> None:
    """Load the R file if it is needed. To be given `twins`, a worker has loaded the Python file."""
    if with_r:
        twins.code.r_functions  # noqa: B018
