"""Running a user's Python quietly, and for a limited time."""

import os
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from twinsim.errors import CodeError, blamed_on, their_traceback

TOO_SLOW = "Look for an endless loop, use smaller arguments, or raise --time-limit."


class PortFailure(CodeError):
    """The user's Python failed, as opposed to their R."""

    @property
    def gist(self) -> str:
        """The error in one line."""
        cause = self.__cause__
        text = f"{type(cause).__name__}: {cause}" if cause else str(self).partition(":\n")[0]
        return " ".join(text.split()).removesuffix(":")[:300]


class PortTimeout(PortFailure):
    """The user's Python was stopped at the time limit."""


class _Overtime(BaseException):
    """Not an Exception, which a loop in the port might catch."""


@contextmanager
def in_python(what: str, limit: float | None) -> Iterator[None]:
    try:
        with (
            open(os.devnull, "w", encoding="utf-8") as nowhere,
            redirect_stdout(nowhere),
            warnings.catch_warnings(action="ignore"),
            blamed_on(what),
            _alarm(limit),
        ):
            yield
    except CodeError as error:
        raise PortFailure(str(error)) from error.__cause__
    except _Overtime as error:
        place = their_traceback(error).rpartition("\n")[0]
        raise PortTimeout(
            f"{what} was stopped at the time limit of {limit:g} s:\n{place}\n{TOO_SLOW}"
        ) from None


@contextmanager
def _alarm(seconds: float | None) -> Iterator[None]:
    if seconds is None or threading.current_thread() is not threading.main_thread():
        yield  # Only the main thread gets signals.
        return

    def ring(*_: Any) -> None:
        raise _Overtime

    handler = signal.signal(signal.SIGALRM, ring)
    timer = signal.setitimer(signal.ITIMER_REAL, seconds, 0.1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)
