"""Running one replicate again, exactly as its run computed it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from twinsim.crosscheck.drawing import compare_drawing
from twinsim.engine import Drawn, Outputs, Scenario, Variant
from twinsim.errors import InputError
from twinsim.study.binding import Twins

_ALPHA = 1e-3  # the chance of a false `differs`, for a method that draws


class Replay:
    def __init__(
        self, twins: Twins, scenario: Scenario, variants: list[Variant], replicate: int
    ) -> None:
        reps = scenario.design.reps
        if not 0 <= replicate < reps:
            raise InputError(f"--replicate must be from 0 to {reps - 1:,}, not {replicate}.")
        self.twins = twins
        self.scenario = scenario
        self.variants = variants
        self.replicate = replicate
        # Its block is drawn from the start, since a stream runs on from one replicate to the next.
        start = scenario.blocks.around(replicate).start
        self._block_so_far = scenario.data_for(range(start, replicate + 1))
        self._own = self._block_so_far.cut(range(replicate, replicate + 1))
        self._any_seed = scenario.trial_seeds(0, 1)  # for a call that draws nothing

    def lines(self) -> Iterator[str]:
        """Yield the truth, and each method's outputs or traceback in each language."""
        yield f"{self.scenario}, replicate {self.replicate}"
        if self._own.problems.failed:
            yield self._own.problems.failed[self.replicate]
            yield self._block_so_far.traceback
            return
        for target, truth in self._own.truths.items():
            yield _value_line("truth", target, truth)
        for variant in self.variants:
            yield from self._method_lines(variant)
            if variant.function.language == "python" and self.twins.in_r(variant.method):
                yield from self._twin_lines(variant)

    def _twin_lines(self, variant: Variant) -> Iterator[str]:
        if not variant.function.asks_for("rng"):
            yield from self._method_lines(self.twins.twin_of(variant))
            return
        # R's twin would draw other numbers, so its values would say nothing.
        alone = Scenario(self.scenario.design, self.scenario.point, (variant.label,))
        found = compare_drawing(self.twins, alone, _ALPHA)
        yield f"{variant.label} on R's draws: {found['verdict']}. {found['note']}"

    def _data_as_in_run(self, variant: Variant) -> Drawn:
        if variant.function.vectorized:
            return self.scenario.draw(self.scenario.batches.around(self.replicate))
        return self._block_so_far

    def _method_lines(self, variant: Variant) -> Iterator[str]:
        outputs, calls = self.scenario.apply(variant, self._data_as_in_run(variant))
        later_one_failed = max(outputs.problems.failed, default=0) > self.replicate
        if later_one_failed and not calls.drew:
            # Only the latest traceback is kept, so this replicate is run again by itself.
            _, calls = self.scenario.apply(variant, self._own, self._any_seed)
        outputs = outputs.cut(self.replicate, self.replicate + 1)
        outputs.possible()
        yield f"{variant.label} in {'R' if variant.function.language == 'r' else 'Python'}:"
        for message in outputs.problems.warned.values():
            yield f"  warned: {message}"
        for message in outputs.problems.message.values():
            yield f"  said: {message}"
        for message in outputs.problems.failed.values():
            yield f"  failed: {message}\n{calls.traceback}".rstrip()
        if not outputs.problems.failed:
            yield from _output_lines(outputs)

    def data(self) -> Any:
        if not self._own.batch:
            raise InputError("This replicate has no data to save.")
        return self._own.batch.items()[0]

    def debug(self) -> None:
        """Open the debugger on `draw` if that fails, and otherwise on the one method chosen."""
        if self._own.problems.failed:
            self._debug_draw()
        elif len(self.variants) == 1:
            self._debug_method(self.variants[0])
        else:
            labels = ", ".join(variant.label for variant in self.variants)
            raise InputError(f"--debug needs one method. Pick it with --method or --at: {labels}.")

    def _debug_draw(self) -> None:
        scenario = self.scenario
        draw = scenario.design.roles["draw"]
        block = scenario.blocks_of(draw).around(self.replicate)
        replicates = block if draw.vectorized else range(block.start, self.replicate + 1)
        draw.debug(scenario.values, scenario.seeds(draw, replicates), None)

    def _debug_method(self, variant: Variant) -> None:
        function = variant.function
        values = self.scenario.values | variant.tuning
        if function.vectorized and not function.asks_for("rng"):
            function.debug(values, self._any_seed, self._own.batch)  # It needs no other replicate.
        else:
            drawn = self._data_as_in_run(variant)
            function.debug(values, self.scenario.seeds_of(variant, drawn), drawn.batch)


def _output_lines(outputs: Outputs) -> list[str]:
    lines = [
        f"  {_value_line(name, target, column)}"
        for target, columns in outputs.targets.items()
        for name, column in columns.items()
        if name != "truth"
    ]
    return lines or ["  undefined"]


def _value_line(name: str, target: str, column: np.ndarray) -> str:
    """Show the one replicate in a column, which is a number or a vector, with all its digits."""
    if column.ndim < 2:
        shown = "undefined" if np.isnan(column.item()) else repr(column.item())
    else:
        shown = np.array2string(column[0], precision=17, threshold=20, separator=", ")
    return f"{name} of {target}: {shown}" if target else f"{name}: {shown}"
