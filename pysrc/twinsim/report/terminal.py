"""The few lines that end a run."""

import re
from collections.abc import Mapping, Sequence

from twinsim.figures.labels import Labels
from twinsim.figures.rows import variants_with_note
from twinsim.figures.view import View
from twinsim.figures.words import abridged, counted, listed, one_line
from twinsim.measures.origins import WALD_TEST
from twinsim.names import printable
from twinsim.report import solutions
from twinsim.report.calls import call_counts, problems_in_words
from twinsim.report.messages import distinct_messages
from twinsim.report.plain_math import typed
from twinsim.report.verdicts import CHECKS, NOT_CHECKED, VerdictCounts, shown_subject
from twinsim.results.schema import Results

_MOST_LINES = 3  # of each kind, for a study
_MOST_NAMES = 6  # in a line
_LONGEST_MESSAGE = 200
# For each kind of message that is shown, what the method did, and what one such message is called.
_KINDS = {
    "failed": ("failed", "failure message"),
    "missing": ("fell short", "missing output"),
    "warned": ("warned", "warning"),
}


def closing_lines(
    studies: Sequence[Results], faults: Mapping[str, list[str]] | None = None
) -> list[str]:
    """Return each study's verdicts, then what was not checked, what failed and what differs.

    `faults` has, by the name of a study, the messages of its figures and findings that failed.
    """
    width = max((len(results.about.name) for results in studies), default=0) + 1
    lines = []
    for results in studies:
        name = results.about.name
        lines.append(f"{name + ':':{width}} {_verdicts(results)}")
        details = [typed(line) for line in _details(results)]
        for fault in (faults or {}).get(name, []):
            details.append(f"MISSING from the report: {_cut(fault)}")
        lines += [f"  {line}".rstrip() for line in details]
    # A message from a user's code must not be able to recolour or clear the terminal.
    return [re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", printable(line)) for line in lines]


def _verdicts(results: Results) -> str:
    rows = results.crosscheck
    clauses = []
    for check, title in CHECKS.items():
        counts = VerdictCounts.of(rows.loc[rows["check"] == check, "verdict"])
        verdict = "DIFFERS" if counts.verdict == "differs" else counts.verdict
        detail = f" ({counts.detail})" if counts.detail else ""
        clauses.append(f"{title.lower()} {verdict}{detail}")
    return "; ".join(clauses)


def _details(results: Results) -> list[str]:
    labels = Labels(results.about.labels)
    return [
        *_not_checked(results, labels),
        *_problems(results, labels),
        *_disagreements(results, labels),
        *_wald_tests(results),
        *solutions.terminal_lines(results, labels),
    ]


def _not_checked(results: Results, labels: Labels) -> list[str]:
    """Return what was not checked, and why, in a line for each reason."""
    gaps = []
    for (checks, note), subjects in _skipped_subjects(results, labels).items():
        who = f" for {listed(abridged(subjects, _MOST_NAMES))}" if subjects else ""
        why = f": {_cut(note)}" if note else ""
        gaps.append(checks + who + why)
    for method, about in results.about.methods.items():
        why = about.get("unchecked", "")
        if why and not any(_cut(why) in gap for gap in gaps):
            gaps.append(f"{labels(method)}: {_cut(why)}")
    present = set(results.crosscheck["check"].unique())
    if absent := [check for check in CHECKS if check not in present]:
        gaps.append(f"{_check_list(absent)}: there was nothing to compare")
    return [f"not checked: {gap}" for gap in abridged(gaps, _MOST_LINES)]


def _skipped_subjects(results: Results, labels: Labels) -> dict[tuple[str, str], list[str]]:
    """Group the subjects that were not checked by the checks that they missed, and the reason."""
    rows = results.crosscheck
    skipped = rows.loc[rows["verdict"] == NOT_CHECKED, ["check", "subject", "note"]]
    checks_missed: dict[tuple[str, str], list[str]] = {}
    for check, subject, note in skipped.drop_duplicates().itertuples(index=False):
        checks_missed.setdefault((subject, note), []).append(check)
    groups: dict[tuple[str, str], list[str]] = {}
    for (subject, note), checks in checks_missed.items():
        subjects = groups.setdefault((_check_list(checks), note), [])
        if subject:
            subjects.append(shown_subject(results.about, labels, subject))
    return groups


def _problems(results: Results, labels: Labels) -> list[str]:
    """Return the count of calls that failed or warned, and their commonest messages."""
    lines = []
    if problems := problems_in_words(results):
        lines.append(f"{problems}, of {counted(call_counts(results)['reps'], 'method call')}")
    messages = distinct_messages(results, labels)
    for kind, (verb, noun) in _KINDS.items():
        of_kind = [message for message in messages if message.kind == kind]
        for message in of_kind[:_MOST_LINES]:
            language = f" in {message.language}" if message.language else ""
            times = counted(message.count, "time")
            lines.append(f"{message.method} {verb} {times}{language}: {_cut(message.text)}")
            if kind == "failed" and message.replay:
                lines.append(f"  {message.replay}")
        lines += _and_more(len(of_kind), noun)
    return lines


def _disagreements(results: Results, labels: Labels) -> list[str]:
    """Return the first few disagreements, one for each check and subject before any repeats."""
    rows = results.crosscheck
    rows = rows[rows["verdict"] == "differs"]
    turn = rows.groupby(["check", "subject"], observed=True).cumcount().to_numpy()
    lines = []
    for row in rows.iloc[turn.argsort(kind="stable")[:_MOST_LINES]].to_dict("records"):
        who = shown_subject(results.about, labels, row["subject"])
        scenario = labels.settings({name: row.get(name) for name in results.about.grid})
        where = f" at {scenario}" if scenario else ""
        lines.append(f"DIFFERS: {who}{where} ({_check_list([row['check']])})")
        lines += [f"  {line}" for line in row["note"].splitlines()]
    return lines + _and_more(len(rows), "disagreement")


def _wald_tests(results: Results) -> list[str]:
    """Name the methods whose size and power are those of a test that they did not make."""
    if results.about.solve:
        return []  # A solution has its own note.
    if not results.summary["note"].str.contains(WALD_TEST).any():
        return []
    view = View(results)
    names = variants_with_note(view.rows_of("rejection"), WALD_TEST)
    if not view.has_tests:
        return []
    return [
        f"the size and power of {listed(abridged(names, _MOST_NAMES))} are those of twinsim's Wald "
        f"test of {view.tested_value}. For a method's own test, return `p_value` or `reject`"
    ]


def _check_list(checks: list[str]) -> str:
    return listed(CHECKS[check].lower() for check in checks)


def _cut(message: str) -> str:
    message = one_line(message)
    return message if len(message) <= _LONGEST_MESSAGE else f"{message[:_LONGEST_MESSAGE]} ..."


def _and_more(total: int, noun: str) -> list[str]:
    return [f"and {counted(total - _MOST_LINES, f'more {noun}')}"] if total > _MOST_LINES else []
