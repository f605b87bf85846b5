"""Ports that draw from something other than the generator they are given.

For the length of one call, NumPy's ways to come by a generator are swapped for stand-ins. In a
replay these hand out R's draws. Otherwise they are seeded from the call's seed, so that a check
repeats exactly, and a fixed seed inside the port does not make all its calls one and the same.
"""

import random
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import Any

import numpy as np

from twinsim.global_generators import NUMPYS_GLOBAL, keeping_reserve, listening, state_of
from twinsim.ports.run.legacy import LegacyGenerator
from twinsim.ports.seeds import derived_seed

OWN, GLOBAL, STANDARD = "a generator of its own", "the global np.random", "Python's random module"
PlainGenerator = np.random.Generator
_RandomState = np.random.RandomState
_default_rng = np.random.default_rng

MakeReplay = Callable[[np.random.SeedSequence], np.random.Generator]


class GeneratorUse:
    """One call of a port. `replay`, if given, makes generators that hand out R's draws."""

    def __init__(self, seed: int, replay: MakeReplay | None) -> None:
        self.seed, self.replay = seed, replay
        self.sources: set[str] = set()  # those that it drew from, and that were not replayed
        self.seeded = False  # It set a seed of its own.
        self.repeated = False  # It set one seed twice, and so repeats its draws.
        self._seeds: dict[object, int] = {}
        self._plain: list[tuple[Any, str]] = []
        self._twins: dict[int, Any] = {}

    def mixed(self, seed: Any) -> int:
        """A seed in place of the port's own: the same again for the same seed, if it gave one."""
        if isinstance(seed, PlainGenerator | _RandomState):
            raise TypeError("A generator is not a seed.")  # NumPy refuses it too.
        if isinstance(seed, np.random.BitGenerator):
            seed = seed.seed_seq if seed.seed_seq and not _jumped(seed) else seed.random_raw(2)
        entropy = getattr(seed, "entropy", seed)
        self.seeded |= _is_typed(entropy)
        key = object() if seed is None else repr((entropy, getattr(seed, "spawn_key", ())))
        self.repeated |= key in self._seeds
        return derived_seed(self.seed, "own", self._seeds.setdefault(key, len(self._seeds)))

    def generator(self, seed: Any) -> np.random.Generator:
        sequence = np.random.SeedSequence(self.mixed(seed))
        return self.replay(sequence) if self.replay else self._noted(_default_rng(sequence))

    def random_state(self, seed: Any) -> np.random.RandomState:
        if not self.replay:
            return self._noted(_Reseeding(self.mixed(seed)))
        generator = self.generator(seed)
        return LegacyGenerator(lambda: generator, self.mixed)

    def twin(self, made: Any) -> Any:
        """What takes the place of a generator that was made before the call."""
        if made is NUMPYS_GLOBAL and not self.replay:
            return made
        if id(made) not in self._twins:
            make = self.random_state if isinstance(made, _RandomState) else self.generator
            self._twins[id(made)] = make(None)
        return self._twins[id(made)]

    def is_twin(self, value: Any, made: Any) -> bool:
        return id(made) in self._twins and value is self._twins[id(made)]

    def on_global_seed(self, frame: FrameType, seed: Any, is_numpys: bool) -> Any:
        return self.mixed(seed) if current_use() is self else seed

    def on_own_seed(self, frame: FrameType) -> None:
        """The stand-ins have replaced the seed already."""

    def on_entropy(self, frame: FrameType) -> None:
        """The stand-ins have given a seed already."""

    def _noted(self, generator: Any) -> Any:
        self._plain.append((generator, state_of(generator)))
        return generator

    def finish(self) -> None:
        if any(state_of(generator) != state for generator, state in self._plain):
            self.sources.add(OWN)


class _Reseeding(np.random.RandomState):
    def seed(self, seed: Any = None) -> None:
        use = current_use()
        super().seed(use.mixed(seed) if use else seed)


def _is_typed(entropy: Any) -> bool:
    """The system's entropy has 128 bits. A typed number has fewer, and hashed text far more."""
    return entropy is not None and not (type(entropy) is int and 2**96 < entropy < 2**256)


def _was_seeded(generator: Any) -> bool:
    if type(generator) is not PlainGenerator:
        return generator is not NUMPYS_GLOBAL
    return _is_typed(getattr(generator.bit_generator.seed_seq, "entropy", None))


def _jumped(bits: Any) -> bool:
    """Whether its state is no longer the one that its seed gives."""
    fresh = getattr(bits.seed_seq, "entropy", None) is not None and type(bits)(bits.seed_seq)
    return not fresh or repr(fresh.state) != repr(bits.state)


_uses: list[GeneratorUse] = []


def current_use() -> GeneratorUse | None:
    """None outside a port's call, and while it imports a module, as SciPy's own import draws."""
    frame = sys._getframe(1) if _uses else None
    while frame and frame.f_globals.get("__name__") != _CALLER:
        if frame.f_code.co_name == "_find_and_load":
            return None
        frame = frame.f_back
    return _uses[-1] if _uses else None


