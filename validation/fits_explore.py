"""Checks each of `twinsim.fits` against real R with `twinsim check --explore`, and prints a table.

    python validation/fits_explore.py [--seed 1] [--tolerance 1e-9] [NAME ...]

It takes about 2 minutes on two cores. Each row is one check, on about 450 generated data frames:
small, tied, unbalanced, incomplete and badly scaled. A row has several models, and the generated
column `model` chooses among them. Where R stops with an error, the fit must fail too.

An input is left out if R's own answer is rounding noise: fits_explore.R has the rules. `lmer`
is compared with lme4 at the optimum of lme4's own criterion, since its search stops short of that.
Four rows differ on degenerate inputs that those rules let through; docs/fits.md lists them.
"""

import argparse
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import twinsim
from twinsim import fits

HERE = Path(__file__).resolve().parent
PACKAGES = ("lme4", "lmerTest", "sandwich", "survival")
WEIGHTED = {"weights": "w", "offset": "o"}


class Model(NamedTuple):
    fit: Callable[[pd.DataFrame], fits.Fit]
    call: str  # in R
    covariance: str = ""


def model(name: str, formula: str, **options: str) -> Model:
    """Each option is text to Python, and code to R."""
    code = "".join(f", {key} = {value}" for key, value in options.items())
    values = {key: value != "FALSE" and value.strip("'") for key, value in options.items()}
    if name == "lmer":  # R's side takes t as normal. fits_mixed.py checks the degrees of freedom.
        values["ddf"] = "asymptotic"
    return Model(
        partial(getattr(fits, name), formula, **values), f"{name}({formula}, data = data{code})"
    )


def regressions(name: str, response: str, **options: str) -> list[Model]:
    return [model(name, f"{response} ~ x + arm", **options, **more) for more in ({}, WEIGHTED)]


def glms(response: str, family: str, links: str) -> list[Model]:
    families = [f"{family}('{link}')" for link in links.split()]
    return [each for family in families for each in regressions("glm", response, family=family)]


def sandwiches(models: list[Model], types: str, cluster: str | None = None) -> list[Model]:
    start = f"vcovCL(fit, data${cluster}" if cluster else "vcovHC(fit"
    return [
        Model(partial(fit, vcov=kind, cluster=cluster), call, f"{start}, type = '{kind}')")
        for kind in types.split()
        for fit, call, _ in models
    ]


LM, POISSON = regressions("lm", "y"), glms("count", "poisson", "log")
COX = partial(model, "coxph", "Surv(cost, event) ~ x + arm")
LMER = partial(model, "lmer", "y ~ x + arm + (1 | site)")
CHECKS = {
    "lmer": [LMER(), LMER(REML="FALSE", **WEIGHTED)],
    "lm": LM,
    "gaussian": glms("cost", "gaussian", "identity log inverse"),
    "logit": glms("event", "binomial", "logit") + glms("event", "quasibinomial", "logit"),
    "binomial": glms("event", "binomial", "probit cloglog cauchit log identity"),
    "poisson": glms("count", "poisson", "log identity sqrt") + glms("count", "quasipoisson", "log"),
    "Gamma": glms("cost", "Gamma", "inverse log identity"),
    "lm-HC0-2": sandwiches(LM, "HC0 HC1 HC2"),
    "lm-HC3-5": sandwiches(LM, "HC3 HC4 HC4m HC5"),
    "lm-cluster": sandwiches(LM, "HC0 HC1 HC2 HC3", "site"),
    "glm-sandwich": sandwiches(POISSON, "HC0 HC3") + sandwiches(POISSON, "HC0 HC2", "site"),
    "coxph": [
        *(COX(), COX(ties="'breslow'"), COX(weights="w"), COX(cluster="site")),
        model("coxph", "Surv(cost, event) ~ x + strata(arm) + offset(o)"),
    ],
}


def example(n: int = 30) -> pd.DataFrame:
    rng, rows = np.random.default_rng(1), np.arange(n)
    columns = {
        "y": rng.normal(0, 3, n),
        "event": rng.integers(2, size=n).astype(float),
        "count": rng.poisson(2, n).astype(float),
        "cost": rng.gamma(4, size=n),
        "x": rng.normal(size=n),
        "arm": rows % 2.0,
        "w": rng.uniform(0.5, 2, n),
        "o": rng.normal(0, 0.3, n),
        "site": 1 + rows % 5,
        "model": rows,
    }
    return pd.DataFrame(columns)


def numbers(models: list[Model], reached: set[Model], d: pd.DataFrame) -> Any:
    """As the function of that name in R gives them."""
    chosen = models[d["model"][0] % len(models)]
    reached.add(chosen)
    try:
        with warnings.catch_warnings(action="ignore"):
            fit = chosen.fit(d)
    except fits.FitError:
        return np.nan
    table = np.array([[fit[name][key] for name in fit] for key in ("estimate", "se", "p_value")])
    if chosen.covariance:
        return table[1:].ravel() if np.isfinite(table[1]).any() else np.nan
    table[0] += np.where(np.isfinite(table[1]), table[1] / 100, 0)
    return table.ravel()


def check(name: str, seed: int, tolerance: float) -> bool:
    models, reached, began = CHECKS[name], set[Model](), time.perf_counter()
    _, calls, covariances = zip(*models, strict=True)
    result = twinsim.check(
        HERE / "fits_explore.R",
        lambda d: numbers(models, reached, d),
        "settled",
        {"d": example()},
        r_args={
            "calls": f"c{calls}",
            "covariances": f"c{covariances}",
            "tolerance": f"{tolerance}",
        },
        explore=True,
        seed=seed,
        tolerance=tolerance,
        r_packages=PACKAGES,
    )
    counts = result.explored or {}
    cells = [name, f"{len(reached)} of {len(models)}", result.verdict, *counts.values()]
    print(
        "|", *(f"{cell} |" for cell in cells), f"{time.perf_counter() - began:.0f} s |", flush=True
    )
    if result.counterexample:
        d = result.counterexample["d"]
        print(models[d["model"][0] % len(models)][1:], d.to_csv(), result.note, sep="\n")
    return result.verdict == "matches"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", nargs="*", default=list(CHECKS), help=", ".join(CHECKS))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--tolerance", type=float, default=1e-9)
    arguments = parser.parse_args()
    print(
        "| fit | models reached | verdict | compared | left out | time |\n" + "| --- " * 6 + "|",
        flush=True,
    )
    one = partial(check, seed=arguments.seed, tolerance=arguments.tolerance)
    with ProcessPoolExecutor(2) as pool:
        passed = list(pool.map(one, arguments.name))
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
