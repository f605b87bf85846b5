"""How much should a logistic prediction model be shrunk when it is fitted to few patients?

Ten standard normal predictors have equal effects. Each replicate draws its own test set, so that
the Monte Carlo errors include the noise of testing.
"""

import numpy as np
from scipy.special import expit
from scipy.stats import rankdata

from twinsim import Study

study = Study("A shrunken prediction model")


@study.data
def draw(rng, n, effect, test_size):
    x = rng.normal(size=(n + test_size, 10))
    y = rng.random(len(x)) < expit(effect * x.sum(axis=1) - 0.5)
    return {"x": x[:n], "y": y[:n], "new_x": x[n:], "new_y": y[n:]}


def logistic(x, y, penalty=0):
    """Return the intercept and the slopes, by Newton's method. Only the slopes are penalized."""
    x = np.column_stack([np.ones(len(y)), x])
    ridge = penalty * np.diag(np.arange(x.shape[1]) > 0)
    beta = np.zeros(x.shape[1])
    for _ in range(25):
        p = expit(x @ beta)
        step = np.linalg.solve(x.T * (p * (1 - p)) @ x + ridge, x.T @ (y - p) - ridge @ beta)
        beta += step
        if np.abs(step).max() < 1e-6:
            break
    return beta


def validated(data, beta):
    """Return the calibration slope, the AUC and the Brier score on the test set."""
    score, y = beta[0] + data["new_x"] @ beta[1:], data["new_y"]
    return {
        "slope": logistic(score, y)[1],
        "auc": (rankdata(score)[y].mean() - (y.sum() + 1) / 2) / (~y).sum(),
        "brier": np.mean((expit(score) - y) ** 2),
    }


@study.method
def maximum_likelihood(data):
    """The usual fit."""
    return validated(data, logistic(data["x"], data["y"]))


@study.method
def ridge(data, penalty):
    """The slopes are shrunk toward zero."""
    return validated(data, logistic(data["x"], data["y"], penalty))
