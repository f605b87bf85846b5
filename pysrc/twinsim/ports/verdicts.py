"""Deciding whether a port matches, is consistent with, or differs from its original.

First the two are compared on the same draws. If they do not agree there, the pairing of the draws
may be at fault and not the port, so fresh calls are compared statistically.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from twinsim.ports import diagnosis, evidence, notes
from twinsim.ports.features import describe_call
from twinsim.ports.piles import Pairing
from twinsim.ports.result import PortCheck, Verdict
from twinsim.ports.search import best_pairing
from twinsim.ports.statistics import Finding, Sample
from twinsim.ports.trials import Kept, Trial, Trials

FEWEST_CALLS = 30
_PILOTS = (1, 2, 3)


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
        if reason := self._why_no_replay(probe):
            return self._statistical(None, reason, [])
        pilots: Sequence[int] = _PILOTS
        for _ in range(3):
            pairing, runs = best_pairing(self.trials, pilots)
            if not all(run.proves for run in runs):
                break
            outcome = self._same_draws(pairing, runs)
            if isinstance(outcome, PortCheck):
                return outcome
            # Coarse outputs can agree on the pilots under a wrong pairing. Choose again.
            runs, pilots = [outcome, *runs], (outcome.index, *pilots)
        reason = self._why_no_match(runs)
        return self._statistical(pairing if runs[0].usage.found else None, reason, runs)

    def _repeats(self, probe: Trial) -> bool:
        again = self.trials.run(0, None).outputs
        return again.keys() == probe.outputs.keys() and all(
            _fingerprint(again[name].python) == _fingerprint(output.python)
            for name, output in probe.outputs.items()
        )

    def _deterministic(self, run: Trial) -> PortCheck:
        if not run.agrees:
            return self._differs(None, [run], "Neither function draws random numbers.")
        if not _has_content(run):
            return _result("inconclusive", [run], notes.NOTHING)
        note = (
            f"Neither function draws random numbers. {notes.agreement(run.size, run.largest_gap)}"
        )
        return _result("matches", [run], f"{note} This shows nothing about other arguments.")

    def _why_no_replay(self, probe: Trial) -> str:
        recording = self.trials.recording(0)
        if probe.usage.sources:
            return (
                f"The port draws from {' and '.join(sorted(probe.usage.sources))}, so it cannot be "
                "given R's draws. For an exact check, let it draw only from an argument `rng`."
            )
        if probe.usage.all_recorded:
            return "The port draws nothing from an argument `rng`, so it cannot be given R's draws."
        if recording.too_long:
            return "R makes too many draws to record; for an exact check, use smaller arguments."
        if recording.repeated:
            return (
                "R resets its seed and so repeats its draws, which cannot stand in for fresh ones."
            )
        if not recording.draws:
            return (
                notes.HIDDEN
                if recording.unrecorded
                else "The port draws random numbers; R does not."
            )
        return ""

    def _same_draws(self, pairing: Pairing, pilots: list[Trial]) -> PortCheck | Trial:
        """The verdict if every call agrees, or else the first call that does not."""
        known, kept, seen = {run.index: run for run in pilots}, Kept(), Counter[int]()
        # A slip that is rare, or that coarse outputs hide, needs more calls to show.
        coarse, few_draws = _is_coarse(pilots), self.trials.recording(pilots[-1].index).size <= 200
        needed = self.calls or (100 if few_draws else 60 if coarse else FEWEST_CALLS)
        calls, compared, largest, content = 0, 0, math.nan, False
        while calls < needed or (coarse and calls - max(seen.values()) < 10 and calls < 300):
            calls += 1
            run = known.get(calls) or self.trials.run(calls, pairing)
            if not run.proves:
                return run
            kept.offer(run)
            seen[hash(tuple(_fingerprint(output.r) for output in run.outputs.values()))] += 1
            compared, largest = compared + run.size, float(np.fmax(largest, run.largest_gap))
            content = content or _has_content(run)
        verdict: Verdict = "matches"
        note = f"{notes.given(pairing)} over {calls} calls. {notes.agreement(compared, largest)}"
        if not content:
            verdict, note = "inconclusive", notes.NOTHING
        elif coarse and len(seen) == 1:
            verdict, note = "inconclusive", notes.NO_VARIATION.format(calls)
        return PortCheck(
            verdict, "same_draws", note, compared, calls, largest, values=_values(kept)
        )

    def _why_no_match(self, runs: list[Trial]) -> str:
        usage, recording = runs[0].usage, self.trials.recording(runs[0].index)
        if recording.unrecorded:
            return notes.HIDDEN
        if usage.unpaired:
            return f"R has no counterpart of the port's {', '.join(sorted(usage.unpaired))}."
        lacking = {x.method for run in runs for x in run.usage.sites.values() if x.found < x.asked}
        if lacking:
            samplers = {x.sampler.replace("arrangement", "sample") for x in recording.draws}
            return (
                f"The port draws in another way: R's {', '.join(sorted(samplers))} could not "
                f"supply all that it asks of {', '.join(sorted(lacking))}."
            )
        return "No pairing of the draws that was tried gives equal values."

    def _looks(self, runs: list[Trial]) -> list[int]:
        """When to test. Judged by counts and never by a clock, so that a verdict repeats."""
        recording = self.trials.recording(0)
        requests = recording.calls + sum(run.usage.requests for run in runs[:1])
        effort = 200 * requests + recording.size + 10 * self.trials.run(0, None).size
        most = self.calls or (1000 if effort < 5000 else 300 if effort < 2e6 else 120)
        return [*(calls for calls in (40, 120, 300) if calls < most), most]

    def _statistical(self, pairing: Pairing | None, reason: str, earlier: list[Trial]) -> PortCheck:
        sample, kept = Sample(self.trials.tolerance, coupled=pairing is not None), Kept()
        looks, compared, content = self._looks(earlier), 0, False
        alpha = self.alpha / len(looks)
        fresh = self.trials.latest + 1  # These calls had no part in choosing the pairing.
        for look in looks:
            for index in range(fresh + len(sample), fresh + look):
                run = self.trials.run(index, pairing)
                sides = (
                    {k: getattr(x, side) for k, x in run.outputs.items()}
                    for side in ("python", "r")
                )
                sample.add(*map(describe_call, sides))
                kept.offer(run)
                compared, content = compared + run.size, content or _has_content(run)
            runs = [*earlier, *kept]
            if look == looks[0] and evidence.fixed_mismatch(runs):
                return self._differs(pairing, runs, "")
            if pairing and look in (looks[0], looks[-1]):
                # The call that first disagreed stays among those looked at.
                chosen = [next((run for run in runs if not run.agrees), runs[0])]
                chosen += [run for run in runs if run is not chosen[0]]
                if (
                    name := evidence.despite_right_pairing(self.trials, pairing, chosen)
                ) is not None:
                    opening = f"{notes.given(pairing)}, which the near agreement shows to be right."
                    return self._differs(pairing, runs, opening, name)
            finding = sample.strongest()
            if finding and finding.p < alpha:
                return self._found(finding, sample, pairing, reason, [*kept], earlier)
        verdict: Verdict = "consistent"
        note = f"{reason} {notes.sensitivity(sample, alpha, kept)}"
        if not content:
            verdict, note = "inconclusive", notes.NOTHING
        elif finding is None and _is_coarse(kept):
            verdict, note = "inconclusive", notes.NO_VARIATION.format(len(sample))
        return PortCheck(verdict, "independent", note, compared, len(sample), values=_values(kept))

    def _differs(
        self, pairing: Pairing | None, runs: list[Trial], opening: str, name: str | None = None
    ) -> PortCheck:
        if mismatch := evidence.fixed_mismatch(runs):
            return _result("differs", runs, f"{opening} {mismatch}")
        name = evidence.unequal_outputs(runs)[0] if name is None else name
        shown, pattern = evidence.first_disagreement(runs, name)
        cause = self._cause(pairing, runs, name, pattern)
        parts = (
            opening,
            shown,
            cause and f"Likely cause: {cause}.",
            evidence.advice_on_tolerance(runs),
        )
        return _result("differs", runs, " ".join(filter(None, parts)), cause)

    def _cause(self, pairing: Pairing | None, runs: list[Trial], name: str, pattern: str) -> str:
        run = next((run for run in runs if not run.agrees), runs[0])
        recording, sites = self.trials.recording(run.index), list(run.usage.sites.values())
        return (
            diagnosis.from_parameters(recording, sites)
            or diagnosis.from_relation(recording, sites, *evidence.pooled(runs, name))
            or pattern
            or (
                diagnosis.from_arguments(self.trials, pairing, run)
                if run.usage.all_recorded
                else ""
            )
        )

    def _found(
        self,
        finding: Finding,
        sample: Sample,
        pairing: Pairing | None,
        reason: str,
        runs: list[Trial],
        pilots: list[Trial],
    ) -> PortCheck:
        """A statistical difference, shown value by value too if the draws seem rightly paired."""
        names = [finding.feature.output, *evidence.unequal_outputs(runs)]
        name = next(
            (name for name in names if pairing and evidence.move_together(runs, name)), None
        )
        shown, pattern = ("", "") if name is None else evidence.first_disagreement(runs, name)
        recording = self.trials.recording(pilots[0].index if pilots else 0)
        sites = list(pilots[0].usage.sites.values()) if pilots else []
        if name is not None:
            cause = self._cause(pairing, runs, name, pattern)
        else:
            cause = diagnosis.from_parameters(recording, sites)
        hint = diagnosis.from_laws(recording, sites) or diagnosis.from_spread(
            recording, sample, finding.feature.output
        )
        parts = [
            f"{notes.given(pairing)}." if pairing and shown else reason,
            shown,
            notes.difference(finding, sample),
            f"Likely cause: {cause}." if cause else hint and f"Possible cause: {hint}.",
            evidence.advice_on_tolerance(runs) if shown else "",
        ]
        note, compared = " ".join(filter(None, parts)), sum(run.size for run in runs)
        if shown:
            return _result("differs", runs, note, cause or hint)
        return PortCheck(
            "differs",
            "independent",
            note,
            compared,
            len(sample),
            cause=cause or hint,
            values=_values(runs),
        )


def _result(verdict: Verdict, runs: list[Trial], note: str, cause: str = "") -> PortCheck:
    compared = sum(run.size for run in runs)
    largest = float(np.fmax.reduce([run.largest_gap for run in runs]))
    return PortCheck(
        verdict,
        "same_draws",
        note.strip(),
        compared,
        len(runs),
        largest,
        cause,
        values=_values(runs),
    )


def _numbers(runs: Sequence[Trial]) -> list[np.ndarray]:
    outputs = (output for run in runs for output in run.outputs.values())
    return [x.r for x in outputs if x.r is not None and x.r.dtype == float]


def _has_content(run: Trial) -> bool:
    arrays = (side for x in run.outputs.values() for side in (x.r, x.python) if side is not None)
    return any((np.not_equal(x, None) & (x == x)).any() for x in arrays)  # type: ignore[call-overload]


def _is_coarse(runs: Sequence[Trial]) -> bool:
    """Whether the outputs are counts, shares or rounded, so that they can agree by chance."""
    varying = [
        values
        for name in runs[0].outputs
        for values in [np.unique(evidence.pooled(runs[:3], name)[1])]
        if values.size > 1
    ]
    if any(values.size > 20 for values in varying):
        return False
    numbers = np.concatenate([[], *(varying or (x.ravel() for x in _numbers(runs[:1])))])
    # A share is a multiple of one over a count.
    fractions = (Fraction(x).limit_denominator(100_000) for x in numbers[np.isfinite(numbers)][:50])
    return bool(
        np.allclose(list(map(float, fractions)), numbers[np.isfinite(numbers)][:50], 1e-14, 0)
    )


def _fingerprint(values: np.ndarray | None) -> object:
    if values is None:
        return None
    return values.tobytes() if values.dtype == float else tuple(values.flat)


def _values(runs: Sequence[Trial]) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Up to 2,000 numbers of each output from each language, evenly spread."""
    found = {}
    for name in [name for name, output in runs[0].outputs.items() if not output.has_text][:12]:
        outputs = [run.outputs[name] for run in runs if name in run.outputs]
        sides = ([x.python for x in outputs], [x.r for x in outputs])
        python, r = (
            np.concatenate([[], *(x.ravel() for x in side if x is not None and x.dtype == float)])
            for side in sides
        )
        found[name] = tuple(
            x[np.linspace(0, x.size - 1, min(x.size, 2000)).astype(int)] for x in (python, r)
        )
    return found
