"""Pickles of users' functions and values, for another process."""

import io
import pickle
import random
import sys
from typing import Any

import cloudpickle


def _global_generators() -> dict[str, Any]:
    """These are seeded for every block, so a copy of one would give all blocks the same numbers.

    SciPy's frozen distributions hold NumPy's, and `from random import gauss` holds Python's.
    """
    from numpy.random import mtrand

    return {"numpy": mtrand._rand, "random": random.random.__self__}  # type: ignore[attr-defined]


def _global_generator(name: str) -> Any:
    return _global_generators()[name]


class Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if type(value).__name__ in ("RandomState", "Random"):
            for name, generator in _global_generators().items():
                if value is generator:
                    return _global_generator, (name,)
        return super().reducer_override(value)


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
