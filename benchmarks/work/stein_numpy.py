"""James-Stein as a NumPy script that works in chunks of a million replicates."""

import numpy as np

rng, chunk = np.random.default_rng(1), 10**6
for N in (5, 50):
    mu, reps, sums = rng.standard_normal(N), 5 * 10**8 // N, np.zeros((2, 2))
    for _ in range(reps // chunk):
        z = mu + rng.standard_normal((chunk, N))
        shrunk = (1 - (N - 2) / np.einsum("ij,ij->i", z, z))[:, None] * z
        for row, estimate in zip(sums, (z, shrunk), strict=True):
            error = estimate - mu
            loss = np.einsum("ij,ij->i", error, error) / N
            row += loss.sum(), loss @ loss
    mean, square = sums.T / reps
    print(N, mean, np.sqrt((square - mean**2) / reps))
