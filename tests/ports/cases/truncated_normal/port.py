def truncated(rng, n, upper):
    x = rng.standard_normal(n)
    while (over := x > upper).any():
        x[over] = rng.standard_normal(over.sum())
    return x
