"""Seeing what a user's Python code reads while it runs, in any thread.

Python announces the files that it opens, the folders that it lists and the programs that it starts.
Compiled readers, as in pyarrow and polars, announce nothing, but first look the path up or expand
it. So the functions that do this are wrapped while the user's code runs, and so is the reading of
environment variables.
"""

import os
import re
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, wraps
from types import CodeType, FrameType
from typing import Any

from twinsim.bundled import PACKAGE
from twinsim.owners import is_twinsims, is_users, is_users_code

# A listener is told the kind of a reading, its path or name, and whether the user's own code did
# it directly. Only the latest listener is told.
Listener = Callable[[str, str, bool], None]
listeners: list[Listener] = []

_STANDARD_LIBRARY = ("<frozen", os.path.dirname(os.__file__))
# What these modules read is for a traceback, an import or a scratch file, and is no input.
_PLUMBING = re.compile(r"(linecache|traceback|tokenize|tempfile)\.py$|importlib[./](_boot|meta)")
# A study may call these parts of twinsim as it would call any library.
_OUR_LIBRARIES = tuple(str(PACKAGE / name) for name in ("results", "tables", "external", "files"))
_PROGRAMS = {"subprocess.Popen", "os.system", "os.posix_spawn", "os.exec"}
_WRITES = os.O_WRONLY | os.O_TRUNC | os.O_APPEND | os.O_EXCL

_files_opened = 0
_bytes_read_in_asking = 0
_telling = threading.local()
_bystanders: set[int | None] = set()  # the threads that ran before any study did, as in Jupyter
_listed_variables: set[CodeType] = set()  # the functions of libraries that have done so


def tell(kind: str, subject: str, direct: bool = True) -> None:
    """Report a reading. What the listener itself reads in response is not reported."""
    if listeners and not getattr(_telling, "now", False):
        _telling.now = True
        try:
            listeners[-1](kind, subject, direct)
        finally:
            _telling.now = False


@contextmanager
def listening(listener: Listener, to_python: bool = True) -> Iterator[None]:
    """Tell the listener of readings during the block, and leave `os` as it was afterwards.

    Without `to_python`, it hears only what is reported through `tell`.
    """
    patches = _wrappers() if to_python else []
    before = [(owner, name, getattr(owner, name)) for owner, name, _ in patches]
    for owner, name, wrapper in patches:
        setattr(owner, name, wrapper)
    listeners.append(listener)
    finders = [_FailedImports] if to_python else []
    sys.meta_path.extend(finders)
    try:
        yield
    finally:
        listeners.pop()
        for finder in finders:
            sys.meta_path.remove(finder)
        for owner, name, function in before:
            setattr(owner, name, function)


class _FailedImports:
    """Stands last among Python's finders, so it is asked only for modules that do not exist.

    Code that can do without a module may compute something else once it is there.
    """

    @staticmethod
    def find_spec(name: str, folders: Sequence[str] | None, target: Any = None) -> None:
        if folders is None:
            tell("module", name)
        for folder in folders or ():
            tell("file", os.path.join(folder, f"{name.rpartition('.')[2]}.py"))


@contextmanager
def noticing_unseen_reading() -> Iterator[None]:
    """Report a block in which the process read something, though Python opened no file.

    Only Linux counts the bytes that a process reads. Elsewhere, every block is reported.
    """
    bytes_before, opened_before = _bytes_read(), _files_opened
    try:
        yield
    finally:
        is_explained = _files_opened > opened_before or _bytes_read() == bytes_before
        if bytes_before is None or not is_explained:
            tell("unseen", "")


def _report(kind: str, subject: Any) -> None:
    """Pass on an event of Python's, if it happened on behalf of the user's code."""
    if not isinstance(subject, str | bytes | os.PathLike):
        return
    subject = os.fsdecode(subject)
    is_path = kind not in ("env", "variables", "setting", "program", "server")
    if (is_path and not is_users(subject)) or threading.get_ident() in _bystanders:
        return
    caller = _caller(sys._getframe(2), kind)
    if not caller or not _runs_for_user(caller, during_imports=kind in ("env", "file", "opened")):
        return
    is_direct = is_users_code(caller.f_code.co_filename)
    if kind == "variables" and not is_direct:
        _listed_variables.add(caller.f_code)  # It copies them all, and uses none of them.
    elif kind != "env" or caller.f_code not in _listed_variables:
        tell(kind, subject, is_direct)


