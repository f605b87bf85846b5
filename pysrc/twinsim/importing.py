"""Importing a user's Python file, and the modules beside it, always from today's source."""

import importlib.util
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import cloudpickle

from twinsim.errors import InputError, blamed_on
from twinsim.owners import is_users

Around = Callable[[str], AbstractContextManager[Any]]  # is given the path of a file that will run


class Loaded(NamedTuple):
    """A file of the user's, as it was when it ran."""

    path: str
    source: bytes
    module: ModuleType


class _SourceOnly(SourceFileLoader):
    """Python would trust cached bytecode after an edit that keeps the file's size and second."""

    def exec_module(self, module: ModuleType) -> None:
        with importer.around(self.path):
            source = self.get_data(self.path)
            exec(compile(source, self.path, "exec", dont_inherit=True), vars(module))
        importer.loaded.append(Loaded(self.path, source, module))


class _Importer:
    """Finds modules beside the user's file first, but lets none hide the standard library."""

    def __init__(self) -> None:
        self.folder = ""
        self.around: Around = nullcontext
        self.found: set[str] = set()
        self.loaded: list[Loaded] = []  # since it moved to this folder

    def move_to(self, folder: Path, around: Around) -> None:
        # Another folder may have modules of the same names, and this one may have been edited.
        for name in self.found:
            sys.modules.pop(name, None)
        if self in sys.meta_path:
            sys.meta_path.remove(self)
            sys.path[:] = [entry for entry in sys.path if entry is not self.folder]
        self.folder, self.around, self.found, self.loaded = str(folder), around, set(), []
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


importer = _Importer()


def load_module(path: Path, around: Around = nullcontext) -> ModuleType:
    """Run a file as a module. It, and each file of the user's that it imports, runs `around`."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    path = path.resolve()
    importer.move_to(path.parent, around)
    with _without_callers_modules(path.parent):
        name = _importable_name(path)
        importer.found.add(name)
        loader = _SourceOnly(name, str(path))
        spec = importlib.util.spec_from_file_location(name, path, loader=loader)
        assert spec
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        with blamed_on(f"Loading {path.name}"):
            # As for a script's own functions, so that a process pool need not run the file again.
            cloudpickle.register_pickle_by_value(module)
            loader.exec_module(module)
    return module


@contextmanager
def _without_callers_modules(folder: Path) -> Iterator[None]:
    """A notebook may hold an older state of a module beside the file, which must not serve."""
    callers = {}
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__") or ""
        is_beside = file.startswith(os.path.join(folder, "")) and file.endswith(".py")
        is_ours = name.partition(".")[0] == "twinsim"
        if is_beside and is_users(file) and module.__name__ != "__main__" and not is_ours:
            callers[name] = sys.modules.pop(name)
    try:
        yield
    finally:
        sys.modules.update(callers)
        importer.found -= callers.keys()


def _importable_name(path: Path) -> str:
    """Return the file's own name, by which other processes find it, unless a library has that."""
    name = path.stem
    if name.isidentifier() and name not in sys.modules and name not in sys.stdlib_module_names:
        found = PathFinder.find_spec(name)
        if found and found.origin == str(path):
            return name
    return "twinsim_user_" + name.replace(".", "_")
