"""Python functions of a block of replicates, and finding the replicates that a fault is due to."""

import warnings
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from twinsim.engine.functions.base import Calls, Values
from twinsim.engine.functions.batch import (
    Batch,
    Listed,
    Stacked,
    private_copy,
    same,
    tiled,
    with_each_array,
)
from twinsim.engine.functions.locating import SOMEWHERE, Caught, UntraceableError, locate
from twinsim.engine.functions.python import (
    Looped,
    PythonFunction,
    bits_of,
    debug_call,
    message_of,
    snapshot,
)
from twinsim.engine.functions.replay import Player, Recorder
from twinsim.engine.functions.returns import Malformed, Tree, stack_vectorized
from twinsim.engine.random.rng import BlockGenerator
from twinsim.engine.random.streams import Seed, Seeds, Stream
from twinsim.errors import FailureWarning, InputError, their_traceback
from twinsim.processes.monitor import Call, monitor

WHOLE_BLOCK = (
    "(this failed a whole block: `failed` counts sound replicates too, so it and `undefined` are "
    "no estimates of a rate, and all other measures rest on fewer replicates)"
)
# No block has this many replicates, so an array with their axis never has the other draw's shape.
_OTHER_COUNT = 5


class _Attempt(NamedTuple):
    """What came of one call."""

    result: Any = None
    failure: str = ""
    traceback: str = ""
    caught: tuple[Caught, ...] = ()
    rng: Any = None  # that it was given
    drew: bool = False  # whether it may have used random numbers; known only if it warned


class _Search(Enum):
    """How the search for the replicates behind an exception has ended, in some rows."""

    NO_FAILURE = auto()
    FOUND = auto()
    VANISHED = auto()  # Some rows failed together, but neither half of them did.


