"""What lies outside a study's code and can change its results: files, variables and libraries.

An input has a name, such as `file:data/x.csv`, and a state, which is a hash. Paths inside the
project are relative, so that its folder can be moved.
"""

import ast
import hashlib
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from itertools import islice
from pathlib import Path

from twinsim.bundled import PACKAGE, ROOT
from twinsim.files import sha256

Inputs = dict[str, str]  # the state of each when it was read
ALWAYS = "always:"  # a program or a server was asked, and may answer otherwise now
MISSING = "missing"

# Variables that differ from one job or terminal to the next.
PASSING = re.compile(
    r"_|(OLD)?PWD|SHLVL|PATH|HOME|TE?MP(DIR)?|TERM|COLUMNS|LINES|PS\d|LANG|LC_[A-Z]{3,}"
    r"|PYTHON[A-Z]+|\w+_(NUM|MAXIMUM)_THREADS|R_SESSION_TMPDIR|TWINSIM_(CALL|FORKSERVER)"
    r"|(SLURM|SNAKEMAKE|PYTEST|SSH_|XDG_)\w*"
)

_KINDS = {"env": "the variable ", "data": "a data file in ", "library": "the library "}
_LARGEST_HASHED = 100_000_000  # bytes; a larger file goes by its size and time
_SMALL_LIBRARY = 3_000_000  # bytes
_MOST_FILES = 50_000  # that are searched for a project's data
_NOT_ENTERED = {"results", "logs", "__pycache__", "node_modules", "site-packages", "renv"}
_NOT_DATA = {"", ".py", ".r", ".ipynb", ".rmd", ".qmd", ".md", ".rst", ".tex", ".bib", ".docx"}
_NOT_DATA |= {".yaml", ".yml", ".toml", ".smk", ".log", ".out", ".html", ".pdf", ".png", ".svg"}


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="replace")).hexdigest()[:20]


@cache
def source_hash(*packages: str) -> str:
    """Of some packages of twinsim, or else of all: the same in a checkout and in an install."""
    folders = [PACKAGE / name for name in packages or [""]]
    folders += [ROOT / "rsrc" / "bridge", ROOT / "workflow" / "envs"]
    files = (file for folder in folders for file in _files(str(folder), {"__pycache__", "bundle"}))
    return digest(*(sha256(Path(file)) for file in files))


