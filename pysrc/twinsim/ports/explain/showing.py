"""A verdict as a result. A `differs` is told so that its reader can mend the port."""

import math
from dataclasses import dataclass

from twinsim.compare.verdict import Check, Verdict
from twinsim.ports.explain import diagnosis, notes, remarks
from twinsim.ports.explain.experiments import DDOF, FITS, Experiments
from twinsim.ports.judge import disagreements
from twinsim.ports.judge.statistics import Difference, Sample
from twinsim.ports.judge.tally import Tally
from twinsim.ports.judge.trials import Trial, Trials
from twinsim.ports.pair.piles import Pairing
from twinsim.ports.result import PortCheck


@dataclass
class Teller:
    """`experiments` says whether to spend further calls on finding a cause."""

    trials: Trials
    experiments: bool = True

    def result(
        self,
        tally: Tally,
        verdict: Verdict,
        note: str,
        check: Check = "same_draws",
        cause: str = "",
    ) -> PortCheck:
        return PortCheck(
            verdict,
            check,
            note,
            tally.compared,
            tally.largest_gap if check == "same_draws" else math.nan,
            tally.calls,
            cause,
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
        runs, hint = tally.kept, ""
        shared = pairing is not None or runs[0].index == 0
        if mismatches := disagreements.fixed_mismatches(runs):
            shown, cause = disagreements.wrong_shape(mismatches, self.trials.words)
            if self.experiments and shared:
                tests = Experiments(self.trials, pairing, runs, mismatches[0].name)
                cause = tests.data_frame() or tests.defaults() or cause
        else:
            name = disagreements.unequal_outputs(runs)[0] if name is None else name
            shown, cause, hint = self._value_by_value(pairing, runs, name)
        advice = disagreements.advice_on_tolerance(runs)
        note = _sentences(opening, shown, _why(cause, hint), advice)
        check: Check = "same_draws" if shared else "independent"
        return self.result(tally, "differs", note, check, cause or hint)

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
        runs, found = self.trials.taped(tally.kept), difference.feature.output
        tape = self.trials.tape(pilots[0].index if pilots else 0)
        sites = list(pilots[0].usage.sites.values()) if pilots else []
        names = [found, *disagreements.unequal_outputs(runs)] if pairing else []
        name = next((name for name in names if disagreements.move_together(runs, name)), None)
        shown = advice = cause = hint = ""
        if pairing and name is not None:
            reason, advice = f"{notes.given(pairing)}.", disagreements.advice_on_tolerance(runs)
            shown, cause, hint = self._value_by_value(pairing, runs, name)
        else:
            if pairing and self.experiments:
                cause = Experiments(self.trials, pairing, runs, found).without_pattern()
            cause = cause or diagnosis.from_parameters(tape, sites)
        hint = hint or diagnosis.from_laws(tape, sites)
        hint = hint or ("" if shown else diagnosis.from_spread(tape, sites, sample, found))
        tested = notes.difference(difference, sample, tally.kept)
        note = _sentences(reason, shown, tested, _why(cause, hint), advice)
        check: Check = "same_draws" if shown else "independent"
        return self.result(tally, "differs", note, check, cause or hint)

    def _value_by_value(
        self, pairing: Pairing | None, runs: list[Trial], name: str
    ) -> tuple[str, str, str]:
        """Where the values differ, a cause, and a cause that could not be tested."""
        words = self.trials.words
        if not self.experiments:
            return disagreements.first_disagreement(runs, name, words)[0], "", ""
        tests = Experiments(self.trials, pairing, runs, name)
        tested = tests.without_pattern()
        if tests.ddof is False:
            words = words.without_spreads()
        shown, pattern = disagreements.first_disagreement(runs, name, words)
        run = next(run for run in runs if not run.agrees)
        tape, sites = self.trials.tape(run.index if pairing else 0), list(run.usage.sites.values())
        cause = (
            (pattern if tested == DDOF and "ddof" in pattern else tested)
            or diagnosis.from_parameters(tape, sites)
            or diagnosis.from_relation(tape, sites, *disagreements.pooled(runs, name))
            or pattern
            or tests.transposed_argument()
            or tests.fits()
            or tests.ties()
        )
        return shown, cause, FITS * tests.could_be_fits()


def _why(cause: str, hint: str) -> str:
    return f"Likely cause: {cause}." if cause else hint and f"Possible cause: {hint}."


def _sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))
