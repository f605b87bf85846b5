"""One scenario of a design: any range of its replicates, the same wherever it is computed."""

import time
from bisect import bisect_left
from collections.abc import Mapping
from contextlib import AbstractContextManager
from copy import deepcopy
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from twinsim.config import Point, describe, identity
from twinsim.engine import keys
from twinsim.engine.design import Design, Variant, as_argument
from twinsim.engine.drawn import Drawn
from twinsim.engine.functions.base import Calls, Function
from twinsim.engine.functions.batch import Batch, Problems, same
from twinsim.engine.functions.locating import SOMEWHERE
from twinsim.engine.functions.returns import (
    Malformed,
    Truths,
    as_truths,
    by_component,
    part_of,
    stack,
)
from twinsim.engine.functions.seeding import SeedGuard, not_repeatable
from twinsim.engine.outputs import Outputs, join, read_outputs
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
_TRIALS_FOR_METHODS = 32
_UNKNOWN_BYTES = 512  # per replicate, where methods draw for themselves or the first draws fail


class _SharedCall(NamedTuple):
    """The latest call of a function that returns the results of several methods."""

    given: tuple[Any, ...]
    calls: Calls
    served: set[str]  # the labels of the methods that have had their part of it


class _Block(NamedTuple):
    """The data of the block in hand, and the vectorized methods' outputs on them so far."""

    drawn: Drawn
    outputs: dict[tuple[str, bool], Outputs]  # by label, and whether they are reduced


