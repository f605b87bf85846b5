"""Which line of a text file is its header, and what separates the cells."""

import csv
import re
from collections.abc import Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from twinsim.errors import InputError
from twinsim.tables import cells
from twinsim.tables.spelling import count_shared

LINES_BEFORE_HEADER = 50
_SEPARATORS = ",;\t| "
_LINE = re.compile(rb"([^\r\n]*)(\r\n?|\n|$)")
_LONGEST_LINE = 100_000  # bytes that are looked at


class Header(NamedTuple):
    names: list[str]
    separator: str
    line: int  # from 1
    end: int  # the offset of the first byte after it


def find_header(content: bytes, name: str, wanted: Sequence[str]) -> Header:
    """Find the line and separator that give most of the wanted names, to pass over titles.

    If no names are wanted, the header is a line of words that is as wide as the rows.
    """
    candidates = _candidates(content)
    if not candidates:
        raise InputError(f"{name} is empty.")
    row_widths = {each.separator: len(each.names) for each in candidates}  # of the last line

    def rank(header: Header) -> tuple[int, bool, int]:
        words = sum(name[:1].isalpha() for name in header.names)
        # Any sentence splits at spaces, even a title that mentions the columns.
        spaced = header.separator == " "
        if wanted:
            return count_shared(wanted, header.names), not spaced, words
        spare_cells = row_widths[header.separator] - len(header.names)  # 1 for R's row names
        is_first = header.line == candidates[0].line
        return words > 1 and spare_cells in (0, 1) and (is_first or not spaced), not spaced, words

    return max(candidates, key=rank)


def _candidates(content: bytes) -> list[Header]:
    """Split each of the first lines at each separator."""
    lines = list(islice(_LINE.finditer(content), LINES_BEFORE_HEADER))
    texts = [line[1][:_LONGEST_LINE].decode(errors="ignore") for line in lines]
    found = []
    for number, (text, following) in enumerate(pairwise([*texts, ""]), 1):
        for separator in _SEPARATORS:
            for reading in _readings(text, following, separator):
                names = _split(reading, separator)
                if any(names):
                    found.append(Header(names, separator, number, lines[number - 1].end()))
    return found


def _readings(text: str, following: str, separator: str) -> list[str]:
    """Return the line, and before it the line without its `#`, if that may be a comment mark.

    NumPy's `savetxt` writes its header as a comment, right above the numbers. But `#` may also be
    the heading of a column of row numbers.
    """
    if not text.startswith("#") or following.startswith("#"):
        return [text]
    uncommented = text.lstrip("# ")
    above_numbers = any(re.match(cells.FLOAT, cell) for cell in _split(following, separator))
    if above_numbers and not uncommented.startswith(separator):
        return [uncommented, text]
    return [text]


def _split(text: str, separator: str) -> list[str]:
    reader = csv.reader([text], delimiter=separator, skipinitialspace=separator != " ")
    return [cell.strip() for cell in next(reader)]