class Vectorized(PythonFunction):
    """A function that is called once for a whole block of replicates."""

    vectorized = True
    last_bits: Any  # behind the `rng` of the latest call
    _other: tuple[Values, Any] | None = None  # the latest scenario's values, and its other draw
    is_recorded = False  # whether its draws have been needed again, and so are kept from now on

    def draw(self, values: Values, seeds: Seeds) -> tuple[Batch, Calls]:
        block = _Block(self, values, seeds, None)
        attempt = self.guarded(lambda: block.attempt(block.rows), values)
        if attempt.failure:
            block.fail(block.rows, attempt)
            return Listed([]), block.calls
        if attempt.caught:
            block.calls.problems.warned[0] = f"{attempt.caught[0].text} {SOMEWHERE}"
        tile = partial(_tiled_if_fixed, len(block.rows))
        data = with_each_array(tile, private_copy(attempt.result), self._other_draw(values))
        batch = Stacked(data, len(block.rows))
        for array in batch.arrays():
            if array.shape[:1] != (len(batch),):
                raise InputError(
                    f"{self.place} returned an array of shape {array.shape} for reps={len(batch)}. "
                    "In a vectorized function the first axis is the replicate: use "
                    "size=(reps, ...). Only what is the same in every draw may lack that axis."
                )
        return batch, block.calls

    def _other_draw(self, values: Values) -> Any:
        """Return other data of this scenario, which show the columns that are fixed by design.

        The shape alone would not: 256 observations can be taken for a block of 256 replicates, and
        a random column that lacks the replicates' axis is a slip.
        """
        if not self._other or self._other[0] is not values:
            seed = Stream("the fixed columns").seed(0)
            seeds = Seeds("a trial of its columns", [(range(_OTHER_COUNT), seed)])
            block = _Block(self, values, seeds, None)
            self._other = values, private_copy(block.attempt(block.rows).result)
        return self._other[1]

    def apply(self, values: Values, seeds: Seeds, data: Batch | None) -> Calls:
        return self.guarded(lambda: _Block(self, values, seeds, data).solve(), values)

    def debug(self, values: Values, seeds: Seeds, data: Batch | None) -> None:
        block = _Block(self, values, seeds, data)
        with self.running(seeds.first_seed, print):
            debug_call(self.call, block.arguments(block.rows, block.generator(block.rows)))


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

    def seed_of(self, rows: range) -> Seed:
        return self.seed if rows == self.rows else self.seed.child(rows)

    def generator(self, rows: range) -> BlockGenerator | None:
        if not self.function.asks_for("rng"):
            return None
        self.function.last_bits = bits_of(self.seed_of(rows))
        return (Recorder if self.function.is_recorded else BlockGenerator)(self.function.last_bits)

    def arguments(self, rows: range | np.ndarray, rng: BlockGenerator | None) -> dict[str, Any]:
        arguments = self.function.select({**self.values, "reps": len(rows)})
        if rng:
            arguments["rng"] = rng
        if self.function.asks_for("replicate"):
            arguments["replicate"] = np.asarray(self.replicates)[rows]
        if self.data is not None:
            picks = slice(rows.start, rows.stop) if isinstance(rows, range) else rows
            part = self.data if rows is self.rows else self.data.take(picks)
            arguments["data"] = part.stacked()
        return arguments

    def attempt(self, rows: range) -> _Attempt:
        """Call it for results."""
        return self.call(rows, self.seed_of(rows), self.generator(rows), self.calls)

    def call(
        self, rows: range | np.ndarray, seed: Seed, rng: BlockGenerator | None, calls: Calls
    ) -> _Attempt:
        """Call the function on some rows. What it does to seeds is entered in `calls`."""
        function = self.function
        what = f"{function.place}, in {self.seeds.where}"
        if not isinstance(rows, range):  # If such a call is lost, those for results are not.
            what += ", called again for its warnings"
        call = Call(what, int(self.replicates[rows[0]]), len(rows))
        if lost := monitor.lost.get(call):
            return _Attempt(failure=lost, traceback=lost)
        caught: list[Caught] = []
        arguments = self.arguments(rows, rng)
        with monitor.during(*call), function.running(seed, print) as generators:
            # `running` puts the old filters and the old hook back.
            warnings.showwarning = lambda warning, *_, **__: caught.append(Caught.read(warning))
            _let_failures_through()
            try:
                result = function.call(**arguments)
            except (Exception, SystemExit) as error:
                return _Attempt(failure=message_of(error), traceback=their_traceback(error))
            if seeding := generators.seeding():
                calls.seedings.update(dict.fromkeys(rows, seeding))
            calls.seeded_at = generators.seeded_at
            calls.drew = rng is not None
            if calls.seeded_at:
                moved = rng and rng.bit_generator.random_raw() != bits_of(seed).random_raw()
                calls.drew = bool(moved) or generators.drew()
            drew = bool(caught and (rng or calls.seeded_at or generators.drew()))
        return _Attempt(result, caught=tuple(caught), rng=rng, drew=drew)

    def solve(self) -> Calls:
        """Compute the block. After an exception, only the replicates that raise it alone fail.

        If no single replicate causes the exception, every replicate of the block counts as failed.
        """
        attempt = self.attempt(self.rows)
        if not attempt.failure:
            self._accept(self.rows, attempt)
            return self.calls
        if self.data is not None and self._search(self.rows, attempt) is _Search.FOUND:
            return self.calls
        # The fault lies in the function's own draws, which differ in every attempt. Going on until
        # it vanished would amount to redrawing, so each replicate gets one last try.
        self.calls = Calls()
        for row in self.rows:
            self._settle(range(row, row + 1))
        if not self.calls.problems.failed:
            self.calls = Calls()
            self.fail(self.rows, attempt)
        return self.calls

    def _settle(self, rows: range) -> _Search:
        """Accept the results of some rows or, if they raise an exception, search them."""
        attempt = self.attempt(rows)
        if attempt.failure:
            return self._search(rows, attempt)
        self._accept(rows, attempt)
        return _Search.NO_FAILURE

    def _search(self, rows: range, failed: _Attempt) -> _Search:
        """Halve rows that have failed together, until the ones that fail alone are left."""
        if len(rows) == 1:
            self.fail(rows, failed)
            return _Search.FOUND
        outcomes = [self._settle(half) for half in _halves(rows)]
        is_explained = _Search.FOUND in outcomes and _Search.VANISHED not in outcomes
        return _Search.FOUND if is_explained else _Search.VANISHED

    def _accept(self, rows: range, attempt: _Attempt) -> None:
        try:
            tree = stack_vectorized(snapshot(attempt.result), len(rows))
        except Malformed as fault:
            raise InputError(f"{self.function.place} returned {fault}.") from None
        if attempt.caught:
            again = _Repeater(self, rows, attempt, tree)
            found = locate(list(attempt.caught), _has_nan(tree, len(rows)), again)
            self.calls.problems.update(found.renumbered(rows))
            if found.failed:
                tree = _blanked(tree, list(found.failed))
                self.calls.traceback = found.failed[max(found.failed)]
        self.calls.parts.append((len(rows), tree))

    def fail(self, rows: range, attempt: _Attempt) -> None:
        text = attempt.failure if len(rows) == 1 else f"{attempt.failure} {WHOLE_BLOCK}"
        self.calls.parts.append((len(rows), None))
        self.calls.problems.failed.update(dict.fromkeys(rows, text))
        self.calls.traceback = attempt.traceback


