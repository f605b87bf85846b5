import numpy as np

from twinsim import Study, fits

study = Study("Random slopes, with 6 visits a person")


@study.data(vectorized=True)
def draw(rng, reps, n):
    person, t = np.divmod(np.arange(n), 6)
    level, slope = rng.normal(size=(2, reps, n // 6))[:, :, person]
    y = level + (0.3 * slope + person % 2) * t + rng.normal(size=(reps, n))
    design = {"t": t, "arm": person % 2, "id": person}
    return {"y": y} | {name: np.tile(values, (reps, 1)) for name, values in design.items()}


@study.estimand
def truth():
    return 1


@study.method(vectorized=True)
def mixed(data):
    return fits.lmer("y ~ t * arm + (t | id)", data)["t:arm"]
