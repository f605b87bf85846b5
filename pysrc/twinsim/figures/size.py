"""Which tests hold their size. Figures, tables and findings all go by this one judgement."""

import numpy as np
import pandas as pd

from twinsim.figures.evidence import side_of_rate
from twinsim.figures.view import View
from twinsim.measures import NULL_HOLDS

LIBERAL = 1.5  # Bradley's (1978) limit on size, as a multiple of the nominal level


def judged(view: View) -> pd.DataFrame:
    """The rejection rates, with four more columns.

    `null` says whether the rate is a size, and `side` whether that is clearly above (1) or below
    (-1) the level. `holds` and `liberal` say what is known of the test's size at the same other
    grid values; where there is no null scenario for those, both are false.
    """
    rows = view.of("rejection").dropna(subset="value")
    rows = rows.assign(null=rows["note"].str.contains(NULL_HOLDS))
    rows = rows.assign(side=np.nan, holds=False, liberal=False)
    for target in rows.loc[rows["null"], "target"].unique():
        own = rows[rows["target"] == target]
        side = side_of_rate(own[own["null"]], view.about.alpha).reindex(own.index)
        too_high = own["null"] & ((side > 0) | (own["value"] > LIBERAL * view.about.alpha))
        # Where a setting has several null scenarios, a test must hold its size in them all.
        key = [_settings(view, own), own["variant"]]
        liberal = too_high.groupby(key).transform("any")
        rows.loc[own.index, "side"] = side
        rows.loc[own.index, "holds"] = side.notna().groupby(key).transform("any") & ~liberal
        rows.loc[own.index, "liberal"] = too_high | (liberal & ~own["null"])
    return rows


def is_liberal(view: View, rows: pd.DataFrame) -> np.ndarray:
    """Which of these summary rows are a size that is too high, or a power bought with one."""
    rates = (rows["measure"] == "rejection").to_numpy()
    if not rates.any():
        return rates
    found, key = judged(view), ["scenario", "variant", "target"]
    liberal = pd.MultiIndex.from_frame(found.loc[found["liberal"], key])
    return rates & pd.MultiIndex.from_frame(rows[key]).isin(liberal)


def _settings(view: View, rows: pd.DataFrame) -> np.ndarray:
    """For each row, its values of the grid columns that have no say in whether the null holds."""

    def values_of(names: list[str]) -> np.ndarray:
        return view.describe(names).to_numpy()[rows["scenario"]]

    def decides(factor: str) -> bool:
        rest = values_of(view.others(factor))
        return rows["null"].groupby(rest).nunique().max() > 1

    named = {name for rule in view.about.null_when for name in rule}
    return values_of([name for name in view.factors if name not in named and not decides(name)])
