"""Synthetic outputs, as many as a run's, with the rare events that a few real replicates lack.

A measure may fail on a pilot's replicates only because they are few: it may read the thousandth, or
the first with p < 0.001. One that works on these outputs is therefore not refused. They never reach
a table.
"""

import numpy as np

from twinsim.engine import Outputs, rows_of
from twinsim.engine.functions import Problems
from twinsim.measures import Columns
from twinsim.results.measuring import has_value


def synthetic_outputs(real: Outputs, count: int) -> Outputs:
    """Resample the replicates that gave a value, and move half of the copies far and wide."""
    rng = np.random.default_rng(0)
    targets = {}
    for target, columns in real.targets.items():
        with_value = np.flatnonzero(has_value(real, target))
        if not len(with_value):
            continue
        copies = rows_of(columns, rng.choice(with_value, count))
        stays = rng.random(count) < 0.5
        for key, moved in _moved(copies, count, rng).items():
            copies[key] = np.where(stays, copies[key], moved)
        targets[target] = copies
    return Outputs(range(count), targets, Problems(), real.layout)


@np.errstate(all="ignore")
def _moved(columns: Columns, count: int, rng: np.random.Generator) -> Columns:
    """Give each output other values of its kind: an interval keeps its order, a count stays one."""
    shift = rng.standard_cauchy(count) * (1 + np.abs(columns.get("estimate", 0)))
    moved = {}
    for key, column in columns.items():
        if key in ("truth", "df") or column.ndim != 1:
            continue
        finite = column[np.isfinite(column)]
        if key in ("estimate", "lower", "upper"):
            moved[key] = column + shift
        elif key == "p_value":  # Half are uniform, and half crowd towards 0.
            moved[key] = rng.random(count) ** rng.choice([1, 10], count)
        elif np.isin(finite, (0, 1)).all():
            moved[key] = rng.integers(2, size=count)
        elif (finite == finite.round()).all():
            moved[key] = (column * rng.lognormal(size=count)).round()
        else:
            moved[key] = column * rng.lognormal(size=count)
    return moved
