"""Python functions of a block of replicates, and finding the replicates that a fault is due to."""

import warnings
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from twinsim.engine.functions.base import Calls, Values
from twinsim.engine.functions.batch import Batch, Listed, Stacked, private
from twinsim.engine.functions.python import (
    Looped,
    PythonFunction,
    bits_of,
    debug_call,
    message_of,
    snapshot,
)
from twinsim.engine.functions.returns import Malformed, Tree, stack_vectorized
from twinsim.engine.random.rng import BlockGenerator
from twinsim.engine.random.streams import Seeds
from twinsim.errors import InputError, their_traceback
from twinsim.processes.pulse import Call, pulse

_SOMEWHERE = "(somewhere in the block that starts here)"
_WHOLE_BLOCK = (
    "(this failed a whole block: `failed` counts sound replicates too, so it and `undefined` are "
    "no estimates of a rate, and all other measures rest on fewer replicates)"
)


class _Attempt(NamedTuple):
    result: Any = None
    warned: str = ""
    failure: str = ""
    traceback: str = ""
    located: tuple[Any, ...] = ()  # warnings that name their replicates


def _names_its_rows(warning: Warning | str, count: int) -> bool:
    """As those of `twinsim.fits` do. `problem` is the kind: "failed", "warned" or "message"."""
    has_all = all(hasattr(warning, name) for name in ("problem", "text", "rows"))
    return has_all and getattr(warning, "count", None) == count


class Vectorized(PythonFunction):
    vectorized = True
    last_bits: Any  # behind the `rng` of the latest call

    def draw(self, values: Values, seeds: Seeds) -> tuple[Batch, Calls]:
        block = _Block(self, values, seeds, None)
        attempt = self.guarded(lambda: block.attempt(block.rows, locate=False), values)
        if attempt.failure:
            block.fail(block.rows, attempt)
            return Listed([]), block.calls
        if attempt.warned:
            block.calls.problems.warned[0] = f"{attempt.warned} {_SOMEWHERE}"
        batch = Stacked(private(attempt.result), len(block.rows))
        for array in batch.arrays():
            if array.shape[:1] != (len(batch),):
                raise InputError(
                    f"{self.place} returned an array of shape {array.shape} for reps={len(batch)}. "
                    "In a vectorized function the first axis is the replicate: use "
                    "size=(reps, ...)."
                )
        return batch, block.calls

    def apply(self, values: Values, seeds: Seeds, data: Batch | None) -> Calls:
        return self.guarded(lambda: _Block(self, values, seeds, data).solve(), values)

    def debug(self, values: Values, seeds: Seeds, data: Batch | None) -> None:
        block = _Block(self, values, seeds, data)
        with self.running(seeds.blocks[0][1], print):
            debug_call(self.function, block.arguments(block.rows))


