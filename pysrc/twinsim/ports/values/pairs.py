"""Pairs of arrays to compare, and the user's say in which of them count."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from twinsim.names import python_name

PYTHON, R = 0, 1
WHOLE_RESULT = "result"


@dataclass(frozen=True)
class Output:
    """One array from each side, of floats or of strings and None; None if that side lacks it."""

    name: str
    r: np.ndarray | None
    python: np.ndarray | None
    is_label: bool = False  # It holds a factor's levels or the names of rows.
    mismatch: str = ""  # Why its parts could not be paired. The arrays then only count them.

    @property
    def fingerprint(self) -> tuple[int, ...]:
        """A hash of each side's values, to be indexed by PYTHON or R."""
        arrays = (np.zeros(0) if x is None else x for x in (self.python, self.r))
        return tuple(hash(x.tobytes() if x.dtype == float else tuple(x.flat)) for x in arrays)

    @property
    def has_text(self) -> bool:
        return any(side is not None and side.dtype != float for side in (self.r, self.python))

    def as_numbers(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Python's and R's values, with a code for each string; None unless their shapes agree."""
        python, r = self.python, self.r
        if python is None or r is None or python.shape != r.shape:
            return None
        if python.dtype == r.dtype == float:
            return python, r
        codes: dict[object, int] = {}
        coded = [
            np.nan if item is None or item != item else codes.setdefault(item, len(codes) + 1)
            for item in (*python.flat, *r.flat)
        ]
        both = np.array(coded, float).reshape(2, *r.shape)
        # Opposite signs, so that the codes of unequal strings show no pattern.
        return both[0], np.where(both[0] == both[1], both[1], -both[1])


@dataclass(frozen=True)
class Selection:
    """Which outputs count.

    A name is a path from the top of the result, such as `a` or `a$b`. If the top has no such
    field, the name stands for every field that is called so, at any depth.
    """

    rename: Mapping[str, str] = field(default_factory=dict)  # from R's name to Python's
    only: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    up_to_sign: tuple[str, ...] = ()
    up_to_labels: tuple[str, ...] = ()
    shared: bool = False  # A named field that only one side has is left out.
    top_fields: tuple[str, ...] = ()  # of the two results that are being lined up

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.only, *self.ignore, *self.up_to_sign, *self.up_to_labels)

    def picking(self, names: tuple[str, ...], path: str) -> list[str]:
        """Those of `names` that stand for the output at `path`, or for something that holds it."""
        with_parts = names is self.up_to_sign or names is self.up_to_labels
        return [name for name in names if self._stands_for(name, path, with_parts)]

    def _stands_for(self, name: str, path: str, with_parts: bool) -> bool:
        if name == WHOLE_RESULT and (with_parts or not path):
            return True
        steps = _steps(name)
        if any(steps.startswith(top) for top in self._top_steps):
            return any(spelling.startswith(steps) for spelling in self._spellings(path))
        return any(steps in spelling for spelling in self._spellings(path))

    @cached_property
    def _top_steps(self) -> set[str]:
        return {steps for name in self.top_fields if name for steps in self._spellings(name)}

    def _spellings(self, path: str) -> tuple[str, str]:
        """The steps of a path by R's names, and by those that the user gave for Python."""
        in_r = _steps(path)
        renamed = {python_name(old): python_name(new) for old, new in self.rename.items()}
        return in_r, "$".join(renamed.get(step, step) for step in in_r.split("$"))

    def counts(self, path: str) -> bool:
        wanted = not self.only or self.picking(self.only, path)
        return bool(wanted) and not self.picking(self.ignore, path)


def _steps(path: str) -> str:
    steps = path.replace("[[", "$[[").strip("$").split("$")
    return "$" + "$".join(map(python_name, steps)) + "$"
