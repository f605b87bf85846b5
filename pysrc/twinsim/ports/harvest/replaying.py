"""Calling an export again, in a fresh R, on the arguments of a harvested call.

So a recording never depends on what an example did before the call, such as setting an option.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from twinsim.errors import CodeError
from twinsim.ports.arguments.data import Formula, as_data
from twinsim.ports.harvest.collecting import LOADING_LIMIT, Call, open_package
from twinsim.ports.harvest.package import Package
from twinsim.ports.original.cases import Case, refused
from twinsim.ports.original.interface import Branch, Profile
from twinsim.ports.original.live import LiveOriginal
from twinsim.ports.original.r_sources import RObject, as_branches
from twinsim.ports.values.trees import are_same, leaves
from twinsim.r.codec import NamedArray
from twinsim.r.session import RCrash, RSession

_MANY_DRAWS, _SMALL_COUNT = 200, 12


class LeftOut(Exception):
    """A call cannot be recorded. The message is the reason."""


@dataclass
class MarkedPackage:
    """A package in R, with the samplers wrapped and the branches of its exports marked."""

    package: Package
    session: RSession
    exports: list[str]
    scratch: Path
    seed: int
    time_limit: float
    compiles: bool  # R's compiler pays only for calls that are slow or many.
    branches: tuple[Branch, ...] = ()
    _described: Mapping[str, Any] = field(default_factory=dict)
    _is_ready: bool = False

    def get_ready(self) -> None:
        if self._is_ready and self.session.running:
            return
        open_package(self.package, self.session, self.scratch)
        self.session.call("begin_check", self.seed, None)
        found = self.session.call(
            "mark_exports", self.exports, self.compiles, timeout=LOADING_LIMIT
        )
        self.branches, self._described = as_branches(found["branches"]), found["exports"]
        self._is_ready = True

    def export(self, name: str) -> "LoadedExport":
        """Return an export with the branches that it can reach, which are numbered anew."""
        self.get_ready()
        about = self._described[name]
        owners = set(about["reaches"])
        own = [at for at, branch in enumerate(self.branches, 1) if branch.file in owners]
        numbers = {at: number for number, at in enumerate(own, 1)}
        branches = [self.branches[at - 1] for at in own]
        profile = Profile(
            name,
            about["defaults"] or {},
            frozenset([name, *about["words"]]),
            tuple(x._replace(within=numbers.get(x.within, 0)) for x in branches),
            self.package.name,
        )
        where, formals = f"`{name}` in {self.package.name}", about["formals"] or {}
        return LoadedExport(
            self, numbers, self.session, name, where, formals, profile, self.time_limit
        )


@dataclass
class LoadedExport:
    """An export, with the objects of one call."""

    marked: MarkedPackage
    numbers: Mapping[int, int]  # of its branches, by their numbers in the whole package
    session: RSession
    name: str
    where: str
    formals: Mapping[str, bool]
    profile: Profile
    time_limit: float | None
    objects: dict[str, RObject] = field(default_factory=dict)

    def call(self, name: str, *args: Any, timeout: float | None = None) -> Any:
        self.marked.get_ready()
        answer = self.session.call(name, "", *args, timeout=timeout or self.time_limit)
        if name in ("run_routine", "guards_reached"):
            answer["reached"] = [self.numbers[at] for at in answer["reached"] if at in self.numbers]
        return answer


def replayed(export: LoadedExport, call: Call, vectors: Collection[str]) -> Case:
    """Return R's answer to a call, or its refusal. The arguments `vectors` are always arrays."""
    found = export.call("harvested_arguments", call.arguments) or {}
    args, objects = {}, {}
    for name, argument in found.items():
        if argument["is_formula"]:
            args[name] = Formula(argument["value"])
        else:
            args[name] = _for_python(argument["value"], name in vectors)
            objects[name] = RObject("", args[name], argument["bytes"], argument["resizable"])
    loaded, seed = replace(export, objects=objects), export.marked.seed
    try:
        original = LiveOriginal(loaded, args, {}, seed)
    except RCrash:
        raise LeftOut("R crashes or reaches the time limit") from None
    except CodeError as error:
        case = refused(args, error, loaded)
        is_plain = not any(argument["unseen"] for argument in found.values())
        if not (call.has_failed and case.refusal and is_plain) or call.has_drawn:
            raise LeftOut("it fails outside its example or test") from None
        return replace(case, origin=call.origin)
    if not any(leaves(original.run(0, "sites").value)):
        raise LeftOut("it returns only code")
    for name, argument in found.items():
        if argument["unseen"]:
            original = _on_plain_values(original, loaded, name, argument)
    if smaller := _with_fewer_draws(original):
        return Case(smaller.args, smaller, origin=f"{call.origin}, with smaller counts")
    return Case(original.args, original, origin=call.origin, may_refuse=original.has_recycled)


