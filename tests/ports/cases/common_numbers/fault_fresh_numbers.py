import numpy as np


def compare_arms(rng, n, effect):
    noise = rng.standard_normal(n)
    return {
        "control": np.exp(noise).mean(),
        "treated": np.exp(effect + rng.standard_normal(n)).mean(),
    }
