"""A study's R functions, wrapped so that the engine treats them like Python's."""

import os
import subprocess
import tempfile
import uuid
import weakref
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from twinsim import watch
from twinsim.bundled import ROOT
from twinsim.engine.functions.base import CRASH, Calls, Function, Seeds, Values
from twinsim.engine.functions.batch import Batch, Listed, Stacked
from twinsim.engine.functions.returns import Malformed, Named, Tree
from twinsim.engine.random.streams import Seed
from twinsim.errors import CodeError
from twinsim.r.session import RCrash, RSession


class RScript:
    """A user's R file in a session."""

    def __init__(self, session: RSession, path: Path) -> None:
        self.session, self.path = session, path
        watch.note(path)  # if it is a link, it may come to lead elsewhere
        loaded = session.load(path)
        self.functions = {name: RFunction(self, name, loaded[name]) for name in loaded}
        self._ids: weakref.WeakKeyDictionary[Batch, str] = weakref.WeakKeyDictionary()

    def id_of(self, batch: Batch) -> str:
        return (
            batch.id if isinstance(batch, RBatch) else self._ids.setdefault(batch, uuid.uuid4().hex)
        )

    def hold(self, batch: Batch) -> None:
        """Make these the data that R holds."""
        if isinstance(batch, RBatch):
            batch.redraw()
        else:
            stacked = isinstance(batch, Stacked)
            data = batch.data if isinstance(batch, Stacked) else batch.items()
            self.session.call("hold_data", self.id_of(batch), data, len(batch), stacked)


class RBatch(Batch):
    """Data that R drew. They stay in R, whatever their class, until Python needs them."""

    def __init__(self, function: "RFunction", job: dict[str, Any], count: int) -> None:
        self.function, self.job, self.count = function, job, count
        self.id: str = job["hold"]

    def __len__(self) -> int:
        return self.count

    def redraw(self) -> None:
        self.function.script.session.call("run_replicates", self.job)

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

    def bytes_each(self) -> int:
        return int(self._ask("held_bytes"))


class RFunction(Function):
    language = "r"

    def __init__(self, script: RScript, name: str, arguments: dict[str, bool]) -> None:
        self.script, self.name = script, name
        self.place = f"`{name}` in {script.path.name}"
        self.arguments = {a: default for a, default in (arguments or {}).items() if a != "..."}

    def sets_seed(self) -> bool:
        return self.script.session.call("sets_seed", self.script.path, self.name)

    def select(self, values: Values) -> dict[str, Any]:
        return {name: _vectors(value) for name, value in super().select(values).items()}

    def once(self, values: Values, seed: Seed) -> Any:
        script = self.script
        try:
            return script.session.call(
                "call_once", script.path, self.name, self.select(values), seed.integer()
            )
        except CodeError as error:
            raise CodeError(f"{self.place} failed:\n{error}") from None

    def draw(self, values: Values, seeds: Seeds) -> tuple[Batch, Calls]:
        job = self._job(values, seeds, None) | {"hold": uuid.uuid4().hex}
        calls = self._run(job, None)
        return RBatch(
            self, job, sum(count for count, _ in seeds) - len(calls.problems.failed)
        ), calls

    def apply(self, values: Values, seeds: Seeds, data: Batch | None) -> Calls:
        return self._run(self._job(values, seeds, data), data)

    def debug(self, values: Values, seeds: Seeds, data: Batch | None) -> None:
        with tempfile.TemporaryDirectory() as folder:
            saved = Path(folder) / "call.rds"
            self._run(self._job(values, seeds, data) | {"capture": saved}, data)
            profile = ROOT / "rsrc" / "bridge" / "debug.Rprofile"
            subprocess.run(
                [
                    Path(self.script.session.call("R.home", "bin")) / "R",
                    "-q",
                    "--no-save",
                    "--no-restore",
                ],
                env=os.environ | {"R_PROFILE_USER": str(profile), "TWINSIM_CALL": str(saved)},
                check=False,
            )

    def _job(self, values: Values, seeds: Seeds, data: Batch | None) -> dict[str, Any]:
        job = {
            "path": str(self.script.path),
            "name": self.name,
            "values": self.select(values),
            "counts": np.array([count for count, _ in seeds]),
            "seeds": np.array([seed.integer() for _, seed in seeds]),
        }
        if data is not None and self.asks_for("data"):
            job["data"] = self.script.id_of(data)
        return job

    def _send(self, job: dict[str, Any], data: Batch | None) -> dict[str, Any]:
        outcome = self.script.session.call("run_replicates", job)
        if outcome is None:
            assert data
            self.script.hold(data)
            outcome = self.script.session.call("run_replicates", job)
        return outcome

    def _run(self, job: dict[str, Any], data: Batch | None) -> Calls:
        crashes: dict[int, str] = {}
        try:
            outcome = self._send(job, data)
        except RCrash:
            outcome = self._run_past_crashes(job, data, crashes)
        calls = Calls(drew=outcome["drew"], traceback=outcome["traceback"])
        for kind, messages in vars(calls.problems).items():
            messages.update(zip(map(int, outcome[kind][0]), outcome[kind][1], strict=True))
        for replicate, report in crashes.items():
            calls.problems.failed[replicate] = (
                f"{CRASH} {self.name}(): {report.partition(' It last')[0]}"
            )
            if not calls.traceback or replicate == max(calls.problems.failed):
                calls.traceback = f"{CRASH} {self.name}(): {report}"
        calls.parts = [(int(count), _tree(part)) for count, part in outcome.get("parts", ())]
        return calls

    def _run_past_crashes(
        self, job: dict[str, Any], data: Batch | None, crashes: dict[int, str]
    ) -> dict[str, Any]:
        """Go again with R noting each replicate as it starts, and skip those that it dies in."""
        with tempfile.TemporaryDirectory() as folder:
            marker = Path(folder) / "replicate"
            while True:
                marker.write_text("")
                try:
                    return self._send(job | {"marker": marker}, data)
                except RCrash as crash:
                    culprit = marker.read_text()
                    if not culprit or int(float(culprit)) in crashes:
                        raise RCrash(f"{self.place} failed: {crash}") from None
                    crashes[int(float(culprit))] = str(crash)
                    job["skip"] = np.array(list(crashes))


def _vectors(value: Any) -> Any:
    """A list of strings or of numbers is a vector to an R programmer."""
    if isinstance(value, dict):
        return {key: _vectors(part) for key, part in value.items()}
    if isinstance(value, list) and value:
        uniform = any(all(isinstance(x, kind) for x in value) for kind in (str, int | float))
        return np.array(value) if uniform else [_vectors(part) for part in value]
    return value


def _tree(part: Any) -> Tree | Malformed:
    if isinstance(part, str):
        return Malformed(part)
    if isinstance(part, dict):
        return {key: _tree(field) for key, field in part.items()}
    if names := getattr(part, "names", ()):
        return Named(np.asarray(part), names)
    return part
