"""The values to try for an argument that is one number, one logical or one word."""

import math
from collections.abc import Iterator
from typing import Any

from twinsim.ports.explore.kinds import is_number, is_within_bounds
from twinsim.ports.explore.reading import Reading

NO_CHOICE = "no such choice"
LARGEST_COUNT = 10_001


def beside(constant: float, is_whole: bool) -> list[float]:
    """Return a constant with a value just below it, and one just above."""
    if is_whole:
        return [
            x
            for x in range(math.floor(constant) - 1, math.ceil(constant) + 2)
            if abs(x - constant) <= 1
        ]
    step = 2.0 ** (math.floor(math.log2(abs(constant) or 1)) - 10)
    return [constant - step, constant, constant + step]


def at_constants(name: str, value: Any, reading: Reading, has_data: bool) -> list[Any]:
    """Return numbers at and beside the constants that R compares `name` with, or may."""
    if not (is_number(value) and math.isfinite(value)):
        return []
    is_whole = type(value) is int
    found = [
        number
        for constant in reading.own_values(name)
        for number in beside(constant, is_whole and constant % 1 == 0)
    ]
    # A whole number may be the length of what the function draws or builds.
    others = reading.loose_values() + (reading.lengths() if is_whole and not has_data else [])
    for constant in others:
        numbers = beside(constant, is_whole)
        found += [x for x in numbers if is_within_bounds(x, value) and abs(x) <= LARGEST_COUNT]
    return [x for x in dict.fromkeys(found) if x != value]


def near(value: Any, is_wide: bool) -> list[Any]:
    """Return other values like this one. `is_wide` is for a function of single numbers alone."""
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        found = {1, 2, 3, 4, 5, value - 1, value + 1, 2 * value, *([0, -1] if value <= 0 else [])}
        found |= {6, 7, 10, 15} if is_wide else set()
        return sorted((x for x in found - {value} if x > 0 or value <= 0), key=abs)
    if not math.isfinite(value):
        return []
    if 0 < value < 1:
        halves = [x for x in (value / 2, value * 2) if (x < 0.5) == (value < 0.5) and x < 1]
        found_shares = [*halves, 1 - (1 - value) / 2] if value > 0.5 else halves
        return found_shares + [0.5, 0.25, 0.75, 2.0**-10, 1 - 2.0**-10] * is_wide
    wide = [math.copysign(x, value) for x in [1, 0.5, 2.5, 10, 40] * is_wide]
    return [value / 2, value * 2, *wide]


def options_in(reading: Reading) -> Iterator[tuple[str, Any, list[Any]]]:
    """Yield each argument that need not be given, with its default and other values to try."""
    for name in dict.fromkeys([*reading.defaults, *reading.choices]):
        default, choices = reading.defaults.get(name, []), reading.choices.get(name, [])
        if words := words_among(choices):
            yield name, None, [*words, NO_CHOICE]
        elif len(default) == 1 and isinstance(default[0], bool):
            yield name, default[0], [not default[0]]
        elif len(default) == 1 and is_number(default[0]):
            value = default[0]
            value = int(value) if abs(value) < 2**31 and value % 1 == 0 else value
            yield name, value, [x for x in near(value, False) if is_within_bounds(x, value)]
        elif choices and not default:
            yield name, None, choices


def words_among(choices: list[Any]) -> list[str]:
    return [choice for choice in choices if isinstance(choice, str)]
