"""Python functions of one replicate, with their failures and warnings as data."""

import inspect
import pdb
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from twinsim.engine.functions import tracing
from twinsim.engine.functions.base import Calls, Function, Values
from twinsim.engine.functions.batch import CONSTANTS, Batch, Listed, is_masked, private_copy
from twinsim.engine.functions.reshaping import Reshaper
from twinsim.engine.functions.returns import Malformed, Tree, stack
from twinsim.engine.functions.seeding import not_repeatable
from twinsim.engine.random.generators import Generators, Site, seeded
from twinsim.engine.random.streams import Seed, Seeds
from twinsim.errors import blamed_on, their_traceback
from twinsim.names import printable
from twinsim.processes.monitor import REPLICATE, monitor

_LONGEST_MESSAGE = 2000


def message_of(problem: BaseException) -> str:
    return printable(f"{type(problem).__name__}: {problem}".removesuffix(": ")[:_LONGEST_MESSAGE])


class PythonFunction(Function):
    """What the looped and the vectorized kind have in common."""

    language = "python"

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.name = function.__name__
        self.doc = inspect.getdoc(function) or ""
        code = getattr(inspect.unwrap(function), "__code__", None)
        if code:
            file = Path(code.co_filename).name
            self.place = f"`{self.name}` in {file}"
            self.site = Site(f"{file}, line {code.co_firstlineno}", self.name)
        else:
            self.place = f"`{self.name}`"
            self.site = Site("its start", self.name)
        parameters = inspect.signature(function).parameters.values()
        named = [p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        self.arguments = {p.name: p.default is not p.empty for p in named}
        self.takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters)

    @property
    def call(self) -> Callable[..., Any]:
        """The function, such that it takes `data` and `replicate` under those names."""
        return self._call_with_sources if self.sources else self.function

    def _call_with_sources(self, /, data: Any = None, replicate: Any = None, **given: Any) -> Any:
        for name, source in self.per_replicate.items():
            whole, _, part = source.partition("$")
            value = data if whole == "data" else replicate
            given[name] = _part_of(value, part) if part else value
        # The config may also give an argument with one of these two names a value of its own.
        for name, value in (("data", data), ("replicate", replicate)):
            if name in self.arguments and value is not None:
                given.setdefault(name, value)
        return self.function(**given)

    @cached_property
    def _held_generators(self) -> list[Any]:
        return tracing.outside_generators([self.function])

    def _outside_generators(self, values: Values) -> list[Any]:
        return [*self._held_generators, *tracing.outside_generators(values.values())]

    def culprit(self, call: Callable[[], Any], values: Values) -> Site | None:
        return tracing.first_divergence(call, self._outside_generators(values))

    @contextmanager
    def running(self, seed: Seed, on_warning: Callable[[str], Any]) -> Iterator[Generators]:
        """Seed the global generators for the block, and pass each warning to `on_warning`."""
        with warnings.catch_warnings(), seeded(seed) as generators:
            # Appended, so that filters which the user has set still hold.
            warnings.simplefilter("always", append=True)
            warnings.showwarning = lambda warning, *_, **__: on_warning(message_of(warning))
            yield generators

    def guarded(self, call: Callable[[], Any], values: Values) -> Any:
        """Refuse a call that moves a generator which outlives it, such as one at the file's top.

        Each process would have its own copy of that, and all would draw the same numbers.
        """
        outside = self._outside_generators(self.select(values))
        before = tracing.states(outside)
        result = call()
        if outside and tracing.states(outside) != before:
            raise not_repeatable(self, tracing.first_divergence(call, outside))
        return result

    def on_generator(self, values: Values, rng: np.random.Generator, data: Batch | None) -> Any:
        """Call it for one replicate, on the caller's random numbers."""
        arguments = self.select({**values, "reps": 1})
        if data and self.asks_for("data"):
            arguments["data"] = data.stacked() if self.vectorized else data.items()[0]
        if self.asks_for("rng"):
            arguments["rng"] = rng
        result = self.call(**arguments)
        return _first_replicate(result) if self.vectorized else result

    def once(self, values: Values, seed: Seed, where: str) -> Any:
        arguments = self.select(values)
        if self.asks_for("rng"):
            arguments["rng"] = np.random.Generator(bits_of(seed))

        def call() -> Any:
            with monitor.during(f"{self.place}, in {where}"), self.running(seed, print):
                return self.function(**arguments)

        with blamed_on(self.place):
            return self.guarded(call, values)


def _part_of(data: Any, part: str) -> Any:
    """Return a part of the data by its name, or by its position from 1."""
    if not part.isdigit():
        return data[part]
    is_keyed = isinstance(data, dict) or hasattr(data, "columns")
    return data[list(data)[int(part) - 1]] if is_keyed else data[int(part) - 1]


def bits_of(seed: Seed) -> np.random.SFC64:
    # A new Seed, since one counts the children that it has spawned.
    return np.random.SFC64(Seed(seed.digest))  # type: ignore[arg-type]


def _first_replicate(result: Any) -> Any:
    if isinstance(result, dict):
        return {key: _first_replicate(part) for key, part in result.items()}
    return result[0] if np.ndim(result) else result


