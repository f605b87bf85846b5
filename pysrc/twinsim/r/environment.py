"""Which R to use, and where it lives: a conda-forge environment in the user's cache."""

import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

from twinsim.errors import InputError, TwinsimError
from twinsim.files import write_text
from twinsim.names import is_package_folder
from twinsim.r.cran import install_from_cran, needs_of
from twinsim.r.local import LocalPackage, install_local
from twinsim.r.places import PINS, cache_folder, ready_marker

BASE_PACKAGES = frozenset(
    {"base", "compiler", "datasets", "graphics", "grDevices", "grid", "methods"}
    | {"parallel", "splines", "stats", "stats4", "tcltk", "tools", "utils"}
)


FROM_CRAN = " (CRAN)"  # ends the name of such a package among the versions
_CRAN = "https://cloud.r-project.org"


@dataclass(frozen=True)
class Repository:
    """Where to get the packages that conda-forge lacks, and which versions of them."""

    place: str | None = None  # an address or a folder
    versions: tuple[tuple[str, str], ...] = ()

    @property
    def address(self) -> str:
        place = self.place or os.environ.get("TWINSIM_CRAN") or _CRAN
        return place if "://" in place else f"file://{os.path.abspath(place)}"


@dataclass(frozen=True)
class RSpec:
    """R packages to have, and optionally the user's own Python with rpy2 to run them in.

    A package is a name or a folder. Specs differ if their folders held different sources.
    The `optional` ones are those that a script names. They are installed if they can be.
    """

    packages: tuple[str, ...] = ()
    python: str | None = None
    optional: tuple[str, ...] = ()
    cran: Repository = Repository()
    local: tuple[LocalPackage, ...] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        given = set(map(os.fspath, self.packages))
        names = {name for name in given if not is_package_folder(name, Path())}
        folders = sorted({os.path.abspath(os.path.expanduser(path)) for path in given - names})
        object.__setattr__(self, "packages", (*folders, *sorted(names)))
        object.__setattr__(self, "local", tuple(LocalPackage.read(Path(f)) for f in folders))
        optional = set(self.optional) - BASE_PACKAGES - set(self.names)
        object.__setattr__(self, "optional", tuple(sorted(optional)))
        self._check_names()

    def _check_names(self) -> None:
        for one, other in combinations(self.local, 2):
            if one.name == other.name:
                raise InputError(
                    f"{one.folder} and {other.folder} both hold the R package `{one.name}`. "
                    "Keep one."
                )
        for name in self.names:
            if not re.fullmatch(r"[A-Za-z][A-Za-z0-9.]*", name):
                raise InputError(
                    f"`{name}` is not the name of an R package. Write it as in library(), "
                    "such as MASS or data.table, or name its folder, such as ./mypackage."
                )

    @property
    def names(self) -> list[str]:
        """The packages' names, as in library()."""
        given_by_name = self.packages[len(self.local) :]  # The folders come first.
        return sorted({*given_by_name, *(package.name for package in self.local)})


def ensure(spec: RSpec) -> Path:
    """Return the Python that runs the R worker, after installing R if need be."""
    if spec.python is not None:
        return _own_python(spec.python)
    if not _needs_file(spec).exists():
        _note_needs(spec, _installed(*_environment(spec)))
    return _installed(*_environment(spec)) / "bin" / "python"


def _installed(packages: list[str], folder: Path) -> Path:
    """Make an environment unless it is there, and return the path by which to run it."""
    prefix = _plain_path_to(folder)
    if not ready_marker(folder).exists():
        from twinsim.r.install import install

        install(packages, folder, prefix)
    return prefix


def _note_needs(spec: RSpec, prefix: Path) -> None:
    """Note what the packages from CRAN need, so that conda-forge supplies as much as it can.

    Built from source, such a package as lme4 takes many minutes, and libraries of the system.
    """
    if lacking := _lacking_in_conda(spec):
        needs = needs_of(lacking, spec.cran.address, str(prefix / "bin" / "R"))
        # If a required package is out of reach, the run stops, and the next one should ask again.
        if needs is not None or not any(lacking.values()):
            write_text(_needs_file(spec), " ".join(needs or []))


