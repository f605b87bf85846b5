"""What the methods said, with messages that differ only in their numbers told as one."""

from collections.abc import Iterable, Sequence
from typing import Any

from twinsim.figures.labels import Labels
from twinsim.figures.words import LANGUAGES
from twinsim.names import NUMBER, pattern
from twinsim.results.schema import Results

_PROBLEMS = ("failed", "undefined", "missing", "warned", "message")
_NAME_TARGETS = ("undefined", "missing")  # twinsim's own messages, whose numbers are in names
_UNKEPT = "(other messages)"
_KEPT = 600  # characters at each end of a long message


def alike(texts: Iterable[str]) -> list[list[str]]:
    """In groups that differ only in their numbers."""
    groups: dict[str, list[str]] = {}
    for text in texts:
        groups.setdefault(pattern(text), []).append(text)
    return list(groups.values())


def merged(texts: Sequence[str]) -> str:
    """Texts of one pattern as one, such as "stopped after [12 to 48] steps"."""
    parts = []
    # Past so many texts, a scenario keeps only their pattern.
    kept = [text for text in dict.fromkeys(texts) if "#" not in text] or texts[:1]
    for versions in zip(*map(NUMBER.split, kept), strict=True):
        if len(set(versions)) == 1:
            parts.append(versions[0])
        else:
            parts.append(f"[{min(versions, key=float)} to {max(versions, key=float)}]")
    return "".join(parts)


def shortened(text: str) -> str:
    """Without its middle if it is very long; the end may be a command to copy."""
    return text if len(text) <= 2 * _KEPT else f"{text[:_KEPT]} … {text[-_KEPT:]}"


def _with_unkept(found: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A scenario keeps only so many texts. If those are all alike, one line tells of all."""
    groups: dict[tuple[str, str, str], list[dict[str, Any]]] = {}
    for row in found:
        groups.setdefault((row["kind"], row["method"], row["language"]), []).append(row)
    for rows in groups.values():
        if len(rows) == 2 and rows[1]["message"] == _UNKEPT:
            count = rows.pop()["count"]
            rows[0]["count"] += count
            rows[0]["message"] += f" (with {count:,} whose texts were not kept, and may differ)"
    return [row for rows in groups.values() for row in rows]


def messages(results: Results, labels: Labels) -> list[dict[str, Any]]:
    """Each of a method's messages with its total count and first case; failures first."""
    rows, about = results.messages, results.about
    if rows.empty:
        return []
    patterns = {text: pattern(text) for text in rows["message"].unique()}
    alike = rows["message"].map(patterns).mask(rows["problem"].isin(_NAME_TARGETS), rows["message"])
    tuning = [name for name in about.tuning if name in rows]
    key = [*(rows[name] for name in ("problem", "language", "method", *tuning)), alike]
    numbers = rows.groupby(key, dropna=False, observed=True, sort=False).ngroup()
    groups = rows.groupby(numbers.to_numpy())
    counts, texts = groups["occurrences"].sum(), groups["message"].agg(list)
    first = ~numbers.duplicated()
    found = [
        {
            "kind": row["problem"],
            "method": labels.variant(row["method"], {name: row[name] for name in tuning}),
            "language": LANGUAGES.get(row["language"], ""),
            "count": int(counts[number]),
            "message": merged(texts[number]),
            "scenario": labels.settings({name: row[name] for name in about.grid}),
            "replay": row["replay"],
        }
        for number, row in zip(numbers[first], rows[first].to_dict("records"), strict=True)
    ]
    return sorted(
        _with_unkept(found), key=lambda row: (_PROBLEMS.index(row["kind"]), -row["count"])
    )
