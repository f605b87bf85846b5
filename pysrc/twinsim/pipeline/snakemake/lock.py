"""One run at a time in a folder. Unlike Snakemake's lock, this one does not outlive a `kill -9`."""

import sys
from functools import cache
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout


@cache  # which also keeps the lock until the process ends
def hold_lock(folder: Path) -> BaseFileLock:
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / "lock", thread_local=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        print("twinsim: waiting for another run in this folder to end.", file=sys.stderr)
        lock.acquire()
    return lock
