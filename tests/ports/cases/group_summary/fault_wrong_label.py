import numpy as np
import pandas as pd


def by_group(y, g):
    groups = pd.DataFrame({"y": y, "g": g}).groupby("g")
    means = groups["y"].mean()
    return {
        "table": groups.max(),
        "best": {"name": means.idxmin(), "means": means},
        "residual_sum": np.nansum((y - groups["y"].transform("mean"))[::-1] * 0.1) * 10,
        "ranks": pd.Series(y).rank(),
        "note": None,
    }
