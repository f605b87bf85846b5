"""Noticing when Python code looks up a global, by whatever route.

`eval`, `getattr` and a library that evaluates a formula all end in a look-up in the dict of a
module. A dict compares the key that is asked for with the one that it holds, so a key with an
`__eq__` of its own learns of every look-up, and the code gets its value as usual.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from twinsim.cache import hooks
from twinsim.cache.program import Name

Namespace = dict[str, Any]


class _Guard(str):
    """The key of a global that does not count for the function that is running."""

    place: str
    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        if is_equal := str.__eq__(self, other) is True:
            hooks.tell("definition", f"{self.place}:{self}")
        return is_equal

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str.__str__(self),)


class _Absent(str):
    """Stands in a worker for a global of the user's script that was not sent there."""

    place: str
    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        if str.__eq__(self, other) is True:
            hooks.tell("unsent", f"{self.place}:{self}")
        return False


@contextmanager
def guarding(names: frozenset[Name], namespaces: Mapping[str, Namespace]) -> Iterator[None]:
    """Report each look-up of these names during the block. `namespaces` are by their place."""
    earlier = {place: _set_guards(place, space, names) for place, space in namespaces.items()}
    try:
        yield
    finally:
        for place, space in namespaces.items():
            _set_guards(place, space, earlier[place])


def _set_guards(place: str, space: Namespace, names: frozenset[Name]) -> frozenset[Name]:
    """Guard just these names, keep the globals in order, and return those guarded before."""
    before, entries = set(), []
    for key, value in space.items():
        name = f"{place}:{key}"
        if type(key) is _Guard:
            before.add(name)
            key = str.__str__(key)
        if name in names and type(key) is str:
            key = _Guard(key)
            key.place = place
        entries.append((key, value))
    space.clear()
    space.update(entries)
    return frozenset(before)


def mark_absent(place: str, space: Namespace, names: Iterable[str]) -> None:
    """Report each look-up of these names, which the namespace lacks."""
    for name in [name for name in names if name not in space]:
        key = _Absent(name)
        key.place = place
        space[key] = None
