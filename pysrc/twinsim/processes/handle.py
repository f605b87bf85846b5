"""The pool's end of one worker process: starting it, giving it tasks, and ending it."""

import os
import signal
import subprocess
import sys
import tempfile
import time
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from mmap import mmap
from multiprocessing.connection import Pipe
from typing import Any

from twinsim.processes import REPEATABLE
from twinsim.processes.monitor import MEMORY_BYTES, Call, CallMonitor
from twinsim.processes.pickling import dumps
from twinsim.processes.worker import Loader, serve


@dataclass(frozen=True)
class Interpreter:
    """How a new interpreter is set up."""

    folder: str
    variables: dict[str, str]
    path: list[str]
    imports: Sequence[str]  # the modules that it can import before it is asked to load


class WorkerHandle:
    def __init__(self, load: Loader, interpreter: Interpreter | None) -> None:
        """Start a worker as a new `interpreter`, or else as a fork of this process."""
        self.pipe, their_pipe = Pipe()
        parent = os.getpid()
        with their_pipe, tempfile.TemporaryFile() as file:
            file.truncate(MEMORY_BYTES)
            memory = mmap(file.fileno(), MEMORY_BYTES)
            if interpreter:
                self._popen = _spawn(interpreter, (their_pipe.fileno(), file.fileno()))
                pid = self._popen.pid
            elif (pid := os.fork()) == 0:
                os.setsid()
                serve(their_pipe, memory, parent, load)  # It never returns.
        self._process = _Process(pid, parent)
        # Calling this ends the worker and returns its exit status. So does losing the handle.
        self.stop = weakref.finalize(self, self._process.stop)
        self._unsent_loader = load if interpreter else None
        if interpreter:
            with suppress(ConnectionError):  # Its death is noticed when it is given a task.
                self.pipe.send((interpreter.path, interpreter.imports))
        self.monitor = CallMonitor(memory)
        self.task: Callable[[Any], Any] | None = None
        self.last_reading: tuple[int, Call | None] = (0, None)  # of the monitor
        self.last_change = time.monotonic()  # of that reading

    def give(self, task: Callable[[Any], Any], lost: dict[Call, str], is_timed: bool) -> None:
        self.task = task
        with suppress(ConnectionError):  # Its death is noticed while waiting for the reply.
            if self._unsent_loader:
                self.pipe.send(self._unsent_loader)
                self._unsent_loader = None
            self.pipe.send_bytes(dumps((task, lost, is_timed)))

    def has_died(self) -> bool:
        """Ask the system, since a process that the worker forked can hold its pipe open."""
        return self._process.has_ended()


def _spawn(interpreter: Interpreter, descriptors: tuple[int, int]) -> subprocess.Popen[bytes]:
    arguments = [str(number) for number in (*descriptors, os.getpid())]
    return subprocess.Popen(
        [sys.executable, "-P", "-m", serve.__module__, *arguments],
        stdin=subprocess.DEVNULL,
        pass_fds=descriptors,
        cwd=interpreter.folder,
        env=interpreter.variables | REPEATABLE,
        start_new_session=True,
    )


@dataclass
class _Process:
    """A child process that leads a process group."""

    pid: int
    parent: int
    wait_status: int | None = None

    def has_ended(self) -> bool:
        if self.wait_status is None:
            pid, status = os.waitpid(self.pid, os.WNOHANG)
            if pid:
                self.wait_status = status
        return self.wait_status is not None

    def stop(self) -> int:
        """End the process and all that it started, and return its exit status."""
        if os.getpid() != self.parent:
            return 0  # A fork of the pool's process must leave the pool's workers alone.
        # macOS refuses a signal for a group whose processes have all ended.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        if self.wait_status is None:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(self.pid, signal.SIGKILL)  # A new fork may not lead its group yet.
            _, self.wait_status = os.waitpid(self.pid, 0)
        return os.waitstatus_to_exitcode(self.wait_status)