def debug_call(function: Callable[..., Any], arguments: dict[str, Any]) -> None:
    """Stop where the function fails or, if it does not, at its first line."""
    again = private_copy(arguments)
    try:
        function(**arguments)
    except Exception as error:
        pdb.post_mortem(error.__traceback__)
    else:
        pdb.runcall(function, **again)


class Looped(PythonFunction):
    """A function that is called once for each replicate."""

    def draw(self, values: Values, seeds: Seeds) -> tuple[Batch, Calls]:
        results, calls = self.guarded(lambda: self._each(values, seeds, None, private_copy), values)
        failed = calls.problems.failed
        return Listed([data for i, data in enumerate(results) if i not in failed]), calls

    def apply(self, values: Values, seeds: Seeds, data: Batch | None) -> Calls:
        results, calls = self.guarded(lambda: self._each(values, seeds, data, snapshot), values)
        if not self.reshaper:
            with suppress(Malformed):
                calls.parts = [(len(results), stack(results))]
                return calls
        if self.reshaper:
            calls.parts = self.reshaper.parts(results, self.given(values))
        else:
            calls.parts = [_part_for(result) for result in results]
        return calls

    def debug(self, values: Values, seeds: Seeds, data: Batch | None) -> None:
        calls_left = len(seeds.replicates)

        def call(**given: Any) -> Any:
            nonlocal calls_left
            calls_left -= 1
            return self.call(**given) if calls_left else debug_call(self.call, given)

        self._each(values, seeds, data, snapshot, call)

    def _each(
        self,
        values: Values,
        seeds: Seeds,
        data: Batch | None,
        keep: Callable[[Any], Any],
        call: Callable[..., Any] | None = None,
    ) -> tuple[list[Any], Calls]:
        """Call the function for each replicate, and return the results and what else came of it.

        `keep` copies each result at once, since a function may return one object every time.
        The inner loop is all that twinsim adds to a replicate's time, so it calls no helpers.
        """
        results: list[Any] = []
        calls = Calls()
        call = call or self.call
        arguments = self.select(values)
        failed, warned = calls.problems.failed, calls.problems.warned
        with_data = data is not None and self.asks_for("data")
        with_rng = self.asks_for("rng")
        with_number = self.asks_for("replicate")
        items = iter(data.items()) if data and with_data else repeat(None)
        what = f"{self.place}, in {seeds.where}"
        lost, shared_numbers = monitor.lost_in(what), monitor.numbers

        def on_warning(text: str) -> None:
            warned.setdefault(len(results), text)

        with monitor.during(what), self.running(seeds.first_seed, on_warning) as generators:
            for block, seed in seeds.blocks:
                generators.start(seed)
                bits = bits_of(seed)
                if with_rng:
                    arguments["rng"] = np.random.Generator(bits)
                # Each replicate sets `rng` anew, so one that only hands copies of it to other
                # processes still gets numbers of its own.
                state: Any = bits.state
                starts = bits.random_raw((len(block), 4)).tolist() if with_rng else repeat(None)
                for replicate, start, item in zip(block, starts, items, strict=False):
                    shared_numbers[REPLICATE] = replicate
                    if with_rng:
                        state["state"]["state"] = start
                        bits.state = state
                    if with_data:
                        arguments["data"] = item
                    if with_number:
                        arguments["replicate"] = int(replicate)
                    result = None
                    try:
                        if replicate in lost:
                            failed[len(results)] = calls.traceback = lost[replicate]
                        elif type(result := call(**arguments)) not in CONSTANTS:
                            result = keep(result)
                    except (Exception, SystemExit) as error:
                        failed[len(results)], result = message_of(error), None
                        if not calls.traceback or replicate == seeds.blocks[-1][0][-1]:
                            calls.traceback = their_traceback(error)
                    if generators.disturbed:
                        if seeding := generators.seeding():
                            calls.seedings[len(results)] = seeding
                        if generators.disturbed:  # The function has not put the old state back.
                            generators.start(seed.child(int(replicate)))
                    results.append(result)
                if with_rng and len(block):
                    calls.drew |= bits.state["state"]["state"].tolist() != start
            calls.seeded_at = generators.seeded_at
            calls.drew |= bool(calls.seeded_at) and generators.drew()
        return results, calls


def snapshot(result: Any) -> Any:
    """Return a copy of a method's result, with NaN for what is masked."""
    if isinstance(result, dict):
        return {k: v if type(v) in CONSTANTS else snapshot(v) for k, v in result.items()}
    if is_masked(result):
        return np.ma.filled(result.astype(float), np.nan)
    if isinstance(result, list | tuple):
        return [snapshot(part) for part in result]
    return result.copy() if isinstance(result, np.ndarray) or hasattr(result, "iloc") else result


def _part_for(result: Any) -> tuple[int, Tree | Malformed]:
    """Read one result by itself. If it is not all numbers, its text may be an outcome."""
    try:
        return 1, stack([result])
    except Malformed as fault:
        return Reshaper().parts([result], {})[0] if isinstance(result, dict) else (1, fault)
