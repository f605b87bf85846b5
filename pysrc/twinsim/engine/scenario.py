"""One scenario of a design: any range of its replicates, the same wherever it is computed."""

import time
from bisect import bisect_left
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pickle import PicklingError
from typing import Any

import numpy as np

from twinsim.config import Point, describe, identity
from twinsim.engine.design import Design, Variant, as_argument
from twinsim.engine.functions.base import Calls, Function, Seeds
from twinsim.engine.functions.batch import Batch, Problems
from twinsim.engine.functions.returns import Malformed, Truths, as_truths, stack
from twinsim.engine.outputs import Outputs, Piece, join, read_outputs, rows_of
from twinsim.engine.random.streams import Blocks, Stream, largest_block, loop_blocks, vector_blocks
from twinsim.errors import CodeError, InputError
from twinsim.names import python_name

_WORTH_REMEMBERING = 0.02  # seconds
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
    def __init__(self, design: Design, point: Point) -> None:
        self.design, self.point = design, point
        self.variants = design.variants_in(point)
        self._identity = identity(point)
        self._streams: dict[str, Stream] = {}
        self._whole: tuple[Drawn, dict[tuple[str, bool], Outputs]] | None = None

    def stream(self, owner: str) -> Stream:
        if owner not in self._streams:
            design = self.design
            language = "" if owner == "setup" else design.language
            self._streams[owner] = Stream(design.seed, design.name, self._identity, language, owner)
        return self._streams[owner]

    def call_once(
        self, role: str, values: Mapping[str, Any], function: Function | None = None
    ) -> Any:
        try:
            return (function or self.design.roles[role]).once(values, self.stream(role).seed(0))
        except CodeError as error:
            raise CodeError(f"In {self}, {error}") from None

    def _remembered(self, role: str, values: Mapping[str, Any]) -> Any:
        """A true value may take a simulation of its own, and every stage needs it."""
        memo = self.design.memos.get(role)
        if memo and (found := memo.load(self.point)) is not None:
            return found
        began = time.perf_counter()
        value = self.call_once(role, values)
        if memo and time.perf_counter() - began > _WORTH_REMEMBERING:
            with suppress(PicklingError, TypeError, AttributeError):  # such as a lambda in it
                memo.save(self.point, value)
        return value

    def __str__(self) -> str:
        return self.design.name + (f" at {describe(self.point)}" if self.point else "")

    @cached_property
    def values(self) -> dict[str, Any]:
        """All that functions can ask for by name: params, grid values and those from `setup`."""
        values = self.design.params | self.point
        if not (setup := self.design.roles.get("setup")):
            return values
        more = self._remembered("setup", values)
        if not isinstance(more, Mapping):
            raise InputError(f"{setup.place} must return a dict (in R, a named list) of values.")
        taken = {*map(python_name, [*values, *self.design.config.tuning]), "data", "rng", "reps"}
        if twice := [name for name in more if python_name(name) in taken]:
            raise InputError(
                f"{setup.place} returns `{twice[0]}`, a name that is taken. Rename it."
            )
        return values | {
            k: as_argument(v) if isinstance(v, np.ndarray) else v for k, v in more.items()
        }

    @cached_property
    def truths(self) -> Truths:
        """The true values, unless they depend on the data."""
        truth = self.design.roles.get("truth")
        return {} if not truth or truth.asks_for("data") else self.truths_by(truth)

    def truths_by(self, truth: Function) -> Truths:
        own = truth is self.design.roles["truth"]
        given = (
            self._remembered("truth", self.values)
            if own
            else self.call_once("truth", self.values, truth)
        )
        try:
            return as_truths(stack([given]), constant=True)
        except Malformed as fault:
            raise InputError(f"In {self}, {truth.place} returned {fault}.") from None

    @cached_property
    def largest(self) -> int:
        """The largest block, from the size of a trial draw."""
        if draw := self.design.roles.get("draw"):
            trial = [(3 if draw.vectorized else 1, self.stream("trial").seed(0))]
            if batch := draw.draw(self.values, trial)[0]:
                return largest_block(batch.bytes_each())
        return largest_block(_UNKNOWN_BYTES)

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
    def grain(self) -> Blocks:
        """Where a range of replicates can be split without repeating a method's work."""
        looped = any(not variant.function.vectorized for variant in self.variants)
        return (loop_blocks if looped else vector_blocks)(self.largest)

    @cached_property
    def spans(self) -> Blocks:
        """The replicates whose data are in memory together."""
        return (
            vector_blocks(self.largest) if self._vectorized else Blocks(self.largest, self.largest)
        )

    def seeds(self, owner: str, function: Function, span: range, numbers: Any = None) -> Seeds:
        stream = self.stream(owner)
        if function.vectorized:  # then the span is one block
            return [(len(span if numbers is None else numbers), stream.seed(span.start))]
        blocks = list(self.blocks_of(function).covering(span.start, span.stop))
        edges = [*(block.start for block in blocks), span.stop]
        if isinstance(numbers, np.ndarray):
            edges = numbers.searchsorted(edges).tolist()
        return [(edges[i + 1] - edges[i], stream.seed(b.start)) for i, b in enumerate(blocks)]

    def draw(self, span: range) -> Drawn:
        """`span` must start where a block does and, for a vectorized `draw`, be that block."""
        drawn = Drawn(span, span, None, {}, Problems())
        if draw := self.design.roles.get("draw"):
            drawn.batch, calls = draw.draw(self.values, self.seeds("draw", draw, span))
            drawn.problems = calls.problems.renumbered(span, prefix="draw: ")
            drawn.traceback = calls.traceback
            if calls.problems.failed:
                drawn.numbers = np.delete(np.asarray(span), list(calls.problems.failed))
        truth = self.design.roles.get("truth")
        if truth and truth.asks_for("data") and drawn.batch:
            drawn.truths = self._truths_from_data(truth, drawn)
        else:
            count = len(drawn.numbers)
            for target, value in self.truths.items():
                shape = (count, value.shape[1]) if value.ndim else ()
                drawn.truths[target] = np.broadcast_to(value, shape) if shape else value
        return drawn

    def _truths_from_data(self, truth: Function, drawn: Drawn) -> Truths:
        seeds = self.seeds("truth", truth, drawn.span, drawn.numbers)
        calls = truth.apply(self.values, seeds, drawn.batch)
        if calls.problems.failed:
            raise CodeError(f"In {self}, {truth.place} failed:\n{calls.traceback}")
        if len(calls.parts) > 1:
            raise InputError(f"{truth.place} must return numbers of one form in every replicate.")
        return as_truths(calls.parts[0][1], constant=False)

    def apply(
        self, variant: Variant, drawn: Drawn, seeds: Seeds | None = None
    ) -> tuple[Outputs, Calls]:
        """Run one method on drawn data. Vector targets keep all their components."""
        function, span, numbers = variant.function, drawn.span, drawn.numbers
        calls = Calls()
        if len(numbers):
            seeds = seeds or self.seeds(variant.stream, function, span, numbers)
            calls = function.apply(self.values | variant.tuning, seeds, drawn.batch)
        outputs = read_outputs(calls, span, numbers, drawn.truths)
        outputs.problems.update(drawn.problems)
        return outputs, calls

    def data_for(self, span: range) -> Drawn:
        """The data of a span within one of `spans`, as the functions of one replicate see it."""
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
            self._whole = self.draw(self.spans.around(replicate)), {}
        return self._whole

    def run(self, start: int, stop: int) -> Piece:
        first = self.grain.around(start).start
        pieces = []
        for block in self.spans.covering(first, stop):
            span = range(max(first, block.start), min(stop, block.stop))
            drawn = self.data_for(span)
            methods = {v.label: self.outputs(v, drawn, reduce=True) for v in self.variants}
            pieces.append(Piece(span, methods))
        return join(pieces).cut(start, stop)
