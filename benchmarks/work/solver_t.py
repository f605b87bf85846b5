"""The two-sample t test, on raw data."""

import numpy as np
from scipy.special import stdtr

from twinsim import Study

study = Study("Sample size of a t test")


@study.data(vectorized=True)
def draw(rng, reps, n):
    return {"x": rng.normal(0, 1, (reps, n)), "y": rng.normal(0.5, 1, (reps, n))}


@study.method(vectorized=True)
def student(data, n):
    x, y = data["x"], data["y"]
    t = (y.mean(1) - x.mean(1)) / np.sqrt((x.var(1, ddof=1) + y.var(1, ddof=1)) / n)
    return {"p_value": 2 * stdtr(2 * n - 2, -abs(t))}
