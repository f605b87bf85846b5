"""A user's table, from a file or a data frame, and its columns as numbers or as labels."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twinsim.errors import CodeError, InputError, nearest
from twinsim.external.read_text import fold, read_delimited

_MISSING = r"(?i)^(|\.|na|nan|n/a|null|none|<na>|#n/a|#div/0!|#num!)$"
_NUMBER = r"[+-]?((0|[1-9]\d*)([.,]\d+)?|[.,]\d+)([eE][+-]?\d+)?"
_THOUSANDS = r"^[+-]?[1-9]\d{0,2},\d{3}$"


class Labels(NamedTuple):
    codes: np.ndarray  # for each row, its place in `values`
    values: list[Any]


@dataclass
class Table:
    name: str
    data: pa.Table
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    separator: str = ""

    def find(self, wanted: str) -> str:
        """The column of this name; failing that, of this name in another letter case."""
        names = self.data.column_names
        found = [n for n in names if n == wanted] or [n for n in names if fold(n) == fold(wanted)]
        if not found:
            raise InputError(f"{self.name} has no column `{wanted}`. {nearest(wanted, names)}")
        if len(found) > 1:
            raise InputError(f"{self.name} has {len(found)} columns named `{wanted}`. Rename one.")
        return found[0]

    def refuse(self, name: str, faulty: np.ndarray, problem: str) -> None:
        """Stop at the first row, if any, that `faulty` marks."""
        if faulty.any():
            row = int(faulty.argmax())
            cell = self.data[name][row].as_py()
            shown = "empty" if cell in (None, "") else f"{cell!r:.60}"
            raise InputError(f"{self.name}, {self.place(row)}: `{name}` is {shown}, {problem}.")

    def numbers(self, names: Sequence[str]) -> dict[str, np.ndarray]:
        """Columns as floats, with NaN where missing. All must use one decimal mark."""
        found, untidy = {}, {}
        for name in names:
            try:
                found[name] = _filled(self.data[name].cast(pa.float64(), safe=False), np.nan)
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                untidy[name] = _tidied(self._text(name))
        with_commas = [name for name in untidy if _matching(untidy[name], ",").any()]
        if with_commas:
            self._check_decimal_commas(names, [untidy[name] for name in with_commas])
        for name, text in untidy.items():
            text = pc.replace_substring(text, ",", ".")
            number = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
            faulty = ~_matching(text, number) & _flags(text.is_valid())
            self.refuse(name, faulty, "which is not a number. Write a missing value as NA")
            found[name] = _filled(text.cast(pa.float64()), np.nan)
        return found

    def _check_decimal_commas(self, names: Sequence[str], texts: list[pa.ChunkedArray]) -> None:
        mend = "Save the numbers with one decimal mark and no thousands separator"
        for name in names:
            if self.data[name].type in (pa.string(), pa.large_string()):
                has_point = _matching(self.data[name], r"\d\.|\.\d")
                self.refuse(name, has_point, f"but other numbers have a comma. {mend}")
        sure = any((_matching(t, ",") & ~_matching(t, _THOUSANDS)).any() for t in texts)
        if self.separator != ";" and not sure:
            for name in names:
                unsure = _matching(self._text(name), ",")
                self.refuse(name, unsure, f"whose comma could mark decimals or thousands. {mend}")

    def labels(self, name: str, as_numbers: bool = False) -> Labels:
        """A column's distinct values: a factor's in level order, else in order of appearance.

        With `as_numbers`, text that all spells numbers becomes numbers, in rising order.
        """
        codes, dictionary = self._encoded(name)
        values = [*map(_label, dictionary.to_pylist()), None]
        if as_numbers:
            values = _numbers_if_all_are(values)
        distinct = list(dict.fromkeys(values))
        if as_numbers and not any(isinstance(value, str) for value in distinct):
            distinct.sort(key=lambda value: (value is None, value))
        places = {value: place for place, value in enumerate(distinct)}
        return Labels(np.array([places[value] for value in values])[codes], distinct)

    def codes(self, name: str) -> np.ndarray:
        """Equal numbers for equal cells, and -1 for missing ones; quick for any number of them."""
        codes, dictionary = self._encoded(name)
        missing = _flags(_tidied(pa.chunked_array([dictionary.cast(pa.string())])).is_null())
        return np.where(np.append(missing, True)[codes], -1, codes)

    def _encoded(self, name: str) -> tuple[np.ndarray, pa.Array]:
        try:
            encoded = self.data[name].dictionary_encode().combine_chunks()
        except pa.ArrowNotImplementedError:
            raise InputError(f"{self.name}: `{name}` must hold one value in each row.") from None
        return _filled(encoded.indices.cast(pa.int64()), -1), encoded.dictionary

    def _text(self, name: str) -> pa.ChunkedArray:
        try:
            return self.data[name].cast(pa.string())
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            raise InputError(f"{self.name}: `{name}` must hold one number in each row.") from None


def read_table(source: Any, wanted: Sequence[str] = ()) -> Table:
    """A data frame, or a CSV, Parquet or RDS file. `wanted` columns help to find a CSV's header."""
    if not isinstance(source, str | PathLike):
        return Table("The data frame", _from_frame(source, "The data frame"))
    path = Path(source)
    try:
        if path.suffix.lower() == ".rds":
            return Table(str(path), _from_frame(_read_rds(path), str(path)))
        content = path.read_bytes()
        if content.startswith(b"PAR1"):
            from pyarrow.parquet import ParquetFile

            return Table(str(path), ParquetFile(pa.BufferReader(content)).read())
        if path.suffix.lower() == ".gz":
            content = pa.input_stream(pa.BufferReader(content), compression="gzip").read()
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}.") from None
    return Table(str(path), *read_delimited(content, str(path), wanted))


