"""Running the comparisons that call a study's methods: in workers, and only after a change."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from twinsim.cache.store import Store
from twinsim.files import digest
from twinsim.processes.pool import Pool
from twinsim.study.binding import Twins

TaskName = tuple[Any, ...]


class CachedTask(NamedTuple):
    name: TaskName  # which check, of which method, in which scenario
    key: Any  # all that its result depends on
    compute: Callable[[Twins], Any]


class TaskCache:
    """Keeps each task's result in the store, and computes it again when its key changes."""

    def __init__(self, pool: Pool[Twins], store: Store) -> None:
        self._pool = pool
        self._store = store
        self._used: set[str] = set()

    def results(self, tasks: Iterable[CachedTask]) -> dict[TaskName, Any]:
        """Return the results by name. Tasks are taken one by one, as each may hold many outputs."""
        results: dict[TaskName, Any] = {}
        running: dict[Callable[[Twins], Any], CachedTask] = {}
        waiting = iter(tasks)

        def next_to_compute() -> Callable[[Twins], Any] | None:
            for task in waiting:
                self._used.add(_stored_name(task))
                stored_key, result = self._store.load(_stored_name(task)) or (None, None)
                if stored_key != digest(task.key):
                    running[task.compute] = task
                    return task.compute
                results[task.name] = result
            return None

        def receive(compute: Callable[[Twins], Any], result: Any) -> None:
            task = running.pop(compute)
            results[task.name] = result
            self._store.save(_stored_name(task), (digest(task.key), result))

        self._pool.run(next_to_compute, receive)
        return results

    def prune(self) -> None:
        """Delete old results that this run has not asked for."""
        self._store.prune("checks", self._used)


def _stored_name(task: CachedTask) -> str:
    return f"checks/{digest(task.name)}"
