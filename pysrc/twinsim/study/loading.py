"""Importing a user's Python file, and the modules beside it, always from today's source."""

import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import TYPE_CHECKING

import cloudpickle

from twinsim.cache import hooks
from twinsim.errors import InputError, blamed_on
from twinsim.owners import is_users
from twinsim.study.definition import Study

if TYPE_CHECKING:
    from twinsim.engine.functions import Stream


class _SourceOnly(SourceFileLoader):
    """Python trusts cached bytecode after an edit that keeps the file's size and second."""

    def get_code(self, fullname: str) -> CodeType:
        hooks.tell("file", self.path)
        return self.source_to_code(self.get_data(self.path), self.path)

    def exec_module(self, module: ModuleType) -> None:
        """What a file draws at its top level is the same in every process and every run."""
        if _siblings.stream is None:
            return super().exec_module(module)
        from twinsim.engine.functions import seeded

        with seeded(_siblings.stream.seed(0).child(Path(self.path).stem)):
            super().exec_module(module)


class _Siblings:
    """Finds modules beside the user's file first, but lets none hide the standard library."""

    def __init__(self) -> None:
        self.folder = ""
        self.stream: Stream | None = None
        self.found: set[str] = set()

    def move_to(self, folder: Path, stream: "Stream | None") -> None:
        # Another folder may have modules of the same names, and this one may have been edited.
        for name in self.found:
            sys.modules.pop(name, None)
        self.found.clear()
        if self in sys.meta_path:
            sys.meta_path.remove(self)
            sys.path[:] = [entry for entry in sys.path if entry is not self.folder]
        self.folder, self.stream = str(folder), stream
        sys.meta_path.insert(0, self)
        sys.path.append(self.folder)  # for folders without an __init__.py
        importlib.invalidate_caches()

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package = name.partition(".")[0]
        if package == "twinsim" or package in sys.stdlib_module_names:
            return None
        spec = PathFinder.find_spec(name, path or [self.folder, *sys.path])
        if spec and spec.origin and spec.origin.endswith(".py") and is_users(spec.origin):
            spec.loader = _SourceOnly(name, spec.origin)
            self.found.add(name)
        return spec if spec and spec.origin else None


_siblings = _Siblings()


def load_module(path: Path, stream: "Stream | None" = None) -> ModuleType:
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    path = path.resolve()
    _siblings.move_to(path.parent, stream)
    name = _importable_name(path)
    _siblings.found.add(name)
    spec = importlib.util.spec_from_file_location(name, path, loader=_SourceOnly(name, str(path)))
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    with blamed_on(f"Loading {path.name}"):
        # As for a script's own functions, so that a process pool need not run the file again.
        cloudpickle.register_pickle_by_value(module)
        spec.loader.exec_module(module)
    return module


def _importable_name(path: Path) -> str:
    """The file's own name, by which other processes find it, unless a library has that."""
    name = path.stem
    if name.isidentifier() and name not in sys.modules and name not in sys.stdlib_module_names:
        found = PathFinder.find_spec(name)
        if found and found.origin == str(path):
            return name
    return "twinsim_user_" + name.replace(".", "_")


def load_study(path: Path, stream: "Stream | None" = None) -> tuple[Study, ModuleType]:
    module = load_module(path, stream)
    studies = {id(value): value for value in vars(module).values() if isinstance(value, Study)}
    if len(studies) > 1:
        raise InputError(
            f"{path.name} defines {len(studies)} studies. Give each a file of its own."
        )
    study = next(iter(studies.values()), Study())  # a file of routines needs none
    study.aim = study.aim or module.__doc__ or ""
    return study, module
