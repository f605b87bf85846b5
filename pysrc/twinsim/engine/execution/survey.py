"""Before a run: what the store can spare it, and why it must compute the rest."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from twinsim.config import Point
from twinsim.engine.execution.archive import Archive, Share
from twinsim.engine.execution.ledger import Ledger
from twinsim.engine.execution.tasks import SAMPLE
from twinsim.engine.keys import Key
from twinsim.engine.outputs import Outputs
from twinsim.processes.monitor import never_returned

_SPOT_CHECKS = 8  # replicates of a method in all, unless it has more scenarios than that
_OF_A_BLOCK = 256  # A vectorized method computes as many in any case.


@dataclass
class Survey:
    shares: int
    to_do: list[tuple[Share, dict[str, Key]]] = field(default_factory=list)
    samples: list[tuple[Point, dict[str, Outputs]]] = field(default_factory=list)
    reasons: Counter[tuple[str, str]] = field(default_factory=Counter)  # by method and reason
    reused: set[str] = field(default_factory=set)  # the methods of which anything holds
    assumed: set[str] = field(default_factory=set)  # the edits that are taken to be harmless
    mismatch: str = ""  # the stored result that failed its spot check

    @staticmethod
    def of(archive: Archive, shares: list[Share], keys: list[dict[str, Key]]) -> "Survey":
        survey = Survey(len(shares))
        for share, own in zip(shares, keys, strict=True):
            survey._look_at(archive, share, own)
        return survey

    def _look_at(self, archive: Archive, share: Share, keys: dict[str, Key]) -> None:
        ledger, reasons = archive.open(share, keys)
        lacking = {label for gap in ledger.gaps() for label in gap.labels}
        self.reused |= keys.keys() - reasons.keys()
        for record in ledger.records.values():
            self.assumed |= record.assumed
        for label in filter(lacking.__contains__, keys):
            self.reasons[label, reasons.get(label) or _why_more(ledger, label, bool(reasons))] += 1
        if not share.visit.checked and (samples := dict(self._samples(ledger))):
            self.samples.append((share.point, samples))
        if lacking or ledger.unsaved:
            self.to_do.append((share, keys))

    def _samples(self, ledger: Ledger) -> Iterator[tuple[str, Outputs]]:
        for variant in ledger.scenario.variants:
            record = ledger.records[variant.label]
            if record.sample:
                count = min(max(_SPOT_CHECKS // self.shares, 1), SAMPLE)
                first = record.sample.span.start
                span = range(first, first + (_OF_A_BLOCK if variant.function.vectorized else count))
                sample = record.between(span) or record.sample.cut(first, span.stop)
                if not any(map(never_returned, sample.problems.failed.values())):
                    yield variant.label, sample

    def lines(self) -> Iterator[str]:
        if self.mismatch:
            what = "what has changed" if self.reused else "all again"
            yield f"computes {what}, since {self.mismatch} no longer gives its stored results"
            if not self.reused:
                return
        if self.assumed:
            yield f"keeps results on your word, though {' and '.join(sorted(self.assumed))}"
        alike = defaultdict(list)
        for (label, reason), count in self.reasons.items():
            alike[reason, count].append(f"`{label}`")
        for (reason, count), labels in alike.items():
            names = ", ".join(labels[:6]) + f" and {len(labels) - 6} more" * (len(labels) > 6)
            where = f" in {count:,} of {self.shares:,} scenarios" * (self.shares > 1)
            yield f"computes {names}{where}, since {reason}"
        if not alike:
            yield "computes nothing new, if a few stored replicates come out the same again"


def _why_more(ledger: Ledger, label: str, others_are_new: bool) -> str:
    record = ledger.records[label]
    if others_are_new and label == ledger.scenario.design.reference:
        return "the others are paired with it, on more replicates than are stored"
    if not record.sums and any(o.span.stop >= ledger.held for o in record.outputs):
        return "the measures need more replicates than are stored"
    return "more replicates are wanted"
