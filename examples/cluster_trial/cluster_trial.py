"""Which analysis gives honest intervals in a trial that randomizes only a few clusters?

Clusters differ in size, and half of them are treated. The outcome has variance 1, of which the
share `icc` lies between clusters.
"""

import numpy as np

from twinsim import Study, fits

study = Study("A small cluster-randomized trial")


@study.data(vectorized=True)
def draw(rng, reps, clusters, icc, effect, smallest, largest):
    cluster, seat = np.divmod(np.arange(clusters * largest), largest)
    treated = cluster % 2
    between = rng.normal(0, np.sqrt(icc), (reps, clusters))
    within = rng.normal(0, np.sqrt(1 - icc), (reps, len(cluster)))
    y = effect * treated + between[:, cluster] + within
    # Every replicate has the same seats. An empty one is NaN, and the fits leave it out.
    sizes = rng.integers(smallest, largest + 1, (reps, clusters))
    y[seat >= sizes[:, cluster]] = np.nan
    return {"y": y, "cluster": np.tile(cluster, (reps, 1)), "treated": np.tile(treated, (reps, 1))}


@study.estimand
def truth(effect):
    return effect


@study.method(vectorized=True)
def least_squares(data):
    """Takes all patients as independent."""
    return fits.lm("y ~ treated", data)["treated"]


@study.method(vectorized=True)
def cluster_robust(data, clusters):
    """Least squares, with the bias-reduced sandwich of Bell and McCaffrey."""
    found = fits.lm("y ~ treated", data, cluster="cluster", vcov="HC2")["treated"]
    # The clusters are the units that were randomized, so they set the degrees of freedom.
    return {"estimate": found["estimate"], "se": found["se"], "df": clusters - 2}


@study.method(vectorized=True)
def mixed_model(data):
    """A random intercept for each cluster, by REML, with Satterthwaite's degrees of freedom."""
    return fits.lmer("y ~ treated + (1 | cluster)", data)["treated"]
