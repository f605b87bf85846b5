"""What the store holds of one method in one scenario."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from twinsim.config import StudyConfig
from twinsim.engine.execution.merge import Sums
from twinsim.engine.keys import Key
from twinsim.engine.outputs import Outputs, join
from twinsim.measures import LONGEST_KEPT_VECTOR, SCORES
from twinsim.processes.monitor import TIMED_OUT

_SCORES_OF_TESTS = set(SCORES) - {"squared_error"}


@dataclass
class Record:
    key: Key
    id: str = field(default_factory=lambda: uuid.uuid4().hex)  # lasts until it is computed anew
    inputs: set[str] = field(default_factory=set)  # names the stored lists of what its runs read
    assumed: set[str] = field(default_factory=set)  # the edits that the user said were harmless
    settings: dict[str, Any] = field(default_factory=dict)  # of the config, that outputs rest on
    outputs: list[Outputs] = field(default_factory=list)  # they do not overlap
    sample: Outputs | None = None  # the first few, which stay for the spot check
    components_to: float = float("inf")  # where the components of a vector stop being kept
    sums: Sums = field(default_factory=dict)
    basis: Any = None  # all but the outputs that the sums rest on

    def spans(self) -> list[range]:
        """Return the replicates whose outputs are here."""
        return [outputs.span for outputs in self.outputs]

    def between(self, span: range) -> Outputs | None:
        """Return the outputs of a span, or None unless all of them are here."""
        parts, covered = [], 0
        for outputs in self.outputs:
            overlap = min(outputs.span.stop, span.stop) - max(outputs.span.start, span.start)
            if overlap > 0:
                parts.append(outputs)
                covered += overlap
        if not span or covered < len(span):
            return None
        return join([outputs.cut(span.start, span.stop) for outputs in _in_order(parts)])

    def note_settings(self, outputs: Outputs, config: StudyConfig) -> None:
        """Note the settings that these outputs depend on, which for most is none."""
        if any(TIMED_OUT in message for message in outputs.problems.failed.values()):
            self.settings["time_limit"] = config.time_limit
        # A vector's components are replaced by its scores, which cannot be worked out again.
        for columns in outputs.targets.values():
            if "components" in columns or "squared_error" in columns:
                self.components_to = min(self.components_to, config.keep)
            components = columns.get("components")
            is_short = components is not None and components.shape[1] <= LONGEST_KEPT_VECTOR
            if "squared_error" in columns and not is_short and outputs.span.start < config.keep:
                self.settings["wants_squared_bias"] = config.wants_squared_bias
            if columns.keys() & _SCORES_OF_TESTS:
                self.settings |= {"alpha": config.alpha, "null_value": config.null_value}

    def drop(self, start: int, stop: float = float("inf")) -> None:
        """Forget the outputs between two replicates."""
        kept = []
        for outputs in self.outputs:
            if outputs.span.start < start:
                kept.append(outputs.cut(outputs.span.start, start))
            if stop < outputs.span.stop:
                kept.append(outputs.cut(int(stop), outputs.span.stop))
        self.outputs = kept

    def tidy(self) -> None:
        """Join neighbouring outputs, but keep those with components apart from those without."""
        groups: list[list[Outputs]] = []
        for outputs in _in_order(self.outputs):
            for part in self._cut_where_components_stop(outputs):
                is_neighbour = bool(groups) and groups[-1][-1].span.stop == part.span.start
                if is_neighbour and part.span.start != self.components_to:
                    groups[-1].append(part)
                else:
                    groups.append([part])
        self.outputs = [join(group) for group in groups]

    def _cut_where_components_stop(self, outputs: Outputs) -> Iterator[Outputs]:
        start, stop = outputs.span.start, outputs.span.stop
        edge = int(min(max(self.components_to, start), stop))
        if start < edge:
            yield outputs.cut(start, edge)
        if edge < stop:
            yield outputs.cut(edge, stop).without("components")


def _in_order(parts: list[Outputs]) -> list[Outputs]:
    return sorted(parts, key=lambda outputs: outputs.span.start)
