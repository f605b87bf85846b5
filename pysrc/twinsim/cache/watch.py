"""What a study's code has read. Every input counts for the whole study, whoever read it."""

import os
import pickle
import sys
import tempfile
import time
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, NamedTuple

from twinsim.cache import hooks
from twinsim.cache.inputs import OUTSIDE, PASSING, WRITER, Inputs, Surroundings, syntax_state
from twinsim.errors import TwinsimError
from twinsim.owners import is_users, is_users_module

UNSEEN = "unseen:"  # Something was read, but it could not be seen what.
_CHANGED = "changed during the run"
# Only the loaded study can tell the state of these.
_OF_STUDY = ("package:", "definition:", WRITER)
# A process finds the state of these only if it stores a result, since that takes time.
_SLOW_KINDS = ("library:", *_OF_STUDY)
# These matter to a stage of the workflow, but are no inputs of a stored result.
_OF_STAGES = ("code:", "installed:")


class EditedError(TwinsimError):
    """A file changed while a run was using it."""

    def __str__(self) -> str:
        return (
            f"`{self.args[0].partition(':')[2]}` changed while the run was using it, so the run "
            "stops. Run again: stored results that still hold are reused."
        )


class UnsentError(TwinsimError):
    """Code in a worker looked up a global of the user's script that was not sent there."""

    @property
    def name(self) -> str:
        return str(self.args[0])

    def __str__(self) -> str:
        return f"The study builds the name `{self.name}` as it runs. Write it out in the code."


class Reading(NamedTuple):
    name: str  # as `twinsim.cache.inputs` describes
    state: str | None = None
    is_fixed: bool = False  # whether it must stay as it is until the run has ended


