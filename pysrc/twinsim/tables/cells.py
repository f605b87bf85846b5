"""What cells hold, found for a whole Arrow column at once."""

import re
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Cells: TypeAlias = pa.Array | pa.ChunkedArray

# Arrow and Python's `re` both read these patterns.
MISSING = r"(?i)^(|\.|na|nan|n/a|null|none|<na>|#n/a|#div/0!|#num!)$"
FLOAT = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
WITH_THOUSANDS = r"^[+-]?[1-9]\d{0,2}([,.'’ _]\d{3})+([.,]\d+)?$"
# A label is a number only if nothing is lost by reading it so, as the zeros of 007 would be.
NUMERIC_LABEL = r"^[+-]?((0|[1-9]\d*)([.,]\d+)?|[.,]\d+)([eE][+-]?\d+)?$"
# Any number, however its decimals and thousands are marked.
ANY_NUMBER = FLOAT.replace(r"\.", "[.,]") + "|" + WITH_THOUSANDS


def is_text(column: Cells) -> bool:
    return column.type in (pa.string(), pa.large_string())


def spells_number(label: str) -> bool:
    return bool(re.match(NUMERIC_LABEL, label) or re.match(WITH_THOUSANDS, label))


def tidied(text: Cells) -> Cells:
    """Remove padding, make minus signs plain, and turn each way to write "missing" into null."""
    if not pc.all(pc.string_is_ascii(text)).as_py():
        for pattern, plain in ((r"\p{Cf}", ""), (r"\p{Zs}", " "), ("\N{MINUS SIGN}", "-")):
            text = pc.replace_substring_regex(text, pattern, plain)
    text = pc.utf8_trim_whitespace(text)
    missing = pc.match_substring_regex(text, MISSING)
    return pc.if_else(missing, pa.nulls(len(text), text.type), text)


def matching(text: Cells, pattern: str) -> np.ndarray:
    """Mark the cells in which the pattern is found. It is found in no null."""
    return to_mask(pc.match_substring_regex(text, pattern))


def present(column: Cells) -> np.ndarray:
    """Mark the cells that are not null."""
    return to_mask(column.is_valid())


def to_numpy(column: Cells, missing: float) -> np.ndarray:
    """Convert a column of numbers, with `missing` in place of null.

    Arrow's own `to_numpy` imports pandas, which takes as long as reading a large file.
    """
    if not len(column):
        return np.full(0, missing)
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if not column.null_count:
        return np.from_dlpack(column)
    values = np.full(len(column), missing)
    values[present(column)] = np.from_dlpack(column.drop_null())
    return values


def from_numpy(values: np.ndarray) -> pa.Array:
    """Convert an array of numbers. `pa.array` would import pandas, as `to_numpy` does."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def to_mask(flags: Cells) -> np.ndarray:
    """Convert a column of booleans, with False in place of null."""
    return to_numpy(flags.cast(pa.int8()), missing=0) == 1
