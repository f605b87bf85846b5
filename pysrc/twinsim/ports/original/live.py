"""The R side of a check, as a running R."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from twinsim.compare.noise import NUDGES
from twinsim.errors import CodeError, InputError, nearest
from twinsim.names import python_name
from twinsim.ports.arguments.data import Computed, Formula, floats_in, is_pandas, nudged_arguments
from twinsim.ports.original.draws import DrawLog
from twinsim.ports.original.interface import Detail, Reply
from twinsim.ports.original.r_sources import SCRIPT, Loaded, in_r
from twinsim.ports.seeds import derived_seed, is_seed_name, later_seeds
from twinsim.ports.values.movement import is_settled, movement_among
from twinsim.ports.values.trees import Tree, tree
from twinsim.r.codec import NamedArray

_RECYCLING = "not a multiple", "fractionally recycled", "not a sub-multiple"  # in R's warnings


def in_r_name(name: str, formals: Mapping[str, bool], where: str) -> str:
    """R's spelling of an argument."""
    names = {python_name(formal): formal for formal in formals if formal != "..."}
    if python_name(name) not in names and "..." not in formals:
        raise InputError(
            f"{where} has no argument `{name}`. {nearest(name, names.values())} "
            f"For Python alone, give it as --py-arg {name}=CODE."
        )
    return name if name in formals else names.get(python_name(name), name)


def _with_names(value: Any) -> Any:
    """A Series with labels is what R calls a named vector."""
    is_labelled = is_pandas(value, "Series") and value.index.inferred_type == "string"
    if is_labelled and isinstance(value.dtype, np.dtype) and value.dtype.kind in "biuf":
        return NamedArray.of(value.to_numpy(), list(value.index))
    return value


def as_reply(answer: dict[str, Any]) -> Reply:
    """From what R's `run_routine` returns."""
    draw_log = DrawLog.of(answer) if "samplers" in answer else DrawLog()
    reached = frozenset(map(int, answer["reached"]))
    return Reply(tree(answer["value"]), draw_log, reached, answer["seeded"])


class LiveOriginal:
    """`code` holds the arguments that R alone gets, as R code. Making it makes call 0."""

    most_calls = last_with_draws = 10**9

    def __init__(
        self,
        loaded: Loaded,
        args: Mapping[str, Any],
        code: Mapping[str, str],
        seed: int,
        time_limit: float | None = None,
    ) -> None:
        self.loaded, self.profile, self.code = loaded, loaded.profile, code
        self.args = args
        self._seed, self._limit = seed, time_limit
        self._names = {
            name: in_r_name(name, loaded.formals, loaded.where)
            for name in (*args, *code)
            if not self._is_for_python(name)
        }
        self.run, self.movement = lru_cache(6)(self._run), lru_cache(6)(self._movement)
        self.sets_seed = False
        first = self.run(0, "sites")
        self.is_random, self.sets_seed = first.draw_log.random, first.seeded
        self.warnings = list(loaded.session.warnings)

    @property
    def has_recycled(self) -> bool:
        """Whether R has warned that it repeated a part of one vector to fit another."""
        return any(words in warning for warning in self.warnings for words in _RECYCLING)

    def with_args(self, args: Mapping[str, Any], time_limit: float | None = None) -> "LiveOriginal":
        return LiveOriginal(self.loaded, args, self.code, self._seed, time_limit)

    def always_fails(self, args: Mapping[str, Any]) -> bool:
        """Return whether R, which has failed on these arguments, does so on other draws too."""
        for turn in range(1, 4):
            with suppress(CodeError):
                seed = derived_seed(self._seed, "again", turn)
                LiveOriginal(self.loaded, args, self.code, seed, self._limit)
                return False
        return True

    def typed_args(self) -> Mapping[str, Any]:
        typed = dict(self.args)
        for name, made in self.loaded.objects.items():
            if self._is_own(name, self.args[name]):
                typed[name] = Computed("r", made.code)
            elif code := self.loaded.call("code_of_refilled", made.serialized, self.args[name]):
                typed[name] = Computed("r", code)
        return typed

    def read_source(self) -> Mapping[str, Any]:
        """Return what rsrc/bridge/literals.R finds in the code that these arguments lead to."""
        return self._call("read_source", self.args, 0, "nothing")

    def _is_own(self, name: str, value: Any) -> bool:
        """Whether this is the unchanged value of an object that R made."""
        return name in self.loaded.objects and value is self.loaded.objects[name].value

    def _is_for_python(self, name: str) -> bool:
        """A port may take a seed where R relies on the caller's set.seed()."""
        return (
            is_seed_name(name)
            and python_name(name) not in map(python_name, self.loaded.formals)
            and self.loaded.name != SCRIPT
        )

    def _run(self, index: int, detail: Detail) -> Reply:
        return as_reply(self._call("run_routine", self.args, index, detail))

    def _movement(self, index: int) -> Tree | None:
        if not (self.is_random or floats_in(self.args)):
            return None  # There is nothing to move.
        results, unmoved = [], self.run(index, "sites").value
        for turn in range(1, NUDGES + 1):
            with suppress(CodeError):  # R may refuse a count that is no longer whole.
                args = nudged_arguments(self.args, turn)
                results.append(tree(self._call("run_routine", args, index, "draws", turn)["value"]))
            if is_settled([unmoved, *results]):
                return None
            if is_settled(results):
                break
        return movement_among(results)

    def tightened(self, index: int) -> Tree | None:
        try:
            return tree(self._call("run_tightened", self.args, index, "nothing")["value"])
        except CodeError:
            return None

    def _call(
        self, runner: str, args: Mapping[str, Any], index: int, detail: Detail, nudge: int = 0
    ) -> Any:
        args = {**args, **later_seeds(args, index if self.sets_seed else 0)}
        code = {name: str(x) for name, x in args.items() if isinstance(x, Formula)} | {**self.code}
        objects = self.loaded.objects
        # Of an object that R made itself, it needs the values only if they have been changed.
        values = {name: _with_names(x) for name, x in args.items() if not self._is_own(name, x)}
        serialized = self._by_r_names({name: x.serialized for name, x in objects.items()})
        values, code = self._by_r_names(values), self._by_r_names(code)
        seed = derived_seed(self._seed, "r", index)
        request = self.loaded.name, values, seed, detail, code, nudge, serialized
        with in_r(self.loaded.where):
            return self.loaded.call(runner, *request, timeout=self._limit)

    def _by_r_names(self, args: Mapping[str, Any]) -> dict[str, Any]:
        return {self._names[name]: x for name, x in args.items() if name in self._names}
