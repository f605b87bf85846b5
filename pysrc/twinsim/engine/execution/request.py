"""What a run is asked to compute, and how that is divided between the jobs that share it."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from twinsim.config import Point
from twinsim.engine.random.streams import LARGEST_BLOCK, loop_blocks

WHOLE_SCENARIO = "all"  # the name of the only part of a scenario that is not split


class Request(NamedTuple):
    """What a run wants of one scenario."""

    point: Point
    reps: int  # at most
    labels: tuple[str, ...] = ()  # of the methods; by default, all
    checked: bool = False  # whether this process has computed or spot-checked them already


class Shard(NamedTuple):
    """One of the jobs that share a run."""

    number: int = 0
    of: int = 1


class Share(NamedTuple):
    """A scenario's replicates, or the part of them that falls to one shard."""

    request: Request
    span: range
    part: str = WHOLE_SCENARIO

    @property
    def point(self) -> Point:
        return self.request.point


def whole_scenarios(requests: Sequence[Request]) -> list[Share]:
    """Return one share for each scenario."""
    return [Share(request, range(request.reps)) for request in requests]


def split_scenarios(requests: Sequence[Request], reps: int, shards: int) -> list[Share]:
    """Cut scenarios of `reps` replicates into enough parts that each shard gets one."""
    parts = math.ceil(shards / len(requests))
    blocks = loop_blocks(LARGEST_BLOCK)
    cuts = {blocks.around(reps * i // parts).start for i in range(parts)}
    spans = [range(start, stop) for start, stop in pairwise(sorted({*cuts, reps}))]
    if len(spans) == 1:
        return whole_scenarios(requests)
    return [
        Share(request, span, f"{span.start}-{span.stop}") for request in requests for span in spans
    ]
