"""When two texts that were typed differently count as the same."""

import re
import unicodedata
from collections.abc import Iterable

# A terminal's colour codes, and marks that have no shape of their own.
_SHAPELESS = re.compile(r"\x1b\[[\d;]*m|[\u034f\u3164\ufe00-\ufe0f]")
_CONTROL_CATEGORIES = ("Cc", "Cf")


def visible(text: str) -> str:
    """Return the text as it looks: with single plain spaces, and one spelling of each accent."""
    shown = "".join(
        character
        for character in _SHAPELESS.sub("", text)
        if character.isspace() or unicodedata.category(character) not in _CONTROL_CATEGORIES
    )
    return unicodedata.normalize("NFC", " ".join(shown.split()))


def fold(name: str) -> str:
    """Return the form in which the names of columns and sheets are compared, without case."""
    return unicodedata.normalize("NFKC", visible(name)).casefold()


def count_shared(wanted: Iterable[str], names: Iterable[str]) -> int:
    """Count how many of the wanted names are among `names`."""
    return len(set(map(fold, wanted)) & set(map(fold, names)))
