"""What a worker does for a run. Each function is given the worker's own copy of the design."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from twinsim.config import Point
from twinsim.engine.design import Design
from twinsim.engine.execution.archive import Visit
from twinsim.engine.functions.base import Function
from twinsim.engine.keys import Key
from twinsim.engine.outputs import Outputs, join
from twinsim.engine.random.streams import Blocks
from twinsim.engine.scenario import Scenario
from twinsim.engine.totals import Total, total_up
from twinsim.measures import OUTPUTS, SCORES

SLICE = 0.2  # seconds that a worker's task should take
SAMPLE = 4  # replicates


class Claim(NamedTuple):
    """Replicates that one worker is to compute."""

    ledger: int  # the schedule's number for the scenario
    point: Point
    span: range
    labels: tuple[str, ...]
    most: int  # where the scenario's last chunk ends
    held: int | None  # if the worker may tally whole chunks, the outputs that it must still send


class Delivery(NamedTuple):
    """The start of a claim, inside one chunk."""

    claim: Claim
    outputs: dict[str, Outputs]
    samples: dict[str, Outputs]
    totals: dict[str, Total]


class Report(NamedTuple):
    deliveries: list[Delivery]
    unfinished: list[Claim]
    pace: float  # seconds per replicate


def keys(design: Design, visits: Sequence[Visit]) -> list[dict[str, Key]]:
    """Return the key of each method in each scenario."""
    scenarios = (Scenario(design, visit.point, visit.labels) for visit in visits)
    return [{variant.label: each.key(variant) for variant in each.variants} for each in scenarios]


def first_mismatch(design: Design, samples: Sequence[tuple[Point, dict[str, Outputs]]]) -> str:
    """Compute stored replicates again, and name the first that does not give the same bits."""
    for point, stored in samples:
        for span in {outputs.span for outputs in stored.values()}:
            labels = tuple(label for label, outputs in stored.items() if outputs.span == span)
            scenario = Scenario(design, point, labels)
            fresh = scenario.run(span.start, span.stop)
            for variant in scenario.variants:
                timed = _reads_clock(design, variant.function)
                if not _same_bits(stored[variant.label], fresh[variant.label], timed):
                    return f"`{variant.label}` in {scenario}"
    return ""


def _reads_clock(design: Design, function: Function) -> bool:
    program = design.dependencies.program(function.language)
    return any(map(program.reads_clock, design.dependencies.names_of(function)))


def _same_bits(stored: Outputs, fresh: Outputs, timed: bool) -> bool:
    """The own numbers of a method that reads the clock may be timings, which never repeat."""
    blank = np.array(np.nan)
    for target in stored.targets | fresh.targets:
        old, new = stored.targets.get(target, {}), fresh.targets.get(target, {})
        for key in (old | new).keys() - {"components"} - ({"truth"} - (old.keys() & new.keys())):
            a, b = old.get(key, blank), new.get(key, blank)
            counts = key in (*OUTPUTS, *SCORES, "truth") or not timed
            if counts and not ((a == b) | (np.isnan(a) & np.isnan(b))).all():
                return False
    return stored.problems.failed.keys() == fresh.problems.failed.keys()


def compute(design: Design, claims: list[Claim], chunks: Blocks) -> Report:
    """Work through claims until the time slice is used up twice over, and hand back the rest."""
    # Once it has freed a large block, glibc stops handing smaller ones back to the system, from
    # which each block of replicates would have to fault them in again.
    np.empty(30 << 20, np.uint8)
    began = time.perf_counter()
    deadline, deliveries, unfinished = began + 2 * SLICE, list[Delivery](), []
    for claim in claims:
        start, stop = claim.span.start, claim.span.stop
        while start < stop and not (deliveries and time.perf_counter() > deadline):
            chunk = range(chunks.around(start).start, min(chunks.around(start).stop, claim.most))
            part = claim._replace(span=range(start, min(stop, chunk.stop)))
            deliveries.append(_deliver(design, part, chunk, deadline))
            start = deliveries[-1].claim.span.stop
        if start < stop:
            unfinished.append(claim._replace(span=range(start, stop)))
    done = sum(len(delivery.claim.span) for delivery in deliveries)
    return Report(deliveries, unfinished, (time.perf_counter() - began) / done)


def _deliver(design: Design, claim: Claim, chunk: range, deadline: float) -> Delivery:
    scenario, steps = Scenario.latest(design, claim.point, claim.labels), []
    first, start, step = claim.span.start, claim.span.start, len(claim.span) // 16
    while start < claim.span.stop:
        stop = min(scenario.blocks.around(start + step).stop, claim.span.stop)
        began = time.perf_counter()
        steps.append(scenario.run(start, stop))
        now = time.perf_counter()
        start, step = stop, int((deadline - now) / (now - began) * (stop - start))
        if now > deadline:
            break
    outputs = {label: join([each[label] for each in steps]) for label in claim.labels}
    samples = {label: each.cut(first, first + SAMPLE) for label, each in outputs.items()}
    totals = {}
    if claim.held is not None and range(first, start) == chunk:
        totals = total_up(design, outputs).methods
        held = claim.held
        outputs = {label: each.cut(first, held) for label, each in outputs.items() if first < held}
    return Delivery(claim._replace(span=range(first, start)), outputs, samples, totals)
