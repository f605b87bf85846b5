"""One scenario of a design: any range of its replicates, the same wherever it is computed."""

import time
from bisect import bisect_left
from collections.abc import Mapping
from contextlib import AbstractContextManager
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from twinsim.config import Point, describe, identity
from twinsim.engine import keys
from twinsim.engine.design import Design, Variant, as_argument
from twinsim.engine.functions.base import Calls, Function
from twinsim.engine.functions.batch import Batch, Problems, same
from twinsim.engine.functions.blame import SOMEWHERE
from twinsim.engine.functions.returns import (
    Malformed,
    Truths,
    as_truths,
    by_component,
    part_of,
    stack,
)
from twinsim.engine.functions.seeding import SeedGuard, not_repeatable
from twinsim.engine.outputs import Outputs, join, read_outputs, rows_of
from twinsim.engine.random.streams import (
    Blocks,
    Seeds,
    Stream,
    largest_block,
    loop_blocks,
    vector_blocks,
)
from twinsim.errors import CodeError, InputError
from twinsim.files import digest
from twinsim.names import python_name

_WORTH_REMEMBERING = 0.05  # seconds
_UNKNOWN_BYTES = 512  # per replicate, where methods draw for themselves or the first draws fail


@dataclass
class Drawn:
    """The data of a span of replicates."""

    span: range
    numbers: range | np.ndarray  # the replicates that have data
    batch: Batch | None
    truths: Truths  # for `numbers`
    problems: Problems
    traceback: str = ""

    def cut(self, span: range) -> "Drawn":
        if span == self.span:
            return self
        rows = slice(bisect_left(self.numbers, span.start), bisect_left(self.numbers, span.stop))
        batch = self.batch and self.batch.take(rows)
        problems = self.problems.within(span.start, span.stop)
        return Drawn(span, self.numbers[rows], batch, rows_of(self.truths, rows), problems)


