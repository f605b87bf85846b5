"""A user's table, and its columns as numbers or as labels."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twinsim.errors import InputError, nearest
from twinsim.tables import cells, marks
from twinsim.tables.cells import Cells, matching
from twinsim.tables.spelling import fold, visible

_PLAIN_DIGITS = str.maketrans("０１２３４５６７８９．，－−", "0123456789.,--")
_DECIMAL_POINT = r"\d\.|\.\d"
_MEND_MARKS = "Save the numbers with one decimal mark and no thousands separator"
_MIXED_MARKS = f"but other numbers have a comma. {_MEND_MARKS}"


class Labels(NamedTuple):
    codes: np.ndarray  # for each row, its place in `values`
    values: list[Any]

    def by_row(self) -> list[Any]:
        return [self.values[code] for code in self.codes]


@dataclass
class InputTable:
    """A table as it was saved, with what is needed to name a faulty cell.

    The columns of a text file are still text. Row names are in a column whose name is empty.
    """

    name: str
    data: pa.Table
    place: Callable[[int], str] = lambda row: f"row {row + 1}"  # where the user finds a row
    separator: str = ""  # of a text file
    empty_rows: int = 0  # how many rows were left out, because all their cells are empty
    unread: dict[str, str] = field(default_factory=dict)  # R's classes that cannot be read
    # A column of Stata's codes as its labels, if it has any. As numbers, it keeps the codes.
    value_labels: Callable[[str], pa.ChunkedArray | None] = lambda name: None

    def find(self, wanted: str) -> str:
        """Return the name of this column; failing that, of the one in another letter case."""
        names = self.data.column_names
        found = [name for name in names if name == wanted]
        found = found or [name for name in names if fold(name) == fold(wanted)]
        if not found:
            hint = nearest(wanted, filter(None, names))
            raise InputError(f"{self.name} has no column `{wanted}`. {hint}")
        if len(found) > 1:
            raise InputError(f"{self.name} has {len(found)} columns named `{wanted}`. Rename one.")
        if kind := self.unread.get(found[0]):
            raise InputError(
                f"{self.name}: `{found[0]}` has R's class `{kind}`, which twinsim cannot read. "
                "Convert it with as.numeric() or as.character() before saving."
            )
        return found[0]

    def refuse(self, column: str | int, faulty: np.ndarray, problem: str) -> None:
        """Stop at the first row, if any, that `faulty` marks, and show its cell in this column."""
        if not faulty.any():
            return
        row = int(faulty.argmax())
        cell = self.data[column][row].as_py()
        name = self.data.field(column).name
        subject = f"`{name}`" if name else "the cell with no heading"
        shown = "empty" if cell in (None, "") else f"{cell!r:.60}"
        raise InputError(f"{self.name}, {self.place(row)}: {subject} is {shown}, {problem}.")

    def numbers(self, names: Sequence[str]) -> dict[str, np.ndarray]:
        """Read columns as floats, with NaN where missing. All must use one decimal mark."""
        found: dict[str, np.ndarray] = {}
        texts: dict[str, Cells] = {}
        for name in names:
            column = self.data[name]
            if pa.types.is_temporal(column.type):
                raise InputError(f"{self.name}: `{name}` holds dates or times, not numbers.")
            try:
                found[name] = cells.to_numpy(column.cast(pa.float64(), safe=False), np.nan)
                if cells.is_text(column):
                    texts[name] = column
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                texts[name] = cells.tidied(self._as_text(name))
        untidy = [name for name in texts if name not in found]
        with_commas = [name for name in untidy if matching(texts[name], ",").any()]
        for name, text in texts.items():
            if not marks.shows_decimals(text, "," if name in with_commas else "."):
                self._refuse_thousands(name, text)
        if with_commas:
            for name, text in texts.items():
                self.refuse(name, matching(text, _DECIMAL_POINT), _MIXED_MARKS)
        return found | {name: self._parsed(name, texts[name]) for name in untidy}

    def _as_text(self, name: str) -> pa.ChunkedArray:
        try:
            return self.data[name].cast(pa.string())
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            raise InputError(f"{self.name}: `{name}` must hold one number in each row.") from None

    def _parsed(self, name: str, text: Cells) -> np.ndarray:
        """Read tidied text as floats, once its commas are known to mark decimals."""
        with_points = pc.replace_substring(text, ",", ".")
        faulty = cells.present(text) & ~matching(with_points, cells.FLOAT)
        if faulty.any():
            self._refuse_thousands(name, text)
        self.refuse(name, faulty, "which is not a number. Write a missing value as NA")
        return cells.to_numpy(with_points.cast(pa.float64()), np.nan)

    @cached_property
    def _decimal_marks(self) -> set[str]:
        return marks.shown_in(self.data)

    def _refuse_thousands(self, name: str, text: Cells, rows: Any = slice(None)) -> None:
        """Stop at a number that has a thousands mark, or may have. `text[rows]` is the column."""
        grouped = matching(text, cells.WITH_THOUSANDS)
        if not grouped.any():
            return
        for mark, word in marks.NAMES.items():
            unsure = matching(text, marks.ambiguous(mark))
            grouped &= ~matching(text, rf"^[+-]?\d+[{mark}]\d+$")
            if unsure.any() and not marks.is_decimal_mark(
                mark, text, self._decimal_marks, self.separator
            ):
                problem = f"whose {word} could mark decimals or thousands. {_MEND_MARKS}"
                self.refuse(name, unsure[rows], problem)
        self.refuse(name, grouped[rows], f"which has a thousands mark. {_MEND_MARKS}")

    def labels(self, name: str) -> Labels:
        """Return a column's distinct values: a factor's in level order, else as they appear.

        Texts that look the same are one value. None, for a missing cell, is always among them.
        """
        codes, distinct = self._encoded(name, self.value_labels(name))
        return _merged(codes, _as_labels(distinct))

    def numeric_labels(self, name: str, keep_versions: bool = True) -> Labels:
        """Return the labels, but as numbers in rising order if all of them spell numbers.

        With `keep_versions`, they stay text where numbers would merge 1.1 and 1.10.
        """
        codes, distinct = self._encoded(name, self.value_labels(name))
        values = _as_labels(distinct)
        texts = {v for v in values if isinstance(v, str) and not re.match(cells.MISSING, v)}
        if texts and all(map(cells.spells_number, texts)):
            # The null at the end is what the code -1 of a missing cell picks.
            text = cells.tidied(pa.chunked_array([distinct.cast("string"), pa.nulls(1, "string")]))
            self._refuse_thousands(name, text, codes)
            has_commas = any("," in each for each in texts)
            if has_commas:
                self.refuse(name, matching(text, _DECIMAL_POINT)[codes], _MIXED_MARKS)
            # Among decimal points, a label such as 10,20 is a pair.
            are_pairs = has_commas and self.separator != ";" and "." in self._decimal_marks
            if not are_pairs:
                values = _as_numbers(values, texts, keep_versions)
        return _merged(codes, values, rising=not any(isinstance(v, str) for v in values))

    def codes(self, name: str) -> np.ndarray:
        """Number the distinct cells, with -1 for missing ones. This is quick for any number."""
        codes, distinct = self._encoded(name)
        text = pa.chunked_array([distinct.cast(pa.string())])
        if matching(text, r"\D|^$").any():  # 1000, 1000.0 and 1,000 are the same replicate.
            text = pc.replace_substring_regex(cells.tidied(text), r"^(\d+)[.,]00?$", r"\1")
            digits = pc.replace_substring_regex(text, r"[,.'’ _]", "")
            text = pc.if_else(pc.match_substring_regex(text, cells.WITH_THOUSANDS), digits, text)
        merged = text.combine_chunks().dictionary_encode().indices.cast(pa.int64())
        return np.append(cells.to_numpy(merged, -1), -1)[codes]

    def _encoded(self, name: str, shown: Cells | None = None) -> tuple[np.ndarray, pa.Array]:
        """Return each row's place among the distinct cells, or -1 for null, and those cells."""
        column = self.data[name] if shown is None else shown
        try:
            encoded = column.dictionary_encode().combine_chunks()
        except pa.ArrowNotImplementedError:
            raise InputError(f"{self.name}: `{name}` must hold one value in each row.") from None
        return cells.to_numpy(encoded.indices.cast(pa.int64()), -1), encoded.dictionary


