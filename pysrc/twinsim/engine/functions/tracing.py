"""Finding the line of a Python function at which its randomness escapes from twinsim's seeds."""

import random
import sys
from collections.abc import Callable, Iterable, Iterator
from types import FrameType, FunctionType, ModuleType
from typing import Any

import numpy as np

from twinsim.cache.values import enclosed
from twinsim.engine.functions.batch import numbers
from twinsim.engine.random.generators import Site
from twinsim.owners import is_users_code
from twinsim.processes.pickling import global_generators

_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)


def outside_generators(holders: Iterable[Any], depth: int = 4) -> Iterator[Any]:
    """The generators that these functions and values hold on to, but for the global ones."""
    for value in holders:
        if isinstance(value, _GENERATORS):
            shared = value in global_generators().values()
            if not shared and not isinstance(value, random.SystemRandom):
                yield value
        elif depth:
            yield from outside_generators(_held_by(value), depth - 1)


def _held_by(value: Any) -> list[Any]:
    if isinstance(value, FunctionType):
        if not is_users_code(value.__code__.co_filename):
            return [getattr(value, "__wrapped__", None)]
        named = [value.__globals__.get(name) for name in _names(value.__code__)]
        return [*enclosed(value), *named, *(value.__defaults__ or ())]
    if isinstance(value, ModuleType):
        own = is_users_code(vars(value).get("__file__") or "<frozen>")
        return list(vars(value).values()) if own else []
    parts = value if isinstance(value, dict) else getattr(value, "__dict__", None)
    return list(parts.values())[:100] if isinstance(parts, dict) else []


def _names(code: Any) -> list[str]:
    inner = [constant for constant in code.co_consts if hasattr(constant, "co_names")]
    return [*code.co_names, *(name for each in inner for name in _names(each))]


def states(generators: Iterable[Any]) -> str:
    def state(generator: Any) -> Any:
        if isinstance(generator, random.Random):
            return generator.getstate()
        if isinstance(generator, np.random.RandomState):
            return generator.get_state(legacy=False)
        return generator.bit_generator.state

    return repr(list(map(state, generators)))


def first_divergence(call: Callable[[], Any], generators: list[Any]) -> Site | None:
    """Make a call twice. The culprit is the first line that moves a generator, or that leaves
    other numbers behind the second time."""
    first, second = _trace(call, generators), _trace(call, generators)
    moved = (site for site, used, _ in first if used)
    unequal = (a[0] for a, b in zip(first, second, strict=False) if a != b)
    return next(moved, None) or next(unequal, None)


def _trace(call: Callable[[], Any], generators: list[Any]) -> list[tuple[Site, bool, int]]:
    """For each of the user's lines as it ends: whether a generator has moved, and the numbers."""
    steps: list[tuple[Site, bool, int]] = []
    running: dict[FrameType, Site] = {}
    before = states(generators)

    def step(frame: FrameType, event: str, value: Any) -> Any:
        if len(steps) > 2000 or not is_users_code(frame.f_code.co_filename):
            return None
        if frame in running:
            held = numbers([*frame.f_locals.values(), value if event == "return" else None])
            steps.append((running[frame], states(generators) != before, hash(held.tobytes())))
        running[frame] = Site.of(frame)
        return step

    previous = sys.gettrace()
    sys.settrace(step)
    try:
        call()
    finally:
        sys.settrace(previous)
    return steps
