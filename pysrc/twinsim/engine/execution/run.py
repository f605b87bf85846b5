"""Simulating a design's scenarios into the store, and reading them back."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any

from twinsim.engine.design import Design
from twinsim.engine.execution import spot_check, tasks
from twinsim.engine.execution.progress import ProgressLines
from twinsim.engine.execution.record_store import RecordStore
from twinsim.engine.execution.request import Request, Shard, Share, split_scenarios, whole_scenarios
from twinsim.engine.execution.scenario_state import ALWAYS_HELD, ScenarioState
from twinsim.engine.execution.scheduler import Scheduler
from twinsim.engine.execution.work_plan import WorkPlan
from twinsim.engine.keys import Key
from twinsim.engine.outputs import Outputs
from twinsim.engine.scenario import Scenario
from twinsim.engine.stopping import Rule
from twinsim.engine.top_level import check_loads_agree
from twinsim.engine.totals import Totals
from twinsim.engine.trial import trial
from twinsim.errors import TwinsimError
from twinsim.files import digest
from twinsim.processes.pool import Pool

# Saving takes at most a tenth of the time, and a run that is killed loses at most half a minute.
_SHORTEST_PAUSE, _LONGEST_PAUSE = 1.0, 30.0  # seconds between saves
_MOST_UNSAVED = 200  # scenarios, which stay in memory until they are saved
_MOST_BATCHES = 50  # into which a list of small jobs for the workers is cut
_THE_ONLY_SHARD = Shard()

Keys = list[dict[str, Key]]  # for each share, the key of each method


@dataclass
class Finished:
    """One scenario's results in one language."""

    scenario: Scenario
    totals: Totals
    first: dict[str, Outputs]  # the kept replicates, or the first thousand if fewer are kept
    ids: dict[str, str]  # for each method, a name that lasts until it is computed anew
    assumed: frozenset[str] = frozenset()  # the edits since then that are said to be harmless

    @property
    def kept(self) -> dict[str, Outputs]:
        """The outputs of the replicates that the config's `keep` asks for."""
        keep = self.scenario.design.config.keep
        return {label: outputs.cut(0, keep) for label, outputs in self.first.items() if keep}


