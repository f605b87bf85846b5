"""A run's records in the store: where each lies, and whether it still holds.

A record's name has its scenario, its part and its method, but not its key. A new record moves the
one that had its name back by a place, and the oldest of three is dropped. So undoing an edit finds
the earlier results, and the store does not grow as a study is edited.
"""

import uuid
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

from twinsim.cache.inputs import Inputs
from twinsim.cache.program import plain
from twinsim.config import Point, identity
from twinsim.engine.design import Design
from twinsim.engine.execution.ledger import Ledger
from twinsim.engine.execution.record import Record
from twinsim.engine.keys import Key
from twinsim.engine.scenario import Scenario
from twinsim.engine.stopping import Rule
from twinsim.files import digest

NOTHING_STORED = "nothing is stored"
_AGES = ("", ".before", ".before-that")  # what is added to a record's name as it grows older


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
        self.design, self.rule, self.store, self.watch = design, rule, design.store, design.watch
        self.assumes_unchanged = self.store.assume_unchanged
        self.inputs_named = cache(self._load_inputs)
        self._change_of_inputs = cache(self._check_inputs)
        self._writers: set[str] = set()
        self._note_inputs_once = cache(self._note_inputs)
        self._make_room: dict[str, int] = {}  # by name, the age up to which records must move back

    def name(self, point: Point, part: str, label: str) -> str:
        return f"{self.design.language}/{digest(identity(point))}.{part}.{digest(label)}"

    @cached_property
    def _parts(self) -> dict[str, set[str]]:
        """The parts that each scenario had in the store when this run began."""
        found = defaultdict(set)
        for name in self.store.names(self.design.language):
            scenario, part, *_ = name.split(".")
            found[scenario].add(part)
        return found

    def parts_of(self, point: Point) -> list[str]:
        return sorted(self._parts.get(self.name(point, "", "").partition(".")[0], ()))

    def open(self, share: Share, keys: dict[str, Key]) -> tuple[Ledger, dict[str, str]]:
        """Return all that still holds of a share, and for each method with nothing, the reason."""
        ledger, reasons = self._open_part(share, keys)
        # The scenario may have been split otherwise before.
        for part in (part for part in self.parts_of(share.point) if part != share.part):
            other, theirs = self._open_part(Share(share.visit, range(share.visit.reps), part), keys)
            ledger.absorb(other)
            known = {label: why for label, why in reasons.items() if why != NOTHING_STORED}
            reasons = {k: known.get(k, why) for k, why in theirs.items() if k in reasons}
        return ledger, reasons

    def _open_part(self, share: Share, keys: dict[str, Key]) -> tuple[Ledger, dict[str, str]]:
        records, reasons, moved = {}, {}, set()
        is_stored = share.part in self.parts_of(share.point)
        for label, key in keys.items():
            name = self.name(share.point, share.part, label)
            record, reason = self._find(name, key) if is_stored else (None, NOTHING_STORED)
            if not record:
                record, reasons[label] = Record(key), reason
            elif name in self._make_room:
                moved.add(label)
            self.store.checked[name] = record.id
            records[label] = record
        ledger = Ledger(self.scenario(share), self._rule(share), share.span, records, share.part)
        ledger.unsaved |= moved
        return ledger, reasons

    def _find(self, name: str, key: Key) -> tuple[Record | None, str]:
        """Return the newest record of this name that holds, or else why the newest does not."""
        self._make_room.pop(name, None)
        stale: list[tuple[Record, str]] = []
        for age, suffix in enumerate(_AGES):
            if record := self.store.load(name + suffix):
                reason = self._change_of_config(record, key) or self._edit(record, key)
                if not reason:
                    if age:
                        self._make_room[name] = age
                    return record, ""
                stale.append((record, reason))
        self._make_room[name] = len(_AGES) - 1
        if not stale:
            return None, "it is forced" if self.store.forced else NOTHING_STORED
        newest, reason = stale[0]
        if self.assumes_unchanged and not self._change_of_config(newest, key):
            return self._assumed_unchanged(newest, key, reason), ""
        return None, reason

    def _change_of_config(self, record: Record, key: Key) -> str:
        for name, value in record.settings.items():
            if getattr(self.design.config, name) != value:
                return f"`{name}` changed"
        if reason := key.change_of_values(record.key):
            return key.change_of_code(record.key) or reason  # An edit may be the cause of that.
        return ""

    def _edit(self, record: Record, key: Key) -> str:
        """Say which code or input has changed since a record was computed, if any has."""
        reasons = map(self._change_of_inputs, sorted(record.inputs))
        return key.change_of_code(record.key) or next(filter(None, reasons), "")

    def learn_of_writers(self) -> bool:
        """Distrust the records from before a method began to change a shared global, if any has."""
        is_news = self.watch.writers() != self._writers
        self._writers = self.watch.writers()
        self._change_of_inputs.cache_clear()
        return is_news

    def _load_inputs(self, name: str) -> Inputs | None:
        return self.store.load(name)

    def _check_inputs(self, name: str) -> str:
        inputs = self.inputs_named(name)
        if inputs is None:
            return "the list of what was read is no longer stored"
        if unknown := sorted(self._writers - inputs.keys()):
            return f"`{plain(unknown[0])}` changes a global that other functions use"
        reason = self.watch.surroundings.changed(inputs)
        if not reason:
            self.watch.adopt(inputs)
        return reason

    def _assumed_unchanged(self, record: Record, key: Key, edit: str) -> Record:
        """Return a copy of a record that goes with today's code, and says on whose word."""
        for name in record.inputs:
            self._note_inputs_once(name)
        assumed = record.assumed | {edit.partition(" (")[0]}
        return replace(record, key=key, id=uuid.uuid4().hex, inputs=set(), assumed=assumed)

    def _note_inputs(self, inputs_name: str) -> None:
        for name in self.inputs_named(inputs_name) or ():
            self.watch.note(name)

    def scenario(self, share: Share) -> Scenario:
        return Scenario(self.design, share.point, share.visit.labels)

    def _rule(self, share: Share) -> Rule:
        return replace(self.rule, most=share.visit.reps)

    def read_back(self, shares: list[Share]) -> Ledger:
        """Return a scenario from the very records that the run checked or computed for it.

        Any other record is passed over, since another run may have written it.
        """
        scenario, rule, ledgers = self.scenario(shares[0]), self._rule(shares[0]), []
        for visit, _, part in shares:
            names = {v.label: self.name(visit.point, part, v.label) for v in scenario.variants}
            records = {label: self._checked_record(name) for label, name in names.items()}
            ledgers.append(Ledger(scenario, rule, range(rule.most), records, part))
        for other in ledgers[1:]:
            ledgers[0].absorb(other)
        return ledgers[0]

    def _checked_record(self, name: str) -> Record:
        stored = (self.store.load(name + suffix) for suffix in _AGES)
        wanted = self.store.checked.get(name)
        return next((each for each in stored if each and each.id == wanted), Record(Key()))

    def save(self, ledgers: Iterable[Ledger]) -> None:
        unsaved = [ledger for ledger in ledgers if ledger.unsaved]
        if not unsaved:
            return
        # First, so that no record is ever stored without all that was read for it.
        inputs_name = self.store.save_inputs(self.watch)
        for ledger in unsaved:
            for label in ledger.unsaved:
                name = self.name(ledger.scenario.point, ledger.part, label)
                for age in range(self._make_room.pop(name, 0), 0, -1):
                    self.store.rename(name + _AGES[age - 1], name + _AGES[age])
                record = ledger.records[label]
                record.inputs.add(inputs_name)
                record.tidy()
                self.store.save(name, record)
            ledger.unsaved.clear()

    def forget(self, shares: Iterable[Share]) -> None:
        for (point, *_), _, part in shares:
            for each in {part, "all"} if part != "all" else self.parts_of(point):
                for variant in self.design.variants:
                    for suffix in _AGES:
                        self.store.forget(self.name(point, each, variant.label) + suffix)
        self.__dict__["_parts"] = {}

    def prune(self, shares: Iterable[Share], inputs_names: set[str]) -> None:
        """Keep these shares, and some of the latest that have left the config."""
        variants = self.design.variants_in
        wanted = {self.name(s.point, s.part, v.label) for s in shares for v in variants(s.point)}
        # A part that is no longer used could be out of date, and yet be taken up again.
        parts_in_use = {name.rpartition(".")[0] for name in wanted}
        scenarios = {name.partition(".")[0] for name in wanted}
        kept = []
        for name in self.store.names(self.design.language):
            scenario, part, method, *_ = name.split(".")
            if scenario in scenarios and f"{scenario}.{part}" not in parts_in_use:
                self.store.forget(name)
            elif f"{scenario}.{part}.{method}" in wanted:
                kept.append(name)
        self.store.prune(self.design.language, kept)
        self.store.prune("inputs", inputs_names, spare=300)
