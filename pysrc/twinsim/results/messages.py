"""The messages that only a method's totals reveal, and the command that replays a replicate."""

import shlex

import numpy as np

from twinsim.config import Point
from twinsim.engine import Outputs, Scenario, Totals, Variant
from twinsim.measures import DECISIONS, Tally, defined
from twinsim.measures.tallies import OWN
from twinsim.names import output_meant
from twinsim.results.measuring import has_value
from twinsim.results.ordering import in_returned_order

# By kind of problem and message: how often it occurred, and in which replicate first.
Messages = dict[tuple[str, str], tuple[int, int | None]]

# A vector target keeps only its scores, which stand for these outputs.
_OUTPUT_BEHIND = {
    "width": "interval",
    "rejection": "p_value",
    **{score: output for output, score in DECISIONS.items()},
}
_MEANINGS = {"reject": "the test's decision", "covered": "whether the truth is covered"}


def replay_command(study: str, at: Point, method: str, replicate: int, language: str = "") -> str:
    words = ["twinsim", "replay", study, "--replicate", str(replicate), "--method", method]
    for name, value in at.items():
        words += ["--at", f"{name}={value}"]
    if language == "r":
        words += ["--language", "r"]
    return shlex.join(words)


def replay_of(scenario: Scenario, variant: Variant, replicate: int) -> str:
    design = scenario.design
    at = scenario.point | variant.tuning
    return replay_command(design.name, at, variant.method, replicate, design.language)


def messages_on_outputs(
    totals: Totals, kept: Outputs | None, variant: Variant, target: str
) -> Messages:
    """Report missing results and outputs, and numbers whose name just misses an output's."""
    total = totals.methods[variant.label]
    for_target = f" for {target}" if target else ""
    found: Messages = {}
    if undefined := totals.undefined(variant.label, target):
        first = _first(kept.undefined(target)) if kept else None
        found["undefined", f"returned no value{for_target}"] = undefined, first

    results = defined(total.tallies.get(target, {}))
    present = _outputs_present(totals, variant)
    outputs = sorted(output for its_target, output in total.given if its_target == target)
    for output in in_returned_order(outputs, totals, variant):
        count = total.given[target, output]
        if count < results:
            text = f"returned a result but no {_OUTPUT_BEHIND.get(output, output)}{for_target}"
            first = _first_without(kept, target, output) if kept else None
            found["missing", text] = results - count, first
        meant = output_meant(output)
        if meant in DECISIONS and not _is_overruled(meant, output, total.tallies[target]):
            continue
        if count and meant and meant not in present:
            found["warned", _advice_on_name(output, meant, variant)] = count, None
    return found


def _outputs_present(totals: Totals, variant: Variant) -> set[str]:
    """Return the outputs that a method gives for any target."""
    total = totals.methods[variant.label]
    present = {_OUTPUT_BEHIND.get(output, output) for _, output in total.given}
    if any("estimate" in tally or "squared_error" in tally for tally in total.tallies.values()):
        present.add("estimate")
    return present


def _advice_on_name(name: str, meant: str, variant: Variant) -> str:
    advice = f"name it `{meant}`"
    if "." in name and variant.function.language == "r":
        advice += ", and use unname() or list(), since c() pastes names together"
    meaning = _MEANINGS.get(meant, f"the {meant}")
    return f"`{name}` counts as a number of your own. If it is {meaning}, {advice}."


def _is_overruled(decision: str, name: str, tally: Tally) -> bool:
    """Tell whether a yes or no under `name` stands beside a test or interval of twinsim's."""
    own = tally.get(OWN + name)
    if own is None or not {own.low[0], own.high[0]} <= {0, 1}:
        return False
    if decision == "covered":
        return "coverage" in tally and "stated_width" not in tally
    return "wald_rejection" in tally or "interval_rejection" in tally


def _first_without(kept: Outputs, target: str, output: str) -> int | None:
    """Return the first kept replicate whose result lacks an output."""
    column = kept.targets.get(target, {}).get(output, np.nan)
    return _first(has_value(kept, target) & np.isnan(column))


def _first(marks: np.ndarray) -> int | None:
    return int(marks.argmax()) if marks.any() else None
