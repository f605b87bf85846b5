import numpy as np

from twinsim import Study, fits

study = Study("Two logistic fits")


@study.data(vectorized=True)
def draw(rng, reps, n):
    age, arm = rng.normal(size=(reps, n)), np.tile([0, 1], (reps, n // 2))
    chance = 1 / (1 + np.exp(1 - 0.8 * age - arm))
    return {"age": age, "arm": arm, "y": rng.random((reps, n)) < chance}


@study.estimand
def truth():
    return 1


@study.method(vectorized=True)
def adjusted(data):
    return fits.glm("y ~ age + arm", data, family="binomial")["arm"]


@study.method(vectorized=True)
def crude(data):
    return fits.glm("y ~ arm", data, family="binomial")["arm"]
