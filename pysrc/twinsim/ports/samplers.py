"""The one table of samplers: each of R's, its law, and NumPy's methods for that law.

A draw is `location + scale * standard`, and its standard form has a law that only its family and
its shape parameters decide. So a draw of R's can serve any request of Python's for that law.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np


class Law(NamedTuple):
    """Each part is a number, or an array with an element per draw."""

    family: str
    shapes: tuple[Any, ...] = ()
    location: Any = 0.0
    scale: Any = 1.0


class Sampler(NamedTuple):
    """`law` takes R's parameters, in the order in which rsrc/bridge/record.R gives them.

    `numpy` has, for each method of a Generator, a function from that method's arguments to R's
    parameters by name. `scipy` gives SciPy's name and parameters for the shapes of the law.
    """

    law: Callable[..., Law]
    numpy: Mapping[str, Callable[..., dict[str, Any]]] = {}
    scipy: Callable[..., tuple[Any, ...]] | None = None
    in_r: str = ""  # the R function, if it has another name than its row


def _no_parameters(*_: Any, **__: Any) -> dict[str, Any]:
    return {}


def _hypergeometric(ngood: Any, nbad: Any, nsample: Any, size: Any = None) -> dict[str, Any]:
    return {"m": ngood, "n": nbad, "k": nsample}


SAMPLERS = {
    "rnorm": Sampler(
        lambda mean=0.0, sd=1.0: Law("normal", (), mean, sd),
        {
            "normal": lambda loc=0, scale=1, size=None: {"mean": loc, "sd": scale},
            "standard_normal": _no_parameters,
        },
    ),
    "rlnorm": Sampler(
        lambda meanlog, sdlog: Law("normal", (), meanlog, sdlog),
        {"lognormal": lambda mean=0, sigma=1, size=None: {"meanlog": mean, "sdlog": sigma}},
    ),
    "runif": Sampler(
        lambda low=0.0, high=1.0: Law("uniform", (), low, high - low),
        {
            "uniform": lambda low=0, high=1, size=None: {"min": low, "max": high},
            "random": _no_parameters,
        },
    ),
    "rexp": Sampler(
        lambda rate=1.0: Law("gamma", (1.0,), scale=1 / rate),
        {"standard_exponential": _no_parameters},
    ),
    "rgamma": Sampler(
        lambda shape, scale=1.0: Law("gamma", (shape,), scale=scale),
        {
            "gamma": lambda shape, scale=1, size=None: {"shape": shape, "scale": scale},
            "standard_gamma": lambda shape, *_, **__: {"shape": shape},
        },
        lambda shape: ("gamma", shape),
    ),
    "rchisq": Sampler(
        lambda df: Law("gamma", (df / 2,), scale=2.0),
        {"chisquare": lambda df, size=None: {"df": df}},
    ),
    "rnchisq": Sampler(
        lambda df, ncp: Law("noncentral chi-square", (df, ncp)),
        {"noncentral_chisquare": lambda df, nonc, size=None: {"df": df, "ncp": nonc}},
        lambda df, ncp: ("ncx2", df, ncp),
        in_r="rchisq",
    ),
    "rcauchy": Sampler(
        lambda location=0.0, scale=1.0: Law("Cauchy", (), location, scale),
        {"standard_cauchy": _no_parameters},
    ),
    "rlogis": Sampler(
        lambda location, scale: Law("logistic", (), location, scale),
        {"logistic": lambda loc=0, scale=1, size=None: {"location": loc, "scale": scale}},
    ),
    "rweibull": Sampler(
        lambda shape, scale=1.0: Law("Weibull", (shape,), scale=scale),
        {"weibull": lambda a, size=None: {"shape": a}},
        lambda shape: ("weibull_min", shape),
    ),
    "rt": Sampler(
        lambda df: Law("t", (df,)),
        {"standard_t": lambda df, size=None: {"df": df}},
        lambda df: ("t", df),
    ),
    "rf": Sampler(
        lambda df1, df2: Law("F", (df1, df2)),
        {"f": lambda dfnum, dfden, size=None: {"df1": dfnum, "df2": dfden}},
        lambda df1, df2: ("f", df1, df2),
    ),
    "rbeta": Sampler(
        lambda shape1, shape2: Law("beta", (shape1, shape2)),
        {"beta": lambda a, b, size=None: {"shape1": a, "shape2": b}},
        lambda a, b: ("beta", a, b),
    ),
    "rpois": Sampler(
        lambda mean: Law("Poisson", (mean,)),
        {"poisson": lambda lam=1, size=None: {"lambda": lam}},
        lambda mean: ("poisson", mean),
    ),
    "rbinom": Sampler(
        lambda size, prob: Law("binomial", (size, prob)),
        {"binomial": lambda n, p, size=None: {"size": np.trunc(n), "prob": p}},
        lambda size, prob: ("binom", size, prob),
    ),
    "rgeom": Sampler(
        lambda prob: Law("geometric", (prob,)), scipy=lambda prob: ("nbinom", 1, prob)
    ),
    "rnbinom": Sampler(
        lambda size, prob: Law("negative binomial", (size, prob)),
        {"negative_binomial": lambda n, p, size=None: {"size": n, "prob": p}},
        lambda size, prob: ("nbinom", size, prob),
    ),
    "rhyper": Sampler(
        lambda m, n, k: Law("hypergeometric", (m, n, k)),
        {"hypergeometric": _hypergeometric},
        lambda good, bad, taken: ("hypergeom", good + bad, good, taken),
    ),
    # NumPy draws these in several ways, each of which the generators write out.
    "sample": Sampler(lambda n, weights: Law("index", (n, weights), location=1.0)),
    "arrangement": Sampler(lambda n, weights: Law("arrangement", (n, weights)), in_r="sample"),
    "rmultinom": Sampler(lambda size, weights: Law("multinomial", (size, weights))),
    # These are in rsrc/bridge/rgenerator.R, since R's own take a rate and count failures.
    "scaled_rexp": Sampler(
        lambda scale: Law("gamma", (1.0,), scale=scale),
        {"exponential": lambda scale=1, size=None: {"scale": scale}},
    ),
    "trials_rgeom": Sampler(
        lambda prob: Law("geometric", (prob,), location=1.0),
        {"geometric": lambda p, size=None: {"prob": p}},
    ),
}

# For each of NumPy's methods, the row that has it.
BY_METHOD = {method: name for name, sampler in SAMPLERS.items() for method in sampler.numpy}


def _family(sampler: Sampler) -> str:
    return sampler.law(*[1.0] * sampler.law.__code__.co_argcount).family


# For each family with shapes, a function from those to SciPy's name and parameters.
IN_SCIPY = {_family(sampler): sampler.scipy for sampler in SAMPLERS.values() if sampler.scipy}


def r_function(name: str) -> str:
    """Return the name that R has for a row of the table."""
    return SAMPLERS[name].in_r or name


def law_of_call(method: str, *args: Any, **kwargs: Any) -> Law:
    """Return the law that a call of a Generator's method draws from."""
    sampler = SAMPLERS[BY_METHOD[method]]
    parameters = sampler.numpy[method](*args, **kwargs).values()
    # Plain numbers stay as they are, which is much quicker for a port that draws one at a time.
    return sampler.law(*[x if isinstance(x, int | float) else np.asarray(x) for x in parameters])
