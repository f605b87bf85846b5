r"""Can a biased estimator beat the obvious unbiased one everywhere?

One vector $z \sim \mathcal{N}(\mu, I)$ is observed in dimension $N$. The maximum-likelihood
estimate of $\mu$ is $z$ itself. James and Stein shrink it toward zero,

$$\hat\mu = \left(1 - \frac{N-2}{\|z\|^2}\right) z,$$

and the positive-part estimator cuts that factor at 0. The loss is $\|\hat\mu - \mu\|^2 / N$, and
its mean is reported as `mse`. Each scenario draws its $\mu$ once, from $\mathcal{N}(0, I)$.
"""

from typing import Any

import james_stein_figures as figures
import numpy as np
from numpy import ndarray
from numpy.random import Generator

from twinsim import Study
from twinsim.estimators import james_stein_risk, shrink

study = Study("James-Stein shrinkage")


@study.setup
def setup(rng: Generator, N: int) -> dict[str, ndarray]:
    return {"mu": rng.standard_normal(N)}


@study.data(vectorized=True)
def draw(rng: Generator, reps: int, N: int, mu: ndarray) -> ndarray:
    return rng.normal(mu, 1, (reps, N))


@study.estimand
def truth(mu: ndarray) -> ndarray:
    return mu


@study.method(vectorized=True)
def mle(data: ndarray) -> ndarray:
    """The observation itself."""
    return data


@study.method(vectorized=True)
def james_stein(data: ndarray, N: int) -> ndarray:
    """The observation, shrunk toward zero."""
    return shrink(data, by=N - 2)


@study.method(vectorized=True)
def positive_part(data: ndarray, N: int) -> ndarray:
    """James-Stein, but never shrunk past zero."""
    return shrink(data, by=N - 2, positive_part=True)


@study.exact
def exact(method: str, N: int, mu: ndarray) -> dict[str, Any]:
    if method == "mle":
        return {"mse": 1}
    mse = james_stein_risk(mu, positive_part=method == "positive_part") / N
    # The loss grows as 1 / |z|^2 near zero, whose square has a mean only from five dimensions.
    if method == "james_stein" and N in (3, 4):
        return {"mse": mse, "infinite_variance": ["mse", "rmse", "mse_difference"]}
    return {"mse": mse}


def run_experiment(rng: Generator, N: int) -> dict[str, ndarray]:
    """The port of R's loop: the losses of 100 replicates for one mean vector."""
    mu = setup(rng, N)["mu"]
    z = draw(rng, 100, N, mu)
    return {
        "err_MLE": np.mean((mle(z) - mu) ** 2, axis=1),
        "err_JSE": np.mean((james_stein(z, N) - mu) ** 2, axis=1),
    }


study.figure(figures.boxplot)
study.figure(figures.risk)
study.finding(figures.where_shrinking_pays)
