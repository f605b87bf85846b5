"""How close the `fit` of a mixed model must come to R's, whose search stops near the optimum.

A relative gap suits a standard error, but not an estimate near 0 or a p-value far in the tail.
"""

import numpy as np

from twinsim.compare.equality import unequal_pairs
from twinsim.measures import Columns

# lmerTest takes numerical derivatives, which at a singular fit are good to about three digits.
_DF_TOLERANCE = 0.01

NOTE = (
    " Estimates are judged beside their standard errors, p-values on the log scale, and degrees "
    f"of freedom within {_DF_TOLERANCE:.0%}."
)


def with_close_values_of_r(python: Columns, r: Columns, tolerance: float) -> Columns:
    """Return Python's columns, with R's value wherever the two are unequal but close enough."""
    columns = {}
    for name, values in python.items():
        with np.errstate(all="ignore"):
            are_close = _are_close(name, python, r, tolerance)
        are_unequal = unequal_pairs(values, r[name], tolerance)
        columns[name] = np.where(are_unequal & are_close, r[name], values)
    return columns


def _are_close(name: str, python: Columns, r: Columns, tolerance: float) -> np.ndarray:
    output = name.partition(" ")[0]
    of_target = name.removeprefix(output)  # as in `estimate of slope`
    se, df = "se" + of_target, "df" + of_target
    df_gap = abs(python[df] / r[df] - 1) if df in r else 0.0
    if output == "estimate":
        return abs(python[name] - r[name]) <= tolerance * r[se]
    if output == "df":
        return np.asarray(df_gap <= _DF_TOLERANCE)
    if output == "p_value":
        # The log of p falls about as the square of t, which has the gaps of two numbers.
        sensitivity = 1 - 4 * np.log(r[name])
        return abs(np.log(python[name] / r[name])) <= sensitivity * (tolerance + df_gap)
    return np.zeros(r[name].shape, bool)