_CALLER = "twinsim.ports.run.port"


def _new_rng(seed: Any = None) -> np.random.Generator:
    if isinstance(seed, LegacyGenerator):
        return seed._current()
    use = None if isinstance(seed, PlainGenerator | _RandomState) else current_use()
    if use and not isinstance(seed, np.random.BitGenerator | np.random.SeedSequence | None):
        np.random.SeedSequence(seed)  # NumPy's error, for what is no seed
    return use.generator(seed) if use else _default_rng(seed)


def _new_random_state(seed: Any = None) -> np.random.RandomState:
    use = current_use()
    return use.random_state(seed) if use else _RandomState(seed)


def _stand_in(original: type, make: Callable[..., Any]) -> type:
    """A class that builds with `make`, and that isinstance() takes for the original."""
    methods = {
        "__call__": lambda _, *args, **kwargs: make(*args, **kwargs),
        "__instancecheck__": lambda _, value: isinstance(value, original),
    }
    return type("StandIn", (type,), methods)(original.__name__, (original,), {})


def _global_function(name: str, original: Callable[..., Any]) -> Callable[..., Any]:
    def function(*args: Any, **kwargs: Any) -> Any:
        use = current_use()
        if use and use.replay:
            return getattr(use.twin(NUMPYS_GLOBAL), name)(*args, **kwargs)
        return original(*args, **kwargs)

    return function


_STAND_INS: dict[int, Any] = {
    id(_default_rng): _new_rng,
    id(PlainGenerator): _stand_in(PlainGenerator, lambda bit_generator: _new_rng(bit_generator)),
    id(_RandomState): _stand_in(_RandomState, _new_random_state),
} | {
    id(function): _global_function(name, function)
    for name, function in vars(np.random).items()
    if callable(function) and hasattr(LegacyGenerator, name) and not name.startswith("_")
}
_IN_NUMPY = {name: _STAND_INS[id(x)] for name, x in vars(np.random).items() if id(x) in _STAND_INS}


class _SciPysState:
    """A SciPy distribution keeps the generator that it was made with, usually the global one."""

    def __get__(self, law: Any, _: Any = None) -> Any:
        kept, use = vars(law).get("_random_state"), current_use()
        return use.twin(kept) if use and kept is NUMPYS_GLOBAL else kept

    def __set__(self, law: Any, value: Any) -> None:
        # `rvs(random_state=...)` puts back the generator that it found, which was a stand-in.
        use = current_use()
        is_stand_in = use is not None and use.is_twin(value, NUMPYS_GLOBAL)
        vars(law)["_random_state"] = NUMPYS_GLOBAL if is_stand_in else value


def _scipy_classes() -> Iterator[type]:
    classes = {"_distn_infrastructure": "rv_generic", "_multivariate": "multi_rv_generic"}
    for module, name in classes.items():
        if found := getattr(sys.modules.get(f"scipy.stats.{module}"), name, None):
            yield found


@contextmanager
def watching_generators(
    spaces: Iterable[dict[str, Any]], words: frozenset[str], seed: int, replay: MakeReplay | None
) -> Iterator[GeneratorUse]:
    """`spaces` are the port's globals, and `words` the names that it uses. All is put back."""
    use = GeneratorUse(seed, replay)
    swaps = [(space, _stand_ins_for(space, words, use)) for space in spaces]
    swaps.append((vars(np.random), _IN_NUMPY))
    with ExitStack() as stack:
        stack.enter_context(_globals_seeded(use))
        for space, stand_ins in swaps:
            stack.callback(space.update, {name: space[name] for name in stand_ins})
            space.update(stand_ins)
        for kind in _scipy_classes() if replay else ():
            kind._random_state = _SciPysState()  # type: ignore[attr-defined]
            stack.callback(delattr, kind, "_random_state")
        _uses.append(use)
        stack.callback(_uses.pop)
        yield use
    use.finish()


def _stand_ins_for(
    space: dict[str, Any], words: frozenset[str], use: GeneratorUse
) -> dict[str, Any]:
    found = {name: _STAND_INS[id(x)] for name, x in space.items() if id(x) in _STAND_INS}
    for name, value in space.items():
        if issubclass(type(value), PlainGenerator | _RandomState):
            found[name] = use.twin(value)
            use.seeded |= name in words and _was_seeded(value)
    return found


@contextmanager
def _globals_seeded(use: GeneratorUse) -> Iterator[None]:
    """Any use of these two that the stand-ins miss shows in the numbers that they give next."""

    def seed() -> None:
        NUMPYS_GLOBAL.seed(use.seed)
        random.seed(use.seed)

    def next_numbers() -> dict[str, float]:
        return {GLOBAL: NUMPYS_GLOBAL.random_sample(), STANDARD: random.random()}

    with keeping_reserve(), listening(use):
        seed()
        untouched = next_numbers()
        seed()
        try:
            yield
        finally:
            use.sources |= {
                name for name, number in next_numbers().items() if number != untouched[name]
            }
