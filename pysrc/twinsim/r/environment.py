"""Which R to use, and where it lives: a conda-forge environment in the user's cache."""

import hashlib
import os
import re
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from twinsim.errors import InputError, TwinsimError
from twinsim.r.places import PINS, cache_folder, ready_marker

BASE_PACKAGES = frozenset(
    {"base", "compiler", "datasets", "graphics", "grDevices", "grid", "methods"}
    | {"parallel", "splines", "stats", "stats4", "tcltk", "tools", "utils"}
)


@dataclass(frozen=True)
class RSpec:
    """R packages to have, and optionally the user's own Python with rpy2 to run them in."""

    packages: tuple[str, ...] = ()
    python: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "packages", tuple(sorted(set(self.packages))))
        for name in self.packages:
            if not re.fullmatch(r"[A-Za-z][A-Za-z0-9.]*", name):
                raise InputError(
                    f"`{name}` is not the name of an R package. Write it as in library(), "
                    "such as MASS or data.table."
                )


def ensure(spec: RSpec) -> Path:
    """The Python that runs the R worker. R is installed first, unless that is already done."""
    if spec.python is not None:
        return _own_python(spec.python)
    extra, folder = _environment(spec)
    prefix = _plain_path_to(folder)
    if not ready_marker(folder).exists():
        from twinsim.r.install import install

        install(extra, folder, prefix)
    return prefix / "bin" / "python"


def is_installed(spec: RSpec) -> bool:
    return spec.python is not None or ready_marker(_environment(spec)[1]).exists()


def _environment(spec: RSpec) -> tuple[list[str], Path]:
    extra = sorted({name.lower() for name in spec.packages if name not in BASE_PACKAGES})
    name = f"r-{_digest(PINS.read_bytes(), *map(str.encode, extra))}"
    return extra, cache_folder() / "envs" / name


def _own_python(name: str) -> Path:
    mend = "Name a Python, 3.10 or later, that has rpy2 installed"
    if not (found := shutil.which(os.path.expanduser(name))):
        raise InputError(f"{name}: no such program. {mend}.")
    try:
        done = subprocess.run([found, "-V"], input=b"", capture_output=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InputError(f"{name} cannot be run: {error}. {mend}.") from None
    if not (version := re.search(rb"(?m)^Python (\d+)\.(\d+)", done.stdout + done.stderr)):
        raise InputError(f"{name} is not Python. {mend}.")
    if tuple(map(int, version.groups())) < (3, 10):
        raise InputError(f"{name} is {version[0].decode()}, which is too old. {mend}.")
    return Path(found).absolute()  # Not resolved: a virtual environment is a symlink.


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:12]


def _plain_path_to(folder: Path) -> Path:
    """`folder`, or a link to it where R's unquoted start-up scripts would trip on its name."""
    if re.fullmatch(r"[\w./+@-]{1,200}", str(folder), re.ASCII):
        return folder
    # The link's path is written into the environment, so it cannot follow TMPDIR.
    links = Path(f"/tmp/twinsim-{os.getuid()}")
    links.mkdir(mode=0o700, exist_ok=True)
    if links.lstat().st_uid != os.getuid():
        raise TwinsimError(
            f"R cannot run from {folder}, and {links} belongs to another user. "
            "Set TWINSIM_CACHE to a folder whose path has only letters and digits."
        )
    link = links / _digest(os.fsencode(folder))
    with suppress(FileExistsError):
        link.symlink_to(folder)
    return link
