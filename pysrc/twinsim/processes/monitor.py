"""Which call of a user's function a worker is in, kept in memory that its pool can read.

A worker that has crashed or hangs cannot be asked, so it writes this down before every call. The
memory holds four 64-bit integers, and then the text that describes the call.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from mmap import mmap
from typing import NamedTuple

MEMORY_BYTES = 4096
# The positions of the integers: a counter that shows progress, the call's first replicate, its
# number of replicates, and the length of the text, which is 0 between calls.
PROGRESS, REPLICATE, COUNT, TEXT_LENGTH = range(4)
_TEXT_START = 32

# The message of a call that never returned starts with one of these.
CRASHED = "Python ended in"
R_CRASHED = "R ended in"
TIMED_OUT = "Stopped at the time limit"


def never_returned(message: str) -> bool:
    return message.removeprefix("draw: ").startswith((CRASHED, R_CRASHED, TIMED_OUT))


class Call(NamedTuple):
    what: str  # the function and the scenario
    replicate: int  # the first, or -1 if the call is for none
    count: int  # type: ignore[assignment]

    @property
    def is_for_replicates(self) -> bool:
        return self.replicate >= 0

    def __str__(self) -> str:
        if not self.is_for_replicates:
            return self.what
        if self.count == 1:
            return f"{self.what}, replicate {self.replicate}"
        return f"{self.what}, replicates {self.replicate} to {self.replicate + self.count - 1}"


class CallMonitor:
    """The shared memory of one worker. The worker writes to it, and the pool reads it."""

    def __init__(self, memory: mmap) -> None:
        self.lost: dict[Call, str] = {}  # the calls that are not to be made again, and why
        self.is_timed = False  # whether calls have a time limit
        self.use(memory)

    def use(self, memory: mmap) -> None:
        self._memory = memory
        self.numbers = memoryview(memory)[:_TEXT_START].cast("q")

    @contextmanager
    def during(self, what: str, replicate: int = -1, count: int = 1) -> Iterator[None]:
        """Record a call for the length of the block.

        A loop over replicates enters the block once, and sets `numbers[REPLICATE]` before each
        call, which is much quicker.
        """
        text = what.encode(errors="replace")[: MEMORY_BYTES - _TEXT_START]
        self._memory[_TEXT_START : _TEXT_START + len(text)] = text
        self.numbers[PROGRESS] += 1
        self.numbers[REPLICATE] = replicate
        self.numbers[COUNT] = count
        self.numbers[TEXT_LENGTH] = len(text)
        try:
            yield
        finally:
            self.numbers[TEXT_LENGTH] = 0

    def read(self) -> tuple[int, Call | None]:
        """Return the progress counter and the call under way.

        The counter tells two successive calls apart when their descriptions are equal.
        """
        progress, replicate, count, length = self.numbers
        if not length:
            return progress, None
        what = self._memory[_TEXT_START : _TEXT_START + length].decode(errors="replace")
        return progress, Call(what, replicate, count)

    def lost_in(self, what: str) -> dict[int, str]:
        """Return why each lost replicate was lost, for a function that takes one at a time."""
        return {call.replicate: why for call, why in self.lost.items() if call.what == what}


# This process's own. A worker replaces its memory with that which it shares with its pool.
monitor = CallMonitor(mmap(-1, MEMORY_BYTES))
