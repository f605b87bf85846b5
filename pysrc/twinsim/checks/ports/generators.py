"""Ports that draw from something other than the generator they are given.

Those draws cannot be replayed, but they are noticed, and seeded from the call's seed. So a check
repeats exactly, and a fixed seed inside the port does not make all its calls one and the same.
"""

import hashlib
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

OWN, GLOBAL, STANDARD = "a generator of its own", "the global np.random", "Python's random module"
_Generator, _RandomState, _default_rng = (
    np.random.Generator,
    np.random.RandomState,
    np.random.default_rng,
)
_numpy_seed, _standard_seed = np.random.seed, random.seed


class _Call:
    """The call of a port that is under way, if any."""

    seed: int | None = None
    used: set[str]
    unseeded = 0

    def mixed(self, source: str, seed: Any) -> Any:
        """A seed in place of the port's own: the same again for the same seed, if it gave one."""
        if self.seed is None:
            return seed
        self.used.add(source)
        if seed is None:
            self.unseeded += 1
            seed = f"unseeded {self.unseeded}"
        elif isinstance(seed, np.random.BitGenerator):
            seed = seed.random_raw(2)
        return int.from_bytes(hashlib.sha256(f"{self.seed} {seed!r}".encode()).digest()[:4])


_call = _Call()


def _new_rng(seed: Any = None) -> np.random.Generator:
    given = isinstance(seed, _Generator | _RandomState)
    return _default_rng(seed if given else _call.mixed(OWN, seed))


def _stand_in(original: type, make: Callable[..., Any]) -> type:
    """A class that builds with `make`, and that isinstance() takes for the original."""
    methods = {
        "__call__": lambda _, *args, **kwargs: make(*args, **kwargs),
        "__instancecheck__": lambda _, value: isinstance(value, original),
    }
    return type("StandIn", (type,), methods)(original.__name__, (original,), {})


_STAND_INS: dict[int, Any] = {
    id(_default_rng): _new_rng,
    id(_Generator): _stand_in(_Generator, lambda bit_generator: _new_rng(bit_generator)),
    id(_RandomState): _stand_in(
        _RandomState, lambda seed=None: _RandomState(_call.mixed(OWN, seed))
    ),
    id(_numpy_seed): lambda seed=None: _numpy_seed(_call.mixed(GLOBAL, seed)),
    id(_standard_seed): lambda a=None, version=2: _standard_seed(_call.mixed(STANDARD, a)),
}


class OtherGenerators:
    """Watches the generators that one function could reach, and puts their states back after."""

    def __init__(self, function: Callable[..., Any]) -> None:
        home = getattr(function, "__globals__", {})
        self._spaces = [vars(np.random), vars(random), home]
        defaults = [*(getattr(function, "__defaults__", None) or ())]
        self._own = [x.bit_generator for x in [*home.values(), *defaults] if type(x) is _Generator]

    @contextmanager
    def seeded(self, seed: int) -> Iterator[set[str]]:
        """Yields a set that holds, afterwards, the names of the sources that were used."""
        before = self._states()
        _numpy_seed(seed)
        _standard_seed(seed)
        for place, bits in enumerate(self._own):
            bits.state = type(bits)([seed, place]).state
        seeded = self._marks()
        swapped = [
            (space, name, value)
            for space in self._spaces
            for name, value in space.items()
            if id(value) in _STAND_INS
        ]
        _call.seed, _call.used, _call.unseeded = seed, set(), 0
        for space, name, value in swapped:
            space[name] = _STAND_INS[id(value)]
        try:
            yield _call.used
        finally:
            _call.seed = None
            for space, name, value in swapped:
                space[name] = value
            _call.used |= {name for name, mark in self._marks().items() if mark != seeded[name]}
            self._restore(before)

    def _marks(self) -> dict[str, Any]:
        """The state of each source, in a form that compares."""
        numpy, standard, own = self._states()
        return {GLOBAL: (numpy[1].tobytes(), numpy[2:]), STANDARD: standard, OWN: repr(own)}

    def _states(self) -> tuple[Any, Any, list[Any]]:
        return np.random.get_state(), random.getstate(), [bits.state for bits in self._own]

    def _restore(self, states: tuple[Any, Any, list[Any]]) -> None:
        np.random.set_state(states[0])
        random.setstate(states[1])
        for bits, state in zip(self._own, states[2], strict=True):
            bits.state = state
