"""Whether a point or a comma in a number marks decimals or thousands."""

import pyarrow as pa
import pyarrow.compute as pc

from twinsim.tables.cells import Cells, is_text, matching

NAMES = {".": "point", ",": "comma"}
_SAMPLE = 1000  # rows


def ambiguous(mark: str) -> str:
    """Return the pattern of a number such as 2,000 or 1.234, whose mark could mean either."""
    return rf"^[+−-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$"


def shows_decimals(text: Cells, mark: str) -> bool:
    """Tell whether some number, such as 0,5, can only have this as its decimal mark."""
    for part in (text[:_SAMPLE], text[_SAMPLE:]):  # The first rows nearly always settle it.
        part = pc.utf8_trim_whitespace(part)
        marked = pc.match_substring_regex(part, rf"^[+−-]?\d*[{mark}]\d+([eE][+-]?\d+)?$")
        unsure = pc.match_substring_regex(part, ambiguous(mark))
        if pc.any(pc.and_not(marked, unsure)).as_py():
            return True
    return False


def shown_in(table: pa.Table) -> set[str]:
    """Return the decimal marks that the first rows of a table show."""
    texts = [column[:_SAMPLE] for column in table.columns if is_text(column)]
    return {mark for mark in NAMES if any(shows_decimals(text, mark) for text in texts)}


def is_decimal_mark(mark: str, text: Cells, shown: set[str], separator: str) -> bool:
    """Decide what the mark means in the ambiguous numbers of the column `text`.

    The column itself tells best, then the marks `shown` in the whole table, then the separator.
    """
    is_usual_point = mark == "." and separator in (",", "") and shown != {","}
    if is_usual_point or shows_decimals(text, mark):
        return True
    if shown:
        return shown == {mark}
    usual_mark = "," if separator == ";" else "."
    # If all are as round as 2,000 and 2,500, they are more likely thousands.
    not_round = matching(text, ambiguous(mark)) & ~matching(text, "00$")
    return mark == usual_mark and bool(not_round.any())
