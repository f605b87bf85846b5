"""A study that a script or a notebook gives as an object, packed for its workers.

A worker is a new interpreter, so nothing of the script reaches the results but what is packed
here. All of that counts when stored results are checked.
"""

import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from types import FunctionType
from typing import Any

import numpy as np

from twinsim.cache.guards import Namespace, mark_absent
from twinsim.cache.program import Name, Statement
from twinsim.cache.python_objects import Globals
from twinsim.cache.values import ValueHash
from twinsim.config import StudyConfig
from twinsim.owners import is_users_module
from twinsim.processes.pickling import dumps
from twinsim.study.definition import Study

_SETTINGS = "the script's setting for warnings or for NumPy's errors"
# NumPy and SciPy hide the warnings that start so, in any process that imports them.
_SET_BY_LIBRARIES = ("numpy.dtype size", "numpy.ufunc size", "numpy.ndarray size", "the matrix sub")


@dataclass
class _Globals:
    """What a worker gets of one module's globals."""

    function: FunctionType  # Its copy in the worker leads to the globals there.
    sent: Namespace
    absent: list[str]


@dataclass
class Script:
    statements: list[Statement]
    further: set[Name]  # globals that a worker has turned out to need, though no code names them
    globals: dict[str, _Globals]
    warning_filters: list[Any]
    numpy_errors: Any
    is_in_worker: bool = False

    @staticmethod
    def of(
        study: Study, config: StudyConfig, further: Iterable[Name], portable: Callable[[str], str]
    ) -> "Script":
        found = Globals(portable)
        found.add(study.functions("roles", "methods", "measures"))
        given = ValueHash(
            config.model_dump(include={"grid", "rows", "params", "methods"}), portable
        )
        extra = found.present([*further, *sorted(found.named_in(given.strings))])
        found.add(extra)

        filters, errors = _filters_that_matter(), np.geterr()
        settings = Statement(
            _SETTINGS, ValueHash((filters, errors), portable).digest, has_effect=True
        )
        packed = {}
        for place, function in found.places.items():
            words = [word for word in function.__globals__ if not word.startswith("__")]
            sent = {w: function.__globals__[w] for w in words if f"{place}:{w}" in found.values}
            packed[place] = _Globals(function, sent, [word for word in words if word not in sent])
        statements = [found.statements[name] for name in sorted(found.statements)]
        return Script([settings, *statements], set(extra), packed, filters, errors)

    def lacks(self, name: Name) -> bool:
        """Tell whether the script has a global that its workers do not get."""
        place, _, word = name.rpartition(":")
        return place in self.globals and word in self.globals[place].absent

    def namespaces(self) -> dict[str, Namespace]:
        """Return the globals of a worker. Those of the user's own script are left alone."""
        places = self.globals.items() if self.is_in_worker else ()
        return {place: each.function.__globals__ for place, each in places}

    def unpack(self) -> None:
        """Make a worker's process like the script's."""
        self.is_in_worker = True
        for place, each in self.globals.items():
            each.function.__globals__.update(each.sent)
            mark_absent(place, each.function.__globals__, each.absent)
        warnings.filters[:] = self.warning_filters  # type: ignore[index]
        np.seterr(**self.numpy_errors)


def pickled(value: Any) -> bytes:
    """Pickle the user's modules as they are now, so that a worker does not import them anew."""
    return dumps(value, *(name for name, m in list(sys.modules.items()) if is_users_module(m)))


def _filters_that_matter() -> list[Any]:
    """Return the filters that hide a warning or make it an error, and the exceptions to those.

    twinsim counts every other warning anyway. Libraries add filters of the other kinds as they
    are imported, which is no reason to compute anything again.
    """
    kept: list[Any] = []
    filters: Sequence[Any] = warnings.filters
    for entry in reversed(filters):
        action, message, category = entry[:3]
        if getattr(message, "pattern", "").startswith(_SET_BY_LIBRARIES):
            continue
        later = (each[2] for each in kept)
        is_exception = any(issubclass(category, c) or issubclass(c, category) for c in later)
        if action in ("ignore", "error") or is_exception:
            kept.insert(0, entry)
    return kept
