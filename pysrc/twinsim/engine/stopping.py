"""When a scenario has had enough replicates."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from twinsim.engine.design import Design
from twinsim.engine.random.streams import Blocks
from twinsim.engine.scenario import Scenario
from twinsim.engine.totals import Totals, measures_of
from twinsim.measures import Measure

_CHUNK = 32768
# A measure's error is trusted once no replicate has more than this share of its variance: for a
# rare event, once it has been seen about ten times.
_LARGEST_SHARE = 0.1
# A run that stops when its error looks small stops just when it has missed the long tail, so it is
# biased and its error too small. Skewed values therefore run to a fixed count, which chance cannot
# move, and beyond which that effect is slight.
_ENOUGH_IF_SKEWED = 8192
_FEWEST = 256  # below this, skewed values too often look normal


def is_trusted(measure: Measure) -> bool:
    """Tell whether a measure's error is known well enough to stop on."""
    if not 0 < measure.step <= math.sqrt(_LARGEST_SHARE) * measure.mcse:
        return False
    if measure.proportion:  # it has no tail that could have been missed
        return True
    # The most extreme replicate, in standard deviations: about 3 for normal values, which then
    # pass at once. With an exponential tail or a longer one, 3 * extreme**4 outgrows the count.
    extreme = measure.step / measure.mcse * math.sqrt(measure.n)
    return measure.n >= min(max(3 * extreme**4, _FEWEST), _ENOUGH_IF_SKEWED)


def is_precise(scenario: Scenario, totals: Totals) -> bool:
    """Tell whether every method with a measure of `target_mcse` has reached its precision."""
    design = scenario.design
    reached = []
    values = scenario.values if design.config.derived else {}
    for variant in design.variants:
        total = totals.methods.get(variant.label)
        if not total:
            continue  # It does not run in this scenario.
        if not total.tallies:
            return False  # It has given no result so far.
        for target in total.tallies:
            found = measures_of(design, {**values, **variant.tuning}, totals, variant.label, target)
            for name in design.target_mcse.keys() & found.keys():
                measure = found[name]
                reached.append(is_trusted(measure) and measure.mcse <= design.target_mcse[name])
    return bool(reached) and all(reached)


@dataclass(frozen=True)
class Rule:
    """Run `most` replicates, or up to the first look at which there are enough."""

    most: int
    is_enough: Callable[[Scenario, Totals], bool] | None = None

    @staticmethod
    def of(design: Design) -> "Rule":
        return Rule(design.reps, is_precise if design.target_mcse else None)

    @property
    def looks(self) -> Blocks:
        """The stretches between looks. Each ends at most a quarter further on than the last."""
        return Blocks(128 if self.is_enough else _CHUNK, 1 << 62, halvings=2)

    @property
    def chunks(self) -> Blocks:
        """The replicates that are tallied together. No chunk crosses a look."""
        return Blocks(self.looks.smallest, _CHUNK, halvings=2)
