"""A pool of worker processes, which survives their crashes and hangs.

A study's code runs in workers, so that a crash or a hang in it can be named and survived. The pool
reads which call each worker is in. If the worker dies in a call, or the call passes the time limit,
the call is recorded as lost, and a new worker does the task again without it.
"""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from multiprocessing.connection import wait
from typing import Any, Generic, Self, TypeVar

from threadpoolctl import threadpool_limits

from twinsim.errors import CodeError
from twinsim.processes import CAN_FORK, describe_ending, take_fresh_job
from twinsim.processes.handle import Interpreter, WorkerHandle
from twinsim.processes.monitor import CRASHED, TIMED_OUT, Call

T = TypeVar("T")
Task = Callable[[T], Any]

SILENCE = 10.0  # seconds after which a call that has not returned is reported
_POLL_INTERVAL = 0.05  # seconds


class Pool(Generic[T]):
    """Does tasks, each of which is given what `load` returns. With no cores, it does them here."""

    def __init__(
        self,
        load: bytes | Callable[[], T],
        cores: int,
        time_limit: float | None = None,
        on_news: Callable[[Any], object] = lambda news: None,
        folder: str | None = None,
        imports: Sequence[str] = (),
    ) -> None:
        """Make a pool, whose workers start when there is work for them.

        Args:
            load: The pickle of a function, which each worker calls in a new interpreter. A plain
                function is called in a fork instead. That is quick, but safe only for twinsim's
                own code, since users' threads and open files do not survive a fork.
            cores: The most workers.
            time_limit: The seconds after which a call for some replicates is stopped.
            on_news: After each task, this gets the result of the loaded object's `news` method.
            folder: The working folder of new interpreters.
            imports: The modules that a new interpreter imports while it waits for its first task.
        """
        self.cores = cores
        # Each interpreter must load everything again, so work starts with only `at_once` of them.
        # The rest are added once it has lasted for `patience` seconds.
        self.at_once = 1
        self.patience = 0.3
        self._load = load
        self._time_limit = time_limit
        self._on_news = on_news
        self._interpreter = None
        if isinstance(load, bytes):
            # These are copied now, before the user's code can change them.
            path = [os.path.abspath(entry) for entry in sys.path]
            self._interpreter = Interpreter(folder or os.getcwd(), dict(os.environ), path, imports)
        self._warm_up: Task[T] | None = None
        self._lost: dict[Call, str] = {}
        self._killed_once: set[Call | None] = set()
        self._silence = SILENCE
        self._workers: list[WorkerHandle] = []
        self._spare: list[WorkerHandle] = []  # workers that have started, but have had no task
        if self._interpreter and take_fresh_job() and CAN_FORK:
            # No code of the user's has run here yet, so forks are as good as new interpreters.
            self._spare = [WorkerHandle(load, None) for _ in range(cores)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End all workers. Later tasks get new ones."""
        for workers in (self._workers, self._spare):
            while workers:
                workers.pop().stop()

    @contextmanager
    def booting(self, warm_up: Task[T]) -> Iterator[None]:
        """Start the first workers during the block. After it, each loads and does `warm_up`."""
        wanted = min(self.at_once, self.cores) - len(self._workers)
        while len(self._spare) < wanted:
            self._spare.append(WorkerHandle(self._load, self._interpreter))
        yield
        self._warm_up = warm_up
        for _ in range(wanted):
            self._add_worker().give(warm_up, {}, is_timed=False)

    def do(self, task: Task[T]) -> Any:
        """Do one task, and return its result."""
        return self.map([task])[0]

    def map(self, tasks: Iterable[Task[T]]) -> list[Any]:
        """Do the tasks, and return their results in the same order."""
        tasks = list(tasks)
        waiting = iter(tasks)
        results: dict[int, Any] = {}

        def receive(task: Task[T], result: Any) -> None:
            results[id(task)] = result

        self.run(lambda: next(waiting, None), receive)
        return [results[id(task)] for task in tasks]

    def run(
        self, next_task: Callable[[], Task[T] | None], receive: Callable[[Any, Any], None]
    ) -> None:
        """Do tasks until none is under way and `next_task` has none.

        `receive` is given each task with its result, in the order in which they finish.
        """
        if not self.cores:
            assert callable(self._load)
            with threadpool_limits(1):
                while task := next_task():
                    receive(task, task(self._load()))
            return
        try:
            self._run_in_workers(next_task, receive)
        except BaseException:
            self.close()
            raise

    def _run_in_workers(
        self, next_task: Callable[[], Task[T] | None], receive: Callable[[Any, Any], None]
    ) -> None:
        began = time.monotonic()
        while True:
            self._hand_out(next_task, self._workers_allowed(time.monotonic() - began))
            busy = [worker for worker in self._workers if worker.task]
            if not busy:
                return
            readable = wait([worker.pipe for worker in busy], _POLL_INTERVAL)
            for worker in busy:
                finished = self._collect(worker, worker.pipe in readable)
                if not finished:
                    continue
                task, result = finished
                # The worker gets its next task first, so that it need not wait for `receive`.
                self._hand_out(next_task, most_workers=1)
                if task is self._warm_up:
                    began = time.monotonic()
                else:
                    receive(task, result)

    def _workers_allowed(self, seconds_of_work: float) -> int:
        if self._interpreter and seconds_of_work < self.patience:
            return min(self.cores, self.at_once)
        return self.cores

    def _hand_out(self, next_task: Callable[[], Task[T] | None], most_workers: int) -> None:
        """Give a task to each idle worker, and then to new ones until there are `most_workers`."""
        if any(worker.task and worker.task is self._warm_up for worker in self._workers):
            return
        idle = [worker for worker in self._workers if not worker.task]
        while idle or len(self._workers) < most_workers:
            task = next_task()
            if not task:
                return
            self._give(idle.pop() if idle else self._add_worker(), task)

    def _add_worker(self) -> WorkerHandle:
        worker = self._spare.pop() if self._spare else WorkerHandle(self._load, self._interpreter)
        self._workers.append(worker)
        return worker

    def _give(self, worker: WorkerHandle, task: Task[T]) -> None:
        worker.give(task, self._lost, is_timed=bool(self._time_limit))

    def _collect(self, worker: WorkerHandle, is_readable: bool) -> tuple[Task[T], Any] | None:
        """Return a busy worker's task and its result, or None if it has not finished."""
        task = worker.task
        assert task
        if not is_readable and not worker.has_died():
            self._check_running_time(worker)
            return None
        try:
            reply = worker.pipe.recv() if worker.pipe.poll() else None
        except (EOFError, ConnectionError):
            reply = None
        if reply is None:
            self._handle_death(worker)
            return None
        result, error, news = reply
        self._on_news(news)  # This comes first, since the news may tell why the task failed.
        if error:
            raise error
        worker.task = None
        return task, result

    def _check_running_time(self, worker: WorkerHandle) -> None:
        """Stop a call that has passed the time limit, and report one that is unusually slow."""
        reading = worker.monitor.read()
        now = time.monotonic()
        if reading != worker.last_reading:
            _, previous_call = worker.last_reading
            if previous_call:  # Where slow calls are usual, only a far slower one is worth a word.
                self._silence = max(self._silence, 3 * (now - worker.last_change))
            worker.last_reading = reading
            worker.last_change = now
        _, call = reading
        if not call:
            return
        seconds = now - worker.last_change
        if call.is_for_replicates and self._time_limit and seconds > self._time_limit:
            self._lost[call] = f"{TIMED_OUT} of {self._time_limit:g} s."
            self._replace(worker)
        elif seconds > self._silence:
            self._silence *= 2
            could_be_limited = call.is_for_replicates and not self._time_limit
            advice = " `time_limit` can end it." if could_be_limited else ""
            print(f"twinsim: {call}, has run for {seconds:.0f} s.{advice}", file=sys.stderr)

    def _handle_death(self, worker: WorkerHandle) -> None:
        """Record the call in which a worker died as lost, and have its task done again."""
        _, call = worker.monitor.read()
        status = worker.stop() or 0
        how = describe_ending(status)
        if status == -signal.SIGKILL and call not in self._killed_once:
            # The system kills for lack of memory, which need not be this call's doing.
            self._killed_once.add(call)
        elif call and call.is_for_replicates:
            function = call.what.partition(" in ")[0]
            self._lost[call] = f"{CRASHED} {function}: it {how}."
            print(f"twinsim: Python {how} in {call}, which counts as failed.", file=sys.stderr)
        else:
            raise CodeError(f"Python {how} in {call or 'a worker, outside any replicate'}.")
        self._replace(worker)

    def _replace(self, worker: WorkerHandle) -> None:
        assert worker.task
        worker.stop()
        self._workers.remove(worker)
        self._give(self._add_worker(), worker.task)


def forked_map(function: Callable[[Any], Any], items: Sequence[Any], cores: int) -> list[Any]:
    """Map on several cores, for work that is too short to import its libraries again."""
    is_worth_forking = CAN_FORK and cores > 1 and len(items) > 1
    # Workers inherit the function as what they load, so it need not be one that can be pickled.
    tasks = [lambda inherited, item=item: inherited(item) for item in items]
    with Pool[Any](lambda: function, cores if is_worth_forking else 0) as pool:
        return pool.map(tasks)
