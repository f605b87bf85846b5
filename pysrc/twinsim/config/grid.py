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
    """Return whether a value is a finite number, which a boolean is not."""
    return type(value) in (int, float) and abs(value) < math.inf


def is_nan(value: Any) -> bool:
    return isinstance(value, float) and math.isnan(value)


def as_values(given: Any) -> list[Value]:
    """Return the values of one grid name, from a list, a single value or {from, to, by}."""
    if isinstance(given, Mapping):
        return _range(given)
    values = given if isinstance(given, list) else [given]
    if given is None or not values:
        raise ValueError("has no values. Give at least one, as [10, 20], or remove it")
    for value in values:
        if value is None or not isinstance(value, Value) or is_nan(value):
            raise ValueError(
                f"has the value {value!r}, but values must be numbers, text, true or false. "
                "Give each vector a label, as in {flat: [0, 0], rising: [0, 1]}"
            )
    _check_distinct(values)
    return values


def _check_distinct(values: list[Any]) -> None:
    """Refuse two values that are equal, or that would look the same as labels of rows."""
    has_floats = any(type(value) is float for value in values)
    seen: dict[Value, Value] = {}  # each value, by its form in the results
    # Text comes last, so that it meets any number that it spells.
    for value in sorted(values, key=lambda value: isinstance(value, str)):
        if isinstance(value, int) and not -(2**63) <= value < 2**63:
            raise ValueError(f"has a whole number over 64 bits. Write it as {Decimal(value):.3e}")
        shown: Value
        if isinstance(value, str):
            shown = _visible_text(value)
        else:
            shown = float(value) if has_floats else value
        earlier = seen.get(shown)
        if earlier is None and isinstance(shown, str):
            earlier = _value_spelt_by(shown, seen)
        if repr(earlier) == repr(value):
            raise ValueError(f"has the value {value!r} twice. Remove one")
        if earlier is not None:
            raise ValueError(
                f"has one value twice, as {earlier!a} and {value!a}: the results could not tell "
                "them apart. Remove or rename one"
            )
        seen[shown] = value


def _visible_text(text: str) -> str:
    """Drop the invisible characters of a text, and the differences in its spaces and accents."""
    visible = "".join(char for char in text if unicodedata.category(char) != "Cf")
    return unicodedata.normalize("NFC", " ".join(visible.split()))


def _value_spelt_by(text: str, seen: Mapping[Value, Value]) -> Value:
    """Return the number or boolean in `seen` that a text spells, or None."""
    # To Python, True equals 1. But "1" does not look like true, nor "true" like 1.
    if text.lower() in ("true", "false"):
        found = seen.get(text.lower() == "true")
        return found if isinstance(found, bool) else None
    for kind in (int, float):
        with suppress(ValueError):
            found = seen.get(kind(text))
            return None if isinstance(found, bool) else found
    return None


def _range(given: Mapping[str, Any]) -> list[Value]:
    numbers = {"from": None, "to": None, "by": 1, **given}
    if len(numbers) > 3 or not all(map(is_number, numbers.values())):
        raise ValueError("must be a list, or a range of numbers such as {from: 0, to: 1, by: 0.1}")
    # In decimal: 0.1 + 2 * 0.1 is not 0.3 in floats, and scenario values seed the streams.
    start, stop, step = (Decimal(repr(number)) for number in numbers.values())
    if step == 0 or (stop - start) / step < 0:
        raise ValueError(f"never gets from {start} to {stop} in steps of {step}. Change `by`")
    count = int((stop - start) / step) + 1
    if count > MOST_SCENARIOS:
        raise ValueError(f"has {count:,} values; the limit is {MOST_SCENARIOS:,} scenarios")
    kind = int if isinstance(numbers["from"], int) and isinstance(numbers["by"], int) else float
    return as_values([kind(start + position * step) for position in range(count)])


def combinations(grid: Mapping[str, Sequence[Value]]) -> list[Point]:
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


def matches(point: Point, condition: Mapping[str, Sequence[Value]]) -> bool:
    return all(point[name] in values for name, values in condition.items())


def identity(point: Point) -> str:
    """Return what makes a scenario the same one: its values, in any order, with 1.0 equal to 1."""
    return json.dumps({name: int_if_whole(value) for name, value in point.items()}, sort_keys=True)


def int_if_whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def describe(point: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in point.items())
