"""A `differs`, told so that its reader can mend the port: where, how many, and likely why."""

from twinsim.checks.ports import diagnosis, evidence, notes
from twinsim.checks.ports.piles import Pairing
from twinsim.checks.ports.result import PortCheck
from twinsim.checks.ports.statistics import Finding, Sample
from twinsim.checks.ports.tally import Tally
from twinsim.checks.ports.trials import Trial, Trials


def show_exact(
    trials: Trials, pairing: Pairing | None, tally: Tally, opening: str, name: str | None = None
) -> PortCheck:
    """For values that must be equal: those of the output `name`, or else of all outputs."""
    runs = tally.kept
    shown, cause = evidence.fixed_mismatch(runs) or ("", "")
    if not shown:
        name = evidence.unequal_outputs(runs)[0] if name is None else name
        shown, cause = _value_by_value(trials, pairing, runs, name)
    likely = cause and f"Likely cause: {cause}."
    note = _sentences(opening, shown, likely, evidence.advice_on_tolerance(runs))
    shared = pairing is not None or runs[0].index == 0
    return tally.result("differs", note, "same_draws" if shared else "independent", cause)


def show_statistical(
    trials: Trials,
    pairing: Pairing | None,
    tally: Tally,
    pilots: list[Trial],
    sample: Sample,
    finding: Finding,
    reason: str,
) -> PortCheck:
    """For a test's finding; value by value too, if the draws seem rightly paired."""
    runs, found = tally.kept, finding.feature.output
    recording = trials.recording(pilots[0].index if pilots else 0)
    sites = list(pilots[0].usage.sites.values()) if pilots else []
    names = [found, *evidence.unequal_outputs(runs)] if pairing else []
    name = next((name for name in names if evidence.move_together(runs, name)), None)
    shown = advice = ""
    cause = diagnosis.from_defaults(trials) or diagnosis.from_parameters(recording, sites)
    if pairing and name is not None:
        reason, advice = f"{notes.given(pairing)}.", evidence.advice_on_tolerance(runs)
        shown, cause = _value_by_value(trials, pairing, runs, name)
    hint = diagnosis.from_laws(recording, sites)
    hint = hint or ("" if shown else diagnosis.from_spread(recording, sample, found))
    why = f"Likely cause: {cause}." if cause else hint and f"Possible cause: {hint}."
    note = _sentences(reason, shown, notes.difference(finding, sample, runs), why, advice)
    return tally.result("differs", note, "same_draws" if shown else "independent", cause or hint)


def _value_by_value(
    trials: Trials, pairing: Pairing | None, runs: list[Trial], name: str
) -> tuple[str, str]:
    shown, pattern = evidence.first_disagreement(runs, name)
    run = next(run for run in runs if not run.agrees)
    recording, sites = trials.recording(run.index if pairing else 0), list(run.usage.sites.values())
    return shown, (
        diagnosis.from_defaults(trials)
        or diagnosis.from_parameters(recording, sites)
        or diagnosis.from_relation(recording, sites, *evidence.pooled(runs, name))
        or pattern
        or diagnosis.from_arguments(trials, pairing, run)
    )


def _sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))
