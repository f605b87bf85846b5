"""The summary of a SimDesign script: what its own `Summarise` returns, with bootstrap errors."""

from collections.abc import Iterator
from dataclasses import replace

from twinsim.config.split import split_names
from twinsim.engine import Finished, Variant, total_up, with_derived
from twinsim.errors import CodeError
from twinsim.measures import Measure, difference_of_resampled
from twinsim.names import difference_name
from twinsim.results.messages import Messages
from twinsim.results.rows import IS_EXACT_GIVEN, NO_VALUE, Row, count_cells, measure_cells
from twinsim.results.summary import ScenarioSummary
from twinsim.study.measures import from_r
from twinsim.study.simdesign import ANALYSE, SimDesignScript


def reference_among(methods: list[str]) -> str:
    """Return the first method that `split` has made, or else the script's only one."""
    return next((method for method in methods if method != ANALYSE), ANALYSE)


class SimDesignSummary(ScenarioSummary):
    """Makes the rows of one of the script's conditions, from as many replicates as it asks for."""

    def __init__(self, finished: Finished, script: SimDesignScript) -> None:
        # Every scenario runs as long as the longest, so that a count can be raised for free.
        reps = script.replications[script.row_of(finished.scenario.point)]
        if reps < finished.totals.reps:
            first = {label: outputs.cut(0, reps) for label, outputs in finished.first.items()}
            totals = total_up(finished.scenario.design, first)
            finished = replace(finished, first=first, totals=totals)
        super().__init__(finished)
        self._script = script

    def rows(self) -> Iterator[Row]:
        """Yield a row for each value. SimDesign itself decides which replicates have failed."""
        outputs = self.kept[ANALYSE]
        returned = [result for result in outputs.returned if result]
        counts = count_cells(
            reps=self.totals.reps,
            undefined=0,
            failed=self.totals.reps - len(returned),
            warned=len(outputs.problems.warned),
        )
        shared = (
            self.scenario.point | counts | {"language": "r", "target": "", IS_EXACT_GIVEN: False}
        )
        by_method = self._by_method(self._measures(returned))
        reference = reference_among(list(by_method))
        theirs = self._with_derived(by_method[reference])
        for method, own in by_method.items():
            found = self._with_derived(own)
            for name in self.design.config.better:
                # One call of `Summarise` gives all methods' values, so they share each resample.
                if method != reference and name in found and name in theirs:
                    difference = difference_of_resampled(found[name], theirs[name], reference)
                    found.setdefault(difference_name(name), difference)
            for name, measure in found.items():
                yield shared | {"method": method} | measure_cells(name, measure)

    def _with_derived(self, found: dict[str, Measure]) -> dict[str, Measure]:
        # A value of the script's own goes before a derived measure of the same name.
        return with_derived(found, self.design.config, self.scenario.values) | found

    def _by_method(self, found: dict[str, Measure]) -> dict[str, dict[str, Measure]]:
        """Take the methods out of the names that `split` fits. Other names stay as they are."""
        pattern = self.design.config.split
        methods: dict[str, dict[str, Measure]] = {}
        pairs = split_names(found, pattern) if pattern and list(found) != ["value"] else {}
        for name, measure in found.items():
            name, method = pairs.get(name, (name, ANALYSE))
            methods.setdefault(method, {})[name] = measure
        if pattern and list(methods) == [ANALYSE] and "value" not in found:
            problem = f"gives no name that fits `split: {pattern}`. It gives {', '.join(found)}."
            raise self._script.error(problem)
        return methods

    def _measures(self, returned: list[bytes]) -> dict[str, Measure]:
        if not returned:
            return {"value": NO_VALUE}
        scenario = self.scenario
        seed = scenario.stream("bootstrap").seed(0)
        try:
            found = from_r(self._script.summary(scenario.point, returned, seed), len(returned))
        except CodeError as error:
            place = f"`Summarise` in {self._script.path.name}"
            raise CodeError(f"In {scenario}, {place} failed:\n{error}") from None
        return found or {"value": NO_VALUE._replace(note="`Summarise` gave no number")}

    def _messages_on_outputs(self, variant: Variant, target: str) -> Messages:
        """Report nothing, since only `Summarise` knows which outputs a result should have."""
        return {}
