import numpy as np


def clusters(rng, k, size):
    sizes, effects = rng.poisson(size, k), rng.normal(0, 2, k)
    values = rng.normal(np.resize(effects, sizes.sum()))
    return np.split(values, np.cumsum(sizes)[:-1])