class Scenario:
    """Computes replicates. With `labels`, only those methods run, which changes no result."""

    _latest: "Scenario | None" = None

    @classmethod
    def latest(cls, design: Design, point: Point, labels: tuple[str, ...] = ()) -> "Scenario":
        """Return the same one as last time if it fits, with all that it has worked out."""
        last = cls._latest
        if not (last and last.design is design and last._asked == repr((point, labels))):
            cls._latest = cls(design, point, labels)
        assert cls._latest
        return cls._latest

    def __init__(self, design: Design, point: Point, labels: tuple[str, ...] = ()) -> None:
        self.design = design
        self.point = point
        self._asked = repr((point, labels))
        self.variants = [v for v in design.variants_in(point) if v.label in labels or not labels]
        self._identity = identity(point)
        self._name = design.name + (f" at {describe(point)}" if point else "")
        self._streams: dict[str, Stream] = {}
        self._shared_calls: dict[str, _SharedCall] = {}
        self._guards: dict[str, SeedGuard] = {}
        self._whole: _Block | None = None

    def __str__(self) -> str:
        return self._name

    def stream(self, owner: str) -> Stream:
        """Return a function's random numbers. Both languages' runs share one set of true values."""
        if owner not in self._streams:
            design = self.design
            language = "" if owner in ("setup", "truth", "exact") else design.language
            self._streams[owner] = Stream(design.seed, design.name, self._identity, language, owner)
        return self._streams[owner]

    def _watched(self, function: Function) -> AbstractContextManager[None]:
        return self.design.dependencies.running(function)

    # What is the same in every replicate

    def call_once(self, role: str, values: Mapping[str, Any], function: Function) -> Any:
        try:
            with self._watched(function):
                return function.once(values, self.stream(role).seed(0), str(self))
        except CodeError as error:
            raise CodeError(f"In {self}, {error}") from None

    def _remembered(self, role: str, values: Mapping[str, Any], function: Function) -> Any:
        """Call a function once, and store its value if that is slow, as a simulated truth is."""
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
            calls.append((setup, design.given_in(self.point)))
        key = keys.of_calls(design, calls)
        name = f"{role}/{digest(self._identity, function.language)}"
        return design.store.remembered(name, (key.code, key.values), design.watch, compute)

    def key(self, variant: Variant) -> keys.Key:
        """Return the key of all the code and values behind a method's results here."""
        return keys.of_method(self.design, variant, self.values, self.design.given_in(self.point))

    @cached_property
    def values(self) -> dict[str, Any]:
        """All that functions can ask for by name: params, grid values and those from `setup`."""
        values = self.design.given_in(self.point)
        if not (setup := self.design.roles.get("setup")):
            return values
        more = self._remembered("setup", values, setup)
        if isinstance(more, list) and not more:  # R's list()
            more = {}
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
        if stated := self.design.config.truths:
            try:
                return as_truths(stack([keys.stated_truths(stated, self.values)]), constant=True)
            except Malformed as fault:
                raise InputError(f"In {self}, `truth` in the config names {fault}.") from None
        truth = self.design.roles.get("truth")
        return {} if not truth or truth.asks_for("data") else self.truths_by(truth)

    def truths_by(self, truth: Function) -> Truths:
        given = self._remembered("truth", self.values, truth)
        try:
            return as_truths(stack([given]), constant=True)
        except Malformed as fault:
            raise InputError(f"In {self}, {truth.place} returned {fault}.") from None

    # Trial replicates, which are no part of the results

    @cached_property
    def largest(self) -> int:
        """The size of the largest block, which follows from that of a trial draw."""
        draw = self.design.roles.get("draw")
        batch, _ = self.trial_data(0)
        if not (draw and batch):
            return largest_block(_UNKNOWN_BYTES)
        size = batch.bytes_each()
        if not same(batch.items(), self.trial_data(0)[0].items()):
            raise not_repeatable(draw, draw.culprit(lambda: self.trial_data(0), self.values))
        return largest_block(size)

    def trial_seeds(self, trial: int, count: int, variant: Variant | None = None) -> Seeds:
        """Return the seeds of a numbered trial of a method, or else of `draw`."""
        where = f"trial {trial} of {self._where(variant)}"
        seed = self.stream(f"trial {variant.stream if variant else 'draw'}").seed(trial)
        return Seeds(where, [(range(trial, trial + count), seed)])

    def trial_data(self, trial: int, count: int = 0) -> tuple[Any, Calls]:
        """Draw the data of a numbered trial: by default, just enough to show their shape."""
        if not (draw := self.design.roles.get("draw")):
            return None, Calls()
        values = self.values
        seeds = self.trial_seeds(trial, count or _fewest_replicates(draw))
        with self._watched(draw):
            return draw.draw(values, seeds)

    def _guard(self, variant: Variant | None, calls: Calls) -> None:
        """Look into the seeds that calls of a method, or else of `draw`, have set."""
        if not (calls.seedings or calls.seeded_at):
            return
        function = variant.function if variant else self.design.roles["draw"]

        name = f"{function.place} {variant and variant.label}"
        if name not in self._guards:
            attempt = partial(self._attempt, variant)
            self._guards[name] = SeedGuard(function, str(self), attempt)
        self._guards[name].check(calls)

    def _attempt(self, variant: Variant | None, data: int, stream: int) -> tuple[Any, Calls]:
        """Return the results of a method, or else of `draw`, on numbered trial data and seeds."""
        if not variant:
            batch, calls = self.trial_data(stream)
            return batch.items(), calls
        batch, of_draw = self.trial_data(data)
        if of_draw.problems.failed:
            return batch.items(), Calls()
        count = len(batch) if batch else _fewest_replicates(variant.function)
        calls = self._call(variant, self.trial_seeds(stream, count, variant), batch)
        return [tree for _, tree in calls.parts], calls

    def methods_returned(self, variant: Variant) -> list[str]:
        """Return the methods that a function gives rows for, in the first trial where it works."""

        def compute() -> tuple[list[str], bool]:
            why = ""
            for trial in range(_TRIALS_FOR_METHODS):
                batch, calls = self.trial_data(trial)
                if not calls.problems.failed:
                    calls = self._call(variant, self.trial_seeds(trial, 1, variant), batch)
                for _, tree in calls.parts:
                    if isinstance(tree, dict) and tree:
                        return list(tree), self.design.store.keeps_values
                    why = why or calls.traceback or f"It returned {tree or 'no rows'}."
                why = why or calls.traceback
            function = variant.function
            raise CodeError(f"In {self}, {function.place} gave no result:\n{why}{function.advice}")

        key = self.key(variant)
        name = f"methods/{digest(self._identity, variant.label)}"
        return self.design.store.remembered(
            name, (key.code, key.values), self.design.watch, compute
        )

    # Blocks and their seeds

    def blocks_of(self, function: Function) -> Blocks:
        return (vector_blocks if function.vectorized else loop_blocks)(self.largest)

    @cached_property
    def _vectorized(self) -> list[Function]:
        functions = [self.design.roles.get("draw"), *(v.function for v in self.variants)]
        return [function for function in functions if function and function.vectorized]

    @cached_property
    def has_loop(self) -> bool:
        """Whether `draw` or any method is called once for each replicate."""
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
        run = " (R's run)" if self.design.language == "r" else ""
        return f"{self}{tuning}{run}"

    def seeds(
        self, function: Function, span: range, numbers: Any = None, owner: str = "draw"
    ) -> Seeds:
        """Return the seeds for the replicates `numbers` of a span, which by default are all."""
        stream = self.stream(owner)
        numbers = span if numbers is None else numbers
        cuts = self.blocks_of(function).covering(span.start, span.stop)
        blocks = []
        for block in [span] if function.vectorized else cuts:
            own = numbers[bisect_left(numbers, block.start) : bisect_left(numbers, block.stop)]
            blocks.append((own, stream.seed(block.start)))
        return Seeds(self._where(None), blocks)

    def seeds_of(self, variant: Variant, drawn: Drawn) -> Seeds:
        seeds = self.seeds(variant.function, drawn.span, drawn.numbers, variant.stream)
        return seeds._replace(where=self._where(variant))

    # The replicates themselves

    def draw(self, span: range) -> Drawn:
        """Draw a span that starts where a block does. For a vectorized `draw`, it is that block."""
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
            for target, value in self._truths.items():
                if value.ndim:  # A vector gets a row for each replicate.
                    value = np.broadcast_to(value, (len(drawn.numbers), value.shape[1]))
                drawn.truths[target] = value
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
        """Return one method's part of a call that is made once for several methods."""
        name = f"{variant.stream} {variant.tuning}"
        given = variant.function, data, [(len(block), seed.digest) for block, seed in seeds.blocks]
        shared = self._shared_calls.get(name)
        # A method that asks again wants a new call, to see whether the results repeat.
        if not shared or shared.given != given or variant.label in shared.served:
            shared = _SharedCall(given, self._guarded_call(variant, seeds, data), set())
            self._shared_calls[name] = shared
        shared.served.add(variant.label)
        parts = [(count, part_of(tree, variant.method)) for count, tree in shared.calls.parts]
        return replace(shared.calls, parts=parts, problems=deepcopy(shared.calls.problems))

    def _guarded_call(self, variant: Variant, seeds: Seeds, data: Batch | None) -> Calls:
        calls = self._call(variant, seeds, data)
        self._guard(variant, calls)
        return calls

    def apply(
        self, variant: Variant, drawn: Drawn, seeds: Seeds | None = None
    ) -> tuple[Outputs, Calls]:
        """Run one method on drawn data. Vector targets keep all their components."""
        span, numbers = drawn.span, drawn.numbers
        calls = Calls()
        if len(numbers):
            seeds = seeds or self.seeds_of(variant, drawn)
            call = self._shared_call if variant.home else self._guarded_call
            calls = call(variant, seeds, drawn.batch)
        outputs = read_outputs(calls, span, numbers, drawn.truths, self.design.config.per_component)
        # A warning of `draw` must not replace one that marks the count as a lower bound.
        marked = {i: text for i, text in outputs.problems.warned.items() if SOMEWHERE in text}
        outputs.problems.update(drawn.problems)
        outputs.problems.warned.update(marked)
        return outputs, calls

    def data_for(self, span: range) -> Drawn:
        """Return the data of a span that lies within one of `batches`."""
        if self._vectorized:
            return self._whole_block(span.start).drawn.cut(span)
        return self.draw(span)

    def outputs(self, variant: Variant, drawn: Drawn, reduce: bool = False) -> Outputs:
        """Return a method's outputs. With `reduce`, vector targets are replaced by their scores."""
        config = self.design.config
        vectorized = variant.function.vectorized
        whole, done = self._whole_block(drawn.span.start) if vectorized else (drawn, {})
        if (variant.label, reduce) not in done:
            outputs = self.apply(variant, whole)[0]
            # Before any cut, since the last bits of a sum over components depend on the layout.
            if reduce:
                outputs = outputs.reduced(config, whole.span.start < config.keep, vectorized)
            done[variant.label, reduce] = outputs
        return done[variant.label, reduce].cut(drawn.span.start, drawn.span.stop)

    def _whole_block(self, replicate: int) -> _Block:
        """Return a replicate's block, which is kept since a slow method takes it in many steps."""
        if not self._whole or replicate not in self._whole.drawn.span:
            self._whole = None  # This frees the old data before the new are drawn.
            self._whole = _Block(self.draw(self.batches.around(replicate)), {})
        return self._whole

    def run(self, start: int, stop: int) -> dict[str, Outputs]:
        """Compute the replicates from `start` up to `stop`, and return the outputs by label."""
        first = self.blocks.around(start).start
        steps = []
        for batch in self.batches.covering(first, stop):
            drawn = self.data_for(range(max(first, batch.start), min(stop, batch.stop)))
            steps.append({v.label: self.outputs(v, drawn, reduce=True) for v in self.variants})
        return {label: join([each[label] for each in steps]).cut(start, stop) for label in steps[0]}


def _fewest_replicates(function: Function) -> int:
    """Return the size of a trial. With three, a vectorized function shows its replicates' axis."""
    return 3 if function.vectorized else 1
