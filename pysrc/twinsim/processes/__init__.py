"""Processes that compute: they use one BLAS thread, and do not outlive their parent."""

import atexit
import gc
import os
import threading
import time
from collections.abc import Callable

# The last bits of a matrix product depend on the number of threads.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
REPEATABLE = ONE_THREAD | {"PYTHONHASHSEED": "0"}  # The order of a set depends on that seed.


def die_with_parent(parent: int, die: Callable[[], object] = lambda: os._exit(1)) -> None:
    def keep_watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        die()

    threading.Thread(target=keep_watch, daemon=True).start()


def collect_rarely() -> None:
    """Searching for cycles among freshly imported libraries takes a fifth of a short job."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


_unused: list[int] = []


def is_unused_job() -> bool:
    """True once at most: afterwards, the user's code may have run in this process."""
    return bool(_unused) and _unused.pop() == os.getpid()


def become_job() -> None:
    """Call before NumPy is imported."""
    _unused[:] = [os.getpid()]
    os.environ.update(ONE_THREAD)
    collect_rarely()
    die_with_parent(os.getppid())


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