@dataclass
class _Block:
    """The calls of a function on one block: one, unless something goes wrong in it."""

    function: Vectorized
    values: Values
    seeds: Seeds
    data: Batch | None
    calls: Calls = field(default_factory=Calls)

    def __post_init__(self) -> None:
        [(self.replicates, self.seed)] = self.seeds.blocks
        self.rows = range(len(self.replicates))
        self.data = self.data if self.function.asks_for("data") else None

    def _seed_of(self, rows: range) -> Any:
        return self.seed if rows == self.rows else self.seed.child(rows)

    def arguments(self, rows: range) -> dict[str, Any]:
        arguments = self.function.select({**self.values, "reps": len(rows)})
        if self.function.asks_for("rng"):
            self.function.last_bits = bits_of(self._seed_of(rows))
            arguments["rng"] = BlockGenerator(self.function.last_bits)
        if self.data is not None:
            part = self.data if rows == self.rows else self.data.take(slice(rows.start, rows.stop))
            arguments["data"] = part.stacked()
        return arguments

    def attempt(self, rows: range, locate: bool = True) -> _Attempt:
        function, calls, seed = self.function, self.calls, self._seed_of(rows)
        what = f"{function.place}, in {self.seeds.where}"
        call = Call(what, int(self.replicates[rows.start]), len(rows))
        if lost := pulse.lost.get(call):
            return _Attempt(failure=lost, traceback=lost)
        warned: list[str] = []
        located: list[Any] = []

        def on_warning(message: Any, *_: Any, **__: Any) -> None:
            if locate and _names_its_rows(message, len(rows)):
                located.append(message)
            else:
                warned.append(message_of(message))

        arguments = self.arguments(rows)
        with pulse.during(*call), function.running(seed, warned.append) as generators:
            warnings.showwarning = on_warning  # `running` puts the old one back.
            try:
                result = function.function(**arguments)
            except (Exception, SystemExit) as error:
                return _Attempt(failure=message_of(error), traceback=their_traceback(error))
            if seeding := generators.seeding():
                calls.seedings.update(dict.fromkeys(rows, seeding))
            calls.private, calls.drew = generators.private, function.asks_for("rng")
            if calls.private:
                moved = calls.drew and function.last_bits.random_raw() != bits_of(seed).random_raw()
                calls.drew = moved or generators.drew()
        return _Attempt(result, warned[0] if warned else "", located=tuple(located))

    def solve(self) -> Calls:
        """After an exception, only the replicates that raise it alone have failed."""
        attempt = self.attempt(self.rows)
        halved = attempt.failure and self.data is not None
        if not attempt.failure:
            self._accept(self.rows, attempt)
        elif not (halved and self._halve(self.rows, attempt)):
            # The fault lies in the function's own draws, which differ in every attempt. Going on
            # until it vanished would amount to redrawing, so each replicate gets one last try.
            self.calls = Calls()
            for row in self.rows:
                self._settle(range(row, row + 1))
            if not self.calls.problems.failed:
                self.calls = Calls()
                self.fail(self.rows, attempt)
        return self.calls

    def _settle(self, rows: range) -> bool | None:
        """None if these rows raise nothing; else whether the culprits among them were found."""
        attempt = self.attempt(rows)
        if attempt.failure:
            return self._halve(rows, attempt)
        self._accept(rows, attempt)
        return None

    def _halve(self, rows: range, attempt: _Attempt) -> bool:
        if len(rows) == 1:
            self.fail(rows, attempt)
            return True
        found = [self._settle(half) for half in _halves(rows)]
        return True in found and False not in found

    def _accept(self, rows: range, attempt: _Attempt) -> None:
        try:
            tree = stack_vectorized(snapshot(attempt.result), len(rows))
        except Malformed as fault:
            raise InputError(f"{self.function.place} returned {fault}.") from None
        if attempt.warned:
            self._attribute(rows, attempt.warned)
        for warning in attempt.located:
            texts = getattr(self.calls.problems, warning.problem)
            for row in warning.rows:
                texts.setdefault(rows[row], warning.text)
            if warning.problem == "failed":
                tree, self.calls.traceback = _blanked(tree, warning.rows), warning.text
        self.calls.parts.append((len(rows), tree))

    def _attribute(self, rows: range, text: str) -> None:
        """Find the replicates that a warning is about, by halving."""
        warned = self.calls.problems.warned
        before = len(warned)
        if len(rows) > 1 and self.data is not None and not self.function.asks_for("rng"):
            for half in _halves(rows):
                if again := self.attempt(half).warned:
                    self._attribute(half, again)
        if len(warned) == before:
            warned[rows[0]] = text if len(rows) == 1 else f"{text} {_SOMEWHERE}"

    def fail(self, rows: range, attempt: _Attempt) -> None:
        text = attempt.failure if len(rows) == 1 else f"{attempt.failure} {_WHOLE_BLOCK}"
        self.calls.parts.append((len(rows), None))
        self.calls.problems.failed.update(dict.fromkeys(rows, text))
        self.calls.traceback = attempt.traceback


def _blanked(tree: Tree, rows: list[int]) -> Tree:
    """A failed replicate has no results, even where they were made from NaN, as `p < 0.05` is."""
    if isinstance(tree, dict):
        return {name: _blanked(part, rows) for name, part in tree.items()}
    if tree is not None:
        tree = tree.copy("K")
        tree[rows] = np.nan
    return tree


def _halves(rows: range) -> tuple[range, range]:
    return rows[: len(rows) // 2], rows[len(rows) // 2 :]


def from_python(function: Any, vectorized: bool = False) -> PythonFunction:
    return (Vectorized if vectorized else Looped)(function)
