"""A study's R functions, wrapped so that the engine treats them like Python's."""

import math
import os
import re
import subprocess
import sys
import tempfile
import time
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from twinsim.bundled import ROOT
from twinsim.config import StudyConfig
from twinsim.config.r_outline import tokens_of
from twinsim.engine.functions import (
    Batch,
    Calls,
    Function,
    Group,
    Listed,
    Malformed,
    Named,
    Reshaper,
    Seed,
    Seeding,
    Seeds,
    Site,
    Stacked,
    Tree,
    Values,
)
from twinsim.errors import CodeError
from twinsim.processes.monitor import R_CRASHED, REPLICATE, monitor
from twinsim.r.process import RProcess
from twinsim.r.session import RCrash, RSession, RTimeout
from twinsim.study.fit_calls import definitions_in_r
from twinsim.study.r_columns import is_one_plain_frame, read_groups
from twinsim.study.r_data import Shapes

# Noting each replicate as it starts would slow down a quick function. One of those that crashes, or
# is silent for this many seconds, is run again with the notes.
_QUICK, _SILENCE = 0.01, 5.0
# By words in the errors of R and SimDesign, what to do if a file fails to load.
_MENDS = {
    "no package called|is not available. Please install": "List the package under `r_packages`.",
    "cannot open|cannot change working directory|does not exist|RStudio not running": (
        "R works in the file's folder. If its paths start in another, name that as `r_folder`."
    ),
    "could not find function": "If another file or a package's folder has it, use `source`.",
}


class RScript:
    """A user's R file in a session."""

    def __init__(self, session: RSession, path: Path, seed: Seed, config: StudyConfig) -> None:
        self.session = session
        self.path = path
        self.config = config
        self.scenario_columns = list(config.columns)
        self.variables: set[str] = set()  # the globals that the config may use or replace
        self.absent_variables: set[str] = set()  # those of them that have no value of their own
        # R writes here which of its replicates it is in.
        self.marker = tempfile.NamedTemporaryFile(buffering=0)  # noqa: SIM115
        self.under_way: list[int] = []
        session.on_wait = self._keep_up
        self.functions = self._load(seed)
        defined = [each["name"] for each in definitions_in_r(config)]
        self.fits = {name: self.functions.pop(name) for name in defined}
        self.draw = self.functions.get(config.draw.function if config.draw else "draw")
        self.shapes = Shapes(self.draw, session)
        self._ids: weakref.WeakKeyDictionary[Batch, str] = weakref.WeakKeyDictionary()

    def _load(self, seed: Seed) -> dict[str, "RFunction"]:
        loaded = self._run_file(seed, "load_script", {})
        return {name: RFunction(self, name, loaded[name]) for name in loaded}

    def _run_file(self, seed: Seed, loader: str, options: dict[str, Any]) -> Any:
        config = self.config
        options = {
            "folder": config.r_folder,
            "source": config.source,
            "fits": definitions_in_r(config),
            "script_args": list(map(str, config.script_args)),
            **options,
        }
        try:
            return self.session.load(self.path, None, seed.integer(), loader, options)
        except RCrash:
            raise
        except CodeError as error:
            mends = [mend for words, mend in _MENDS.items() if re.search(words, str(error))]
            if config.r and not config.script_args and "commandArgs" in tokens_of(self.path):
                mends.append("The script reads commandArgs(). Give those under `script_args`.")
            raise CodeError(
                "\n".join([f"Loading {self.path.name} failed:", str(error), *mends])
            ) from None

    def statements(self, folders: list[str]) -> list[dict[str, Any]]:
        """Return what the file has run, as rsrc/bridge/statements.R describes it."""
        return list(self.session.call("top_level_statements", self.path))

    def _keep_up(self, r: RProcess) -> None:
        """Pass on what R has printed, and how far it has come, while waiting for it."""
        print(r.newly_printed(), end="", flush=True)
        if self.under_way and (turn := self.turn()) is not None:
            monitor.numbers[REPLICATE] = self.under_way[turn]

    def turn(self) -> int | None:
        """Return which of the replicates under way R has last begun, if it keeps notes."""
        written = os.pread(self.marker.fileno(), 4, 0)
        return int.from_bytes(written, sys.byteorder) if written else None

    def id_of(self, batch: Batch) -> str:
        return batch.id if isinstance(batch, RBatch) else self._ids.setdefault(batch, uuid4().hex)

    def hold(self, batch: Batch) -> None:
        """Make these the data that R holds."""
        if isinstance(batch, RBatch):
            batch.redraw()
        else:
            data, stacked = self.shapes.of_batch(batch), isinstance(batch, Stacked)
            self.session.call("hold_data", self.id_of(batch), data, len(batch), stacked)


