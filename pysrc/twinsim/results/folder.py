"""A study's folder in `results/`, as it was at one moment."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from twinsim.errors import InputError
from twinsim.results.read import HOW_TO_REPAIR, Levels
from twinsim.results.saving import REPLICATES
from twinsim.results.schema import About


@dataclass
class Description:
    """What the tables do not say themselves."""

    about: About
    levels: Levels
    scenarios: list[dict[str, Any]]
    is_solved: bool = False


class Folder:
    """The content of a study's files, all read at once so that a later run cannot get between."""

    def __init__(self, path: Path) -> None:
        self.path = path
        files = [*path.glob("*.csv"), *path.glob("*.json"), *path.glob(REPLICATES)]
        try:
            self.files = {file.relative_to(path).as_posix(): file.read_bytes() for file in files}
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}.") from None

    def __getitem__(self, name: str) -> bytes:
        if name not in self.files:
            raise InputError(
                f"{self.path / name} does not exist. Copy the study's whole folder, or finish "
                "its build with `twinsim run`."
            )
        return self.files[name]

    def changed(self, hashes: Mapping[str, str]) -> list[str]:
        """Return the files that are there, but do not have these hashes."""
        present = [name for name in hashes if name in self.files]
        return [name for name in present if not _has_hash(self.files[name], hashes[name])]


def _has_hash(content: bytes, wanted: str) -> bool:
    # The line ends that Git gives a file on Windows are no change.
    forms = (content, content.replace(b"\r\n", b"\n"))
    return any(hashlib.sha256(form).hexdigest() == wanted for form in forms)


@contextmanager
def damage_in(path: Path) -> Iterator[None]:
    """Report any error in reading a file that twinsim wrote as damage to that file."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, OSError) as error:
        raise InputError(f"{path} is damaged: {error!r:.200}. {HOW_TO_REPAIR}.") from None
