"""Writing into `results/` without losing what a user has changed there."""

import json
import sys
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path

from twinsim.files import sha256, write_text


class Publisher:
    """Remembers the hash of each result that twinsim has written, and so knows an edited one."""

    def __init__(self, results: Path) -> None:
        self.results, self._hashes = results, results / ".work" / ".written"
        self.written: list[Path] = []

    def before_replacing(self, path: Path, scratch: Path) -> None:
        if path.is_relative_to(self.results) and not path.is_relative_to(self.results / ".work"):
            new = sha256(scratch)
            old = self.set_aside_if_edited(path, new)
            # Both, and first, so that a job may be killed at any moment.
            write_text(self._hashes / path.relative_to(self.results), f"{old}\n{new}")
            self.written.append(path)

    def set_aside_if_edited(self, path: Path, new: str = "") -> str:
        """Return the file's hash, if it stays."""
        if not path.is_file():
            return ""
        if (found := sha256(path)) == new or self._is_ours(path, found):
            return found
        # Arrow takes a file into a data set unless its name starts with an underscore.
        stem = "_" * (path.suffix == ".parquet") + path.stem
        names = (path.with_stem(f"{stem}.edited" + f"-{n}" * (n > 1)) for n in count(1))
        aside = next(name for name in names if not name.exists() or sha256(name) == found)
        path.replace(aside)
        print(f"twinsim: {path} had been edited, and is kept as {aside.name}.", file=sys.stderr)
        return ""

    def _is_ours(self, path: Path, found: str) -> bool:
        name, known = path.relative_to(self.results).as_posix(), []
        with suppress(OSError):
            known += (self._hashes / name).read_text().split()
        with suppress(OSError, ValueError, LookupError, TypeError):  # in case `.work` was deleted
            manifest = json.loads((self.results / "manifest.json").read_bytes())
            known.append(
                found if name == "manifest.json" and not known else manifest["results"][name]
            )
        return found in known

    def remove_others(self, folders: Iterable[Path]) -> None:
        """Delete what an earlier run wrote into these folders, unless it has been edited."""
        for path in (path for folder in folders for path in folder.glob("*.*")):
            if path not in self.written and path.is_file() and self._is_ours(path, sha256(path)):
                path.unlink()
