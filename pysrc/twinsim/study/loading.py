"""Importing a user's Python file, and the modules beside it, always from today's source."""

import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from twinsim import watch
from twinsim.errors import InputError, blamed_on
from twinsim.study.definition import Study


class _SourceOnly(SourceFileLoader):
    """Python trusts cached bytecode after an edit that keeps the file's size and second."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class _Siblings:
    """Finds modules beside the user's file first, but lets none hide the standard library."""

    def __init__(self) -> None:
        self.folder = ""
        self.found: set[str] = set()

    def move_to(self, folder: Path) -> None:
        # Another folder may have modules of the same names, and this one may have been edited.
        for name in self.found:
            sys.modules.pop(name, None)
        self.found.clear()
        if self in sys.meta_path:
            sys.meta_path.remove(self)
            sys.path[:] = [entry for entry in sys.path if entry is not self.folder]
        self.folder = str(folder)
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
        if spec and spec.origin and spec.origin.endswith(".py") and watch.is_users(spec.origin):
            spec.loader = _SourceOnly(name, spec.origin)
            self.found.add(name)
        return spec if spec and spec.origin else None


_siblings = _Siblings()


def load_module(path: Path) -> ModuleType:
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    watch.note(path)  # if it is a link, it may come to lead elsewhere
    path = path.resolve()
    _siblings.move_to(path.parent)
    name = f"twinsim_user_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path, loader=_SourceOnly(name, str(path)))
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    with blamed_on(f"Loading {path.name}"), watch.watching():
        watch.note(path)
        spec.loader.exec_module(module)
    return module


def load_study(path: Path) -> tuple[Study, ModuleType]:
    module = load_module(path)
    studies = {id(value): value for value in vars(module).values() if isinstance(value, Study)}
    if len(studies) > 1:
        raise InputError(
            f"{path.name} defines {len(studies)} studies. Give each a file of its own."
        )
    study = next(iter(studies.values()), Study())  # a file of routines needs none
    study.aim = study.aim or module.__doc__ or ""
    return study, module
