"""Writing into `results/` without losing what a user has changed there."""

import json
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from twinsim.files import sha256, write_text


class Publisher:
    """Remembers the hash of each result that twinsim has written, and so knows an edited one."""

    def __init__(self, results: Path) -> None:
        self.results = results
        self.written: list[Path] = []  # by this process
        self._hashes = results / ".work" / ".written"

    def before_replacing(self, path: Path, scratch: Path) -> None:
        """Note that `scratch` is about to become `path`, and save an edited `path` from it."""
        if not path.is_relative_to(self.results) or path.is_relative_to(self.results / ".work"):
            return
        new_hash = sha256(scratch)
        old_hash = self.set_aside_if_edited(path, new_hash)
        # Both hashes are saved, and before the file is, so that a job may be killed at any moment.
        write_text(self._hashes / path.relative_to(self.results), f"{old_hash}\n{new_hash}")
        self.written.append(path)

    def set_aside_if_edited(self, path: Path, new_hash: str = "") -> str:
        """Rename a file that the user has edited. Return its hash if it stays, and otherwise ""."""
        if not path.is_file():
            return ""
        found = sha256(path)
        if found == new_hash or self._is_ours(path, found):
            return found
        aside = _name_for_edited(path, found)
        path.replace(aside)
        print(f"twinsim: {path} had been edited, and is kept as {aside.name}.", file=sys.stderr)
        return ""

    def remove_others(self, folders: Iterable[Path]) -> None:
        """Delete what an earlier run wrote into these folders, unless it has been edited."""
        for folder in folders:
            for path in folder.glob("*.*"):
                is_left_over = path not in self.written and path.is_file()
                if is_left_over and self._is_ours(path, sha256(path)):
                    path.unlink()

    def _is_ours(self, path: Path, found: str) -> bool:
        """Return whether twinsim wrote this file, given its hash."""
        name = path.relative_to(self.results).as_posix()
        recorded = []
        with suppress(OSError):
            recorded = (self._hashes / name).read_text().split()
        if found in recorded:
            return True
        # The manifest has the hashes too, in case `.work` was deleted.
        with suppress(OSError, ValueError, LookupError, TypeError):
            manifest = json.loads((self.results / "manifest.json").read_bytes())
            if name == "manifest.json" and not recorded:
                return True  # It cannot hold its own hash.
            return found == manifest["results"][name]
        return False


def _name_for_edited(path: Path, its_hash: str) -> Path:
    """Return the first of x.edited.csv, x.edited-2.csv and so on that holds no other edit."""
    # Arrow takes a file into a data set unless its name starts with an underscore.
    stem = f"_{path.stem}" if path.suffix == ".parquet" else path.stem
    aside = path.with_stem(f"{stem}.edited")
    number = 1
    while aside.exists() and sha256(aside) != its_hash:
        number += 1
        aside = path.with_stem(f"{stem}.edited-{number}")
    return aside
