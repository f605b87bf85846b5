"""Grid values, ranges and the scenarios that they span."""

import itertools
import json
import math
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

Value = bool | int | float | str | None  # None only in `scenarios`, where no value applies
Point = dict[str, Value]  # a scenario: one value per grid name

MOST_SCENARIOS = 100_000


def is_number(value: Any) -> bool:
    """Finite, and not a boolean."""
    return type(value) in (int, float) and abs(value) < math.inf


def as_values(given: Any) -> list[Value]:
    """The values of one grid name, from a list, a single value or {from, to, by}."""
    if isinstance(given, Mapping):
        return _range(given)
    values = given if isinstance(given, list) else [given]
    if given is None or not values:
        raise ValueError("has no values. Give at least one, as [10, 20], or remove it")
    for value in values:
        if value is None or not isinstance(value, Value) or value != value:
            raise ValueError(
                f"has the value {value!r}, but values must be numbers, text, true or false. "
                "Put lists and tables under `params`, and pick from them in `setup`"
            )
    _check_distinct(values)
    return values


def _check_distinct(values: list[Any]) -> None:
    """Each value labels rows of the results, so no two may be equal or look the same there."""
    as_floats = float in map(type, values)
    seen: dict[Value, Value] = {}
    for value in sorted(values, key=lambda value: isinstance(value, str)):
        if isinstance(value, int) and not -(2**63) <= value < 2**63:
            raise ValueError(f"has a whole number over 64 bits. Write it as {Decimal(value):.3e}")
        key = _looks(value) if isinstance(value, str) else float(value) if as_floats else value
        twin, spelt = seen.get(key), _spelt(key)
        if twin is None and isinstance(seen.get(spelt), bool) == isinstance(spelt, bool):
            twin = seen.get(spelt)
        if repr(twin) == repr(value):
            raise ValueError(f"has the value {value!r} twice. Remove one")
        if twin is not None:
            raise ValueError(
                f"has one value twice, as {twin!a} and {value!a}: the results could not tell "
                "them apart. Remove or rename one"
            )
        seen[key] = value


def _looks(text: str) -> str:
    shown = "".join(c for c in text if unicodedata.category(c) != "Cf")
    return unicodedata.normalize("NFC", " ".join(shown.split()))


def _spelt(value: Value) -> Value:
    """The number or boolean that a text spells, or else the value itself."""
    for kind in (int, float, lambda text: bool(["false", "true"].index(text.lower()))):
        with suppress(ValueError):
            return kind(value) if isinstance(value, str) else value
    return value


def _range(given: Mapping[str, Any]) -> list[Value]:
    ends: list[Any] = [given.get("from"), given.get("to"), given.get("by", 1)]
    if not all(map(is_number, ends)) or set(given) - {"from", "to", "by"}:
        raise ValueError("must be a list, or a range of numbers such as {from: 0, to: 1, by: 0.1}")
    # In decimal: 0.1 + 2 * 0.1 is not 0.3 in floats, and scenario values seed the streams.
    start, stop, step = (Decimal(repr(end)) for end in ends)
    if step == 0 or (stop - start) / step < 0:
        raise ValueError(f"never gets from {start} to {stop} in steps of {step}. Change `by`")
    count = int((stop - start) / step) + 1
    if count > MOST_SCENARIOS:
        raise ValueError(f"has {count:,} values; the limit is {MOST_SCENARIOS:,} scenarios")
    kind = int if isinstance(ends[0], int) and isinstance(ends[2], int) else float
    return as_values([kind(start + i * step) for i in range(count)])


def combinations(grid: Mapping[str, Sequence[Value]]) -> list[Point]:
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


def matches(point: Point, condition: Mapping[str, Sequence[Value]]) -> bool:
    return all(point[name] in values for name, values in condition.items())


def identity(point: Point) -> str:
    """What makes a scenario the same one: its values, in any order, with 1.0 equal to 1."""
    whole = {k: int(v) if isinstance(v, float) and v.is_integer() else v for k, v in point.items()}
    return json.dumps(whole, sort_keys=True)


def describe(point: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in point.items())
