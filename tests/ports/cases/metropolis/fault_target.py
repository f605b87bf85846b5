import numpy as np


def chain(rng, steps, step):
    thresholds = rng.random(steps - 1)
    jumps = rng.uniform(-step, step, steps - 1)
    x = [0.0]
    for jump, threshold in zip(jumps, thresholds, strict=True):
        ratio = np.exp(x[-1] ** 2 - (x[-1] + jump) ** 2)
        x.append(x[-1] + jump if threshold < ratio else x[-1])
    return x, np.mean(np.diff(x) != 0)
