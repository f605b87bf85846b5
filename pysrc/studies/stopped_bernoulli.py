r"""How can a probability be estimated without bias when every draw is expensive?

Bernoulli($p$) draws are read one at a time until a rule says stop, with $S$ successes and $F$
failures. A fixed number of draws wastes most of them when $p$ is near 1. Waiting for successes is
cheap there, but has no bound on its cost as $p$ falls. Stopping at $r$ successes or $m$ failures
bounds the cost, and

$$\hat p = \frac{\min(r-1,\, S)}{S+F-1}$$

is still unbiased. The measure `cost` is the mean number of draws.
"""

from collections.abc import Iterator
from itertools import repeat

import stopped_bernoulli_figures as figures
from numpy.random import Generator

from twinsim import Study, estimators

study = Study("Stopped Bernoulli trials")
Result = dict[str, float]


def trials(rng: Generator, p: float) -> Iterator[bool]:
    """Endless Bernoulli draws, made one run of failures at a time."""
    while True:
        # NumPy's geometric counts the success too; R's rgeom does not.
        yield from repeat(False, rng.geometric(p) - 1)
        yield True


def with_cost(stopped: estimators.Stopped) -> Result:
    return {"estimate": stopped.estimate, "cost": stopped.cost}


@study.estimand
def truth(p: float) -> float:
    return p


@study.method
def fixed_n(rng: Generator, p: float, n: int) -> Result:
    """$S/n$ after $n$ draws."""
    return with_cost(estimators.fixed_n(trials(rng, p), n))


@study.method
def geometric_unbiased(rng: Generator, p: float) -> Result:
    """At the first success: 1 if $F = 0$, else 0."""
    return with_cost(estimators.geometric_unbiased(trials(rng, p)))


@study.method
def geometric_naive(rng: Generator, p: float) -> Result:
    """$1/(F+1)$ at the first success."""
    return with_cost(estimators.geometric_naive(trials(rng, p)))


@study.method
def negative_binomial(rng: Generator, p: float, r: int) -> Result:
    """$(r-1)/(r+F-1)$ at $r$ successes."""
    return with_cost(estimators.negative_binomial(trials(rng, p), r))


@study.method
def capped(rng: Generator, p: float, r: int, m: int) -> Result:
    r"""$\min(r-1, S)/(S+F-1)$ at $r$ successes or $m$ failures."""
    return with_cost(estimators.capped(trials(rng, p), r, m))


@study.exact
def exact(method: str, p: float, n: int, r: int, m: int) -> dict[str, float]:
    bias_variance_cost = {
        "fixed_n": estimators.fixed_n_exact(p, n),
        "geometric_unbiased": estimators.geometric_unbiased_exact(p),
        "geometric_naive": estimators.geometric_naive_exact(p),
        "negative_binomial": estimators.negative_binomial_exact(p, r),
        "capped": estimators.capped_exact(p, r, m),
    }
    return bias_variance_cost[method]._asdict()


study.figure(figures.bias)
study.figure(figures.mse)
study.figure(figures.cost)
study.figure(figures.tradeoff)
study.finding(figures.bias_and_cost)
