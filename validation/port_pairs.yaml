# Functions of R beside those of SciPy and statsmodels, as a user would first type them. Each
# `verdict` is model-labelled, and was set before the check was run. port_pairs.py runs them.
data:
  x: "[4.1,5.2,3.9,6.3,4.7,8.8,2.5,5.9]"
  y: "[5.5,7.1,6.4,9.2,4.4,7.7,8.1,6.6]"
  z: "[3.3,2.8,9.9,5.1,4.05,1.2,7.3,6.1]"
  m: "[[12,5],[7,16]]"
  s: "[[4,1,0.5],[1,3,0.2],[0.5,0.2,2]]"
  d: r:mtcars
pairs:
  # Tests and model objects.
  - [matches, m, "mcnemar.test(m)", "sm.stats.mcnemar(m, exact=False)"]
  - [matches, x y z, "kruskal.test(list(x, y, z))", "stats.kruskal(x, y, z)"]
  - [matches, x y z, "bartlett.test(list(x, y, z))", "stats.bartlett(x, y, z)"]
  - [matches, x y z, "friedman.test(cbind(x, y, z))", "stats.friedmanchisquare(x, y, z)"]
  - [matches, x z, "mood.test(x, z)", "stats.mood(x, z)"]
  - [matches, x y, "ansari.test(x, y)", "stats.ansari(x, y)"]
  - [matches, m, "fisher.test(m)", "stats.fisher_exact(m)"]
  - [differs, x y z, "fligner.test(list(x, y, z))", "stats.fligner(x, y, z, center='mean')"]
  - [differs, m, "prop.test(m)", "sm.stats.proportions_chisquare(m[:, 0], m.sum(axis=1))"]
  - [matches, d, "lm(mpg ~ wt * factor(cyl), d, weights = hp)", "smf.wls('mpg ~ wt * C(cyl)', d, weights=d.hp).fit()"]
  - [matches, d, "glm(mpg ~ wt + factor(gear), Gamma('log'), d)", "smf.glm('mpg ~ wt + C(gear)', d, family=sm.families.Gamma(sm.families.links.Log())).fit()"]
  - [matches, d, "survival::coxph(survival::Surv(mpg, vs) ~ wt + am, d)", "smf.phreg('mpg ~ wt + am', d, status=d.vs, ties='efron').fit()"]
  - [matches, x, "ar.yw(x, FALSE, 2)", "sm.regression.yule_walker(x, 2, method='mle')"]
  - [matches, x, "acf(x, 4, plot = FALSE)", "sm.tsa.acf(x, nlags=4)"]
  # Other functions.
  - [matches, x, "IQR(x)", "stats.iqr(x)"]
  - [differs, x, "mad(x)", "stats.median_abs_deviation(x)"]
  - [matches, x, "mean(x, trim = 0.2)", "stats.trim_mean(x, 0.2)"]
  - [matches, x, "ptukey(x, 3, 12)", "stats.studentized_range.cdf(x, 3, 12)"]
  - [matches, x, "besselJ(x, 2)", "special.jv(2, x)"]
  - [matches, s, "chol(s)", "linalg.cholesky(s)"]
  - [matches, s, "svd(s)$u", "linalg.svd(s)[0]"]
  - [matches, x, "filter(x, 0.5, 'recursive')", "signal.lfilter([1], [1, -0.5], x)"]
  - [differs, x, "splinefun(1:8, x)(c(1.5, 4.2))", "interpolate.CubicSpline(np.arange(1, 9), x)([1.5, 4.2])"]
  - [matches, x z, "cutree(hclust(dist(cbind(x, z))), 3)", "hierarchy.fcluster(hierarchy.linkage(np.c_[x, z], 'complete'), 3, 'maxclust')"]
  - [matches, x, "optimize(function(t) sum(abs(x - t)^1.5), c(0, 10))", "optimize.minimize_scalar(lambda t: (abs(x - t)**1.5).sum(), bounds=(0, 10))"]
