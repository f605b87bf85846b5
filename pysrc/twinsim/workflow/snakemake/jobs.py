"""Each rule's job: read its inputs, call its stage, and write its outputs."""

import os
import pickle
import shutil
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from twinsim.cache.inputs import Surroundings
from twinsim.cache.store import mark_as_store
from twinsim.cache.watch import EditedError, Watch
from twinsim.engine import Shard
from twinsim.files import before_replacing, replacing, sha256, write_text
from twinsim.processes import all_cores
from twinsim.processes.pickling import dumps
from twinsim.r.session import RSession
from twinsim.results.collecting import Summarized, kept_replicates
from twinsim.results.rows import Row
from twinsim.results.saving import save_checked, save_study
from twinsim.results.schema import About, Results
from twinsim.results.write import write_csv
from twinsim.solving.rounds import Solved
from twinsim.study.unused import unused_names
from twinsim.workflow import stages
from twinsim.workflow.opened import OpenStudy
from twinsim.workflow.publishing import Publisher
from twinsim.workflow.snakemake.build import Build, r_name
from twinsim.workflow.snakemake.depfile import Depfile

T = TypeVar("T")
_WITH_RECORDS = ("simulate", "summarize")


@dataclass
class Simulated:
    build: str  # The replicates are in the store, and this tells later jobs that they may be new.
    solved: Solved


@dataclass
class Made:
    """What a stage hands on to later ones."""

    value: Any
    sources: set[str]  # the user's files that it rests on
    # For this stage and each before it, the state in which it used the files that must not change.
    fixed: dict[Path, dict[str, str]]
    checked: dict[str, str]  # the id of each stored record that it has checked or computed
    assumed: set[str]  # the edits that the user has said were harmless


