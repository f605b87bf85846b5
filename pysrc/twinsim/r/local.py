"""R packages that are installed from a folder of the user's, into a library in the cache."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from twinsim.errors import InputError
from twinsim.files import digest, sha256
from twinsim.names import packages_needed_by
from twinsim.r.places import ready_marker

# Only these are installed, so a study may lie in the package's own folder.
_PARTS = {"DESCRIPTION", "NAMESPACE", "R", "src", "data", "inst", "exec", "tools", "configure"}
_COMPILED = (".o", ".so", ".dll", ".dylib", ".mod")


@dataclass(frozen=True)
class LocalPackage:
    folder: Path
    name: str
    needs: tuple[str, ...]
    files: tuple[Path, ...]
    state: str  # a hash of the files, which is the same wherever the folder is

    @staticmethod
    def read(folder: Path) -> "LocalPackage":
        if not (folder / "DESCRIPTION").is_file():
            problem = "has no file DESCRIPTION" if folder.is_dir() else "is not a folder"
            raise InputError(
                f"{folder} {problem}. In `r_packages` or --r-package, name a package as in "
                "library(), or the folder that holds its DESCRIPTION and its unpacked sources."
            )
        name, needs = packages_needed_by(folder)
        if not name:
            raise InputError(f"{folder / 'DESCRIPTION'} has no line `Package: NAME`. Add one.")
        files = tuple(sorted(_sources(folder)))
        state = digest(*((file.relative_to(folder).as_posix(), sha256(file)) for file in files))
        return LocalPackage(folder, name, tuple(needs), files, state)

    def inputs(self) -> Iterator[tuple[str, Path]]:
        """Yield what to watch for a change: each file, and each folder's list for a new file."""
        for file in self.files:
            yield "file", file
        folders = {parent for file in self.files for parent in file.parents}
        folders |= {self.folder / part for part in _PARTS}
        for folder in sorted(folders):
            if self.folder in folder.parents:
                yield "list", folder


def _sources(top: Path) -> Iterator[Path]:
    """Yield the files that are installed, without what a compiler or twinsim left among them."""
    for folder, subfolders, files in os.walk(top, followlinks=True):
        if folder == str(top):
            wanted = _PARTS
        else:
            wanted = {name for name in (*subfolders, *files) if not name.startswith(".")}
            if ".snakemake" in subfolders:
                wanted -= {"results", "logs"}
        subfolders[:] = [name for name in subfolders if name in wanted]
        is_in_src = Path(folder).is_relative_to(top / "src")
        for name in wanted.intersection(files):
            is_compiled = is_in_src and name.endswith(_COMPILED)
            if not is_compiled and Path(folder, name).is_file():
                yield Path(folder, name)


def install_local(
    packages: Sequence[LocalPackage], r: str, library: Path, variables: Mapping[str, str]
) -> None:
    """Fill `library` with the program `r`, unless another process does."""
    from filelock import FileLock

    library.mkdir(parents=True, exist_ok=True)
    with FileLock(library / ".lock"):
        if ready_marker(library).exists():
            return
        stamps: dict[str, str] = {}
        for package in _in_order(packages):
            stamps[package.name] = digest(package.state, *map(stamps.get, package.needs))
            _install(package, stamps[package.name], r, library, variables)
        ready_marker(library).touch()


def _in_order(packages: Sequence[LocalPackage]) -> list[LocalPackage]:
    """Put each package after those that it needs."""
    named = {package.name: package for package in packages}
    needs = {package.name: package.needs for package in packages}
    try:
        order = TopologicalSorter(needs).static_order()
        return [named[name] for name in order if name in named]
    except CycleError as error:
        circle = " and ".join(dict.fromkeys(error.args[1]))
        raise InputError(f"The R packages {circle} need each other. Mend a DESCRIPTION.") from None


def _install(
    package: LocalPackage, stamp: str, r: str, library: Path, variables: Mapping[str, str]
) -> None:
    print(f"twinsim: installing {package.name} from {package.folder}", file=sys.stderr, flush=True)
    # It is installed from a copy, since R compiles in place, and would reuse what an older header
    # gave.
    with tempfile.TemporaryDirectory(dir=library, prefix=".sources") as scratch:
        for file in package.files:
            copy = Path(scratch, package.name, file.relative_to(package.folder))
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)
        if LocalPackage.read(Path(scratch, package.name)).state != package.state:
            raise InputError(f"{package.folder} changed while it was installed. Run this again.")
        # The cache's keys take a package's `Built` field, so that holds a hash and no time.
        options = ["--no-docs", "--no-lock", f"--built-timestamp={stamp}", f"--library={library}"]
        done = subprocess.run(
            [r, "--vanilla", "CMD", "INSTALL", *options, package.name],
            cwd=scratch,
            env={**variables, "TMPDIR": scratch},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    if done.returncode:
        said = done.stdout.decode(errors="replace").replace(f"{scratch}/{package.name}/", "")
        lines = [line for line in said.splitlines() if not line.startswith("* removing")]
        raise InputError(
            f"The R package in {package.folder} cannot be installed. Mend what R says:\n"
            + "\n".join(lines[-20:])
        )
