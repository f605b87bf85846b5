import numpy as np

from twinsim import Study, fits

study = Study("Subjects who each see 20 items, with slopes for both")


@study.data(vectorized=True)
def draw(rng, reps, n):
    subject, item = np.divmod(np.arange(n), 20)
    x = (subject + item) % 2 - 0.5
    of_subject = rng.normal(0, 0.5, (2, reps, n // 20))[:, :, subject]
    level, slope = of_subject + rng.normal(0, 0.4, (2, reps, 20))[:, :, item]
    y = level + (1 + slope) * x + rng.normal(size=(reps, n))
    design = {"x": x, "subject": subject, "item": item}
    return {"y": y} | {name: np.tile(values, (reps, 1)) for name, values in design.items()}


@study.estimand
def truth():
    return 1


@study.method(vectorized=True)
def mixed(data):
    return fits.lmer("y ~ x + (x | subject) + (x | item)", data)["x"]
