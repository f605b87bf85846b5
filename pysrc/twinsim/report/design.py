"""A study's design and methods, as the page lists them. `config` is the study's part, as JSON."""

import json
from collections.abc import Mapping
from typing import Any

from twinsim.figures.view import View
from twinsim.figures.words import LANGUAGES, listed, shortened, spelled
from twinsim.measures import NULL_HOLDS, PAIRED, RESAMPLES
from twinsim.report.findings.caveats import NOT_REDRAWN

_MOST_VALUES = 12  # Of a longer list, only the ends are shown.


def grid(view: View) -> dict[str, str]:
    """Return each grid column's values. They come from the results, which say what was run."""
    texts = {}
    for name in view.about.grid:
        distinct = view.grid.scenarios[name].drop_duplicates().tolist()
        values = [view.labels.value(value) for value in distinct]
        if len(values) > _MOST_VALUES:
            values = [*values[:4], "…", values[-2], f"{values[-1]} ({len(values):,} values)"]
        texts[name] = ", ".join(values)
    if solve := view.about.solve:
        tried = [spelled(value) for value in view.grid.levels(solve["name"])]
        texts[solve["name"]] = f"solved for: {len(tried):,} values from {tried[0]} to {tried[-1]}"
    return texts


def terms(view: View, config: Mapping[str, Any]) -> dict[str, str]:
    """Return the rest of the design, as headings and their text."""
    return (
        _of_scenarios(view, config)
        | _of_replicates(view, config)
        | _of_measures(view, config)
        | _of_tests(view)
    )


def methods(view: View, config: Mapping[str, Any]) -> list[dict[str, str]]:
    """Return each method's "name", "languages", "doc" and "remarks"."""
    has_both_languages = view.all_rows["language"].nunique() > 1
    entries = []
    for name, rows in view.all_rows.groupby("method", sort=False):
        about = view.about.methods.get(name, {})
        options = (config.get("methods") or {}).get(name) or {}
        languages = about.get("languages") or rows["language"].unique()
        shown_languages = ", ".join(LANGUAGES[each] for each in languages if each)
        remarks = []
        if options.get("vary"):
            remarks.append(f"Run at {view.labels.choices(options['vary'], 'and')}.")
        if options.get("only"):
            remarks.append(f"Only where {view.labels.choices(options['only'], 'or')}.")
        if about.get("unchecked"):
            remarks.append(f"Not checked: {about['unchecked']}")
        entries.append(
            {
                "name": name,
                "languages": shown_languages if has_both_languages else "",
                "doc": about.get("doc") or "",
                "remarks": " ".join(remarks),
            }
        )
    return entries


def _of_scenarios(view: View, config: Mapping[str, Any]) -> dict[str, str]:
    texts = {"Scenarios": f"{len(view.grid.scenarios):,}"}
    if rules := config.get("exclude"):
        texts["Left out"] = shortened("; ".join(view.labels.choices(rule, "or") for rule in rules))
    if params := config.get("params"):
        constants = {name: _constant(value) for name, value in params.items()}
        texts["Constants"] = view.labels.settings(constants, "; ")
    return texts


def _constant(value: Any) -> str:
    if isinstance(value, list | dict):
        return shortened(json.dumps(value, ensure_ascii=False))
    return spelled(value)


def _of_replicates(view: View, config: Mapping[str, Any]) -> dict[str, str]:
    texts = {"Replicates": _replicate_counts(view)}
    if precision := config.get("target_mcse"):
        texts["Run until"] = f"the Monte Carlo SE is at most: {view.labels.settings(precision)}"
    if view.about.complete_only:
        texts["Replicates used"] = "only those on which every method gave a value"
    if view.about.simdesign:
        texts["Failed replicates"] = NOT_REDRAWN
    return texts


def _replicate_counts(view: View) -> str:
    """Return text such as "10,000 in Python and 1,000 in R, for each scenario"."""
    parts = []
    for language, reps in view.all_rows.groupby("language")["reps"]:
        fewest, most = int(reps.min()), int(reps.max())
        count = f"{fewest:,}" if fewest == most else f"{fewest:,} to {most:,}"
        parts.append(f"{count} in {LANGUAGES[language]}" if language else count)
    return f"{listed(parts)}, for each scenario" if parts else "none"


def _of_measures(view: View, config: Mapping[str, Any]) -> dict[str, str]:
    about = view.about
    texts = {}
    if about.further:
        which = "all measures" if about.simdesign else listed(map(view.title, about.further))
        resamples = config.get("resamples") or RESAMPLES
        texts["Bootstrap errors"] = shortened(f"from {resamples:,} resamples, for {which}")
    if aims := [_aim(view, name) for name in about.nominal | about.better]:
        texts["Aims"] = shortened("; ".join(aims))
    if any(view.targets):
        texts["Targets"] = shortened(", ".join(view.targets))
    for name, derived in (config.get("derived") or {}).items():
        factor = view.labels.value(derived["times"])
        texts[view.title(name)] = f"{view.title(derived['measure'])} × {factor}"
    if not view.rows_of(*PAIRED, *view.differences.values()).empty:
        texts["Reference method"] = view.labels(about.reference)
    return texts


def _aim(view: View, measure: str) -> str:
    """Return what the config's `nominal` and `better` say of a measure."""
    title, nominal = view.title(measure), view.about.nominal.get(measure)
    if nominal is None:
        return f"{title} is better if {view.about.better[measure]}"
    bound = {1: "at least ", -1: "at most ", 0: ""}[view.better_side(measure)]
    return f"{title} should be {bound}{spelled(nominal)}"


def _of_tests(view: View) -> dict[str, str]:
    texts = {}
    if ("coverage" in view.measures or view.has_tests) and not view.about.simdesign:
        texts["Level"] = f"α = {view.about.alpha:g}"
    if view.has_tests and view.rows_of("rejection")["note"].str.contains(NULL_HOLDS).any():
        texts["The null holds at"] = shortened(view.null_in_words)
    if view.has_tests and view.tested_value:
        texts["Value tested"] = f"{view.tested_value}, where a method gives no p value or decision"
    return texts
