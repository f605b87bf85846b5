"""A worker process: it loads what its tasks need once, and then does one task after another."""

import faulthandler
import gc
import os
import pickle
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from mmap import mmap
from multiprocessing.connection import Connection
from typing import Any

from twinsim.errors import TwinsimError
from twinsim.processes import die_with_parent
from twinsim.processes.monitor import MEMORY_BYTES, PROGRESS, monitor
from twinsim.processes.pickling import dumps

Loader = Callable[[], Any] | bytes  # a function that loads what tasks need, or its pickle
_NOT_LOADED = object()


def serve(pipe: Connection, memory: mmap, parent: int, load: Loader) -> None:
    """Do the tasks that arrive on the pipe, and end this process once it is closed.

    Each reply holds the task's result, its error, and any news for the pool's `on_news`. This
    process must lead a process group, so that what the user's code starts ends with it.
    """
    die_with_parent(parent, _end_process_group)
    faulthandler.enable(1)  # A crash leaves its traceback in the log.
    monitor.use(memory)
    sys.addaudithook(_count_imports_as_progress)
    loaded: Any = _NOT_LOADED
    with suppress(EOFError, ConnectionError):
        while True:
            message = pipe.recv_bytes()
            result = None
            failure: Exception | None = None
            try:
                if loaded is _NOT_LOADED:
                    loaded = _load_without_collecting(load)
                task, monitor.lost, monitor.is_timed = pickle.loads(message)
                result = task(loaded)
            except (TwinsimError, OSError) as error:
                failure = error
            except Exception:
                failure = RuntimeError(f"In a worker:\n{traceback.format_exc()}")
            sys.stdout.flush()
            news = loaded.news() if hasattr(loaded, "news") else []
            pipe.send_bytes(dumps((result, failure, news)))
    _end_process_group()


def _end_process_group() -> None:
    os.killpg(os.getpid(), signal.SIGKILL)


def _count_imports_as_progress(event: str, _: Any) -> None:
    """Restart a call's clock at each import, which is slow once and must not pass a time limit."""
    if event == "import":
        monitor.numbers[PROGRESS] += 1


def _load_without_collecting(load: Loader) -> Any:
    """Load with the garbage collector off, since what libraries make on import is never garbage."""
    gc.disable()
    try:
        return pickle.loads(load)() if isinstance(load, bytes) else load()
    finally:
        gc.freeze()
        gc.set_threshold(2000)  # Model fits do leave garbage behind.
        gc.enable()


def main(pipe_descriptor: int, memory_descriptor: int, parent: int) -> None:
    """Serve in a new interpreter, which is sent its import path first and its loader second."""
    os.set_inheritable(pipe_descriptor, False)
    pipe = Connection(pipe_descriptor)
    sys.path[:], imports = pipe.recv()
    gc.disable()
    for name in imports:
        import_module(name)
    serve(pipe, mmap(memory_descriptor, MEMORY_BYTES), parent, pipe.recv())


if __name__ == "__main__":
    with suppress(EOFError):
        main(*map(int, sys.argv[1:]))
