"""The package that is harvested, and the R files that call its functions."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from twinsim.errors import InputError
from twinsim.files import read_code
from twinsim.names import is_package_folder
from twinsim.r.environment import BASE_PACKAGES, RSpec
from twinsim.r.session import RSession

# Where a package keeps its tests, in its sources or once installed, and what runs them.
_TEST_FOLDERS = {
    "tests/testthat": "testthat",
    "inst/tests": "testthat",
    "inst/tinytest": "tinytest",
    "tinytest": "tinytest",
    "tests": "",
}
# A file that names one of these only starts the tests of a folder.
_STARTERS = "test_check(", "test_package(", "test_dir(", "test_all("


class Script(NamedTuple):
    """A file of R code to run. `framework` is the package that runs it, if one does."""

    file: Path
    origin: str  # how notes name it
    kind: str  # "examples" or "tests"
    framework: str = ""


@dataclass(frozen=True)
class Package:
    """`folder` holds its sources. Without one, it comes from conda-forge."""

    name: str
    folder: Path | None
    spec: RSpec

    @classmethod
    def named(cls, given: str, r_packages: Sequence[str], r_python: str | None) -> "Package":
        if given in BASE_PACKAGES:
            raise InputError(
                f"`{given}` is a part of R itself, which cannot be harvested. Check its functions "
                f"one by one, as in `twinsim check {given}::NAME port.py`."
            )
        spec = RSpec((given,), r_python)
        folder = spec.local[0].folder if is_package_folder(given, Path()) else None
        package = cls(spec.names[0], folder, spec)
        return package.with_packages([*r_packages, *(frameworks_in(folder) if folder else ())])

    def with_packages(self, names: Sequence[str]) -> "Package":
        return Package(
            self.name, self.folder, RSpec((*self.spec.packages, *names), self.spec.python)
        )

    def source_files(self) -> list[Path]:
        """Return the files whose change makes the recordings stale."""
        local = [package for package in self.spec.local if package.folder == self.folder]
        return [
            file
            for package in local
            for file in package.files
            if file.relative_to(package.folder).parts[0] in ("R", "src", "data", "NAMESPACE")
        ]


def _test_files(top: Path) -> Iterator[tuple[Path, str]]:
    for folder, framework in _TEST_FOLDERS.items():
        for file in sorted((top / folder).glob("test*.[Rr]" if framework else "*.[Rr]")):
            if framework:
                yield file, framework
            elif not any(starter in (code := read_code(file)) for starter in _STARTERS):
                # An old package has testthat's files right in `tests`.
                yield file, "testthat" if "test_that(" in code else ""


def frameworks_in(top: Path) -> list[str]:
    return sorted({framework for _, framework in _test_files(top) if framework})


def scripts_of(package: Package, session: RSession, top: Path, scratch: Path) -> list[Script]:
    """Return the examples, and then the tests under `top`.

    They are copied to `scratch`, since a test may write files beside itself.
    """
    examples = scratch / "examples"
    examples.mkdir()
    session.call("write_examples", package.folder, examples)
    scripts = [
        Script(file, f"the examples of `{file.stem}`", "examples")
        for file in sorted(examples.glob("*.R"))
    ]
    tests, copy = list(_test_files(top)), scratch / package.name
    for part in {file.relative_to(top).parts[0] for file, _ in tests}:
        shutil.copytree(top / part, copy / part, ignore_dangling_symlinks=True)
        shutil.copyfile(top / "DESCRIPTION", copy / "DESCRIPTION")
    for file, framework in tests:
        name = file.relative_to(top)
        scripts.append(Script(copy / name, name.as_posix(), "tests", framework))
    return scripts
