"""Finding the line of a Python function at which its randomness escapes from twinsim's seeds."""

import random
import sys
from collections.abc import Callable, Iterable
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

from twinsim.engine.functions.batch import numbers
from twinsim.engine.random.generators import Site
from twinsim.global_generators import is_global, state_of
from twinsim.owners import is_users_code
from twinsim.reachable import reachable

_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
_MOST_STEPS = 2000


def outside_generators(holders: Iterable[Any]) -> list[Any]:
    """Return the generators that these functions and values hold on to, but for the global ones."""
    return [
        value
        for value in reachable(holders)
        if isinstance(value, _GENERATORS)
        and not is_global(value)
        and not isinstance(value, random.SystemRandom)  # It has no state.
    ]


def states(generators: Iterable[Any]) -> list[str]:
    return [state_of(generator) for generator in generators]


class _Step(NamedTuple):
    """How things stood when one of the user's lines had run."""

    site: Site
    moved_a_generator: bool
    hash_of_numbers: int  # of those in the local variables


def first_divergence(call: Callable[[], Any], generators: list[Any]) -> Site | None:
    """Make a call twice, and return the line that is to blame for the difference.

    That is the first line that moves a generator or, if none does, the first that leaves other
    numbers behind the second time.
    """
    first, second = _trace(call, generators), _trace(call, generators)
    for step in first:
        if step.moved_a_generator:
            return step.site
    for step, again in zip(first, second, strict=False):
        if step != again:
            return step.site
    return None


def _trace(call: Callable[[], Any], generators: list[Any]) -> list[_Step]:
    steps: list[_Step] = []
    running: dict[FrameType, Site] = {}
    before = states(generators)

    def step(frame: FrameType, event: str, value: Any) -> Any:
        if len(steps) > _MOST_STEPS or not is_users_code(frame.f_code.co_filename):
            return None
        if frame in running:
            held = numbers([*frame.f_locals.values(), value if event == "return" else None])
            steps.append(_Step(running[frame], states(generators) != before, hash(held.tobytes())))
        running[frame] = Site.of(frame)
        return step

    previous = sys.gettrace()
    sys.settrace(step)
    try:
        call()
    finally:
        sys.settrace(previous)
    return steps
