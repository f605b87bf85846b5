"""A SimDesign script as a study: its one method is SimDesign's whole replicate.

SimDesign calls `Generate` and the analyses in turn, so twinsim does not draw the data beforehand.
The study's `draw` only shows the data of a replicate to whoever asks for them.
"""

import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from twinsim.config import Point, StudyConfig, identity
from twinsim.config.model import OF_A_SCRIPT
from twinsim.config.section import MOST_KEPT
from twinsim.engine.functions import (
    Batch,
    Calls,
    Named,
    Seed,
    SeedGuard,
    Seeding,
    Seeds,
    Site,
    Stream,
    Values,
)
from twinsim.errors import CodeError, InputError
from twinsim.measures import MEASURES, OUTPUTS, RESAMPLES, SCORES
from twinsim.names import REPLICATE_COLUMNS, RESERVED, SYNONYMS, python_name
from twinsim.r.session import RCrash, RSession
from twinsim.study.definition import ROLES
from twinsim.study.r_functions import RFunction, RScript
from twinsim.study.source import Source

ANALYSE = "Analyse"  # the name of the one method
# A script's outputs mean what its Summarise makes of them, so none may be read as one of twinsim's.
_MEANINGFUL = {*OUTPUTS, *SCORES, *MEASURES, *SYNONYMS, *REPLICATE_COLUMNS}
_SLOW_BOOTSTRAP = 3  # seconds, for all rows


class SimDesignScript(RScript):
    def __init__(self, source: Source, session: RSession, seed: Seed) -> None:
        self.source = source
        surroundings = source.surroundings()
        self._folders = [surroundings.home, surroundings.root]
        self._conditions: dict[int, str] = {}
        self._has_explained = False
        super().__init__(session, Path(str(source.config.simdesign)), seed, source.config)

    def _load(self, seed: Seed) -> dict[str, RFunction]:
        told = self._run_file(seed, "load_simdesign", {"call": self.source.config.call})
        if problem := told.get("problem"):
            raise self.error(f"{problem}.")
        self.replications = [int(count) for count in told["replications"]]
        if given := self.source.config.replications:
            self.replications = [given] * len(self.replications)
        self.points = _points(told["columns"] or {}, len(self.replications))
        self._rows = {identity(point): row for row, point in enumerate(self.points)}
        # The first stream is that of the generators. Each analysis has one that is named after it.
        analyses: list[str] = []
        for name in told["analyses"]:
            analyses.append(_free(name, [*ROLES, *analyses], "_analysis"))
        self._stream_owners = ["draw", *(f"method {name}" for name in analyses)]
        if not told["has_generate"]:
            return {ANALYSE: Replicate(self, None)}
        generate = Generate(self)
        return {"draw": generate, ANALYSE: Replicate(self, generate)}

    def error(self, problem: str) -> InputError:
        key = f"`studies.{self.source.name}.simdesign`"
        return InputError(f"{key} in the config names {self.path.name}, which {problem}")

    @cached_property
    def decided_config(self) -> StudyConfig:
        """The study's config with what the script decides. Summarise needs every replicate."""
        given, reps = self.source.config, max(self.replications)
        if reps > MOST_KEPT:
            raise self.error(f"has over {MOST_KEPT:,} `replications`. Lower them.")
        decided = {
            "simdesign": None,
            "scenarios": self.points if self.points[0] else [],
            "methods": [ANALYSE],
            "reps": reps,
            "keep": reps,
        }
        try:
            config = StudyConfig.model_validate(given.model_dump() | decided, context=OF_A_SCRIPT)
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

    def streams(self, values: Values) -> list[Stream]:
        source, scenario = self.source, identity(self.points[self.row_of(values)])
        return [Stream(source.seed, source.name, scenario, "r", o) for o in self._stream_owners]

    def statements(self, folders: list[str]) -> list[dict[str, Any]]:
        return list(self.session.call("simdesign_statements", self.path, folders))

    def condition(self, values: Values) -> str:
        """A hash of a row as R holds it, and of the fixed objects that `prepare` makes for it."""
        if (row := self.row_of(values)) not in self._conditions:
            at = self.at(values)
            try:
                found = self.session.call("condition_bytes", self.path, at, self._folders)
            except CodeError as error:
                raise CodeError(f"`prepare` in {self.path.name} failed:\n{error}") from None
            self._conditions[row] = sha256(found).hexdigest()
        return self._conditions[row]

    def summary(self, values: Values, returned: Sequence[bytes], seed: Seed) -> dict[str, Any]:
        count = self.source.config.resamples or RESAMPLES
        call = self.path, self.at(values), list(returned), seed.integer(), count
        began = time.monotonic()
        reply = dict(self.session.call("simdesign_summary", *call))
        self._explain_if_slow(time.monotonic() - began, count)
        return reply

    def _explain_if_slow(self, seconds: float, count: int) -> None:
        """Say so once. It takes no fewer resamples unasked, since no result may rest on timing."""
        total = seconds * len(self.points)
        if self._has_explained or total < _SLOW_BOOTSTRAP or self.source.config.resamples:
            return
        self._has_explained = True
        print(
            f"{self.source.name}: the bootstrap takes about {total:,.0f} s in all, since it calls "
            f"`Summarise` {count} times for each row, at {1000 * seconds / count:.2g} ms a call. "
            "That gives each Monte Carlo error to within 4%. With `resamples: 40` in the config "
            "it takes a tenth as long, and gives them to within 11%.",
            file=sys.stderr,
        )


