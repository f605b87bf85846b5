"""Comparisons that call a study's methods: made in workers, and only if something has changed."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from twinsim.cache.store import Store
from twinsim.files import digest
from twinsim.processes.pool import Pool
from twinsim.study.binding import Twins


class Errand(NamedTuple):
    name: tuple[Any, ...]  # which check, of which method, in which scenario
    key: Any  # all that its outcome depends on
    task: Callable[[Twins], Any]


class Memory:
    def __init__(self, pool: Pool[Twins], store: Store) -> None:
        self._pool, self._store = pool, store
        self._used: set[str] = set()

    def outcomes(self, comparisons: Iterable[Errand]) -> dict[Any, Any]:
        """By name. The comparisons are taken one by one, since each may carry many outputs."""
        found, under_way, waiting = {}, {}, iter(comparisons)

        def next_task() -> Any:
            for name, key, task in waiting:
                self._used.add(place := f"checks/{digest(name)}")
                stored = self._store.load(place)
                if not stored or stored[0] != digest(key):
                    under_way[task] = name, place, digest(key)
                    return task
                found[name] = stored[1]
            return None

        def receive(task: Any, outcome: Any) -> None:
            name, place, key = under_way.pop(task)
            found[name] = outcome
            self._store.save(place, (key, outcome))

        self._pool.run(next_task, receive)
        return found

    def prune(self) -> None:
        self._store.prune("checks", self._used)
