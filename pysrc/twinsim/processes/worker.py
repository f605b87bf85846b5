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
from twinsim.processes.pickling import dumps
from twinsim.processes.pulse import BEAT, SIZE, pulse


def serve(pipe: Connection, memory: mmap, parent: int, load: Callable[[], Any] | bytes) -> None:
    """It must lead a process group, so that what the user's code starts ends with it."""

    def leave() -> None:
        os.killpg(os.getpid(), signal.SIGKILL)

    die_with_parent(parent, leave)
    faulthandler.enable(1)  # A crash leaves its traceback in the log.
    pulse.use(memory)
    sys.addaudithook(_excuse_imports)
    loaded: list[Any] = []
    reply: tuple[Any, Exception | None]
    with suppress(EOFError, ConnectionError):
        while True:
            message = pipe.recv_bytes()
            try:
                loaded = loaded or [_without_collecting(load)]
                task, pulse.lost, pulse.is_timed = pickle.loads(message)
                reply = task(*loaded), None
            except (TwinsimError, OSError) as error:
                reply = None, error
            except Exception:
                reply = None, RuntimeError(f"In a worker:\n{traceback.format_exc()}")
            sys.stdout.flush()
            pipe.send_bytes(dumps((*reply, getattr(loaded and loaded[0], "news", list)())))
    leave()


def _excuse_imports(event: str, _: Any) -> None:
    """A call that imports a library is slow once, which must not count against a time limit."""
    if event == "import":
        pulse.numbers[BEAT] += 1


def _without_collecting(load: Callable[[], Any] | bytes) -> Any:
    """What libraries make on import is never garbage. What model fits leave behind is."""
    gc.disable()
    try:
        return pickle.loads(load)() if isinstance(load, bytes) else load()
    finally:
        gc.freeze()
        gc.set_threshold(2000)
        gc.enable()


def main(pipe_number: int, memory_number: int, parent: int) -> None:
    os.set_inheritable(pipe_number, False)
    pipe = Connection(pipe_number)
    sys.path[:], imports = pipe.recv()
    gc.disable()
    for name in imports:
        import_module(name)
    serve(pipe, mmap(memory_number, SIZE), parent, pipe.recv())


if __name__ == "__main__":
    with suppress(EOFError):
        main(*map(int, sys.argv[1:]))
