"""What the methods said when they failed, warned or gave no result."""

from collections import Counter
from dataclasses import dataclass

from twinsim.figures.labels import Labels
from twinsim.figures.view import View
from twinsim.figures.words import LANGUAGES, shortened
from twinsim.names import pattern
from twinsim.notes import OTHER_MESSAGES
from twinsim.report.similar import merged
from twinsim.report.text_table import Column, TextTable
from twinsim.results.schema import Results

_KINDS = ("failed", "undefined", "missing", "warned", "message")  # in the order of showing
# twinsim writes these itself. A number in one is part of a target's name, so they are not merged.
_OWN_KINDS = ("undefined", "missing")


@dataclass
class Message:
    """A method's message over all scenarios, with those that differ from it only in numbers."""

    kind: str
    method: str  # This and the rest are as they are shown.
    language: str
    count: int
    text: str
    first_scenario: str
    replay: str  # the command for the first case, if there is one


def distinct_messages(results: Results, labels: Labels) -> list[Message]:
    """Return a study's messages: failures first, and within each kind the commonest."""
    rows, about = results.messages, results.about
    if rows.empty:
        return []
    patterns = rows["message"].map({text: pattern(text) for text in rows["message"].unique()})
    patterns = patterns.mask(rows["problem"].isin(_OWN_KINDS), rows["message"])
    tuning = [name for name in about.tuning if name in rows]
    key = [*(rows[name] for name in ("problem", "language", "method", *tuning)), patterns]
    group_of_row = rows.groupby(key, dropna=False, observed=True, sort=False).ngroup()
    groups = rows.groupby(group_of_row.to_numpy())
    counts = groups["occurrences"].sum()
    texts = groups["message"].agg(list)
    is_first = ~group_of_row.duplicated()
    messages = [
        Message(
            kind=row["problem"],
            method=labels.variant(row["method"], {name: row[name] for name in tuning}),
            language=LANGUAGES.get(row["language"], ""),
            count=int(counts[group]),
            text=merged(texts[group]),
            first_scenario=labels.settings({name: row[name] for name in about.grid}),
            replay=row["replay"],
        )
        for group, row in zip(
            group_of_row[is_first], rows[is_first].to_dict("records"), strict=True
        )
    ]
    messages = _with_texts_not_kept(messages)
    return sorted(messages, key=lambda each: (_KINDS.index(each.kind), -each.count))


def _with_texts_not_kept(messages: list[Message]) -> list[Message]:
    """Add the texts that a scenario had no room for to the kept ones, if those are all alike."""
    groups: dict[tuple[str, str, str], list[Message]] = {}
    for message in messages:
        groups.setdefault((message.kind, message.method, message.language), []).append(message)
    for group in groups.values():
        if len(group) == 2 and group[1].text == OTHER_MESSAGES:
            not_kept = group.pop().count
            group[0].count += not_kept
            group[0].text += f" (with {not_kept:,} whose texts were not kept, and may differ)"
    return [message for group in groups.values() for message in group]


def table(view: View, limit: int) -> TextTable:
    """Return a table of at most `limit` messages."""
    messages = distinct_messages(view.results, view.labels)
    columns = [
        Column("Kind"),
        Column("Method"),
        Column("Language"),
        Column("Count", "number"),
        Column("Message", "text"),
        Column("First case", "code"),
    ]
    rows = [
        [
            message.kind,
            message.method,
            message.language,
            f"{message.count:,}",
            shortened(message.text),
            message.replay or message.first_scenario,
        ]
        for message in _some_of_each_kind(messages, limit)
    ]
    omitted = f"Only {limit:,} of {len(messages):,} distinct messages are here."
    return TextTable.from_text(columns, rows, omitted if len(messages) > limit else "")


def _some_of_each_kind(messages: list[Message], limit: int) -> list[Message]:
    """Let the kinds take turns, so that many distinct failures cannot crowd out the warnings."""
    seen: Counter[str] = Counter()
    turns = []
    for message in messages:
        turns.append(seen[message.kind])
        seen[message.kind] += 1
    chosen = sorted(range(len(messages)), key=lambda i: turns[i])[:limit]
    return [messages[i] for i in sorted(chosen)]