class Watch:
    """The inputs of one study in one process. A run's also takes in those of its workers.

    If the results will not be kept, it is not `active`, and notes only the files of code.
    """

    def __init__(self, surroundings: Surroundings, active: bool = True) -> None:
        self.surroundings, self.active = surroundings, active
        self.variables_set = 0  # how often the user's own code has set an environment variable
        self._began, self._pid = time.time(), os.getpid()
        self._read: dict[str, str | None] = {}
        self._fixed: Inputs = {}
        self._adopted: Inputs = {}  # behind the stored results that this run uses
        self._news: list[Reading] = []
        self._scratch: tuple[str, ...] = ()
        self._modules_seen: set[str] = set()
        # A fork of this process cannot change this object, so it leaves its readings here.
        self._from_forks = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._from_forks.close)

    @contextmanager
    def over(self, compiled: bool = False) -> Iterator[None]:
        """Watch the user's code. With `compiled`, also look for reading that no hook sees."""
        unseen = hooks.noticing_unseen_reading() if compiled and self.active else nullcontext()
        with hooks.listening(self._hear, to_python=self.active), unseen:
            yield

    def hear_from_r(self, kind: str, subject: str) -> None:
        """Take in a reading of R's. The kind of one that a package made starts with "library-"."""
        self._hear(kind.removeprefix("library-"), subject, not kind.startswith("library-"))

    def _hear(self, kind: str, subject: str, direct: bool) -> None:
        if kind == "unsent":
            self.note(f"unsent:{subject}")
        elif kind == "code":  # R has sourced it.
            self.note_code(subject)
        elif not self.active:
            return
        elif kind == "env":
            if direct or not PASSING.fullmatch(subject):
                self.note(f"env:{subject}")
        elif kind == "setting":
            self.variables_set += direct
        elif kind in ("variables", "module", "definition", "package", "installed"):
            self.note(f"{kind}:{subject}")
        elif kind in ("program", "server", "unseen"):
            self.note(UNSEEN)
            # A library runs programs for ends of its own, such as counting the cores.
            if kind == "server" or (kind == "program" and direct):
                self.note(OUTSIDE)
        elif is_users(path := os.path.abspath(subject)) and not path.startswith(self._scratch):
            self._hear_of_path(kind, path, direct or subject.startswith("~"))

    def _hear_of_path(self, kind: str, path: str, direct: bool) -> None:
        if kind == "scratch":
            self._scratch += (path,)
        elif kind == "opened":
            self._note_opened(path)
        elif kind != "expanded":
            self.note(self.surroundings.name(kind, path))
        elif not direct:  # A library is about to hand the path to a compiled reader.
            hooks.explain_reading()
            self.note_whole(os.path.dirname(path.partition("*")[0]) if "*" in path else path)

    def _note_opened(self, path: str) -> None:
        name, opened = (self.surroundings.name(kind, path) for kind in ("file", "opened"))
        if opened not in self._read:
            self.note(opened)
            # A newer file may be the run's own, written in a way that was not seen.
            is_older = os.path.isfile(path) and os.path.getmtime(path) < self._began
            self._add(Reading(name, self.surroundings.state(name), is_fixed=is_older))

    def note(self, name: str) -> None:
        if name not in self._read:
            is_slow = name.startswith(_SLOW_KINDS)
            self._add(Reading(name, None if is_slow else self.surroundings.state(name)))

    def note_whole(self, path: str) -> None:
        """Note a file, or all that is in a folder."""
        self.note(self.surroundings.name("tree" if os.path.isdir(path) else "file", path))

    def note_code(self, path: str) -> None:
        """Note a file whose statements count through the keys, and so not as an input."""
        name = self.surroundings.name("code", path)
        self._add(Reading(name, self.surroundings.present_state(name), is_fixed=True))

    def note_named(self, strings: Iterable[str], folders: Iterable[str]) -> None:
        """Note the paths among these strings, since a reader that cannot be seen may get them."""
        paths = {os.path.expanduser(text) for text in strings if 1 < len(text) < 500}
        for folder in folders if self.active else ():
            for path in sorted(os.path.join(folder, each) for each in paths):
                is_folder_apart = os.path.isdir(path) and self.surroundings.is_apart(path)
                if (os.path.isfile(path) or is_folder_apart) and is_users(path):
                    self.note(self.surroundings.name("named", path))

    def note_modules(self) -> None:
        """Note the libraries that this process has imported, and modules of the user's."""
        if not self.active or sys.modules.keys() <= self._modules_seen:
            return
        for name, module in list(sys.modules.items()):
            if name not in self._modules_seen:
                self._modules_seen.add(name)
                self._note_module(name, module)

    def _note_module(self, name: str, module: Any) -> None:
        space = getattr(module, "__dict__", {})
        file, package = space.get("__file__"), name.partition(".")[0]
        is_alias = getattr(space.get("__spec__"), "name", name) != name
        if not file or is_alias or package in ("twinsim", "__main__", *sys.stdlib_module_names):
            return
        if is_users_module(module):
            own = self.surroundings.name("syntax" if file.endswith(".py") else "file", file)
            if not self._has("code", own):
                self.note(own)
        elif not getattr(sys.modules.get(name.rpartition(".")[0]), "__file__", None):
            is_package = os.path.basename(file).startswith("__init__.")
            self.note(f"library:{name}\n{os.path.dirname(file) if is_package else file}")

    def note_installed(self) -> None:
        """Note the libraries in a way that is quick to check, where a false alarm costs little."""
        for name, module in list(sys.modules.items()):
            file = getattr(module, "__dict__", {}).get("__file__")
            is_top = not getattr(sys.modules.get(name.rpartition(".")[0]), "__file__", None)
            if file and is_top and "-packages" in file:
                self.note(f"installed:{file}")

    def _add(self, reading: Reading) -> None:
        if os.getpid() != self._pid:
            self._from_forks.write(pickle.dumps(reading))
        self._news.append(reading)
        self._enter(reading)

    def _enter(self, reading: Reading) -> None:
        name, state, is_fixed = reading
        if self._read.setdefault(name, state) != state:
            self._read[name] = _CHANGED
        if is_fixed and state:
            self.expect({name: state})

    def _take_from_forks(self) -> None:
        if not os.fstat(self._from_forks.fileno()).st_size:
            return
        self._from_forks.seek(0)
        with suppress(EOFError):
            while True:
                self._add(pickle.load(self._from_forks))
        self._from_forks.truncate(0)

    def news(self) -> list[Reading]:
        """Return what has been read in this worker since it was last asked."""
        self._take_from_forks()
        self.note_modules()
        news, self._news = self._news, []
        return news

    def take(self, readings: Sequence[Reading]) -> None:
        """Take in a worker's readings, and refuse its work if it did not have the run's code."""
        names = {reading.name for reading in readings}
        for reading in readings:
            kind, _, subject = reading.name.partition(":")
            # A worker that looks a file up without writing it may have a compiled reader open it.
            if kind == "file" and f"wrote:{subject}" not in names:
                self._read[f"opened:{subject}"] = "opened"
            if kind == "unsent":
                raise UnsentError(subject)
            self._enter(reading)
            if kind == "code" and self._fixed[reading.name] == _CHANGED:
                raise EditedError(reading.name)

    def expect(self, fixed: Inputs) -> None:
        """Require these files to be in these states, in which an earlier stage has used them."""
        for name, state in fixed.items():
            if self._fixed.setdefault(name, state) != state:
                self._fixed[name] = _CHANGED

    def fixed(self) -> Inputs:
        """Return the files that must not change during the run, as they were when read."""
        return {k: v for k, v in self._fixed.items() if not self._has("wrote", k)}

    def check_unchanged(self, with_code: bool = True) -> None:
        """Raise an error if a file has changed since it was first read.

        Code that every process has loaded in one state may be edited later with no harm to the
        results. That matters only `with_code`, where later stages will read it again.
        """
        for name, state in self.fixed().items():
            matters = with_code or state == _CHANGED or not name.startswith("code:")
            if matters and self.surroundings.present_state(name) != state:
                raise EditedError(name)

    def reuse(self, inputs: Inputs) -> None:
        """Count the inputs of a stored value as read, since new results will rest on it."""
        for name, state in inputs.items():
            if name not in self._read:
                self._add(Reading(name, None if name.startswith(_SLOW_KINDS) else state))

    def adopt(self, inputs: Inputs) -> None:
        """Make this stage depend on the inputs of a stored result that it uses."""
        self._adopted |= inputs

    def writers(self) -> set[str]:
        """Return the inputs for the methods that were seen to change a global which others use."""
        return {name for name in self._read if name.startswith(WRITER)}

    def _has(self, kind: str, name: str) -> bool:
        """Tell whether the file of an input has also been noted under another kind."""
        return f"{kind}:{name.partition(':')[2]}" in self._read

    def inputs(self) -> Inputs:
        """Return the inputs of whatever has been computed so far."""
        found = self._settled()
        found = self._named() | found
        return self._with_states({k: v for k, v in found.items() if not k.startswith(_OF_STAGES)})

    def _named(self) -> dict[str, str | None]:
        """Return the files that the code names and does not write.

        The folders that it names count too, if it has read something unseen.
        """
        found: dict[str, str | None] = {}
        for name, state in self._read.items():
            if not name.startswith("named:") or self._has("wrote", name) or self._has("code", name):
                continue
            if not os.path.isdir(self.surroundings.path(name)):
                found[name.replace("named", "file", 1)] = state
            elif UNSEEN in self._read:
                found[name.replace("named", "tree", 1)] = None
        return found

    def inputs_of_stage(self) -> Inputs:
        """Return all that a stage rests on, and that can be checked without loading the study."""
        found = self._adopted | self._settled()
        return self._with_states({k: v for k, v in found.items() if not k.startswith(_OF_STUDY)})

    def _with_states(self, found: dict[str, str | None]) -> Inputs:
        return {name: state or self.surroundings.state(name) for name, state in found.items()}

    def inputs_but_comments(self) -> Inputs:
        """Return the inputs of a stage, but of Python's code only the syntax, and none of R's."""
        found = {}
        for name, state in self.inputs_of_stage().items():
            if not name.startswith("code:"):
                found[name] = state
            elif name.lower().endswith(".py"):
                found[name.replace("code", "syntax", 1)] = syntax_state(
                    self.surroundings.path(name)
                )
        return found

    def _settled(self) -> dict[str, str | None]:
        """Return the readings, without the run's own outputs and with stand-ins for the unseen."""
        self._take_from_forks()
        found: dict[str, str | None] = {}
        for name, state in self._read.items():
            kind = name.partition(":")[0]
            if kind in ("wrote", "opened", "named", "unseen", "unsent"):
                continue
            if kind == "file" and self._has("code", name):
                continue
            if kind != "file" or not self._has("wrote", name):
                found[name] = state
            elif self._has("opened", name):  # The code keeps a file, which the user may replace.
                found[name] = self.surroundings.present_state(name)
        return found | self.all_data() if UNSEEN in self._read else found

    def all_data(self) -> Inputs:
        """Return the inputs that stand for any file of the project that was read unseen."""
        written = (name for name in self._read if name.startswith("wrote:"))
        return self.surroundings.all_data(but=written)

    def sources(self) -> list[str]:
        """Return the paths of the user's code and data that this stage rests on."""
        names = (n for n in self.inputs_of_stage() if n.startswith(("file:", "code:", "syntax:")))
        return sorted({path for path in map(self.surroundings.path, names) if os.path.isfile(path)})
