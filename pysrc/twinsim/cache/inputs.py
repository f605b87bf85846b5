"""What lies outside a study's code and can change its results: files, variables and libraries.

An input has a name, such as `file:data/x.csv`, and a state, which is a hash. Paths inside the
project are relative, so that its folder can be moved. These are the kinds:

    file, code   the content of a file          syntax       a Python file, less its comments
    list         the names in a folder          tree         all the files under a folder
    env          an environment variable        variables    the names of all of those
    library      the files of a Python library  installed    the time of one of those files
    package      the version of an R package    definition   a global that was found by a built name
    data         all the project's data files   outside      the answer of a program or a server
    module       whether a module exists that could not be imported
    writer       the code of a method that changes a global which other functions use
"""

import ast
import os
import re
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from importlib.machinery import PathFinder
from itertools import islice
from pathlib import Path

from twinsim.bundled import PACKAGE, ROOT
from twinsim.files import digest, sha256
from twinsim.processes import REPEATABLE

Inputs = dict[str, str]  # the state of each when it was read
OUTSIDE = "outside:"
WRITER = "writer:"
MISSING = "missing"
STORE_MARK = "twinsim-store"  # the file that tells a store from the project's data

# These differ from one job or terminal to the next, so they count only if the study's own code
# asks for them, and not if a library does.
PASSING = re.compile(
    r"_|(OLD)?PWD|SHLVL|PATH|HOME|TE?MP(DIR)?|TERM|COLUMNS|LINES|PS\d|LANG|LC_[A-Z]{3,}|DISPLAY"
    r"|PYTHON[A-Z]+|\w+_(NUM|MAXIMUM)_THREADS|R_SESSION_TMPDIR|TWINSIM_(CALL|FORKSERVER)"
    r"|(SLURM|SNAKEMAKE|PYTEST|SSH_|XDG_|JPY_)\w*"
)

_WORDS = {"env": "the variable ", "data": "a data file in ", "library": "the library "}
_WORDS |= {"package": "the package ", "module": "the module "}
_LARGEST_HASHED = 100_000_000  # bytes; a larger file goes by its size and time
_LARGEST_HASHED_OF_MANY = 100_000
_MOST_FILES = 50_000  # in a folder that counts whole; one with more always counts as changed
_OF_A_BUILD = {"results", "logs", ".snakemake"}
_NO_DATA_FOLDERS = {"node_modules", "site-packages", "renv"}
_NO_DATA_FILES = {".py", ".r", ".ipynb", ".rmd", ".qmd", ".md", ".rst", ".tex", ".bib", ".docx"}
_NO_DATA_FILES |= {
    ".yaml",
    ".yml",
    ".toml",
    ".smk",
    ".log",
    ".out",
    ".html",
    ".pdf",
    ".png",
    ".svg",
}


@cache
def source_hash(*left_out: str) -> str:
    """Return a hash of twinsim less some packages. It is the same in a checkout and an install."""
    folders = [PACKAGE, ROOT / "rsrc" / "bridge", ROOT / "workflow" / "envs"]
    skipped = {"bundle", *left_out}
    files = (file for folder in folders for file in _files(str(folder), skipped.__contains__))
    return digest(*(sha256(Path(file)) for file in files))


