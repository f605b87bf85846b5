"""Which call of a user's function a worker is in, kept in memory that its pool can read.

A worker that has crashed or hangs cannot be asked, so it writes this down before every call.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from mmap import mmap
from typing import NamedTuple

SIZE = 4096
BEAT, REPLICATE, COUNT, LENGTH = range(4)  # the numbers before the text
_TEXT = 32
# How the message of a call starts that never returned.
CRASHED, R_CRASHED, TIMED_OUT = "Python ended in", "R ended in", "Stopped at the time limit"


def never_returned(message: str) -> bool:
    return message.removeprefix("draw: ").startswith((CRASHED, R_CRASHED, TIMED_OUT))


class Call(NamedTuple):
    what: str  # the function and the scenario
    replicate: int  # the first, or -1 if the call is for none
    count: int  # type: ignore[assignment]

    def __str__(self) -> str:
        if self.replicate < 0:
            return self.what
        if self.count == 1:
            return f"{self.what}, replicate {self.replicate}"
        return f"{self.what}, replicates {self.replicate} to {self.replicate + self.count - 1}"


class Pulse:
    def __init__(self, memory: mmap) -> None:
        self.lost: dict[Call, str] = {}  # calls that are not to be made again, and why
        self.is_timed = False  # whether calls have a time limit
        self.use(memory)

    def use(self, memory: mmap) -> None:
        self._memory = memory
        self.numbers = memoryview(memory)[:_TEXT].cast("q")

    @contextmanager
    def during(self, what: str, replicate: int = -1, count: int = 1) -> Iterator[None]:
        """A loop then sets `numbers[REPLICATE]` before each call."""
        text = what.encode(errors="replace")[: SIZE - _TEXT]
        self._memory[_TEXT : _TEXT + len(text)] = text
        self.numbers[BEAT] += 1
        self.numbers[REPLICATE], self.numbers[COUNT] = replicate, count
        self.numbers[LENGTH] = len(text)
        try:
            yield
        finally:
            self.numbers[LENGTH] = 0

    def read(self) -> tuple[int, Call | None]:
        """The call under way. The number changes whenever a new one starts under its name."""
        beat, replicate, count, length = self.numbers
        what = self._memory[_TEXT : _TEXT + length].decode(errors="replace")
        return beat, Call(what, replicate, count) if length else None

    def lost_in(self, what: str) -> dict[int, str]:
        """By replicate, for a function that takes one at a time."""
        return {call.replicate: why for call, why in self.lost.items() if call.what == what}


pulse = Pulse(mmap(-1, SIZE))  # of this process
