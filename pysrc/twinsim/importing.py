"""Importing a user's Python file, and the modules beside it, always from today's source."""

import importlib.util
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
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


@dataclass
class _Folder:
    """The folder of a file that was loaded, and what has been imported since."""

    path: str
    around: Around
    loaded: list[Loaded] = field(default_factory=list)


class _SourceOnly(SourceFileLoader):
    """Python would trust cached bytecode after an edit that keeps the file's size and second."""

    def exec_module(self, module: ModuleType) -> None:
        folder = importer.folder or _Folder("", nullcontext)
        with folder.around(self.path):
            source = self.get_data(self.path)
            exec(compile(source, self.path, "exec", dont_inherit=True), vars(module))
        folder.loaded.append(Loaded(self.path, source, module))


class _Importer:
    """Finds modules beside the user's file first, but lets none hide the standard library."""

    def __init__(self) -> None:
        self.folder: _Folder | None = None
        self.found: set[str] = set()  # the names of the modules that it has put in `sys.modules`

    @property
    def loaded(self) -> list[Loaded]:
        """Return the files that have run since the latest `load_module` began."""
        return self.folder.loaded if self.folder else []

    def serve(self, folder: _Folder | None) -> None:
        """Take part in imports for this folder from now on. With None, take no part."""
        if self.folder:
            sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self]
            sys.path[:] = [entry for entry in sys.path if entry is not self.folder.path]
        self.folder = folder
        if folder:
            sys.meta_path.insert(0, self)
            sys.path.append(folder.path)  # for folders without an __init__.py
            importlib.invalidate_caches()

    def take_modules(self, is_wanted: Callable[[str], bool]) -> dict[str, ModuleType]:
        """Remove from `sys.modules`, and return, those it has found whose file `is_wanted`."""
        present = self.found & sys.modules.keys()
        names = {name for name in present if is_wanted(_file_of(sys.modules[name]))}
        # A package without an __init__.py would go on holding its modules as attributes.
        packages = {name[:i] for name in names for i, sign in enumerate(name) if sign == "."}
        names |= {name for name in packages & sys.modules.keys() if not _file_of(sys.modules[name])}
        self.found = present - names
        return {name: sys.modules.pop(name) for name in names}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package = name.partition(".")[0]
        if not self.folder or package == "twinsim" or package in sys.stdlib_module_names:
            return None
        spec = PathFinder.find_spec(name, path or [self.folder.path, *sys.path])
        if spec and spec.origin and spec.origin.endswith(".py") and is_users(spec.origin):
            spec.loader = _SourceOnly(name, spec.origin)
            self.found.add(name)
        return spec if spec and spec.origin else None


importer = _Importer()


def _file_of(module: Any) -> str:
    return getattr(module, "__dict__", {}).get("__file__") or ""


class ImportScope:
    """Keeps what `load_module` does to Python's imports from the program that called twinsim.

    After a block of `active`, the loaded file's folder, its modules and what it added to `sys.path`
    are out of sight. They come back for the next block. Libraries stay imported.
    """

    def __init__(self) -> None:
        self._folder: _Folder | None = None
        self._added_paths: list[str] = []
        self._modules: dict[str, ModuleType] = {}
        self._by_value: set[str] = set()  # those modules that cloudpickle is to send whole

    @contextmanager
    def active(self) -> Iterator[None]:
        callers_folder = importer.folder
        importer.serve(None)
        callers_path = list(sys.path)
        callers_by_value = cloudpickle.list_registry_pickle_by_value()
        hidden = {name: sys.modules[name] for name in self._modules.keys() & sys.modules.keys()}
        try:
            self._bring_back()
            yield
        finally:
            self._put_away(callers_path, callers_by_value)
            sys.modules.update(hidden)
            importer.serve(callers_folder)

    def _bring_back(self) -> None:
        sys.path[:0] = self._added_paths
        sys.modules.update(self._modules)
        importer.found |= self._modules.keys()
        for name in self._by_value & self._modules.keys():
            cloudpickle.register_pickle_by_value(self._modules[name])
        importer.serve(self._folder)

    def _put_away(self, callers_path: list[str], callers_by_value: set[str]) -> None:
        self._folder = importer.folder
        importer.serve(None)
        if not self._folder:
            return  # No file was loaded.
        # A library may add a folder of its own as it is imported, and go on needing it.
        added = [entry for entry in sys.path if entry not in callers_path]
        self._added_paths = [entry for entry in added if is_users(os.path.join(entry, ""))]
        sys.path[:] = callers_path + [entry for entry in added if entry not in self._added_paths]
        own = [self._folder.path, *self._added_paths]
        starts = tuple(os.path.join(os.path.abspath(folder), "") for folder in own)
        self._modules = importer.take_modules(lambda file: os.path.abspath(file).startswith(starts))
        self._by_value = cloudpickle.list_registry_pickle_by_value() - callers_by_value
        for name in self._by_value:
            cloudpickle.unregister_pickle_by_value(ModuleType(name))


def load_module(path: Path, around: Around = nullcontext) -> ModuleType:
    """Run a file as a module. It, and each file of the user's that it imports, runs `around`."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    path = path.resolve()
    # Another folder may have modules of the same names, and this one may have been edited.
    importer.take_modules(lambda file: True)
    importer.serve(_Folder(str(path.parent), around))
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
        file = _file_of(module)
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
