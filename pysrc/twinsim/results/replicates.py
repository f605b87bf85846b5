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
from twinsim.measures import OUTPUTS, SCORES
from twinsim.names import printable

_STATUS = ("ok", "undefined", "failed")
_ROWS_PER_GROUP = 250_000

# What labels a block of rows (grid and tuning values, language, method, target), and its outputs.
Block = tuple[Mapping[str, Any], Outputs]


def column_type(values: Sequence[Any]) -> type:
    """The one type of a grid or tuning column. Numbers among text become text."""
    kinds = {type(value) for value in values if value is not None}
    return kinds.pop() if len(kinds) == 1 else float if kinds <= {int, float} else str


def _array(values: np.ndarray) -> pa.Array:
    # pa.array() would import pandas, which takes longer than writing the file.
    values = np.ascontiguousarray(values)
    if values.dtype == bool:
        return _array(values.view(np.uint8)).cast(pa.bool_())
    return pa.Array.from_buffers(
        pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(values)]
    )


def _coded(codes: np.ndarray, texts: Iterable[str]) -> pa.Array:
    encoded = [printable(text).encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    words = pa.Array.from_buffers(pa.string(), len(encoded), buffers)
    return pa.DictionaryArray.from_arrays(_array(codes.astype(np.int32, copy=False)), words)


class ReplicateTable:
    def __init__(self, labels: Mapping[str, Sequence[Any]], outputs: Iterable[str]) -> None:
        """`labels` has each grid and tuning column's values; `outputs` all the keys that occur."""
        self.labels = {name: column_type(values) for name, values in labels.items()}
        self.labels |= dict.fromkeys(("language", "method", "target"), str)
        keys = dict.fromkeys([*outputs, "estimate", "truth", "squared_error"])
        standard = [key for key in (*OUTPUTS, "truth", "squared_error") if key in keys]
        self.numbers = standard + [k for k in keys if k not in (*standard, *SCORES, "components")]
        self.vectors = "components" in keys

    def _batch(self, blocks: list[Block]) -> pa.RecordBatch:
        sizes = [len(outputs.span) for _, outputs in blocks]
        columns = {name: self._label(name, blocks, sizes) for name in self.labels}
        columns["replicate"] = _array(np.concatenate([np.arange(size) for size in sizes]))
        status, message = np.zeros((2, sum(sizes)), np.int32)
        numbers = np.full((len(self.numbers), sum(sizes)), np.nan)
        texts, vectors = {"": 0}, []
        for (labels, outputs), start in zip(blocks, np.cumsum([0, *sizes]), strict=False):
            rows = slice(start, start + len(outputs.span))
            found = outputs.targets.get(labels["target"], {})
            status[rows] = outputs.undefined(labels["target"])
            for replicate, text in (outputs.problems.warned | outputs.problems.failed).items():
                message[start + replicate] = texts.setdefault(text, len(texts))
            status[rows][list(outputs.problems.failed)] = _STATUS.index("failed")
            if "estimate" in found and "truth" in found:
                with np.errstate(all="ignore"):
                    found = found | {"squared_error": np.square(found["estimate"] - found["truth"])}
            for column, key in zip(numbers, self.numbers, strict=True):
                if key in found:
                    column[rows] = found[key]
            vectors.append(found.get("components", np.empty((len(outputs.span), 0))))
        columns |= {"status": _coded(status, _STATUS), "message": _coded(message, texts)}
        for column, key in zip(numbers, self.numbers, strict=True):
            columns[f"{key}_output" if key in self.labels else key] = _array(column)
        if self.vectors:
            offsets = np.cumsum(np.r_[0, np.repeat([v.shape[1] for v in vectors], sizes)])
            flat = np.concatenate([v.ravel() for v in vectors])
            columns["components"] = pa.LargeListArray.from_arrays(_array(offsets), _array(flat))
        return pa.RecordBatch.from_arrays(list(columns.values()), list(columns))

    def _label(self, name: str, blocks: list[Block], sizes: list[int]) -> pa.Array:
        kind, values = self.labels[name], [labels.get(name) for labels, _ in blocks]
        if kind is str:
            codes: dict[str, int] = {}
            picks = [codes.setdefault(str(value), len(codes)) for value in values]
            column = _coded(np.repeat(np.array(picks, np.int32), sizes), codes)
        else:
            column = _array(np.repeat(np.array([value or 0 for value in values], kind), sizes))
        if None not in values:
            return column
        # A tuning column is null for the methods that do not vary it.
        present = np.repeat([value is not None for value in values], sizes)
        return column.take(pa.array(np.arange(len(present)), mask=~present))

    def batches(self, blocks: Iterable[Block]) -> Iterator[pa.RecordBatch]:
        waiting: list[Block] = []
        rows, any_yet = 0, False
        for block in blocks:
            waiting.append(block)
            rows += len(block[1].span)
            if rows >= _ROWS_PER_GROUP:
                yield self._batch(waiting)
                waiting, rows, any_yet = [], 0, True
        if waiting or not any_yet:
            yield self._batch(waiting or [({"target": ""}, Outputs(range(0), {}, Problems()))])

    def write(self, path: Path, blocks: Iterable[Block]) -> None:
        batches = self.batches(blocks)
        first = next(batches)
        repeating = [*self.labels, "status", "message"]
        with (
            replacing(path) as scratch,
            # Without Arrow's own schema, text reads back as plain text.
            pq.ParquetWriter(
                scratch,
                first.schema,
                use_dictionary=repeating,
                column_encoding={"replicate": "DELTA_BINARY_PACKED"},
                write_statistics=False,
                store_schema=False,
            ) as writer,
        ):
            for batch in itertools.chain([first], batches):
                writer.write_batch(batch)
