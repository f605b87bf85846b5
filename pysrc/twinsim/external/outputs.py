"""A method's outputs, read from the columns of a user's table and checked."""

from typing import Any, NamedTuple

import numpy as np

from twinsim.errors import InputError
from twinsim.external.options import SHARED, as_number
from twinsim.measures import DECISIONS, Columns
from twinsim.tables.table import InputTable

_DECISION_WORDS = {"true": 1, "1": 1, "false": 0, "0": 0}
_DECISION_WORDS_MISSING = ("none", "na", "nan")


class ReadOutputs(NamedTuple):
    values: Columns
    columns: dict[str, str]  # the column of each output that was not given as a number


def read_outputs(table: InputTable, given: dict[str, Any]) -> ReadOutputs:
    """Read one set of outputs. `given` has a column's name or a number for each."""
    values, columns = {}, {}
    for key, option in given.items():
        number = as_number(option) if key in SHARED else None
        if number is None or option in table.data.column_names:
            columns[key] = table.find(str(option))
        elif key == "truth" and np.isinf(number):
            raise InputError(f"`true` is {option}, but it must be finite.")
        elif key == "df" and number <= 0:
            raise InputError(f"`df` is {option}, but it must be above 0.")
        else:
            values[key] = np.full(len(table.data), number)
    by_column = {}
    for key, name in columns.items():
        if key in DECISIONS and (decisions := _spelt_decisions(table, name)) is not None:
            by_column[name] = decisions
    by_column |= table.numbers([name for name in columns.values() if name not in by_column])
    values |= {key: by_column[name] for key, name in columns.items()}
    for key, name in columns.items():
        _refuse_impossible(table, name, key, values)
    return ReadOutputs(values, columns)


def _spelt_decisions(table: InputTable, name: str) -> np.ndarray | None:
    """Return a column of TRUE and FALSE as numbers, or None if it has neither word.

    Any other word becomes infinity, which is then refused as no decision.
    """
    codes, labels = table.labels(name)
    words = [str(label).lower() for label in labels]
    if "true" not in words and "false" not in words:
        return None
    meanings = _DECISION_WORDS | dict.fromkeys(_DECISION_WORDS_MISSING, np.nan)
    return np.array([meanings.get(word, np.inf) for word in words], float).take(codes)


def _refuse_impossible(table: InputTable, name: str, key: str, values: Columns) -> None:
    own = values[key]
    if key == "se":
        table.refuse(name, own < 0, "but a standard error cannot be negative")
    elif key == "df":
        table.refuse(name, own <= 0, "but degrees of freedom must be above 0")
    elif key == "p_value":
        table.refuse(name, (own < 0) | (own > 1), "but a p value lies from 0 to 1")
    elif key == "lower":
        table.refuse(name, own > values["upper"], "which is above the upper bound")
    elif key in DECISIONS:
        is_no_decision = (own != 0) & (own != 1) & ~np.isnan(own)
        table.refuse(name, is_no_decision, f"but `{key}` is true or false (1 or 0)")
