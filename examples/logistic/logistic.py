"""How biased is logistic regression in a small trial, and how often does it break down?

The log odds of recovery are linear in age and in the arm of the trial. When these predict the
outcome perfectly in some part of the sample (separation), no finite estimate exists.
"""

import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit

from twinsim import Study

study = Study("Logistic regression in small samples")


@study.data
def draw(rng, n, intercept, b_age, b_drug):
    age = rng.normal(size=n)
    # Placebo is the baseline because it is the first level, in R too.
    arm = pd.Categorical(["placebo", "drug"] * (n // 2), categories=["placebo", "drug"])
    chance = expit(intercept + b_age * age + b_drug * (arm == "drug"))
    return pd.DataFrame({"age": age, "arm": arm, "recovered": rng.binomial(1, chance)})


@study.estimand
def truth(b_age, b_drug):
    return {"age": b_age, "drug": b_drug}


@study.method
def maximum_likelihood(data):
    """Undefined under separation, which shows as a standard error in the hundreds or more."""
    model = smf.glm("recovered ~ age + arm", data, family=sm.families.Binomial())
    # Standard errors come from the step before the last, here as in R, so converge further.
    fit = model.fit(tol=1e-12)
    if fit.bse.max() > 100:
        return None
    terms = {"age": "age", "drug": "arm[T.drug]"}
    return {
        target: {"estimate": fit.params[term], "se": fit.bse[term], "p_value": fit.pvalues[term]}
        for target, term in terms.items()
    }
