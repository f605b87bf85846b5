"""How large the saw teeth are in the power or coverage of a method for counts.

Such a curve jumps whenever a likely outcome crosses the critical value. The jumps are too small to
be told from Monte Carlo error between evaluations, and yet they move the crossing. Within one
evaluation, though, they are plain to see, as steps in the distribution of the test statistic.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from twinsim.measures import Columns
from twinsim.measures.tallies import interval
from twinsim.solving.curve import normal_quantile

_FEWEST, _MOST = 100, 1024  # replicates; the store has that many whatever `keep` says
_PLACES = np.linspace(-0.6, 0.6, 49)  # about the critical value, in standard deviations
_POWERS = np.vander(_PLACES, 4)
_OFF_CUBIC = np.eye(len(_PLACES)) - _POWERS @ np.linalg.pinv(_POWERS)


class Teeth(NamedTuple):
    variance: float = 0.0  # of the measure about its trend; unbiased, and so at times negative
    weight: float = 0.0


def pooled(seen: Collection[Teeth]) -> float:
    total = sum(each.variance * each.weight for each in seen)
    return max(total, 0) / max(sum(each.weight for each in seen), 1)


def teeth_of(measure: str, columns: Columns, alpha: float, null: float) -> Teeth:
    """Nothing, unless the measure counts a statistic that takes some values again and again."""
    columns = {key: c[:_MOST] if c.ndim else c for key, c in columns.items()}
    margins = _margins(measure, columns, alpha, null)
    margins = np.sort(margins[np.isfinite(margins)])
    if len(margins) < _FEWEST or len(np.unique(margins)) > 0.99 * len(margins):
        return Teeth()
    quartiles = np.quantile(margins, [0.25, 0.75])
    spread = np.ptp(quartiles) / 1.35 or margins.std()
    below = np.searchsorted(margins, spread * _PLACES) / len(margins)
    noise = (np.minimum.outer(below, below) - np.outer(below, below)) / (len(margins) - 1)
    excess = np.sum((_OFF_CUBIC @ below) ** 2) - np.trace(_OFF_CUBIC @ noise)
    return Teeth(float(excess) / len(_PLACES), len(margins) ** 2)


def _margins(measure: str, columns: Columns, alpha: float, null: float) -> np.ndarray:
    """For each replicate, a number whose sign decides the event."""
    if measure == "rejection" and "p_value" in columns:
        p = columns["p_value"][~np.isnan(columns["p_value"])]
        return normal_quantile(np.clip(p, 1e-300, 1) / 2) - normal_quantile(alpha / 2)
    value = {"rejection": null, "coverage": columns.get("truth")}.get(measure)
    if value is None or not (bounds := interval(columns, alpha)):
        return np.empty(0)
    return np.minimum(value - bounds[0], bounds[1] - value)
