"""One set of arguments, and what R made of it."""

import re
from dataclasses import dataclass

from twinsim.errors import CodeError
from twinsim.ports.original.interface import Arguments, Original
from twinsim.ports.original.r_sources import Loaded
from twinsim.r.session import RCrash

# These errors come from the set-up or the machine, and say nothing about the arguments.
_MISHAP = re.compile(
    r"could not find function|there is no package called|object '.*' not found|unused argument"
    r"|is missing, with no default|cannot allocate|memory (exhausted|limit)|cannot open"
    r"|C stack|nested too deeply|do not fit the object"
)


@dataclass(frozen=True)
class Case:
    """R has either answered, as `original`, or stopped with a `refusal`, or done neither.

    It does neither if it runs out of time, say. Such a case is only counted.
    """

    args: Arguments
    original: Original | None = None
    refusal: str = ""  # R's error message
    guards: frozenset[int] = frozenset()  # the branches with the `stop()` that refused
    origin: str = ""  # the example or the test that made this call, if it was harvested
    base: int | None = None  # the number of the given case that it was generated from
    kinds: frozenset[str] = frozenset()  # of a generated case; see explore/kinds.py
    changed: tuple[str, ...] = ()  # the arguments in which it differs from its base
    may_refuse: bool = False  # R only makes do with it, as by recycling, so the port need not.

    @property
    def reached(self) -> frozenset[int]:
        """The branches of R that its first call reaches."""
        return self.original.run(0, "sites").reached if self.original else self.guards


def refused(args: Arguments, error: CodeError, loaded: Loaded) -> Case:
    """Return the case of arguments on which R's latest call has failed with `error`."""
    message = str(error).partition(" failed in R:\n")[2].partition("\nR calls, the inner")[0]
    if isinstance(error, RCrash) or not message or _MISHAP.search(message):
        return Case(args)
    guards = frozenset(map(int, loaded.call("guards_reached")["reached"]))
    message = re.sub(r"^Error( in .*?[\]).])?: ", "", " ".join(message.split()))
    return Case(args, refusal=message[:200] or "an error", guards=guards)
