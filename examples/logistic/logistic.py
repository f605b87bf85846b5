"""How biased is logistic regression in a small trial, and how often does it break down?

The log odds of recovery are linear in age and in the arm of the trial. When these predict the
outcome perfectly in some part of the sample (separation), no finite estimate exists.
"""

import numpy as np
from scipy.special import expit

from twinsim import Study, fits

study = Study("Logistic regression in small samples")


@study.data(vectorized=True)
def draw(rng, reps, n, intercept, b_age, b_drug):
    age = rng.normal(size=(reps, n))
    # The control arm is the baseline because it comes first in the alphabet, as in R.
    arm = np.tile(["control", "drug"], (reps, n // 2))
    chance = expit(intercept + b_age * age + b_drug * (arm == "drug"))
    return {"age": age, "arm": arm, "recovered": rng.binomial(1, chance)}


@study.estimand
def truth(b_age, b_drug):
    return {"age": b_age, "drug": b_drug}


@study.method(vectorized=True)
def maximum_likelihood(data):
    """Undefined under separation, which shows as a standard error in the hundreds or more."""
    fit = fits.glm("recovered ~ age + arm", data, family="binomial")
    separated = np.max([results["se"] for results in fit.values()], axis=0) > 100
    return {
        target: {key: np.where(separated, np.nan, values) for key, values in fit[name].items()}
        for target, name in {"age": "age", "drug": "armdrug"}.items()
    }
