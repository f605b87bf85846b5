# Forty functions of R's packages, as they are, each with a right port. Every check should match.
checks:
  - {r: "stats::fivenum", python: ports.py, args: {x: &x [4.1, 5.2, 3.9, 6.3, 4.7, 8.8, 2.5, 5.9]}}
  - {r: "stats::weighted.mean", python: ports.py, args: {x: *x, w: &w [1, 2, 1, 3, 2, 1, 4, 2]}}
  - r: stats::mahalanobis
    python: ports.py
    args:
      x: &m [[1.2, 3.1], [2.4, 0.7], [0.3, 1.9], [4.4, 2.2], [3.1, 5.6]]
      center: [1, 2]
      cov: &s [[2, 0.6], [0.6, 1]]
  - {r: "base::scale", python: ports.py, args: {x: *m}}
  - {r: "stats::cov.wt", python: ports.py, args: {x: *m, wt: [1, 2, 3, 2, 1]}}
  - {r: "base::rle", python: ports.py, args: {x: [1, 1, 2, 2, 2, 5, 1]}}
  - {r: "stats::aggregate", python: ports.py, args: {x: len ~ supp, data: "r:ToothGrowth", FUN: median}}
  - r: stats::lm
    python: ports.py
    args: {formula: len ~ dose + supp, data: "r:ToothGrowth"}
    only: [coefficients, residuals, fitted.values, df.residual]
  - r: stats::glm
    python: ports.py
    args: {formula: breaks ~ wool + tension, data: "r:warpbreaks"}
    r_args: {family: poisson}
    only: [coefficients, deviance, aic, null.deviance]
    tolerance: 1e-6
  - {r: "stats::prcomp", python: ports.py, args: {x: *m}, up_to_sign: [rotation, x], ignore: scale}
  - r: stats::cmdscale
    python: ports.py
    args: {d: [[0, 3, 4, 6], [3, 0, 5, 4], [4, 5, 0, 5], [6, 4, 5, 0]]}
    up_to_sign: result
  - {r: "stats::Box.test", python: "ports.py:box_test", args: {x: *x, lag: 2}}
  - {r: "base::cut", python: ports.py, args: {x: *x, breaks: [0, 4, 6, 10]}}
  - {r: "base::jitter", python: ports.py, args: {x: *x, amount: 0.2}}
  - r: stats::arima.sim
    python: ports.py
    args: {n: 30, n.start: 10}
    r_args: {model: "list(ar = 0.6)"}
    py_args: {phi: 0.6}
  - {r: "stats::p.adjust", python: "scipy.stats:false_discovery_control", args: {p: [0.01, 0.04, 0.03, 0.2]}, r_args: {method: "'BH'"}, rename: {p: ps}}
  - r: stats::t.test
    python: scipy.stats:ttest_ind
    args: {x: *x, y: &y [3.3, 4.05, 2.1, 5.15, 3.6, 2.95, 4.4, 1.7]}
    py_args: {equal_var: false}
    rename: {x: a, y: b}
    only: [statistic, parameter, p.value, conf.int]
  - {r: "stats::wilcox.test", python: "scipy.stats:mannwhitneyu", args: {x: *x, y: *y}, ignore: null.value}
  - {r: "stats::shapiro.test", python: "scipy.stats:shapiro", args: {x: *x}, tolerance: 1e-6}
  - {r: "stats::cor.test", python: "scipy.stats:pearsonr", args: {x: *x, y: *y}, only: [estimate, p.value, conf.int]}
  - r: stats::chisq.test
    python: scipy.stats:chi2_contingency
    args: {x: [[12, 5, 9], [7, 14, 8]]}
    rename: {x: observed}
    only: [statistic, parameter, p.value, expected]
  - {r: "stats::ks.test", python: "scipy.stats:ks_2samp", args: {x: *x, y: *y}, rename: {x: data1, y: data2}, only: [statistic, p.value]}
  - {r: "stats::binom.test", python: "scipy.stats:binomtest", args: {x: 7, n: 20, p: 0.2}, rename: {x: k, estimate: statistic}, only: [estimate, p.value]}
  - {r: "stats::dist", python: "scipy.spatial.distance:pdist", args: {x: *m}, rename: {x: X}}
  - {r: "stats::quantile", python: "numpy:quantile", args: {x: *x, probs: [0.1, 0.5, 0.9]}, rename: {x: a, probs: q}}
  - {r: "base::table", py_expr: "pd.Series(w).value_counts().sort_index()", args: {w: *w}}
  - r: stats::uniroot
    python: scipy.optimize:root_scalar
    args: {interval: [0, 2]}
    r_args: {f: "function(x) x^3 - 2", tol: 1e-12}
    py_args: {f: "lambda x: x**3 - 2"}
    rename: {interval: bracket}
    only: root
  - {r: "MASS::ginv", python: "numpy.linalg:pinv", args: {X: *m}, rename: {X: a}}
  - {r: "MASS::huber", python: ports.py, args: {y: *x}}
  - {r: "MASS::rnegbin", python: ports.py, args: {n: 20, mu: 4, theta: 2.5}}
  - {r: "MASS::mvrnorm", python: ports.py, args: {n: 10, mu: [1, 2], Sigma: *s}, rename: {Sigma: cov}}
  - {r: "mvtnorm::rmvnorm", python: ports.py, args: {n: 10, mean: [1, 2], sigma: *s}}
  - {r: "mvtnorm::rmvt", python: ports.py, args: {n: 10, sigma: *s, df: 5}}
  - r: boot::boot
    python: ports.py
    args: {data: *x, R: 25}
    r_args: {statistic: "function(d, i) median(d[i])"}
    py_args: {statistic: np.median}
    only: [t0, t]
  - {r: "boot::inv.logit", python: ports.py, args: {x: [-40, -1, 0, 2.5]}}
  - {r: "zoo::rollmean", python: ports.py, args: {x: *x, k: 3}}
  - {r: "zoo::na.locf", python: ports.py, args: {object: [null, 1.5, null, null, 4, null]}}
  - {r: "e1071::skewness", python: "scipy.stats:skew", args: {x: *x}, r_args: {type: 1}, rename: {x: a}}
  - {r: "e1071::rdiscrete", python: ports.py, args: {n: 20, probs: [0.2, 0.5, 0.3]}}
  - r: survival::survfit
    python: ports.py:KaplanMeier
    args: {formula: "Surv(time, status) ~ 1", data: "r:aml"}
    only: [time, n.risk, n.event, surv]