def with_default(case: Case, name: str) -> Case | None:
    """Return a call without one of its arguments, so that R's default counts; None if R fails."""
    original = case.original
    assert isinstance(original, LiveOriginal)
    assert isinstance(original.loaded, LoadedExport)
    args = {key: value for key, value in case.args.items() if key != name}
    objects = {key: made for key, made in original.loaded.objects.items() if key != name}
    loaded = replace(original.loaded, objects=objects)
    try:
        other = LiveOriginal(loaded, args, {}, loaded.marked.seed)
    except CodeError:
        return None
    origin = f"{case.origin}, without `{name}`"
    return Case(args, other, origin=origin, may_refuse=other.has_recycled)


def _with_fewer_draws(original: LiveOriginal) -> LiveOriginal | None:
    """Return the call with its large counts cut down, if it draws a lot and that makes it less.

    An example may draw 10,000 values for a histogram. A few show the same, in far less room.
    """
    draws = original.run(0, "sites").draw_log.size
    counts = [name for name, x in original.args.items() if type(x) is int and x > _SMALL_COUNT]
    for name in counts if draws > _MANY_DRAWS else ():
        with suppress(CodeError):
            other = original.with_args({**original.args, name: _SMALL_COUNT})
            if 0 < other.run(0, "sites").draw_log.size < draws / 2:
                return _with_fewer_draws(other) or other
    return None


def _for_python(value: Any, is_vector: bool = False) -> Any:
    """Return a value as a port expects it: R's 3 is an integer, and its list is no array."""
    if isinstance(value, dict):
        return {name: _for_python(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_for_python(item) for item in value]
    if isinstance(value, NamedArray):
        is_single = value.shape == (1,) and not is_vector
        return _for_python(value.item()) if is_single else np.asarray(value)
    if is_vector and isinstance(value, int | float | str):
        return as_data([value])
    is_count = isinstance(value, float) and value.is_integer() and abs(value) < 2**31
    return int(value) if is_count else value


def _on_plain_values(
    original: LiveOriginal, loaded: LoadedExport, name: str, argument: Mapping[str, Any]
) -> LiveOriginal:
    """Return the call with a value of `name` that tells the port all that R's result depends on.

    The port gets a vector without its attributes, so R must give the same values without them.
    """
    plain = replace(loaded, objects={k: x for k, x in loaded.objects.items() if k != name})
    values, named = [original.args[name]], argument["value"]
    if isinstance(named, NamedArray) and named.ndim == 1:
        import pandas as pd

        values.append(pd.Series(np.asarray(named), list(named.names)))
    for value in values:
        try:
            other = LiveOriginal(plain, {**original.args, name: value}, {}, loaded.marked.seed)
        except CodeError:
            continue
        if are_same(other.run(0, "sites").value, original.run(0, "sites").value):
            if value is original.args[name]:
                return original
            loaded.objects[name] = replace(loaded.objects[name], value=value, is_resizable=False)
            return LiveOriginal(loaded, other.args, {}, loaded.marked.seed)
    raise LeftOut(
        f"the result depends on the {argument['unseen']} of `{name}`, which Python does not get"
    )
