"""Delimited text as R, Excel and Stata save it, in any locale, read into columns of strings."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import reduce
from itertools import islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from bs4 import UnicodeDammit

from twinsim.errors import InputError

_SEPARATORS = ",;\t| "
LINES_BEFORE_HEADER = 50


class _Header(NamedTuple):
    names: list[str]
    separator: str
    line: int  # from 1
    end: int  # offset of the first byte after it


def fold(name: str) -> str:
    return unicodedata.normalize("NFKC", visible(name)).casefold()


def visible(text: str) -> str:
    """The text as it looks: with single plain spaces, and one spelling of each accent."""
    # A terminal's colour codes, and marks that have no shape of their own.
    text = re.sub(r"\x1b\[[\d;]*m|[\u034f\u3164\ufe00-\ufe0f]", "", text)
    shown = (c for c in text if c.isspace() or unicodedata.category(c) not in ("Cc", "Cf"))
    return unicodedata.normalize("NFC", " ".join("".join(shown).split()))


def read_delimited(
    content: bytes, name: str, wanted: Sequence[str]
) -> tuple[pa.Table, Callable[[int], str], str]:
    """The table, a function from a row to its line, and the separator."""
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text[:4096]:
        raise InputError(
            f"{name} is not a text table. Save it as CSV in UTF-8, or as a file whose name ends "
            "in .parquet, .rds, .rda, .dta or .xlsx."
        )
    content = text.encode()
    if escaped := b"\\" in content and b'\\"' in content:  # One byte is much quicker to find.
        # R's write.table puts a backslash before a quote, where CSV doubles it. If a cell merely
        # ends in a backslash, this leaves its quote open.
        with suppress(InputError):
            return _read(content.replace(b'\\"', b'""'), name, wanted, strict=True)
    return _read(content, name, wanted, strict=escaped)


def _read(
    content: bytes, name: str, wanted: Sequence[str], strict: bool
) -> tuple[pa.Table, Callable[[int], str], str]:
    header = _find_header(content, name, wanted)
    if header.separator == " " and header.names.count("") > 1:  # Spaces line the columns up.
        content = re.sub(rb'("[^"]*")|(?<![^\r\n]) +| +(?=[ \r\n]|\Z)', rb"\1", content)
        header = _find_header(content, name, wanted)
    body = _Body(name, content, header)
    _, first = next(body.records(), (0, []))
    if not first:
        raise InputError(f"{name} has no rows under its header: {', '.join(header.names)}.")
    names = header.names
    if len(first) == len(names) - 1 and not names[-1]:
        names = names[:-1]
    width = len(names) + (len(first) == len(names) + 1)
    try:
        table = _parse(pa.py_buffer(content)[header.end :], width, header.separator)
    except pa.ArrowInvalid as error:
        body.check(width)
        raise InputError(f"{name}: {error}") from None
    # pyarrow lets a stray quote swallow lines.
    quoted = content.find(b'"', header.end) >= 0
    if strict or (quoted and content.count(b"\n", header.end) > len(table)):
        body.check(width)
    if width > len(names):
        table = _without_unnamed(table, body)
    return table.rename_columns(names), body.place, header.separator


class _Body(NamedTuple):
    """The rows read slowly, but with their line numbers."""

    name: str
    content: bytes
    header: _Header

    def records(self, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        text = io.TextIOWrapper(io.BytesIO(self.content[self.header.end :]), "utf-8", newline="")
        reader = csv.reader(text, delimiter=self.header.separator, strict=strict)
        line = self.header.line + 1
        try:
            for cells in reader:
                if any(map(str.strip, cells)):
                    yield line, cells
                line = self.header.line + reader.line_num + 1
        except csv.Error:
            problem = "a quote is not closed at the end of its cell. Close or remove it"
            raise InputError(f"{self.name}, line {line}: {problem}.") from None

    def place(self, row: int) -> str:
        return f"line {next(islice(self.records(), row, None))[0]}"

    def check(self, width: int) -> None:
        for line, cells in self.records(strict=True):
            if len(cells) != width:
                raise InputError(
                    f"{self.name}, line {line}: the header on line {self.header.line} calls for "
                    f"{width} cells, but this has {len(cells)}. Remove the line if it is not a "
                    f"replicate, or put quotes around cells that hold {self.header.separator!r}."
                )


def _find_header(content: bytes, name: str, wanted: Sequence[str]) -> _Header:
    """The line and separator that give most of the wanted names, so titles are passed over."""
    candidates = []
    lines = re.finditer(rb"([^\r\n]*)(\r\n?|\n|$)", content)
    for number, line in enumerate(islice(lines, LINES_BEFORE_HEADER), 1):
        for separator in _SEPARATORS:
            row = line[1][:100_000].decode(errors="ignore")
            cells = next(csv.reader([row], delimiter=separator, skipinitialspace=separator != " "))
            if any(names := [cell.strip() for cell in cells]):
                candidates.append(_Header(names, separator, number, line.end()))
    if not candidates:
        raise InputError(f"{name} is empty.")

    widths = {header.separator: len(header.names) for header in candidates}  # of the last line

    def rank(header: _Header) -> tuple[int, bool, int]:
        found = set(map(fold, wanted)) & set(map(fold, header.names))
        words = sum(name[:1].isalpha() for name in header.names)
        if not wanted:  # Then the header is a line of words that is as wide as the rows.
            fits = words > 1 and widths[header.separator] - len(header.names) in (0, 1)
            spaced = header.separator == " "
            return fits and (not spaced or header.line == candidates[0].line), not spaced, words
        # A title that mentions the columns splits into them only at spaces.
        return len(found), header.separator != " ", words

    return max(candidates, key=rank)


def _without_unnamed(table: pa.Table, body: _Body) -> pa.Table:
    """The rows have one cell more than the header: R's row name, or a separator at their end."""
    name, content, header = body
    distinct = len(table[0].unique()) == len(table)
    if not pc.any(_filled(table.columns[-1])).as_py():
        # R puts quotes around its row names, but not around numbers.
        all_quoted = re.compile(rb'("[^"]*".)+(""|)[\r\n]').match(content, header.end)
        if distinct and content.startswith(b'"1"', header.end) and not all_quoted:
            raise InputError(
                f"{name}: the rows have one cell more than the header, and either the first is a "
                "row name or the last is spare. Save the table with row.names = FALSE."
            )
        return table.remove_column(table.num_columns - 1)
    # Between commas, the spare cell may come from a decimal comma, unless R has quoted the name.
    if not distinct or (header.separator == "," and not content.startswith(b'"', header.end)):
        body.check(len(header.names))
    return table.remove_column(0)


def _filled(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.binary_length(pc.utf8_trim_whitespace(column)).cast(pa.bool_())


def _parse(body: pa.Buffer, width: int, separator: str) -> pa.Table:
    def skip_if_blank(row: pyarrow.csv.InvalidRow) -> str:
        return "error" if row.text.strip(f' \t"{separator}') else "skip"

    keys = [str(number) for number in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(body),
        pyarrow.csv.ReadOptions(column_names=keys),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, invalid_row_handler=skip_if_blank
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
    )
    if not pc.all(_filled(table[0])).as_py():
        table = table.filter(reduce(pc.or_, map(_filled, table.columns)))
    return table
