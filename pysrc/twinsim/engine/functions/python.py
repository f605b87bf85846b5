"""Python functions, of one replicate or vectorized, with their failures and warnings as data."""

import inspect
import pdb
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice, repeat
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random.mtrand import get_bit_generator, set_bit_generator

from twinsim.engine.functions.base import Calls, Function, Seeds, Values
from twinsim.engine.functions.batch import Batch, Listed, Stacked, overlap, private
from twinsim.engine.functions.returns import Malformed, Tree, stack, stack_vectorized
from twinsim.engine.random.rng import BlockGenerator, LoopGenerator
from twinsim.engine.random.streams import Seed
from twinsim.errors import InputError, blamed_on, their_traceback
from twinsim.watch import watching


def from_python(function: Callable[..., Any], vectorized: bool = False) -> "PythonFunction":
    return (Vectorized if vectorized else Looped)(function)


@contextmanager
def _users_code(on_warning: Callable[[str], Any]) -> Iterator[None]:
    global_bits = get_bit_generator()
    try:
        with warnings.catch_warnings(), watching():
            # Appended, so that filters which the user has set still hold.
            warnings.simplefilter("always", append=True)
            warnings.showwarning = lambda text, kind, *_, **__: on_warning(
                f"{kind.__name__}: {text}"
            )
            yield
    finally:
        set_bit_generator(global_bits)


def _bits(seed: Seed) -> np.random.SFC64:
    bits = np.random.SFC64(seed)  # type: ignore[arg-type]
    # Code that forgets `rng`, as scipy's rvs() invites, is then reproducible all the same.
    set_bit_generator(bits)
    return bits


