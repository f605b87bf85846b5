"""What every stage starts from: its request, and the places of a study's files."""

import hashlib
import json
import os
import pickle
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from twinsim import watch
from twinsim.config import Point
from twinsim.engine.store import DiskStore
from twinsim.files import replacing, sha256, write_text
from twinsim.results.schema import About, Results

if TYPE_CHECKING:
    import pandas as pd

    from twinsim.simulation import Simulation
    from twinsim.study.binding import Source, Twins


class Job:
    def __init__(self, request: dict[str, Any], results: Path) -> None:
        self.request, self.results = request, results
        self.files: watch.Stamps = {}
        self.cores = int(os.environ.get("TWINSIM_CORES", 1))
        watch.start(results / ".work")
        for path in request.get("inputs", ()):
            watch.note(path)

    @cached_property
    def study(self) -> "StudyFiles":
        return StudyFiles(self, self.request["study"])

    @cached_property
    def source(self) -> "Source":
        from twinsim.study.binding import REMEMBERED, Source

        source = Source.from_request(self.request, str(self.results.parent))
        return replace(source, memos={role: self._store(role, uses_r=True) for role in REMEMBERED})

    def twins(self) -> "Twins":
        from twinsim.study.binding import Twins

        return Twins(self.source)

    def simulation(self, twins: "Twins") -> "Simulation":
        from twinsim.simulation import Simulation

        return Simulation(twins, self.store, self.cores)

    def store(self, twins: "Twins", language: str) -> DiskStore:
        design = twins.design(language)
        functions = [*design.roles.values(), *(variant.function for variant in design.variants)]
        return self._store(
            language,
            [function.place for function in functions],
            [(variant.method, variant.tuning, variant.only) for variant in design.variants],
            design.reference,
            design.config.alpha,
            design.config.tested_value,
            uses_r=any(function.language == "r" for function in functions),
        )

    def _store(self, name: str, *more: Any, uses_r: bool) -> DiskStore:
        """Its key has all that entries depend on, but for the files that their code reads."""
        request = self.request
        key = [
            [request[name] for name in ("software", "seed", "study", "base", "inputs")],
            [request["config"].get(name) for name in ("python", "r", "params")],
            [self.read(self.results / ".work" / ".r" / r) for r in request["r"]] if uses_r else [],
            more,
        ]
        digest = hashlib.sha256(json.dumps(key).encode()).hexdigest()
        return DiskStore(self.study.work / "store" / name, digest)

    def prune_store(self, points: list[Point]) -> None:
        for folder in (self.study.work / "store").glob("*/"):
            DiskStore(folder, "").prune(points)

    def depends_on(self, *paths: Path) -> None:
        """The job runs again if one of these files is lost or changed."""
        self.files |= {str(path): watch.stamp(str(path)) for path in paths}

    def read(self, path: Path) -> Any:
        """A value that an earlier stage kept."""
        self.depends_on(path)
        return pickle.loads(path.read_bytes())

    def keep(self, path: Path, value: Any) -> None:
        """Hand a value on to later stages."""
        with replacing(path) as scratch:
            scratch.write_bytes(pickle.dumps(value))
        self.depends_on(path)

    def own(self, ledger: Path, paths: list[Path]) -> None:
        """Record the files just written, and delete those of last time that are left unchanged."""
        try:
            before = json.loads(ledger.read_bytes())
        except (OSError, ValueError):
            before = {}
        now = {str(path.relative_to(self.results)): sha256(path) for path in paths}
        for name in before.keys() - now.keys():
            if (old := self.results / name).is_file() and sha256(old) == before[name]:
                old.unlink()
        write_text(ledger, json.dumps(now))
        self.depends_on(*paths)


class StudyFiles:
    def __init__(self, job: Job, name: str) -> None:
        self._job = job
        self.folder = job.results / name
        self.work = job.results / ".work" / name
        self.replicates = self.folder / "replicates" / "replicates.parquet"

    def read(self, name: str) -> Any:
        return self._job.read(self.work / name)

    def keep(self, name: str, value: Any) -> None:
        self._job.keep(self.work / name, value)

    def results(self) -> Results:
        about: About = self.read("about")

        def table(which: str) -> "pd.DataFrame":
            from twinsim.results.frames import from_parquet, from_rows

            if which == "replicates":
                return from_parquet(self.replicates)
            if which == "routines":
                return self.read("routines") if about.routines else from_rows(which, about, [])
            return from_rows(which, about, self.read(which))

        return Results(about, table)
