"""Delimited text as R, Excel and Stata save it, in any locale, read into columns of strings."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from bs4 import UnicodeDammit

from twinsim.errors import InputError

_SEPARATORS = ",;\t| "
_LINES_BEFORE_HEADER = 50


class _Header(NamedTuple):
    names: list[str]
    separator: str
    line: int  # from 1
    end: int  # offset of the first byte after it


def fold(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def read_delimited(
    content: bytes, name: str, wanted: Sequence[str]
) -> tuple[pa.Table, Callable[[int], str], str]:
    """The table, a function from a row to its line, and the separator."""
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text[:4096]:
        raise InputError(f"{name} is not a text table. Save it as CSV in UTF-8, Parquet or RDS.")
    content = text.encode()
    header = _find_header(content, name, wanted)

    body = _Body(name, content, header)
    _, first = next(body.records(), (0, []))
    if not first:
        raise InputError(f"{name} has a header, but no rows.")
    names = _with_unnamed(header, first, content)
    try:
        table = _parse(pa.py_buffer(content)[header.end :], names, header.separator)
    except pa.ArrowInvalid as error:
        body.check(len(names))
        raise InputError(f"{name}: {error}") from None
    # pyarrow lets a stray quote swallow lines, and what looked like row names may repeat.
    if content.count(b"\n", header.end) > len(table) and content.find(b'"', header.end) >= 0:
        body.check(len(names))
    if names[1:] == header.names and len(table[0].unique()) < len(table):
        body.check(len(header.names))
    return table, body.place, header.separator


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
    for number, line in enumerate(islice(lines, _LINES_BEFORE_HEADER), 1):
        for separator in _SEPARATORS:
            row = line[1][:100_000].decode(errors="ignore")
            cells = next(csv.reader([row], delimiter=separator, skipinitialspace=separator != " "))
            if any(names := [cell.strip() for cell in cells]):
                candidates.append(_Header(names, separator, number, line.end()))
    if not candidates:
        raise InputError(f"{name} is empty.")

    def rank(header: _Header) -> tuple[int, bool, int]:
        found = set(map(fold, wanted)) & set(map(fold, header.names))
        words = sum(name[:1].isalpha() for name in header.names)
        # A title that mentions the columns splits into them only at spaces.
        return len(found), header.separator != " ", words

    return max(candidates, key=rank)


def _with_unnamed(header: _Header, first: list[str], content: bytes) -> list[str]:
    """The header's names, with a blank one for a column that only the rows have."""
    names = header.names
    if len(first) == len(names) - 1 and not names[-1]:
        return names[:-1]
    if len(first) == len(names) + 1:
        # R's write.table gives row names, which it quotes, no heading.
        if content.startswith(b'"', header.end):
            return ["", *names] if first[-1] else [*names, ""]
        if not first[-1]:
            return [*names, ""]
    return names


def _parse(body: pa.Buffer, names: list[str], separator: str) -> pa.Table:
    def skip_if_blank(row: pyarrow.csv.InvalidRow) -> str:
        return "error" if row.text.strip(f' \t"{separator}') else "skip"

    keys = [str(number) for number in range(len(names))]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(body),
        pyarrow.csv.ReadOptions(column_names=keys),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, invalid_row_handler=skip_if_blank
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
    )

    def filled(column: pa.ChunkedArray) -> pa.ChunkedArray:
        return pc.binary_length(pc.utf8_trim_whitespace(column)).cast(pa.bool_())

    if not pc.all(filled(table[0])).as_py():
        table = table.filter(reduce(pc.or_, map(filled, table.columns)))
    return table.rename_columns(names)
