"""A user's table, and its columns as numbers or as labels."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twinsim.errors import InputError, nearest
from twinsim.tables import marks
from twinsim.tables.read_text import fold, visible

_MISSING = r"(?i)^(|\.|na|nan|n/a|null|none|<na>|#n/a|#div/0!|#num!)$"
_NUMBER = r"[+-]?((0|[1-9]\d*)([.,]\d+)?|[.,]\d+)([eE][+-]?\d+)?"
_PLAIN_DIGITS = str.maketrans("０１２３４５６７８９．，－−", "0123456789.,--")
_POINT = r"\d\.|\.\d"
_MIXED = f"but other numbers have a comma. {marks.MEND}"


class Labels(NamedTuple):
    codes: np.ndarray  # for each row, its place in `values`
    values: list[Any]


@dataclass
class Table:
    name: str
    data: pa.Table
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    separator: str = ""
    unread: dict[str, str] = field(default_factory=dict)  # R's classes that cannot be read
    # A column of codes as its labels, if it has any. As numbers, it keeps the codes.
    value_labels: Callable[[str], pa.ChunkedArray | None] = lambda name: None

    def find(self, wanted: str) -> str:
        """The column of this name; failing that, of this name in another letter case."""
        names = self.data.column_names
        found = [n for n in names if n == wanted] or [n for n in names if fold(n) == fold(wanted)]
        if not found:
            raise InputError(f"{self.name} has no column `{wanted}`. {nearest(wanted, names)}")
        if len(found) > 1:
            raise InputError(f"{self.name} has {len(found)} columns named `{wanted}`. Rename one.")
        if kind := self.unread.get(found[0]):
            raise InputError(
                f"{self.name}: `{found[0]}` has R's class `{kind}`, which twinsim cannot read. "
                "Convert it with as.numeric() or as.character() before saving."
            )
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
            if pa.types.is_temporal(self.data[name].type):
                raise InputError(f"{self.name}: `{name}` holds dates or times, not numbers.")
            try:
                found[name] = _filled(self.data[name].cast(pa.float64(), safe=False), np.nan)
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                untidy[name] = _tidied(self._text(name))
        texts = {name: self.data[name] for name in names if marks.is_text(self.data[name])} | untidy
        with_commas = [name for name, text in untidy.items() if _matching(text, ",").any()]
        for name, text in texts.items():
            if not marks.shows_decimals(text, "," if name in with_commas else "."):
                self._refuse_thousands(name, text)
        for name, text in texts.items() if with_commas else ():
            self.refuse(name, _matching(text, _POINT), _MIXED)
        for name, text in untidy.items():
            text = pc.replace_substring(text, ",", ".")
            number = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
            faulty = ~_matching(text, number) & _flags(text.is_valid())
            if faulty.any():
                self._refuse_thousands(name, untidy[name])
            self.refuse(name, faulty, "which is not a number. Write a missing value as NA")
            found[name] = _filled(text.cast(pa.float64()), np.nan)
        return found

    @cached_property
    def _marks(self) -> set[str]:
        return marks.shown_in(self.data.columns)

    def _refuse_thousands(self, name: str, text: pa.ChunkedArray, rows: Any = slice(None)) -> None:
        """Stop at a number that has a thousands mark, or may have. `text[rows]` is the column."""
        if not (grouped := _matching(text, marks.GROUPED)).any():
            return
        for mark, word in marks.NAMES.items():
            grouped &= ~_matching(text, rf"^[+-]?\d+[{mark}]\d+$")
            unsure = _matching(text, marks.either_way(mark))
            if unsure.any() and not self._marks_decimals(mark, text):
                problem = f"whose {word} could mark decimals or thousands. {marks.MEND}"
                self.refuse(name, unsure[rows], problem)
        self.refuse(name, grouped[rows], f"which has a thousands mark. {marks.MEND}")

    def _marks_decimals(self, mark: str, text: pa.ChunkedArray) -> bool:
        """The column itself tells best, then the other columns, and then the separator."""
        usual = mark == "." and self.separator in (",", "") and self._marks != {","}
        if usual or marks.shows_decimals(text, mark):
            return True
        if self._marks:
            return self._marks == {mark}
        uneven = (_matching(text, marks.either_way(mark)) & ~_matching(text, "00$")).any()
        return (mark == ",") == (self.separator == ";") and bool(uneven)

    def labels(self, name: str, as_numbers: bool = False, versions: bool = True) -> Labels:
        """A column's distinct values: a factor's in level order, else in order of appearance.

        Texts that look the same are one value. With `as_numbers`, text that all spells numbers
        becomes numbers, in rising order; with `versions`, not if that would merge 1.1 and 1.10.
        """
        codes, dictionary = self._encoded(name, self.value_labels(name))
        if dictionary.type == pa.float32():  # As a double, its 0.1 would be 0.10000000149.
            dictionary = dictionary.cast(pa.string()).cast(pa.float64())
        values = [*map(_label, dictionary.to_pylist()), None]
        if as_numbers and (texts := _spelling_numbers(values)):
            text = _tidied(pa.chunked_array([dictionary.cast(pa.string()), pa.nulls(1, "string")]))
            self._refuse_thousands(name, text, codes)
            if commas := any("," in text for text in texts):
                self.refuse(name, _matching(text, _POINT)[codes], _MIXED)
            # Among decimal points, a label such as 10,20 is a pair.
            if not commas or self.separator == ";" or "." not in self._marks:
                values = _as_numbers(values, texts, versions)
        distinct = list(dict.fromkeys(values))
        if as_numbers and not any(isinstance(value, str) for value in distinct):
            distinct.sort(key=lambda value: (value is None, value))
        places = {value: place for place, value in enumerate(distinct)}
        return Labels(np.array([places[value] for value in values])[codes], distinct)

    def codes(self, name: str) -> np.ndarray:
        """Equal numbers for equal cells, and -1 for missing ones; quick for any number of them."""
        codes, dictionary = self._encoded(name)
        text = pa.chunked_array([dictionary.cast(pa.string())])
        if _matching(text, r"\D|^$").any():  # 1000, 1000.0 and 1,000 are the same replicate.
            text = pc.replace_substring_regex(_tidied(text), r"^(\d+)[.,]00?$", r"\1")
            bare = pc.replace_substring_regex(text, r"[,.'’ _]", "")
            text = pc.if_else(pc.match_substring_regex(text, marks.GROUPED), bare, text)
        same = text.combine_chunks().dictionary_encode().indices.cast(pa.int64())
        return np.append(_filled(same, -1), -1)[codes]

    def _encoded(self, name: str, shown: Any = None) -> tuple[np.ndarray, pa.Array]:
        try:
            encoded = (shown or self.data[name]).dictionary_encode().combine_chunks()
        except pa.ArrowNotImplementedError:
            raise InputError(f"{self.name}: `{name}` must hold one value in each row.") from None
        return _filled(encoded.indices.cast(pa.int64()), -1), encoded.dictionary

    def _text(self, name: str) -> pa.ChunkedArray:
        try:
            return self.data[name].cast(pa.string())
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            raise InputError(f"{self.name}: `{name}` must hold one number in each row.") from None


def _tidied(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without padding, with plain minus signs, and with null for each way to write "missing"."""
    if not pc.all(pc.string_is_ascii(text)).as_py():
        for pattern, plain in ((r"\p{Cf}", ""), (r"\p{Zs}", " "), ("\N{MINUS SIGN}", "-")):
            text = pc.replace_substring_regex(text, pattern, plain)
    text = pc.utf8_trim_whitespace(text)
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
    text = visible(str(value))
    plain = text.translate(_PLAIN_DIGITS)
    return plain if re.fullmatch(_NUMBER, plain) else text or None


def _spelling_numbers(values: list[Any]) -> set[str]:
    """The texts that are not missing values, if all of them spell numbers."""
    texts = {value for value in values if isinstance(value, str) and not re.match(_MISSING, value)}
    return texts if all(map(spells_number, texts)) else set()


def spells_number(text: str) -> bool:
    return bool(re.fullmatch(_NUMBER, text) or re.match(marks.GROUPED, text))


def _as_numbers(values: list[Any], texts: set[str], versions: bool) -> list[Any]:
    numbers = {
        text: int(text) if text.lstrip("+-").isdigit() else _label(float(text.replace(",", ".")))
        for text in texts
        if re.fullmatch(_NUMBER, text)  # The others are levels of a factor that no row has.
    }
    fractions = [number for number in numbers.values() if isinstance(number, float)]
    if versions and len(set(fractions)) < len(fractions):
        return values
    return [numbers.get(value) if isinstance(value, str) else value for value in values]
