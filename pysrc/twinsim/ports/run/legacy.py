"""NumPy's older interface, as in `np.random.rand` and `RandomState`, on top of a Generator."""

from collections.abc import Callable
from typing import Any

import numpy as np

_SAME_IN_BOTH = [
    name
    for name in dir(np.random.RandomState)
    if not name.startswith("_") and hasattr(np.random.Generator, name)
]


class LegacyGenerator(np.random.RandomState):
    """`current` gives the Generator to draw from, and `reseed` is told of a new seed."""

    def __init__(
        self, current: Callable[[], np.random.Generator], reseed: Callable[[Any], object]
    ) -> None:
        self._current = current
        self._reseed: Callable[[Any], object] = lambda _: None  # The base class seeds itself.
        super().__init__(0)
        self._reseed = reseed

    def seed(self, seed: Any = None) -> None:
        self._reseed(seed)

    def get_state(self, legacy: Any = True) -> Any:
        self._current().bit_generator  # noqa: B018 (a replay notes that its state was asked for)
        return super().get_state(legacy)

    def set_state(self, state: Any) -> None:
        self.get_state()

    def __reduce__(self) -> Any:
        self.get_state()
        return super().__reduce__()

    def random_sample(self, size: Any = None) -> Any:
        return self._current().random(size)

    def rand(self, *shape: int) -> Any:
        return self._current().random(shape or None)

    def randn(self, *shape: int) -> Any:
        return self._current().standard_normal(shape or None)

    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        return self._current().integers(low, high, size, dtype)

    def random_integers(self, low: Any, high: Any = None, size: Any = None) -> Any:
        low, high = (1, low) if high is None else (low, high)
        return self._current().integers(low, high, size, endpoint=True)

    ranf = sample = random_sample


def _passed_on(name: str) -> Callable[..., Any]:
    def method(self: LegacyGenerator, *args: Any, **kwargs: Any) -> Any:
        return getattr(self._current(), name)(*args, **kwargs)

    return method


for _name in _SAME_IN_BOTH:
    setattr(LegacyGenerator, _name, _passed_on(_name))