def _caller(frame: FrameType, kind: str) -> FrameType | None:
    """Return the frame that called the standard library, or None if the event is plumbing."""
    while _is_standard(frame.f_code.co_filename) and frame.f_back:
        if _PLUMBING.search(frame.f_code.co_filename) and kind != "scratch":
            return None
        frame = frame.f_back
    return frame


def _is_standard(filename: str) -> bool:
    return filename.startswith(_STANDARD_LIBRARY) and "-packages" not in filename


def _runs_for_user(frame: FrameType | None, during_imports: bool) -> bool:
    """A thread with no code of twinsim's on its stack was started by the user's."""
    while frame and not is_users_code(filename := frame.f_code.co_filename):
        if filename.startswith("<frozen importlib"):
            if not during_imports:
                return False
        elif is_twinsims(filename) and not filename.startswith(_OUR_LIBRARIES):
            return False
        frame = frame.f_back
    return True


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if not listeners:
        return
    if event == "open":
        path, _, flags = arguments
        if flags & _WRITES:
            _report("wrote", path)
        else:
            explain_reading()
            _report("file" if flags & os.O_RDWR else "opened", path)
    elif event in ("os.listdir", "os.scandir"):
        _report("list", arguments[0] or ".")
    elif event in ("os.mkdir", "os.remove"):
        _report("wrote", arguments[0])
    elif event == "os.rename":
        _report("wrote", arguments[1])
    elif event in ("tempfile.mkdtemp", "tempfile.mkstemp"):
        _report("scratch", arguments[0])
    elif event == "sqlite3.connect":
        path = re.sub(r"^file:(//)?|\?.*", "", os.fsdecode(arguments[0]))
        _report("file", path)
        _report("file", f"{path}-wal")
    elif event in ("os.putenv", "os.unsetenv"):
        _report("setting", "")
    elif event in _PROGRAMS:
        _report("program", "")
    elif event == "socket.connect":
        _report("server", "")


@cache
def _wrappers() -> list[tuple[Any, str, Any]]:
    """Return each function to wrap, as its owner, its name and its wrapper."""
    # An audit hook cannot be removed, but it returns at once while there is no listener.
    sys.addaudithook(_on_event)
    others = set(threading.enumerate()) - {threading.current_thread(), threading.main_thread()}
    _bystanders.update(thread.ident for thread in others if thread.daemon)
    variables: Any = type(os.environ)
    return [
        (os, "stat", _reporting("file", os.stat)),
        (os, "access", _reporting("file", os.access)),
        (os, "lstat", _reporting("file", os.lstat)),
        (os, "readlink", _reporting("file", os.readlink)),
        (os.path, "expanduser", _reporting("expanded", os.path.expanduser)),
        (variables, "__getitem__", _reporting("env", variables.__getitem__, position=1)),
        (variables, "__iter__", _reporting("variables", variables.__iter__, position=None)),
    ]


def _reporting(kind: str, function: Callable[..., Any], position: int | None = 0) -> Any:
    """Wrap a function so that it reports the argument at this position."""

    @wraps(function)
    def wrapper(*arguments: Any, **options: Any) -> Any:
        if listeners and arguments and options.get("dir_fd") is None:
            _report(kind, "" if position is None else arguments[position])
        return function(*arguments, **options)

    # Libraries ask these sets what a function of `os` can do.
    for supported in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        if function in supported:
            supported.add(wrapper)
    return wrapper


def explain_reading() -> None:
    """Say that a file has been noted, which accounts for the bytes that are read next."""
    global _files_opened
    _files_opened += 1


def _bytes_read() -> int | None:
    """Return how much this process has read in any way, or None if the system does not tell."""
    global _bytes_read_in_asking
    counters = _io_counters(os.getpid())
    if counters is None:
        return None
    text = os.pread(counters, 32, 0)
    total = int(text.split()[1]) - _bytes_read_in_asking
    _bytes_read_in_asking += len(text)
    return total


@cache
def _io_counters(pid: int) -> int | None:
    path = f"/proc/{pid}/io"
    return os.open(path, os.O_RDONLY) if os.access(path, os.R_OK) else None
