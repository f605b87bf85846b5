"""A study's tables, collected from its finished scenarios."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from twinsim.config import StudyConfig
from twinsim.config.labels import check_against_results
from twinsim.engine import FAILED_SOMEWHERE, SOMEWHERE, WHOLE_BLOCK, Finished, Scenario
from twinsim.errors import CodeError, InputError, TwinsimError
from twinsim.files import read_text
from twinsim.results.bounds import LOWER_BOUND
from twinsim.results.measuring import Case, Further
from twinsim.results.schema import About, from_config
from twinsim.results.simdesign import SimDesignSummary
from twinsim.results.summary import LABEL, Row, ScenarioSummary, check_measure_names
from twinsim.study.binding import Twins
from twinsim.study.measures import further_measures
from twinsim.study.simdesign import Captured

if TYPE_CHECKING:
    from twinsim.results.replicates import Block, ReplicateTable

# What the summary says of its counts, if a message of the method has one of these marks.
_NOTES_ON_COUNTS = {
    FAILED_SOMEWHERE: LOWER_BOUND["failed"],
    WHOLE_BLOCK: "`failed` includes whole blocks",
    SOMEWHERE: LOWER_BOUND["warned"],
}


@dataclass
class Summarized:
    about: About
    summary: list[Row] = field(default_factory=list)
    messages: list[Row] = field(default_factory=list)
    scenarios: list[Row] = field(default_factory=list)
    solved: list[Row] = field(default_factory=list)
    outputs: dict[str, None] = field(default_factory=dict)  # the keys of kept replicates, in order


def collect(
    twins: Twins, scenarios: Iterable[list[Finished]], solved: list[Row], is_stored: bool = True
) -> Summarized:
    """Make the tables. A slip that only the finished run shows must not lose the replicates.

    So it is an error if they are stored, and otherwise a warning, with a gap in the summary.
    """
    slips: list[TwinsimError] = []
    done, exact_names = Summarized(_about(twins), solved=solved), set[str]()
    failures: dict[Case, TwinsimError] = {}
    further = Further(further_measures(twins), failures=failures)
    for languages in scenarios:
        values = languages[0].scenario.values
        done.scenarios.append({name: v for name, v in values.items() if _is_plain(v)})
        for finished in languages:
            summary = summary_of(finished, further)
            try:
                rows = list(summary.rows())
            except (CodeError, InputError) as slip:
                slips.append(slip)
                rows = _rows_without_exact(finished, further)
            done.summary += _with_notes_on_counts(rows, finished)
            done.messages += summary.messages()
            exact_names |= summary.exact_names
            for variant in finished.scenario.variants if summary.kept else ():
                targets = summary.kept[variant.label].targets.values()
                if new := sorted(set[str]().union(*targets) - done.outputs.keys()):
                    done.outputs |= dict.fromkeys(summary.in_order(variant, new))
    slips += failures.values()
    if twins.languages:
        with _noting(slips):
            further.check_all_given()
        with _noting(slips):
            measures = {row["measure"] for row in done.summary}
            check_measure_names(twins.design(twins.languages[0]), measures, exact_names)
    with _noting(slips):
        check_against_results(done.about.name, twins.config, twins.method_names, done.summary)
    if slips:
        _tell_of(slips, is_stored)
    names = (name for row in done.scenarios for name in row if name not in done.about.grid)
    done.about.values = list(dict.fromkeys(names))
    given = dict.fromkeys(row["measure"] for row in done.summary)
    done.about.further = [name for name in given if done.about.simdesign or name in further.names]
    return done


def _with_notes_on_counts(rows: list[Row], finished: Finished) -> list[Row]:
    notes = {}
    for label, total in finished.totals.methods.items():
        said = "".join(message for _, message in total.messages)
        notes[label] = [note for mark, note in _NOTES_ON_COUNTS.items() if mark in said]
    for row in rows:
        if own := notes.get(row.get(LABEL, "")):
            row["note"] = "; ".join(filter(None, (row["note"], *own)))
    return rows


def _tell_of(slips: list[TwinsimError], is_stored: bool) -> None:
    first = slips[0]
    if is_stored:
        stored = "The replicates are stored, so mending this does not compute them again."
        raise type(first)(f"{first}\n{stored}") from None
    more = f", as did {len(slips) - 1:,} more" * (len(slips) > 1)
    late = f"This slip showed only after the run{more}. The results lack only what that concerns."
    # No filter of the script's may hide the gap, or turn this into an error that loses the run.
    with warnings.catch_warnings(action="always"):
        warnings.warn(f"{first}\n{late}", stacklevel=2)


@contextmanager
def _noting(slips: list[TwinsimError]) -> Iterator[None]:
    try:
        yield
    except (CodeError, InputError) as slip:
        slips.append(slip)


def _rows_without_exact(finished: Finished, further: Further) -> list[Row]:
    """Return what can be had of a scenario whose summary has failed."""
    design, point = finished.scenario.design, finished.scenario.point
    if "exact" not in design.roles:
        return []
    roles = {role: function for role, function in design.roles.items() if role != "exact"}
    labels = tuple(variant.label for variant in finished.scenario.variants)
    scenario = Scenario(replace(design, roles=roles), point, labels)
    with suppress(CodeError, InputError):
        return list(summary_of(replace(finished, scenario=scenario), further).rows())
    return []


def summary_of(finished: Finished, further: Further | None = None) -> ScenarioSummary:
    function = finished.scenario.design.variants[0].function
    if isinstance(function, Captured):
        return SimDesignSummary(finished, function.script)
    return ScenarioSummary(finished, further)


def kept_replicates(
    config: StudyConfig, summarized: Summarized, scenarios: Iterable[list[Finished]]
) -> tuple["ReplicateTable", Iterator["Block"]]:
    from twinsim.results.replicates import ReplicateTable

    def blocks() -> Iterator["Block"]:
        for summary in (summary_of(each) for languages in scenarios for each in languages):
            for variant in summary.scenario.variants if summary.kept else ():
                for target in summary.targets(variant):
                    yield summary.who(variant) | {"target": target}, summary.kept[variant.label]

    return ReplicateTable(config.column_values(), summarized.outputs), blocks()


def _about(twins: Twins) -> About:
    study, methods = twins.code.study, {}
    for name in twins.method_names:
        functions = [f for f in (twins.in_python(name), twins.in_r(name)) if f]
        methods[name] = {
            "languages": [function.language for function in functions],
            "doc": functions[0].doc,
            "unchecked": twins.options(name).unchecked,
        }
    return About(
        name=twins.source.name,
        title=study.title or twins.source.name,
        aim=study.aim
        if twins.source.study or twins.config.python
        else _leading_comment(twins.config),
        methods=methods,
        reference=twins.reference,
        **from_config(twins.config),
    )


def _is_plain(value: Any) -> bool:
    """Small enough, and of a common enough type, to keep for every scenario."""
    if isinstance(value, np.ndarray):
        return value.size <= 1000 and value.dtype != object
    if isinstance(value, list | dict):
        parts = value.values() if isinstance(value, dict) else value
        return len(value) <= 1000 and all(map(_is_plain, parts))
    return isinstance(value, int | float | str | np.generic)


def _leading_comment(config: StudyConfig) -> str:
    """An R file's docstring."""
    lines = takewhile(lambda line: line[:1] == "#", read_text(Path(str(config.r))).splitlines())
    return "\n".join(line.lstrip("#'").removeprefix(" ") for line in lines if line[:2] != "#!")
