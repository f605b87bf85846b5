"""Every source of random numbers that Python code can reach besides `rng`.

While a user's code runs, NumPy's and Python's global generators are seeded from its stream, and so
is any NumPy generator that it makes without a seed. What it does to them is noted with its line.
"""

import linecache
import os
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, NamedTuple

import numpy as np
from numpy.random import bit_generator
from numpy.random.mtrand import get_bit_generator, set_bit_generator

from twinsim.engine.random.streams import Seed
from twinsim.owners import users_frame


class Site(NamedTuple):
    """A line of the user's code."""

    place: str  # "study.py, line 4"
    code: str

    def __str__(self) -> str:
        return f"{self.place} (`{self.code}`)"

    @staticmethod
    def of(frame: FrameType) -> "Site":
        file, line = frame.f_code.co_filename, frame.f_lineno
        code = linecache.getline(file, line).partition("  #")[0].strip()[:100]
        return Site(f"{os.path.basename(file)}, line {line}", code)


class Seeding(NamedTuple):
    """A call seeded a global generator, and did not put back the state that it found."""

    site: Site
    seed: str
    mark: float  # of the state in which the call left the generator


class Generators:
    """What the user's code has done since `start`."""

    def __init__(self) -> None:
        self.disturbed = False  # whether the next replicate needs a new start
        self.private: Site | None = None  # where it seeded any generator at all
        self._seeding: tuple[Site, str, tuple[Any, ...]] | None = None

    def start(self, seed: Seed) -> None:
        self._seed, self._unseeded = seed, 0
        self.disturbed, self._seeding = False, None
        np.random.seed(seed.generate_state(12)[8:])  # `rng` starts from the words before these
        _standard_seed(seed.digest[48:])

    def drew(self) -> bool:
        """Whether the global generators have moved. Asking starts them again."""
        now = _state()
        self.start(self._seed)
        return now != _state()

    def seeding(self) -> Seeding | None:
        if not self._seeding:
            return None
        (site, seed, before), now = self._seeding, _state()
        self.disturbed = now != before
        self._seeding = None
        # These words stay the same for hundreds of draws after a seed.
        moved = [words[1] for words, old in zip(now, before, strict=True) if words != old]
        return Seeding(site, seed, sum(moved)) if moved else None

    def entropy(self) -> int:
        self._unseeded += 1
        return int.from_bytes(self._seed.child("entropy", self._unseeded).digest[:16])

    def note_seed(self, frame: FrameType, seed: Any) -> None:
        self.disturbed, self.private = True, Site.of(frame)
        before = self._seeding[2] if self._seeding else _state()
        self._seeding = self.private, repr(seed), before


def _state() -> tuple[Any, ...]:
    numpy = get_bit_generator().state["state"]
    return (*numpy["key"][:2].tolist(), numpy["pos"]), random.getstate()[1]


_active: list[Generators] = []


def _caller() -> FrameType | None:
    """The user's line on whose behalf a generator is being seeded now, if any."""
    return users_frame(sys._getframe(2)) if _active else None


class MT19937(np.random.MT19937):
    """NumPy's global generator. It keeps the name, which is part of the state that users save."""

    def _legacy_seeding(self, seed: Any) -> None:
        if frame := _caller():
            seed = _active[-1].entropy() % 2**32 if seed is None else seed
            _active[-1].note_seed(frame, seed)
        super()._legacy_seeding(seed)


def _seed_standard(a: Any = None, version: int = 2) -> None:
    if frame := _caller():
        a = _active[-1].entropy() if a is None else a
        _active[-1].note_seed(frame, a)
    _standard_seed(a, version)


def _entropy(bits: int) -> int:
    return _active[-1].entropy() if _caller() else _system_entropy(bits)


def _noting_private(function: Any) -> Any:
    def noting(*arguments: Any, **more: Any) -> Any:
        if frame := _caller():
            _active[-1].private = Site.of(frame)
        return function(*arguments, **more)

    return noting


def _note_fork() -> None:
    """A child draws without moving its parent's generators on."""
    for generators in _active:
        generators.disturbed = True


_global_bits = MT19937(0)
_standard_seed, _system_entropy = random.seed, vars(bit_generator)["randbits"]
# Each passes straight through unless a study's code is running.
random.seed = _seed_standard
random.Random.seed = _noting_private(random.Random.seed)  # type: ignore[method-assign]
vars(bit_generator).update(
    randbits=_entropy,
    _coerce_to_uint32_array=_noting_private(vars(bit_generator)["_coerce_to_uint32_array"]),
)
os.register_at_fork(before=_note_fork)


@contextmanager
def seeded(seed: Seed) -> Iterator[Generators]:
    """Around a user's code. Afterwards, the global generators are as they were before."""
    bits, standard = get_bit_generator(), random.getstate()
    # An import inside a study's file is seeded for itself, and must not move the file's numbers.
    set_bit_generator(MT19937(0) if _active else _global_bits)
    _active.append(Generators())
    try:
        _active[-1].start(seed)
        yield _active[-1]
    finally:
        _active.pop()
        set_bit_generator(bits)
        random.setstate(standard)
