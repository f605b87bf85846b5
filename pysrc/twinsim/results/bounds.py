"""Marking the counts of a vectorized method that are only bounds."""

from collections.abc import Iterable

from twinsim.engine import FAILED_SOMEWHERE, SOMEWHERE, WHOLE_BLOCK, Total

# By count, the note that a summary's rows then have. The report reads it back.
LOWER_BOUND = {"failed": "`failed` is a lower bound", "warned": "`warned` is a lower bound"}
_BY_MARK = {
    FAILED_SOMEWHERE: LOWER_BOUND["failed"],
    WHOLE_BLOCK: "`failed` includes whole blocks",
    SOMEWHERE: LOWER_BOUND["warned"],
}


def note_on_counts(total: Total) -> str:
    """Return what a reader of one method's counts in one scenario must know, if anything."""
    said = "".join(message for _, message in total.messages)
    return "; ".join(note for mark, note in _BY_MARK.items() if mark in said)


def lower_bounds(notes: Iterable[str]) -> set[str]:
    """Return the counts that are lower bounds in any of the summary's rows with these notes."""
    said = "".join(set(notes))
    return {count for count, note in LOWER_BOUND.items() if note in said}


def without_note_on_warned(note: str) -> str:
    """For a measure's own footnote, since a warning changes no measure."""
    return "; ".join(part for part in note.split("; ") if part != LOWER_BOUND["warned"])
