"""The forms that the R side can take, and making each ready to be called."""

import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from twinsim.errors import CodeError, InputError
from twinsim.files import read_code, read_text
from twinsim.ports.arguments.data import as_data
from twinsim.ports.limits import TOO_SLOW
from twinsim.ports.original.interface import Branch, Profile
from twinsim.r.codec import NamedArray
from twinsim.r.session import RSession, RTimeout

_IN_PACKAGE = re.compile(r"([A-Za-z][A-Za-z0-9.]*):::?([^:]+)")
EXPRESSION, SCRIPT = ".expression", ".script"  # R's names for the functions made of these
MARK = "twinsim_recording"  # the key by which a recording is known
_ENDS = 2000  # bytes at either end of a file, where that key is


def is_recording(path: Path | str | None) -> bool:
    if not path or not os.path.isfile(path) or Path(path).suffix.lower() == ".r":
        return False
    with open(path, "rb") as file:
        start = file.read(_ENDS)
        file.seek(max(os.path.getsize(path) - _ENDS, 0))  # Sorting the keys moves it there.
        return f'"{MARK}"'.encode() in start + file.read()


@dataclass(frozen=True)
class RSource:
    """A file or a package's folder, an installed package, or neither; and what to run there."""

    path: Path | None = None
    package: str = ""
    function: str = ""
    expression: str = ""
    variables: tuple[str, ...] = ()

    @classmethod
    def named(
        cls, given: Path | str | None, expression: str, variables: Iterable[str]
    ) -> "RSource":
        """From `file.R`, `folder`, either of them with `::function`, or `package::function`."""
        text, variables = str(given or ""), tuple(variables)
        start, _, function = text.replace(":::", "::").rpartition("::")
        if not text or Path(text).exists():
            return cls(Path(text) if text else None, "", "", expression, variables)
        if start and (Path(start).is_file() or (Path(start) / "DESCRIPTION").is_file()):
            return cls(Path(start), "", function, expression, variables)
        if (found := _IN_PACKAGE.fullmatch(text)) and not start.endswith((".R", ".r")):
            return cls(None, found[1], found[2], expression, variables)
        raise InputError(f"{start or text}: no such file.")

    def packages(self) -> set[str]:
        """Those that it names, and that must be installed."""
        named = set(re.findall(r"([A-Za-z][A-Za-z0-9.]*)::", self.expression))
        if self.path and self.path.is_dir():
            if not (self.path / "DESCRIPTION").is_file():
                raise InputError(f"{self.path} is a folder, but not a package: no DESCRIPTION.")
            text = read_text(self.path / "DESCRIPTION")
            fields = re.findall(r"^(?:Depends|Imports):(.*(?:\n[ \t].*)*)", text, re.M)
            named |= set(re.findall(r"[A-Za-z][\w.]*", re.sub(r"\(.*?\)", "", ",".join(fields))))
        return (named | {self.package}) - {"", "R"}


@dataclass(frozen=True)
class RObject:
    """An argument that R computed from `code`. Python gets `value`, and R the object itself."""

    code: str
    value: Any
    serialized: bytes
    is_resizable: bool  # False for a time series, say, whose attributes fit its length alone.


@contextmanager
def in_r(what: str) -> Iterator[None]:
    try:
        yield
    except CodeError as error:
        advice = f"\n{TOO_SLOW}" if isinstance(error, RTimeout) else ""
        if "there is no package called" in str(error):
            advice = "\nHave it installed with --r-package NAME, or `r_packages` in a config."
        raise type(error)(f"{what} failed in R:\n{error}{advice}") from None


@contextmanager
def watching_samplers(session: RSession, seed: int, folder: Path) -> Iterator[None]:
    """R's draws can be recorded meanwhile. `folder` is where its code looks for data files."""
    session.call("begin_check", seed, folder)
    try:
        yield
    finally:
        if session.running:
            session.call("end_check")


