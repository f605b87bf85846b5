"""Deciding whether a port matches, is consistent with, or differs from its original.

First the two are compared on the same draws. If they do not agree there, the pairing of the draws
may be at fault and not the port, so fresh calls are compared statistically.
"""

from collections import Counter
from dataclasses import dataclass

from twinsim.checks.ports import evidence, notes
from twinsim.checks.ports.features import describe_call
from twinsim.checks.ports.outputs import PYTHON, R
from twinsim.checks.ports.piles import Pairing
from twinsim.checks.ports.replaying import STATE
from twinsim.checks.ports.result import PortCheck
from twinsim.checks.ports.search import best_pairing
from twinsim.checks.ports.showing import show_exact, show_statistical
from twinsim.checks.ports.statistics import Sample
from twinsim.checks.ports.tally import Tally
from twinsim.checks.ports.trials import Trial, Trials
from twinsim.checks.verdict import FEWEST


@dataclass
class Judge:
    """`calls`, if given, replaces the number of calls that the size of the routine suggests."""

    trials: Trials
    alpha: float
    calls: int | None = None

    def decide(self) -> PortCheck:
        # On a plain generator, so that an error of the port's is never one of the replay's.
        probe, recording = self.trials.run(0, None), self.trials.recording(0)
        if not recording.random and probe.usage.all_recorded and self._repeats(probe):
            return self._deterministic(probe)
        effort = 200 * recording.calls + recording.size + 10 * probe.size
        effort += 5000 * recording.unrecorded  # Compiled code may do any amount of work.
        effort += 20_000_000 * recording.too_long
        if reason := notes.why_no_replay(probe.usage, recording):
            return self._statistical(None, reason, [], effort)
        pilots = [1, 2, 3]
        for _ in range(3):
            pairing, runs = best_pairing(self.trials, pilots)
            if not all(run.proves for run in runs):
                break
            outcome = self._same_draws(pairing, runs)
            if isinstance(outcome, PortCheck):
                return outcome
            # Coarse outputs can agree on the pilots under a wrong pairing. Choose again.
            runs, pilots = [outcome, *runs], [outcome.index, *pilots]
        usage = runs[0].usage
        reason = notes.why_no_match([run.usage for run in runs], recording)
        shared = usage.found and STATE not in usage.unpaired
        effort += 200 * usage.requests
        return self._statistical(pairing if shared else None, reason, runs, effort)

    def _repeats(self, probe: Trial) -> bool:
        return self.trials.run(0, None).fingerprint(PYTHON) == probe.fingerprint(PYTHON)

    def _deterministic(self, run: Trial) -> PortCheck:
        opening, tally = "Neither function draws random numbers.", Tally([run])
        if not run.agrees:
            return show_exact(self.trials, None, tally, opening)
        if not tally.has_content:
            return tally.result("inconclusive", notes.NOTHING)
        limit = "This shows nothing about other arguments."
        return tally.result("matches", f"{opening} {notes.agreement(tally)} {limit}")

    def _same_draws(self, pairing: Pairing, pilots: list[Trial]) -> PortCheck | Trial:
        """The verdict if every call agrees, or else the first call that does not."""
        known, tally, seen = {run.index: run for run in pilots}, Tally(), Counter[int]()
        # A slip that is rare, or that coarse outputs hide, needs more calls to show.
        coarse, few_draws = Tally(pilots).is_coarse(), pilots[0].usage.asked <= 200
        needed = self.calls or (100 if few_draws else 60 if coarse else FEWEST)
        most = self.calls or 300
        while tally.calls < needed or (
            coarse and tally.calls - max(seen.values()) < 10 and tally.calls < most
        ):
            run = known.get(tally.calls + 1) or self.trials.run(tally.calls + 1, pairing)
            if not run.proves:
                return run
            tally.add(run)
            seen[run.fingerprint(R)] += 1
        if not tally.has_content:
            return tally.result("inconclusive", notes.NOTHING)
        if coarse and len(seen) == 1:
            return tally.result("inconclusive", notes.NO_VARIATION.format(tally.calls))
        opening = f"{notes.given(pairing)} over {tally.calls} calls."
        return tally.result("matches", f"{opening} {notes.agreement(tally)}")

    def _statistical(
        self, pairing: Pairing | None, reason: str, pilots: list[Trial], effort: int
    ) -> PortCheck:
        # The effort is judged by counts and never by a clock, so that a verdict repeats.
        most = self.calls or (1000 if effort < 5000 else 300 if effort < 2e6 else 120)
        looks = [*(calls for calls in (40, 120, 300) if calls < most), most]
        alpha = self.alpha / len(looks)
        sample, tally = Sample(self.trials.tolerance, coupled=pairing is not None), Tally()
        fresh = self.trials.latest + 1  # These calls had no part in choosing the pairing.
        for look in looks:
            while tally.calls < look:
                run = self.trials.run(fresh + tally.calls, pairing)
                sample.add(*map(describe_call, run.sides()))
                tally.add(run)
            if look in (looks[0], most) and (
                exact := self._without_statistics(pairing, [*pilots, *tally.kept])
            ):
                return exact
            finding = sample.strongest()
            if finding and finding.p < alpha:
                return show_statistical(
                    self.trials, pairing, tally, pilots, sample, finding, reason
                )
        if not tally.has_content:
            return tally.result("inconclusive", notes.NOTHING, "independent")
        if finding is None and tally.is_coarse():
            return tally.result("inconclusive", notes.NO_VARIATION.format(most), "independent")
        note = f"{reason} {notes.sensitivity(sample, alpha, tally.kept)}"
        return tally.result("consistent", note, "independent")

    def _without_statistics(self, pairing: Pairing | None, runs: list[Trial]) -> PortCheck | None:
        if evidence.fixed_mismatch(runs):
            return show_exact(self.trials, pairing, Tally(runs), "")
        if (name := evidence.fixed_difference(runs)) is not None:
            opening = "A result that does not depend on the draws is unequal."
            return show_exact(self.trials, pairing, Tally(runs), opening, name)
        name = evidence.despite_right_pairing(self.trials, pairing, runs) if pairing else None
        if pairing is None or name is None:
            return None
        opening = f"{notes.given(pairing)}, and the near agreement shows that they pair rightly."
        return show_exact(self.trials, pairing, Tally(runs), opening, name)
