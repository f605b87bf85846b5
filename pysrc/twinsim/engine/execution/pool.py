"""Runs a schedule on this process and, if it lasts long enough to pay, on more."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from threadpoolctl import threadpool_limits

from twinsim.engine.design import Design
from twinsim.engine.execution.schedule import Schedule
from twinsim.engine.execution.worker import Claim, Report, Worker, start_in_child, work_in_child
from twinsim.errors import CodeError
from twinsim.processes import ONE_THREAD

_WORTH_MORE_PROCESSES = 0.1  # seconds that a run has lasted


class Pool:
    def __init__(
        self, schedule: Schedule, make_design: Callable[[], Design], on_progress: Callable[[], None]
    ) -> None:
        self._schedule, self._make_design, self._on_progress = schedule, make_design, on_progress
        self._changed = threading.Condition()
        self._over = threading.Event()
        self._errors: list[BaseException] = []
        self._executors: list[tuple[Any, Future[int]]] = []

    def run(self, cores: int) -> None:
        feeders = [threading.Thread(target=self._feed_child, daemon=True) for _ in range(cores - 1)]
        try:
            for feeder in feeders:
                feeder.start()
            with threadpool_limits(1):
                self._feed(Worker(self._schedule.design).work)
        finally:
            with self._changed:
                self._over.set()
                self._changed.notify_all()
            for executor, pid in self._executors:
                _stop(executor, pid)
        if self._errors:
            raise self._errors[0]

    def _feed(self, work: Callable[[list[Claim]], Report]) -> None:
        while claims := self._claim():
            report = work(claims)
            with self._changed:
                if not self._over.is_set():
                    self._schedule.receive(report)
                    self._on_progress()
                    self._changed.notify_all()

    def _claim(self) -> list[Claim]:
        with self._changed:
            while not self._over.is_set() and self._schedule.has_work():
                if claims := self._schedule.claim():
                    return claims
                self._changed.wait()
        return []

    def _feed_child(self) -> None:
        if self._over.wait(_WORTH_MORE_PROCESSES):
            return
        from loky import BrokenProcessPool, ProcessPoolExecutor

        try:
            with self._changed:
                if self._over.is_set():
                    return
                executor = ProcessPoolExecutor(1, env=ONE_THREAD | {"PYTHONSAFEPATH": "1"})
                self._executors.append((executor, executor.submit(os.getpid)))
                started = executor.submit(start_in_child, self._make_design, os.getpid())
            if (error := started.exception()) and not self._over.is_set():
                # Such as a notebook's study that holds an open file. The results are the same.
                print(
                    f"twinsim: using a core fewer; a worker cannot load the study: {error}",
                    file=sys.stderr,
                )
                return
            self._feed(lambda claims: executor.submit(work_in_child, claims).result())
        except BaseException as error:
            with self._changed:
                if not self._over.is_set():
                    died = CodeError(f"A worker process died; it may be out of memory. {error}")
                    self._errors.append(died if isinstance(error, BrokenProcessPool) else error)
                    self._over.set()
                    self._changed.notify_all()


def _stop(executor: Any, pid: Future[int]) -> None:
    """Kill the worker alone where it may have started R, which then tidies up after itself."""
    running = pid.done() and not pid.exception()
    if running:
        with suppress(ProcessLookupError):
            os.kill(pid.result(), signal.SIGKILL)
    executor.shutdown(kill_workers=not running)
