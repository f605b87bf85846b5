import numpy as np


def contaminated(rng, n, share):
    wild = rng.random(n) > 1 - share
    outliers = rng.normal(0, 10, n)
    return np.where(wild, outliers, rng.normal(size=n))
