"""Looking things up in the rows of a `View`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

# These columns tell apart the rows of one measure in one language.
KEY = ["scenario", "variant", "target"]


def is_among(rows: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
    """Return whether `others` has a row for each row's scenario, variant and target."""
    return pd.MultiIndex.from_frame(rows[KEY]).isin(pd.MultiIndex.from_frame(others[KEY]))


def looked_up(rows: pd.DataFrame, others: pd.DataFrame, column: str) -> pd.Series:
    """Return `column` of `others` at each row's scenario, variant and target, or else NaN."""
    merged = rows[KEY].merge(others[[*KEY, column]], how="left", on=KEY)
    return merged[column].set_axis(rows.index)


def variants_with_note(rows: pd.DataFrame, phrase: str) -> list[str]:
    """Return the variants that have this phrase in any of their notes."""
    return list(rows.loc[rows["note"].str.contains(phrase), "variant"].unique())


def map_distinct(
    frame: pd.DataFrame, columns: list[str], function: Callable[[dict[str, Any]], Any]
) -> np.ndarray:
    """Return `function` of each row's values in `columns`, calling it once per distinct row."""
    if not columns:
        return np.full(len(frame), function({}), dtype=object)
    groups = frame.groupby(columns, sort=False, dropna=False, observed=True).ngroup()
    groups = pd.factorize(groups)[0]  # This numbers them in order of appearance.
    first_of_each = np.flatnonzero(~pd.Series(groups).duplicated())
    distinct = frame[columns].iloc[first_of_each].to_dict("records")
    return np.array([function(row) for row in distinct], dtype=object)[groups]
