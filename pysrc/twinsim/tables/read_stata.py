"""Stata's .dta files, read by pandas."""

import io
import warnings
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from twinsim.errors import InputError


def read_stata(content: bytes, name: str) -> pd.DataFrame:
    """With the numbers behind value labels, and with NaN for `.` and for `.a` to `.z`."""
    try:
        return _read(content, convert_categoricals=False)
    except Exception as error:  # On a damaged file, pandas lets errors of any kind out.
        raise InputError(
            f"{name} is damaged, or is not a Stata file: {str(error).rstrip('.'):.200}. "
            "Save it again, or export it as CSV."
        ) from None


def value_labels(content: bytes, name: str, column: str) -> pa.ChunkedArray | None:
    """A column as Stata shows it, in the order of its numbers; None if it has no value labels."""
    try:
        shown = _read(content, columns=[column])[column]
    except ValueError:
        raise InputError(
            f"{name}: two values of `{column}` have the same label. Give each its own."
        ) from None
    if not isinstance(shown.dtype, pd.CategoricalDtype):
        return None
    # A value with no label stays a number, and has the column's precision.
    texts = [
        each if isinstance(each, str) else _spelt(each) for each in shown.cat.categories.tolist()
    ]
    return pa.chunked_array([pa.array(shown.cat.rename_categories(texts))])


def _spelt(number: float) -> str:
    if number == int(number):
        return str(int(number))
    return str(np.float32(number) if float(np.float32(number)) == number else number)


def _read(content: bytes, **options: Any) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore", category=UnicodeWarning):
        return pd.read_stata(io.BytesIO(content), **options)