class Run:
    """One design's simulation, in one language.

    `pool` has workers with a `design` method, which makes this design from its `binding`.
    By default, the run covers the config's scenarios. No two `requests` may be for the same one.
    """

    def __init__(
        self, design: Design, pool: Pool[Any], rule: Rule, requests: Sequence[Request] | None = None
    ) -> None:
        self.design = design
        self.pool = pool
        self.rule = rule
        # A scenario can be split between shards only if its count is known beforehand.
        self._may_split = requests is None and not rule.is_enough
        self.requests = requests or [Request(point, rule.most) for point in design.config.scenarios]
        self.name = f"{design.name} in {'R' if design.language == 'r' else 'Python'}"

    def task(self, function: Callable[..., Any], *arguments: Any) -> Callable[[Any], Any]:
        """Return a job for the pool, which calls `function(design, *arguments)` in a worker."""
        return partial(_on_design, self.design.binding, function, arguments)

    def shares(self, shards: int) -> list[Share]:
        if self._may_split:
            return split_scenarios(self.requests, self.rule.most, shards)
        return whole_scenarios(self.requests)

    def forecast(self, shards: int) -> list[str]:
        """Say what `simulate` would compute, and why. Nothing is written, and no method runs."""
        stored = RecordStore(self.design, self.rule)
        shares = self.shares(shards)
        # A key may take a slow `setup`, and is of no use where nothing is stored.
        real_keys = iter(self._keys([share for share in shares if stored.parts_of(share.point)]))
        keys: Keys = []
        for share in shares:
            if stored.parts_of(share.point):
                keys.append(next(real_keys))
            else:
                keys.append({variant.label: Key() for variant in stored.scenario(share).variants})
        return [f"{self.name}: {line}." for line in WorkPlan.of(stored, shares, keys).lines()]

    def simulate(
        self,
        shard: Shard = _THE_ONLY_SHARD,
        quiet: bool = False,
        tried: bool = False,
        pilot: Callable[[set[str]], None] | None = None,
    ) -> WorkPlan:
        """Compute whatever the store lacks of a shard. If `tried`, the methods need no trial.

        After the trial, `pilot` gets the labels of the methods that are about to be computed.
        """
        stored = RecordStore(self.design, self.rule)
        shares = self.shares(shard.of)[shard.number :: shard.of]
        keys = self._keys(shares)
        plan = self._checked_plan(stored, shares, keys)
        if shares and not quiet:
            self._announce(plan)
        new_methods = plan.to_compute - plan.reused
        if new_methods and not tried:
            self.pool.do(self.task(trial, new_methods))
            check_loads_agree(self.design, new_methods, self.task, self.pool)
            # The trial may have shown that a new method changes a global of the reused ones.
            if plan.reused and stored.learn_of_writers():
                announced = plan.reasons
                plan = WorkPlan.of(stored, shares, keys)
                if plan.reasons != announced and not quiet:
                    self._announce(plan)
        if pilot and plan.to_compute and not tried:
            pilot(plan.to_compute)
        self._compute(stored, plan)
        return plan

    def _announce(self, plan: WorkPlan) -> None:
        is_news = plan.reasons or plan.assumed
        for line in plan.lines() if is_news else ["reuses its stored results"]:
            print(f"{self.name}: {line}.", file=sys.stderr)

    def _checked_plan(self, stored: RecordStore, shares: list[Share], keys: Keys) -> WorkPlan:
        """Find what the store can spare the run, after a spot check of all that is to be reused."""
        plan = WorkPlan.of(stored, shares, keys)
        verdicts = self._in_batches(spot_check.first_mismatch, plan.samples)
        mismatches = [verdict for verdict in verdicts if verdict]
        if not mismatches:
            return plan
        if stored.assumes_unchanged:
            stored.assumes_unchanged = False  # The edit was not harmless after all.
            plan = self._checked_plan(stored, shares, keys)
        else:
            # Whatever has changed may touch other methods and scenarios too, but more rarely.
            stored.forget(shares)
            plan = WorkPlan.of(stored, shares, keys)
        return replace(plan, mismatch=mismatches[0])

    def _in_batches(self, function: Callable[..., Any], items: Sequence[Any]) -> list[Any]:
        """Have the workers call a function on batches of the items, and return each result."""
        size = len(items) // _MOST_BATCHES + 1
        batches = (items[start : start + size] for start in range(0, len(items), size))
        return self.pool.map(self.task(function, batch) for batch in batches)

    def _keys(self, shares: list[Share]) -> Keys:
        batches = self._in_batches(_keys_of, [share.request for share in shares])
        return [keys for batch in batches for keys in batch]

    def _compute(self, stored: RecordStore, plan: WorkPlan) -> None:
        scheduler = Scheduler(stored.open(share, keys)[0] for share, keys in plan.to_do)
        progress = ProgressLines(self.name, len(plan.to_do), bool(self.rule.is_enough))
        next_save = time.monotonic() + _SHORTEST_PAUSE

        def next_job() -> Any:
            batch = scheduler.next_tasks()
            return self.task(tasks.compute, batch, self.rule.chunks) if batch else None

        def save() -> None:
            nonlocal next_save
            began = time.monotonic()
            stored.save(scheduler.touched.values())
            scheduler.touched.clear()
            now = time.monotonic()
            next_save = now + min(max(_SHORTEST_PAUSE, 10 * (now - began)), _LONGEST_PAUSE)

        def receive(_: Any, reply: tasks.Reply) -> None:
            scheduler.receive(reply)
            progress.show(scheduler.progress())
            if time.monotonic() > next_save or len(scheduler.touched) > _MOST_UNSAVED:
                save()

        try:
            self.pool.run(next_job, receive)
        except TwinsimError:
            save()  # All that was received before the fault is sound.
            raise
        save()

    def finished(self, shards: int = 1, prune: bool = False) -> Iterator[Finished]:
        """Yield each scenario's results in turn, once `simulate` has done all shards."""
        unforced = replace(self.design.store, forced=False)
        stored = RecordStore(replace(self.design, store=unforced), self.rule)
        shares = self.shares(shards)
        inputs_names: set[str] = set()
        for _, parts in groupby(shares, lambda share: id(share.point)):
            state = self._read_back(stored, list(parts), shards)
            for record in state.records.values():
                inputs_names |= record.inputs
            yield _as_finished(state, shards)
        for name in inputs_names:
            self.design.watch.adopt(stored.inputs_named(name) or {})
        if prune:
            stored.prune(shares, inputs_names)

    def _read_back(self, stored: RecordStore, parts: list[Share], shards: int) -> ScenarioState:
        state = stored.read_back(parts)
        if state.gaps():
            print(f"{self.name}: the store has lost some results.", file=sys.stderr)
            for number in range(shards):
                self.simulate(Shard(number, shards))
            state = stored.read_back(parts)
            gaps = state.gaps()  # Asking also moves the state's goal to its end.
            assert not gaps
        return state


def _as_finished(state: ScenarioState, shards: int) -> Finished:
    held = range(min(max(state.scenario.design.config.keep, ALWAYS_HELD), state.goal))
    first: dict[str, Any] = {}
    ids = {}
    assumed: set[str] = set()
    for label, record in state.records.items():
        first[label] = record.between(held)
        ids[label] = digest(record.id, shards)
        assumed |= record.assumed
    return Finished(state.scenario, state.totals(), first, ids, frozenset(assumed))


def _keys_of(design: Design, requests: Sequence[Request]) -> Keys:
    """Return the key of each method in each scenario. This runs in a worker."""
    keys = []
    for request in requests:
        scenario = Scenario(design, request.point, request.labels)
        keys.append({variant.label: scenario.key(variant) for variant in scenario.variants})
    return keys


def _on_design(binding: Any, function: Callable[..., Any], arguments: Any, worker: Any) -> Any:
    return function(worker.design(*binding), *arguments)
