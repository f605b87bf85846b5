"""Whether a point or a comma in a number marks decimals or thousands."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

NAMES = {".": "point", ",": "comma"}
MEND = "Save the numbers with one decimal mark and no thousands separator"
GROUPED = r"^[+-]?[1-9]\d{0,2}([,.'’ _]\d{3})+([.,]\d+)?$"
_SAMPLE = 1000


def either_way(mark: str) -> str:
    """The pattern of a number such as 2,000 or 1.234, which does not tell what its mark means."""
    return rf"^[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$"


def shows_decimals(text: pa.ChunkedArray, mark: str) -> bool:
    """Whether some number, such as 0,5, can only have this as its decimal mark."""
    for part in (text[:_SAMPLE], text[_SAMPLE:]):  # The first rows nearly always settle it.
        part = pc.utf8_trim_whitespace(part)
        marked = pc.match_substring_regex(part, rf"^[+−-]?\d*[{mark}]\d+([eE][+-]?\d+)?$")
        unsure = pc.match_substring_regex(part, either_way(mark).replace("+-", "+−-"))
        if pc.any(pc.and_not(marked, unsure)).as_py():
            return True
    return False


def shown_in(columns: Iterable[pa.ChunkedArray]) -> set[str]:
    """The decimal marks that the first rows of a table show."""
    texts = [column[:_SAMPLE] for column in columns if is_text(column)]
    return {mark for mark in NAMES if any(shows_decimals(text, mark) for text in texts)}


def is_text(column: pa.ChunkedArray) -> bool:
    return column.type in (pa.string(), pa.large_string())