class Captured(RFunction):
    """A function of the study, which R runs through the global function `entry`."""

    script: SimDesignScript
    entry: str

    @property
    def site(self) -> Site:  # type: ignore[override]
        return Site(self.script.path.name, self.name)

    @property
    def global_name(self) -> str:
        return "<runSimulation>"  # as rsrc/bridge/simdesign_keys.R has it

    def select(self, values: Values) -> dict[str, Any]:
        return {"condition": self.script.condition(values)}

    def _at(self, values: Values, seeds: Seeds) -> dict[str, Any]:
        """Return the argument of the `entry`."""
        return self.script.at(values) | {"replicates": np.array(seeds.replicates)}

    def _job(self, values: Values, seeds: Seeds, data: Batch | None) -> dict[str, Any]:
        own = {"name": self.entry, "values": {"at": self._at(values, seeds)}, "sources": {}}
        return super()._job(values, seeds, None) | own


class Generate(Captured):
    """The script's generators, without its analyses."""

    entry = ".generate"

    def __init__(self, script: SimDesignScript) -> None:
        super().__init__(script, "Generate", {})

    def draw(self, values: Values, seeds: Seeds) -> tuple[Batch, Calls]:
        return DrawnOnDemand(self, values, seeds), Calls()

    def draw_now(self, values: Values, seeds: Seeds) -> tuple[Batch, Calls]:
        return super().draw(values, seeds)


class DrawnOnDemand(Batch):
    """Data that are drawn only if they are looked at. Where that fails, the item is None."""

    def __init__(self, generate: Generate, values: Values, seeds: Seeds) -> None:
        self._generate, self._values, self._seeds = generate, values, seeds

    def __len__(self) -> int:
        return len(self._seeds.replicates)

    @cached_property
    def _drawn(self) -> tuple[Batch, Calls]:
        return self._generate.draw_now(self._values, self._seeds)

    def items(self) -> list[Any]:
        batch, calls = self._drawn
        drawn = iter(batch.items() if batch else ())
        return [None if turn in calls.problems.failed else next(drawn) for turn in range(len(self))]

    def bytes_each(self) -> int:
        batch = self._drawn[0]
        return batch.bytes_each() if batch else 0


