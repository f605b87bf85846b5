"""Delimited text as R, Excel and Stata save it, in any locale, read into columns of strings."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from itertools import islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from bs4 import UnicodeDammit

from twinsim.errors import InputError
from twinsim.tables.header import Header, find_header
from twinsim.tables.table import InputTable

# Spaces at the start or end of a line, or before another space. Group 1 keeps quoted text whole.
_SPARE_SPACES = rb'("[^"]*")|(?<![^\r\n]) +| +(?=[ \r\n]|\Z)'


def read_text(content: bytes, name: str, wanted: Sequence[str]) -> InputTable:
    """Read the bytes of the file `name`. The `wanted` columns help to find its header."""
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text[:4096]:
        raise InputError(
            f"{name} is not a text table. Save it as CSV in UTF-8, or as a file whose name ends "
            "in .parquet, .rds, .rda, .dta or .xlsx."
        )
    content = text.encode()
    has_escapes = b"\\" in content and b'\\"' in content  # One byte is much quicker to find.
    if has_escapes:
        # R's write.table puts a backslash before a quote, where CSV doubles it. If a cell merely
        # ends in a backslash, this leaves its quote open, and the file is read again as it is.
        with suppress(InputError):
            return _read(content.replace(b'\\"', b'""'), name, wanted, check_quotes=True)
    return _read(content, name, wanted, check_quotes=has_escapes)


class _Body(NamedTuple):
    """The rows under the header, read slowly but with their line numbers, to name a fault."""

    name: str
    content: bytes
    header: Header

    def records(self, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Yield the line and the cells of each row that is not blank."""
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

    def first_row(self) -> list[str]:
        _, cells = next(self.records(), (0, []))
        return cells

    def place(self, row: int) -> str:
        line, _ = next(islice(self.records(), row, None))
        return f"line {line}"

    def check(self, width: int) -> None:
        """Stop at the first row that has an open quote, or another number of cells."""
        for line, cells in self.records(strict=True):
            if len(cells) != width:
                raise InputError(
                    f"{self.name}, line {line}: the header on line {self.header.line} calls for "
                    f"{width} cells, but this has {len(cells)}. Remove the line if it is not a "
                    f"replicate, or put quotes around cells that hold {self.header.separator!r}."
                )


def _read(content: bytes, name: str, wanted: Sequence[str], check_quotes: bool) -> InputTable:
    header = find_header(content, name, wanted)
    if _is_aligned(_Body(name, content, header)):
        content = re.sub(_SPARE_SPACES, rb"\1", content)
        header = find_header(content, name, wanted)
    body, names = _Body(name, content, header), header.names
    first_row = body.first_row()
    if not first_row:
        raise InputError(f"{name} has no rows under its header: {', '.join(names)}.")
    if len(first_row) == len(names) - 1 and not names[-1]:  # Only the header ends in a separator.
        names = names[:-1]
    has_extra_cell = len(first_row) == len(names) + 1
    width = len(first_row) if has_extra_cell else len(names)
    try:
        table, empty_rows = _parse(body, width)
    except pa.ArrowInvalid as error:
        body.check(width)
        raise InputError(f"{name}: {error}") from None
    # pyarrow lets a stray quote swallow lines, which leaves fewer rows than there are lines.
    has_quotes = content.find(b'"', header.end) >= 0
    if check_quotes or (has_quotes and content.count(b"\n", header.end) > len(table)):
        body.check(width)
    if has_extra_cell and _starts_with_row_names(table, body):
        names = ["", *names]
    table = table.select(range(len(names))).rename_columns(names)
    return InputTable(name, table, body.place, header.separator, empty_rows)


def _is_aligned(body: _Body) -> bool:
    """Tell whether runs of spaces line the columns up, and so do not stand for empty cells."""
    names = body.header.names
    if body.header.separator != " ":
        return False
    if names.count("") > 1:
        return True
    first_row = body.first_row()
    is_too_wide = len(first_row) > len(names) + 1  # One more cell may be R's row name.
    return is_too_wide or (len(first_row) > len(names) and not first_row[0])


def _starts_with_row_names(table: pa.Table, body: _Body) -> bool:
    """Tell whether the cell with no heading is R's row name, or follows a separator at the end."""
    name, content, header = body
    first_are_distinct = len(table[0].unique()) == len(table)
    if not pc.any(_filled(table.columns[-1])).as_py():
        # R puts quotes around its row names, but not around numbers.
        all_quoted = re.compile(rb'("[^"]*".)+(""|)[\r\n]').match(content, header.end)
        if first_are_distinct and content.startswith(b'"1"', header.end) and not all_quoted:
            raise InputError(
                f"{name}: the rows have one cell more than the header, and either the first is a "
                "row name or the last is spare. Save the table with row.names = FALSE."
            )
        return False
    # Between commas, the extra cell may come from a decimal comma, unless R has quoted the name.
    may_be_decimals = header.separator == "," and not content.startswith(b'"', header.end)
    if may_be_decimals or not first_are_distinct:
        body.check(len(header.names))
    return True


def _filled(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.binary_length(pc.utf8_trim_whitespace(column)).cast(pa.bool_())


def _parse(body: _Body, width: int) -> tuple[pa.Table, int]:
    """Return the rows that hold something, and the number of those with only empty cells."""
    separator = body.header.separator

    def skip_if_blank(row: pyarrow.csv.InvalidRow) -> str:
        return "error" if row.text.strip(f' \t"{separator}') else "skip"

    keys = [str(number) for number in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(pa.py_buffer(body.content)[body.header.end :]),
        pyarrow.csv.ReadOptions(column_names=keys),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=width > 1,  # With one column, an empty line is an empty cell.
            invalid_row_handler=skip_if_blank,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
    )
    if pc.all(_filled(table[0])).as_py():
        return table, 0
    kept = table.filter(reduce(pc.or_, map(_filled, table.columns)))
    return kept, len(table) - len(kept)
