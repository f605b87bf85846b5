"""The global generators of NumPy and Python, for studies and for ports alike.

This module lends them to a user's code, hears when that code seeds a generator, and puts them back.
No other module leans on how NumPy seeds.

Neither NumPy nor `random` announces a seed, so four hooks listen for one:

    np.random.seed(1)          the global generator's bits are of a subclass
    random.seed(1)             the global generator is of a subclass
    np.random.default_rng(1)   a wrapper of the private function that reads every seed
    np.random.default_rng()    a wrapper of NumPy's source of entropy

They are in place only inside `listening`. A release of NumPy may stop calling any of them, so they
are tried out by `hears_global_seeds` and `hears_own_seeds`. The last needs no trial: without it
such a generator does not repeat its draws, and the engine refuses a function that does not.
"""

import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from types import FrameType
from typing import Any, Protocol

import numpy as np
from numpy.random import (  # type: ignore[attr-defined]
    bit_generator,
    get_bit_generator,
    set_bit_generator,
)

# These are behind the functions of `np.random` and `random`. Other objects hold them too: SciPy's
# frozen distributions hold NumPy's, and `from random import gauss` holds Python's.
NUMPYS_GLOBAL: Any = np.random.rand.__self__  # type: ignore[attr-defined]
PYTHONS_GLOBAL: Any = random.random.__self__  # type: ignore[attr-defined]


def is_global(value: Any) -> bool:
    return value is NUMPYS_GLOBAL or value is PYTHONS_GLOBAL


def state_of(generator: Any) -> str:
    """Return text that changes whenever a generator of any kind draws."""
    if isinstance(generator, random.Random):
        return repr(generator.getstate())
    if isinstance(generator, np.random.RandomState):
        state: Any = generator.get_state(legacy=False)
        words = state["state"]
        if "key" in words and "pos" in words:  # a Mersenne Twister, whose 624 words print slowly
            return repr((words["key"][:2].tolist(), words["pos"], state["has_gauss"]))
        return repr(state)
    return repr(generator.bit_generator.state)


class Listener(Protocol):
    """Each method is given the frame of the code that seeds."""

    def on_global_seed(self, frame: FrameType, seed: Any, is_numpys: bool) -> Any:
        """Return the seed to use."""

    def on_own_seed(self, frame: FrameType) -> None:
        """Hear that a generator other than the global ones is being seeded."""

    def on_entropy(self, frame: FrameType) -> int | None:
        """Return a seed for a generator that was given none, or None for the system's entropy."""


_listeners: list[Listener] = []  # Only the latest is told.


class MT19937(np.random.MT19937):
    """NumPy's global generator. It keeps the name, which is part of the state that users save."""

    def _legacy_seeding(self, seed: Any) -> None:
        if _listeners:
            seed = _listeners[-1].on_global_seed(sys._getframe(1), seed, is_numpys=True)
        super()._legacy_seeding(seed)


_CompiledRandom: Any = random.Random.__base__


class _HeardSeed(_CompiledRandom):
    def seed(self, seed: Any = None, /) -> None:
        if _listeners and self is PYTHONS_GLOBAL:
            seed = _listeners[-1].on_global_seed(sys._getframe(1), seed, is_numpys=False)
        super().seed(seed)


class Random(random.Random, _HeardSeed):
    """Python's global generator. `random.Random.seed` passes each seed on to the next base class.

    A wrapper of `random.seed` would miss code that has run `from random import seed` before.
    """


def _hearing_own_seeds(function: Callable[..., Any]) -> Callable[..., Any]:
    def wrapper(*arguments: Any, **options: Any) -> Any:
        if _listeners:
            _listeners[-1].on_own_seed(sys._getframe(1))
        return function(*arguments, **options)

    return wrapper


def _offering_entropy(function: Callable[..., int]) -> Callable[..., int]:
    def wrapper(*arguments: Any) -> int:
        entropy = _listeners[-1].on_entropy(sys._getframe(1)) if _listeners else None
        return function(*arguments) if entropy is None else entropy

    return wrapper


_NUMPYS_BITS = MT19937(0)
# Each is the owner of an attribute, its name, and what makes its replacement from the original.
_HOOKS: list[tuple[Any, str, Callable[[Any], Any]]] = [
    (PYTHONS_GLOBAL, "__class__", lambda _: Random),
    (random.Random, "seed", _hearing_own_seeds),
    (bit_generator, "_coerce_to_uint32_array", _hearing_own_seeds),
    (bit_generator, "randbits", _offering_entropy),
]


def _install_hooks() -> list[tuple[Any, str, Any]]:
    """Return each attribute that was replaced, as its owner, its name and its old value."""
    replaced = []
    for owner, name, make_replacement in _HOOKS:
        if original := getattr(owner, name, None):
            setattr(owner, name, make_replacement(original))
            replaced.append((owner, name, original))
    return replaced


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Tell the listener of seeds during the block, and then put the global generators back."""
    numpys_bits, pythons_state = get_bit_generator(), random.getstate()
    is_nested = bool(_listeners)
    # An import inside a study's file is seeded for itself, and must not move the file's numbers.
    set_bit_generator(MT19937(0) if is_nested else _NUMPYS_BITS)
    replaced = [] if is_nested else _install_hooks()
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.pop()
        for owner, name, original in replaced:
            setattr(owner, name, original)
        set_bit_generator(numpys_bits)
        random.setstate(pythons_state)


@contextmanager
def keeping_reserve() -> Iterator[None]:
    """Also put back the normal draw that NumPy holds in reserve, which `listening` drops.

    That takes longer than a small block does, so it is done once around all of a caller's work.
    """
    state = NUMPYS_GLOBAL.get_state(legacy=False)
    try:
        yield
    finally:
        if state["has_gauss"]:
            NUMPYS_GLOBAL.set_state(state)


class _Counter:
    def __init__(self) -> None:
        self.global_seeds = self.own_seeds = 0

    def on_global_seed(self, frame: FrameType, seed: Any, is_numpys: bool) -> Any:
        self.global_seeds += 1
        return seed

    def on_own_seed(self, frame: FrameType) -> None:
        self.own_seeds += 1

    def on_entropy(self, frame: FrameType) -> None:
        return None


@cache
def hears_global_seeds() -> bool:
    """Tell whether `np.random.seed` and `random.seed` both reach a listener."""
    with listening(counter := _Counter()):
        np.random.seed(1)
        random.seed(1)
    return counter.global_seeds == 2


@cache
def hears_own_seeds() -> bool:
    """Tell whether the seed of a new NumPy generator reaches a listener."""
    with listening(counter := _Counter()):
        np.random.SeedSequence(1)
    return counter.own_seeds > 0
