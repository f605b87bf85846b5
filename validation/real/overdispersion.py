"""Poisson regression on overdispersed counts: model, sandwich and negative binomial errors."""

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats

from twinsim import Study

study = Study("Overdispersed counts")
FORMULA = "y ~ C(arm) + scaled(age)"
AGES = stats.norm(55, 9)


def scaled(x):
    return (x - 55) / 10


@study.data
def draw(rng, n, effect, dispersion):
    df = pd.DataFrame({"arm": np.resize(["control", "drug"], n), "age": AGES.rvs(n)})
    df["years"] = rng.uniform(0.5, 2, n)
    mu = df.years * np.exp(0.5 + effect * (df.arm == "drug") + 0.2 * scaled(df.age))
    df["y"] = rng.poisson(mu * rng.gamma(1 / dispersion, dispersion, n))
    return df


@study.estimand
def truth(effect):
    return effect


def row(fit, term="C(arm)[T.drug]"):
    lower, upper = fit.conf_int().loc[term]
    found = {"estimate": fit.params[term], "se": fit.bse[term], "p_value": fit.pvalues[term]}
    return found | {"lower": lower, "upper": upper}


@study.method
def poisson(data):
    return row(smf.glm(FORMULA, data, exposure=data.years, family=sm.families.Poisson()).fit())


@study.method
def sandwich(data):
    model = smf.glm(FORMULA, data, exposure=data.years, family=sm.families.Poisson())
    return row(model.fit(cov_type="HC0"))


@study.method
def negative_binomial(data):
    fit = smf.negativebinomial(FORMULA, data, exposure=data.years).fit(disp=0)
    return row(fit) if fit.mle_retvals["converged"] else None