def _message(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def _first_replicate(result: Any) -> Any:
    if isinstance(result, dict):
        return {key: _first_replicate(part) for key, part in result.items()}
    return result[0] if np.ndim(result) else result


class PythonFunction(Function):
    language = "python"
    generator: type[np.random.Generator]

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.name = function.__name__
        self.doc = inspect.getdoc(function) or ""
        code = getattr(inspect.unwrap(function), "__code__", None)
        self.place = f"`{self.name}`" + (f" in {Path(code.co_filename).name}" if code else "")
        parameters = inspect.signature(function).parameters.values()
        named = [p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        self.arguments = {p.name: p.default is not p.empty for p in named}
        self.takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters)

    def sets_seed(self) -> bool:
        names = getattr(getattr(self.function, "__code__", None), "co_names", ())
        return bool({"seed", "default_rng", "RandomState"} & set(names))

    def _seeded(self, arguments: dict[str, Any], seed: Seed) -> dict[str, Any]:
        self.last_bits = _bits(seed)
        if "rng" in self.arguments:
            arguments["rng"] = self.generator(self.last_bits)
        return arguments

    def on_generator(self, values: Values, rng: np.random.Generator, data: Batch | None) -> Any:
        """Call it for one replicate, on the caller's random numbers."""
        arguments = self.select({**values, "reps": 1})
        if data and self.asks_for("data"):
            arguments["data"] = data.stacked() if self.vectorized else data.items()[0]
        result = self.function(**arguments | ({"rng": rng} if self.asks_for("rng") else {}))
        return _first_replicate(result) if self.vectorized else result

    def once(self, values: Values, seed: Seed) -> Any:
        with _users_code(print), blamed_on(self.place):
            return self.function(**self._seeded(self.select(values), seed))


class Looped(PythonFunction):
    generator = LoopGenerator
    _refills = False  # whether it returns one buffer again and again, which must then be copied

    def draw(self, values: Values, seeds: Seeds) -> tuple[Batch, Calls]:
        function = self.function
        call = (lambda **arguments: private(function(**arguments))) if self._refills else function
        results, calls = self._each(call, values, seeds, None)
        if failed := calls.problems.failed:
            results = [result for i, result in enumerate(results) if i not in failed]
        if not self._refills and len(results) > 1 and overlap(*results[-2:]):
            self._refills = True
            return self.draw(values, seeds)
        return Listed(results), calls

    def apply(self, values: Values, seeds: Seeds, data: Batch | None) -> Calls:
        results, calls = self._each(self.function, values, seeds, data)
        whole = _stacked_or_why_not(results)
        if isinstance(whole, Malformed):
            calls.parts = [(1, _stacked_or_why_not([result])) for result in results]
        else:
            calls.parts = [(len(results), whole)]
        return calls

    def debug(self, values: Values, seeds: Seeds, data: Batch | None) -> None:
        turns = iter(range(sum(count for count, _ in seeds) - 1, -1, -1))

        def call(**arguments: Any) -> Any:
            return self.function(**arguments) if next(turns) else _debug(self.function, arguments)

        self._each(call, values, seeds, data)

    def _each(
        self, call: Callable[..., Any], values: Values, seeds: Seeds, data: Batch | None
    ) -> tuple[list[Any], Calls]:
        results: list[Any] = []
        calls = Calls(drew="rng" in self.arguments)
        arguments = self.select(values)
        with_data = data is not None and "data" in self.arguments
        items = iter(data.items()) if data and with_data else repeat(None)
        with _users_code(lambda message: calls.problems.warned.setdefault(len(results), message)):
            for count, seed in seeds:
                self._seeded(arguments, seed)
                for item in islice(items, count):
                    if with_data:
                        arguments["data"] = item
                    try:
                        results.append(call(**arguments))
                    except (Exception, SystemExit) as error:
                        calls.problems.failed[len(results)] = _message(error)
                        results.append(None)
                        last = error
        calls.traceback = their_traceback(last) if calls.problems.failed else ""
        return results, calls


def _stacked_or_why_not(results: list[Any]) -> Tree | Malformed:
    try:
        return stack(results)
    except Malformed as error:
        return error


def _debug(function: Callable[..., Any], arguments: dict[str, Any]) -> None:
    """Stop where the function fails or, if it does not, at its first line."""
    again = private(arguments)
    try:
        function(**arguments)
    except Exception as error:
        pdb.post_mortem(error.__traceback__)
    else:
        pdb.runcall(function, **again)


class Vectorized(PythonFunction):
    vectorized = True
    generator = BlockGenerator

    def draw(self, values: Values, seeds: Seeds) -> tuple[Batch, Calls]:
        [(count, seed)] = seeds
        result, error, warned = self._attempt(values, seed, count, None)
        calls = Calls()
        if error:
            self._fail(calls, range(count), error)
            return Listed([]), calls
        if warned:
            calls.problems.warned[0] = f"{warned} (somewhere in the block that starts here)"
        batch = Stacked(result, count)
        for array in batch.arrays():
            if array.shape[:1] != (count,):
                raise InputError(
                    f"{self.place} returned an array of shape {array.shape} for reps={count}. In "
                    "a vectorized function the first axis is the replicate: use size=(reps, ...)."
                )
        return batch, calls

    def apply(self, values: Values, seeds: Seeds, data: Batch | None) -> Calls:
        [(count, seed)] = seeds
        calls = Calls(drew="rng" in self.arguments)
        self._solve(calls, values, seed, range(count), data if "data" in self.arguments else None)
        return calls

    def debug(self, values: Values, seeds: Seeds, data: Batch | None) -> None:
        [(count, seed)] = seeds
        _debug(self.function, self._arguments(values, seed, count, data))

    def _arguments(self, values: Values, seed: Seed, count: int, data: Batch | None) -> Any:
        arguments = self._seeded(self.select({**values, "reps": count}), seed)
        if data is not None and "data" in self.arguments:
            arguments["data"] = data.stacked()
        return arguments

    def _attempt(
        self, values: Values, seed: Seed, count: int, data: Batch | None
    ) -> tuple[Any, BaseException | None, str]:
        warned: list[str] = []
        with _users_code(warned.append):
            arguments = self._arguments(values, seed, count, data)
            try:
                return self.function(**arguments), None, warned[0] if warned else ""
            except (Exception, SystemExit) as error:
                return None, error, ""

    def _solve(
        self, calls: Calls, values: Values, seed: Seed, span: range, data: Batch | None
    ) -> None:
        """Get results for a span. On an exception, halve it until the culprits stand alone."""
        result, error, warned = self._attempt(values, seed, len(span), data)
        if error is None:
            try:
                calls.parts.append((len(span), stack_vectorized(result, len(span))))
            except Malformed as fault:
                raise InputError(f"{self.place} returned {fault}.") from None
            if warned:
                self._attribute(calls, values, seed, span, data, warned)
            return
        parts, failures = len(calls.parts), len(calls.problems.failed)
        if data is not None and len(span) > 1:
            for half in _halves(len(span)):
                self._solve(calls, values, seed.child(span[half]), span[half], data.take(half))
        # If no replicate is to blame, keeping the second attempt would amount to redrawing.
        if len(calls.problems.failed) == failures:
            calls.parts[parts:] = [(len(span), None)]
            self._fail(calls, span, error)

    def _attribute(
        self, calls: Calls, values: Values, seed: Seed, span: range, data: Batch | None, text: str
    ) -> None:
        """Find the replicates that a warning is about, by halving."""
        if len(span) == 1:
            calls.problems.warned[span[0]] = text
            return
        before = len(calls.problems.warned)
        if data is not None and "rng" not in self.arguments:
            for half in _halves(len(span)):
                part = data.take(half)
                if again := self._attempt(values, seed, len(part), part)[2]:
                    self._attribute(calls, values, seed, span[half], part, again)
        if len(calls.problems.warned) == before:
            calls.problems.warned[span[0]] = f"{text} (somewhere in the block that starts here)"

    def _fail(self, calls: Calls, span: range, error: BaseException) -> None:
        calls.problems.failed.update(dict.fromkeys(span, _message(error)))
        calls.traceback = their_traceback(error)


def _halves(count: int) -> tuple[slice, slice]:
    return slice(0, count // 2), slice(count // 2, count)
