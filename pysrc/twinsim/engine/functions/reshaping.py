"""Results as people return them, put in the form that `returns` reads.

A script's function may return a data frame with a row for each method or term, call its estimate
`b`, repeat its arguments beside it, or say in words how a trial ended. One replicate's result is
reshaped at a time, by the same rules for Python and R.
"""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from twinsim.engine.functions.returns import BY_TERM, Malformed, Tree, stack
from twinsim.errors import InputError, nearest
from twinsim.measures import OUTPUTS
from twinsim.names import ANY_TEXT, SYNONYMS, python_name, share_name

# These are as rsrc/bridge/results.R has them.
_R_COLUMNS, _R_ROW_NAMES, _R_OTHER = "<columns>", "<row names>", "<other>"
_ROW_NAME = "<row name>"
_LABELS = {"term", "method", "alternative", _ROW_NAME}  # as in broom's frames
_IDS = {"id", "rep", "replicate", "replication", "run", "seed", "sim", "simulation"}
_MOST_TEXTS = 50  # distinct values of one outcome

Row = dict[str, Any]


class _Frame(list[Row]):
    """The rows of a data frame, or of a matrix with names."""


@dataclass
class Reshaper:
    by: list[str] = field(default_factory=list)  # the columns that name a row's method
    outputs: Mapping[str, str | int] = field(default_factory=dict)  # each with its name or position
    methods: list[str] = field(default_factory=list)  # if the function gives several
    has_all_methods: bool = False  # whether `methods` must be all that it ever returns
    is_of_a_script: bool = False

    def wanted_names(self) -> list[str]:
        """Return the only fields of a result that are needed, or none if any may be."""
        sources = list(self.outputs.values())
        names = [source for source in sources if isinstance(source, str)]
        if self.by or self.methods or names != sources:
            return []
        return [*names, *(name.partition("$")[0] for name in names)]

    def parts(
        self, results: list[Any], given: Mapping[str, Any]
    ) -> list[tuple[int, Tree | Malformed]]:
        """Reshape and stack the results of calls that got the values `given`."""
        reshaped = []
        for result in results:
            try:
                reshaped.append(self.reshape(result, given))
            except Malformed as fault:
                reshaped.append(fault)
        _check_texts(reshaped)
        if not any(isinstance(each, Malformed) for each in reshaped):
            with suppress(Malformed):
                return [(len(reshaped), stack(reshaped))]
        return [(1, _stacked_alone(each)) for each in reshaped]

    def reshape(self, result: Any, given: Mapping[str, Any]) -> Any:
        if result is None or (isinstance(result, float) and np.isnan(result)):
            return None
        if not (self.by or self.methods):
            return self._of_one_method(_as_frame(result), given)
        parts = self._by_method(result)
        if self.has_all_methods:
            parts = self._with_all_methods(parts)
        elif self.methods:
            # The others are not read, but their names stay for a message about a misspelt one.
            wanted = set(map(python_name, self.methods))
            parts = parts | dict.fromkeys(name for name in parts if python_name(name) not in wanted)
        return {name: self._of_one_method(part, given) for name, part in parts.items()}

    def _with_all_methods(self, parts: Row) -> Row:
        """A method with no row has no result. A row of an unknown one must not be lost unseen."""
        for name in parts:
            if name not in self.methods:
                known = ", ".join(self.methods)
                raise InputError(
                    f"A replicate has returned a row for `{name}`, but the first ones had only "
                    f"{known}. List all the methods under `returns`, beside `by`."
                )
        return {name: parts.get(name) for name in self.methods}

    # Telling methods apart

    def _by_method(self, result: Any) -> Row:
        frame = self._frame_within(result)
        if frame is None:
            fields = _fields_of(result)
            if self.by not in ([], ["names"]) or fields is None:
                raise Malformed(f"no data frame with {_listed(self.by or self.methods)}")
            return fields
        columns = self.by or self._columns_with_methods(frame)
        if not frame:
            return {}
        if columns == ["colnames"] and "colnames" not in frame[0]:
            return _by_column(frame)
        if columns == ["rownames"] and "rownames" not in frame[0]:
            columns = [_ROW_NAME]
        groups: dict[str, _Frame] = defaultdict(_Frame)
        for row in frame:
            label = " ".join(_as_label(_pick(row, column)) for column in columns)
            groups[label].append({name: cell for name, cell in row.items() if name not in columns})
        return dict(groups)

    def _frame_within(self, result: Any) -> _Frame | None:
        """Return the result as a frame, or else the one frame in it that has the named columns."""
        frame = _as_frame(result)
        if isinstance(frame, _Frame):
            return frame
        if not (self.by and isinstance(result, Mapping)):
            return None
        wanted = {*self.by, *(name for name in self.outputs.values() if isinstance(name, str))}
        frames = []
        for name, part in result.items():
            if isinstance(inner := _as_frame(part), _Frame):
                frames.append(_with_paths(inner, str(name), wanted))
        fitting = [each for each in frames if each and wanted <= each[0].keys()]
        if len(fitting) > 1:
            raise Malformed(f"several data frames with {_listed(self.by)}. Pick one by `outputs`")
        return fitting[0] if fitting else None

    def _columns_with_methods(self, frame: _Frame) -> list[str]:
        """Find where a frame has the names that `returns` lists."""
        for row in frame:
            for column, cell in row.items():
                if isinstance(cell, str) and cell in self.methods:
                    return [column]
        return ["colnames"]

    # Reading one method's outputs

    def _of_one_method(self, part: Any, given: Mapping[str, Any]) -> Any:
        if isinstance(part, _Frame):
            return self._of_rows(part, given)
        if isinstance(part, str) and self.is_of_a_script:
            return _with_shares({"outcome": part})
        fields = _fields_of(part)
        if self.outputs and part is not None:
            return self._of_fields(fields or _by_position(part), given)
        # A named vector's names may only label its components, so it stays as it is if it can.
        if fields and (isinstance(part, Mapping) or self._ids_in(fields, given)):
            return self._of_fields(fields, given)
        return part

    def _of_rows(self, frame: _Frame, given: Mapping[str, Any]) -> Any:
        if not frame:
            return None
        term = self.outputs.get("term", "term" if "term" in frame[0] else _ROW_NAME)
        by_term = {}
        for row in frame:
            name = _as_label(_pick(row, term)) if term != _ROW_NAME or term in row else ""
            if name in by_term:
                raise Malformed(
                    f"{len(frame)} rows for one method. Name the column that tells them apart: "
                    "under `by` for methods, or as `term` under `outputs` for targets"
                )
            cells = row if self.outputs else _without(row, _LABELS)
            by_term[name] = self._of_fields(cells, given)
        return by_term[""] if list(by_term) == [""] else {BY_TERM: by_term}

    def _of_fields(self, fields: Row, given: Mapping[str, Any]) -> Row:
        if self.outputs:
            wanted = _without(self.outputs, {"term"})
            fields = {name: _pick(fields, source) for name, source in wanted.items()}
        else:
            fields = _without(fields, self._ids_in(fields, given))
        return _with_shares(fields)

    def _ids_in(self, fields: Row, given: Mapping[str, Any]) -> set[str]:
        """Return the fields that only say which replicate or scenario this is."""
        if not (self.by or self.is_of_a_script):
            return set()
        ids = {name for name in fields if name.lower() in _IDS or name in given}
        for name in ids & given.keys():
            if given[name] is not None and not _is_copy_of(fields[name], given[name]):
                raise InputError(
                    f"A replicate has returned `{name}`, which is also the name of a value that it "
                    "was given, but is not that value. Say what it is under `outputs`, as in "
                    f"`outputs: {{estimate: {name}}}`."
                )
        return ids


