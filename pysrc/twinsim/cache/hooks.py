"""Seeing what a user's Python code reads while it runs.

Python announces the files that it opens, the folders that it lists and the programs that it starts.
Compiled readers, as in pyarrow and polars, announce nothing, but first look the path up or expand
it, so those two functions are wrapped. So is the reading of environment variables.
"""

import os
import re
import sys
from collections.abc import Callable
from functools import cache, wraps
from types import FrameType
from typing import Any

from twinsim.owners import is_users_code, users_frame

# Told the kind of a reading, its path or name, and whether the user's own code did it directly.
listeners: list[Callable[[str, str, bool], None]] = []
opened = [0]  # counts every file that Python opens, whoever asks

_PASSED_THROUGH = ("<frozen", os.path.dirname(os.__file__))
_READS_SOURCE = ("linecache.py", "inspect.py", "tokenize.py", "traceback.py")
_PROGRAMS = {"subprocess.Popen": 1, "os.system": 0, "os.posix_spawn": 1, "os.exec": 1}
_WRITES = os.O_WRONLY | os.O_TRUNC | os.O_APPEND | os.O_EXCL


def _tell(kind: str, subject: Any) -> None:
    frame: FrameType | None = sys._getframe(2)
    if not isinstance(subject, str | bytes | os.PathLike) or not users_frame(frame):
        return
    while frame and (file := frame.f_code.co_filename).startswith(_PASSED_THROUGH):
        if "-packages" in file:
            break
        if file.endswith(_READS_SOURCE):  # for a traceback, which is no part of a result
            return
        frame = frame.f_back
    listeners[-1](kind, os.fsdecode(subject), is_users_code(file))


def tell(kind: str, subject: str) -> None:
    """Report a reading that no hook sees, such as one of R's."""
    if listeners:
        listeners[-1](kind, subject, True)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if not listeners:
        return
    if event == "open":
        opened[0] += 1
        _tell("wrote" if arguments[2] & _WRITES else "file", arguments[0])
    elif event in ("os.listdir", "os.scandir"):
        _tell("list", arguments[0] or ".")
    elif event in ("os.mkdir", "tempfile.mkdtemp"):
        _tell("wrote" if event == "os.mkdir" else "scratch", arguments[0])
    elif event == "sqlite3.connect":
        path = re.sub(r"^file:(//)?|\?.*", "", os.fsdecode(arguments[0]))
        _tell("file", path)
        _tell("file", f"{path}-wal")
    elif event in _PROGRAMS:
        command = arguments[_PROGRAMS[event]]
        words = command if isinstance(command, list | tuple) else [command]
        _tell("program", " ".join(map(os.fsdecode, words)))
    elif event in ("os.fork", "socket.connect"):
        _tell("unseen" if event == "os.fork" else "server", "")


def _telling(kind: str, function: Callable[..., Any], position: int = 0) -> Any:
    @wraps(function)
    def telling(*arguments: Any, **more: Any) -> Any:
        if listeners and arguments and more.get("dir_fd") is None:
            _tell(kind, arguments[position])
        return function(*arguments, **more)

    # Libraries ask these sets what a function of `os` can do.
    for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        able.update([telling] * (function in able))
    return telling


@cache
def install() -> None:
    """For good, but they do nothing while there is no listener."""
    sys.addaudithook(_on_event)
    os.stat, os.access = _telling("file", os.stat), _telling("file", os.access)
    os.path.expanduser = _telling("expanded", os.path.expanduser)
    kind: Any = type(os.environ)
    kind.__getitem__ = _telling("env", kind.__getitem__, 1)
    names = kind.__iter__

    def telling_names(environment: Any) -> Any:
        if listeners:
            _tell("variables", "")
        return names(environment)

    kind.__iter__ = telling_names


def bytes_read() -> int:
    """By this process, in any way, as far as the system tells."""
    if (counts := _counts(os.getpid())) is None:
        return 0
    text = os.pread(counts, 32, 0)
    _asked[0] += len(text)
    return int(text.split()[1]) - _asked[0]


_asked = [0]  # bytes that asking has read


@cache
def _counts(pid: int) -> int | None:
    path = f"/proc/{pid}/io"
    return os.open(path, os.O_RDONLY) if os.path.exists(path) else None
