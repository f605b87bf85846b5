"""Reading, hashing, locking and atomically writing files."""

import hashlib
import io
import os
import sys
import tokenize
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from twinsim import r_tokens
from twinsim.errors import InputError

if TYPE_CHECKING:
    from filelock import BaseFileLock

# `replacing` calls each of these with a file and the scratch file that is about to replace it.
before_replacing: list[Callable[[Path, Path], None]] = []


def read_text(path: Path) -> str:
    """Read a user's UTF-8 file, with or without a BOM, and with any line ends."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None


def read_code(path: Path) -> str:
    """Read a Python or R file that its own language accepts, whatever bytes its comments hold."""
    try:
        content = path.read_bytes()
        is_python = path.suffix == ".py"
        encoding = tokenize.detect_encoding(io.BytesIO(content).readline)[0] if is_python else None
    except SyntaxError as error:
        raise InputError(f"{path}: {error.msg}. Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    text = io.TextIOWrapper(io.BytesIO(content), encoding or "utf-8-sig", errors="replace").read()
    if not is_python and text.count("\ufffd") > content.count("\ufffd".encode()):
        for token in r_tokens.tokens(text):
            if "\ufffd" in token.text:
                raise InputError(f"{path}, line {token.line}: not UTF-8 text. Save it as UTF-8.")
    return text


def digest(*parts: object) -> str:
    """Return a short hash of some values, each of which `repr` must show whole."""
    return hashlib.sha256(repr(parts).encode(errors="replace")).hexdigest()[:20]


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` on success, so no reader sees half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.twinsim-part")
    try:
        yield scratch
        for listener in before_replacing:
            listener(path, scratch)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def clear_scratch(folder: Path) -> None:
    """Delete what `replacing` left behind in a process that was killed."""
    for scratch in folder.rglob(".*.twinsim-part"):
        scratch.unlink(missing_ok=True)


@contextmanager
def locked(path: Path, waiting_for: str) -> Iterator[None]:
    """Hold a lock during the block. Unlike Snakemake's, it does not outlive a `kill -9`."""
    lock = _acquired(path, waiting_for)
    try:
        yield
    finally:
        lock.release()


@cache  # The cache keeps the lock alive, and lets a process ask for it twice.
def hold_lock(path: Path, waiting_for: str) -> object:
    """Take a lock, and hold it until this process ends."""
    return _acquired(path, waiting_for)


def _acquired(path: Path, waiting_for: str) -> "BaseFileLock":
    from filelock import FileLock, Timeout

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path, thread_local=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        print(f"twinsim: waiting for {waiting_for}", file=sys.stderr, flush=True)
        lock.acquire()
    return lock


def write_text(path: Path, text: str) -> None:
    """Write a UTF-8 file atomically."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")
