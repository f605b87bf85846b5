"""What all jobs share: their study, their files, and the record of what they have read."""

import os
import pickle
from argparse import Namespace
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from twinsim.cache.inputs import Surroundings
from twinsim.cache.store import mark_as_store
from twinsim.cache.watch import EditedError, Watch
from twinsim.files import before_replacing, replacing
from twinsim.processes import all_cores
from twinsim.processes.pickling import dumps
from twinsim.results.collecting import Summarized
from twinsim.results.rows import Row
from twinsim.results.schema import About, Results
from twinsim.results.write import write_csv
from twinsim.solving.rounds import Solved
from twinsim.workflow import stages
from twinsim.workflow.opened import OpenStudy
from twinsim.workflow.publishing import Publisher
from twinsim.workflow.snakemake.build import Build
from twinsim.workflow.snakemake.depfile import Depfile

T = TypeVar("T")
_JOBS_WITH_RECORDS = ("simulate", "summarize")


@dataclass
class Simulated:
    build: str  # The replicates are in the store, and this tells later jobs that they may be new.
    solved: Solved


@dataclass
class Made:
    """What a job hands on to later ones, in its output `made`."""

    value: Any
    sources: set[str]  # the user's files that it rests on
    # For this job and each before it, the state in which it used the files that must not change.
    fixed: dict[Path, dict[str, str]]
    checked: dict[str, str]  # the id of each stored record that it has checked or computed
    assumed: set[str]  # the edits that the user has said were harmless


class Job:
    def __init__(self, options: Namespace) -> None:
        """Take the options of the job's command line."""
        self.options = options
        self.build = Build.read(Path(options.build).read_text(encoding="utf-8"))
        self.outputs = {
            name: Path(path).absolute() for name, path in options.files["output"].items()
        }
        self.results_folder = self.build.folder / self.build.results
        self.publisher = Publisher(self.results_folder)
        # These three gather what the inputs that have been read so far rest on.
        self.sources: set[str] = set()
        self.assumed: set[str] = set()
        self._fixed: dict[Path, dict[str, str]] = {}

    @cached_property
    def study(self) -> OpenStudy:
        # To force the summary is not to force the replicates that it reads.
        is_summary = self.options.name == "summarize"
        outputs = () if is_summary else self.options.files["output"].values()
        cores = self.options.threads
        may_borrow = self.build.overlaps and cores == all_cores() // 2
        borrowed = all_cores() - cores if may_borrow else 0
        source = self.build.source(self.options.study, outputs)
        return OpenStudy(source, cores, borrowed, simulates=self.options.language)

    @cached_property
    def watch(self) -> Watch:
        if self.options.study:
            return self.study.watch
        return Watch(Surroundings(self.build.config.base))

    def carry_out(self, run: Callable[["Job"], Any]) -> None:
        """Call a job module's `run`, and save its value and the list of what it has read."""
        work_folder = self.results_folder / ".work"
        for path in self.outputs.values():
            if not path.is_relative_to(work_folder):
                self.publisher.set_aside_if_edited(path)
        before_replacing.append(self.publisher.before_replacing)
        mark_as_store(work_folder)
        os.chdir(self.build.config.base)
        with self.study if self.options.study else nullcontext():
            value = run(self)
        self.check_unchanged()
        self._save_made(value)
        self._save_depfile()

    def _save_made(self, value: Any) -> None:
        path = self.outputs["made"]
        path_of = self.watch.surroundings.path
        sources = {*self.watch.sources(), *self.sources}
        fixed_here = {path_of(name): state for name, state in self.watch.fixed().items()}
        has_records = self.options.name in _JOBS_WITH_RECORDS
        made = Made(
            value=value,
            sources=sources,
            fixed=self._fixed | {path: fixed_here},
            checked=self.study.source.store.checked if has_records else {},
            assumed=self.study.assumed if self.options.study else set(),
        )
        with replacing(path) as scratch:
            scratch.write_bytes(dumps(made))

    def _save_depfile(self) -> None:
        made = self.outputs["made"]
        # Its outputs count too, so that a lost, damaged or edited one is made again.
        written = [path for path in (made, *self.publisher.written) if path.suffix != ".parquet"]
        self.watch.note_installed()
        inputs = self.watch.inputs_of_stage() | self.watch.surroundings.now(written)
        options = self.options
        Depfile(options.state, options.settings, options.files["listed"], inputs).save(made)

    def check_unchanged(self) -> None:
        """Stop unless this job and those before it have all used the files as they are now."""
        surroundings = self.watch.surroundings
        paths = {path for fixed in self._fixed.values() for path in fixed}
        now = {path: surroundings.present_state(surroundings.name("file", path)) for path in paths}
        edited = []
        for made, fixed in self._fixed.items():
            if changed := [path for path in fixed if fixed[path] != now[path]]:
                made.unlink(missing_ok=True)  # The next run makes it again, even after `--touch`.
                edited += changed
        if edited:
            raise EditedError(surroundings.name("file", edited[0]))
        self.watch.check_unchanged()

    def input_paths(self, name: str) -> list[Path]:
        """Return the files of one of the rule's inputs, or none if it lacks that input."""
        given = self.options.files["input"].get(name, [])
        paths = [given] if isinstance(given, str) else given
        return [self.build.folder / path for path in paths]

    def read(self, name: str, kind: type[T], which: str = "") -> T | None:
        """Return what an earlier job has made, or None if the rule lacks that input.

        Where an input has a file for each study or R environment, `which` names the one to read.
        """
        for path in self.input_paths(name):
            if not which or which in (path.parent.name, path.name):
                return self._load(path, kind)
        return None

    def read_all(self, name: str, kind: type[T]) -> list[T]:
        return [self._load(path, kind) for path in self.input_paths(name)]

    def _load(self, path: Path, kind: type[T]) -> T:
        made: Made = pickle.loads(path.read_bytes())
        assert isinstance(made.value, kind)
        self.sources |= made.sources
        self.assumed |= made.assumed
        self._fixed |= made.fixed
        if self.options.study:
            self.study.source.store.checked.update(made.checked)
        return made.value

    def solved_study(self) -> OpenStudy:
        """Return the study, in the scenarios that its search has evaluated if it has `solve`."""
        searches = self.read_all("searched", Simulated)
        self.study.solved = Solved.joined([search.solved for search in searches])
        return self.study

    def results(self, study: str = "") -> Results:
        """Return the tables that earlier jobs have made, for this job's study or the named one."""
        from twinsim.results.frames import from_parquet

        summarized = self.read("summarized", Summarized, study)
        assert summarized
        name = summarized.about.name
        [file] = [path for path in self.input_paths("replicates") if path.parents[1].name == name]
        routines = self.read("routines", stages.Routines, study)
        checked = self.read("checked", stages.Checked, study) or stages.Checked([])
        return stages.as_results(
            summarized, lambda: from_parquet(file), lambda: routines, lambda: checked
        )

    def write_table(self, about: About, name: str, rows: list[Row]) -> None:
        """Write rows as CSV to the output of this name."""
        with (
            replacing(self.outputs[name]) as path,
            path.open("w", encoding="utf-8", newline="") as file,
        ):
            write_csv(file, about.columns(name), rows)
