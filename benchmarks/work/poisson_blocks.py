from twinsim import Study

study = Study("Poisson, vectorized")


@study.data(vectorized=True)
def draw(rng, reps, n, theta):
    return rng.poisson(theta, (reps, n))


@study.estimand
def truth(theta):
    return theta


@study.method(vectorized=True)
def mle(data, n):
    return data.sum(axis=1) / n


@study.method(vectorized=True)
def bayes(data, n):
    return (data.sum(axis=1) + 1) / (n + 1)
