import numpy as np

from twinsim import Study, fits

study = Study("500 resamples of a logistic fit")


@study.data(vectorized=True)
def draw(rng, reps, n):
    age, arm = rng.normal(size=(reps, n)), np.tile([0, 1], (reps, n // 2))
    chance = 1 / (1 + np.exp(1 - 0.8 * age - arm))
    return {"age": age, "arm": arm, "y": rng.random((reps, n)) < chance}


@study.estimand
def truth():
    return 1


def effect(data):
    return fits.glm("y ~ age + arm", data, family="binomial").coef["arm"]


@study.method(vectorized=True)
def resampled(rng, data):
    resamples = fits.bootstrap(rng, data, effect, 500)
    return {"estimate": effect(data), "se": resamples.std(axis=1, ddof=1)}
