import numpy as np

from twinsim import Study

study = Study("James-Stein, vectorized")


@study.setup
def setup(rng, N):
    return {"mu": rng.standard_normal(N)}


@study.data(vectorized=True)
def draw(rng, reps, N, mu):
    return mu + rng.standard_normal((reps, N))


@study.estimand
def truth(mu):
    return mu


@study.method(vectorized=True)
def mle(data):
    return data


@study.method(vectorized=True)
def james_stein(data, N):
    return (1 - (N - 2) / np.einsum("ij,ij->i", data, data))[:, None] * data