class Loaded(Protocol):
    """An R function that is ready to be called in a session."""

    session: RSession
    name: str
    where: str  # how messages name it
    formals: Mapping[str, bool]
    profile: Profile
    objects: dict[str, RObject]  # by the name of the argument
    time_limit: float | None

    def call(self, name: str, *args: Any, timeout: float | None = None) -> Any:
        """Call a function of the bridge that takes the file's path first."""


def as_branches(rows: Iterable[Mapping[str, Any]]) -> tuple[Branch, ...]:
    """Return the branches that rsrc/bridge/branches.R has marked."""
    return tuple(Branch(x["text"], int(x["within"]), x["file"], int(x["line"])) for x in rows)


class LoadedSource:
    """A source in a session, with the samplers wrapped and the branches marked, until `close`.

    `choose` picks the function from those that the source defines. `arguments` names those of an
    expression.
    """

    def __init__(
        self,
        session: RSession,
        source: RSource,
        choose: Callable[[Mapping[str, Any]], str],
        arguments: Iterable[str],
        seed: int,
        time_limit: float | None,
    ) -> None:
        self.session, self.source, self.time_limit = session, source, time_limit
        self._choose, self._arguments, self._seed = choose, list(arguments), seed
        self._stack = ExitStack()
        self.objects: dict[str, RObject] = {}  # by the name of the argument
        self.stand_in: Path | None = None  # An empty file to load, if the source is not one.
        try:
            self._load()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._stack.close()

    def call(self, name: str, *args: Any, timeout: float | None = None) -> Any:
        """A function of the bridge that takes the file's path first."""
        if not self.session.running:  # R crashed or was stopped, on an earlier call.
            self.close()
            self._load()
        return self.session.call(name, self._path, *args, timeout=timeout or self.time_limit)

    def evaluate(self, name: str, code: str) -> Any:
        """Compute the argument `name` in R, keep the object, and return its value for Python."""
        with in_r(f"The value of `{name}`, {code},"):
            found = self.call("value_of_code", code)
        value = found["value"]
        if isinstance(value, str) and value == "<R function>":
            raise InputError(f"`{name}` is a function. Give it with --r-arg and --py-arg.")
        value = as_data(np.asarray(value) if isinstance(value, NamedArray) else value)
        self.objects[name] = RObject(code, value, found["bytes"], found["resizable"])
        return value

    def _load(self) -> None:
        source, session = self.source, self.session
        file = source.path if source.path and source.path.is_file() else None
        folder = file.resolve().parent if file else Path.cwd()
        self._stack.enter_context(watching_samplers(session, self._seed, folder))
        if not file or source.variables:
            scratch = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))
            file = self.stand_in = scratch.resolve() / "empty.R"
            file.touch()
        self._path = str(file.resolve())
        home = source.path.resolve().name if source.path else source.package or "the expression"
        with in_r(f"Loading {home}"):
            defined = self._stack.enter_context(session.loaded(file, self.time_limit))
            self.name, formals = self._define(defined)
        self.formals: Mapping[str, bool] = formals or {}
        shown = {EXPRESSION: source.expression, SCRIPT: home}.get(self.name, self.name)
        self.where = f"`{shown}`" if self.name in (EXPRESSION, SCRIPT) else f"`{shown}` in {home}"
        defaults = self.call("constant_defaults", self.name) or {}
        words = frozenset(self.call("words_of", self.name))
        branches = as_branches(
            session.call("mark_branches", "body" in words and not source.package)
        )
        self.profile = Profile(shown, defaults, words, branches)

    def _define(self, defined: Mapping[str, Any]) -> tuple[str, Mapping[str, bool]]:
        source = self.source
        if source.path and source.path.is_dir():
            defined = self.call("use_package_source", source.path)
        if source.path and source.variables:
            script = source.path, read_code(source.path), list(source.variables)
            return SCRIPT, self.call("use_whole_script", SCRIPT, *script)
        if source.expression:
            given = source.expression, self._arguments
            return EXPRESSION, self.call("use_expression", EXPRESSION, *given)
        if source.package:
            formals = self.call("use_package_function", source.package, source.function)
            return source.function, formals
        name = self._choose(defined)
        return name, defined[name]
