import numpy as np


def table_counts(rng, rows, columns, reps):
    return rng.binomial(int(columns[0]), rows[0] / np.sum(rows), reps)
