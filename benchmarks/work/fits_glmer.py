import numpy as np

from twinsim import Study, fits

study = Study("A logistic mixed model, with clusters of 10")


@study.data(vectorized=True)
def draw(rng, reps, n):
    age, cluster = rng.normal(size=(reps, n)), np.tile(np.arange(n) // 10, (reps, 1))
    shared = rng.normal(0, 0.8, (reps, n // 10)).repeat(10, axis=1)
    chance = 1 / (1 + np.exp(1 - 0.8 * age - cluster % 2 - shared))
    return {"age": age, "arm": cluster % 2, "cluster": cluster, "y": rng.random((reps, n)) < chance}


@study.estimand
def truth():
    return 1


@study.method(vectorized=True)
def mixed(data):
    return fits.glmer("y ~ age + arm + (1 | cluster)", data, "binomial")["arm"]
