"""A SimDesign script as a study: `Generate` is its `draw`, and each `Analyse` is a method."""

import re
from collections.abc import Sequence
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from twinsim.cache.fingerprints import Fingerprint
from twinsim.cache.watch import LOAD, Watch
from twinsim.config import Point, StudyConfig, identity
from twinsim.config.section import MOST_KEPT
from twinsim.engine.functions import Batch, Calls, Named, Seed, Seeds, Site, Stream, Values
from twinsim.errors import CodeError, InputError
from twinsim.measures import MEASURES, OUTPUTS, RESAMPLES, SCORES
from twinsim.names import REPLICATE_COLUMNS, RESERVED, SYNONYMS, python_name
from twinsim.r.session import RSession
from twinsim.study.definition import ROLES
from twinsim.study.r_functions import RFunction, RScript
from twinsim.study.source import Source

ANALYSE = "Analyse"  # the `method` of the summary's rows
# A script's outputs mean what its Summarise makes of them, so none may be read as one of twinsim's.
_MEANINGFUL = {*OUTPUTS, *SCORES, *MEASURES, *SYNONYMS, *REPLICATE_COLUMNS}


class SimDesignScript(RScript):
    def __init__(self, source: Source, session: RSession, watch: Watch, seed: Seed) -> None:
        self.source, self.watch = source, watch
        self._conditions: dict[int, str] = {}
        super().__init__(session, Path(str(source.config.simdesign)), seed)

    def _load(self, seed: Seed) -> dict[str, RFunction]:
        try:
            told: Any = self.session.load(self.path, seed=seed.integer(), loader="load_simdesign")
        except CodeError as error:
            mend = "\nList the package under `r_packages`." * ("no package called" in str(error))
            raise CodeError(f"Loading {self.path.name} failed:\n{error}{mend}") from None
        if problem := told.get("problem"):
            raise self.error(f"{problem}.")
        self.has_summarise: bool = told["has_summarise"]
        self.replications = [int(count) for count in told["replications"]]
        self.points = _points(told["columns"] or {}, len(self.replications))
        self._rows = {identity(point): row for row, point in enumerate(self.points)}
        functions: dict[str, RFunction] = {}
        if told["has_generate"]:
            functions["draw"] = Captured(self, "Generate", 0, False)
        for number, name in enumerate(told["analyses"], 1):
            method = _free(name, [*ROLES, *functions], "_analysis")
            functions[method] = Captured(self, name, number, told["has_generate"])
        return functions

    def error(self, problem: str) -> InputError:
        key = f"`studies.{self.source.name}.simdesign`"
        return InputError(f"{key} in the config names {self.path.name}, which {problem}")

    @cached_property
    def config(self) -> StudyConfig:
        """The study's config with what the script decides. Summarise needs every replicate."""
        given, reps = self.source.config, max(self.replications)
        if reps > MOST_KEPT:
            raise self.error(f"has over {MOST_KEPT:,} `replications`. Lower them.")
        decided = {
            "simdesign": None,
            "scenarios": self.points if self.points[0] else [],
            "methods": [name for name in self.functions if name != "draw"],
            "reps": reps,
            "keep": reps,
        }
        try:
            config = StudyConfig.model_validate(given.model_dump() | decided)
        except ValidationError as failure:
            error = failure.errors()[0]
            cause = str(error.get("ctx", {}).get("error", error["msg"])).rstrip(".")
            where = f"The design of {self.path.name}" if error["loc"] else "It"
            raise InputError(
                f"`studies.{self.source.name}` in the config does not fit its script. "
                f"{where} {cause}{'.' * (not cause.endswith('?'))}"
            ) from None
        return config.model_copy(update={"simdesign": given.simdesign})

    def row_of(self, values: Values) -> int:
        return self._rows[identity({name: values[name] for name in self.points[0]})]

    def at(self, values: Values) -> dict[str, Any]:
        """How R finds a scenario's condition, and seeds its `prepare`."""
        row, source = self.row_of(values), self.source
        stream = Stream(source.seed, source.name, identity(self.points[row]), "", "setup")
        return {"row": row + 1, "seed": stream.seed(0).integer()}

    def fingerprint(self, at: dict[str, Any]) -> tuple[dict[str, bytes], dict[str, Any]]:
        surroundings = self.watch.surroundings
        folders = [surroundings.home, surroundings.root]
        try:
            with self.watch.over(LOAD):
                found = self.session.call("simdesign_fingerprint", self.path, at, folders)
        except CodeError as error:
            raise CodeError(f"`prepare` in {self.path.name} failed:\n{error}") from None
        return found["parts"], found["flags"]

    @cached_property
    def _reads_id(self) -> bool:
        functions = [f for f in self.functions.values() if isinstance(f, Captured)]
        parts = (part for f in functions for part in self.fingerprint(f.at)[0].values())
        return any(re.search(rb"\bID\b", part) for part in parts)

    def condition(self, values: Values) -> str:
        """A hash of a row as R holds it, and of the fixed objects that `prepare` makes for it."""
        if (row := self.row_of(values)) not in self._conditions:
            parts, _ = self.fingerprint(self.at(values) | {"counts_id": self._reads_id})
            own = (part for words, part in sorted(parts.items()))
            self._conditions[row] = sha256(b"".join(own)).hexdigest()
        return self._conditions[row]

    def summary(self, values: Values, returned: Sequence[Any], seed: Seed) -> dict[str, Any]:
        call = self.path, self.at(values), list(returned), seed.integer(), RESAMPLES
        return dict(self.session.call("simdesign_summary", *call))


