"""Worker processes, and the watch that is kept on them.

A study's code runs in workers, so that a crash or a hang in it can be named and survived. The pool
reads each worker's pulse. If the worker dies in a call, or the call passes the time limit, the call
is entered as lost, and a new worker does the task again without it.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from mmap import mmap
from multiprocessing.connection import Pipe, wait
from typing import Any, Generic, NamedTuple, Self, TypeVar

from threadpoolctl import threadpool_limits

from twinsim.errors import CodeError
from twinsim.processes import REPEATABLE, is_unused_job
from twinsim.processes.pickling import dumps
from twinsim.processes.pulse import CRASHED, SIZE, TIMED_OUT, Call, Pulse
from twinsim.processes.worker import serve

T = TypeVar("T")
Task = Callable[[T], Any]

SILENCE = 10.0  # seconds after which a call that has not returned is reported
_LOOK_EVERY = 0.05  # seconds


class Place(NamedTuple):
    folder: str
    variables: dict[str, str]
    path: list[str]
    imports: Sequence[str]  # modules that a new interpreter can import before it is asked to load


class _Worker:
    """The pool's end of a worker process."""

    def __init__(self, load: Callable[[], Any] | bytes, place: Place | None) -> None:
        """With a place, it is a new interpreter there. With none, it is a fork of this process."""
        self.pipe, theirs = Pipe()
        with theirs, tempfile.TemporaryFile() as file:
            file.truncate(SIZE)
            memory, parent = mmap(file.fileno(), SIZE), os.getpid()
            if place:
                numbers = theirs.fileno(), file.fileno()
                command = [sys.executable, "-P", "-m", serve.__module__, *numbers, parent]
                self._process = subprocess.Popen(
                    list(map(str, command)),
                    stdin=subprocess.DEVNULL,
                    pass_fds=numbers,
                    cwd=place.folder,
                    env=place.variables | REPEATABLE,
                    start_new_session=True,
                )
                self.pid = self._process.pid
            elif pid := os.fork():
                self.pid = pid
            else:
                os.setsid()
                serve(theirs, memory, parent, load)
        self._ended: list[int] = []  # holds its status, once that has been collected
        self.stop = weakref.finalize(self, _stop, parent, self.pid, self._ended)
        self._load = place and load
        if place:
            with suppress(ConnectionError):  # Its death is noticed when it is given a task.
                self.pipe.send((place.path, place.imports))
        self.pulse = Pulse(memory)
        self.task: Task[Any] | None = None
        self.seen: tuple[int, Call | None] = (0, None)
        self.since = time.monotonic()  # when `seen` last changed

    def give(self, task: Task[Any], lost: dict[Call, str], is_timed: bool) -> None:
        self.task = task
        with suppress(ConnectionError):  # Its death is noticed while waiting for the reply.
            if self._load:
                self.pipe.send(self._load)
                self._load = None
            self.pipe.send_bytes(dumps((task, lost, is_timed)))

    def has_died(self) -> bool:
        """Its pipe may not tell, since a process that it forked can hold that open."""
        if not self._ended:
            pid, status = os.waitpid(self.pid, os.WNOHANG)
            if pid:
                self._ended.append(status)
        return bool(self._ended)


def _stop(owner: int, pid: int, ended: list[int]) -> int:
    """End a worker and all that it started, and return its exit status."""
    if os.getpid() != owner:
        return 0
    for kill in [os.killpg] if ended else [os.killpg, os.kill]:
        with suppress(ProcessLookupError, PermissionError):
            kill(pid, signal.SIGKILL)
    return os.waitstatus_to_exitcode(ended[0] if ended else os.waitpid(pid, 0)[1])


