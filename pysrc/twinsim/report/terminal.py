"""The few lines that end a run."""

import re
import textwrap
from collections.abc import Mapping, Sequence

from twinsim.figures.labels import Labels
from twinsim.figures.words import counted
from twinsim.names import printable
from twinsim.report import solutions, verdicts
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
        details = [*_unchecked(results), *_failures(results), *_disagreements(results)]
        details += solutions.lines(results)
        missing = (faults or {}).get(results.about.name, [])
        details += [f"MISSING from the report: {_brief(fault)}" for fault in missing]
        lines += [f"  {line}".rstrip() for line in details]
    # A message from a user's code must not be able to recolour or clear the terminal.
    return [re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", printable(line)) for line in lines]


def _said(standing: verdicts.Standing) -> str:
    word = "DIFFERS" if standing.verdict == "differs" else standing.verdict
    return f"{word} ({standing.detail})" if standing.detail else word


def _unchecked(results: Results) -> list[str]:
    gaps = verdicts.few(verdicts.unchecked(results), _SHOWN)
    return [f"not checked: {textwrap.shorten(gap, 200, placeholder=' ...')}" for gap in gaps]


def _failures(results: Results) -> list[str]:
    counts = verdicts.losses(results)
    kinds = [f"{counts[kind]:,} {kind}" for kind in verdicts.KINDS if counts[kind]]
    lines = [f"{', '.join(kinds)}, of {counted(counts['reps'], 'method call')}"] if kinds else []
    said = messages(results, Labels({}))
    for kind, verb, noun in _SAID:
        rows = [row for row in said if row["kind"] == kind]
        for row in rows[:_SHOWN]:
            language = f" in {row['language']}" if row["language"] else ""
            times = counted(row["count"], "time")
            lines.append(f"{row['method']} {verb} {times}{language}: {_brief(row['message'])}")
            lines += [f"  {row['replay']}"] if row["replay"] and kind == "failed" else []
        lines += _more(len(rows), noun)
    return lines


def _brief(message: str) -> str:
    message = " ".join(message.split())
    return message if len(message) <= 200 else f"{message[:200]} ..."


def _disagreements(results: Results) -> list[str]:
    first, total = verdicts.disagreements(results, _SHOWN)
    lines = []
    for row in first:
        where = f" at {row['scenario']}" if row["scenario"] else ""
        lines.append(f"DIFFERS: {row['subject']}{where} ({row['check']})")
        lines += [f"  {line}" for line in row["note"].splitlines()]
    return lines + _more(total, "disagreement")


def _more(total: int, noun: str) -> list[str]:
    return [f"and {counted(total - _SHOWN, f'more {noun}')}"] if total > _SHOWN else []