class RBatch(Batch):
    """Data that R drew. They stay in R, whatever their class, until Python needs them."""

    def __init__(self, function: "RFunction", job: dict[str, Any], count: int) -> None:
        self.function = function
        self.job = job
        self.count = count
        self.id: str = job["hold"]
        self._groups: dict[str, list[Group]] = {}  # by the names that were asked for

    def __len__(self) -> int:
        return self.count

    def redraw(self) -> None:
        self.function.script.session.call("run_replicates", self.job | {"marker": None})

    def _ask(self, name: str, *arguments: Any) -> Any:
        session = self.function.script.session
        if not session.call("holds", self.id):
            self.redraw()
        return session.call(name, *arguments)

    @cached_property
    def _fetched(self) -> Listed:
        return Listed(self._ask("held_data"))

    def items(self) -> list[Any]:
        return self._fetched.items()

    def stacked(self) -> Any:
        return self._stacked.stacked()

    @cached_property
    def _stacked(self) -> Batch:
        reply = self._ask("held_columns")
        if not is_one_plain_frame(reply):
            return self._fetched
        return Stacked(read_groups(reply)[0].columns, self.count)

    def groups(self, names: Sequence[str] | None) -> list[Group]:
        if repr(names) not in self._groups:
            self._groups[repr(names)] = read_groups(self._ask("held_columns", names))
        return self._groups[repr(names)]

    def bytes_each(self) -> int:
        return int(self._ask("held_bytes"))