class Pool(Generic[T]):
    """Does tasks, each of which is given what `load` returns. With no cores, it does them here.

    `load` is a pickle for a new interpreter. A plain function is run in a fork instead, which is
    quick but safe only for twinsim's own code: users' threads and open files do not survive it.
    """

    def __init__(
        self,
        load: bytes | Callable[[], T],
        cores: int,
        time_limit: float | None = None,
        on_news: Callable[[Any], object] = lambda news: None,
        folder: str | None = None,
        imports: Sequence[str] = (),
    ) -> None:
        """After each task, `on_news` gets what the `news` method of what was loaded returns."""
        # As they are now, before the user's code can change them.
        path = list(map(os.path.abspath, sys.path))
        self._place = Place(folder or os.getcwd(), dict(os.environ), path, imports)
        self._on_news = on_news
        self._load, self.cores, self._time_limit = load, cores, time_limit
        self.at_once = 1  # workers that even short work may start
        self.patience = 0.3  # seconds that they are busy before more are added
        self._warming: Task[T] | None = None
        self._workers: list[_Worker] = []
        self._lost: dict[Call, str] = {}
        self._killed: set[Call | None] = set()
        self._silence = SILENCE
        # A job has run no code of the user's yet, so its forks are as good as new interpreters.
        forks = cores * (isinstance(load, bytes) and is_unused_job() and sys.platform == "linux")
        self._spare = [_Worker(load, None) for _ in range(forks)]

    def _new_worker(self) -> _Worker:
        return self._spare.pop() if self._spare else self._started()

    def _started(self) -> _Worker:
        return _Worker(self._load, self._place if isinstance(self._load, bytes) else None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Later tasks get new workers."""
        while self._workers or self._spare:
            (self._workers or self._spare).pop().stop()

    @contextmanager
    def booting(self, first: Task[T]) -> Iterator[None]:
        """Interpreters boot during the block. After it they load, and each does a `first` task."""
        count = min(self.at_once, self.cores) - len(self._workers)
        self._spare += [self._started() for _ in range(count - len(self._spare))]
        yield
        self._warming = first
        for _ in range(count):
            self._workers.append(self._new_worker())
            self._workers[-1].give(first, {}, False)

    def do(self, task: Task[T]) -> Any:
        return self.map([task])[0]

    def map(self, tasks: Iterable[Task[T]]) -> list[Any]:
        waiting, results = list(tasks), dict[int, Any]()
        queue = iter(waiting)
        self.run(lambda: next(queue, None), lambda task, result: results.update({id(task): result}))
        return [results[id(task)] for task in waiting]

    def run(
        self, next_task: Callable[[], Task[T] | None], receive: Callable[[Any, Any], None]
    ) -> None:
        """Until no task is under way and `next_task` has none."""
        if not self.cores:
            assert callable(self._load)
            with threadpool_limits(1):
                while task := next_task():
                    receive(task, task(self._load()))
            return
        began = time.monotonic()
        try:
            while True:
                # Workers are added only to work that lasts, since each must load everything again.
                quick = time.monotonic() < began + self.patience and isinstance(self._load, bytes)
                self._hand_out(next_task, min(self.cores, self.at_once) if quick else self.cores)
                busy = [worker for worker in self._workers if worker.task]
                if not busy:
                    return
                ready = wait([worker.pipe for worker in busy], _LOOK_EVERY)
                for worker in busy:
                    if done := self._attend(worker, worker.pipe in ready):
                        self._hand_out(next_task, 1)  # first, so that it need not wait for us
                        if done[0] is self._warming:
                            began = time.monotonic()
                        else:
                            receive(*done)
        except BaseException:
            self.close()
            raise

    def _hand_out(self, next_task: Callable[[], Task[T] | None], workers: int) -> None:
        if any(worker.task and worker.task is self._warming for worker in self._workers):
            return
        idle = [worker for worker in self._workers if not worker.task]
        while (idle or len(self._workers) < workers) and (task := next_task()):
            if not idle:
                idle.append(self._new_worker())
                self._workers += idle
            idle.pop().give(task, self._lost, bool(self._time_limit))

    def _attend(self, worker: _Worker, ready: bool) -> tuple[Task[T], Any] | None:
        """The worker's task and its result, if it has finished."""
        assert worker.task
        try:
            if not ready and not worker.has_died():
                self._take_pulse(worker)
                return None
            if not worker.pipe.poll():
                raise EOFError
            result, error, news = worker.pipe.recv()
        except (EOFError, ConnectionError):
            self._bury(worker)
            return None
        self._on_news(news)  # First, since it may tell why the task failed.
        if error:
            raise error
        task, worker.task = worker.task, None
        return task, result

    def _take_pulse(self, worker: _Worker) -> None:
        seen, now = worker.pulse.read(), time.monotonic()
        if seen != worker.seen:
            if worker.seen[1]:  # Where slow calls are usual, only a far slower one is news.
                self._silence = max(self._silence, 3 * (now - worker.since))
            worker.seen, worker.since = seen, now
        call, lasted = seen[1], now - worker.since
        if call and call.replicate >= 0 and self._time_limit and lasted > self._time_limit:
            self._lost[call] = f"{TIMED_OUT} of {self._time_limit:g} s."
            self._replace(worker)
        elif call and lasted > self._silence:
            self._silence *= 2
            advice = "" if call.replicate < 0 or self._time_limit else " `time_limit` can end it."
            print(f"twinsim: {call}, has run for {lasted:.0f} s.{advice}", file=sys.stderr)

    def _bury(self, worker: _Worker) -> None:
        call, status = worker.pulse.read()[1], worker.stop() or 0
        how = f"crashed ({signal.strsignal(-status)})" if status < 0 else f"quit (status {status})"
        if status == -signal.SIGKILL and call not in self._killed:
            # The system kills for lack of memory, which need not be this call's doing.
            self._killed.add(call)
        elif call and call.replicate >= 0:
            self._lost[call] = f"{CRASHED} {call.what.partition(' in ')[0]}: it {how}."
            print(f"twinsim: Python {how} in {call}, which counts as failed.", file=sys.stderr)
        else:
            raise CodeError(f"Python {how} in {call or 'a worker, outside any replicate'}.")
        self._replace(worker)

    def _replace(self, worker: _Worker) -> None:
        assert worker.task
        worker.stop()
        self._workers.remove(worker)
        self._workers.append(self._new_worker())
        self._workers[-1].give(worker.task, self._lost, bool(self._time_limit))


def forked_map(function: Callable[[Any], Any], items: Sequence[Any], cores: int) -> list[Any]:
    """`map` on several cores, for work that is too short to import its libraries again."""
    forks = cores if min(cores, len(items)) > 1 and sys.platform == "linux" else 0
    with Pool[Any](lambda: function, forks) as pool:
        return pool.map(lambda function, item=item: function(item) for item in items)
