"""The logistic data of fit_draws.R, as a pandas frame for each replicate."""

import numpy as np
import pandas as pd

from twinsim import Study

study = Study("Logistic regression")


@study.data
def draw(rng: np.random.Generator) -> pd.DataFrame:
    age, arm = rng.normal(size=200), np.tile([0, 1], 100)
    y = rng.binomial(1, 1 / (1 + np.exp(1 - 0.8 * age - arm)))
    return pd.DataFrame({"age": age, "arm": arm, "y": y})
