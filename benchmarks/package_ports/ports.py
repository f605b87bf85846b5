"""Ports of functions from R's packages, in the styles that people write. ports.yaml pairs them."""

import math
from collections import namedtuple
from dataclasses import dataclass

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import linalg, special, stats

RNG = np.random.default_rng(2024)


def fivenum(x):
    x = sorted(x)
    n = len(x)
    quarter = math.floor((n + 3) / 2) / 2
    places = [1, quarter, (n + 1) / 2, n + 1 - quarter, n]
    return [(x[math.floor(p) - 1] + x[math.ceil(p) - 1]) / 2 for p in places]


def weighted_mean(x, w):
    return sum(a * b for a, b in zip(x, w, strict=True)) / sum(w)


def mahalanobis(x, center, cov):
    d = x - center
    return np.einsum("ij,jk,ik->i", d, np.linalg.inv(cov), d)


def scale(x):
    frame = pd.DataFrame(x)
    return (frame - frame.mean()) / frame.std()


def cov_wt(x, wt):
    w = wt / wt.sum()
    return {"cov": np.cov(x.T, aweights=w), "center": w @ x, "n_obs": len(x), "wt": w}


@dataclass
class Runs:
    lengths: np.ndarray
    values: np.ndarray


def rle(x):
    ends = np.append(np.flatnonzero(np.diff(x)), len(x) - 1)
    return Runs(np.diff(ends, prepend=-1), x[ends])


def aggregate(x, data, FUN):
    response, group = (part.strip() for part in x.split("~"))
    return data.groupby(group, as_index=False)[response].agg(FUN)


def lm(formula, data):
    return smf.ols(formula, data).fit()


def glm(formula, data):
    return smf.glm(formula, data, family=sm.families.Poisson()).fit()


Components = namedtuple("Components", "sdev rotation center x")


def prcomp(x):
    center = x.mean(axis=0)
    _, s, vt = np.linalg.svd(x - center, full_matrices=False)
    return Components(s / np.sqrt(len(x) - 1), vt.T, center, (x - center) @ vt.T)


def cmdscale(d, k=2):
    n = len(d)
    h = np.eye(n) - 1 / n
    values, vectors = linalg.eigh(-h @ d**2 @ h / 2)
    return vectors[:, ::-1][:, :k] * np.sqrt(values[::-1][:k])


def box_test(x, lag=1):
    n, centred = len(x), x - np.mean(x)
    r = [centred[k:] @ centred[:-k] / (centred @ centred) for k in range(1, lag + 1)]
    q = n * np.sum(np.square(r))
    return {"statistic": q, "parameter": lag, "p_value": stats.chi2.sf(q, lag)}


def cut(x, breaks):
    return pd.cut(x, breaks)


def jitter(x, amount):
    return x + np.random.uniform(-amount, amount, len(x))


def arima_sim(n, n_start, phi, seed=None):
    rng = np.random.default_rng(seed)
    e = rng.standard_normal(n_start + n)
    x = np.zeros(len(e))
    for t in range(len(e)):
        x[t] = e[t] + (phi * x[t - 1] if t else 0)
    return x[n_start:]


def rnegbin(n, mu, theta, random_state=None):
    state = np.random.RandomState(random_state)
    return state.poisson(mu * state.gamma(theta, size=n) / theta)


def mvrnorm(n, mu, cov):
    return RNG.multivariate_normal(mu, cov, size=n)


def rmvnorm(n, mean, sigma):
    return stats.multivariate_normal(mean, sigma).rvs(n)


def rmvt(n, sigma, df, rng):
    z = rng.multivariate_normal(np.zeros(len(sigma)), sigma, n)
    return z / np.sqrt(rng.chisquare(df, n) / df)[:, None]


def huber(y, k=1.5, tol=1e-6):
    mu = np.median(y)
    s = 1.4826 * np.median(np.abs(y - mu))
    while abs((new := np.clip(y, mu - k * s, mu + k * s).mean()) - mu) >= tol * s:
        mu = new
    return {"mu": mu, "s": s}


def boot(data, statistic, R, seed=0):
    rng = np.random.default_rng(seed)
    n = len(data)
    t = [statistic(data[i]) for i in rng.integers(0, n, (R, n))]
    return {"t0": statistic(data), "t": np.array(t)}


def inv_logit(x):
    return special.expit(x)


def rollmean(x, k):
    return pd.Series(x).rolling(k).mean().dropna()


def na_locf(object):
    return pd.Series(object).ffill().dropna()


def rdiscrete(n, probs):
    return np.random.choice(np.arange(1, len(probs) + 1), size=n, p=probs)


class KaplanMeier:
    def __init__(self, formula, data):
        table = data.groupby("time")["status"].agg(["sum", "size"])
        self.time = table.index.to_numpy()
        self.n_event = table["sum"].to_numpy()
        self.n_risk = table["size"][::-1].cumsum()[::-1].to_numpy()
        self.surv = np.cumprod(1 - self.n_event / self.n_risk)
