"""The rows of a study's summary and messages: measures beside their exact values."""

import math
import shlex
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from twinsim.config import Point, matches
from twinsim.engine import Design, Finished, Outputs, Scenario, Variant, rescalings
from twinsim.engine.functions import Function, names_in
from twinsim.errors import InputError, nearest
from twinsim.measures import (
    DECISIONS,
    LEFT_OUT,
    MEASURES,
    NULL_HOLDS,
    PAIRED,
    complete_exact,
    defined,
    noted,
)
from twinsim.measures.tallies import OWN, Tally
from twinsim.names import output_meant
from twinsim.results.measuring import Further, Measuring, values_for
from twinsim.results.rows import count_cells, measure_cells, shown

# A row has the table's columns, and under keys that no column can have, what the cross-check needs.
Row = dict[Any, Any]
# By kind and message: how often it occurred, and in which replicate first.
Problems = dict[tuple[str, str], tuple[int, int | None]]
ESTIMATE = ("estimate",)  # the Measure behind a summary row
GIVEN = ("given",)  # whether `exact` gave the value itself; the rest follow from those
LABEL = ("label",)  # of the method with its tuning
RECORD = ("record",)  # a name for the stored results behind the row
TRUTH = ("truth",)  # the largest size of the true value, or 0 if that is unknown
INFINITE_VARIANCE = "its variance is infinite, so it has no standard error"
_RAN_OUT = "`reps` ran out before `target_mcse` was reached"
_TOO_FEW_COMPLETE = "the rest do not reach `target_mcse`"
# An infinite variance of the one is an infinite variance of the others.
_SAME_TAIL = (
    ("mean", "bias", "relative_bias"),
    ("mse", "rmse", "variance", "empirical_se", "precision_gain"),
)
# A vector target keeps only its scores, which stand for these outputs.
_SCORED = {"width": "interval", "rejection": "p_value"} | {v: k for k, v in DECISIONS.items()}
_MEASURE_MEANT = dict.fromkeys(("size", "power", "reject"), "rejection") | {"covered": "coverage"}
_MEANINGS = {"reject": "the test's decision", "covered": "whether the truth is covered"}


def replay_command(study: str, at: Point, method: str, replicate: int, language: str = "") -> str:
    words = ["twinsim", "replay", study, "--replicate", str(replicate), "--method", method]
    for name, value in at.items():
        words += ["--at", f"{name}={value}"]
    return shlex.join(words + ["--language", "r"] * (language == "r"))


def replay_of(scenario: Scenario, variant: Variant, replicate: int) -> str:
    design, at = scenario.design, scenario.point | variant.tuning
    return replay_command(design.name, at, variant.method, replicate, design.language)


def given_exact(
    scenario: Scenario, exact: Function, variant: Variant, target: str
) -> dict[str, Any]:
    """What `exact` says of one method and target."""
    given = scenario.call_once("exact", values_for(exact, scenario, variant, target), exact)
    if names := getattr(given, "names", ()):
        given = dict(zip(names, given, strict=True))
    if given is None or (isinstance(given, list | float) and not np.isfinite(given).any()):
        return {}
    if not isinstance(given, Mapping):
        raise InputError(f"{exact.place} must return a dict of measures and values, or None.")
    if any(isinstance(part, Mapping) for part in given.values()):  # keyed by target
        given = given.get(target) or {}
    try:
        return {
            name: np.atleast_1d(value).tolist()
            if name == "infinite_variance"
            else float(np.asarray(value).item())
            for name, value in given.items()
            if value is not None and not (isinstance(value, float) and math.isnan(value))
        }
    except (TypeError, ValueError):
        raise InputError(f"{exact.place} must give one number per measure, not {given}.") from None


