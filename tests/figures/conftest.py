import itertools

import numpy as np
import pandas as pd
import pytest

from twinsim.measures import measures, tally
from twinsim.results.schema import About, Results


def normal(rng, method, scenario, reps):
    return {"estimate": rng.normal(1, 1, reps), "se": np.ones(reps), "truth": np.ones(reps)}


def _study(grid, methods=("a", "b"), outputs=normal, languages=("python",), targets=("",), reps=60):
    """Results in which `outputs` gives a method's replicates, or None where it is not run."""
    rng = np.random.default_rng(1)
    summary, replicates = [], []
    for values in itertools.product(*grid.values()):
        scenario = dict(zip(grid, values, strict=True))
        for language, method, target in itertools.product(languages, methods, targets):
            if (columns := outputs(rng, method, scenario, reps)) is None:
                continue
            key = scenario | {"language": language, "method": method, "target": target}
            counts = {"exact": np.nan, "reps": reps, "undefined": 0, "failed": 0, "warned": 0}
            for name, found in measures(tally(columns, 0.05), 0.05).items():
                row = {"measure": name, "value": found.value, "mcse": found.mcse}
                summary.append(key | row | counts | {"note": found.note})
            replicates.append(key | {"status": "ok"} | columns)

    def table(name):
        if name == "summary":
            return pd.DataFrame(summary)
        frame = pd.concat(map(pd.DataFrame, replicates), ignore_index=True)
        return frame.astype(dict.fromkeys([*grid, "language", "method", "target"], "category"))

    return Results(About("trial", grid=list(grid)), table)


@pytest.fixture(scope="session")
def study():
    return _study
