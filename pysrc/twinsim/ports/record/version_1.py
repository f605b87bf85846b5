"""Verifying a recording of version 1, whose content depends on how its JSON is spelt.

Its checksum tells `2.0` from `2`, and many formatters write the one as the other. So the decimal
points are put back, and the checksum must then hold.
"""

import hashlib
import itertools
import json
from collections.abc import Iterator
from typing import Any

_MOST_GUESSES = 64

Place = tuple[str | int, ...]  # of a number, within the arguments or the defaults


def as_written(content: dict[str, Any]) -> dict[str, Any] | None:
    """Return the content as twinsim wrote it, or None if more than its spelling was changed."""
    if next(iter(content)) != "twinsim_recording":
        return None  # Its keys were sorted, and with them the columns of any data frame.
    if _is_intact(content):
        return content
    _restore_floats(content)
    # A whole number among the arguments or defaults may have been of either type.
    holders = [("defaults", content["function"]["defaults"])]
    holders += [("args", case["args"]) for case in content["cases"]]
    numbers = [each for kind, holder in holders for each in _numbers(holder, (kind,))]
    floats = {place for place, parent in numbers if type(parent[place[-1]]) is float}
    defaults = {place for place, _ in numbers if place[0] == "defaults"}
    unsure = sorted({place for place, _ in numbers} - floats, key=str)
    guesses = (x for size in range(len(unsure) + 1) for x in itertools.combinations(unsure, size))
    for unusual in itertools.islice(guesses, _MOST_GUESSES):
        for place, parent in numbers:
            # R's defaults are usually doubles, and the arguments that users type are integers.
            is_float = place in floats or (place in defaults) != (place in unusual)
            parent[place[-1]] = (float if is_float else int)(parent[place[-1]])
        if _is_intact(content):
            return content
    return None


def _is_intact(content: dict[str, Any]) -> bool:
    rest = {key: value for key, value in content.items() if key != "checksum"}
    digest = hashlib.sha256(json.dumps(rest, sort_keys=True).encode()).hexdigest()
    return digest == content.get("checksum")


def _restore_floats(node: Any) -> None:
    """In place, wherever the format has floats alone: in arrays of them, and in draws."""
    if isinstance(node, list):
        for item in node:
            _restore_floats(item)
    if not isinstance(node, dict):
        return
    if isinstance(node.get("floats"), list):
        node["floats"] = _as_floats(node["floats"])
    if "value" in node and "dict" not in node:
        for draws in node.get("draws", ()):
            draws[2:5] = _as_floats(draws[2]), *_as_floats(draws[3:5])
        for mark_and_weights in node.get("weights", ()):
            mark_and_weights[:] = _as_floats(mark_and_weights)
    _restore_floats(list(node.values()))


def _as_floats(items: list[Any]) -> list[Any]:
    return [float(item) if type(item) is int else item for item in items]


def _numbers(node: Any, place: Place) -> Iterator[tuple[Place, Any]]:
    """The place of each number that stands alone, with the dict or list that holds it."""
    parent = node["dict"] if isinstance(node, dict) and "dict" in node else node
    if parent is not node:
        keys = list(parent)
    else:
        keys = list(range(len(node))) if isinstance(node, list) else []
    for key in keys:
        if type(parent[key]) in (int, float):
            yield (*place, key), parent
        else:
            yield from _numbers(parent[key], (*place, key))
