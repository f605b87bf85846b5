"""Processes that compute: they use one BLAS thread, and do not outlive their parent."""

import atexit
import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable

# The last bits of a matrix product depend on the number of threads.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
REPEATABLE = ONE_THREAD | {"PYTHONHASHSEED": "0"}  # The order of a set depends on that seed.
# The system libraries of macOS start threads of their own, and can crash in a forked process.
CAN_FORK = sys.platform == "linux"

_fresh_job: int | None = None  # the id of a job's process, until the user's code may have run in it


def all_cores() -> int:
    """Count the cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):  # Only Linux has it.
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def die_with_parent(parent: int, die: Callable[[], object] = lambda: os._exit(1)) -> None:
    """Start a thread that calls `die` once the process `parent` has ended."""

    def wait_for_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        die()

    threading.Thread(target=wait_for_parent, daemon=True).start()


def describe_ending(status: int) -> str:
    """Say how a process ended, given its exit status or minus the signal that ended it."""
    if status < 0:
        return f"crashed ({signal.strsignal(-status)})"
    return f"quit (status {status})"


def collect_rarely() -> None:
    """Make garbage collection rare, since searching fresh imports takes a fifth of a short job."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def become_job() -> None:
    """Prepare this process to run a job of the workflow. Call it before NumPy is imported."""
    global _fresh_job
    _fresh_job = os.getpid()
    os.environ.update(ONE_THREAD)
    collect_rarely()
    die_with_parent(os.getppid())


def take_fresh_job() -> bool:
    """Return whether this process is a job in which none of the user's code has run.

    Only the first call can return True, since its caller goes on to load that code.
    """
    global _fresh_job
    is_fresh = _fresh_job == os.getpid()
    _fresh_job = None
    return is_fresh
