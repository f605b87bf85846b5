"""Names such as `bias.mean`, which hold a measure and a method."""

import re
from collections.abc import Collection

_PARTS = ("{measure}", "{method}")


def check_split(pattern: str) -> None:
    """Raise a ValueError unless a pattern has each part once, with something between them."""
    is_joined = "".join(_PARTS) in pattern or "".join(reversed(_PARTS)) in pattern
    if is_joined or any(pattern.count(part) != 1 for part in _PARTS):
        raise ValueError(f'has `split: {pattern}`. Write it as in "{{measure}}.{{method}}"')


def split_name(name: str, pattern: str) -> tuple[str, str] | None:
    """Return the measure and the method in a name. It is cut at its first separator."""
    first, second = sorted(_PARTS, key=pattern.index)
    expression = re.escape(pattern)
    expression = expression.replace(re.escape(first), f"(?P<{first[1:-1]}>.+?)")
    expression = expression.replace(re.escape(second), f"(?P<{second[1:-1]}>.+)")
    found = re.fullmatch(expression, name)
    return (found["measure"], found["method"]) if found else None


def likely_split(names: Collection[str]) -> str:
    """Return a pattern under which all names are the same measures of several methods, or ""."""
    for separator in "._":
        pattern = separator.join(_PARTS)
        pairs = {split_name(name, pattern) for name in names}
        if None not in pairs:
            measures = {pair[0] for pair in pairs if pair}
            methods = {pair[1] for pair in pairs if pair}
            if len(methods) > 1 and len(pairs) == len(measures) * len(methods):
                return pattern
    return ""
