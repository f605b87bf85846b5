"""Small differences in law are found, and a cause is named only after a test."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from twinsim.ports import check


@pytest.mark.parametrize(
    ("code", "port", "observed"),
    [
        ("29 / rchisq(20, 29)", lambda rng: 30 / rng.chisquare(30, 20), "30 degrees of freedom"),
        ("rt(20, 10)", lambda rng: rng.standard_t(11, 20), "t(11), and R's rt from t(10)"),
        ("rbinom(50, 9, 0.3)", lambda rng: rng.binomial(9, 0.302, 50), "binomial(9, 0.302)"),
        ("sample(100, 50, TRUE)", lambda rng: rng.integers(1, 100, 50), "among 99 values"),
        (
            "sample(2, 50, TRUE, c(3, 7))",
            lambda rng: rng.choice([1, 2], 50, p=[0.31, 0.69]),
            "weights",
        ),
    ],
)
def test_laws_that_differ_slightly(checked, code, port, observed):
    result = checked(code, port)
    assert (result.verdict, result.cause) == ("differs", "")
    assert observed in result.observed


def test_another_route_to_one_law_is_consistent(checked):
    result = checked("rbinom(20, 9, 0.3)", lambda rng: 9 - rng.binomial(9, 0.7, 20), calls=300)
    assert result.verdict == "consistent"


def test_two_exact_tests_with_like_p_values_differ(checked):
    port = lambda rng: stats.wilcoxon(rng.normal(size=12), rng.normal(0.4, 1, 12)).pvalue  # noqa: E731
    assert checked("wilcox.test(rnorm(12), rnorm(12, 0.4))$p.value", port).verdict == "differs"


def test_a_chain_with_the_right_law_and_wrong_steps_differs(checked):
    def port(rng):
        x = [rng.normal()]
        for z in rng.normal(size=19):
            x.append(0.52 * x[-1] + np.sqrt(1 - 0.52**2) * z)
        return x

    code = "x <- rnorm(1); for (z in rnorm(19)) x <- c(x, x[length(x)] / 2 + sqrt(0.75) * z); x"
    assert checked(code, port).verdict == "differs"


def p_value(x):
    return stats.t.sf(x.mean() / x.std(), 4)


def permutation_p(rng, x):
    return np.mean([rng.permutation(x)[:3].sum() >= x[:3].sum() for _ in range(50)])


def logistic(x):
    y, b = x > np.array([5, 5, 3, 7, 5]), 0.0
    for _ in range(30):
        p = 1 / (1 + np.exp(-b * x))
        b += x @ (y - p) / (x**2 @ (p * (1 - p)))
    return 1 / np.sqrt(x**2 @ (p * (1 - p)))


X = [4.1, 5.2, 3.9, 6.0, 4.7]


@pytest.mark.parametrize(
    ("code", "port", "x", "cause"),
    [
        ("pt(-mean(x) / sd(x), 4)", p_value, X, "ddof=1"),
        (
            "eigen(cov(cbind(x, x^2)))$vectors",
            lambda x: -np.linalg.eigh(np.cov(x, x**2))[1][:, ::-1] * [-1, 1],
            X,
            "--up-to-sign",
        ),
        (
            "mean(replicate(50, sum(sample(x)[1:3]) >= sum(x[1:3])))",
            permutation_p,
            [0.1, 0.2, 0.3, 0.4, 0.1, 0.2, 0.3, 0.5],
            "rounding error decides",
        ),
        (
            "rank(x)",
            lambda x: x.argsort().argsort() + 1,
            [1, 2, 2, 2, 2, 3],
            "the handling of ties",
        ),
        (
            "y <- x > c(5, 5, 3, 7, 5); coef(summary(glm(y ~ 0 + x, binomial)))[2]",
            logistic,
            X,
            "stop at different points",
        ),
        ("mean(x) / sd(x)", lambda x: x.mean() / x.std(ddof=1), [0.1] * 3, "rounding error"),
        ("sum(x >= 0.3)", lambda x: sum(x > 0.3), [0.1, 0.3, 0.7], "on a boundary"),
        ("floor(x + 0.5)", lambda x: np.round(x), [0.5, 1.2, 2.5], "on a boundary"),
        ("mean(x, na.rm = TRUE)", lambda x: x.mean(), [1, None, 4], "missing values"),
        ("mad(x)", lambda x: stats.median_abs_deviation(x, scale="normal"), X, "mad()"),
        ("mad(x)", lambda x: np.median(abs(x - np.median(x))), X, "mad()"),
        ("which.max(x)", lambda x: x.argmax(), X, "indices start at 1"),
        ("rgeom(9, x)", lambda rng, x: rng.geometric(x, 9), 0.2, "counts failures"),
        ("rexp(9, x)", lambda rng, x: rng.exponential(x, 9), 4, "a rate taken for a scale"),
        ("rnorm(9, 0, x)", lambda rng, x: stats.norm(0, x**2).rvs(9, rng), 3, "taken for an sd"),
        ("f <- function(x, k = 2) k", lambda x, k=3: k, 0, "`k` is 3 in Python and 2"),
        ("sum(x$a) / nrow(x)", lambda x: x["a"].mean(), {"a": [1, 2]}, "x=@data.csv"),
    ],
)
def test_causes_that_are_tested(checked, code, port, x, cause):
    result = checked(code, port, {"x": x})
    assert result.verdict == "differs"
    assert cause in result.cause
    assert f"Likely cause: {result.cause}" in result.note


def test_an_expression_and_a_librarys_function_are_mended_too(session):
    options = {"r_expr": "sd(a)", "args": {"a": X}, "session": session}
    assert "ddof=1" in check(py_expr="a.std()", **options).cause
    assert "--py-arg ddof=1" in check(python=np.std, **options).cause


GROUPED = {"y": [1.5, 2.25, 7.1, 3.3, 9.2, 4.4], "g": [1, 1, 1, 2, 2, 2]}


@pytest.mark.parametrize(
    ("code", "port", "args"),
    [
        ("sum(x) / 5", lambda x: x.sum() / 4, {"x": X}),
        ("var(x) / 5", lambda x: x.var(ddof=1) / 4, {"x": X}),
        ("var(x)", lambda x: x.var() * 1.1, {"x": X}),
        ("x[x > 5]", lambda x: x.max(), {"x": X}),
        ("order(x)", lambda x: stats.rankdata(x) + 0 * x.argsort(), {"x": [2, 3, 1.5]}),
        ("sum(x > 4)", lambda x: len(range(int(sum(x > 4)))) - 1, {"x": X}),
        ("mad(x)", lambda x: x.std(ddof=1), {"x": X}),
        ("mean(x, na.rm = TRUE)", lambda x: np.nan, {"x": X}),
        ("mean(x, na.rm = TRUE)", lambda x: np.nanmedian(x), {"x": [*X, None]}),
        ("optimize(function(m) sum((x - m)^2), 0:1 * 9)$minimum", lambda x: 4.7801, {"x": X}),
        ("f <- function(x, k = 2) x", lambda x, k=3: x + 0.5, {"x": X}),
        ("rnorm(9, 0, 2)", lambda rng: 2 * rng.normal(0, 2, 9), {}),
        ("rexp(9, 4)", lambda rng: rng.exponential(4, 9) + 1, {}),
        ("sum(tapply(y, g, median))", lambda y, g: pd.Series(y).groupby(g).mean().sum(), GROUPED),
        ("sum(y[g == 1])", lambda y, g: 2 * y[g == 1].sum(), GROUPED),
        ("sum(x[x == 2.5])", lambda x: 3 * x[x == 2.5].sum(), {"x": [1, 2.5, 4]}),
    ],
)
def test_no_cause_is_named_that_a_test_does_not_bear_out(checked, code, port, args):
    result = checked(code, port, args)
    assert (result.verdict, result.cause) == ("differs", "")
    assert "cause:" not in result.note


def test_a_mend_that_helps_by_chance_is_no_cause(checked):
    result = checked("which.max(x)", lambda x: len(x) - x[::-1].argmax(), {"x": [1, 1]})
    assert result.cause.startswith("the handling of ties")


@pytest.mark.parametrize(
    ("r", "python", "args"),
    [
        ("lowess(x, y)$y", "sm.nonparametric.lowess(y, x)[:, 1]", {"x": [1, 1], "y": [1, 2]}),
        (
            "unname(MASS::polr(factor(y) ~ x)$zeta)",
            "ordinal_model.OrderedModel(y, x[:, None], distr='logit').fit().params[1:]",
            {"x": "r:mtcars$mpg", "y": "r:mtcars$gear"},
        ),
    ],
)
def test_neither_ties_nor_whole_numbers_are_blamed_by_chance(r, python, args):
    imports = ["statsmodels.api as sm", "statsmodels.miscmodels.ordinal_model"]
    result = check(r_expr=r, py_expr=python, args=args, imports=imports)
    assert (result.verdict, result.cause, result.observed) == ("differs", "", "")


@pytest.mark.parametrize(
    ("code", "value", "observed"),
    [
        ("sd(c(1, 2, 4, 8))", np.std([1, 2, 4, 8]), "sqrt((n-1)/n) with n = 4"),
        ("matrix(1:6, 2)", np.arange(1, 7).reshape(2, 3), "transposed fill"),
        ("matrix(1:6, 2)", np.arange(1, 7).reshape(3, 2), "transpose"),
        ("c(3, 1, 7)", [2, 0, 6], "Python = R -1"),
        ("1:5", None, "None"),
        ("1:5", np.arange(1, 5), "without the last"),
        ("c(1, NA, 3)", [1, 3], "without those that are NA"),
        ("1:3 / 7", [1, 2, 3], "constant factor: Python = 7"),
        ("c('a', 'b', 'c')", ["c", "b", "a"], "reverse order"),
        ("c(1.5, 2.7, 9.1)", [1, 2, 9], "without their fractions"),
        ("matrix(1:6, 2)", np.zeros((3, 2)), ""),
        ("c(1, NA, 3)", [5, 6], ""),
        ("c(1.5, 1.5)", [1, 1], ""),
        ("c(12.04, -4.02)", [12.04 * (1 + 6e-9), -4.02 * (1 + 5e-9)], ""),
    ],
)
def test_a_pattern_in_the_values_is_said_but_is_no_cause(checked, code, value, observed):
    result = checked(code, lambda: value)
    assert (result.verdict, result.cause) == ("differs", "")
    assert observed in result.observed
    assert bool(observed) == ("Observed:" in result.note)
