"""A run's records on the shelf: where each lies, and whether it still holds.

A record's name has its scenario, its part and its method, but not its key. New code therefore
overwrites old results, and the store does not grow as a study is edited.
"""

import uuid
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

from twinsim.cache.inputs import digest
from twinsim.cache.watch import DECLARED, EARLY, UNSEEN
from twinsim.config import Point, identity
from twinsim.engine.design import Design
from twinsim.engine.execution.ledger import Ledger
from twinsim.engine.execution.record import Key, Record
from twinsim.engine.scenario import Scenario
from twinsim.engine.stopping import Rule

NOTHING_STORED = "nothing is stored"


class Visit(NamedTuple):
    """What a run wants of one scenario."""

    point: Point
    reps: int  # at most
    labels: tuple[str, ...] = ()  # of the methods; by default, all
    checked: bool = False  # whether this process has computed or spot-checked them already


class Share(NamedTuple):
    """A scenario's replicates, or the part of them that falls to one shard."""

    visit: Visit
    span: range
    part: str = "all"

    @property
    def point(self) -> Point:
        return self.visit.point


class Archive:
    def __init__(self, design: Design, rule: Rule) -> None:
        self.design, self.rule, self.shelf, self.watch = design, rule, design.shelf, design.watch
        self.hides_state = False  # whether any function has state that no key shows
        self._shared_name = f"shared-{design.language}/{uuid.uuid4().hex}"
        self._shared_saved: object = None
        self._why_not_shared = cache(self._check_shared)

    def name(self, point: Point, part: str, label: str) -> str:
        return f"{self.design.language}/{digest(identity(point))}.{part}.{digest(label)}"

    @cached_property
    def _parts(self) -> dict[str, set[str]]:
        """The parts that each scenario had on the shelf when this run began."""
        found = defaultdict(set)
        for name in self.shelf.names(self.design.language):
            scenario, part, _ = name.split(".")
            found[scenario].add(part)
        return found

    def parts_of(self, point: Point) -> list[str]:
        return sorted(self._parts.get(self.name(point, "", "").partition(".")[0], ()))

    def open(self, share: Share, keys: dict[str, Key]) -> tuple[Ledger, dict[str, str]]:
        """All that still holds of a share, and for each method with nothing, the reason."""
        ledger, reasons = self._part(share, keys)
        # The scenario may have been split otherwise before.
        for part in (part for part in self.parts_of(share.point) if part != share.part):
            other, theirs = self._part(Share(share.visit, range(share.visit.reps), part), keys)
            ledger.absorb(other)
            known = {label: why for label, why in reasons.items() if why != NOTHING_STORED}
            reasons = {k: known.get(k, why) for k, why in theirs.items() if k in reasons}
        return ledger, reasons

    def _part(self, share: Share, keys: dict[str, Key]) -> tuple[Ledger, dict[str, str]]:
        records, reasons = {}, {}
        for label, key in keys.items():
            record = self.shelf.load(self.name(share.point, share.part, label))
            if reason := self._why_not(record, key):
                record, reasons[label] = Record(key), reason
            self.watch.adopt(record.inputs)
            records[label] = record
        scenario, rule = self.scenario(share), self._rule(share)
        return Ledger(scenario, rule, share.span, records, share.part), reasons

    def scenario(self, share: Share) -> Scenario:
        return Scenario(self.design, share.point, share.visit.labels)

    def _rule(self, share: Share) -> Rule:
        return replace(self.rule, most=share.visit.reps)

    def trusted(self, shares: list[Share]) -> Ledger:
        """A scenario as the jobs that simulated its shares left it, with no look at the code."""
        scenario, rule, ledgers = self.scenario(shares[0]), self._rule(shares[0]), []
        for visit, _, part in shares:
            names = {v.label: self.name(visit.point, part, v.label) for v in scenario.variants}
            records = {k: self.shelf.load(name) or Record({}) for k, name in names.items()}
            ledgers.append(Ledger(scenario, rule, range(rule.most), records, part))
        for other in ledgers[1:]:
            ledgers[0].absorb(other)
        return ledgers[0]

    def _why_not(self, record: Record | None, key: Key) -> str:
        if not record:
            return "it is forced" if self.shelf.forced else NOTHING_STORED
        if changed := [name for name in key | record.key if key.get(name) != record.key.get(name)]:
            edited = [name for name in changed if name in key and name in record.key]
            return f"{(edited or changed)[0]} changed"
        for name, value in record.settings.items():
            if getattr(self.design.config, name) != value:
                return f"`{name}` changed"
        reasons = map(self._why_not_shared, record.shared)
        return self.watch.surroundings.changed(record.inputs) or next(filter(None, reasons), "")

    def _check_shared(self, name: str) -> str:
        if (inputs := self.shelf.load(name)) is None:
            return NOTHING_STORED
        if not (reason := self.watch.surroundings.changed(inputs)):
            self.watch.adopt(inputs)
        return reason

    def save(self, ledgers: Iterable[Ledger]) -> None:
        # A file that was read only once may have been kept in a cache, and so have served every
        # later call. Those are listed once for the whole run, which keeps the store linear.
        readers = {"draw", "truth", *(variant.stream for variant in self.design.variants)}
        shared = self.watch.read_once(readers | {DECLARED})
        if self.hides_state or self.watch.has_read(UNSEEN):
            shared |= self.watch.read_early(EARLY)
        if shared != self._shared_saved and (shared or self._shared_saved):
            self.shelf.save(self._shared_name, shared)
            self._shared_saved = shared
        for ledger in ledgers:
            point = ledger.scenario.point
            for variant in ledger.scenario.variants:
                if variant.label in ledger.unsaved:
                    record = ledger.records[variant.label]
                    readers = {"draw", "truth", variant.stream}
                    record.inputs = self.watch.read_by(readers, identity(point), record.inputs)
                    record.shared |= {self._shared_name} if shared else set()
                    record.tidy()
                    self.shelf.save(self.name(point, ledger.part, variant.label), record)
            ledger.unsaved.clear()

    def forget(self, shares: Iterable[Share]) -> None:
        for (point, *_), _, part in shares:
            for each in {part, "all"} if part != "all" else self.parts_of(point):
                for variant in self.design.variants:
                    self.shelf.forget(self.name(point, each, variant.label))
        self.__dict__["_parts"] = {}

    def prune(self, shares: Iterable[Share], shared: set[str]) -> None:
        """Keep these shares, and some of the latest that have left the config."""
        variants = self.design.variants_in
        wanted = {self.name(s.point, s.part, v.label) for s in shares for v in variants(s.point)}
        # A part that is no longer used could be out of date, and yet be taken up again.
        in_use = {name.rpartition(".")[0] for name in wanted}
        scenarios = {name.partition(".")[0] for name in wanted}
        for name in self.shelf.names(self.design.language):
            if name.partition(".")[0] in scenarios and name.rpartition(".")[0] not in in_use:
                self.shelf.forget(name)
        self.shelf.prune(self.design.language, wanted)
        self.shelf.prune(f"shared-{self.design.language}", shared)
