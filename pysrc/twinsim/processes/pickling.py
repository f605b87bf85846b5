"""Pickles of users' functions and values, for another process."""

import functools
import importlib
import io
import pickle
import sys
from typing import Any

import cloudpickle


def _global_generator(name: str) -> Any:
    """Return "NUMPYS_GLOBAL" or "PYTHONS_GLOBAL", and import NumPy only for that."""
    return getattr(importlib.import_module("twinsim.global_generators"), name)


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
        # A copy of a global generator would miss each block's seed, and so repeat its numbers.
        if type(value).__name__ in ("RandomState", "Random"):
            for name in ("NUMPYS_GLOBAL", "PYTHONS_GLOBAL"):
                if value is _global_generator(name):
                    return _global_generator, (name,)
        return super().reducer_override(value)


def _is_sent_whole(module: str) -> bool:
    return module == "__main__" or module in cloudpickle.list_registry_pickle_by_value()


def dumps(value: Any, *whole: str) -> bytes:
    """Pickle a value. Functions of the modules in `whole` go as they are, and not by name."""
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
