"""Simulating a design's scenarios into the store, and reading them back."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from twinsim.engine.design import Design
from twinsim.engine.execution import tasks
from twinsim.engine.execution.archive import Archive, Share, Visit
from twinsim.engine.execution.ledger import ALWAYS_HELD
from twinsim.engine.execution.meter import ProgressLines
from twinsim.engine.execution.schedule import Schedule
from twinsim.engine.execution.survey import Survey
from twinsim.engine.keys import Key
from twinsim.engine.outputs import Outputs
from twinsim.engine.random.streams import LARGEST_BLOCK, loop_blocks
from twinsim.engine.scenario import Scenario
from twinsim.engine.stopping import Rule
from twinsim.engine.totals import Totals
from twinsim.engine.trial import check_loads_agree, trial
from twinsim.errors import TwinsimError
from twinsim.files import digest
from twinsim.processes.pool import Pool

_SAVE_EVERY = 1.0  # seconds


class Shard(NamedTuple):
    """One of the jobs that share a run."""

    number: int = 0
    of: int = 1


_WHOLE = Shard()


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
        keep = self.scenario.design.config.keep
        return {label: outputs.cut(0, keep) for label, outputs in self.first.items() if keep}


class Run:
    """`pool` has workers with a `design` method, which makes this design from its `binding`.

    By default, it visits each of the config's scenarios. No two `visits` may have the same one.
    """

    def __init__(
        self, design: Design, pool: Pool[Any], rule: Rule, visits: Sequence[Visit] | None = None
    ) -> None:
        self.design, self.pool, self.rule = design, pool, rule
        self._may_split = visits is None and not rule.is_enough
        self.visits = visits or [Visit(point, rule.most) for point in design.config.scenarios]
        self.name = f"{design.name} in {'R' if design.language == 'r' else 'Python'}"

    def task(self, function: Callable[..., Any], *arguments: Any) -> Callable[[Any], Any]:
        return partial(_on_design, self.design.binding, function, arguments)

    def shares(self, shards: int) -> list[Share]:
        """Scenarios are split if there are fewer of them than shards, and their count is fixed."""
        most, parts = self.rule.most, -(-shards // len(self.visits))
        cuts = (loop_blocks(LARGEST_BLOCK).around(most * i // parts).start for i in range(parts))
        spans = [range(a, b) for a, b in pairwise(sorted({*cuts, most}))]
        if len(spans) == 1 or not self._may_split:
            return [Share(visit, range(visit.reps)) for visit in self.visits]
        return [Share(v, span, f"{span.start}-{span.stop}") for v in self.visits for span in spans]

    def forecast(self, shards: int) -> list[str]:
        """What `simulate` would compute, and why. Nothing is written, and no method runs."""
        archive, shares = Archive(self.design, self.rule), self.shares(shards)
        # A key may take a slow `setup`, and is of no use where nothing is stored.
        stored = [i for i, share in enumerate(shares) if archive.parts_of(share.point)]
        keys: list[dict[str, Key]] = [
            {variant.label: Key() for variant in archive.scenario(share).variants}
            for share in shares
        ]
        for i, found in zip(stored, self._keys([shares[i] for i in stored]), strict=True):
            keys[i] = found
        return [f"{self.name}: {line}." for line in Survey.of(archive, shares, keys).lines()]

    def simulate(
        self,
        shard: Shard = _WHOLE,
        quiet: bool = False,
        tried: bool = False,
        pilot: Callable[[set[str]], None] | None = None,
    ) -> Survey:
        """Compute whatever the store lacks of a shard. If `tried`, the methods need no trial.

        After the trial, `pilot` gets the labels of the methods that are about to be computed.
        """
        archive, shares = Archive(self.design, self.rule), self.shares(shard.of)
        shares = shares[shard.number :: shard.of]
        keys = self._keys(shares)
        survey = self._checked_survey(archive, shares, keys)
        if shares and not quiet:
            self._announce(survey)
        if not tried and (new := {label for label, _ in survey.reasons} - survey.reused):
            self.pool.do(self.task(trial, new))
            check_loads_agree(self.design, new, self.task, self.pool)
            if survey.reused and archive.learn_of_writers():
                before, survey = survey, Survey.of(archive, shares, keys)
                if survey.reasons != before.reasons and not quiet:
                    self._announce(survey)
        if pilot and survey.reasons and not tried:
            pilot({label for label, _ in survey.reasons})
        self._compute(archive, survey)
        return survey

    def _announce(self, survey: Survey) -> None:
        is_news = survey.reasons or survey.assumed
        for line in survey.lines() if is_news else ["reuses its stored results"]:
            print(f"{self.name}: {line}.", file=sys.stderr)

    def _checked_survey(
        self, archive: Archive, shares: list[Share], keys: list[dict[str, Key]]
    ) -> Survey:
        """Find what the store can spare the run, after a spot check of all that is to be reused."""
        survey = Survey.of(archive, shares, keys)
        spot_checks = self._map(tasks.first_mismatch, survey.samples)
        if not (mismatch := next(filter(None, spot_checks), "")):
            return survey
        if archive.assumes_unchanged:
            archive.assumes_unchanged = False  # The edit was not harmless after all.
            return replace(self._checked_survey(archive, shares, keys), mismatch=mismatch)
        # Whatever has changed may touch other methods and scenarios too, but more rarely.
        archive.forget(shares)
        return replace(Survey.of(archive, shares, keys), mismatch=mismatch)

    def _map(self, function: Callable[..., Any], items: Sequence[Any]) -> list[Any]:
        size = len(items) // 50 + 1
        batches = (items[at : at + size] for at in range(0, len(items), size))
        return self.pool.map(self.task(function, batch) for batch in batches)

    def _keys(self, shares: list[Share]) -> list[dict[str, Key]]:
        batches = self._map(tasks.keys, [share.visit for share in shares])
        return [each for batch in batches for each in batch]

    def _compute(self, archive: Archive, survey: Survey) -> None:
        schedule = Schedule(archive.open(share, keys)[0] for share, keys in survey.to_do)
        due = time.monotonic() + _SAVE_EVERY
        meter = ProgressLines(self.name, len(survey.to_do), bool(self.rule.is_enough))

        def next_task() -> Any:
            claims = schedule.claim()
            return claims and self.task(tasks.compute, claims, self.rule.chunks)

        def save() -> None:
            nonlocal due
            began = time.monotonic()
            archive.save(schedule.touched.values())
            schedule.touched.clear()
            due = time.monotonic() + min(max(_SAVE_EVERY, 10 * (time.monotonic() - began)), 30)

        def receive(_: Any, report: tasks.Report) -> None:
            schedule.receive(report)
            meter.show(schedule.progress())
            if time.monotonic() > due or len(schedule.touched) > 200:
                save()

        try:
            self.pool.run(next_task, receive)
        except TwinsimError:
            save()  # All that was received before the fault is sound.
            raise
        save()

    def finished(self, shards: int = 1, prune: bool = False) -> Iterator[Finished]:
        """Each scenario's results in turn, once `simulate` has done all shards."""
        unforced = replace(self.design.store, forced=False)
        archive = Archive(replace(self.design, store=unforced), self.rule)
        shares, inputs_names = self.shares(shards), set[str]()
        for _, group in groupby(shares, lambda share: id(share.point)):
            ledger = archive.read_back(own := list(group))
            if ledger.gaps():
                print(f"{self.name}: the store has lost some results.", file=sys.stderr)
                for number in range(shards):
                    self.simulate(Shard(number, shards))
                ledger = archive.read_back(own)
                assert not ledger.gaps()
            span = range(min(max(self.design.config.keep, ALWAYS_HELD), ledger.goal))
            first: dict[str, Any] = {k: r.between(span) for k, r in ledger.records.items()}
            ids = {label: digest(record.id, shards) for label, record in ledger.records.items()}
            assumed = set[str]()
            for record in ledger.records.values():
                inputs_names |= record.inputs
                assumed |= record.assumed
            yield Finished(ledger.scenario, ledger.totals(), first, ids, frozenset(assumed))
        for name in inputs_names:
            self.design.watch.adopt(archive.inputs_named(name) or {})
        if prune:
            archive.prune(shares, inputs_names)


def _on_design(binding: Any, function: Callable[..., Any], arguments: Any, worker: Any) -> Any:
    return function(worker.design(*binding), *arguments)
