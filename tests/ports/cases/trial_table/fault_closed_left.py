import numpy as np
import pandas as pd


def trial(rng, n, arms):
    arm = pd.Categorical(rng.permutation(np.resize(arms, n)), categories=arms)
    age = rng.normal(60, 8, n).round()
    age[rng.random(n) < 0.1] = np.nan
    band = pd.cut(age, [0, 55, 65, np.inf], labels=["young", "middle", "old"], right=False).astype(
        object
    )
    risk = 1 / (1 + np.exp(1.0 - pd.Index(arms).get_indexer(arm)))
    event = rng.binomial(1, risk) == 1
    return pd.DataFrame({"arm": arm, "age": age, "band": band, "event": event})
