"""Simulated measures against their exact values."""

import math
from functools import partial
from itertools import groupby
from typing import Any

from twinsim.compare.verdict import Finding, Verdict
from twinsim.crosscheck.assessment import Assessment, assess
from twinsim.crosscheck.caching import CachedTask, TaskCache
from twinsim.crosscheck.longer_runs import longer_runs
from twinsim.crosscheck.rows import of_target, point_of, row
from twinsim.engine import Design
from twinsim.measures import MEASURES
from twinsim.notes import NO_THEORY
from twinsim.results.messages import replay_command
from twinsim.results.rows import IS_EXACT_GIVEN, LABEL, MEASURED, RECORD, Row
from twinsim.study.binding import Twins
from twinsim.study.measures import further_measures


def theory(twins: Twins, cache: TaskCache, summary: list[Row], alpha: float) -> list[Row]:
    """Return a row per scenario, method and language, over the measures that `exact` gives."""
    tested = [each for each in summary if each[IS_EXACT_GIVEN]]
    level = alpha / max(len(tested), 1)
    rows = []
    faulty: set[str] = set()  # Once a longer run has confirmed a method's fault, it needs no more.
    for _, group in groupby(tested, partial(_which_run, list(twins.config.columns))):
        measures = list(group)
        label = measures[0][LABEL]
        assessments = [assess(each, each[MEASURED], level) for each in measures]
        if label not in faulty:
            assessments = _confirmed(twins, cache, measures, assessments, level)
        rows.append(_row(twins, measures, assessments))
        if rows[-1]["verdict"] == "differs":
            faulty.add(label)
    with_theory = {each["method"] for each in tested}
    unchecked = Finding("not checked", "theory", NO_THEORY)
    rows += [row({}, name, unchecked) for name in twins.method_names if name not in with_theory]
    return rows


def _which_run(grid: list[str], measure: Row) -> list[Any]:
    """Return the language, method and scenario of a summary's row."""
    return [measure[column] for column in ("language", LABEL, *grid)]


def _confirmed(
    twins: Twins, cache: TaskCache, measures: list[Row], assessments: list[Assessment], level: float
) -> list[Assessment]:
    """Withdraw each `differs` that more replicates do not bear out.

    No sample shows that it has missed a rare, extreme value: one in 1,000 is absent from 37% of
    runs of 1,000. Only running on tells that from a fault. A proportion's test needs no such help.
    """
    differing = _differing(assessments)
    if not differing or any(measures[i][MEASURED].proportion for i in differing):
        return assessments
    name = "longer", *map(repr, _which_run(list(twins.config.columns), measures[0]))
    key = measures[0][RECORD], [(each[MEASURED], each["exact"]) for each in measures], level
    task = CachedTask(name, key, partial(_reassess_on_longer_runs, measures, assessments, level))
    return cache.results([task])[name]


def _differing(assessments: list[Assessment]) -> list[int]:
    return [i for i, assessment in enumerate(assessments) if assessment.verdict == "differs"]


def _reassess_on_longer_runs(
    measures: list[Row], assessments: list[Assessment], level: float, twins: Twins
) -> list[Assessment]:
    first = measures[0]
    assessments = list(assessments)
    are_standard = all(measures[i]["measure"] in MEASURES for i in _differing(assessments))
    further = [] if are_standard else further_measures(twins)
    design = _design_of(twins, first)
    for found in longer_runs(design, point_of(first, twins), first[LABEL], first["reps"], further):
        for i in _differing(assessments):
            longer = found.get(measures[i]["target"], {}).get(measures[i]["measure"])
            if longer and assess(measures[i], longer, level).verdict != "differs":
                note = (
                    f"it {assessments[i].note}; a run of {longer.n:,} replicates does not bear "
                    "that out, as happens with rare, extreme values. Raise `reps`"
                )
                assessments[i] = Assessment("inconclusive", note)
        if not _differing(assessments):
            break
    return assessments


def _design_of(twins: Twins, measure: Row) -> Design:
    """Return the design of the run that a summary's row comes from."""
    # Beside Python's methods, one that exists only in R takes part in Python's run.
    if twins.has_python and not twins.in_python(measure["method"]):
        return twins.design("python")
    return twins.design(measure["language"])


def _row(twins: Twins, measures: list[Row], assessments: list[Assessment]) -> Row:
    """Return one row for all the measures of a method in a scenario."""
    first = measures[0]
    names = [of_target(each["measure"], each["target"]) for each in measures]
    verdict, note = _overall(list(zip(names, assessments, strict=True)))
    if verdict == "differs":
        note += f" See: {_replay_command(twins, first)}"
    gaps = [abs(each["value"] / each["exact"] - 1) for each in measures if each["exact"]]
    finding = Finding(
        verdict,
        "theory",
        note,
        compared=max(each[MEASURED].n for each in measures),
        max_rel_diff=max(filter(math.isfinite, gaps), default=math.nan),
    )
    return row(point_of(first, twins), f"{first[LABEL]} ({first['language']})", finding)


def _overall(assessments: list[tuple[str, Assessment]]) -> tuple[Verdict, str]:
    """Return the worst verdict, so that what could not be tested is not hidden by what could."""

    def having(verdict: Verdict) -> list[tuple[str, Assessment]]:
        return [(name, found) for name, found in assessments if found.verdict == verdict]

    if differing := having("differs"):
        differing.sort(key=lambda named: -named[1].z)
        return "differs", " ".join(f"{name} {found.note}." for name, found in differing)
    untested = having("inconclusive")
    sentences = [f"{name}: {found.note}." for name, found in untested]
    if passed := having("consistent"):
        gaps = ", ".join(f"{found.detectable:.2g} in {name}" for name, found in passed)
        sentences.append(f"No difference found; would have found {gaps}.")
    return "inconclusive" if untested else "consistent", " ".join(sentences)


def _replay_command(twins: Twins, measure: Row) -> str:
    tuning = {name: measure[name] for name in twins.config.tuning if name in measure}
    is_of_second_run = measure["language"] == "r" and twins.in_python(measure["method"])
    at = point_of(measure, twins) | tuning
    language = "r" if is_of_second_run else ""
    return replay_command(twins.source.name, at, measure["method"], 0, language)
