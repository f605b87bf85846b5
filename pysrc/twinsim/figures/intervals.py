"""The 95% Monte Carlo intervals that figures draw, on a linear or a logarithmic scale.

An interval runs from `low` to `high`, which are NaN for a value with no standard error. It stays
between `floor` and `ceiling`, the least and the most that the measure can be.
"""

from typing import Any

import numpy as np
import pandas as pd

from twinsim.figures.view import View
from twinsim.figures.words import USUAL_MEASURES
from twinsim.measures import RATES_BY_NULL
from twinsim.results.significance import is_mean_of_0_and_1

Z = 1.96
HUGE = 1e100  # A diverged fit can give more, and choosing axis breaks then overflows.
_PROPORTIONS = ("coverage", "bias_eliminated_coverage", "rejection", *RATES_BY_NULL, "undefined")
_NEVER_NEGATIVE = ("mse", "rmse", "variance", "empirical_se", "model_se", "width")
_WIDEST_LINEAR_RATIO = 100  # of a measure's greatest value to its least


def with_intervals(view: View, rows: pd.DataFrame) -> pd.DataFrame:
    """Return summary rows with `floor`, `ceiling`, `low` and `high`."""
    is_proportion = _is_proportion(rows)
    is_positive = rows["measure"].map(view.base).isin(_NEVER_NEGATIVE) & (rows["value"] >= 0)
    rows = rows.assign(
        floor=np.where(is_proportion | is_positive, 0, -np.inf),
        ceiling=np.where(is_proportion, 1, np.inf),
    )
    return with_margin(rows, Z * rows["mcse"].where(rows["mcse"] < HUGE))


def with_margin(rows: pd.DataFrame, margin: pd.Series) -> pd.DataFrame:
    """Return the rows with intervals that reach `margin` to each side."""
    return rows.assign(
        low=np.maximum(rows["value"] - margin, rows["floor"]),
        high=np.minimum(rows["value"] + margin, rows["ceiling"]),
    )


def needs_log(view: View, rows: pd.DataFrame) -> bool:
    """Return whether one measure's rows span so much that a linear scale would hide most."""
    has_nominal_value = not np.isnan(view.nominal(rows["measure"].iloc[0]))
    is_wide = 0 < _WIDEST_LINEAR_RATIO * rows["value"].min() < rows["value"].max()
    return bool(is_wide and not has_nominal_value)


def with_logs(view: View, rows: pd.DataFrame) -> pd.DataFrame:
    """Return the rows with logarithms for the measures that need them, and `log` to say which.

    The values themselves must change, because panels cannot each have their own kind of scale.
    """
    wide = [measure for measure, own in rows.groupby("measure") if needs_log(view, own)]
    is_logged = rows["measure"].isin(wide)
    has_interval = rows["low"].notna()
    logged: dict[str, Any] = {
        "value": np.log10(rows["value"].where(is_logged)),
        "mcse": (rows["mcse"] / rows["value"] / np.log(10)).where(has_interval),  # delta method
        "exact": np.log10(rows["exact"].where(rows["exact"] > 0)),
        "floor": -np.inf,
        "ceiling": np.log10(rows["ceiling"]),
    }
    columns = {name: rows[name].mask(is_logged, values) for name, values in logged.items()}
    rows = rows.assign(log=is_logged, **columns)
    return with_margin(rows, Z * rows["mcse"].where(has_interval))


def _is_proportion(rows: pd.DataFrame) -> pd.Series:
    """Find the known proportions, and measures whose errors show them to be means of 0s and 1s."""
    could_be = is_mean_of_0_and_1(rows) & ~rows["measure"].isin(USUAL_MEASURES)
    return rows["measure"].isin(_PROPORTIONS) | could_be.groupby(rows["measure"]).transform("all")
