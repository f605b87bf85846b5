"""The Poisson study as a vectorized NumPy script. Argument: the number of replicates."""

import sys

import numpy as np

reps, rng = int(sys.argv[1]), np.random.default_rng(1)
for n in (5, 50):
    for theta in np.arange(1, 101) / 10:
        total = rng.poisson(theta, (reps, n)).sum(axis=1)
        for estimate in (total / n, (total + 1) / (n + 1)):
            loss = n * (estimate - theta) ** 2
            print(n, theta, loss.mean(), loss.std(ddof=1) / reps**0.5)
