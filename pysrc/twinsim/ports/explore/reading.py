"""What the R source says about the inputs worth trying. rsrc/bridge/literals.R reads it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

_MOST_LITERALS = 30


class Constant(NamedTuple):
    """A number that R compares with, and the arguments that the other side stands for."""

    value: float
    values_of: frozenset[str] = frozenset()  # as `x` in `any(x < 0)`
    lengths_of: frozenset[str] = frozenset()  # as `x` in `length(x) < 8`
    is_count: bool = False  # The other side is a length, whoever's it is.


@dataclass(frozen=True)
class Reading:
    constants: tuple[Constant, ...] = ()
    defaults: Mapping[str, list[Any]] = field(default_factory=dict)
    choices: Mapping[str, list[Any]] = field(default_factory=dict)  # words and logicals

    @classmethod
    def of(cls, found: Mapping[str, Any]) -> "Reading":
        constants = [_constant(each["value"], each["subjects"]) for each in found["literals"]]
        # Those that are known to concern an argument come first.
        constants.sort(key=lambda constant: not (constant.values_of or constant.is_count))
        return cls(tuple(constants), found["defaults"] or {}, found["choices"] or {})

    def lengths(self) -> list[int]:
        """Return the whole numbers that a length may be compared with, the likeliest first."""
        ordered = sorted(self.constants, key=lambda constant: not constant.is_count)
        possible = (x for x in ordered if x.is_count or not x.values_of)
        whole = (int(x.value) for x in possible if x.value >= 1 and x.value % 1 == 0)
        return list(dict.fromkeys(whole))[:_MOST_LITERALS]

    def asks_if_empty(self, name: str) -> bool:
        return any(name in x.lengths_of and x.value in (0, 1) for x in self.constants)

    def own_values(self, name: str) -> list[float]:
        """Return the numbers that R compares with this very argument."""
        found = (x.value for x in self.constants if name in x.values_of)
        return list(dict.fromkeys(found))[:_MOST_LITERALS]

    def loose_values(self) -> list[float]:
        """Return the numbers that R compares with something that it has computed."""
        found = (x.value for x in self.constants if not (x.values_of or x.is_count))
        return list(dict.fromkeys(found))[:_MOST_LITERALS]


def _constant(value: float, subjects: list[str]) -> Constant:
    counted = frozenset(name.lstrip("#") for name in subjects if name.startswith("#"))
    values = frozenset(name for name in subjects if not name.startswith("#"))
    return Constant(float(value), values, counted, bool(counted))
