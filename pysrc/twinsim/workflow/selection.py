"""Finding the study, the scenario and the methods that the words of `twinsim replay` name."""

import json
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from twinsim.bundled import ROOT
from twinsim.cache.store import Store
from twinsim.config import Point, StudyConfig, Value, describe, matches, read_config
from twinsim.config.solving import Solve
from twinsim.engine import Scenario, Variant
from twinsim.errors import InputError, nearest
from twinsim.study.binding import Twins
from twinsim.study.source import Source
from twinsim.workflow.snakemake.build import Build, run_file


def find_study(name: str, config: Path | None, here: Path | None) -> Source:
    """Find a study in the first of these that applies.

    They are `config`, this folder's latest run, its config `here`, and the bundled config.
    """
    if not config and run_file().is_file():
        build = Build.read(run_file().read_text(encoding="utf-8"))
        source = build.source(name) if name in build.config.studies else None
        if source and all(map(os.path.isfile, source.config.files)):
            return replace(source, store=source.store.read_only())
    settings = read_config([config or here or ROOT / "config" / "config.yaml"])
    if name not in settings.studies:
        raise InputError(f"There is no study `{name}`. {nearest(name, settings.studies)}")
    store = Store(Path("results", ".work", name, "store").absolute(), writable=False)
    return Source.of(settings, name, store, os.getcwd())


def find_scenario(
    twins: Twins, at: list[str], method: str | None, language: str | None
) -> tuple[Scenario, list[Variant]]:
    """Return the one scenario that the `--at` settings name, and the variants to run in it."""
    languages = twins.languages
    if not languages or (language and language not in languages):
        raise InputError(f"The study has no run in `{language}`. {nearest('', languages)}")
    design = twins.design(language or languages[0])
    solved_for = {}
    if solve := twins.config.solve:
        solved_for[solve.name] = _value_solved_for(solve, at)
        at = [setting for setting in at if not setting.startswith(f"{solve.name}=")]
    chosen = _parse_settings(at, twins.config.column_values())
    scenario = Scenario(design, _only_point(design.config, chosen, solved_for))
    variants = [
        variant
        for variant in scenario.variants
        if method in (None, variant.method)
        and all(chosen.get(name, value) == value for name, value in variant.tuning.items())
    ]
    if not variants:
        known = dict.fromkeys(variant.method for variant in scenario.variants)
        raise InputError(f"{scenario} has no method `{method}`. {nearest(str(method), known)}")
    return scenario, variants


def _value_solved_for(solve: Solve, at: list[str]) -> Value:
    """Read the value that is solved for, which may be any in its range."""
    low, high = solve.ends
    prefix = f"{solve.name}="
    given = [setting.removeprefix(prefix) for setting in at if setting.startswith(prefix)]
    if not given:
        raise InputError(f"Say which scenario, as in --at {prefix}{low}.")
    with suppress(ValueError):
        value = float(given[-1])
        if low <= value <= high and (value.is_integer() or not solve.is_whole):
            return int(value) if solve.is_whole else value
    kind = "whole number" if solve.is_whole else "number"
    raise InputError(f"--at {prefix}{given[-1]}: give a {kind} from {low} to {high}.")


def _parse_settings(at: list[str], known: dict[str, list[Value]]) -> Point:
    chosen = {}
    for setting in at:
        name, _, text = setting.partition("=")
        if name not in known:
            mend = nearest(name, known)
            raise InputError(f"--at {setting}: `{name}` is not in the grid. {mend}")
        spelt_alike = [value for value in known[name] if str(value) == text]
        found = spelt_alike or [value for value in known[name] if _equals_json(value, text)]
        if not found:
            values = ", ".join(map(str, known[name][:20]))
            raise InputError(f"--at {setting}: write NAME=VALUE, with one of {values}.")
        chosen[name] = found[0]
    return chosen


def _equals_json(value: Value, text: str) -> bool:
    try:
        return value == json.loads(text.lower())
    except ValueError:
        return False


def _only_point(config: StudyConfig, chosen: Point, solved_for: Point) -> Point:
    """Return the scenario with the chosen values. Refuse if there is none, or more than one."""
    wanted = {name: [value] for name, value in chosen.items() if name in config.columns}
    points = [point | solved_for for point in config.scenarios if matches(point, wanted)]
    if not points:
        raise InputError(f"The config excludes the scenario {describe(chosen)}.")
    for name, value in points[0].items():
        if any(point[name] != value for point in points):
            raise InputError(f"Say which scenario, as in --at {name}={value}.")
    return points[0]
