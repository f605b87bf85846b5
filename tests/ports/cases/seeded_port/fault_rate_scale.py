import numpy as np


def waiting(n, lambda_, seed=42):
    np.random.seed(seed)
    steps = np.random.exponential(1, n - 1) - np.random.exponential(lambda_, n - 1)
    walk = np.append(0, np.cumsum(steps))
    return walk - np.minimum.accumulate(walk)
