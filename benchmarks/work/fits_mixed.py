import numpy as np

from twinsim import Study, fits

study = Study("A mixed model, with clusters of 10")


@study.data(vectorized=True)
def draw(rng, reps, n):
    age, cluster = rng.normal(size=(reps, n)), np.tile(np.arange(n) // 10, (reps, 1))
    shared = rng.normal(0, 0.4, (reps, n // 10)).repeat(10, axis=1)
    y = 0.8 * age + cluster % 2 + shared + rng.normal(size=(reps, n))
    return {"age": age, "arm": cluster % 2, "cluster": cluster, "y": y}


@study.estimand
def truth():
    return 1


@study.method(vectorized=True)
def adjusted(data):
    return fits.lmer("y ~ age + arm + (1 | cluster)", data)["arm"]
