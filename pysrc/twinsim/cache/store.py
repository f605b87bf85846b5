"""A study's stored results on disk, by name. Anything here may be deleted at any time."""

import pickle
import uuid
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from twinsim.cache.inputs import STORE_MARK, Inputs, source_hash
from twinsim.cache.watch import Watch
from twinsim.files import digest, replacing, write_text
from twinsim.processes.pickling import dumps

T = TypeVar("T")
_NOT_COMPUTING = ("cli", "figures", "report")  # A change to these packages keeps what is stored.
_HEADER = 24  # bytes

# The list of inputs that each watch has saved, with its name.
_saved_inputs: WeakKeyDictionary[Watch, tuple[str, Inputs]] = WeakKeyDictionary()


def mark_as_store(folder: Path) -> None:
    """Keep a folder out of git, and from being taken for the project's data."""
    # A folder that already holds files of the user's must stay in sight.
    entries = {path.name for path in folder.glob("*")}
    is_ours = not entries or STORE_MARK in entries or folder.name == ".work"
    if is_ours and ".gitignore" not in entries:
        write_text(folder / STORE_MARK, "This folder is a cache, and may be deleted.\n")
        write_text(folder / ".gitignore", "*\n")


@dataclass(frozen=True)
class Store:
    """One study's folder of stored results, as one run uses it."""

    folder: Path
    run: str = field(default_factory=lambda: uuid.uuid4().hex)
    forced: bool = False  # whether to ignore what earlier runs wrote
    assume_unchanged: bool = False  # whether the user says that the latest edits are harmless
    writable: bool = True
    lasts: bool = True  # whether any later run can use it
    # A user's own process may hold state that no key shows, so it keeps no value of `setup`.
    keeps_values: bool = True
    # For each record that this run has checked or computed, its id. No other is ever read back.
    checked: dict[str, str] = field(default_factory=dict)

    def read_only(self) -> "Store":
        return replace(self, writable=False)

    def load(self, name: str) -> Any:
        """Return None if the value is missing or damaged, or was written by another twinsim."""
        try:
            content = memoryview((self.folder / name).read_bytes())
        except FileNotFoundError:
            return None
        header, body = content[:_HEADER], content[_HEADER:]
        if header != _header(body):
            return None
        with suppress(Exception):  # It may hold an object of a class that the user has removed.
            run, value = pickle.loads(body)
            return value if run == self.run or not self.forced else None

    def save(self, name: str, value: Any, to_bytes: Callable[[Any], bytes] = dumps) -> None:
        """Write a value. One that holds nothing of the user's may use the faster `pickle.dumps`."""
        if self.writable:
            body = to_bytes((self.run, value))
            with replacing(self.folder / name) as scratch, scratch.open("wb") as file:
                file.writelines([_header(body), body])

    def rename(self, name: str, new_name: str) -> None:
        with suppress(FileNotFoundError):
            (self.folder / name).replace(self.folder / new_name)

    def forget(self, name: str) -> None:
        (self.folder / name).unlink(missing_ok=True)

    def names(self, section: str) -> list[str]:
        return sorted(f"{section}/{path.name}" for path in self.folder.glob(f"{section}/[!.]*"))

    def prune(self, section: str, wanted: Iterable[str], spare: int = 100) -> None:
        """Keep what is wanted, and the latest of the rest: `spare`, or as many as are wanted."""
        wanted = set(wanted)
        rest = [self.folder / name for name in self.names(section) if name not in wanted]
        rest.sort(key=lambda path: path.stat().st_mtime, reverse=True)
        for path in rest[max(len(wanted), spare) :]:
            path.unlink(missing_ok=True)

    def save_inputs(self, watch: Watch) -> str:
        """Save all that a process has read so far, and return the name of that list.

        Results refer to the list by name. If each had a copy, a study with a file for every
        scenario would need room in proportion to the square of their number.
        """
        name, saved = _saved_inputs.get(watch) or (f"inputs/{uuid.uuid4().hex}", None)
        if (inputs := watch.inputs()) != saved:
            self.save(name, inputs)
            watch.adopt(inputs)
            _saved_inputs[watch] = name, inputs
        return name

    def remembered(
        self, name: str, key: Any, watch: Watch, compute: Callable[[], tuple[T, bool]]
    ) -> T:
        """Return a value as it was last computed, if its `key` and inputs are the same as then.

        `compute` returns the value, and whether to keep it. No spot check covers such a value, so
        it also lapses when any data file of the project changes.
        """
        stored = self.load(name)
        if stored and stored[0] == digest(key):
            _, inputs_name, data_files, value = stored
            inputs = self.load(inputs_name)
            if inputs is not None and not watch.surroundings.changed(inputs | data_files):
                watch.reuse(inputs)
                watch.adopt(data_files)
                return value
        value, is_worth_keeping = compute()
        if is_worth_keeping:
            watch.note_modules()
            data_files = watch.all_data() if self.lasts else {}
            watch.adopt(data_files)
            with suppress(pickle.PicklingError, TypeError):  # It may hold an open file.
                self.save(name, (digest(key), self.save_inputs(watch), data_files, value))
        return value


def _header(body: bytes | memoryview) -> bytes:
    return source_hash(*_NOT_COMPUTING).encode() + zlib.crc32(body).to_bytes(4)
