"""Adding up totals so that the last bits do not depend on who computed what, or when.

Floating-point addition is not associative, so the order of all additions is fixed beforehand:

1. Replicates are tallied a chunk at a time, and the edges of chunks are fixed.
2. Two totals are added only if they are the two halves of an aligned range of 2, 4, 8, ... chunks.
   So each such range has one possible value, in whatever order its chunks arrive.
3. Nothing is added across a look, which is a count at which a run may stop. So a run that goes on
   still has the totals of every shorter one that stopped at a look.
4. What is left is added from left to right.

Since halves are added as soon as both are there, a billion replicates leave about 60 totals.
"""

from functools import reduce
from operator import add

from twinsim.engine.stopping import Rule
from twinsim.engine.totals import Total

Sums = dict[range, Total]  # of ranges that do not overlap


def enter(sums: Sums, span: range, total: Total, rule: Rule) -> None:
    """Add the total of a chunk, or of a range that these rules have made, unless it is there."""
    if any(span.start < known.stop and known.start < span.stop for known in sums):
        return
    while is_whole(span, rule) and len(span) < len(rule.looks.around(span.start)):
        other = _other_half(span)
        if other not in sums:
            break
        if span.start < other.start:
            total = total + sums.pop(other)
            span = range(span.start, other.stop)
        else:
            total = sums.pop(other) + total
            span = range(other.start, span.stop)
    sums[span] = total


def _other_half(span: range) -> range:
    """Return the neighbour with which a span makes an aligned range of twice its length."""
    is_first_half = span.start % (2 * len(span)) == 0
    start = span.stop if is_first_half else span.start - len(span)
    return range(start, start + len(span))


def is_whole(span: range, rule: Rule) -> bool:
    """Tell whether a span has whole chunks. A run's last chunk may be cut short by its end."""
    return len(span) >= len(rule.chunks.around(span.start))


def up_to(sums: Sums, stop: int) -> Total:
    """Return the total of all replicates before `stop`."""
    spans = sorted((span for span in sums if span.stop <= stop), key=lambda span: span.start)
    assert sum(map(len, spans)) == stop
    return reduce(add, (sums[span] for span in spans))
