"""Arguments as text: read from a command line, and written back so that they read the same."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from twinsim.errors import InputError
from twinsim.ports.arguments.data import Computed, Formula, as_data, is_pandas, same

_NOT_WORDS = {"TRUE", "FALSE", "True", "False", "NULL", "None", "NA", "nan", "Inf", "inf"}


def settings(option: str, items: Iterable[str], form: str) -> dict[str, str]:
    """From `NAME=TEXT`."""
    found = {}
    for item in items:
        name, equals, text = item.partition("=")
        if not (name and equals):
            raise InputError(f"{option}: `{item}` is not {form}.")
        if name in found:
            raise InputError(f"{option}: `{name}` is given twice.")
        found[name] = text
    return found


def parse_arguments(items: Iterable[str]) -> dict[str, Any]:
    """From `NAME=JSON`. A bare word is a string, since the shell removes its quotes."""
    given = settings("--args", items, "NAME=JSON, such as n=20 or 'x=[1, 2.5]'")
    return {name: parse_argument(name, text) for name, text in given.items()}


def parse_argument(name: str, text: str) -> Any:
    try:
        return json.loads(text)
    except (json.JSONDecodeError, RecursionError):
        value = special(name, text)
    if value is text and (text in _NOT_WORDS or not re.fullmatch(r"[^\W\d][\w./-]*", text)):
        raise InputError(
            f"The value of `{name}`, {text:.200}, is not JSON. Write it like 0.5, true, "
            'null, Infinity, "text" or [1, 2, null], in the shell\'s quotes. '
            f"For R code, write {name}=r:CODE."
        )
    return value


def special(name: str, text: str) -> Any:
    """What `@file`, `int:[...]`, `r:code`, `py:code` or `y ~ x` stands for; other text as it is."""
    prefix, _, rest = text.partition(":")
    if text.startswith("@") and text != "@":
        from twinsim.ports.arguments.data_files import read_frame

        return read_frame(text[1:])
    if prefix in ("r", "py") and rest:
        return Computed(prefix, rest)
    if prefix == "int" and rest:
        return _integers(name, rest)
    is_formula = "~" in text.rstrip("~ ") and not text.startswith(("~/", '"', "[", "{"))
    return Formula(text) if is_formula else text


def read_texts(args: Mapping[str, Any]) -> dict[str, Any]:
    """Return arguments given in Python, with each string read as `ports.yaml` reads it."""
    return {name: special(name, x) if type(x) is str else x for name, x in args.items()}


def as_python_argument(value: Any) -> Any:
    """Return what to give in Python so that `read_texts` gives this very value."""
    if isinstance(value, Computed):
        return as_text(value)
    is_misread = type(value) is str and re.search(r"^(@.|r:.|py:.|int:.)|~", value)
    return f"py:{value!r}" if is_misread else value


def _integers(name: str, text: str) -> Any:
    try:
        numbers = np.array(json.loads(text), float)
    except (ValueError, TypeError):
        numbers = np.array(np.nan)
    if not (abs(numbers) < 2**53).all() or (numbers % 1).any():
        raise InputError(f"`{name}`: int: needs whole numbers, none missing, as in int:[1,2,2].")
    return numbers.astype(int) if numbers.ndim else int(numbers)


def as_text(value: Any) -> str | None:
    """What to type after `NAME=` for this very value; None if nothing will do."""
    if isinstance(value, Formula):
        return str(value)
    if isinstance(value, Computed):
        return f"{value.language}:{value.code}"
    text = json.dumps(as_json(value), ensure_ascii=False, separators=(",", ":"))
    value = as_data(value)
    if isinstance(value, np.ndarray) and value.dtype == int and value.size:
        return f"int:{text}"
    source = as_source(value)
    if source and same(as_data(json.loads(text)), value):
        return text
    return source and f"py:{source}"


def as_json(value: Any) -> Any:
    """Lists and dicts, with None for what is missing in an array; a data frame by its columns."""
    if isinstance(value, Computed):
        return as_text(value)
    if isinstance(value, Mapping) or is_pandas(value, "DataFrame"):
        return {str(key): as_json(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [None if isinstance(x, float) and x != x else as_json(x) for x in value]
    return value if isinstance(value, str | int | float | None) else str(value)


def as_source(value: Any) -> str | None:
    """Python code for a value, in terms of `np` and `pd`."""
    try:
        return _source(value)
    except (TypeError, ValueError):
        return None


def _source(value: Any) -> str:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return repr(value).replace("nan", "np.nan").replace("inf", "np.inf")
    if isinstance(value, Formula):
        return f"Formula({_source(str(value))})"
    if isinstance(value, str | Path):
        return json.dumps(str(value), ensure_ascii=False)
    if isinstance(value, int | float | complex | range | bytes | None):
        return repr(value)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_source(k)}: {_source(x)}" for k, x in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_source, value)) + "]"
    if isinstance(value, np.ndarray):
        items = value.tolist()
        kind = "" if np.array(items).dtype == value.dtype else f", {_source(str(value.dtype))}"
        return f"np.array({_source(items)}{kind})"
    return _pandas_source(value)


def _pandas_source(value: Any) -> str:
    if is_pandas(value, "Categorical"):
        items = [None if x != x else x for x in value.tolist()]
        parts = _source(items), _source(value.categories.tolist()), str(value.ordered)
        return f"pd.Categorical({', '.join(parts)})"
    if not is_pandas(value, "DataFrame", "Series"):
        raise TypeError(type(value).__name__)
    labels = value.index.tolist()
    index = "" if labels == list(range(len(labels))) else f", {_source(labels)}"
    if value.ndim == 1:
        return f"pd.Series({_source(_column(value))}{index})"
    return f"pd.DataFrame({_source({name: _column(x) for name, x in value.items()})}{index})"


def _column(series: Any) -> Any:
    if is_pandas(series.array, "Categorical"):
        return series.array
    return series.astype(object).where(series.notna(), np.nan).tolist()
