import numpy as np

from twinsim import Study

study = Study("Means & medians", aim="Which is closer to $\\mu$?")


@study.data
def draw(rng, n, shift):
    return rng.normal(shift, 1, n)


@study.estimand
def truth(shift):
    return shift


@study.method
def mean(data):
    """The sample mean."""
    if data[0] > 1:
        raise ValueError("-1 is too low")
    return {"estimate": data.mean(), "se": data.std(ddof=1) / np.sqrt(len(data))}


@study.method
def trimmed(data, cut):
    return np.sort(data)[cut : len(data) - cut].mean()
