"""A run's records in the store: where each lies, and whether it is still valid.

A record's name has its scenario, its part and its method, but not its key. A new record moves the
one that had its name back by a place, and the oldest of three is dropped. So undoing an edit finds
the earlier results, and the store does not grow as a study is edited.
"""

import pickle
import uuid
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from twinsim.cache.inputs import Inputs
from twinsim.cache.program import plain
from twinsim.config import Point, identity
from twinsim.engine.design import Design
from twinsim.engine.execution.record import Record
from twinsim.engine.execution.request import WHOLE_SCENARIO, Share
from twinsim.engine.execution.scenario_state import ScenarioState
from twinsim.engine.keys import Key
from twinsim.engine.scenario import Scenario
from twinsim.engine.stopping import Rule
from twinsim.files import digest

NOTHING_STORED = "nothing is stored"
_AGES = ("", ".before", ".before-that")  # what is added to a record's name as it grows older
_SPARE_INPUT_LISTS = 300  # Older records need theirs, if an edit is undone.

Reasons = dict[str, str]  # for each method that has no valid record, why that is


class RecordStore:
    """Finds, checks and saves the records of one design."""

    def __init__(self, design: Design, rule: Rule) -> None:
        self.design = design
        self.rule = rule
        self.store = design.store
        self.watch = design.watch
        self.assumes_unchanged = self.store.assume_unchanged
        # Many records share one list of inputs, so each list is loaded and checked once.
        self.inputs_named = cache(self._load_inputs)
        self._change_of_inputs = cache(self._check_inputs)
        self._note_inputs_once = cache(self._note_inputs)
        self._writers: set[str] = set()  # the methods that are known to change a shared global
        self._make_room: dict[str, int] = {}  # by name, the age up to which records must move back
        self._parts: dict[str, set[str]] | None = None

    def name(self, point: Point, part: str, label: str) -> str:
        return f"{self._scenario_name(point)}.{part}.{digest(label)}"

    def _scenario_name(self, point: Point) -> str:
        return f"{self.design.language}/{digest(identity(point))}"

    def parts_of(self, point: Point) -> list[str]:
        """Return the parts that a scenario had in the store when this run began."""
        if self._parts is None:
            self._parts = defaultdict(set)
            for name in self.store.names(self.design.language):
                scenario, part, *_ = name.split(".")
                self._parts[scenario].add(part)
        return sorted(self._parts.get(self._scenario_name(point), ()))

    def scenario(self, share: Share) -> Scenario:
        return Scenario(self.design, share.point, share.request.labels)

    def _rule(self, share: Share) -> Rule:
        return replace(self.rule, most=share.request.reps)

    # Finding the records that are valid

    def open(self, share: Share, keys: dict[str, Key]) -> tuple[ScenarioState, Reasons]:
        """Return all that is still valid of a share, and why the other methods have nothing."""
        state, reasons = self._open_part(share, keys)
        # An earlier run may have split the scenario in another way.
        for part in self.parts_of(share.point):
            if part != share.part:
                other_share = Share(share.request, range(share.request.reps), part)
                other_state, other_reasons = self._open_part(other_share, keys)
                state.absorb(other_state)
                reasons = _in_both(reasons, other_reasons)
        return state, reasons

    def _open_part(self, share: Share, keys: dict[str, Key]) -> tuple[ScenarioState, Reasons]:
        records: dict[str, Record] = {}
        reasons: Reasons = {}
        to_save_again = set()  # An older record, or an assumed one, must become the newest.
        is_stored = share.part in self.parts_of(share.point)
        for label, key in keys.items():
            name = self.name(share.point, share.part, label)
            record, reason = self._find(name, key) if is_stored else (None, NOTHING_STORED)
            if not record:
                record = Record(key)
                reasons[label] = reason
            elif name in self._make_room:
                to_save_again.add(label)
            self.store.checked[name] = record.id
            records[label] = record
        scenario, rule = self.scenario(share), self._rule(share)
        state = ScenarioState(scenario, rule, share.span, records, share.part)
        state.unsaved |= to_save_again
        return state, reasons

    def _find(self, name: str, key: Key) -> tuple[Record | None, str]:
        """Return the newest valid record of this name, or else why the newest is not valid."""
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
        """Say which setting or value has changed since a record was computed, if any has."""
        for name, value in record.settings.items():
            if getattr(self.design.config, name) != value:
                return f"`{name}` changed"
        if reason := key.change_of_values(record.key):
            return key.change_of_code(record.key) or reason  # An edit may be the cause of that.
        return ""

    def _edit(self, record: Record, key: Key) -> str:
        """Say which code or input has changed since a record was computed, if any has."""
        if reason := key.change_of_code(record.key):
            return reason
        for name in sorted(record.inputs):
            if reason := self._change_of_inputs(name):
                return reason
        return ""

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

    # Reading a finished run back

    def read_back(self, shares: list[Share]) -> ScenarioState:
        """Return a scenario from the very records that the run checked or computed for it.

        Any other record is passed over, since another run may have written it.
        """
        scenario, rule = self.scenario(shares[0]), self._rule(shares[0])
        states = []
        for share in shares:
            records = {
                variant.label: self._checked_record(share, variant.label)
                for variant in scenario.variants
            }
            states.append(ScenarioState(scenario, rule, range(rule.most), records, share.part))
        whole, *others = states
        for other in others:
            whole.absorb(other)
        return whole

    def _checked_record(self, share: Share, label: str) -> Record:
        name = self.name(share.point, share.part, label)
        for suffix in _AGES:
            record = self.store.load(name + suffix)
            if record and record.id == self.store.checked.get(name):
                return record
        return Record(Key())

    # Writing

    def save(self, states: Iterable[ScenarioState]) -> None:
        """Write the records that have changed."""
        unsaved = [state for state in states if state.unsaved]
        if not unsaved:
            return
        # The inputs go first, so that no record is ever stored without all that was read for it.
        inputs_name = self.store.save_inputs(self.watch)
        for state in unsaved:
            for label in state.unsaved:
                name = self.name(state.scenario.point, state.part, label)
                for age in range(self._make_room.pop(name, 0), 0, -1):
                    self.store.rename(name + _AGES[age - 1], name + _AGES[age])
                record = state.records[label]
                record.inputs.add(inputs_name)
                record.tidy()
                self.store.save(name, record, pickle.dumps)
            state.unsaved.clear()

    def forget(self, shares: Iterable[Share]) -> None:
        """Delete every record that could serve these shares, of whatever age."""
        for share in shares:
            # The other parts of a split scenario belong to shards that may be running now.
            is_whole = share.part == WHOLE_SCENARIO
            for part in self.parts_of(share.point) if is_whole else (share.part, WHOLE_SCENARIO):
                for variant in self.design.variants:
                    for suffix in _AGES:
                        self.store.forget(self.name(share.point, part, variant.label) + suffix)
        self._parts = {}

    def prune(self, shares: Iterable[Share], inputs_names: set[str]) -> None:
        """Keep the records of these shares, and some of the latest that have left the config."""
        wanted = {
            self.name(share.point, share.part, variant.label)
            for share in shares
            for variant in self.design.variants_in(share.point)
        }
        parts_in_use = {name.rpartition(".")[0] for name in wanted}
        scenarios_in_use = {name.partition(".")[0] for name in wanted}
        kept = []
        for name in self.store.names(self.design.language):
            scenario, part, method, *_ = name.split(".")
            if scenario in scenarios_in_use and f"{scenario}.{part}" not in parts_in_use:
                # A part that is not in use could fall out of date, and yet be taken up again.
                self.store.forget(name)
            elif f"{scenario}.{part}.{method}" in wanted:
                kept.append(name)
        self.store.prune(self.design.language, kept)
        self.store.prune("inputs", inputs_names, spare=_SPARE_INPUT_LISTS)


def _in_both(ours: Reasons, theirs: Reasons) -> Reasons:
    """Return the methods that have a valid record in neither of two parts, with the best reason."""
    return {
        label: reason if ours[label] == NOTHING_STORED else ours[label]
        for label, reason in theirs.items()
        if label in ours
    }
