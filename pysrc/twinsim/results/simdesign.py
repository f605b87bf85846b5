"""The summary of a SimDesign script: what its own `Summarise` returns, with bootstrap errors."""

import math
from collections.abc import Iterator
from dataclasses import replace

from twinsim.engine import Finished, Variant, total_up, with_derived
from twinsim.errors import CodeError
from twinsim.measures import Measure
from twinsim.results.rows import count_cells, measure_cells
from twinsim.results.summary import GIVEN, Problems, Row, ScenarioSummary
from twinsim.study.measures import from_r
from twinsim.study.simdesign import ANALYSE, SimDesignScript


class SimDesignSummary(ScenarioSummary):
    def __init__(self, finished: Finished, script: SimDesignScript) -> None:
        # Every scenario runs as long as the longest, so that a count can be raised for free.
        reps = script.replications[script.row_of(finished.scenario.point)]
        if reps < finished.totals.reps:
            first = {label: outputs.cut(0, reps) for label, outputs in finished.first.items()}
            totals = total_up(finished.scenario.design, first)
            finished = replace(finished, first=first, totals=totals)
        super().__init__(finished)
        self.script = script

    def rows(self) -> Iterator[Row]:
        """Yield a row for each value. Which replicates have failed is for SimDesign to say."""
        outputs, reps = self.kept[ANALYSE], self.totals.reps
        returned = [result for result in outputs.returned if result]
        counts = count_cells(reps, 0, reps - len(returned), len(outputs.problems.warned))
        who = self.scenario.point | {"language": "r", "method": ANALYSE, "target": "", GIVEN: False}
        for name, measure in self._measures(returned).items():
            yield who | counts | measure_cells(name, measure)

    def _measures(self, returned: list[bytes]) -> dict[str, Measure]:
        if not returned:
            return {"value": Measure(math.nan, math.nan, 0, note="no replicate gave a value")}
        scenario, seed = self.scenario, self.scenario.stream("bootstrap").seed(0)
        try:
            found = from_r(self.script.summary(scenario.point, returned, seed), len(returned))
        except CodeError as error:
            place = f"`Summarise` in {self.script.path.name}"
            raise CodeError(f"In {scenario}, {place} failed:\n{error}") from None
        found = with_derived(found, self.design.config, scenario.values) | found
        return found or {"value": Measure(math.nan, math.nan, 0, note="`Summarise` gave no number")}

    def _lacking(self, variant: Variant, target: str) -> Problems:
        """Which outputs a result should have is for `Summarise` to say."""
        return {}
