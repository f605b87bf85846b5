"""Which of an export's calls to record, when there are more than a recording should hold."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

from twinsim.ports.harvest.collecting import Call


def spread(calls: Iterable[Call]) -> list[Call]:
    """Return the calls in an order of which any beginning is varied.

    It has one call of each form, then a second of each, and so on. Within a form, the smallest
    comes first, then the largest, and then those between.
    """
    forms: dict[str, list[Call]] = {}
    for call in calls:
        forms.setdefault(call.form, []).append(call)
    by_size = (sorted(alike, key=lambda call: len(call.arguments)) for alike in forms.values())
    turns = itertools.zip_longest(*map(_ends_first, by_size))
    return [call for turn in turns for call in turn if call]


def _ends_first(calls: Sequence[Call]) -> Iterator[Call]:
    """Yield the two ends, then the middle, then the middles of the halves, and so on."""
    yield from calls[:1]
    yield from calls[1:][-1:]
    gaps = [(0, len(calls) - 1)]
    for start, end in gaps:
        if end - start > 1:
            middle = (start + end) // 2
            gaps += [(start, middle), (middle, end)]
            yield calls[middle]


def usual_vectors(calls: Iterable[Call]) -> set[str]:
    """Return the arguments that are mostly vectors. One number there is a vector of one."""
    is_long: dict[str, list[bool]] = {}
    for call in calls:
        for name, length in call.lengths.items():
            is_long.setdefault(name, []).append(length > 1)
    return {name for name, found in is_long.items() if 2 * sum(found) >= len(found)}