def _merged(codes: np.ndarray, values: list[Any], rising: bool = False) -> Labels:
    """Give equal values one code."""
    distinct = list(dict.fromkeys(values))
    if rising:
        distinct.sort(key=lambda value: (value is None, value))
    places = {value: place for place, value in enumerate(distinct)}
    return Labels(np.array([places[value] for value in values])[codes], distinct)


def _as_labels(distinct: pa.Array) -> list[Any]:
    """Return the label of each cell, and then None, which the code -1 picks."""
    if distinct.type == pa.float32():  # As a double, its 0.1 would be 0.10000000149.
        distinct = distinct.cast(pa.string()).cast(pa.float64())
    return [*map(_label, distinct.to_pylist()), None]


def _label(value: Any) -> Any:
    if isinstance(value, float):
        if math.isnan(value):
            return None
        return int(value) if value.is_integer() else value
    if value is None or isinstance(value, int):
        return value
    text = visible(str(value))
    plain = text.translate(_PLAIN_DIGITS)
    if re.match(cells.NUMERIC_LABEL, plain):
        return plain
    return text or None


def _as_numbers(values: list[Any], texts: set[str], keep_versions: bool) -> list[Any]:
    """Replace `texts` among the values by their numbers, and any other text by None."""
    # Those that are left out here are levels of a factor that no row has.
    numbers = {text: _number(text) for text in texts if re.match(cells.NUMERIC_LABEL, text)}
    fractions = [number for number in numbers.values() if isinstance(number, float)]
    if keep_versions and len(set(fractions)) < len(fractions):
        return values
    return [numbers.get(value) if isinstance(value, str) else value for value in values]


def _number(text: str) -> int | float:
    if text.lstrip("+-").isdigit():
        return int(text)  # A float would round a long one.
    return _label(float(text.replace(",", ".")))
