"""Every source of random numbers that Python code can reach besides `rng`.

While a user's code runs, NumPy's and Python's global generators are seeded from its stream, and so
is any NumPy generator that it makes without a seed. What it does to them is noted with its line.
"""

import linecache
import os
import platform
import random
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

from twinsim import global_generators
from twinsim.engine.random.streams import Seed
from twinsim.errors import TwinsimError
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


# Where seeds cannot be heard, every function is checked as if it had seeded a generator of its own.
_ANY_LINE = Site("a line that cannot be found with this NumPy", "a fixed seed, or no draw at all")


class Seeding(NamedTuple):
    """A call seeded a global generator, and did not put back the state that it found."""

    site: Site
    seed: str
    mark: float  # of the state in which the call left the generator


class Generators:
    """What the user's code has done since `start`."""

    def __init__(self) -> None:
        self.disturbed = False  # whether the next replicate needs a new start
        # This is where it seeded any generator at all.
        self.seeded_at: Site | None = None if global_generators.hears_own_seeds() else _ANY_LINE
        self._seeding: tuple[Site, str, tuple[Any, ...]] | None = None

    def start(self, seed: Seed) -> None:
        self._seed, self._unseeded = seed, 0
        self.disturbed, self._seeding = False, None
        np.random.seed(seed.generate_state(12)[8:])  # `rng` starts from the words before these
        random.seed(seed.digest[48:])

    def drew(self) -> bool:
        """Tell whether the global generators have moved. Asking starts them again."""
        now = _state()
        self.start(self._seed)
        return now != _state()

    def seeding(self) -> Seeding | None:
        """Return the latest seeding of a global generator, unless the code has undone it."""
        if not self._seeding:
            return None
        site, seed, before = self._seeding
        now = _state()
        self.disturbed = now != before
        self._seeding = None
        # These words stay the same for hundreds of draws after a seed.
        moved = [words[1] for words, old in zip(now, before, strict=True) if words != old]
        return Seeding(site, seed, sum(moved)) if moved else None

    def on_global_seed(self, frame: FrameType, seed: Any, is_numpys: bool) -> Any:
        if not (users := users_frame(frame)):
            return seed
        if seed is None:
            seed = self._entropy() % 2**32 if is_numpys else self._entropy()
        self.disturbed, self.seeded_at = True, Site.of(users)
        before = self._seeding[2] if self._seeding else _state()
        self._seeding = self.seeded_at, repr(seed), before
        return seed

    def on_own_seed(self, frame: FrameType) -> None:
        if users := users_frame(frame):
            self.seeded_at = Site.of(users)

    def on_entropy(self, frame: FrameType) -> int | None:
        return self._entropy() if users_frame(frame) else None

    def _entropy(self) -> int:
        self._unseeded += 1
        return int.from_bytes(self._seed.child("entropy", self._unseeded).digest[:16])


def _state() -> tuple[Any, ...]:
    """Return enough of each global generator's state to tell whether it has moved."""
    numpy = np.random.get_bit_generator().state["state"]  # type: ignore[attr-defined]
    return (*numpy["key"][:2].tolist(), numpy["pos"]), random.getstate()[1]


_active: list[Generators] = []


def _note_fork() -> None:
    """A child draws without moving its parent's generators on."""
    for generators in _active:
        generators.disturbed = True


@cache
def _prepare() -> None:
    if not global_generators.hears_global_seeds():
        raise TwinsimError(
            f"With NumPy {np.__version__} on Python {platform.python_version()}, twinsim cannot "
            "notice a call of `np.random.seed` or `random.seed`, which could make all replicates "
            "the same. Upgrade twinsim, or install an earlier NumPy."
        )
    os.register_at_fork(before=_note_fork)


@contextmanager
def seeded(seed: Seed) -> Iterator[Generators]:
    """Run a user's code on this seed, and then put the global generators back."""
    _prepare()
    generators = Generators()
    with global_generators.listening(generators):
        _active.append(generators)
        try:
            generators.start(seed)
            yield generators
        finally:
            _active.pop()
