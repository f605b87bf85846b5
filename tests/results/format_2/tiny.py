from twinsim import Study

study = Study("Own numbers with the names of decisions")


@study.data
def draw(rng, delta):
    return rng.normal(delta)


@study.estimand
def truth(delta):
    return delta


@study.method
def loose(data):
    return {"estimate": data, "se": 0.5, "reject": 0.3, "covered": 0}
