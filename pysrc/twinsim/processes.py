"""Processes that compute: they use one BLAS thread, and do not outlive their parent."""

import atexit
import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

# The last bits of a matrix product depend on the number of threads.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


def die_with_parent(parent: int) -> None:
    def keep_watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=keep_watch, daemon=True).start()


def collect_rarely() -> None:
    """Searching for cycles among freshly imported libraries takes a fifth of a short job."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def become_job() -> None:
    """Call before NumPy is imported."""
    os.environ.update(ONE_THREAD)
    collect_rarely()
    die_with_parent(os.getppid())


_forked: list[Callable[[Any], Any]] = []


def forked_map(function: Callable[[Any], Any], items: Sequence[Any], cores: int) -> list[Any]:
    """`map` on several cores, for work that is too short to import its libraries again."""
    if min(cores, len(items)) < 2 or sys.platform != "linux":  # elsewhere, forking is not safe
        return list(map(function, items))
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    _forked[:] = [function]  # inherited, so it need not be pickled
    count, fork = min(cores, len(items)), get_context("fork")
    with ProcessPoolExecutor(count, fork, become_worker, (os.getpid(),)) as pool:
        return list(pool.map(_call_forked, items))


def _call_forked(item: Any) -> Any:
    return _forked[0](item)


def become_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent stops its workers
    collect_rarely()
    die_with_parent(parent)
