import numpy as np


def clusters(rng, k, size):
    sizes, effects = rng.poisson(size, k), rng.normal(0, 2, k)
    values = rng.normal(np.repeat(effects, sizes))
    return np.split(values, np.cumsum(sizes)[:-1])
