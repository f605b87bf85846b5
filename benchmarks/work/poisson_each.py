from twinsim import Study

study = Study("Poisson, one replicate at a time")


@study.data
def draw(rng, n, theta):
    return rng.poisson(theta, n)


@study.estimand
def truth(theta):
    return theta


@study.method
def mle(data):
    return data.mean()


@study.method
def bayes(data, n):
    return (data.sum() + 1) / (n + 1)
