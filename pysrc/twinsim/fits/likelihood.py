"""The log likelihood of a generalized linear model, as R's families compute it for the AIC."""

from typing import Any

import numpy as np


def normal_loglik(squares: np.ndarray, n: Any, log_weights: Any) -> np.ndarray:
    """Return the log likelihood at its best variance, given the sum of the weights' logarithms."""
    return (log_weights - n * (np.log(2 * np.pi * squares / n) + 1)) / 2


def gamma_loglik(values: dict[str, np.ndarray], mu: np.ndarray, deviance: np.ndarray) -> np.ndarray:
    """Return the log likelihood of a part's response, with the mean deviance as the dispersion."""
    from scipy.special import gammaln

    y = values["y"]
    prior = values.get("weights", np.ones(y.shape))
    shape = (prior.sum(axis=1) / deviance)[:, None]
    scaled = shape * y / mu
    return np.vecdot(shape * np.log(scaled) - scaled - np.log(y) - gammaln(shape), prior)


def binomial_sizes(prior: np.ndarray, trials: np.ndarray | None) -> np.ndarray:
    """Return the numbers of trials. They are the weights, unless `cbind` gave any above 1."""
    if trials is None:
        return prior
    return np.where((trials > 1).any(axis=1, keepdims=True), trials, prior)


def count_loglik(family: str, values: dict[str, np.ndarray], mu: np.ndarray) -> np.ndarray:
    """Return the log likelihood of a part's binomial or Poisson response at the means `mu`."""
    from scipy.special import gammaln, xlog1py, xlogy  # Loading SciPy takes as long as 10,000 fits.

    y = values["y"]
    prior = values.get("weights", np.ones(y.shape))
    if family == "poisson":
        each = xlogy(y, mu) - mu - gammaln(y + 1)
        return np.vecdot(np.where(is_whole(y), each, -np.inf), prior)
    sizes = binomial_sizes(prior, values.get("trials"))
    hits, misses = (sizes * y).round(), sizes.round() - (sizes * y).round()
    ways = gammaln(hits + misses + 1) - gammaln(hits + 1) - gammaln(misses + 1)
    each = ways + xlogy(hits, mu) + xlog1py(misses, -mu)
    return np.vecdot(each, np.where(sizes > 0, prior / sizes, 0))


def is_whole(counts: np.ndarray) -> np.ndarray:
    """Mark the counts that R's densities take as whole numbers."""
    return abs(counts - counts.round()) <= 1e-7 * np.maximum(counts, 1)
