import numpy as np


def hodges(rng, reps, n):
    means = rng.normal(0.2, 1, reps * n).reshape(n, reps).mean(axis=0)
    return np.where(abs(means) < n**-0.25, 0, means)
