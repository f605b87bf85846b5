"""Made-up outputs as many as a run's, with the rare events that a few real replicates lack.

A measure may fail on a trial's replicates only because they are few: it may read the thousandth, or
the first with p < 0.001. One that works on these outputs is therefore not refused. They never reach
a table.
"""

import numpy as np

from twinsim.engine import Outputs, rows_of
from twinsim.engine.functions import Problems
from twinsim.measures import Columns
from twinsim.results.measuring import with_value


def enlarged(outputs: Outputs, count: int) -> Outputs:
    """Resample the replicates that gave a value, and move half of the copies far and wide."""
    rng, targets = np.random.default_rng(0), {}
    for target, columns in outputs.targets.items():
        if (sound := with_value(outputs, target)).any():
            copies = rows_of(columns, rng.choice(np.flatnonzero(sound), count))
            stays = rng.random(count) < 0.5
            moved = _moved(copies, count, rng)
            targets[target] = copies | {k: np.where(stays, copies[k], moved[k]) for k in moved}
    return Outputs(range(count), targets, Problems(), outputs.layout)


@np.errstate(all="ignore")
def _moved(columns: Columns, count: int, rng: np.random.Generator) -> Columns:
    """Give each output other values of its kind: an interval keeps its order, a count stays one."""
    shift = rng.standard_cauchy(count) * (1 + np.abs(columns.get("estimate", 0)))
    moved = {}
    for key, column in columns.items():
        if key in ("truth", "df") or column.ndim != 1:
            continue
        known = column[np.isfinite(column)]
        if key in ("estimate", "lower", "upper"):
            moved[key] = column + shift
        elif key == "p_value":
            moved[key] = rng.random(count) ** rng.choice([1, 10], count)
        elif np.isin(known, (0, 1)).all():
            moved[key] = rng.integers(2, size=count)
        elif (known == known.round()).all():
            moved[key] = (column * rng.lognormal(size=count)).round()
        else:
            moved[key] = column * rng.lognormal(size=count)
    return moved
