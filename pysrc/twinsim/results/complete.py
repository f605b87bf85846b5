"""The rule of `complete_only`: measures use the replicates in which every method gave a value."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd


def complete_replicates(has_value: np.ndarray) -> np.ndarray:
    """Mark the replicates of one scenario that count, by target and replicate.

    `has_value` is indexed by method, target and replicate. A replicate counts for a target if each
    method gave a value for some target, and each method that ever estimates this one gave it.
    """
    all_gave_something = has_value.any(axis=1).all(axis=0)
    never_estimates = ~has_value.any(axis=2, keepdims=True)
    all_gave_this = (has_value | never_estimates).all(axis=0)
    return np.asarray(all_gave_something & all_gave_this)


def complete_rows(replicates: "pd.DataFrame") -> np.ndarray:
    """Mark the rows that count, in replicates that have the columns `scenario` and `variant`."""
    is_ok = (replicates["status"] == "ok").to_numpy()
    is_complete = np.zeros(len(replicates), bool)
    for rows in replicates.groupby("scenario").indices.values():
        method, target, replicate = (
            replicates[name].iloc[rows].factorize()[0]
            for name in ("variant", "target", "replicate")
        )
        has_value = np.zeros((method.max() + 1, target.max() + 1, replicate.max() + 1), bool)
        has_value[method, target, replicate] = is_ok[rows]
        is_complete[rows] = complete_replicates(has_value)[target, replicate]
    return is_complete
