"""Before a run: what the store can spare it, and why it must compute the rest."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from twinsim.config import Point
from twinsim.engine.execution import spot_check
from twinsim.engine.execution.record_store import RecordStore
from twinsim.engine.execution.request import Share
from twinsim.engine.execution.scenario_state import ScenarioState
from twinsim.engine.keys import Key

_MOST_NAMED = 6  # methods in one line


@dataclass
class WorkPlan:
    shares: int
    to_do: list[tuple[Share, dict[str, Key]]] = field(default_factory=list)
    samples: list[tuple[Point, spot_check.Samples]] = field(default_factory=list)
    reasons: Counter[tuple[str, str]] = field(default_factory=Counter)  # by method and reason
    reused: set[str] = field(default_factory=set)  # the methods that have any valid record
    assumed: set[str] = field(default_factory=set)  # the edits that are taken to be harmless
    mismatch: str = ""  # the stored result that failed its spot check

    @staticmethod
    def of(stored: RecordStore, shares: list[Share], keys: list[dict[str, Key]]) -> "WorkPlan":
        """Compare each share's keys with those of its stored records."""
        plan = WorkPlan(len(shares))
        for share, own_keys in zip(shares, keys, strict=True):
            plan._add(stored, share, own_keys)
        return plan

    def _add(self, stored: RecordStore, share: Share, keys: dict[str, Key]) -> None:
        state, reasons = stored.open(share, keys)
        lacking = {label for gap in state.gaps() for label in gap.labels}
        self.reused |= keys.keys() - reasons.keys()
        for label, record in state.records.items():
            self.assumed |= record.assumed
            if label in lacking:
                reason = reasons.get(label) or _why_more(state, label, bool(reasons))
                self.reasons[label, reason] += 1
        if not share.request.checked and (samples := spot_check.samples_of(state, self.shares)):
            self.samples.append((share.point, samples))
        if lacking or state.unsaved:
            self.to_do.append((share, keys))

    @property
    def to_compute(self) -> set[str]:
        """The labels of the methods that have anything to compute."""
        return {label for label, _ in self.reasons}

    def lines(self) -> Iterator[str]:
        """Yield what the run will do, in words that follow its name."""
        if self.mismatch:
            what = "what has changed" if self.reused else "all again"
            yield f"computes {what}, since {self.mismatch} no longer gives its stored results"
            if not self.reused:
                return
        if self.assumed:
            yield f"keeps results on your word, though {' and '.join(sorted(self.assumed))}"
        alike = defaultdict(list)
        for (label, reason), count in self.reasons.items():
            alike[reason, count].append(label)
        for (reason, count), labels in alike.items():
            where = f" in {count:,} of {self.shares:,} scenarios" if self.shares > 1 else ""
            yield f"computes {_listed(labels)}{where}, since {reason}"
        if not alike:
            yield "computes nothing new, if a few stored replicates come out the same again"


def _listed(labels: list[str]) -> str:
    named = ", ".join(f"`{label}`" for label in labels[:_MOST_NAMED])
    more = len(labels) - _MOST_NAMED
    return f"{named} and {more} more" if more > 0 else named


def _why_more(state: ScenarioState, label: str, others_are_new: bool) -> str:
    """Say why a method must run although its record is valid."""
    record = state.records[label]
    if others_are_new and label == state.scenario.design.reference:
        return "the others are paired with it, on more replicates than are stored"
    if not record.sums and any(span.stop >= state.held for span in record.spans()):
        return "the measures need more replicates than are stored"
    return "more replicates are wanted"
