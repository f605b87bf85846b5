"""A study's design, as a list of terms and their values."""

import json
from collections.abc import Mapping
from typing import Any

from twinsim.figures.view import View
from twinsim.figures.words import LANGUAGES, label, listed
from twinsim.measures import NULL_HOLDS, PAIRED, RESAMPLES
from twinsim.report.findings.caveats import NOT_REDRAWN
from twinsim.report.messages import shortened

_VALUES = 12  # of a longer list, only the ends are shown


def grid(view: View) -> dict[str, str]:
    """Each grid column's values, read from the results, as they are what was run."""
    terms = {}
    for name in view.about.grid:
        values = list(map(view.labels.value, view.scenarios[name].drop_duplicates().tolist()))
        if len(values) > _VALUES:
            values = [*values[:4], "…", values[-2], f"{values[-1]} ({len(values):,} values)"]
        terms[name] = ", ".join(values)
    if solve := view.about.solve:
        tried = list(map(label, view.levels(solve["name"])))
        terms[solve["name"]] = f"solved for: {len(tried):,} values from {tried[0]} to {tried[-1]}"
    return terms


def terms(view: View, config: Mapping[str, Any]) -> dict[str, str]:
    found = {"Scenarios": f"{len(view.scenarios):,}"}
    if excluded := config.get("exclude"):
        found["Left out"] = shortened("; ".join(_choices(view, rule, "or") for rule in excluded))
    if params := config.get("params"):
        found["Constants"] = view.labels.settings(_texts(params), "; ")
    found["Replicates"] = replicates(view)
    if precision := config.get("target_mcse"):
        found["Run until"] = "the Monte Carlo SE is at most: " + view.labels.settings(precision)
    if view.about.complete_only:
        found["Replicates used"] = "only those on which every method gave a value"
    if view.about.simdesign:
        found["Failed replicates"] = NOT_REDRAWN
    if view.about.further:
        titles = listed(map(view.title, view.about.further))
        which = "all measures" if view.about.simdesign else titles
        found["Bootstrap errors"] = shortened(f"from {RESAMPLES} resamples, for {which}")
    if any(view.targets):
        found["Targets"] = shortened(", ".join(view.targets))
    for name, how in (config.get("derived") or {}).items():
        found[view.title(name)] = (
            f"{view.title(how['measure'])} × {view.labels.value(how['times'])}"
        )
    if not view.of(*PAIRED).empty:
        found["Reference method"] = view.labels(view.about.reference)
    if ("coverage" in view.measures or view.has_tests) and not view.about.simdesign:
        found["Level"] = f"α = {view.about.alpha:g}"
    if view.has_tests and view.of("rejection")["note"].str.contains(NULL_HOLDS).any():
        found["The null holds at"] = shortened(view.null)
    if view.has_tests and view.tested_value:
        found["Value tested"] = f"{view.tested_value}, where a method gives no p value or decision"
    return found


def replicates(view: View) -> str:
    """Such as "10,000 in Python and 1,000 in R, for each scenario"."""
    parts = []
    for language, reps in view.both.groupby("language")["reps"]:
        low, high = int(reps.min()), int(reps.max())
        count = f"{low:,}" if low == high else f"{low:,} to {high:,}"
        parts.append(f"{count} in {LANGUAGES[language]}" if language else count)
    return f"{listed(parts)}, for each scenario" if parts else "none"


def methods(view: View, config: Mapping[str, Any]) -> list[dict[str, str]]:
    found, both = [], view.both["language"].nunique() > 1
    for name, rows in view.both.groupby("method", sort=False):
        about = view.about.methods.get(name, {})
        options = (config.get("methods") or {}).get(name) or {}
        languages = about.get("languages") or rows["language"].unique()
        remarks = [
            f"{words} {_choices(view, options[key], link)}."
            for key, words, link in (("vary", "Run at", "and"), ("only", "Only where", "or"))
            if options.get(key)
        ]
        remarks += [f"Not checked: {about['unchecked']}"] if about.get("unchecked") else []
        found.append(
            {
                "name": name,
                "languages": ", ".join(LANGUAGES[each] for each in languages if each and both),
                "doc": about.get("doc") or "",
                "remarks": " ".join(remarks),
            }
        )
    return found


def _choices(view: View, values: Mapping[str, Any], link: str) -> str:
    """Such as "n = 5 or 10, errors = normal"."""
    lists = {name: each if isinstance(each, list) else [each] for name, each in values.items()}
    return ", ".join(
        f"{view.labels(name)} = {shortened(listed(map(view.labels.value, each), link))}"
        for name, each in lists.items()
    )


def _texts(values: Mapping[str, Any]) -> dict[str, str]:
    return {
        name: shortened(json.dumps(value, ensure_ascii=False))
        if isinstance(value, list | dict)
        else label(value)
        for name, value in values.items()
    }
