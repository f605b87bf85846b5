"""Computing a few stored replicates again before they are reused, as a last net."""

from collections.abc import Sequence

import numpy as np

from twinsim.config import Point
from twinsim.engine.design import Design
from twinsim.engine.execution.scenario_state import ScenarioState
from twinsim.engine.functions.base import Function
from twinsim.engine.outputs import Outputs
from twinsim.engine.scenario import Scenario
from twinsim.measures import OUTPUTS, SCORES, Columns
from twinsim.processes.monitor import never_returned

SAMPLE = 4  # replicates whose outputs each record keeps for this
_PER_METHOD = 8  # replicates in all, unless the method has more scenarios than that
_OF_A_BLOCK = 256  # A vectorized method computes as many in any case.
_NEVER_TIMINGS = {*OUTPUTS, *SCORES, "truth"}

Samples = dict[str, Outputs]  # by the method's label


def samples_of(state: ScenarioState, scenarios: int) -> Samples:
    """Pick the stored outputs to check in one of a run's `scenarios`."""
    in_a_loop = min(max(_PER_METHOD // scenarios, 1), SAMPLE)
    samples = {}
    for variant in state.scenario.variants:
        record = state.records[variant.label]
        if not record.sample:
            continue
        start = record.sample.span.start
        stop = start + (_OF_A_BLOCK if variant.function.vectorized else in_a_loop)
        sample = record.between(range(start, stop)) or record.sample.cut(start, stop)
        # A crash or a hang is slow to repeat, and may not come again.
        if not any(map(never_returned, sample.problems.failed.values())):
            samples[variant.label] = sample
    return samples


def first_mismatch(design: Design, samples: Sequence[tuple[Point, Samples]]) -> str:
    """Compute stored replicates again, and name the first that does not give the same bits."""
    for point, stored in samples:
        for span in {outputs.span for outputs in stored.values()}:
            labels = tuple(label for label, outputs in stored.items() if outputs.span == span)
            scenario = Scenario(design, point, labels)
            fresh = scenario.run(span.start, span.stop)
            for variant in scenario.variants:
                reads_clock = _reads_clock(design, variant.function)
                if not _same_bits(stored[variant.label], fresh[variant.label], reads_clock):
                    return f"`{variant.label}` in {scenario}"
    return ""


def _reads_clock(design: Design, function: Function) -> bool:
    program = design.dependencies.program(function.language)
    return any(map(program.reads_clock, design.dependencies.names_of(function)))


def _same_bits(stored: Outputs, fresh: Outputs, reads_clock: bool) -> bool:
    for target in stored.targets | fresh.targets:
        old, new = stored.targets.get(target, {}), fresh.targets.get(target, {})
        for name in _names_to_compare(old, new, reads_clock):
            first, second = old.get(name, np.nan), new.get(name, np.nan)
            if not np.all((first == second) | (np.isnan(first) & np.isnan(second))):
                return False
    return stored.problems.failed.keys() == fresh.problems.failed.keys()


def _names_to_compare(old: Columns, new: Columns, reads_clock: bool) -> set[str]:
    names = (old.keys() | new.keys()) - {"components"}  # Only some replicates keep these.
    if "truth" not in old or "truth" not in new:
        names.discard("truth")  # It comes only with a result, which a few replicates may all lack.
    # The own numbers of a method that reads the clock may be timings, which never repeat.
    return names & _NEVER_TIMINGS if reads_clock else names
