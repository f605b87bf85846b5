"""Values on disk, by name. Anything here may be deleted at any time."""

import pickle
import uuid
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from twinsim.cache.inputs import ALWAYS, Inputs, digest, source_hash
from twinsim.cache.watch import Watch
from twinsim.files import replacing, write_text
from twinsim.processes.pickling import dumps

T = TypeVar("T")
_COMPUTING = ("checks", "engine", "estimators", "fits", "measures", "r", "store", "study")


@dataclass(frozen=True)
class Shelf:
    """One study's folder in the store."""

    folder: Path
    run: str = ""  # names the run that is writing
    forced: bool = False  # whether to ignore what earlier runs wrote
    writable: bool = True

    @staticmethod
    def made(folder: Path) -> "Shelf":
        """With a mark, so that its files are not taken for the project's data."""
        write_text(folder / "twinsim-store", "This folder is a cache, and may be deleted.\n")
        return Shelf(folder, uuid.uuid4().hex)

    def read_only(self) -> "Shelf":
        return replace(self, writable=False)

    def load(self, name: str) -> Any:
        """None if the value is missing or damaged, or was written by another twinsim."""
        try:
            content = memoryview((self.folder / name).read_bytes())
        except FileNotFoundError:
            return None
        if content[:24] != _header(content[24:]):
            return None
        with suppress(Exception):  # It may hold an object of a class that the user has removed.
            run, value = pickle.loads(content[24:])
            return value if run == self.run or not self.forced else None

    def save(self, name: str, value: Any) -> None:
        if self.writable:
            body = dumps((self.run, value))
            with replacing(self.folder / name) as scratch, scratch.open("wb") as file:
                file.writelines([_header(body), body])

    def forget(self, name: str) -> None:
        (self.folder / name).unlink(missing_ok=True)

    def names(self, section: str) -> list[str]:
        return sorted(f"{section}/{path.name}" for path in self.folder.glob(f"{section}/[!.]*"))

    def prune(self, section: str, wanted: Iterable[str], spare: int = 100) -> None:
        """Of the rest, keep the latest: `spare`, or as many as are wanted."""
        wanted = set(wanted)
        rest = [self.folder / name for name in self.names(section) if name not in wanted]
        rest.sort(key=lambda path: path.stat().st_mtime, reverse=True)
        for path in rest[max(len(wanted), spare) :]:
            path.unlink(missing_ok=True)

    def remembered(
        self, name: str, key: Any, watch: Watch, compute: Callable[[], tuple[T, Inputs | None]]
    ) -> T:
        """A value as it was last computed, if its `key` and its inputs are the same as then."""
        stored = self.load(name)
        if stored and stored[0] == digest(key) and not watch.surroundings.changed(stored[1]):
            _, inputs, value, run = stored
            if ALWAYS not in inputs or run == self.run:  # A program may answer otherwise now.
                watch.adopt(inputs)
                return value
        value, inputs = compute()
        if inputs is not None:  # Otherwise it is not worth keeping.
            watch.adopt(inputs)
            with suppress(pickle.PicklingError, TypeError):  # such as an open file in it
                self.save(name, (digest(key), inputs, value, self.run))
        return value


def _header(body: bytes | memoryview) -> bytes:
    return source_hash(*_COMPUTING).encode() + zlib.crc32(body).to_bytes(4)
