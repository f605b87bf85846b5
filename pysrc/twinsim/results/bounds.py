"""The notes that mark a vectorized method's counts as lower bounds."""

from collections.abc import Iterable

# By count, the note that a summary's rows then have. The report reads it back.
LOWER_BOUND = {"failed": "`failed` is a lower bound", "warned": "`warned` is a lower bound"}


def lower_bounds(notes: Iterable[str]) -> set[str]:
    """Return the counts that are lower bounds in any of the summary's rows with these notes."""
    said = "".join(set(notes))
    return {count for count, note in LOWER_BOUND.items() if note in said}


def without_note_on_warned(note: str) -> str:
    """For a measure's own footnote, since a warning changes no measure."""
    return "; ".join(part for part in note.split("; ") if part != LOWER_BOUND["warned"])
