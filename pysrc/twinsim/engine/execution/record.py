"""What the store holds of one method in one scenario."""

import uuid
from dataclasses import dataclass, field
from typing import Any

from twinsim.config import StudyConfig
from twinsim.engine.execution.merge import Sums
from twinsim.engine.keys import Key
from twinsim.engine.outputs import Outputs, join
from twinsim.measures import SCORES
from twinsim.processes.monitor import TIMED_OUT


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

    def between(self, span: range) -> Outputs | None:
        """None unless the outputs of the whole span are here."""
        parts = [o for o in self.outputs if o.span.start < span.stop and span.start < o.span.stop]
        inside = sum(min(o.span.stop, span.stop) - max(o.span.start, span.start) for o in parts)
        if not span or inside < len(span):
            return None
        parts.sort(key=lambda outputs: outputs.span.start)
        return join([outputs.cut(span.start, span.stop) for outputs in parts])

    def note(self, outputs: Outputs, config: StudyConfig) -> None:
        """Note the settings that these outputs depend on, which for most is none."""
        if any(TIMED_OUT in message for message in outputs.problems.failed.values()):
            self.settings["time_limit"] = config.time_limit
        for columns in outputs.targets.values():
            if "components" in columns or "squared_error" in columns:
                self.components_to = min(self.components_to, config.keep)
            if columns.keys() & set(SCORES) - {"squared_error"}:  # of a vector
                self.settings |= {"alpha": config.alpha, "null_value": config.null_value}

    def drop(self, start: int, stop: float = float("inf")) -> None:
        """Forget the outputs between two replicates."""
        kept = []
        for outputs in self.outputs:
            first, last = outputs.span.start, outputs.span.stop
            kept += [outputs.cut(first, start)] if first < start else []
            kept += [outputs.cut(int(stop), last)] if stop < last else []
        self.outputs = kept

    def tidy(self) -> None:
        """Join neighbouring outputs, but keep those with components apart from those without."""
        runs: list[list[Outputs]] = []
        for outputs in sorted(self.outputs, key=lambda outputs: outputs.span.start):
            first, last = outputs.span.start, outputs.span.stop
            edge = int(min(max(self.components_to, first), last))
            parts = [outputs.cut(first, edge)] if first < edge else []
            parts += [outputs.cut(edge, last).without("components")] if edge < last else []
            for part in parts:
                if runs and runs[-1][-1].span.stop == part.span.start != self.components_to:
                    runs[-1].append(part)
                else:
                    runs.append([part])
        self.outputs = list(map(join, runs))
