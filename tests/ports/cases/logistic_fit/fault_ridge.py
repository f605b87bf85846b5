import numpy as np


def logit_fit(rng, n, beta):
    X = np.column_stack([np.ones(n), rng.normal(size=n)])
    y = rng.binomial(1, 1 / (1 + np.exp(-X @ [0.5, beta])))
    b = np.zeros(2)
    for _ in range(20):
        p = 1 / (1 + np.exp(-X @ b))
        information = X.T * (p * (1 - p)) @ X
        b += np.linalg.solve(information, X.T @ (y - p) - b)
    return np.column_stack([b, np.sqrt(np.diag(np.linalg.inv(information)))])
