"""Which files users' code has read, so that a result is redone when one of them changes.

Files are seen as they are opened, not guessed from the source. That covers imports inside
functions, R's `source()` and data files alike.
"""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from twinsim.files import sha256
from twinsim.owners import is_users

Stamps = dict[str, str]  # absolute path -> its state when it was read

_LARGEST_HASHED = 100_000_000

_read: Stamps = {}
_written: set[str] = set()
_ignored: list[str] = []
_depth = 0


def stamp(path: str) -> str:
    """A hash of a user's file. Libraries and huge data files go by their size and time."""
    try:
        status = os.stat(path)
        if is_users(path) and status.st_size <= _LARGEST_HASHED:
            return sha256(Path(path))
    except OSError:
        return "missing"
    return f"{status.st_size}@{status.st_mtime_ns}"


def unchanged(stamps: Mapping[str, str]) -> bool:
    return all(stamp(path) == state for path, state in stamps.items())


def note(path: str | Path) -> None:
    """Count a file as read now."""
    path = os.path.abspath(path)
    if path not in _read and not path.startswith(tuple(_ignored)):
        _read[path] = ""  # hashing opens the file, which must not lead back here
        _read[path] = stamp(path)


def adopt(stamps: Mapping[str, str]) -> None:
    """Count as read what another process, or the run that made a stored result, has read."""
    for path, state in stamps.items():
        if not path.startswith(tuple(_ignored)) and _read.setdefault(path, state) != state:
            _read[path] = "changed during the run"


def seen() -> Stamps:
    """The files read so far, less scratch files that the code wrote itself."""
    # A copy, since the thread that runs the study may note a file while another stores a result.
    return {path: state for path, state in _read.copy().items() if path not in _written}


@contextmanager
def watching() -> Iterator[None]:
    """Around a user's Python code: note the files that it opens and the libraries it imports."""
    global _depth
    _listen()
    count = len(sys.modules)
    _depth += 1
    try:
        yield
    finally:
        _depth -= 1
        for name in list(sys.modules)[count:] if len(sys.modules) > count else ():
            file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
            # A library is replaced as a whole, so its top file stands for it.
            if file and name not in sys.stdlib_module_names and ("." not in name or is_users(file)):
                note(file)


def start(*ignoring: Path) -> None:
    """From now on note what R reads too, but nothing in these folders."""
    _ignored.extend(os.path.join(folder, "") for folder in ignoring)
    _listen()


@cache
def _listen() -> None:
    sys.addaudithook(_on_event)


def _on_event(event: str, args: tuple[Any, ...]) -> None:
    if event == "twinsim.read":
        note(args[0])
    elif event == "open" and _depth and not isinstance(args[0], int):
        path = os.path.abspath(os.fsdecode(args[0]))
        if args[2] & (os.O_WRONLY | os.O_RDWR):
            _written.add(path)
        elif is_users(path) and not path.endswith(".pyc") and os.path.isfile(path):
            note(path)
