import numpy as np


def boot_ci(rng, x, B, conf_level=0.9):
    means = x[rng.integers(0, len(x), (B, len(x)))].mean(axis=1)
    lower, upper = np.quantile(means, [(1 - conf_level) / 2, (1 + conf_level) / 2])
    return {"upper": upper, "lower": lower, "se": means.std()}