class ScenarioSummary:
    def __init__(self, finished: Finished, further: Further | None = None) -> None:
        self.further = further or Further()
        self.scenario, self.design = finished.scenario, finished.scenario.design
        self.totals, self.kept, self._ids = finished.totals, finished.kept, finished.ids
        self._exact: dict[tuple[str, str], tuple[dict[str, float], set[str]]] = {}
        self._given: dict[tuple[str, str], set[str]] = {}
        self.exact_names: set[str] = set()

    def targets(self, variant: Variant) -> list[str]:
        found = self.totals.methods[variant.label].tallies
        return self.in_order(variant, found) or list(self.scenario.truths) or [""]

    def in_order(self, variant: Variant, names: Iterable[str]) -> list[str]:
        """Targets or outputs as the study's file orders them. Any other names come last."""
        if len(names := list(names)) < 2:
            return names
        written = dict.fromkeys(names_in(self.totals.methods[variant.label].layout))
        places = {name: place for place, name in enumerate(written)}
        return sorted(names, key=lambda name: places.get(name, len(places)))

    def _null_holds(self, variant: Variant, target: str) -> bool:
        config = self.design.config
        if config.null_when:
            return any(matches(self.scenario.point, rule) for rule in config.null_when)
        truth = self.scenario.truths.get(target, np.nan)
        seen = self.totals.methods[variant.label].tallies[target].get("truth")
        if seen and seen.n:
            truth = np.append(seen.low, seen.high)
        # Up to rounding, as when the truth is 0.3 - 0.1 - 0.2.
        null = config.tested_value
        return bool(np.all(np.abs(truth - null) <= 1e-15 * max(1, abs(null))))

    def who(self, variant: Variant) -> Row:
        who = {"language": variant.function.language, "method": variant.method}
        return self.scenario.point | variant.tuning | who

    def rows(self) -> Iterator[Row]:
        measuring = Measuring(self.scenario, self.totals, self.kept, self.further)
        for variant in self.scenario.variants:
            total = self.totals.methods[variant.label]
            values = self.scenario.values | variant.tuning
            for target in self.targets(variant):
                found = measuring.of(variant, target)
                exact, infinite = self._exact_with_derived(variant, target, values)
                undefined = self.totals.undefined(variant.label, target)
                problems = total.count("failed"), total.count("warned")
                counts = count_cells(self.totals.reps, undefined, *problems)
                found = shown(found, "undefined" in exact)
                shared = self.who(variant) | counts | {"target": target, LABEL: variant.label}
                shared[RECORD] = self._ids[variant.label], self._ids.get(self.design.reference)
                truth = total.tallies.get(target, {}).get("truth")
                shared[TRUTH] = float(max(-truth.low[0], truth.high[0])) if truth else 0.0
                if "rejection" in found and self._null_holds(variant, target):
                    found["rejection"] = noted(found["rejection"], NULL_HOLDS)
                own = [name for name in found if (target, name) in total.given]
                own = [name for name in own if name not in MEASURES]
                ordered = dict(zip(own, self.in_order(variant, own), strict=True))
                for name in (ordered.get(name, name) for name in found):
                    measure = found[name]
                    if name in infinite:
                        measure = measure._replace(mcse=math.nan, note=INFINITE_VARIANCE)
                    if measure.mcse > self.design.target_mcse.get(name, math.inf):
                        fewer = LEFT_OUT in measure.note
                        measure = noted(measure, _TOO_FEW_COMPLETE if fewer else _RAN_OUT)
                    given = name in self._given[variant.label, target]
                    cells = measure_cells(name, measure, exact.get(name, math.nan))
                    yield shared | cells | {ESTIMATE: measure, GIVEN: given}

    def _exact_of(self, variant: Variant, target: str) -> tuple[dict[str, float], set[str]]:
        """Exact values, and the measures whose variance is declared infinite."""
        if (variant.label, target) not in self._exact:
            exact = self.design.roles.get("exact")
            given = given_exact(self.scenario, exact, variant, target) if exact else {}
            infinite = set(given.pop("infinite_variance", ()))
            self._given[variant.label, target] = set(given)
            self.exact_names |= infinite | set(given)
            for level, family in enumerate(_SAME_TAIL):
                if infinite & set(family):
                    infinite.update(*_SAME_TAIL[level:])
            truth = self.scenario.truths.get(target)
            constant = float(truth) if truth is not None and truth.ndim == 0 else None
            varies = "error" in self.totals.methods[variant.label].tallies.get(target, {})
            self._exact[variant.label, target] = complete_exact(given, constant, varies), infinite
        return self._exact[variant.label, target]

    def _exact_with_derived(
        self, variant: Variant, target: str, values: Mapping[str, Any]
    ) -> tuple[dict[str, float], set[str]]:
        exact, infinite = self._exact_of(variant, target)
        exact, infinite = dict(exact), set(infinite)
        for reference in self.scenario.variants:
            if reference.label == self.design.reference and reference is not variant:
                theirs, their_infinite = self._exact_of(reference, target)
                pair = (variant.label, reference.label)
                # Paired measures use only shared replicates, which changes what they estimate.
                whole = not any(
                    self.totals.undefined(label, target)
                    or self.totals.methods[label].count("failed")
                    for label in pair
                )
                if whole and "mse" in exact and "mse" in theirs:
                    exact.setdefault("mse_difference", exact["mse"] - theirs["mse"])
                if "mse" in infinite | their_infinite:
                    infinite |= set(PAIRED)
        for name, base, factor in rescalings(self.design.config, values):
            if base in exact:
                exact.setdefault(name, exact[base] * factor)
            if base in infinite:
                infinite.add(name)
        return exact, infinite

    def messages(self) -> Iterator[Row]:
        for variant in self.scenario.variants:
            found: Problems = dict(self.totals.methods[variant.label].messages)
            for target in self.targets(variant):
                found |= self._lacking(variant, target)
            for (kind, message), (count, first) in found.items():
                problem = {"problem": kind, "message": message, "occurrences": count}
                replay = "" if first is None else replay_of(self.scenario, variant, first)
                yield self.who(variant) | problem | {"replicate": first, "replay": replay}

    def _lacking(self, variant: Variant, target: str) -> Problems:
        """Results and outputs that are missing, and numbers whose name just misses an output's."""
        total, outputs = self.totals.methods[variant.label], self.kept.get(variant.label)
        results = defined(total.tallies.get(target, {}))
        present = {_SCORED.get(key, key) for _, key in total.given}
        if any({"estimate", "squared_error"} & tally.keys() for tally in total.tallies.values()):
            present.add("estimate")
        found: Problems = {}
        if count := self.totals.undefined(variant.label, target):
            text = f"returned no value{f' for {target}' if target else ''}"
            found["undefined", text] = count, _first_undefined(outputs, target)
        for key in self.in_order(variant, sorted(k for t, k in total.given if t == target)):
            given = total.given[target, key]
            if given < results:
                text = f"returned a result but no {_SCORED.get(key, key)}"
                text += f" for {target}" * bool(target)
                found["missing", text] = results - given, _first_undefined(outputs, target, key)
            meant = output_meant(key)
            if meant in DECISIONS and not _is_overruled(meant, key, total.tallies[target]):
                continue
            if given and meant and meant not in present:
                mend = f"name it `{meant}`"
                if "." in key and variant.function.language == "r":
                    mend += ", and use unname() or list(), since c() pastes names together"
                what = _MEANINGS.get(meant, f"the {meant}")
                text = f"`{key}` counts as a number of your own. If it is {what}, {mend}."
                found["warned", text] = given, None
        return found


