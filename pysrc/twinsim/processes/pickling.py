"""Pickles of users' functions and values, for another process."""

import functools
import io
import pickle
import random
import sys
from typing import Any

import cloudpickle


@functools.cache
def global_generators() -> dict[str, Any]:
    """Return the generators behind the functions of `np.random` and of `random`.

    These are seeded for every block, so a copy of one would give all blocks the same numbers.
    SciPy's frozen distributions hold NumPy's, and `from random import gauss` holds Python's.
    """
    import numpy as np

    methods: dict[str, Any] = {"numpy": np.random.rand, "random": random.random}
    return {name: method.__self__ for name, method in methods.items()}


def _global_generator(name: str) -> Any:
    return global_generators()[name]


_CACHED_FUNCTION = type(functools.cache(len))


def is_cached_function(value: Any) -> bool:
    return type(value) is _CACHED_FUNCTION


def _with_empty_cache(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


class Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # Python pickles a cached function by its name, which a worker cannot find in a script.
        if is_cached_function(value) and _is_sent_whole(value.__module__):
            return _with_empty_cache, (value.__wrapped__, value.cache_parameters())
        if type(value).__name__ in ("RandomState", "Random"):
            for name, generator in global_generators().items():
                if value is generator:
                    return _global_generator, (name,)
        return super().reducer_override(value)


def _is_sent_whole(module: str) -> bool:
    return module == "__main__" or module in cloudpickle.list_registry_pickle_by_value()


def dumps(value: Any, *whole: str) -> bytes:
    """The functions of the modules in `whole` are sent as they are now, and not imported again."""
    registered = cloudpickle.list_registry_pickle_by_value()
    # One module can have two names, as `__main__` has once multiprocessing is imported.
    modules = {sys.modules[name] for name in whole if sys.modules[name].__name__ not in registered}
    buffer = io.BytesIO()
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        Pickler(buffer, pickle.HIGHEST_PROTOCOL).dump(value)
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    return buffer.getvalue()
