"""The shape in which R's functions get data that Python drew.

A dict of equally long columns is a data frame to an R programmer, and `na.omit` silently does
nothing to a list. But R's methods are written for what R's own `draw` returns, so where the R file
has one, that decides between a data frame and a list. The same holds for each part of the data.
"""

from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from twinsim.engine.functions import Batch, Function, Seeds, Stacked, Stream, Values
from twinsim.r.codec import Frame
from twinsim.r.session import RSession

# What R's `draw` returns: "frame", a dict or list of the forms of a list's parts, or else None.
Form = Any
_TRIES = (1, 64)  # replicates of R's `draw`, which may fail in some
_SCALARS = (str, int, float, np.generic)


class Shapes:
    """Shapes data for the functions of one R file, whose `draw` this is, if it has one."""

    def __init__(self, draw: Function | None, session: RSession) -> None:
        self._draw, self._session = draw, session
        self._by_scenario: dict[str, Form] = {}
        self._by_batch: WeakKeyDictionary[Batch, Form] = WeakKeyDictionary()

    def prepare(self, batch: Batch, values: Values) -> None:
        """Call this before the call into R that takes the batch, since it may call R itself."""
        if self._draw and batch not in self._by_batch:
            data = batch.data if isinstance(batch, Stacked) else batch.take(slice(1)).items()[0]
            self._by_batch[batch] = self._form(data, values)

    def of_batch(self, batch: Batch) -> Any:
        """Return the data that `hold_data` in replicates.R takes."""
        form = self._by_batch.get(batch)
        if isinstance(batch, Stacked):
            return shaped(batch.data, form, axis=1)
        return [shaped(item, form) for item in batch.items()]

    def of_one(self, data: Any, values: Values) -> Any:
        """Return one replicate's data as R's methods get them."""
        return _in_pandas(shaped(data, self._form(data, values)))

    def _form(self, data: Any, values: Values) -> Form:
        if not (self._draw and isinstance(data, Mapping | list | tuple)):
            return None
        scenario = repr([each for each in values.items() if isinstance(each[1], _SCALARS)])
        if scenario not in self._by_scenario:
            self._by_scenario[scenario] = self._ask(self._draw, values)
        return self._by_scenario[scenario]

    def _ask(self, draw: Function, values: Values) -> Form:
        for count in _TRIES:
            block = range(count), Stream("the form of the data").seed(count)
            if len(draw.draw(values, Seeds("a trial of its form", [block]))[0]):
                return self._session.call("held_form")
        return None


def shaped(data: Any, form: Form, axis: int = 0) -> Any:
    """Turn dicts of columns into frames. Rows are along `axis`, which is 1 in a whole block."""
    if isinstance(data, list | tuple):
        forms = list(form.values()) if isinstance(form, dict) else form
        forms = forms if isinstance(forms, list) and forms else [None]
        return [shaped(part, forms[min(i, len(forms) - 1)], axis) for i, part in enumerate(data)]
    if not isinstance(data, Mapping):
        return data
    if not isinstance(form, dict | list) and (frame := _frame(data, axis, form == "frame")):
        return frame
    forms_by_name = form if isinstance(form, dict) else {}
    return {name: shaped(part, forms_by_name.get(name), axis) for name, part in data.items()}


def _frame(data: Mapping[Any, Any], axis: int, is_expected: bool) -> Frame | None:
    """Where R expects a frame, it may also have matrices, and single values to be repeated."""
    columns = {name: _as_array(part) for name, part in data.items()}
    if any(column is None for column in columns.values()):
        return None
    axes = {column.ndim - axis for column in columns.values()}
    lengths = {column.shape[axis] for column in columns.values() if column.ndim > axis}
    if len(lengths) > 1 or not (axes == {1} or is_expected):
        return None
    rows = max(lengths, default=1)
    for name, column in columns.items():
        if column.ndim == axis:
            columns[name] = np.repeat(column[..., None], rows, axis)
    return Frame(columns)


def _in_pandas(data: Any) -> Any:
    """Use pandas' frames where they can serve. They stay frames in code that copies a dict."""
    if isinstance(data, Frame):
        import pandas as pd

        if any(column.ndim > 1 for column in data.values()):
            return data
        return pd.DataFrame({name: pd.Series(column).array for name, column in data.items()})
    if isinstance(data, dict):
        return {name: _in_pandas(part) for name, part in data.items()}
    return list(map(_in_pandas, data)) if isinstance(data, list) else data


def _as_array(part: Any) -> Any:
    """Return an array, a Series or a factor, or else None."""
    if isinstance(part, _SCALARS):
        return np.asarray(part)
    if isinstance(part, list | tuple | range):
        kinds = (str | None, int | float | np.number | np.bool_ | None)
        is_vector = any(all(isinstance(cell, kind) for cell in part) for kind in kinds)
        return np.array(part, object if None in part else None) if is_vector else None
    if not hasattr(part, "dtype"):
        return None
    return part if hasattr(part, "ndim") else part.to_pandas()  # a column of polars