class RFunction(Function):
    """A function of an R file. R loops over the replicates, in rsrc/bridge/replicates.R."""

    language = "r"

    def __init__(self, script: RScript, name: str, arguments: dict[str, bool]) -> None:
        self.script = script
        self.name = name
        self.place = f"`{name}` in {script.path.name}"
        self.arguments = {a: default for a, default in (arguments or {}).items() if a != "..."}
        self._formals = set(arguments or ())
        self._globals: set[str] = set()  # the script's, which get their value before each call
        self._pace = math.inf  # seconds a call, lately
        self._disturbed_at: Site | None = None
        self._results: list[Any] = []  # of the latest job, if they came as they were returned

    def take_as_globals(self, names: set[str]) -> None:
        """Have these globals set for each call, as if they were arguments with a default."""
        self._globals |= names
        self.arguments = dict.fromkeys(sorted(names), True) | self.arguments

    def can_take(self, name: str) -> bool:
        return "..." in self._formals or name in self.script.variables

    def set_sources(self, sources: Mapping[str, Any]) -> None:
        super().set_sources(sources)
        self.take_as_globals((sources.keys() - self._formals) & self.script.variables)

    @property
    def script_sources(self) -> dict[str, str]:
        """The arguments that get one of the script's own globals, with its name."""
        script = self.script
        supplied = [name for names in script.config.names_by_section().values() for name in names]
        own = {*script.variables, *script.functions} - script.absent_variables - set(supplied)
        return {
            name: source
            for name, source in self.sources.items()
            if source in own and name not in self.per_replicate
        }

    def lacks(self, supplied: Iterable[str]) -> list[str]:
        return super().lacks([*supplied, *self.script_sources.values()])

    def _split(self, given: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return those that are passed as arguments, and those that are set as globals."""
        only_globals = self._globals - self._formals
        arguments = {name: value for name, value in given.items() if name not in only_globals}
        return arguments, {name: value for name, value in given.items() if name in self._globals}

    @property
    def global_name(self) -> str:
        """The name that R's statements define for it."""
        return self.name

    @property
    def site(self) -> Site:  # type: ignore[override]
        return Site(self.script.session.call("defined_at", self.script.path, self.name), self.name)

    def culprit(self, call: Callable[[], Any], values: Values) -> Site | None:
        return self._disturbed_at

    def select(self, values: Values) -> dict[str, Any]:
        # None in a scenario is R's NA, which NaN becomes. Among the params, it is NULL.
        absent = [name for name in self.script.scenario_columns if values.get(name, 0) is None]
        selected = super().select({**values, **dict.fromkeys(absent, math.nan)})
        return {name: as_vectors(value) for name, value in selected.items()}

    def once(self, values: Values, seed: Seed, where: str) -> Any:
        arguments, globals_ = self._split(self.select(values))
        call = self.script.path, self.name, arguments, seed.integer(), globals_
        try:
            with monitor.during(f"{self.place}, in {where}"):
                return self.script.session.call("call_once", *call)
        except CodeError as error:
            raise CodeError(f"{self.place} failed:\n{error}") from None

    def draw(self, values: Values, seeds: Seeds) -> tuple[Batch, Calls]:
        job = self._job(values, seeds, None) | {"hold": uuid4().hex}
        calls = self._run(job, seeds, None)
        return RBatch(self, job, len(seeds.replicates) - len(calls.problems.failed)), calls

    def apply(self, values: Values, seeds: Seeds, data: Batch | None) -> Calls:
        job = self._job(values, seeds, data)
        if self.reshaper:
            job["wanted"] = self.reshaper.wanted_names()
        calls = self._run(job, seeds, data)
        if self.reshaper:
            calls.parts = self.reshaper.parts(self._results, self.given(values))
        return calls

    def debug(self, values: Values, seeds: Seeds, data: Batch | None) -> None:
        with tempfile.TemporaryDirectory() as folder:
            saved = Path(folder) / "call.rds"
            self._run(self._job(values, seeds, data) | {"capture": saved}, seeds, data)
            profile = ROOT / "rsrc" / "bridge" / "debug.Rprofile"
            variables = os.environ | {"R_PROFILE_USER": str(profile), "TWINSIM_CALL": str(saved)}
            r = Path(self.script.session.call("R.home", "bin")) / "R"
            subprocess.run([r, "-q", "--no-save", "--no-restore"], env=variables, check=False)

    def _job(self, values: Values, seeds: Seeds, data: Batch | None) -> dict[str, Any]:
        arguments, globals_ = self._split(self.select(values))
        sources, global_sources = self._split(self.per_replicate | self.script_sources)
        job = {
            "path": str(self.script.path),
            "name": self.name,
            "values": arguments,
            "globals": globals_,
            "sources": sources,
            "global_sources": global_sources,
            "counts": np.array([len(block) for block, _ in seeds.blocks]),
            "seeds": np.array([seed.integer() for _, seed in seeds.blocks]),
        }
        if self.asks_for("replicate"):
            job["numbers"] = np.array(seeds.replicates) + 1
        if data is not None and self.asks_for("data"):
            job["data"] = self.script.id_of(data)
            if not isinstance(data, RBatch):
                self.script.shapes.prepare(data, values)
        return job

    def _send(self, job: dict[str, Any], data: Batch | None) -> dict[str, Any]:
        script = self.script
        script.marker.truncate(0)
        script.session.versions()  # R's start is not to be timed.
        began = time.monotonic()
        timeout = None if job["marker"] else _SILENCE
        # R answers None if it does not hold the job's data, as after a restart.
        while (outcome := script.session.call("run_replicates", job, timeout=timeout)) is None:
            assert data
            script.hold(data)
        self._pace = (time.monotonic() - began) / max(job["counts"].sum(), 1)
        return outcome

    def _run(self, job: dict[str, Any], seeds: Seeds, data: Batch | None) -> Calls:
        """Run a job, and again without each replicate that R dies in or that takes too long."""
        script = self.script
        what = f"{self.place}, in {seeds.where}"
        replicates = seeds.replicates
        late = monitor.lost_in(what)
        lost = {i: late[number] for i, number in enumerate(replicates) if number in late}
        job["marker"] = script.marker.name if self._pace > _QUICK or monitor.is_timed else None
        while True:
            job["skip"] = np.array(list(lost))
            script.under_way = replicates
            try:
                with monitor.during(what):
                    outcome = self._send(job, data)
                break
            except RCrash as crash:
                if job["marker"] and not isinstance(crash, RTimeout):
                    if (turn := script.turn()) is None or turn in lost:
                        raise RCrash(f"{what}, failed: {crash}") from None
                    lost[turn] = f"{R_CRASHED} {self.name}(): {crash}"
                job["marker"] = script.marker.name
            finally:
                script.under_way = []
        return self._calls(outcome, lost)

    def _calls(self, outcome: dict[str, Any], lost: dict[int, str]) -> Calls:
        calls = Calls(drew=outcome["drew"], traceback=outcome["traceback"])
        for kind, messages in vars(calls.problems).items():
            turns, texts = outcome[kind]
            messages.update(zip(map(int, turns), texts, strict=True))
        for turn, report in lost.items():
            calls.problems.failed[turn] = report.partition(" It last")[0]
            if not calls.traceback or turn == max(calls.problems.failed):
                calls.traceback = report
        for turn, place, code, seed, mark in outcome["disturbances"]:
            self._disturbed_at = site = Site(place, code)
            if seed is not None:
                calls.seeded_at = site
            if mark is not None:
                calls.seedings[int(turn)] = Seeding(site, seed, mark)
        calls.parts = [_part(*part) for part in outcome.get("parts", ())]
        self._results = outcome.get("results", [])
        return calls


def as_vectors(value: Any) -> Any:
    """A list of strings or of numbers is a vector to an R programmer."""
    if isinstance(value, dict):
        return {key: as_vectors(part) for key, part in value.items()}
    if isinstance(value, list) and value:
        uniform = any(all(isinstance(x, kind) for x in value) for kind in (str, int | float))
        return np.array(value) if uniform else [as_vectors(part) for part in value]
    return value


def _part(count: float, stacked: Any, as_returned: Any = None) -> tuple[int, Tree | Malformed]:
    """Read what R has stacked. Where that failed, the result's text may be an outcome."""
    if as_returned is not None:
        [(_, tree)] = Reshaper().parts([as_returned], {})
        if isinstance(tree, dict):
            return 1, tree
    return int(count), _tree(stacked)


def _tree(part: Any) -> Tree | Malformed:
    if isinstance(part, str):
        return Malformed(part)
    if isinstance(part, dict):
        return {key: _tree(field) for key, field in part.items()}
    if names := getattr(part, "names", ()):
        return Named(np.asarray(part), names)
    return part
