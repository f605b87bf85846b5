import numpy as np


def clusters(rng, k, size):
    sizes, effects = np.maximum(rng.poisson(size, k), 1), rng.normal(0, 2, k)
    values = rng.normal(np.repeat(effects, sizes))
    return np.split(values, np.cumsum(sizes)[:-1])
