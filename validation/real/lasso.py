"""The lasso and ridge, tuned by cross-validation, for a sparse signal."""

import time

import numpy as np
from sklearn.datasets import make_sparse_spd_matrix
from sklearn.linear_model import LassoCV, RidgeCV
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from twinsim import Study

study = Study("Lasso against ridge")
P = 30
BETA = np.r_[2, -1.5, 1, np.zeros(P - 3)]
FOLDS = KFold(5, shuffle=True, random_state=0)


@study.setup
def setup(rho):
    sigma = rho ** np.abs(np.subtract.outer(np.arange(P), np.arange(P)))
    noise = make_sparse_spd_matrix(P, alpha=0.98, norm_diag=True, random_state=1)
    return {"root": np.linalg.cholesky(0.9 * sigma + 0.1 * noise)}


@study.data
def draw(n, root):
    x = np.random.randn(n, P) @ root.T
    return x, x @ BETA + 2 * np.random.randn(n)


@study.estimand
def truth():
    return BETA


def fitted(model, data):
    began = time.perf_counter()
    pipeline = make_pipeline(StandardScaler(), model).fit(*data)
    beta = pipeline[-1].coef_ / pipeline[0].scale_
    return {"estimate": beta, "size": np.sum(beta != 0), "seconds": time.perf_counter() - began}


@study.method
def lasso(data):
    return fitted(LassoCV(cv=FOLDS, selection="random"), data)


@study.method
def ridge(data):
    return fitted(RidgeCV(np.logspace(-2, 3, 30)), data)
