"""Which tests hold their size. Figures, tables and findings all go by this one judgement.

A test's power counts only where its size is sound in the same setting. A setting is a combination
of the grid values that have no say in whether the null holds. In a grid of `n` and `shift` with
the null at `shift = 0`, each value of `n` is a setting.
"""

import numpy as np
import pandas as pd

from twinsim.measures import NULL_HOLDS
from twinsim.results.schema import About
from twinsim.results.significance import side_of_rate

BRADLEY_LIMIT = 1.5  # Bradley's (1978) limit on size, as a multiple of the nominal level.


def judged_by_size(rates: pd.DataFrame, factors: pd.DataFrame, about: About) -> pd.DataFrame:
    """Return the rejection rates, with what is known of each test's size.

    Args:
        rates: The summary's rows of `rejection`, with the columns `scenario` (a number),
            `variant` and `usable`.
        factors: A row for each scenario, and a column for each grid column that varies.
        about: The study, for its `alpha` and `null_when`.

    Returns:
        The rows that have a value, with four more columns. `null` says whether the rate is a
        size, and `side` whether that is clearly above (1) or below (-1) the level. `holds` says
        that the test holds its size in the row's setting. `liberal` marks a size that is too
        high, and a power in the same setting. In a setting with no null, both are false.
    """
    rates = rates.dropna(subset="value")
    rates = rates.assign(null=rates["note"].str.contains(NULL_HOLDS), holds=False, liberal=False)
    rates["side"] = side_of_rate(rates[rates["null"]], about.alpha)
    for target in rates.loc[rates["null"], "target"].unique():
        rows = rates[rates["target"] == target]
        is_size, side = rows["null"], rows["side"]
        is_too_high = is_size & ((side > 0) | (rows["value"] > BRADLEY_LIMIT * about.alpha))

        # Where a setting has several null scenarios, a test must hold its size in them all.
        test_in_setting = [_settings(rows, factors, about), rows["variant"]]
        is_ever_too_high = is_too_high.groupby(test_in_setting).transform("any")
        has_known_size = side.notna().groupby(test_in_setting).transform("any")
        rates.loc[rows.index, "holds"] = has_known_size & ~is_ever_too_high
        rates.loc[rows.index, "liberal"] = is_too_high | (is_ever_too_high & ~is_size)
    return rates


def _settings(rows: pd.DataFrame, factors: pd.DataFrame, about: About) -> np.ndarray:
    """Return a number for each row, which is the same for the rows of one setting."""

    def numbered_by(names: list[str]) -> np.ndarray:
        if not names:
            return np.zeros(len(rows), int)
        return factors.groupby(names).ngroup().to_numpy()[rows["scenario"]]

    def decides_the_null(name: str) -> bool:
        # It does if a change in this column alone can turn a size into a power.
        rest = numbered_by([other for other in factors.columns if other != name])
        return rows["null"].groupby(rest).nunique().max() > 1

    in_null_rule = {name for rule in about.null_when for name in rule}
    free = [name for name in factors.columns if name not in in_null_rule]
    return numbered_by([name for name in free if not decides_the_null(name)])
