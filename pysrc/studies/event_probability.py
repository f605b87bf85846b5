r"""How well does a share of samples estimate a probability?

$N$ independent draws of three binary variables $(A_1, A_2, A_3)$ come from a known table. The
targets are the marginal $P(A_2=0)$, the joint $P(A_1=1, A_3=0)$ and the conditional
$P(A_1=1 \mid A_2=0)$. The share of draws in which an event happens is unbiased, with variance
$p(1-p)/N$. The conditional estimate is a ratio,

$$\hat p = \frac{\sum_i a_{1i}\,(1-a_{2i})}{\sum_i (1-a_{2i})},$$

which is undefined when no draw has $A_2=0$. Such replicates are counted, and never read as 0.
"""

import event_probability_figures as figures
import numpy as np
from numpy import ndarray
from numpy.random import Generator

from twinsim import Study
from twinsim.estimators import event_probability

study = Study("Probabilities of events from samples")
Arrays = dict[str, ndarray]


@study.data(vectorized=True)
def draw(rng: Generator, reps: int, N: int, table: list[float]) -> Arrays:
    # A cell's number, written in binary, is a1 a2 a3.
    cell = rng.choice(8, (reps, N), p=table)
    return {"a1": cell & 4 > 0, "a2": cell & 2 > 0, "a3": cell & 1 > 0}


@study.estimand
def truth(table: list[float]) -> dict[str, float]:
    P = np.reshape(table, (2, 2, 2))
    return {
        "marginal": P[:, 0, :].sum(),
        "joint": P[1, :, 0].sum(),
        "conditional": P[1, 0, :].sum() / P[:, 0, :].sum(),
    }


@study.method(vectorized=True)
def sample_share(data: Arrays) -> Arrays:
    """The share of the draws in which the event happens, among those that meet its condition."""
    return {
        "marginal": event_probability(data, {"a2": 0}).estimate,
        "joint": event_probability(data, {"a1": 1, "a3": 0}).estimate,
        "conditional": event_probability(data, {"a1": 1}, given={"a2": 0}).estimate,
    }


@study.method(vectorized=True)
def first_draw(data: Arrays) -> Arrays:
    """The same from the first draw alone."""
    return sample_share({name: values[:, :1] for name, values in data.items()})


@study.method(vectorized=True)
def always_zero(data: Arrays) -> Arrays:
    """The constant 0."""
    return dict.fromkeys(("marginal", "joint", "conditional"), np.zeros(len(data["a1"])))


@study.exact
def exact(method: str, target: str, N: int, table: list[float]) -> dict[str, float]:
    p = truth(table)[target]
    if method == "always_zero":
        return {"bias": -p, "variance": 0}
    draws = 1 if method == "first_draw" else N
    if target != "conditional":
        return {"bias": 0, "variance": p * (1 - p) / draws}
    # The number of draws that meet the condition is K ~ Binomial(draws, 1 - miss).
    miss = 1 - truth(table)["marginal"]
    undefined = miss**draws  # P(K = 0)
    j = np.arange(1, draws + 1)
    mean_inverse = np.sum((miss ** (draws - j) - undefined) / j) / (1 - undefined)  # E[1/K | K > 0]
    return {"bias": 0, "variance": p * (1 - p) * mean_inverse, "undefined": undefined}


study.figure(figures.variance)
study.figure(figures.bias)
study.finding(figures.rate_and_undefined_share)
