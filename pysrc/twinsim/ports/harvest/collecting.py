"""Running a package's examples and tests, and collecting the calls of its exports."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from twinsim.errors import CodeError
from twinsim.ports.harvest.package import Package, Script
from twinsim.ports.original.r_sources import in_r
from twinsim.r.session import RCrash, RSession, RTimeout

_GRACE = 4  # seconds after the time limit. R stops itself by then, unless it is in compiled code.
LOADING_LIMIT = 300


class Call(NamedTuple):
    """One call of an export, with arguments that can cross to Python."""

    arguments: bytes  # as R has serialized them
    form: str  # Calls of one form are likely to take one path through the function.
    lengths: Mapping[str, int]  # of the arguments that are vectors
    origin: str
    seconds: float
    has_failed: bool
    has_drawn: bool


@dataclass
class Calls:
    """What was seen of one export. Of a long run of calls, only some are looked at."""

    seen: int = 0
    distinct: dict[bytes, Call] = field(default_factory=dict)  # by their arguments
    left_out: Counter[str] = field(default_factory=Counter)  # by the reason

    def add(self, entry: Mapping[str, Any], origin: str) -> None:
        if reason := entry.get("obstacle"):
            self.left_out[reason] += 1
        elif entry["outcome"] == "nothing":
            self.left_out["it returns nothing"] += 1
        elif entry["bytes"] not in self.distinct:
            self.distinct[entry["bytes"]] = Call(
                entry["bytes"],
                entry["form"],
                entry["lengths"] or {},
                origin,
                entry.get("seconds", 0.0),
                entry["outcome"] == "failed",
                entry.get("drew", False),
            )


class Collector:
    """Runs scripts in one R, which is started anew if a script brings it down."""

    def __init__(self, package: Package, session: RSession, scratch: Path) -> None:
        self._package, self._session, self._scratch = package, session, scratch
        self.calls: dict[str, Calls] = defaultdict(Calls)
        self.problems: dict[str, str] = {}  # by the script
        self.exports = self._open()

    def _open(self) -> list[str]:
        exports = open_package(self._package, self._session, self._scratch)
        self._session.call("watch_exports", exports)
        return exports

    def run(
        self, scripts: Iterable[Script], limit: float, on_step: Callable[[str], object]
    ) -> None:
        for script in scripts:
            on_step(f"Running {script.origin}")
            if not self._session.running:
                self._open()
            if problem := self._run_one(script, limit):
                self.problems[script.origin] = problem

    def _run_one(self, script: Script, limit: float) -> str:
        """Return what went wrong, if anything did."""
        too_slow = f"stopped at the time limit of {limit:g} s"
        try:
            found = self._session.call(
                "harvest_file", script.file, script.framework, limit, timeout=limit + _GRACE
            )
        except CodeError as error:
            self._session.close()
            what = (
                "R quit or crashed" if isinstance(error, RCrash) else str(error).partition("\n")[0]
            )
            return f"{too_slow if isinstance(error, RTimeout) else what}, and its calls are lost"
        for name, count in (found["counts"] or {}).items():
            self.calls[name].seen += int(count)
        for entry in found["calls"]:
            self.calls[entry["name"]].add(entry, script.origin)
        return too_slow if found["is_late"] else " ".join((found["problem"] or "").split())[:200]


def open_package(package: Package, session: RSession, scratch: Path) -> list[str]:
    """Load the package in R, and return the names of the functions that it exports."""
    with in_r(f"Loading {package.name}"):
        return session.call("open_package", package.name, scratch, timeout=LOADING_LIMIT)
