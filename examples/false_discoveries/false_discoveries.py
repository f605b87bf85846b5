r"""Which rules for many tests keep the false discovery rate at 5%, and which finds most effects?

Each of $m$ one-sided z tests has an effect of size `signal`, or none. The statistics share the
correlation $\rho$.
"""

import numpy as np
from scipy.special import ndtr

from twinsim import Study

study = Study("False discovery rates")


@study.data(vectorized=True)
def draw(rng, reps, m, null_share, rho, signal):
    has_effect = np.arange(m) >= round(m * null_share)
    shared, own = rng.normal(size=(reps, 1)), rng.normal(size=(reps, m))
    z = signal * has_effect + np.sqrt(rho) * shared + np.sqrt(1 - rho) * own
    return {"p": ndtr(-z), "has_effect": np.tile(has_effect, (reps, 1))}


def scored(data, found):
    """Return the share of discoveries that are false, and the share of effects that are found."""
    true = (found & data["has_effect"]).sum(axis=1)
    false = found.sum(axis=1) - true
    return {"fdr": false / np.maximum(true + false, 1), "power": true / data["has_effect"].sum(1)}


def step_up(p, level):
    """Reject up to the largest k-th p value that is at most k / m times the level."""
    m = p.shape[1]
    ordered = np.sort(p, axis=1)
    passes = ordered <= level * np.arange(1, m + 1) / m
    return p <= np.where(passes, ordered, -1).max(axis=1, keepdims=True)


@study.method(vectorized=True)
def benjamini_hochberg(data):
    """The step-up rule at the level 0.05."""
    return scored(data, step_up(data["p"], 0.05))


@study.method(vectorized=True)
def storey(data, m):
    """The same, at a level that is raised by the estimated share of true nulls."""
    null_share = ((data["p"] > 0.5).sum(axis=1, keepdims=True) + 1) / (0.5 * m)
    return scored(data, step_up(data["p"], 0.05 / null_share))


@study.method(vectorized=True)
def bonferroni(data, m):
    """Each test at the level 0.05 / m."""
    return scored(data, data["p"] <= 0.05 / m)


@study.method(vectorized=True)
def uncorrected(data):
    """Each test at the level 0.05."""
    return scored(data, data["p"] <= 0.05)
