import numpy as np


def hodges(rng, reps, n):
    means = rng.normal(0.2, 1, reps * n).reshape(n, reps).mean(axis=0)
    return np.where(abs(means) < 0.59, 0, means)
