"""The footnotes under a table of measures or solutions."""

import re

import pandas as pd

from twinsim.figures.view import View
from twinsim.measures.origins import NO_P_VALUE, made_by_twinsim
from twinsim.report.similar import merged, similar_groups
from twinsim.results.bounds import without_note_on_warned

LIBERAL_MARK = "†"
_LIBERAL_NOTE = (
    "this test rejects a true null too often at these settings, so its power is not comparable"
)
_MOST_NOTES = 12  # Any further notes share one last letter.
_MOST_SIMILAR = 3  # If more footnotes differ only in their numbers, they become one.


def of_measures(view: View, rows: pd.DataFrame) -> tuple[pd.Series, dict[str, str]]:
    """Return the marks of each of the summary's rows, and the text of each mark."""
    notes = _similar_as_one(_without_what_the_title_says(view, rows).map(without_note_on_warned))
    # Reasons for a missing error come first, since a reader cannot do without them.
    essential = set(notes[rows["mcse"].isna()])
    distinct = sorted(filter(None, notes.unique()), key=lambda note: note not in essential)
    letters, texts = lettered(view, distinct)
    marks = notes.map(letters | {"": ""}).astype(str)
    is_liberal = view.is_liberal(rows)
    if is_liberal.any():
        marks = marks.mask(is_liberal, (LIBERAL_MARK + "," + marks).str.rstrip(","))
        texts = {LIBERAL_MARK: _LIBERAL_NOTE} | texts
    return marks, texts


def lettered(view: View, notes: list[str]) -> tuple[dict[str, str], dict[str, str]]:
    """Return the letter of each note, and the text of each letter. Digits look like powers."""
    letters = {note: chr(ord("a") + min(i, _MOST_NOTES)) for i, note in enumerate(notes)}
    texts = {letters[note]: view.labels.note(note) for note in notes[:_MOST_NOTES]}
    if len(notes) > _MOST_NOTES:
        texts[letters[notes[-1]]] = "see the note in the study's CSV file"
    return letters, texts


def _without_what_the_title_says(view: View, rows: pd.DataFrame) -> pd.Series:
    """Return the rows' notes. If all methods share a test of twinsim's, the title names it."""
    tests = {made_by_twinsim(note) for note in view.rows_of("rejection")["note"].unique()}
    if len(tests) != 1 or "rejection" in view.about.labels:
        return rows["note"]
    rest = rows["note"].str.replace(f"{NO_P_VALUE}[^;]*(; )?", "", regex=True)
    return rows["note"].mask(rows["measure"] == "rejection", rest.str.removesuffix("; "))


def _similar_as_one(notes: pd.Series) -> pd.Series:
    """Replace many notes that differ only in their numbers by one, with the range of each."""
    # The comma of 1,000 would make it two numbers.
    without_commas = {note: re.sub(r"(?<=\d),(?=\d{3})", "", note) for note in notes.unique()}
    as_one: dict[str, str] = {}
    for group in similar_groups(without_commas.values()):
        if len(group) > _MOST_SIMILAR:
            as_one |= dict.fromkeys(group, merged(group))
    return notes.map({note: as_one.get(text, note) for note, text in without_commas.items()})