def _as_frame(value: Any) -> Any:
    """Return a data frame or a matrix with names as its rows, and anything else as it is."""
    row_names: Any = ()
    if isinstance(value, dict) and _R_COLUMNS in value:
        columns = value[_R_COLUMNS] or {}
        row_names = value[_R_ROW_NAMES] or ()
    elif hasattr(value, "row_names") and value.ndim == 2 and value.names:  # a matrix of R
        columns = dict(zip(value.names, np.asarray(value).T, strict=True))
        row_names = value.row_names
    elif hasattr(value, "columns"):  # of pandas or polars
        columns = {str(name): list(value[name]) for name in value.columns}
        if getattr(getattr(value, "index", None), "inferred_type", "") == "string":
            row_names = list(value.index)
    else:
        return value
    cells = {name: _as_list(column) for name, column in columns.items()}
    if row_names:
        cells[_ROW_NAME] = list(row_names)
    return _Frame(dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True))


def _with_paths(frame: _Frame, name: str, wanted: set[str]) -> _Frame:
    """Rename those columns of the frame `name` that are wanted by their path, as `name$column`."""
    renamed = _Frame()
    for row in frame:
        paths = {column: f"{name}${column}" for column in row}
        renamed.append({paths[c] if paths[c] in wanted else c: cell for c, cell in row.items()})
    return renamed


