"""Which inputs each function has read, in each scenario."""

import linecache
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import product
from typing import NamedTuple

from twinsim.cache import hooks, libraries
from twinsim.cache.commands import files_named
from twinsim.cache.fingerprints import Fingerprint
from twinsim.cache.inputs import ALWAYS, PASSING, Inputs, Surroundings
from twinsim.owners import is_users
from twinsim.processes.pulse import BEAT, REPLICATE, pulse

LOAD = "load"  # the reader of whatever the top level of a file reads
EARLY = {LOAD, "setup"}  # the readers that run before any replicate
DECLARED = "the config"  # the reader of its `inputs`, which count for every function
UNSEEN = "unseen:"  # something was read, but what could not be seen

_DATA_FILES = re.compile(
    r"[\w./~-]+\.(?i:parquet|duckdb|db|sqlite3?|h5|nc|feather|arrow|csv|json)\b"
)


class Reading(NamedTuple):
    reader: str  # LOAD, a role or a method
    scenario: str
    name: str
    state: str
    again: bool = False  # whether the reader has read it in more than one call


class Watch:
    """Of one study in one process. A job's also takes in the readings of its workers."""

    def __init__(self, surroundings: Surroundings) -> None:
        self.surroundings = surroundings
        self._news: list[Reading] = []
        self._calls: dict[tuple[str, str], dict[str, tuple[int, int] | None]] = defaultdict(dict)
        self._reader = LOAD, ""
        self._scratch: tuple[str, ...] = ()
        self._all: Inputs = {}
        self._by_reader: dict[tuple[str, str], Inputs] = defaultdict(dict)
        self._once: dict[tuple[str, str], str] = {}
        self._again: set[tuple[str, str]] = set()
        self._written: dict[str, set[str]] = {}  # the writers of each file
        self._relied_on: set[str] = set()

    @contextmanager
    def over(self, reader: str, scenario: str = "", compiled: bool = False) -> Iterator[None]:
        """Around a user's code. With `compiled`, also look for reading that no hook sees."""
        hooks.install()
        outer, self._reader = self._reader, (reader, scenario)
        before = compiled and (hooks.bytes_read(), hooks.opened[0])
        hooks.listeners.append(self._hear)
        try:
            yield
        finally:
            hooks.listeners.pop()
            if before and hooks.opened[0] == before[1] and hooks.bytes_read() > before[0]:
                self.note(UNSEEN)
            self._reader = outer

    def _hear(self, kind: str, subject: str, direct: bool) -> None:
        if kind == "env":
            if not PASSING.fullmatch(subject):
                self.note(f"env:{subject}", None if direct else "a library")
                if direct and os.environ.get(subject) != self.surroundings.environment.get(subject):
                    self._hear_of_set_variable()
        elif kind == "set":
            self._hear_of_set_variable()
        elif kind == "variables":
            if direct:
                self.note("variables:")
        elif kind == "installed":
            self.note(f"installed:{subject}", "a library")
        elif kind in ("program", "server", "unseen"):
            self._hear_of_others(kind, subject, direct)
        elif is_users(path := os.path.abspath(subject)) and not path.startswith(self._scratch):
            if kind == "file" and self._reader[0] == LOAD and path.lower().endswith((".py", ".r")):
                kind = "code"  # Fingerprints cover it. One that a call loads counts whole.
            if kind == "scratch":
                self._scratch += (path,)
            elif kind != "expanded":
                self.note(self.surroundings.name(kind, path))
            elif not direct and not subject.startswith("~"):
                hooks.opened[0] += 1  # This accounts for what a compiled reader goes on to read.
                whole = os.path.dirname(path.partition("*")[0]) if "*" in path else path
                self.note_whole(whole)

    def _hear_of_set_variable(self) -> None:
        """The code has set it, perhaps from a file such as `.env`, and no value shows how."""
        if self._reader[0] != LOAD:
            self.note(UNSEEN)

    def _hear_of_others(self, kind: str, command: str, direct: bool) -> None:
        """Of another process, all that can be known is what its command names."""
        if kind != "server":
            self.note(UNSEEN)
        if kind == "server" or (kind == "program" and direct):
            self.note(ALWAYS)
        for file in files_named(command):
            self._hear("file", file, direct)
        for variable in re.findall(r"\$\{?(\w+)", command):
            self._hear("env", variable, direct)

    def note_whole(self, path: str, reader: str | None = None) -> None:
        """A file, or all that is in a folder."""
        self.note(self.surroundings.name("tree" if os.path.isdir(path) else "file", path), reader)

    def note_libraries(self) -> None:
        """All that this process has imported, since figures and tables rest on them too."""
        for name, module in list(sys.modules.items()):
            file = getattr(module, "__dict__", {}).get("__file__")
            is_top = not getattr(sys.modules.get(name.rpartition(".")[0]), "__file__", None)
            if file and is_top and "-packages" in file:
                self.note(f"installed:{file}", "a library")

    def note_mentioned(self, code: str, *folders: str) -> None:
        """Data files that code names, in case it hands the name to a reader that cannot be seen."""
        for word, folder in product(set(_DATA_FILES.findall(code)), folders):
            if os.path.isfile(path := os.path.join(folder, os.path.expanduser(word))):
                self.note(self.surroundings.name("file", path))

    def note(self, name: str, reader: str | None = None) -> None:
        key = (reader, "") if reader else self._reader
        call, calls = (pulse.numbers[BEAT], pulse.numbers[REPLICATE]), self._calls[key]
        if name not in calls or calls[name] not in (call, None):
            again = name in calls
            calls[name] = None if again else call
            # The state of ALWAYS is never what it was.
            state = "then" if name == ALWAYS else self.surroundings.state(name)
            reading = Reading(*key, name, state, again)
            self._news.append(reading)
            self.take([reading])

    def news(self) -> list[Reading]:
        """What has been read here since this was last asked."""
        news, self._news = self._news, []
        return news

    def take(self, readings: Iterable[Reading]) -> None:
        for reader, scenario, name, state, again in readings:
            if name.startswith("wrote:"):
                name = name.replace("wrote", "file", 1)
                self._written.setdefault(name, set()).add(reader)
                self.surroundings.forget(name)
                continue
            if self._all.setdefault(name, state) != state:
                state = self._all[name] = "changed during the run"
            self._by_reader[reader, scenario][name] = state
            if again:
                self._again.add((reader, name))
                self._once.pop((reader, name), None)
            elif (reader, name) not in self._again:
                self._once[reader, name] = state

    def adopt(self, inputs: Inputs) -> None:
        """A stored result is being used, so this job depends on what that did."""
        for name, state in inputs.items():
            self._all.setdefault(name, state)

    def rely_on(self, inputs: Inputs) -> None:
        """Count the files behind a stored result among the study's sources."""
        self._relied_on.update(name for name in inputs if name.startswith("file:"))

    def sources(self) -> list[str]:
        """The paths of the user's code and data that have been read."""
        names = {n for n in self.everything() if n.startswith(("file:", "code:", "syntax:"))}
        paths = map(self.surroundings.path, names | self._relied_on.difference(self._written))
        return sorted({path for path in paths if os.path.isfile(path)})

    def where_assigned(self, name: str) -> str:
        """Words that end a sentence with the line that gives a global its value."""
        for path in (path for path in self.sources() if path.lower().endswith((".py", ".r"))):
            for number, line in enumerate(linecache.getlines(path), 1):
                if re.match(rf"[^#=]*\b{re.escape(name)}\b[^#=]*(=|<-)", line):
                    return f", at {os.path.basename(path)}, line {number}"
        return ""

    def has_read(self, name: str) -> bool:
        return name in self._all

    def read_early(self, readers: set[str]) -> Inputs:
        """Less the code, which fingerprints cover."""
        found = (own for (reader, _), own in self._by_reader.items() if reader in readers)
        early = {name: state for own in found for name, state in own.items()}
        return self._settled({k: v for k, v in early.items() if not k.startswith("code:")}, readers)

    def cautious(self, reader: str, scenario: str, code: Fingerprint) -> Inputs:
        """For a result that no spot check will cover."""
        own = self.read_by({reader}, scenario) | libraries.used(code.libraries, self.surroundings)
        variables = {name: state for name, state in self._all.items() if name.startswith("env:")}
        early = self.read_early({LOAD}) if code.hides_state else {}
        return own | variables | early | self.read_early({DECLARED}) | self.all_data()

    def read_by(self, readers: set[str], scenario: str, before: Inputs | None = None) -> Inputs:
        found = [*(self._by_reader.get((reader, scenario), {}) for reader in readers), before or {}]
        return self._settled(
            {name: state for each in found for name, state in each.items()}, readers
        )

    def read_once(self, readers: set[str]) -> Inputs:
        """What no second call has read. It may have been kept, and served any later call."""
        once = {name: state for (reader, name), state in self._once.items() if reader in readers}
        return self._settled(once, readers)

    def all_but_comments(self) -> Inputs:
        """Everything, but of Python code only its syntax, and nothing of R's."""
        found = self.everything()
        for name in [name for name in found if name.startswith("code:")]:
            del found[name]
            if name.lower().endswith(".py"):
                syntax = name.replace("code", "syntax", 1)
                found[syntax] = self.surroundings.state(syntax)
        return found

    def everything(self) -> Inputs:
        # A file that the top level made, and then read, is data that the user may yet replace.
        early = (own for (who, _), own in self._by_reader.items() if who in EARLY)
        made = map(self.surroundings.path, self._written.keys() & set[str]().union(*early))
        return self._settled(self._all, EARLY) | self.surroundings.now(filter(os.path.isfile, made))

    def _settled(self, inputs: Inputs, readers: set[str]) -> Inputs:
        """Without the files that the code wrote itself, and with all data for what went unseen.

        A file that the top level or `setup` prepared for others stays: no key covers that code.
        """
        others = EARLY - readers
        settled = {k: v for k, v in inputs.items() if self._written.get(k, others) <= others}
        return settled | self.all_data() if settled.pop(UNSEEN, None) is not None else settled

    def all_data(self) -> Inputs:
        return self.surroundings.all_data(but=self._written)
