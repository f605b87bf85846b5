"""The sentences of a check's note."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence

import numpy as np

from twinsim.compare.equality import show_pair
from twinsim.compare.two_samples import EVENTS, LEVEL, SPREAD
from twinsim.ports.judge.disagreements import quoted, unequal_outputs
from twinsim.ports.judge.statistics import SUPPORT, Difference, Sample, name_of
from twinsim.ports.judge.trials import Trial
from twinsim.ports.original.draws import DrawLog
from twinsim.ports.pair.pairing import Pairing
from twinsim.ports.pair.replaying import STATE
from twinsim.ports.run.port import Usage

NOTHING = (
    "Both functions return nothing, or only code or missing values, so there is nothing to compare."
)
NO_VARIATION = (
    "Both functions gave one and the same round result in all {} calls, as a wrong port might too. "
    "Choose arguments at which the result varies."
)
GENERATED = "Generated inputs compared"
BOTH_REFUSE = "Inputs that both refuse"
HIDDEN = (
    "R draws where that cannot be recorded, such as inside compiled code, "
    "so the port cannot be given those draws."
)


def given(pairing: Pairing) -> str:
    return f"Python was given R's draws ({pairing.describe()})"


def why(observed: str, cause: str) -> str:
    """What was only seen in the values or draws is kept apart from a cause, which was tested."""
    parts = {"Observed": observed, "Likely cause": cause}
    return " ".join(f"{label}: {text}." for label, text in parts.items() if text)


def agreement(count: int, gap: float) -> str:
    start = "The one value agrees" if count == 1 else f"All {count:,} values agree"
    return f"{start}; the largest relative gap is {gap:.0e}." if gap > 0 else f"{start} exactly."


def why_no_replay(usage: Usage, draw_log: DrawLog) -> str:
    """Why the port cannot be given R's draws at all; "" if it can."""
    if usage.sources:
        return (
            f"The port draws from {' and '.join(sorted(usage.sources))}, so it cannot be given "
            "R's draws. For an exact check, let it draw from an argument `rng`."
        )
    if usage.all_recorded and not usage.asked:
        return "No draw of the port's was seen, so it cannot be given R's draws."
    if draw_log.too_long:
        return "R makes too many draws to record. For an exact check, use smaller arguments."
    if draw_log.repeated:
        return "R resets its seed and so repeats its draws, which cannot stand in for fresh ones."
    if draw_log.draws:
        return ""
    return HIDDEN if draw_log.unrecorded else "The port draws, and R's generator is not used."


def why_no_match(usages: Sequence[Usage], draw_log: DrawLog) -> str:
    if draw_log.unrecorded:
        return HIDDEN
    if any(STATE in usage.unpaired for usage in usages):
        return "The port reads or resets the state of its generator, which a replay cannot follow."
    if sources := {name for usage in usages for name in usage.sources}:
        return f"The port also draws from {' and '.join(sorted(sources))}."
    if unpaired := {name for usage in usages for name in usage.unpaired}:
        return f"R has no counterpart of the port's use of {', '.join(sorted(unpaired))}."
    sites = [site for usage in usages for site in usage.sites.values()]
    if mapped := {site.method for site in sites if site.mapped}:
        return (
            f"The port's {', '.join(sorted(mapped))} has other parameters than R's sampler, "
            "so it was given draws at the same quantiles."
        )
    if lacking := {site.method for site in sites if site.found < site.asked}:
        samplers = {draws.r_name for draws in draw_log.draws}
        return (
            f"The port draws in another way: R's {', '.join(sorted(samplers))} could not "
            f"supply all that it asks of {', '.join(sorted(lacking))}."
        )
    return "No pairing of the draws that was tried gives equal values."


def difference(finding: Difference, sample: Sample, runs: Sequence[Trial]) -> str:
    subject, (python, r) = name_of(finding.feature), sample.values(finding.feature)
    p = f"p = {finding.p:.0e}" if finding.p >= 1e-30 else "p < 1e-30"
    kind = "paired rank test" if finding.paired else "rank test"
    test = f"{kind}, {p} allowing for {sample.tests:,} tests"
    start = f"Over {len(sample):,} calls,"
    what, output = finding.feature
    if _is_text(runs, output) and not what.startswith(("share", "count", "length")):
        return f"{start} the labels in {quoted(output)} follow different laws ({test})."
    if finding.aspect == SUPPORT:
        return f"{start} the two take different sets of values for {subject} ({test})."
    if finding.aspect in EVENTS:
        return f"{start} {subject} is {finding.aspect} more often in one language ({test})."
    if finding.aspect not in (LEVEL, SPREAD):
        return f"{start} {subject} depends on {finding.aspect} differently ({test})."
    if abs(np.isnan(python).mean() - np.isnan(r).mean()) > 0.1:
        counts = f"{np.isnan(python).sum()} calls in Python and {np.isnan(r).sum()} in R"
        return f"{start} {subject} is missing in {counts} ({test})."
    sides = [x[np.isfinite(x)] if np.isfinite(x).any() else np.full(1, np.nan) for x in (python, r)]
    if finding.aspect == SPREAD:
        shown = show_pair(*(float(x.std()) for x in sides))
        return f"{start} {subject} varies differently ({test}). For its sd, {shown}."
    shown = show_pair(*(float(x.mean()) for x in sides))
    return f"{start} {subject} differs ({test}). On average, {shown}."


def sensitivity(sample: Sample, alpha: float, runs: Sequence[Trial]) -> str:
    text = f"Rank tests on {len(sample):,} calls of each function found no difference."
    if all(run.agrees for run in runs):
        return f"{text} The values were equal in every call that was compared."
    unequal = sum(run.unequal(name) for run in runs for name in run.outputs)
    total = sum(run.size for run in runs)
    if runs[0].usage.found and unequal < total / 10:
        text += f" On R's draws, only {unequal:,} of {total:,} values were unequal."
    shifts = (
        shift for name in unequal_outputs(runs) for shift in _shifts(sample, alpha, runs, name)
    )
    if found := list(itertools.islice(shifts, 3)):
        text += f" They would likely have found a shift of {', or '.join(found)}."
    return text


def _shifts(sample: Sample, alpha: float, runs: Sequence[Trial], name: str) -> list[str]:
    """Shifts that would show in one output: in its mean or, if that cannot vary, in an element."""

    def described(kinds: str) -> Iterator[str]:
        for feature in sample.features():
            if feature.output == name and re.fullmatch(kinds, feature.what):
                shift = sample.detectable(feature, alpha)
                if 0 < shift < math.inf:
                    yield f"{shift:.2g} in {name_of(feature)}"

    if _is_text(runs, name):
        return list(described("share.*"))
    whole = next(described("value|mean"), "")
    return [shift] if (shift := whole or next(described("element.*"), "")) else []


def _is_text(runs: Sequence[Trial], name: str) -> bool:
    return any(run.outputs[name].has_text for run in runs if name in run.outputs)
