import numpy as np


def paths(rng, n, days, sigma):
    price, out = np.full(n, 100.0), []
    for _ in range(days):
        price = price * np.exp(sigma * rng.standard_normal() - sigma**2 / 2)
        out.append(price)
    return np.column_stack(out)
