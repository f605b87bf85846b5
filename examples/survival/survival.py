"""How much do tied event times bias Cox regression, under Efron's rule and under Breslow's?

Patients are seen at regular visits, and an event is recorded at the first visit after it. They may
drop out at any time, and the trial ends after a fixed number of months.
"""

import numpy as np

from twinsim import Study, fits

study = Study("Tied times in Cox regression")
MODEL = "Surv(time, status) ~ age + treated"


@study.data(vectorized=True)
def draw(rng, reps, n, gap, log_hr, months):
    age = rng.normal(size=(reps, n))
    treated = np.tile([0, 1], (reps, n // 2))
    event = 10 * rng.exponential(size=(reps, n)) / np.exp(0.5 * age + log_hr * treated)
    seen = gap * np.ceil(event / gap)
    left = np.minimum(rng.exponential(60, (reps, n)), months)
    return {"age": age, "treated": treated, "time": np.minimum(seen, left), "status": seen <= left}


@study.estimand
def truth(log_hr):
    return log_hr


@study.method(vectorized=True)
def efron(data):
    """Tied events leave the risk set a share at a time."""
    return fits.coxph(MODEL, data)["treated"]


@study.method(vectorized=True)
def breslow(data):
    """Tied events all stay in the risk set, which draws the estimate towards zero."""
    return fits.coxph(MODEL, data, ties="breslow")["treated"]