class Job:
    """A stage's value goes to the output `made`."""

    def __init__(self, told: dict[str, Any], files: dict[str, Any], cores: int) -> None:
        self.told, self.cores, self._files = told, cores, files
        self.build = Build.read(Path(told["run"]).read_text(encoding="utf-8"))
        self.outputs = {name: Path(path).absolute() for name, path in files["output"].items()}
        self.folder = self.build.folder / self.build.results
        self.publisher = Publisher(self.folder)
        self._sources: set[str] = set()
        self._fixed: dict[Path, dict[str, str]] = {}
        self._assumed: set[str] = set()

    @cached_property
    def study(self) -> OpenStudy:
        # To force the summary is not to force the replicates that it reads.
        outputs = self._files["output"].values() if self.told["stage"] != "summarize" else ()
        shares = self.build.overlaps and self.cores == all_cores() // 2
        borrowed = all_cores() - self.cores if shares else 0
        return OpenStudy(self.build.source(self.told["study"], outputs), self.cores, borrowed)

    @cached_property
    def watch(self) -> Watch:
        alone = "study" not in self.told
        return Watch(Surroundings(self.build.config.base)) if alone else self.study.watch

    def carry_out(self) -> None:
        for path in self.outputs.values():
            if not path.is_relative_to(self.folder / ".work"):
                self.publisher.set_aside_if_edited(path)
        before_replacing.append(self.publisher.before_replacing)
        mark_as_store(self.folder / ".work")
        os.chdir(self.build.config.base)
        watch, has_study = self.watch, "study" in self.told
        try:
            value = getattr(self, self.told["stage"])()
        finally:
            if has_study:
                self.study.__exit__()
        self._check_unchanged()
        made, path_of = self.outputs["made"], watch.surroundings.path
        handed_on = Made(
            value,
            {*watch.sources(), *self._sources},
            self._fixed | {made: {path_of(name): state for name, state in watch.fixed().items()}},
            self.study.source.store.checked if self.told["stage"] in _WITH_RECORDS else {},
            self.study.assumed if has_study else set(),
        )
        with replacing(made) as scratch:
            scratch.write_bytes(dumps(handed_on))
        # Its outputs count too, so that a lost, damaged or edited one is made again.
        written = [path for path in (made, *self.publisher.written) if path.suffix != ".parquet"]
        watch.note_installed()
        inputs = watch.inputs_of_stage() | watch.surroundings.now(written)
        Depfile(self.told["state"], self.told["settings"], self._files["listed"], inputs).save(made)

    def _paths(self, name: str) -> list[Path]:
        given = self._files["input"].get(name, [])
        return [self.build.folder / path for path in ([given] if isinstance(given, str) else given)]

    def read(self, name: str, kind: type[T], study: str = "") -> T | None:
        """What an earlier stage has made, if the rule has that input."""
        paths = (path for path in self._paths(name) if study in ("", path.parent.name, path.name))
        return next((self._load(path, kind) for path in paths), None)

    def _load(self, path: Path, kind: type[T]) -> T:
        made: Made = pickle.loads(path.read_bytes())
        assert isinstance(made.value, kind)
        self._sources |= made.sources
        self._assumed |= made.assumed
        self._fixed |= made.fixed
        if "study" in self.told:
            self.study.source.store.checked.update(made.checked)
        return made.value

    def _check_unchanged(self) -> None:
        """Stop unless this stage and those before it have all used the files as they are now."""
        surroundings = self.watch.surroundings
        now = {
            path: surroundings.present_state(surroundings.name("file", path))
            for path in set[str]().union(*self._fixed.values())
        }
        edited = []
        for made, fixed in self._fixed.items():
            if changed := [path for path in fixed if fixed[path] != now[path]]:
                made.unlink(missing_ok=True)  # The next run makes it again, even after `--touch`.
                edited += changed
        if edited:
            raise EditedError(surroundings.name("file", edited[0]))
        self.watch.check_unchanged()

    def _follow_search(self) -> OpenStudy:
        """The study, in the scenarios that the solver's jobs have evaluated if it has any."""
        made = [self._load(path, Simulated).solved for path in self._paths("searched")]
        self.study.solved = Solved.joined(made)
        return self.study

    def results(self, study: str = "") -> Results:
        from twinsim.results.frames import from_parquet

        summarized = self.read("summarized", Summarized, study)
        assert summarized
        name = summarized.about.name
        [file] = [path for path in self._paths("replicates") if path.parents[1].name == name]
        routines = self.read("routines", stages.Routines, study)
        checked = self.read("checked", stages.Checked, study) or stages.Checked([])
        return stages.as_results(
            summarized, lambda: from_parquet(file), lambda: routines, lambda: checked
        )

    def _write_table(self, about: About, name: str, rows: list[Row]) -> None:
        with (
            replacing(self.outputs[name]) as path,
            path.open("w", encoding="utf-8", newline="") as file,
        ):
            write_csv(file, about.columns(name), rows)

    def r_environment(self) -> dict[str, str]:
        config = self.build.config
        name = next(name for name in config.studies if r_name(config, name) == self.told["r"])
        with RSession(spec := self.build.source(name).r_spec) as session:
            for package in ("base", *spec.names):  # so that an update is noticed
                file = session.call("system.file", "DESCRIPTION", package=package)
                self.watch.note(f"installed:{file}")
            for kind, path in (each for local in spec.local for each in local.inputs()):
                self.watch.note(self.watch.surroundings.name(kind, str(path)))
            print(session.versions())
            return session.versions()

    def simulate(self) -> Simulated:
        language, study = self.told["language"], self._follow_search()
        study.start_workers(language)
        stages.check(study)
        shard = Shard(int(self.told["shard"]), int(self.told["shards"]))
        if shard.number == 0 and language in study.twins.languages[:1]:
            for remark in unused_names(study.twins):
                print(f"twinsim: warning: {remark}", file=sys.stderr)
        return Simulated(self.build.id, stages.simulate(study, language, shard))

    def summarize(self) -> Summarized:
        study, shards = self._follow_search(), self.build.shards
        for path in self._paths("simulated"):
            self._load(path, Simulated)
        self._check_unchanged()
        done = stages.summarize(study, lambda: study.finished(shards, prune=True))
        table, blocks = kept_replicates(study.config, done, study.finished(shards))
        table.write(self.outputs["replicates"], blocks)
        self._write_table(done.about, "summary", done.summary)
        self._write_table(done.about, "messages", done.messages)
        # Only some studies have this table, so the rule cannot declare it.
        path = self.outputs["solved"] = self.outputs["summary"].with_name("solved.csv")
        if study.config.solve:
            self._write_table(done.about, "solved", done.solved)
        elif self.publisher.set_aside_if_edited(path):
            path.unlink()
        tables = self.publisher.written
        save_study(self.outputs["study"], done.about, done.summary, done.scenarios, tables)
        print(f"{len(done.summary):,} rows.")
        return done

    def routines(self) -> stages.Routines:
        return stages.run_routines(self.study)

    def crosscheck(self) -> stages.Checked:
        """It succeeds even on `differs`, or Snakemake would delete the evidence."""
        study, summarized = self._follow_search(), self.read("summarized", Summarized)
        assert summarized
        routines, shards = self.read("routines", stages.Routines), self.build.shards
        done = stages.crosscheck(study, lambda: study.finished(shards), summarized, routines)
        self._write_table(summarized.about, "crosscheck", done.rows)
        frame = routines.table if routines else None
        save_checked(self.outputs["checked"], self.outputs["crosscheck"], frame)
        return done

    def figures(self) -> Any:
        from twinsim.workflow.figures import draw

        # Snakemake empties a folder that a rule declares, so that one is not where users may save.
        drawn, folder = self.outputs["folder"], self.folder / self.told["study"] / "figures"
        drawn.mkdir(parents=True, exist_ok=True)
        tables = [sha256(path) for name in self._files["input"] for path in self._paths(name)]
        done = draw(self.study, self.results(), drawn, tables)
        for file in sorted(drawn.glob("[!.]*")):
            with replacing(folder / file.name) as scratch:
                shutil.copyfile(file, scratch)
        self.publisher.remove_others([folder])
        return done

    def report(self) -> None:
        from twinsim.workflow.figures import Drawings
        from twinsim.workflow.report import Studied, publish

        config, studies = self.build.config, []
        for name in config.studies:
            self._sources, self._assumed = set(), set()
            results, drawings = self.results(name), self.read("drawn", Drawings, name)
            versions = self.read("r", dict, r_name(config, name)) if config.studies[name].r else {}
            assert drawings
            sources, assumed = sorted(self._sources), sorted(self._assumed)
            studies.append(Studied(results, drawings, sources, versions or {}, assumed))
            self.watch.adopt(self.watch.surroundings.now(self._sources))
        closing, verdict = publish(config, self.folder, studies, self._check_unchanged)
        self.publisher.remove_others(self.folder / name / "tables" for name in config.studies)
        write_text(self.outputs["closing"], closing)
        write_text(self.outputs["verdict"], verdict)
