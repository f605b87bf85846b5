r"""When does a Bayes estimator of a Poisson mean beat the sample mean?

$X_1, \dots, X_n$ are independent Poisson($\theta$) counts with sum $T$. The maximum-likelihood
estimate is $T/n$. Under a unit exponential prior, the posterior mean is $(T+1)/(n+1)$. Their mean
squared errors, rescaled by $n$ and reported as `n_mse`, are

$$\theta \quad\text{and}\quad \frac{n\,(n\theta + (1-\theta)^2)}{(n+1)^2}.$$
"""

import numpy as np
import poisson_figures as figures
from numpy import ndarray
from numpy.random import Generator

from twinsim import Study
from twinsim.estimators import poisson_bayes, poisson_bayes_risk, poisson_mle, poisson_mle_risk

study = Study("A Poisson mean: maximum likelihood against Bayes")


@study.data(vectorized=True)
def draw(rng: Generator, reps: int, n: int, theta: float) -> ndarray:
    return rng.poisson(theta, (reps, n))


@study.estimand
def truth(theta: float) -> float:
    return theta


@study.method(vectorized=True)
def mle(data: ndarray) -> ndarray:
    """The sample mean."""
    return poisson_mle(data)


@study.method(vectorized=True)
def bayes(data: ndarray) -> ndarray:
    """The posterior mean under a unit exponential prior."""
    return poisson_bayes(data, shape=1, rate=1)


@study.exact
def exact(method: str, n: int, theta: float) -> dict[str, float]:
    if method == "mle":
        return {"bias": 0, "mse": poisson_mle_risk(theta, n)}
    return {"bias": (1 - theta) / (1 + n), "mse": poisson_bayes_risk(theta, n)}


def risk_curves(rng: Generator, n: int, B: int = 10_000, points: int = 100) -> dict[str, ndarray]:
    """The port of R's double loop: n x MSE from B samples at each of `points` values of theta."""
    thetas = np.arange(1, points + 1) * 10 / points
    rows = []
    for theta in thetas:
        x = draw(rng, B, n, theta)
        losses = {"mle": n * (mle(x) - theta) ** 2, "bayes": n * (bayes(x) - theta) ** 2}
        rows.append(
            {f"n_mse_{name}": loss.mean() for name, loss in losses.items()}
            | {f"mcse_{name}": loss.std(ddof=1) / B**0.5 for name, loss in losses.items()}
        )
    return {"theta": thetas} | {name: np.array([row[name] for row in rows]) for name in rows[0]}


study.figure(figures.n_mse)
study.figure(figures.n_mse_difference)
study.finding(figures.where_bayes_wins)
