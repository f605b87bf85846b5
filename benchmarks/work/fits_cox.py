import numpy as np

from twinsim import Study, fits

study = Study("A Cox fit")


@study.data(vectorized=True)
def draw(rng, reps, n):
    age, arm = rng.normal(size=(reps, n)), np.tile([0, 1], (reps, n // 2))
    event = rng.exponential(size=(reps, n)) / np.exp(0.8 * age + arm)
    left = rng.exponential(2, (reps, n))
    return {"age": age, "arm": arm, "time": np.minimum(event, left), "status": event < left}


@study.estimand
def truth():
    return 1


@study.method(vectorized=True)
def adjusted(data):
    return fits.coxph("Surv(time, status) ~ age + arm", data)["arm"]