class Replicate(Captured):
    """SimDesign's replicate: it generates data, analyses them, and judges the result."""

    entry = ".replicate"

    def __init__(self, script: SimDesignScript, generate: Generate | None) -> None:
        super().__init__(script, ANALYSE, {"data": False} if generate else {})
        self._generate = generate
        self._guards: dict[tuple[int, int], SeedGuard] = {}
        self._streams_seen: list[Calls] = []  # what the latest job did to each stream
        self._changed: list[str] = []  # the script's variables that the latest job changed
        self._repeatable_rows: set[int] = set()

    def apply(self, values: Values, seeds: Seeds, data: Batch | None) -> Calls:
        calls = super().apply(values, seeds, None)
        changes_variables = bool(self._changed)
        for number, seen in enumerate(self._streams_seen):
            if (number == 0 or not self._generate) and seeds.replicates[0] == 0:
                seen.seedings.pop(0, None)  # A seed for the first replicate alone repeats nothing.
            if seen.seedings or seen.seeded_at:
                seen.problems = calls.problems
                self._guard(values, seeds.where, number).check(seen)
        if changes_variables:
            self._check_repeatable(values, seeds)
        return calls

    def _check_repeatable(self, values: Values, seeds: Seeds) -> None:
        """Refuse a script whose result depends on what earlier replicates left in a variable."""
        if (row := self.script.row_of(values)) in self._repeatable_rows:
            return
        block = Seeds(seeds.where, seeds.blocks[:1])
        first, second = (RFunction.apply(self, values, block, None) for _ in range(2))
        if self._changed and first.returned != second.returned:
            raise self.script.error(
                f"changes `{self._changed[0]}` as it runs, and gives different results from the "
                "same seed. Replicates run in any order, so keep nothing between them. For a "
                "replicate's number, use `control = list(include_replication_index = TRUE)`."
            )
        self._repeatable_rows.add(row)

    def _guard(self, values: Values, where: str, number: int) -> SeedGuard:
        """Return the guard of a stream. It tries other replicates, as a seed may follow those."""
        key = self.script.row_of(values), number
        if key not in self._guards:
            function = self._generate if number == 0 and self._generate else self
            attempt = partial(self._attempt, values, where, number)
            self._guards[key] = SeedGuard(function, where, attempt)
        return self._guards[key]

    def _attempt(
        self, values: Values, where: str, number: int, _data: int, trial: int
    ) -> tuple[Any, Calls]:
        """Run one replicate by itself. Return its data or result, and what it did to a stream."""
        replicate = trial % self.script.replications[self.script.row_of(values)]
        seed = self.script.streams(values)[0].seed(replicate)
        seeds = Seeds(f"trial {trial} of {where}", [([replicate], seed)])
        if number == 0 and self._generate:
            batch, calls = self._generate.draw_now(values, seeds)
            return batch.items(), calls
        calls = super().apply(values, seeds, None)
        return [tree for _, tree in calls.parts], self._streams_seen[number]

    def _at(self, values: Values, seeds: Seeds) -> dict[str, Any]:
        blocks = [block for block, _ in seeds.blocks]
        return super()._at(values, seeds) | {
            "block": np.array([i for i, block in enumerate(blocks, 1) for _ in block]),
            "offset": np.array([offset for block in blocks for offset in range(len(block))]),
            "seeds": [
                np.array([stream.seed(int(block[0])).integer() for block in blocks])
                for stream in self.script.streams(values)
            ],
        }

    def _run(self, job: dict[str, Any], seeds: Seeds, data: Batch | None) -> Calls:
        calls, session = super()._run(job, seeds, None), self.script.session
        if "capture" in job:
            with suppress(RCrash):  # The call that R died in is then the one to debug.
                session.call("prepare_debugging", job["capture"])
        try:
            taken = session.call("take_replicates")
        except CodeError as error:
            raise CodeError(f"twinsim cannot run {self.script.path.name}:\n{error}") from None
        if taken["fatal"]:
            raise CodeError(
                f"In {seeds.where}, SimDesign stops {self.script.path.name} in {taken['fatal']}"
            )
        calls.returned, self._changed = taken["returned"], taken["changed"]
        calls.parts = [(count, _own_numbers(tree)) for count, tree in calls.parts]
        self._streams_seen = [_seen_in(stream) for stream in taken["streams"]]
        return calls


def _seen_in(stream: dict[str, Any]) -> Calls:
    """Return the seeds that a stream's functions have set."""
    seen = Calls(drew=stream["drew"])
    for turn, place, code, seed, mark in stream["disturbances"]:
        if seed is not None:
            seen.seeded_at = Site(place, code)
        if mark is not None:
            seen.seedings[int(turn)] = Seeding(Site(place, code), seed, mark)
    return seen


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
