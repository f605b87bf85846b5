"""The file in which a harvest lists all of a package's exports and branches.

A recording knows only its own function. This knows those too that have no recording.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from twinsim.errors import InputError
from twinsim.files import read_text, write_text
from twinsim.ports.original.interface import Branch

INDEX = "exports.json"
_MARK, _VERSION = "twinsim_exports", 1


class Export(NamedTuple):
    recording: str  # the name of its file; empty if no call was kept
    calls: int
    left_out: Mapping[str, int]  # how many calls could not be kept, by the reason
    functions: list[str]  # those of the package that it can reach
    reached: list[int]  # the numbers of the branches that its recorded calls reach


@dataclass(frozen=True)
class PackageIndex:
    name: str
    version: str
    branches: tuple[Branch, ...]
    exports: Mapping[str, Export]

    @classmethod
    def read(cls, path: Path) -> "PackageIndex":
        try:
            content = json.loads(read_text(path))
            if content[_MARK] == _VERSION:
                branches = tuple(Branch(*each) for each in content["branches"])
                exports = {name: Export(**each) for name, each in content["exports"].items()}
                return cls(content["package"], content["version"], branches, exports)
        except (ValueError, TypeError, LookupError, AttributeError):
            pass
        raise InputError(
            f"{path} is damaged, or from a later twinsim. Remove it, and harvest again."
        )

    def write(self, path: Path) -> None:
        """One export or branch to a line, so that git's differences stay small."""
        start = json.dumps({_MARK: _VERSION, "package": self.name, "version": self.version})
        exports = (f"{json.dumps(k)}: {json.dumps(x._asdict())}" for k, x in self.exports.items())
        parts = ",\n".join(exports), ",\n".join(map(json.dumps, self.branches))
        write_text(
            path, f'{start[:-1]},\n"exports": {{\n{parts[0]}}},\n"branches": [\n{parts[1]}]}}\n'
        )


def reasons_in_words(left_out: Mapping[str, int]) -> list[str]:
    commonest = sorted(left_out.items(), key=lambda each: -each[1])
    return [f"{count:,} left out: {reason}" for reason, count in commonest]
