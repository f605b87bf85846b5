"""Telling whether the files that R read have changed since a recording was made."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from twinsim.errors import InputError
from twinsim.ports.original.interface import Branch
from twinsim.r_tokens import code_lines

_R_SUFFIXES = ".R", ".r", ".S", ".s", ".q"


def _content(file: Path) -> bytes:
    """The same with any line ends, which git may change."""
    return file.read_bytes().removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")


def _code_lines(file: Path) -> dict[int, str]:
    return code_lines(_content(file).decode(errors="surrogateescape"))


def _file_digest(file: Path) -> str:
    return hashlib.sha256(_content(file)).hexdigest()


def _code_digest(file: Path) -> str:
    """The same with any comments, empty lines and spacing."""
    code = "\n".join(_code_lines(file).values())
    return hashlib.sha256(code.encode(errors="surrogateescape")).hexdigest()


def describe_sources(
    recording: Path, files: Iterable[Path], folders: Iterable[Path], branches: Iterable[Branch]
) -> dict[str, Any]:
    """Return a recording's entries on its sources. A new R file in `folders` makes it stale."""

    def relative(file: Path) -> str:
        return Path(os.path.relpath(file, recording.resolve().parent)).as_posix()

    named, branches = dict(sorted((relative(file), file) for file in files)), list(branches)
    code = {}
    for name, file in named.items():
        if file.suffix in _R_SUFFIXES:
            # Each branch's line, with its place among the lines of code, which no comment moves.
            wanted = {branch.line for branch in branches if branch.file == file.name}
            lines = [[line, at] for at, line in enumerate(_code_lines(file)) if line in wanted]
            code[name] = {"digest": _code_digest(file), "lines": lines}
    sources = {name: _file_digest(file) for name, file in named.items()}
    return {"sources": sources, "code": code, "folders": sorted(map(relative, folders))}


class Sources:
    """The files behind a recording, as they are today."""

    def __init__(self, recording: Path, content: Mapping[str, Any]) -> None:
        self._recording, self._content = recording, content
        self._code: Mapping[str, Any] = content.get("code", {})  # Version 1 has none.

    def _file(self, name: str) -> Path:
        return Path(os.path.normpath(self._recording.resolve().parent / name))

    def absent(self) -> list[str]:
        return [name for name in self._content["sources"] if not self._file(name).is_file()]

    def refuse_if_stale(self) -> None:
        sources = self._content["sources"]
        for name, digest in sources.items():
            file = self._file(name)
            if not file.is_file() or _file_digest(file) == digest:
                continue
            if name not in self._code or _code_digest(file) != self._code[name]["digest"]:
                raise self._stale(f"{name} has changed")
        for name in self._content["folders"]:
            for file in sorted(self._file(name).glob("*.[RrSsq]")):
                if f"{name}/{file.name}" not in sources:
                    raise self._stale(f"{name}/{file.name} is new")

    def relocated(self, branches: Iterable[Branch]) -> tuple[Branch, ...]:
        """Return the branches at the lines to which new comments have moved them."""
        moves: dict[tuple[str, int], int] = {}
        for name, code in self._code.items():
            if code["lines"] and (file := self._file(name)).is_file():
                today = list(_code_lines(file))
                moves |= {(file.name, line): today[at] for line, at in code["lines"]}
        return tuple(x._replace(line=moves.get((x.file, x.line), x.line)) for x in branches)

    def _stale(self, what: str) -> InputError:
        mend = f"Record it again with --record {self._recording}"
        if self._content["function"].get("package"):
            mend = "Run `twinsim harvest` again"
        return InputError(
            f"The recording {self._recording} is stale: {what} since it was made. {mend}, where "
            "there is R."
        )