@dataclass
class _Repeater:
    """Repeats a call that warned, on some of its rows and with the draws that those got in it."""

    block: _Block
    rows: range
    first: _Attempt
    tree: Tree

    def __call__(self, picks: np.ndarray) -> list[Caught]:
        seed, rng = self.block.seed_of(self.rows), None
        if self.first.rng:
            rng = Player(bits_of(seed), self._draws, picks, len(self.rows))
        attempt = self.block.call(self.rows.start + picks, seed, rng, Calls())
        if attempt.failure or (self.first.drew and not self._is_as_before(attempt, picks)):
            raise UntraceableError
        return list(attempt.caught)

    @cached_property
    def _draws(self) -> list[Any]:
        recorder = self.first.rng
        if not isinstance(recorder, Recorder):
            self.block.function.is_recorded = True
            seed = self.block.seed_of(self.rows)
            recorder = Recorder(bits_of(seed))
            self.block.call(np.asarray(self.rows), seed, recorder, Calls())
        return recorder.draws

    def _is_as_before(self, attempt: _Attempt, picks: np.ndarray) -> bool:
        try:
            tree = stack_vectorized(snapshot(attempt.result), len(picks))
        except Malformed:
            return False
        return same([column[picks] for column in _columns(self.tree)], _columns(tree), 1e-6)


def _tiled_if_fixed(count: int, array: Any, other: Any) -> Any:
    if other is None or np.shape(array) != np.shape(other):
        return array
    one, another = np.asarray(array), np.asarray(other)
    is_fixed = ((one == another) | ((one != one) & (another != another))).all()
    return tiled(array, count) if is_fixed else array


def _let_failures_through() -> None:
    """A filter that ignores all warnings hides no error in a loop, and so none in a block."""
    for action, message, category, module, _ in warnings.filters:
        if issubclass(FailureWarning, category) and not message and not module:
            if action == "ignore":
                warnings.simplefilter("always", FailureWarning)
            return


def _columns(tree: Tree) -> list[np.ndarray]:
    if isinstance(tree, dict):
        return [column for part in tree.values() for column in _columns(part)]
    return [] if tree is None else [tree]


def _has_nan(tree: Tree, count: int) -> np.ndarray:
    found = np.zeros(count, bool)
    for column in _columns(tree):
        found |= np.isnan(column).reshape(count, -1).any(axis=1)
    return found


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
    """Wrap a user's function for the engine."""
    return (Vectorized if vectorized else Looped)(function)