def _as_list(column: Any) -> list[Any]:
    if isinstance(column, dict):
        return list(column.values())
    return column if isinstance(column, list) else np.atleast_1d(column).tolist()


def _fields_of(value: Any) -> Row | None:
    """Return a dict, a named list or a named vector by its names."""
    if isinstance(value, Mapping):
        return {str(name): part for name, part in value.items()}
    if hasattr(value, "iloc") and value.ndim == 1:
        return {str(name): part for name, part in value.items()}
    if isinstance(value, np.ndarray) and value.ndim == 1:
        names = getattr(value, "names", ())
        return dict(zip(names, value.tolist(), strict=True)) if names else None
    return None


def _by_position(value: Any) -> Row:
    parts = value if isinstance(value, list | tuple) else np.ravel(value).tolist()
    return {f"[[{position}]]": part for position, part in enumerate(parts, 1)}


def _by_column(frame: _Frame) -> Row:
    """Read a frame that has a column for each method, and a row for each output."""
    columns = _without(frame[0], {_ROW_NAME})
    if len(frame) == 1 and _ROW_NAME not in frame[0]:
        return columns
    return {name: {_pick(row, _ROW_NAME): row[name] for row in frame} for name in columns}


def _pick(fields: Row, source: str | int) -> Any:
    """Return a field by its name, by its position from 1, or by a path such as `fit$coef`."""
    if isinstance(source, int):
        if source > len(fields):
            raise Malformed(f"{len(fields)} values, but `outputs` asks for number {source}")
        return list(fields.values())[source - 1]
    if source in fields:
        return fields[source]
    first, _, rest = source.partition("$")
    if first in fields and (inner := _fields_of(fields[first])):
        return _pick(inner, rest)
    if source == _ROW_NAME:
        raise Malformed("rows that have no names")
    raise Malformed(f"no `{source}`. {nearest(source, _without(fields, {_ROW_NAME}))}".rstrip(" ."))


def _without(fields: Mapping[str, Any], names: set[str]) -> Row:
    return {name: value for name, value in fields.items() if name not in names}


def _as_label(cell: Any) -> str:
    return f"{cell:g}" if isinstance(cell, float) else str(cell)


def _listed(names: list[str]) -> str:
    return " and ".join(f"`{name}`" for name in names)


def _is_copy_of(returned: Any, given: Any) -> bool:
    if isinstance(returned, str) or isinstance(given, str):
        return _as_label(returned) == _as_label(given)
    return bool(np.array_equal(np.ravel(returned), np.ravel(given)))


def _with_shares(fields: Row) -> Row:
    """Replace each text by a 1 under its value's name, whose mean gives that value's share."""
    numbers: Row = {}
    for name, value in fields.items():
        if isinstance(value, Mapping) and _R_OTHER in value:
            raise Malformed(f"{value[_R_OTHER]} for `{name}`. Name the numbers under `outputs`")
        if isinstance(value, Mapping):
            numbers[name] = _with_shares(_fields_of(value) or {})
        elif isinstance(value, str) and _is_outcome(name, value):
            numbers[share_name(name, ANY_TEXT)] = 1.0
            numbers[share_name(name, value)] = 1.0
        else:
            numbers[name] = value
    return numbers


def _is_outcome(name: str, text: str) -> bool:
    """Text that stands for an output or spells a number is a slip, and is left to be refused."""
    with suppress(ValueError):
        float(text)
        return False
    return SYNONYMS.get(python_name(name), name) not in OUTPUTS


def _check_texts(results: list[Any]) -> None:
    names = {name for result in results if isinstance(result, dict) for name in result}
    for name in names:
        if name.endswith(ANY_TEXT):
            start = name.removesuffix(ANY_TEXT)
            if sum(each.startswith(start) for each in names) > _MOST_TEXTS + 1:
                raise InputError(
                    f"The text under `{start.rstrip(': ')}` has over {_MOST_TEXTS} values, which "
                    "is too many for a share of each. Name what you want under `outputs`."
                )


def _stacked_alone(result: Any) -> Tree | Malformed:
    if isinstance(result, Malformed):
        return result
    try:
        return stack([result])
    except Malformed as fault:
        return fault
