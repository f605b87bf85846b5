"""Stata's .dta files, read by pandas."""

import io
import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from twinsim.errors import InputError
from twinsim.tables.read_frame import to_arrow
from twinsim.tables.spelling import visible
from twinsim.tables.table import InputTable


def read_stata(content: bytes, name: str) -> InputTable:
    """Read the numbers behind value labels, with NaN for `.` and for `.a` to `.z`."""
    try:
        frame = _read(content, convert_categoricals=False)
    except Exception as error:  # On a damaged file, pandas lets errors of any kind out.
        raise InputError(
            f"{name} is damaged, or is not a Stata file: {str(error).rstrip('.'):.200}. "
            "Save it again, or export it as CSV."
        ) from None
    return InputTable(name, to_arrow(frame, name), value_labels=partial(_labels, content, name))


def _labels(content: bytes, name: str, column: str) -> pa.ChunkedArray | None:
    """Return a column as Stata shows it, in the order of its numbers, if it has value labels."""
    clash = InputError(
        f"{name}: two values of `{column}` have the same label, or one has the other's number as "
        "its label. Give each its own."
    )
    try:
        shown = _read(content, columns=[column])[column]
    except ValueError:
        raise clash from None
    if not isinstance(shown.dtype, pd.CategoricalDtype):
        return None
    texts = [_as_shown(value) for value in shown.cat.categories.tolist()]
    if len(set(map(visible, texts))) < len(texts):
        raise clash
    return pa.chunked_array([pa.array(shown.cat.rename_categories(texts))])


def _as_shown(value: str | float) -> str:
    """A value with no label stays a number, and is shown in its column's precision."""
    if isinstance(value, str):
        return value
    if value == int(value):
        return str(int(value))
    is_single_precision = float(np.float32(value)) == value
    return str(np.float32(value) if is_single_precision else value)


def _read(content: bytes, **options: Any) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore", category=UnicodeWarning):
        return pd.read_stata(io.BytesIO(content), **options)
