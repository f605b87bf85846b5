"""The notes that mark a vectorized method's counts as lower bounds."""

from collections.abc import Iterable

# For each count, the note that a summary's rows then have. The report reads it back.
LOWER_BOUND = {"failed": "`failed` is a lower bound", "warned": "`warned` is a lower bound"}


def lower_bounds(notes: Iterable[str]) -> set[str]:
    """Return the counts that are lower bounds in any of the summary's rows with these notes."""
    text = "".join(set(notes))
    return {count for count, note in LOWER_BOUND.items() if note in text}


def without_note_on_warned(note: str) -> str:
    """Return what belongs in a measure's footnote. A warning changes no measure."""
    return "; ".join(part for part in note.split("; ") if part != LOWER_BOUND["warned"])
