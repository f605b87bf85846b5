"""Turning parsed YAML, or the values that a script passes, into plain Python values."""

import datetime
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ruamel.yaml import YAMLError
from ruamel.yaml.scalarbool import ScalarBoolean

from twinsim.errors import InputError
from twinsim.yaml_files import ExponentFloat, yaml_reader

Location = tuple[str | int, ...]  # the keys and positions that lead to a value
Lines = dict[Location, str]  # where each key was written, as in "config.yaml, line 3"

# Unquoted text that was surely meant as numbers, and would otherwise reach the study as text.
_MEANT_AS_NUMBERS = {
    r"-?[\d.]+(\s*:\s*-?[\d.]+)+|seq\(.*|range\(.*": "Write a range as {from: 1, to: 10, by: 1}",
    r"c\(.*|[-(.]*\d[\d\s.]*[,; ][-\d\s.,;)]*": (
        "Write a list as [0.5, 1], with decimal points and no thousands separators"
    ),
    r"-?[\d.]+\s*(/|\^|\*\*?)\s*-?[\d.]+|[\d.]+\s*%": "Write the number out, as 0.25 or 1e4",
}
# YAML's aliases can make a small file expand without bound.
_MOST_VALUES = 2_000_000
_DEEPEST = 50


def as_plain(values: Any, file: Path | None = None, lines: Lines | None = None) -> Any:
    """Return dicts, lists and scalars. If they come from a file, note their keys' `lines`."""
    return _Converter(file, {} if lines is None else lines).convert(values, ())


def refusal(at: Location, problem: str, lines: Lines, source: str) -> InputError:
    """Make the error for a key, with the line of that key or of the nearest one above it."""
    enclosing = (at[:length] for length in range(len(at), 0, -1))
    place = next((lines[location] for location in enclosing if location in lines), source)
    key = ".".join(part for part in at if isinstance(part, str))
    subject = f"`{key}`" if key else "it"
    full_stop = "" if problem.endswith((".", "?")) else "."
    return InputError(f"{place}: {subject} {problem}{full_stop}")


def with_types_restored(given: Any) -> Any:
    """Read numbers and booleans in nested `--config` values, which Snakemake leaves as text."""
    if isinstance(given, Mapping):
        return {key: with_types_restored(value) for key, value in given.items()}
    if isinstance(given, list):
        return [with_types_restored(value) for value in given]
    if isinstance(given, str) and re.fullmatch(r"[-+.]*\w[-+.\w]*", given):
        with suppress(YAMLError):
            return yaml_reader().load(given)
    return given


class _Converter:
    def __init__(self, file: Path | None, lines: Lines) -> None:
        self._file = file
        self._source = str(file or "The config")
        self._lines = lines
        self._count = 0

    def convert(self, node: Any, at: Location) -> Any:
        self._count += 1
        if self._count > _MOST_VALUES or len(at) > _DEEPEST:
            raise InputError(f"{self._source}: too large. Put data under `inputs`.")
        if isinstance(node, Mapping):
            return self._mapping(node, at)
        if hasattr(node, "columns"):  # It is a data frame, of polars or else of pandas.
            node = node.to_dicts() if hasattr(node, "to_dicts") else node.to_dict("records")
        if hasattr(node, "tolist"):
            node = node.tolist()
        if isinstance(node, list | tuple | range):
            return [self.convert(item, (*at, position)) for position, item in enumerate(node)]
        return self._scalar(node, at)

    def _mapping(self, node: Mapping[Any, Any], at: Location) -> dict[str, Any]:
        if hasattr(node, "lc"):  # ruamel.yaml keeps the line and column of each key here.
            for key, (line, *_) in (node.lc.data or {}).items():
                self._lines[*at, str(key)] = f"{self._file}, line {line + 1}"
        # Keys become text, and 1 and "1" are then the same one.
        for key, count in Counter(self._text(key, at) for key in node).items():
            if count > 1:
                raise self._refusal((*at, key), "is there twice. Keep one of them")
        return {str(key): self.convert(value, (*at, str(key))) for key, value in node.items()}

    def _scalar(self, node: Any, at: Location) -> Any:
        if self._file and type(node) is str:  # Quoted text has a subclass of its own.
            self._refuse_if_meant_as_numbers(node, at)
        if isinstance(node, bool | ScalarBoolean):
            return bool(node)
        if isinstance(node, float):
            # 1e4 is how people write a count, and 10.0 is not.
            is_count = isinstance(node, ExponentFloat) and node.is_integer() and abs(node) < 2**53
            return int(node) if is_count else float(node)
        if isinstance(node, int):
            if node.bit_length() > 1023:  # No float could hold it.
                raise self._refusal(at, "is too large a number")
            return int(node)
        if isinstance(node, str | Path | datetime.date):
            return self._text(node, at)
        if node is None:
            return None
        raise self._refusal(at, "must be a number, text, a list or a mapping")

    def _refuse_if_meant_as_numbers(self, text: str, at: Location) -> None:
        for pattern, mend in _MEANT_AS_NUMBERS.items():
            if re.fullmatch(pattern, text):
                problem = f"is `{text}`, which YAML reads as text"
                raise self._refusal(at, f"{problem}. {mend}; or quote it, if text is meant")

    def _text(self, node: Any, at: Location) -> str:
        text = str(node)
        if found := re.search("[\0\ud800-\udfff]", text):
            raise self._refusal(at, f"holds {found[0]!a}, which is not a character. Remove it")
        return text

    def _refusal(self, at: Location, problem: str) -> InputError:
        return refusal(at, problem, self._lines, self._source)