class Surroundings:
    """The present state of inputs. Make it before any of the user's code has run.

    `base` is the folder where the study runs, and `files` are its main ones. What a program or a
    server answered is taken to last only as long as this `run`.
    """

    def __init__(self, base: str, files: Iterable[str] = (), run: str = "") -> None:
        folders = [*map(os.path.dirname, files), base]
        self.environment = os.environ | REPEATABLE  # as the workers have it
        self.home = folders[0]  # where relative names start
        self.root = os.path.commonpath(folders)
        if self.root == os.sep:
            self.root = self.home
        # With the config in one folder and the code in another, the data may be in a third.
        is_near = self.root in (base, os.path.dirname(base))
        self._data_folders = [self.root] if is_near else sorted(set(folders))
        # The study adds the kinds whose state only its loaded code can tell.
        self.told_by_study: dict[str, Callable[[str], str]] = {}
        self._run, self._path = run, list(sys.path)
        self._states: Inputs = {}

    def name(self, kind: str, path: str) -> str:
        path = os.path.abspath(path)
        return f"{kind}:{os.path.relpath(path, self.home) if _is_in(path, self.root) else path}"

    def path(self, name: str) -> str:
        return os.path.normpath(os.path.join(self.home, name.partition(":")[2]))

    def is_apart(self, folder: str) -> bool:
        """Tell whether a folder is neither in the project nor around it."""
        folder = os.path.abspath(folder)
        return not any(_is_in(folder, own) or _is_in(own, folder) for own in self._data_folders)

    def portable(self, text: str) -> str:
        """Return a text as it would be wherever the project's folder is."""
        return text.replace(self.home, "<home>").replace(self.root, "<root>")

    def all_data(self, but: Iterable[str] = ()) -> Inputs:
        """Return the inputs that stand for all the project's data files, except those named."""
        names = ("\n".join([self.name("data", each), *sorted(but)]) for each in self._data_folders)
        return {name: self.state(name) for name in names}

    def state(self, name: str) -> str:
        """Return an input's state as it was when first asked for."""
        if name not in self._states:
            self._states[name] = self.present_state(name)
        return self._states[name]

    def present_state(self, name: str) -> str:
        try:
            return self._state(name)
        except (OSError, SyntaxError, UnicodeError):
            return MISSING

    def now(self, paths: Iterable[str | Path]) -> Inputs:
        """Return files as they are at this moment."""
        names = (self.name("file", str(path)) for path in paths)
        return {name: self.present_state(name) for name in names}

    def changed(self, inputs: Mapping[str, str]) -> str:
        """Say why a result that had these inputs no longer holds, or return "" if it does."""
        for name, state in inputs.items():
            if self.state(name) == state:
                continue
            if name == OUTSIDE:
                return (
                    "the study asks a program or a server, whose answer may have changed (to reuse "
                    "results, list the files that decide the answer under `inputs`)"
                )
            kind, _, subject = name.partition("\n")[0].partition(":")
            if kind in ("definition", "writer"):
                subject = subject.rpartition(":")[2]
            return f"{_WORDS.get(kind, '')}`{subject or kind}` changed"
        return ""

    def _state(self, name: str) -> str:
        name, *details = name.split("\n")
        kind, _, subject = name.partition(":")
        path = self.path(name)
        match kind:
            case "file" | "code" | "named":
                return self._file_state(path, _LARGEST_HASHED)
            case "syntax":
                return syntax_state(path)
            case "installed":
                return str(os.stat(path).st_mtime_ns)
            case "list":
                return digest(*sorted(n for n in os.listdir(path) if not _is_ours(path, n)))
            case "tree":
                return self._tree_state(_files(path), _LARGEST_HASHED)
            case "data":
                return self._data_state(path, left_out=set(map(self.path, details)))
            case "variables":
                return digest(*sorted(n for n in self.environment if not PASSING.fullmatch(n)))
            case "env":
                return digest(self.environment.get(subject))
            case "library":
                return _library_state(self._library_place(subject) or details[0])
            case "module":
                return str(PathFinder.find_spec(subject, [self.home, *self._path]) is not None)
            case "outside":
                return self._run
        return self.told_by_study[kind](subject) if kind in self.told_by_study else kind

    def _file_state(self, path: str, largest: int) -> str:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            # It may be a link to a folder, and come to lead elsewhere.
            return digest(self.portable(os.path.realpath(path)))
        if status.st_size > largest:
            return f"{status.st_size}@{status.st_mtime_ns}"
        return sha256(Path(path))[:20]

    def _tree_state(self, files: Iterable[str], largest: int) -> str:
        listed = list(islice(files, _MOST_FILES))
        if len(listed) == _MOST_FILES:
            return os.urandom(10).hex()
        return digest(*((self.name("", file), self._file_state(file, largest)) for file in listed))

    def _data_state(self, folder: str, left_out: set[str]) -> str:
        files = _files(folder, lambda name: name[0] == "." or name in _NO_DATA_FOLDERS)
        data = (f for f in files if os.path.splitext(f)[1].lower() not in _NO_DATA_FILES)
        return self._tree_state((f for f in data if f not in left_out), _LARGEST_HASHED_OF_MANY)

    def _library_place(self, name: str) -> str | None:
        """Return where a library would be imported from now, which may be another environment."""
        spec = None if "." in name else PathFinder.find_spec(name, self._path)
        if not spec or not spec.origin:
            return None
        return os.path.dirname(spec.origin) if spec.submodule_search_locations else spec.origin


def syntax_state(path: str) -> str:
    return digest(ast.dump(ast.parse(Path(path).read_bytes())))


def _library_state(place: str) -> str:
    statuses = ((file, os.stat(file)) for file in _files(place, {"tests", "include"}.__contains__))
    return digest(*((file[len(place) :], s.st_size, s.st_mtime_ns) for file, s in statuses))


def _is_in(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def _is_ours(folder: str, name: str) -> bool:
    """Tell whether an entry of a folder was made by Python or by a build, and not by the user."""
    if name in _OF_A_BUILD:
        return os.path.isdir(os.path.join(folder, ".snakemake"))
    return name == "__pycache__"


def _files(top: str, is_skipped: Callable[[str], bool] = lambda name: False) -> Iterator[str]:
    """Yield the files under a folder, in order, but not those of a store or an environment."""
    if os.path.isfile(top):
        yield top
    entered = set()  # A link may lead back up.
    for folder, folders, files in os.walk(top, followlinks=True):
        is_apart = folder != top and {"pyvenv.cfg", STORE_MARK} & set(files)
        if is_apart or (real := os.path.realpath(folder)) in entered:
            folders.clear()
            continue
        entered.add(real)
        folders[:] = sorted(f for f in folders if not (is_skipped(f) or _is_ours(folder, f)))
        yield from filter(os.path.exists, (os.path.join(folder, file) for file in sorted(files)))
