"""Harvesting a package, from its examples and tests to a folder of recordings."""

import os
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from twinsim.errors import InputError
from twinsim.ports.harvest.collecting import Collector
from twinsim.ports.harvest.package import Package, Script, frameworks_in, scripts_of
from twinsim.ports.harvest.recording import MOST_CALLS, ExportRecorder, Recorded, Settings
from twinsim.ports.harvest.replaying import MarkedPackage
from twinsim.ports.lists import writing
from twinsim.ports.lists.exports import INDEX, Export, PackageIndex
from twinsim.ports.original.r_sources import is_recording
from twinsim.ports.record.freshness import describe_sources
from twinsim.ports.record.recorder import versions_of
from twinsim.ports.request import TIME_LIMIT
from twinsim.processes import all_cores
from twinsim.processes.pool import forked_map
from twinsim.r.session import RSession

_WORTH_COMPILING = 20.0  # seconds that the harvested calls took
_WORTH_MORE_CORES = 0.5  # the same

OnStep = Callable[[str], object]


@dataclass(frozen=True)
class HarvestRequest:
    """The arguments and options of `twinsim harvest`."""

    package: str
    python: str
    output: Path
    explore: bool = False
    examples: Sequence[Path] = ()
    max_calls: int = MOST_CALLS
    seed: int = 1
    time_limit: float = TIME_LIMIT
    r_packages: Sequence[str] = ()
    r_python: str | None = None

    def __post_init__(self) -> None:
        if self.max_calls < 1 or not 0 < self.time_limit < 1e8:
            raise InputError("--max-calls and --time-limit must be above 0.")
        for file in self.examples:
            if not file.is_file():
                raise InputError(f"--examples {file}: no such file.")
        if self.output.exists() and not self.output.is_dir():
            raise InputError(f"--output {self.output}: that is a file. Name a folder.")


@dataclass(frozen=True)
class Harvest:
    """What a harvest found and wrote."""

    package: Package
    version: str
    scripts: Counter[str]  # how many files of each kind were run
    problems: dict[str, str]  # by the script
    exports: list[Recorded]
    listing: Path


def harvest(request: HarvestRequest, on_step: OnStep = lambda _: None) -> Harvest:
    """Run a package's examples and tests, and write a recording of each export, and their list."""
    package = Package.named(request.package, request.r_packages, request.r_python)
    listing = request.output / writing.LIST
    port = writing.port_from(request.python, request.output)
    earlier = _earlier_recordings(request.output, package)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="twinsim-harvest-")))
        # The second R starts while the first one runs the examples.
        first, second = (stack.enter_context(RSession(package.spec)).start() for _ in range(2))
        top = package.folder or Path(first.call("installed_folder", package.name))
        if lacking := set(frameworks_in(top)) - set(package.spec.names):
            first.close()
            first = stack.enter_context(RSession(package.with_packages([*lacking]).spec))
        collector = Collector(package, first, scratch)
        if not collector.exports:
            raise InputError(f"{package.name} exports no function.")
        scripts = scripts_of(package, first, top, scratch)
        scripts += [Script(file.resolve(), file.name, "examples") for file in request.examples]
        collector.run(scripts, request.time_limit, on_step)
        first.close()
        files = _file_names(collector.exports, request.output)
        seconds = sum(
            call.seconds for x in collector.calls.values() for call in x.distinct.values()
        )
        compiles = request.explore or seconds > _WORTH_COMPILING
        cores = all_cores() if request.explore or seconds > _WORTH_MORE_CORES else 1
        marked = MarkedPackage(
            package, second, collector.exports, scratch, request.seed, request.time_limit, compiles
        )
        on_step("Recording")
        recorded = _record_all(marked, collector, files, request, cores)
        version = second.versions()[package.name].partition("+")[0]
    exports = {x.name: _indexed(x, files[x.name]) for x in recorded}
    PackageIndex(package.name, version, marked.branches, exports).write(request.output / INDEX)
    written = [export.recording for export in exports.values() if export.recording]
    gone = earlier - set(written)
    writing.write_harvested(
        listing,
        package.name,
        port,
        [x for x in written if x not in earlier or not listing.exists()],
        gone,
    )
    for name in gone:
        if is_recording(request.output / name):
            (request.output / name).unlink()
    kinds = Counter(script.kind for script in scripts)
    return Harvest(package, version, kinds, collector.problems, recorded, listing)


def _earlier_recordings(folder: Path, package: Package) -> set[str]:
    """Return those of the last harvest into this folder. Stop if it holds another's files."""
    if not (folder / INDEX).exists():
        if (folder / writing.LIST).exists() and not writing.is_harvested(folder / writing.LIST):
            raise InputError(f"{folder / writing.LIST} is not a harvest's. Name another --output.")
        return set()
    index = PackageIndex.read(folder / INDEX)
    if index.name != package.name:
        raise InputError(f"{folder} holds the harvest of {index.name}. Name another --output.")
    return {Path(x.recording).name for x in index.exports.values() if x.recording}


def _file_names(exports: list[str], folder: Path) -> dict[str, str]:
    """Return a name for each recording that suits any file system, and takes no other file's."""
    taken, names = {INDEX}, {}
    for export in exports:
        stem = re.sub(r"[^A-Za-z0-9._-]|^[.-]", "_", export)
        name, number = f"{stem}.json", 1
        while name.lower() in taken or (
            (folder / name).exists() and not is_recording(folder / name)
        ):
            number += 1
            name = f"{stem}-{number}.json"
        names[export] = name
        taken.add(name.lower())
    return names


def _record_all(
    marked: MarkedPackage,
    collector: Collector,
    files: dict[str, str],
    request: HarvestRequest,
    cores: int,
) -> list[Recorded]:
    marked.get_ready()
    package, ours = marked.package, os.getpid()
    request.output.mkdir(parents=True, exist_ok=True)
    folders = [package.folder / "R"] if package.folder else []
    about = describe_sources(request.output / INDEX, package.source_files(), folders, ())
    about |= {"versions": versions_of(marked.session), "variables": [], "options": {}}
    settings = Settings(request.explore, request.max_calls, about)

    @cache
    def in_process(process: int) -> MarkedPackage:
        return marked if process == ours else replace(marked, session=RSession(package.spec))

    def record(name: str) -> Recorded:
        export = in_process(os.getpid()).export(name)
        recorder = ExportRecorder(export, collector.calls[name], settings)
        return recorder.record(request.output / files[name])

    return forked_map(record, collector.exports, cores)


def _indexed(recorded: Recorded, file: str) -> Export:
    return Export(
        file if recorded.kept else "",
        recorded.kept,
        dict(recorded.left_out),
        recorded.functions,
        sorted(recorded.reached),
    )
