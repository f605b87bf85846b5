"""The few lines that end a run."""

import re
from collections.abc import Mapping, Sequence

from twinsim.figures.labels import Labels
from twinsim.figures.view import View
from twinsim.figures.words import counted, few, listed
from twinsim.measures.origins import WALD_TEST
from twinsim.names import printable
from twinsim.report import solutions, verdicts
from twinsim.report.markup import typed
from twinsim.report.messages import messages
from twinsim.results.schema import Results

_SHOWN = 3  # of each kind of line, for a study
_SAID = (
    ("failed", "failed", "failure message"),
    ("missing", "fell short", "missing output"),
    ("warned", "warned", "warning"),
)


def closing_lines(
    studies: Sequence[Results], faults: Mapping[str, list[str]] | None = None
) -> list[str]:
    """For each study its verdicts, then what was not checked, what failed and what differs."""
    width = max((len(results.about.name) for results in studies), default=0) + 1
    lines = []
    for results in studies:
        said = [
            f"{verdicts.CHECKS[check].lower()} {_said(standing)}"
            for check, standing in verdicts.standings(results).items()
        ]
        lines.append(f"{results.about.name + ':':{width}} {'; '.join(said)}")
        labels = Labels(results.about.labels)
        parts = (_unchecked, _failures, _disagreements, _wald_tests, solutions.lines)
        details = [typed(line) for part in parts for line in part(results, labels)]
        missing = (faults or {}).get(results.about.name, [])
        details += [f"MISSING from the report: {_brief(fault)}" for fault in missing]
        lines += [f"  {line}".rstrip() for line in details]
    # A message from a user's code must not be able to recolour or clear the terminal.
    return [re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", printable(line)) for line in lines]


def _said(standing: verdicts.Standing) -> str:
    word = "DIFFERS" if standing.verdict == "differs" else standing.verdict
    return f"{word} ({standing.detail})" if standing.detail else word


def _unchecked(results: Results, labels: Labels) -> list[str]:
    """What was not checked, and why: a line for each reason."""
    rows, about = results.crosscheck, results.about
    checks: dict[tuple[str, str], list[str]] = {}
    skipped = rows.loc[rows["verdict"] == verdicts.NOT_CHECKED, ["check", "subject", "note"]]
    for check, subject, note in skipped.drop_duplicates().itertuples(index=False):
        checks.setdefault((note, subject), []).append(check)
    subjects: dict[tuple[str, str], list[str]] = {}
    for (note, subject), names in checks.items():
        who = subjects.setdefault((_checks(names), note), [])
        who += [verdicts.shown(about, labels, subject)] * bool(subject)
    gaps = [
        what + (f" for {listed(few(who, 6))}" if who else "") + f": {_brief(note)}" * bool(note)
        for (what, note), who in subjects.items()
    ]
    for method, described in about.methods.items():
        if (why := described.get("unchecked")) and not any(_brief(why) in gap for gap in gaps):
            gaps.append(f"{labels(method)}: {_brief(why)}")
    if absent := [check for check in verdicts.CHECKS if not (rows["check"] == check).any()]:
        gaps.append(f"{_checks(absent)}: there was nothing to compare")
    return [f"not checked: {gap}" for gap in few(gaps, _SHOWN)]


def _checks(names: list[str]) -> str:
    return listed(verdicts.CHECKS[name].lower() for name in names)


def _failures(results: Results, labels: Labels) -> list[str]:
    calls, lost = verdicts.losses(results)["reps"], verdicts.losses_in_words(results)
    lines = [f"{lost}, of {counted(calls, 'method call')}"] if lost else []
    said = messages(results, labels)
    for kind, verb, noun in _SAID:
        rows = [row for row in said if row["kind"] == kind]
        for row in rows[:_SHOWN]:
            language = f" in {row['language']}" if row["language"] else ""
            times = counted(row["count"], "time")
            lines.append(f"{row['method']} {verb} {times}{language}: {_brief(row['message'])}")
            lines += [f"  {row['replay']}"] if row["replay"] and kind == "failed" else []
        lines += _more(len(rows), noun)
    return lines


def _wald_tests(results: Results, labels: Labels) -> list[str]:
    """Name the methods whose size and power are those of a test that they did not make."""
    if results.about.solve or not results.summary["note"].str.contains(WALD_TEST).any():
        return []  # A solution has its own note.
    view = View(results)
    if not view.has_tests:
        return []
    rows = view.of("rejection")
    names = list(rows.loc[rows["note"].str.contains(WALD_TEST), "variant"].unique())
    return [
        f"the size and power of {listed(few(names, 6))} are those of twinsim's Wald test of "
        f"{view.tested_value}. For a method's own test, return `p_value` or `reject`"
    ]


def _brief(message: str) -> str:
    message = " ".join(message.split())
    return message if len(message) <= 200 else f"{message[:200]} ..."


def _disagreements(results: Results, labels: Labels) -> list[str]:
    """The first few, one for each check and subject before any repeats."""
    rows, lines = results.crosscheck, []
    rows = rows[rows["verdict"] == "differs"]
    turn = rows.groupby(["check", "subject"], observed=True).cumcount().to_numpy()
    for row in rows.iloc[turn.argsort(kind="stable")[:_SHOWN]].to_dict("records"):
        who = verdicts.shown(results.about, labels, row["subject"])
        where = labels.settings({name: row.get(name) for name in results.about.grid})
        lines.append(f"DIFFERS: {who}{f' at {where}' * bool(where)} ({_checks([row['check']])})")
        lines += [f"  {line}" for line in row["note"].splitlines()]
    return lines + _more(len(rows), "disagreement")


def _more(total: int, noun: str) -> list[str]:
    return [f"and {counted(total - _SHOWN, f'more {noun}')}"] if total > _SHOWN else []
