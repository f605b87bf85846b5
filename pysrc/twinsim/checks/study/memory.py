"""Comparisons that call a study's methods: made in workers, and only if something has changed."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from twinsim.processes.pool import Pool
from twinsim.store.inputs import digest
from twinsim.store.shelf import Shelf
from twinsim.study.binding import Twins


class Errand(NamedTuple):
    name: tuple[Any, ...]  # which check, of which method, in which scenario
    key: Any  # all that its outcome depends on
    task: Callable[[Twins], Any]


class Memory:
    def __init__(self, pool: Pool[Twins], shelf: Shelf) -> None:
        self._pool, self._shelf = pool, shelf
        self._used: set[str] = set()

    def outcomes(self, comparisons: Iterable[Errand]) -> dict[Any, Any]:
        """By name. The comparisons are taken one by one, since each may carry many outputs."""
        found, waiting = {}, iter(comparisons)

        def next_task() -> Any:
            for name, key, task in waiting:
                self._used.add(place := f"checks/{digest(name)}")
                stored = self._shelf.load(place)
                if not stored or stored[0] != digest(key):
                    return partial(_labelled, name, place, digest(key), task)
                found[name] = stored[1]
            return None

        def receive(_: Any, reply: Any) -> None:
            name, place, key, found[name] = reply
            self._shelf.save(place, (key, found[name]))

        self._pool.run(next_task, receive)
        return found

    def prune(self) -> None:
        self._shelf.prune("checks", self._used)


def _labelled(name: Any, place: str, key: str, task: Callable[[Twins], Any], twins: Twins) -> Any:
    return name, place, key, task(twins)