class Scenario:
    """With `labels`, only those methods run. That changes no result of theirs."""

    _latest: "Scenario | None" = None

    @classmethod
    def latest(cls, design: Design, point: Point, labels: tuple[str, ...] = ()) -> "Scenario":
        """The same one as last time, if it fits, with all that it has worked out."""
        last = cls._latest
        if not (last and last.design is design and last._asked == repr((point, labels))):
            cls._latest = last = None  # free the old data first
            cls._latest = last = cls(design, point, labels)
        return last

    def __init__(self, design: Design, point: Point, labels: tuple[str, ...] = ()) -> None:
        self.design, self.point, self._asked = design, point, repr((point, labels))
        self.variants = [v for v in design.variants_in(point) if v.label in labels or not labels]
        self._identity = identity(point)
        self._name = design.name + (f" at {describe(point)}" if point else "")
        self._streams: dict[str, Stream] = {}
        self._latest_calls: dict[str, tuple[tuple[Any, ...], Calls, set[str]]] = {}
        self._guards: dict[str, SeedGuard] = {}
        self._whole: tuple[Drawn, dict[tuple[str, bool], Outputs]] | None = None

    def stream(self, owner: str) -> Stream:
        if owner not in self._streams:
            design = self.design
            language = "" if owner in ("setup", "truth", "exact") else design.language
            self._streams[owner] = Stream(design.seed, design.name, self._identity, language, owner)
        return self._streams[owner]

    def _watched(self, function: Function) -> AbstractContextManager[None]:
        return self.design.dependencies.running(function)

    def call_once(self, role: str, values: Mapping[str, Any], function: Function) -> Any:
        try:
            with self._watched(function):
                return function.once(values, self.stream(role).seed(0), str(self))
        except CodeError as error:
            raise CodeError(f"In {self}, {error}") from None

    def _remembered(self, role: str, values: Mapping[str, Any], function: Function) -> Any:
        """Keep a slow value: a true one may take a simulation of its own, in every stage."""
        design = self.design

        def compute() -> tuple[Any, bool]:
            began = time.perf_counter()
            value = self.call_once(role, values, function)
            if time.perf_counter() - began < _WORTH_REMEMBERING or not design.store.keeps_values:
                return value, False
            # If it has left anything else behind, every process must make the call for itself.
            return value, design.dependencies.program(function.language).is_as_loaded()

        calls = [(function, values)]
        if role != "setup" and (setup := design.roles.get("setup")):
            calls.append((setup, design.params | self.point))
        key = keys.of_calls(design, calls)
        name = f"{role}/{digest(self._identity, function.language)}"
        return design.store.remembered(name, (key.code, key.values), design.watch, compute)

    def key(self, variant: Variant) -> keys.Key:
        """Return the key of all the code and values behind a method's results here."""
        return keys.of_method(self.design, variant, self.values, self.design.params | self.point)

    def __str__(self) -> str:
        return self._name

    @cached_property
    def values(self) -> dict[str, Any]:
        """All that functions can ask for by name: params, grid values and those from `setup`."""
        values = self.design.params | self.point
        if not (setup := self.design.roles.get("setup")):
            return values
        more = self._remembered("setup", values, setup)
        more = {} if isinstance(more, list) and not more else more  # R's list()
        if not isinstance(more, Mapping):
            raise InputError(f"{setup.place} must return a dict (in R, a named list) of values.")
        taken = {*map(python_name, [*values, *self.design.config.tuning]), "data", "rng", "reps"}
        if twice := [name for name in more if python_name(name) in taken]:
            raise InputError(
                f"{setup.place} returns `{twice[0]}`, a name that is taken. Rename it."
            )
        arrays = {name: as_argument(v) for name, v in more.items() if isinstance(v, np.ndarray)}
        return {**values, **more, **arrays}

    @cached_property
    def truths(self) -> Truths:
        """The true value of each target, unless they depend on the data."""
        if not self.design.config.per_component:
            return self._truths
        targets = by_component({target: {"truth": v} for target, v in self._truths.items()})
        return {target: columns["truth"].reshape(()) for target, columns in targets.items()}

    @cached_property
    def _truths(self) -> Truths:
        truth = self.design.roles.get("truth")
        return {} if not truth or truth.asks_for("data") else self.truths_by(truth)

    def truths_by(self, truth: Function) -> Truths:
        given = self._remembered("truth", self.values, truth)
        try:
            return as_truths(stack([given]), constant=True)
        except Malformed as fault:
            raise InputError(f"In {self}, {truth.place} returned {fault}.") from None

    @cached_property
    def largest(self) -> int:
        """The largest block, from the size of a trial draw."""
        draw, batch = self.design.roles.get("draw"), self.trial_data(0)[0]
        if not (draw and batch):
            return largest_block(_UNKNOWN_BYTES)
        size = batch.bytes_each()
        if not same(batch.items(), self.trial_data(0)[0].items()):
            raise not_repeatable(draw, draw.culprit(lambda: self.trial_data(0), self.values))
        return largest_block(size)

    def trial_seeds(self, trial: int, count: int, variant: Variant | None = None) -> Seeds:
        """For replicates that are no part of the results."""
        where = f"trial {trial} of {self._where(variant)}"
        seed = self.stream(f"trial {variant.stream if variant else 'draw'}").seed(trial)
        return Seeds(where, [(range(count), seed)])

    def trial_data(self, trial: int, count: int = 0) -> tuple[Any, Calls]:
        """By default, as few replicates as show the shape of the data."""
        if not (draw := self.design.roles.get("draw")):
            return None, Calls()
        values, seeds = self.values, self.trial_seeds(trial, count or 1 + 2 * draw.vectorized)
        with self._watched(draw):
            return draw.draw(values, seeds)

    def _guard(self, variant: Variant | None, calls: Calls) -> None:
        """Look into the seeds that calls of a method, or else of `draw`, have set."""
        if not (calls.seedings or calls.private):
            return
        function = variant.function if variant else self.design.roles["draw"]

        def attempt(data: int, stream: int) -> tuple[Any, Calls]:
            batch, drawn = self.trial_data(data if variant else stream)
            if not variant or drawn.problems.failed:
                return batch.items(), Calls() if variant else drawn
            count = len(batch) if batch else 1 + 2 * function.vectorized
            seeds = self.trial_seeds(stream, count, variant)
            made = self._call(variant, seeds, batch)
            return [tree for _, tree in made.parts], made

        name = f"{function.place} {variant and variant.label}"
        if name not in self._guards:
            self._guards[name] = SeedGuard(function, str(self), attempt)
        self._guards[name].check(calls)

    def blocks_of(self, function: Function) -> Blocks:
        return (vector_blocks if function.vectorized else loop_blocks)(self.largest)

    @cached_property
    def _vectorized(self) -> list[Function]:
        functions = [self.design.roles.get("draw"), *(v.function for v in self.variants)]
        return [function for function in functions if function and function.vectorized]

    @cached_property
    def has_loop(self) -> bool:
        return len(self._vectorized) < len(self.variants) + ("draw" in self.design.roles)

    @cached_property
    def blocks(self) -> Blocks:
        """Where a range of replicates can be split without repeating a method's work."""
        looped = any(not variant.function.vectorized for variant in self.variants)
        return (loop_blocks if looped else vector_blocks)(self.largest)

    @cached_property
    def batches(self) -> Blocks:
        """The replicates whose data are in memory together."""
        size = self.largest
        return vector_blocks(size) if self._vectorized else Blocks(size, size)

    def _where(self, variant: Variant | None) -> str:
        tuning = f" with {describe(variant.tuning)}" if variant and variant.tuning else ""
        return f"{self}{tuning}" + " (R's run)" * (self.design.language == "r")

    def seeds(
        self, function: Function, span: range, numbers: Any = None, owner: str = "draw"
    ) -> Seeds:
        """For the replicates `numbers` of a span; by default, all."""
        stream, numbers = self.stream(owner), span if numbers is None else numbers
        # The span of a vectorized function is one block.
        cuts = self.blocks_of(function).covering(span.start, span.stop)
        starts = [span.start] if function.vectorized else [block.start for block in cuts]
        edges = pairwise([*(bisect_left(numbers, start) for start in starts), len(numbers)])
        blocks = [(numbers[a:b], stream.seed(s)) for s, (a, b) in zip(starts, edges, strict=True)]
        return Seeds(self._where(None), blocks)

    def seeds_of(self, variant: Variant, drawn: Drawn) -> Seeds:
        seeds = self.seeds(variant.function, drawn.span, drawn.numbers, variant.stream)
        return seeds._replace(where=self._where(variant))

    def draw(self, span: range) -> Drawn:
        """`span` must start where a block does and, for a vectorized `draw`, be that block."""
        drawn = Drawn(span, span, None, {}, Problems())
        if draw := self.design.roles.get("draw"):
            seeds = self.seeds(draw, span)
            with self._watched(draw):
                drawn.batch, calls = draw.draw(self.values, seeds)
            self._guard(None, calls)
            drawn.problems = calls.problems.renumbered(span, prefix="draw: ")
            drawn.traceback = calls.traceback
            if calls.problems.failed:
                drawn.numbers = np.delete(np.asarray(span), list(calls.problems.failed))
        truth = self.design.roles.get("truth")
        if truth and truth.asks_for("data") and drawn.batch:
            drawn.truths = self._truths_from_data(truth, drawn)
        else:
            count = len(drawn.numbers)
            for target, value in self._truths.items():
                shape = (count, value.shape[1]) if value.ndim else ()
                drawn.truths[target] = np.broadcast_to(value, shape) if shape else value
        return drawn

    def _truths_from_data(self, truth: Function, drawn: Drawn) -> Truths:
        seeds = self.seeds(truth, drawn.span, drawn.numbers, "truth")
        with self._watched(truth):
            calls = truth.apply(self.values, seeds, drawn.batch)
        if calls.problems.failed:
            raise CodeError(f"In {self}, {truth.place} failed:\n{calls.traceback}")
        if len(calls.parts) > 1:
            raise InputError(f"{truth.place} must return numbers of one form in every replicate.")
        return as_truths(calls.parts[0][1], constant=False)

    def _call(self, variant: Variant, seeds: Seeds, data: Batch | None) -> Calls:
        values = self.values | variant.tuning
        with self._watched(variant.function):
            return variant.function.apply(values, seeds, data)

    def _shared_call(self, variant: Variant, seeds: Seeds, data: Batch | None) -> Calls:
        """A function that returns several methods' results is called once for all of them."""
        blocks = [(len(block), seed.digest) for block, seed in seeds.blocks]
        name, call = f"{variant.stream} {variant.tuning}", (variant.function, data, blocks)
        known, calls, served = self._latest_calls.get(name, ((), Calls(), set()))
        if known != call or variant.label in served:
            calls, served = self._call(variant, seeds, data), set()
            self._guard(variant, calls)
        if not variant.home:
            return calls
        self._latest_calls[name] = call, calls, served | {variant.label}
        parts = [(count, part_of(tree, variant.method)) for count, tree in calls.parts]
        return replace(calls, parts=parts, problems=deepcopy(calls.problems))

    def apply(
        self, variant: Variant, drawn: Drawn, seeds: Seeds | None = None
    ) -> tuple[Outputs, Calls]:
        """Run one method on drawn data. Vector targets keep all their components."""
        span, numbers = drawn.span, drawn.numbers
        calls = Calls()
        if len(numbers):
            seeds = seeds or self.seeds_of(variant, drawn)
            calls = self._shared_call(variant, seeds, drawn.batch)
        outputs = read_outputs(calls, span, numbers, drawn.truths, self.design.config.per_component)
        # A warning of `draw` must not replace one that marks the count as a lower bound.
        marked = {i: text for i, text in outputs.problems.warned.items() if SOMEWHERE in text}
        outputs.problems.update(drawn.problems)
        outputs.problems.warned.update(marked)
        return outputs, calls

    def data_for(self, span: range) -> Drawn:
        """The data of a span within one of `batches`, as the functions of one replicate see it."""
        return self._whole_block(span.start)[0].cut(span) if self._vectorized else self.draw(span)

    def outputs(self, variant: Variant, drawn: Drawn, reduce: bool = False) -> Outputs:
        """With `reduce`, vector targets are replaced by their scores."""
        config, vectorized = self.design.config, variant.function.vectorized
        whole, done = self._whole_block(drawn.span.start) if vectorized else (drawn, {})
        if (variant.label, reduce) not in done:
            outputs = self.apply(variant, whole)[0]
            # Before any cut, since the last bits of a sum over components depend on the layout.
            if reduce:
                outputs = outputs.reduced(config, whole.span.start < config.keep, vectorized)
            done[variant.label, reduce] = outputs
        return done[variant.label, reduce].cut(drawn.span.start, drawn.span.stop)

    def _whole_block(self, replicate: int) -> tuple[Drawn, dict[tuple[str, bool], Outputs]]:
        """Remembered, since a slow method may take one block in many small steps."""
        if not self._whole or replicate not in self._whole[0].span:
            self._whole = None  # free the old data first
            self._whole = self.draw(self.batches.around(replicate)), {}
        return self._whole

    def run(self, start: int, stop: int) -> dict[str, Outputs]:
        """Each method's outputs, by label."""
        first, steps = self.blocks.around(start).start, []
        for batch in self.batches.covering(first, stop):
            drawn = self.data_for(range(max(first, batch.start), min(stop, batch.stop)))
            steps.append({v.label: self.outputs(v, drawn, reduce=True) for v in self.variants})
        return {label: join([each[label] for each in steps]).cut(start, stop) for label in steps[0]}