class Captured(RFunction):
    """`generate`, or the analysis of a `number` from 1."""

    script: SimDesignScript

    def __init__(self, script: SimDesignScript, shown: str, number: int, has_data: bool) -> None:
        super().__init__(script, shown, {"data": False} if has_data else {})
        self.at = {"analysis": number} if number else {}

    @property
    def site(self) -> Site:  # type: ignore[override]
        return Site(self.script.path.name, self.name)

    def _fingerprint(self, *_: Any) -> Fingerprint:
        parts, flags = self.script.fingerprint(self.at)
        # These words must differ from those for any global, whose part would replace theirs.
        own = f"the analysis `{self.name}`" if self.at else "the argument `generate`"
        words = {"`.captured`": own, "`.fixed_objects`": "the argument `fixed_objects`"}
        hashes = {words.get(k, k): sha256(part).hexdigest()[:20] for k, part in parts.items()}
        return Fingerprint(hashes, set(), **flags)

    def select(self, values: Values) -> dict[str, Any]:
        return {"condition": self.script.condition(values)}

    def _job(self, values: Values, seeds: Seeds, data: Batch | None) -> dict[str, Any]:
        at = self.at | self.script.at(values) | {"replicates": np.array(seeds.replicates)}
        name = ".analyse" if self.at else ".generate"
        return super()._job(values, seeds, data) | {"name": name, "values": {"at": at}}

    def _run(self, job: dict[str, Any], seeds: Seeds, data: Batch | None) -> Calls:
        calls, session = super()._run(job, seeds, data), self.script.session
        if self.at:
            returned = session.call("take_returned")
            calls.returned = returned + [None] * (len(seeds.replicates) - len(returned))
            calls.parts = [(count, _own_numbers(tree)) for count, tree in calls.parts]
        if "capture" in job:
            session.call("prepare_debugging", job["capture"])
        return calls


def _own_numbers(tree: Any) -> Any:
    if not isinstance(tree, Named):
        return tree
    names = [f"{n}_output" if python_name(n) in _MEANINGFUL else n for n in tree.names]
    return dict(zip(names, tree.values.T, strict=True))


def _free(name: str, taken: Sequence[str] | set[str], suffix: str) -> str:
    while python_name(name) in map(python_name, taken):
        name += suffix
    return name


def _points(columns: dict[str, list[Any]], count: int) -> list[Point]:
    """A design's rows. Rows that look alike are told apart by their `ID`, as SimDesign's are."""
    named: dict[str, list[Any]] = {}
    for name, values in columns.items():
        if all(isinstance(v, str) or (type(v) is float and v.is_integer()) for v in values):
            values = [v if isinstance(v, str) or abs(v) > 2**53 else int(v) for v in values]
        named[_free(name, {*RESERVED, *named}, "_value")] = values
    points = [{name: values[row] for name, values in named.items()} for row in range(count)]
    if len(set(map(identity, points))) < count:
        name = _free("ID", list(named), "_row")
        points = [{name: row} | point for row, point in enumerate(points, 1)]
    return points