def _needs_file(spec: RSpec) -> Path:
    request = repr((_to_fetch(spec), spec.cran.address))
    return cache_folder() / "envs" / f"needs-{_digest(PINS.read_bytes(), os.fsencode(request))}"


def with_further_packages(spec: RSpec, variables: Mapping[str, str]) -> dict[str, str]:
    """Add libraries to R's `variables` for what conda-forge lacks, and fill them if need be."""
    variables = dict(variables)
    if from_cran := _lacking_in_conda(spec):
        r = _program(spec, variables)
        library = _library(
            [r, repr(from_cran), spec.cran.address, repr(spec.cran.versions)], "cran"
        )
        variables = _with_library(variables, library)
        if not ready_marker(library).exists():
            versions = dict(spec.cran.versions)
            install_from_cran(from_cran, spec.cran.address, versions, r, library, variables)
    if spec.local:
        r = _program(spec, variables)
        # An update of the user's own R replaces its program, and calls for a new install.
        states = [package.state for package in spec.local]
        library = _library([r, str(os.path.getmtime(r)), *states], "local")
        variables = _with_library(variables, library)
        if not ready_marker(library).exists():
            install_local(spec.local, r, library, variables)
    return variables


def _lacking_in_conda(spec: RSpec) -> dict[str, bool]:
    if spec.python is not None:
        return {}  # Nothing is fetched for the user's own R.
    _, folder = _environment(spec)
    lacking = ready_marker(folder).read_text(encoding="utf-8").split()
    return {name: required for name, required in _to_fetch(spec).items() if name.lower() in lacking}


def _program(spec: RSpec, variables: Mapping[str, str]) -> str:
    home = variables.get("R_HOME")
    r = shutil.which("R", path=os.path.join(home, "bin") if home else variables["PATH"])
    if not r:
        raise InputError(f"{spec.python} finds no R. Put R on the PATH, or set R_HOME.")
    return r


def _library(contents: list[str], kind: str) -> Path:
    """Return a folder in the cache for packages. rsrc/bridge/reads.R knows it by its `kind`."""
    folder = cache_folder() / "libraries" / _digest(*map(os.fsencode, contents))
    (folder / kind).mkdir(parents=True, exist_ok=True)
    return _plain_path_to(folder) / kind


def _with_library(variables: dict[str, str], library: Path) -> dict[str, str]:
    libraries = filter(None, [str(library), variables.get("R_LIBS")])
    return variables | {"R_LIBS": os.pathsep.join(libraries)}


def is_installed(spec: RSpec) -> bool:
    if spec.python is not None:
        return True
    _, folder = _environment(spec)
    return ready_marker(folder).exists()


def _environment(spec: RSpec) -> tuple[list[str], Path]:
    """Return the packages to fetch besides R, and the folder of the environment that has them."""
    noted = _needs_file(spec)
    needs = noted.read_text(encoding="utf-8").split() if noted.exists() else []
    extra = sorted({name.lower() for name in (*_to_fetch(spec), *needs)})
    name = f"r-{_digest(PINS.read_bytes(), *map(str.encode, extra))}"
    return extra, cache_folder() / "envs" / name


def _to_fetch(spec: RSpec) -> dict[str, bool]:
    """Return the packages that neither R nor a folder has, each with whether it is required."""
    needed = set(spec.names).union(*(package.needs for package in spec.local))
    required = needed - BASE_PACKAGES - {package.name for package in spec.local}
    return dict.fromkeys(spec.optional, False) | dict.fromkeys(sorted(required), True)


def _own_python(name: str) -> Path:
    """Find the Python that the user has named, and check its version."""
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
    """Return `folder`, or a link to it if R's start-up scripts would trip on its name."""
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