def _is_overruled(decision: str, key: str, tally: Tally) -> bool:
    """Whether a yes or no under the name `key` stands beside a test or interval of twinsim's."""
    own = tally.get(OWN + key)
    if own is None or not {own.low[0], own.high[0]} <= {0, 1}:
        return False
    if decision == "covered":
        return "coverage" in tally and "stated_width" not in tally
    return not tally.keys().isdisjoint({"wald_rejection", "interval_rejection"})


def _first_undefined(outputs: Outputs | None, target: str, key: str = "") -> int | None:
    """The first kept replicate with no result or, given `key`, with a result that lacks it."""
    if not outputs:
        return None
    lacking = outputs.undefined(target)
    if key:
        lacking = ~lacking & np.isnan(outputs.targets.get(target, {}).get(key, np.nan))
        lacking[list(outputs.problems.failed)] = False
    found = np.flatnonzero(lacking)
    return int(found[0]) if len(found) else None


def check_measure_names(design: Design, given: set[str], exact_names: set[str]) -> None:
    """A misspelt measure would otherwise go unchecked, or never stop a run, in silence."""
    known = sorted({*given, *MEASURES, *design.config.measures})
    for key, name in design.config.wanted_measures().items():
        if name not in given:
            meant = _MEASURE_MEANT.get(name, name)
            raise InputError(
                f"In the config of `{design.name}`, `{key}` needs the measure `{name}`, which no "
                f"method gives. {nearest(meant, sorted(given))}"
            )
    for name in sorted(exact_names - set(known)):
        raise InputError(
            f"{design.roles['exact'].place} gives `{name}`, which is no measure. "
            f"{nearest(name, known)}"
        )
