"""Finished and half-finished scenarios on disk. Anything here may be deleted at any time.

A scenario has one file, which new code overwrites, so the store does not grow as a study is edited.
"""

import hashlib
import pickle
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Protocol

from twinsim import watch
from twinsim.config import Point, identity
from twinsim.files import replacing


class Store(Protocol):
    """Holds one value per scenario; None if it has none."""

    def load(self, point: Point) -> Any: ...
    def save(self, point: Point, value: Any) -> None: ...


class MemoryStore:
    def __init__(self) -> None:
        self._entries: dict[str, Any] = {}

    def load(self, point: Point) -> Any:
        return self._entries.get(identity(point))

    def save(self, point: Point, value: Any) -> None:
        self._entries[identity(point)] = value


class DiskStore:
    """An entry holds while its `key` is the same and no file that its run read has changed."""

    def __init__(self, folder: Path, key: str) -> None:
        self.folder, self.key = folder, key
        self._verified: list[watch.Stamps] = []

    def _path(self, point: Point) -> Path:
        return self.folder / hashlib.sha256(identity(point).encode()).hexdigest()[:32]

    def _label(self, point: Point) -> bytes:
        # With the values' types: 10 and 10.0 share their streams, but code can tell them apart.
        return hashlib.sha256(repr((self.key, sorted(point.items()))).encode()).digest()

    def load(self, point: Point) -> Any:
        try:
            content = memoryview(self._path(point).read_bytes())
        except FileNotFoundError:
            return None
        label, checksum, body = content[:32], content[32:36], content[36:]
        if label != self._label(point) or checksum != zlib.crc32(body).to_bytes(4):
            return None
        stamps, value = pickle.loads(body)
        if stamps not in self._verified:
            if not watch.unchanged(stamps):
                return None
            self._verified.append(stamps)
            watch.adopt(stamps)
        return value

    def save(self, point: Point, value: Any) -> None:
        body = pickle.dumps((watch.seen(), value), protocol=5)
        with replacing(self._path(point)) as scratch, scratch.open("wb") as file:
            file.write(self._label(point) + zlib.crc32(body).to_bytes(4))
            file.write(body)

    def prune(self, points: Iterable[Point]) -> None:
        """Of scenarios that left the grid, keep the latest: 100, or as many as the grid has."""
        wanted = set(map(self._path, points))
        spare = [path for path in self.folder.glob("[0-9a-f]" * 32) if path not in wanted]
        spare.sort(key=lambda path: path.stat().st_mtime, reverse=True)
        for path in spare[max(len(wanted), 100) :]:
            path.unlink(missing_ok=True)
