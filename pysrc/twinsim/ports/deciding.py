"""Deciding whether a port matches, is consistent with, or differs from its original.

First the two are compared on the same draws. If they do not agree there, the pairing of the draws
may be at fault and not the port, so other calls are compared statistically.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from twinsim.compare.verdict import FEWEST
from twinsim.ports.explain import notes
from twinsim.ports.explain.explainer import Explainer
from twinsim.ports.judge import disagreements
from twinsim.ports.judge.features import describe_call
from twinsim.ports.judge.search import best_pairing
from twinsim.ports.judge.statistics import Sample
from twinsim.ports.judge.tally import Tally
from twinsim.ports.judge.trials import Trial, Trials
from twinsim.ports.original.draws import DrawLog
from twinsim.ports.pair.pairing import Pairing
from twinsim.ports.pair.replaying import STATE
from twinsim.ports.result import PortCheck
from twinsim.ports.seeds import seed_names
from twinsim.ports.values.pairs import PYTHON

_LOOKS = 40, 120, 300, 1000, 2500, 5000  # calls after which the statistical tests are made
_COST_OF_A_REQUEST = 200  # Calling a sampler takes about as long as drawing so many numbers.


@dataclass
class Judge:
    """`calls`, if given, replaces the number of calls that the size of the routine suggests."""

    trials: Trials
    alpha: float
    calls: int | None = None
    experiments: bool = True

    @cached_property
    def _explain(self) -> Explainer:
        return Explainer(self.trials, self.experiments)

    def decide(self) -> PortCheck:
        # On a plain generator, so that an error of the port's is never one of the replay's.
        probe, original = self.trials.run(0, None), self.trials.original
        usage = (probe if probe.usage.all_recorded else self.trials.run(0, Pairing())).usage
        draws_nothing = usage.all_recorded and not usage.asked
        if not original.is_random and draws_nothing and self._repeats(probe):
            return self._deterministic(probe)
        remark: tuple[str, ...] = ()
        if original.sets_seed and (draws_nothing or self.trials.port.asks_r):
            found = self._as_seeded(alone=draws_nothing)
            if isinstance(found, PortCheck):
                return found
            remark = (found,)
        reason = notes.why_no_replay(usage, self.trials.draw_log(0))
        result = self._random(probe, reason)
        return replace(result, remarks=(*remark, *result.remarks))

    def _repeats(self, probe: Trial) -> bool:
        return self.trials.run(0, None).fingerprint(PYTHON) == probe.fingerprint(PYTHON)

    def _deterministic(self, run: Trial) -> PortCheck:
        tally = Tally([run])
        if not run.agrees:
            return self._with_lacking(None, [run]) or self._explain.exact(None, tally, "")
        if not tally.has_content:
            return self._explain.result(tally, "inconclusive", notes.NOTHING)
        return self._matches(tally, "")

    def _matches(self, tally: Tally, opening: str) -> PortCheck:
        note = f"{opening} {notes.agreement(tally.compared, tally.largest_gap)}"
        return self._explain.result(tally, "matches", note.strip())

    def _as_seeded(self, alone: bool) -> PortCheck | str:
        """For a port that makes R's own numbers: a verdict, or a remark for a later one.

        One fixed seed proves little, so it is the verdict only if `alone`, with no replay to come.
        """
        varies = bool(seed_names(self.trials.port.args))
        runs = [self.trials.as_seeded(turn) for turn in range(FEWEST if varies else 2)]
        tally = Tally(runs)
        if all(run.agrees for run in runs) and tally.has_content:
            if varies and (tally.unusual >= 10 or not tally.is_coarse()):
                opening = f"Both were run with the seed as given, and with the next {FEWEST - 1}."
            elif alone and not varies:
                opening = "Both were run with their own fixed seed, which shows nothing of others."
            else:
                return "With the seeds as they are, the two give the same values."
            return self._matches(tally, opening)
        sample = Sample(self.trials.tolerance, coupled=True)
        for run in runs:
            sample.add(*map(describe_call, run.sides()))
        self.alpha /= 2  # This test takes one half.
        found = sample.strongest() if varies and alone else None
        if found and found.p < self.alpha:
            opening = "Both were run with the seed as given, and with those after it."
            return Explainer(self.trials, experiments=False).exact(None, tally, opening)
        return "With the seeds as they are, the two give different values."

    def _random(self, probe: Trial, reason: str) -> PortCheck:
        draw_log = self.trials.draw_log(0)
        effort = _estimated_cost(draw_log, probe)
        if reason:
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
        reason = notes.why_no_match([run.usage for run in runs], draw_log)
        shared = usage.coupled and STATE not in usage.unpaired
        effort += _COST_OF_A_REQUEST * usage.requests
        return self._statistical(pairing if shared else None, reason, runs, effort)

    def _same_draws(self, pairing: Pairing, pilots: list[Trial]) -> PortCheck | Trial:
        """The verdict if every call agrees, or else the first call that does not."""
        known, tally = {run.index: run for run in pilots}, Tally()
        coarse, draws = Tally(pilots).is_coarse(), pilots[0].usage.asked
        for index in range(1, (self.calls or self.trials.original.last_with_draws) + 1):
            run = known.get(index) or self.trials.run(index, pairing)
            if not run.proves:
                return run
            tally.add(run)
            if not self.calls and tally.suffices_for_match(draws, coarse):
                break
        if not tally.has_content:
            return self._explain.result(tally, "inconclusive", notes.NOTHING)
        if coarse and not tally.unusual:
            return self._explain.result(
                tally, "inconclusive", notes.NO_VARIATION.format(tally.calls)
            )
        opening = f"{notes.given(pairing)} over {tally.calls} calls."
        return self._matches(tally, opening)

    def _most_calls(self, pilots: list[Trial], effort: int) -> int:
        """The effort is judged by counts and never by a clock, so that a verdict repeats."""
        # If every draw is R's and the values still differ, the port most likely does too.
        usages = [run.usage for run in pilots]
        if usages and effort < 2e5 and all(x.coupled == x.asked and not x.unpaired for x in usages):
            return 5000 if effort < 3e4 else 1000
        return 1000 if effort < 5000 else 300 if effort < 2e6 else 120

    def _statistical(
        self, pairing: Pairing | None, reason: str, pilots: list[Trial], effort: int
    ) -> PortCheck:
        most = self.calls or self._most_calls(pilots if pairing else [], effort)
        used = {run.index for run in pilots}  # These had a part in choosing the pairing.
        last = min(most + len(used), self.trials.original.most_calls)
        fresh = [index for index in range(1, last + 1) if index not in used][:most]
        # A recording's later calls come without their draws, and would blunt the paired tests.
        with_draws = sum(index <= self.trials.original.last_with_draws for index in fresh)
        early = [look for look in _LOOKS if look < len(fresh)]
        looks = sorted({*early, with_draws if pairing else len(fresh), len(fresh)})
        alpha = self.alpha / len(looks)
        sample, tally = Sample(self.trials.tolerance, coupled=pairing is not None), Tally()
        for look in looks:
            for index in fresh[tally.calls : look]:
                run = self.trials.run(index, pairing)
                sample.add(*map(describe_call, run.sides()))
                tally.add(run)
            if look in (looks[0], 1000, looks[-1]) and (
                exact := self._without_statistics(pairing, [*pilots, *tally.kept])
            ):
                return exact
            found = sample.strongest()
            if found and found.p < alpha:
                return self._explain.statistical(pairing, tally, pilots, sample, found, reason)
        if not tally.has_content:
            return self._explain.result(tally, "inconclusive", notes.NOTHING, "independent")
        if found is None and tally.is_coarse():
            note = notes.NO_VARIATION.format(tally.calls)
            return self._explain.result(tally, "inconclusive", note, "independent")
        note = f"{reason} {notes.sensitivity(sample, alpha, tally.kept)}"
        return self._explain.result(tally, "consistent", note, "independent")

    def _without_statistics(self, pairing: Pairing | None, runs: list[Trial]) -> PortCheck | None:
        if disagreements.fixed_mismatches(runs):
            return self._with_lacking(pairing, runs) or self._explain.exact(
                pairing, Tally(runs), ""
            )
        if (name := disagreements.fixed_difference(runs)) is not None:
            opening = "A result that does not depend on the draws is unequal."
            return self._explain.exact(pairing, Tally(runs), opening, name)
        name = disagreements.despite_right_pairing(self.trials, pairing, runs) if pairing else None
        if pairing is None or name is None:
            return None
        opening = f"{notes.given(pairing)}, and the near agreement shows that they pair rightly."
        return self._explain.exact(pairing, Tally(self.trials.with_draws(runs)), opening, name)

    def _with_lacking(self, pairing: Pairing | None, runs: Sequence[Trial]) -> PortCheck | None:
        """Where one side lacks some outputs, the others still get a check of their own."""
        mismatches, outputs = disagreements.fixed_mismatches(runs), runs[0].outputs.values()
        absent = [x for x in mismatches if x.r is None or x.python is None]
        selection, names = self.trials.selection, tuple(output.name for output in absent)
        shared = [x.name for x in outputs if x.name not in names and not x.is_label]
        if not (absent and shared) or set(names) & set(selection.ignore):
            return None
        selection = replace(selection, ignore=(*selection.ignore, *names))
        rest = replace(self, trials=replace(self.trials, selection=selection)).decide()
        note = (
            f"{disagreements.lacking(absent)} On what both return, {disagreements.listed(shared)}, "
            f"the verdict is `{rest.verdict}`. {rest.note}"
        )
        kept = self._explain.result(Tally(runs), "differs", note)
        needs = self._explain.needs(pairing, runs)
        return replace(
            rest,
            verdict="differs",
            note=note,
            remarks=kept.remarks,
            skipped=kept.skipped,
            needs=needs,
        )


def _estimated_cost(draw_log: DrawLog, probe: Trial) -> int:
    """Return the work of one call, in units of one random number."""
    cost = draw_log.size + _COST_OF_A_REQUEST * draw_log.calls
    cost += 10 * probe.size  # Each value of the result is also sent, lined up and summarized.
    if draw_log.unrecorded:
        cost += 5000  # Compiled code may do any amount of work.
    if draw_log.too_long:
        cost += 20_000_000  # R stopped recording after that many draws.
    return cost
