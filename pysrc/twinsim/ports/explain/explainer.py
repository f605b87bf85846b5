"""A verdict as a result. A `differs` is told so that its reader can mend the port."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from twinsim.compare.verdict import Check, Verdict
from twinsim.ports.explain import notes, options, remarks
from twinsim.ports.explain.causes import is_slip, tested_cause
from twinsim.ports.explain.draws import difference_in_draws
from twinsim.ports.explain.experiments import Experiment
from twinsim.ports.judge import disagreements
from twinsim.ports.judge.statistics import Difference, Sample
from twinsim.ports.judge.tally import Tally
from twinsim.ports.judge.trials import Trial, Trials
from twinsim.ports.pair.pairing import Pairing
from twinsim.ports.result import PortCheck


@dataclass
class Explainer:
    """`experiments` says whether to spend further calls on finding a cause."""

    trials: Trials
    experiments: bool = True

    def result(
        self, tally: Tally, verdict: Verdict, note: str, check: Check = "same_draws"
    ) -> PortCheck:
        return PortCheck(
            verdict,
            check,
            note,
            tally.compared,
            tally.largest_gap if check == "same_draws" else math.nan,
            tally.calls,
            remarks=tuple(remarks.remarks(tally, self.trials.tolerance)),
            tolerance=self.trials.tolerance,
            excused=tally.excused,
            skipped=tuple(dict.fromkeys(name for _, name in tally.skipped)),
            unreached=remarks.unreached(self.trials.original.profile.branches, tally.reached),
            reached=frozenset(tally.reached),
            values=tally.to_plot(),
        )

    def exact(
        self, pairing: Pairing | None, tally: Tally, opening: str, name: str | None = None
    ) -> PortCheck:
        """For values that must be equal: those of the output `name`, or else of all outputs."""
        runs = tally.kept
        if mismatches := disagreements.fixed_mismatches(runs):
            name = mismatches[0].name
            shown, pattern = disagreements.wrong_shape(mismatches)
        else:
            name = disagreements.unequal_outputs(runs)[0] if name is None else name
            shown, pattern = disagreements.first_disagreement(runs, name)
        check: Check = "same_draws" if pairing or runs[0].index == 0 else "independent"
        cause = self._cause(pairing, runs, name)
        advice = "" if is_slip(cause) else disagreements.advice_on_tolerance(runs)
        note = _sentences(opening, shown, notes.why(pattern, cause), advice)
        result, needs = self.result(tally, "differs", note, check), self.needs(pairing, runs)
        return replace(result, observed=pattern, cause=cause, needs=needs)

    def statistical(
        self,
        pairing: Pairing | None,
        tally: Tally,
        pilots: list[Trial],
        sample: Sample,
        difference: Difference,
        reason: str,
    ) -> PortCheck:
        """For a test's finding; value by value too, if the draws seem rightly paired."""
        runs, found = self.trials.with_draws(tally.kept), difference.feature.output
        draw_log = self.trials.draw_log(pilots[0].index if pilots else 0)
        sites = list(pilots[0].usage.sites.values()) if pilots else []
        names = [found, *disagreements.unequal_outputs(runs)] if pairing else []
        name = next((name for name in names if disagreements.move_together(runs, name)), None)
        shown = advice = pattern = ""
        if pairing and name is not None:
            reason, advice = f"{notes.given(pairing)}.", disagreements.advice_on_tolerance(runs)
            shown, pattern = disagreements.first_disagreement(runs, name)
        cause = ""
        if pilots:  # Without them, the port cannot be given R's draws, so nothing can be tested.
            tested_on = runs if pairing else pilots
            cause = self._cause(pairing or Pairing(), tested_on, found if name is None else name)
        advice = "" if is_slip(cause) else advice
        pattern = pattern or ("" if cause else difference_in_draws(draw_log, sites))
        tested = notes.difference(difference, sample, tally.kept)
        note = _sentences(reason, shown, tested, notes.why(pattern, cause), advice)
        result = self.result(tally, "differs", note, "same_draws" if shown else "independent")
        needs = self.needs(pairing, runs) if pairing else {}
        return replace(result, observed=pattern, cause=cause, needs=needs)

    def needs(self, pairing: Pairing | None, runs: Sequence[Trial]) -> options.Options:
        """Return the option that the disagreement in these calls asks for, if any."""
        return options.called_for(self.trials, pairing, runs)

    def _cause(self, pairing: Pairing | None, runs: list[Trial], name: str) -> str:
        if not self.experiments:
            return ""
        return tested_cause(Experiment(self.trials, pairing, self.trials.with_draws(runs), name))


def _sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))
