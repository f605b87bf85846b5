"""A study's folder in `results/`, as it was at one moment."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from twinsim.errors import InputError
from twinsim.results.read import MEND
from twinsim.results.saving import REPLICATES
from twinsim.results.schema import About


@dataclass
class Description:
    """What the tables do not say themselves."""

    about: About
    levels: dict[str, list[Any]]  # the values of each grid and tuning column
    scenarios: list[dict[str, Any]]
    is_solved: bool = False


class Folder:
    """Its files are read at once, so that a later run cannot mix its tables with these."""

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
        """The files that no longer have these hashes. Git's Windows line ends are no change."""

        def holds(content: bytes, wanted: str) -> bool:
            forms = (content, content.replace(b"\r\n", b"\n"))
            return any(hashlib.sha256(form).hexdigest() == wanted for form in forms)

        return [k for k, v in hashes.items() if k in self.files and not holds(self.files[k], v)]


@contextmanager
def damage_in(path: Path) -> Iterator[None]:
    """Around the reading of a file that only twinsim should have written."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, OSError) as error:
        raise InputError(f"{path} is damaged: {error!r:.200}. {MEND}.") from None