def _read_rds(path: Path) -> Any:
    from twinsim.r.session import RSession

    path.stat()  # a missing file need not wait for R
    with RSession() as r:
        try:
            return r.call("readRDS", path)
        except CodeError as error:
            raise InputError(f"{path} is not a file from saveRDS(). R says:\n{error}") from None


def _from_frame(frame: Any, name: str) -> pa.Table:
    import pandas as pd

    if isinstance(frame, dict) or getattr(frame, "names", None):
        try:
            frame = pd.DataFrame(frame, columns=getattr(frame, "names", None))
        except ValueError as error:
            raise InputError(f"{name} does not hold columns of one length: {error}.") from None
    if not isinstance(frame, pd.DataFrame):
        if hasattr(frame, "__arrow_c_stream__") and hasattr(frame, "columns"):
            return pa.table(frame)
        raise InputError(f"{name} must be a data frame, but it is a {type(frame).__name__}.")
    frame = frame.reset_index([n for n in frame.index.names if n and n not in frame.columns])
    arrays = []
    for _, column in frame.items():
        try:
            arrays.append(pa.array(column))
        except pa.ArrowException:  # objects of several types
            arrays.append(pa.array(column.astype("string")))
    return pa.table(arrays, names=[str(name) for name in frame.columns])


def _tidied(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without padding, with plain minus signs, and with null for each way to write "missing"."""
    text = pc.replace_substring(pc.utf8_trim_whitespace(text), "\N{MINUS SIGN}", "-")
    missing = pc.match_substring_regex(text, _MISSING)
    return pc.if_else(missing, pa.nulls(len(text), text.type), text)


def _filled(column: Any, missing: float) -> np.ndarray:
    # Through DLPack, because `to_numpy` imports pandas, which takes as long as a large file.
    column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    if not column.null_count:
        return np.from_dlpack(column)
    values = np.full(len(column), missing)
    values[_flags(column.is_valid())] = np.from_dlpack(column.drop_null())
    return values


def _flags(column: Any) -> np.ndarray:
    return _filled(column.cast(pa.int8()), 0) == 1


def _matching(text: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return _flags(pc.match_substring_regex(text, pattern))


def _label(value: Any) -> Any:
    if isinstance(value, float):
        return None if value != value else int(value) if value.is_integer() else value
    if value is None or isinstance(value, int):
        return value
    return str(value).strip() or None


def _numbers_if_all_are(values: list[Any]) -> list[Any]:
    texts = {value for value in values if isinstance(value, str)}
    missing = {text for text in texts if re.match(_MISSING, text)}
    if texts == missing or not all(re.fullmatch(_NUMBER, text) for text in texts - missing):
        return values
    numbers = {
        text: int(text) if text.isdigit() else _label(float(text.replace(",", ".")))
        for text in texts - missing
    }
    if len(set(numbers.values())) < len(numbers):  # versions such as 1.1 and 1.10
        return values
    return [numbers.get(value) if value in texts else value for value in values]
