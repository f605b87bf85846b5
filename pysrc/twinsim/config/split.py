"""Names such as `bias.mean`, which hold a measure and a method."""

from collections import Counter
from collections.abc import Collection, Iterator

_MEASURE, _METHOD = "{measure}", "{method}"

Pair = tuple[str, str]  # a measure and a method


def check_split(pattern: str) -> None:
    """Raise a ValueError unless a pattern has a method, and at most one measure apart from it."""
    is_joined = _MEASURE + _METHOD in pattern or _METHOD + _MEASURE in pattern
    if is_joined or pattern.count(_METHOD) != 1 or pattern.count(_MEASURE) > 1:
        raise ValueError(f'has `split: {pattern}`. Write it as in "{{measure}}.{{method}}"')


def split_names(names: Collection[str], pattern: str) -> dict[str, Pair]:
    """Return the measure and the method in each name that fits the pattern.

    A name such as `change_score_bias` can be cut in several places. The cut is the one whose two
    parts most other names share, and among equals the first.
    """
    cuts = {name: list(_cuts(name, pattern)) for name in names}
    measures = Counter(measure for own in cuts.values() for measure, _ in own)
    methods = Counter(method for own in cuts.values() for _, method in own)
    return {
        name: max(own, key=lambda cut: measures[cut[0]] * methods[cut[1]])
        for name, own in cuts.items()
        if own
    }


def _cuts(name: str, pattern: str) -> Iterator[Pair]:
    """Yield each way to read a name. With no measure in the pattern, its other letters are that."""
    marked = pattern.replace(_MEASURE, _METHOD)
    start, *between, end = marked.split(_METHOD)
    middle = name[len(start) : len(name) - len(end)]
    if not (middle and name == start + middle + end):
        return
    if not between:
        yield (start + end).strip("._ ") or "value", middle
        return
    [separator] = between
    measure_is_first = pattern.index(_MEASURE) < pattern.index(_METHOD)
    for at in range(1, len(middle) - len(separator)):
        if middle.startswith(separator, at):
            first, second = middle[:at], middle[at + len(separator) :]
            yield (first, second) if measure_is_first else (second, first)


def likely_split(names: Collection[str]) -> str:
    """Return a pattern under which all names are the same measures of several methods, or ""."""
    for separator in "._":
        pairs = split_names(names, _MEASURE + separator + _METHOD).values()
        firsts, seconds = {pair[0] for pair in pairs}, {pair[1] for pair in pairs}
        if len(pairs) != len(names) or len(pairs) != len(firsts) * len(seconds):
            continue
        if _count_measures(seconds) > _count_measures(firsts):
            if len(firsts) > 1:
                return _METHOD + separator + _MEASURE
        elif len(seconds) > 1:
            return _MEASURE + separator + _METHOD
    return ""


def _count_measures(words: set[str]) -> int:
    """Count the words that SimDesign's users give to measures. That only orders a suggestion."""
    usual = ("bias", "mse", "edr", "ecr", "power", "cover", "var", "sd")
    return sum(any(each in word.lower() for each in usual) for word in words)
