"""Kept replicates as Arrow tables: a row per scenario, method, target and replicate."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from twinsim.engine import Outputs
from twinsim.engine.functions import Problems
from twinsim.files import replacing
from twinsim.measures import LONGEST_KEPT_VECTOR, OUTPUTS, RATES_BY_NULL, SCORES, Columns
from twinsim.names import printable

_STATUS = ("ok", "undefined", "failed")
_ROWS_PER_BATCH = 250_000

# What labels a block of rows (grid and tuning values, language, method, target), and its outputs.
Block = tuple[Mapping[str, Any], Outputs]


def column_type(values: Sequence[Any]) -> type:
    """Return the one type of a grid or tuning column. Numbers among text become text."""
    types = {type(value) for value in values if value is not None}
    if len(types) == 1:
        return types.pop()
    return float if types <= {int, float} else str


class ReplicateTable:
    """The columns of a study's replicates, which it fills from blocks of rows.

    `labels` has the values of each grid and tuning column, and `outputs` all the keys that occur.
    """

    def __init__(self, labels: Mapping[str, Sequence[Any]], outputs: Iterable[str]) -> None:
        self._label_types = {name: column_type(values) for name, values in labels.items()}
        self._label_types |= dict.fromkeys(("language", "method", "target"), str)
        keys = dict.fromkeys([*outputs, "estimate", "truth", "squared_error"])
        standard = [key for key in (*OUTPUTS, "truth", "squared_error") if key in keys]
        # Of a vector's scores, the rates by null are stored, since the report pairs them.
        hidden = {*standard, *SCORES, "components"} - set(RATES_BY_NULL)
        own = [key for key in keys if key not in hidden]
        self._numbers = standard + own
        self._has_vectors = "components" in keys

    def write(self, path: Path, blocks: Iterable[Block]) -> None:
        """Write a Parquet file, with only one batch of rows in memory at a time."""
        batches = self.batches(blocks)
        first = next(batches)
        with (
            replacing(path) as scratch,
            pq.ParquetWriter(
                scratch,
                first.schema,
                use_dictionary=[*self._label_types, "status", "message"],
                column_encoding={"replicate": "DELTA_BINARY_PACKED"},
                write_statistics=False,
                store_schema=False,  # Without Arrow's own schema, text reads back as plain text.
            ) as writer,
        ):
            for batch in itertools.chain([first], batches):
                writer.write_batch(batch)

    def batches(self, blocks: Iterable[Block]) -> Iterator[pa.RecordBatch]:
        """Yield the rows in batches. There is always one, even if it has only the columns."""
        waiting: list[Block] = []
        rows = 0
        has_yielded = False
        for labels, outputs in blocks:
            waiting.append((labels, outputs))
            rows += len(outputs.span)
            if rows >= _ROWS_PER_BATCH:
                yield self._batch(waiting)
                has_yielded = True
                waiting = []
                rows = 0
        if waiting:
            yield self._batch(waiting)
        elif not has_yielded:
            yield self._batch([({"target": ""}, Outputs(range(0), {}, Problems()))])

    def _batch(self, blocks: list[Block]) -> pa.RecordBatch:
        sizes = [len(outputs.span) for _, outputs in blocks]
        columns = {}
        for name, label_type in self._label_types.items():
            values = [labels.get(name) for labels, _ in blocks]
            columns[name] = _label_column(values, label_type, sizes)
        columns["replicate"] = _array(np.concatenate([np.arange(size) for size in sizes]))
        columns["status"], columns["message"] = _status_and_message(blocks, sizes)
        outputs = [outputs.targets.get(labels["target"], {}) for labels, outputs in blocks]
        columns |= self._number_columns(outputs, sizes)
        if self._has_vectors:
            columns["components"] = _vector_column(outputs, sizes)
        return pa.RecordBatch.from_arrays(list(columns.values()), list(columns))

    def _number_columns(self, blocks: list[Columns], sizes: list[int]) -> dict[str, pa.Array]:
        numbers = np.full((len(self._numbers), sum(sizes)), np.nan)
        for outputs, rows in zip(blocks, _slices(sizes), strict=True):
            if "estimate" in outputs and "truth" in outputs:
                with np.errstate(all="ignore"):
                    squared_error = np.square(outputs["estimate"] - outputs["truth"])
                outputs = outputs | {"squared_error": squared_error}
            for key, column in zip(self._numbers, numbers, strict=True):
                if key in outputs:
                    column[rows] = outputs[key]
        # An output gives way to a grid column of its name, such as `df`.
        names = [f"{key}_output" if key in self._label_types else key for key in self._numbers]
        return dict(zip(names, map(_array, numbers), strict=True))


def _slices(sizes: list[int]) -> list[slice]:
    """Return the rows that consecutive blocks of these sizes take up."""
    edges = itertools.accumulate(sizes, initial=0)
    return [slice(start, stop) for start, stop in itertools.pairwise(edges)]


def _label_column(values: list[Any], label_type: type, sizes: list[int]) -> pa.Array:
    """Repeat each block's label for all of its rows."""
    if label_type is str:
        texts: dict[str, int] = {}
        codes = [texts.setdefault(str(value), len(texts)) for value in values]
        column = _text_column(np.repeat(np.array(codes, np.int32), sizes), texts)
    else:
        column = _array(np.repeat(np.array([value or 0 for value in values], label_type), sizes))
    if None not in values:
        return column
    # A tuning column is null for the methods that do not vary it.
    is_null = np.repeat([value is None for value in values], sizes)
    return column.take(pa.array(np.arange(len(is_null)), mask=is_null))


def _status_and_message(blocks: list[Block], sizes: list[int]) -> tuple[pa.Array, pa.Array]:
    status = np.zeros(sum(sizes), np.int32)
    message = np.zeros(sum(sizes), np.int32)
    texts = {"": 0}
    for (labels, outputs), rows in zip(blocks, _slices(sizes), strict=True):
        problems = outputs.problems
        status[rows] = outputs.undefined(labels["target"])  # True is its code in _STATUS.
        status[rows][list(problems.failed)] = _STATUS.index("failed")
        for replicate, text in (problems.warned | problems.failed).items():
            message[rows.start + replicate] = texts.setdefault(text, len(texts))
    return _text_column(status, _STATUS), _text_column(message, texts)


def _vector_column(blocks: list[Columns], sizes: list[int]) -> pa.Array:
    """Return each replicate's components as a list, which is empty where none were kept."""
    vectors = [
        outputs.get("components", np.empty((size, 0)))
        for outputs, size in zip(blocks, sizes, strict=True)
    ]
    vectors = [
        block if block.shape[1] <= LONGEST_KEPT_VECTOR else block[:, :0] for block in vectors
    ]
    lengths = np.repeat([block.shape[1] for block in vectors], sizes)
    offsets = np.cumsum(np.append(0, lengths))
    components = np.concatenate([block.ravel() for block in vectors])
    return pa.LargeListArray.from_arrays(_array(offsets), _array(components))


def _array(values: np.ndarray) -> pa.Array:
    # pa.array() would import pandas, which takes longer than writing the file.
    values = np.ascontiguousarray(values)
    if values.dtype == bool:
        return _array(values.view(np.uint8)).cast(pa.bool_())
    return pa.Array.from_buffers(
        pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(values)]
    )


def _text_column(codes: np.ndarray, texts: Iterable[str]) -> pa.Array:
    """Return a dictionary-encoded column, whose `codes` are positions in `texts`."""
    encoded = [printable(text).encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    dictionary = pa.Array.from_buffers(pa.string(), len(encoded), buffers)
    return pa.DictionaryArray.from_arrays(_array(codes), dictionary)