class Surroundings:
    """The present state of inputs. Make it before any of the user's code has run."""

    def __init__(self, base: str, files: Iterable[str] = ()) -> None:
        """`base` is the folder where the study runs, and `files` are its main ones."""
        self.environment, folders = dict(os.environ), [*map(os.path.dirname, files), base]
        self.home = folders[0]  # where relative names start
        self.root = os.path.commonpath(folders)
        self.root = self.root if self.root != os.sep else self.home
        # With the config in one folder and the code in another, the data may be in a third.
        near = {self.root} if self.root in (base, os.path.dirname(base)) else set(folders)
        self._data_folders = sorted(near)
        self._path = list(sys.path)
        self._states: Inputs = {}

    def name(self, kind: str, path: str) -> str:
        path = os.path.abspath(path)
        inside = os.path.join(path, "").startswith(os.path.join(self.root, ""))
        return f"{kind}:{os.path.relpath(path, self.home) if inside else path}"

    def path(self, name: str) -> str:
        return os.path.normpath(os.path.join(self.home, name.partition(":")[2]))

    def portable(self, text: str) -> str:
        """The same wherever the project's folder is."""
        return text.replace(self.home, "<home>").replace(self.root, "<root>")

    def all_data(self, but: Iterable[str] = ()) -> Inputs:
        """These inputs stand in for files of the project that were read unseen."""
        names = ("\n".join([self.name("data", each), *sorted(but)]) for each in self._data_folders)
        return {name: self.state(name) for name in names}

    def state(self, name: str) -> str:
        """As it was when first asked for."""
        if name not in self._states:
            try:
                self._states[name] = self._state(name)
            except (OSError, ValueError, SyntaxError):
                self._states[name] = MISSING
        return self._states[name]

    def forget(self, name: str) -> None:
        self._states.pop(name, None)

    def now(self, paths: Iterable[str | Path]) -> Inputs:
        """Files as they are at this moment."""
        return {self.name("file", p): _file_state(p, _LARGEST_HASHED) for p in map(str, paths)}

    def changed(self, inputs: Mapping[str, str]) -> str:
        """Why a result that had these inputs no longer holds, or "" if it does."""
        for name, state in inputs.items():
            if name != ALWAYS and self.state(name) != state:
                kind, _, rest = name.partition("\n")[0].partition(":")
                return f"{_KINDS.get(kind, '')}`{rest or kind}` changed"
        return ""

    def _state(self, name: str) -> str:
        name, *others = name.split("\n")
        kind, _, rest = name.partition(":")
        path = self.path(name)
        match kind:
            case "file" | "code":
                return _file_state(path, _LARGEST_HASHED)
            case "syntax":
                return digest(ast.dump(ast.parse(Path(path).read_bytes())))
            case "installed":  # A quick look at a library, where a false alarm costs little.
                return str(os.stat(path).st_mtime_ns)
            case "list":
                names = (n for n in os.listdir(path) if n[0] != "." and n not in _NOT_ENTERED)
                return digest(*sorted(names))
            case "tree":
                return self._tree_state(_files(path, {"__pycache__"}), _LARGEST_HASHED)
            case "data":
                left_out = set(map(self.path, others))
                files = list(islice(_files(path, _NOT_ENTERED), _MOST_FILES))
                if len(files) == _MOST_FILES:
                    return os.urandom(10).hex()  # When in doubt, recompute.
                files = [file for file in files if file not in left_out]
                data = (f for f in files if os.path.splitext(f)[1].lower() not in _NOT_DATA)
                return self._tree_state(data, _LARGEST_HASHED // 1000)
            case "variables":
                return digest(*sorted(n for n in self.environment if not PASSING.fullmatch(n)))
            case "env":
                return digest(self.environment.get(rest))
            case "library":
                places = places_of(PathFinder.find_spec(rest, self._path))
                return digest(*map(_library_state, places or others))
        return ""

    def _tree_state(self, files: Iterable[str], largest: int) -> str:
        return digest(*((self.name("", file), _file_state(file, largest)) for file in files))


def places_of(spec: ModuleSpec | None) -> list[str]:
    return list(spec.submodule_search_locations or [str(spec.origin)]) if spec else []


def _file_state(path: str, largest: int) -> str:
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        return "no plain file"
    if status.st_size > largest:
        return f"{status.st_size}@{status.st_mtime_ns}"
    return sha256(Path(path))[:20]


def _library_state(place: str) -> str:
    """With no times, so that installing the same version again changes nothing.

    A small library may be the user's own, where an edit can keep every size, so all of it is read.
    Of a large one, any new release changes the size of some file, or one of those at its top.
    """
    files = sorted(_files(place, {"__pycache__", "tests"}), key=lambda f: f.count(os.sep))
    sizes = [(file[len(place) :], os.path.getsize(file)) for file in files]
    if sum(size for _, size in sizes) > _SMALL_LIBRARY:
        files = [file for file, (_, size) in zip(files, sizes, strict=True) if size < 100_000][:30]
    return digest(sizes, [sha256(Path(file)) for file in files])


def _files(top: str, not_entered: set[str]) -> Iterator[str]:
    yield from [top] * os.path.isfile(top)
    entered = set()  # A link may lead back up.
    for folder, folders, files in os.walk(top, followlinks=True):
        is_apart = folder != top and {"pyvenv.cfg", "twinsim-store"} & set(files)
        if is_apart or (real := os.path.realpath(folder)) in entered:
            folders.clear()
            continue
        entered.add(real)
        folders[:] = sorted(f for f in folders if f[0] != "." and f not in not_entered)
        paths = (os.path.join(folder, file) for file in sorted(files) if file[0] != ".")
        yield from filter(os.path.exists, paths)
